//! Word processors, web pages and East Asian keyboards have their own forms of ASCII's characters.

/// The plain form of the character at the start of `text`, and what follows it. Any other byte stands for itself.
fn split_plain(text: &[u8]) -> Option<(u8, &[u8])> {
    let low = |byte: u8| u16::from(byte & 0x3F);
    let (&first, after_first) = text.split_first()?;
    let (code, rest) = match *text {
        [0xC2..=0xDF, last @ 0x80..=0xBF, ref rest @ ..] => (low(first) << 6 | low(last), rest),
        [0xE1..=0xEF, middle @ 0x80..=0xBF, last @ 0x80..=0xBF, ref rest @ ..] => {
            (low(first) << 12 | low(middle) << 6 | low(last), rest)
        }
        _ => return Some((first, after_first)),
    };
    let plain = match code {
        // No-break, thin and wide spaces, and invisible marks.
        0xA0 | 0x2000..=0x200F | 0x202A..=0x202F | 0x2060 | 0x3000 | 0xFEFF => b' ',
        // Single quotes, and the accent and prime that stand in for them.
        0xB4 | 0x2BC | 0x2018..=0x201B | 0x2032 => b'\'',
        // Double quotes, guillemets and corner brackets.
        0xAB | 0xBB | 0x201C..=0x201F | 0x2033 | 0x2039 | 0x203A | 0x300C..=0x300F => b'"',
        // Hyphens, dashes and the minus sign.
        0x2010..=0x2015 | 0x2212 => b'-',
        // The slashes of fractions and of division.
        0x2044 | 0x2215 => b'/',
        // Full-width forms are in ASCII's order.
        0xFF01..=0xFF5E => (code - 0xFEE0) as u8,
        _ => return Some((first, after_first)),
    };
    Some((plain, rest))
}

/// The plain form of `text`, which is never longer, written in `room`.
pub(super) fn make_plain<'a>(mut text: &[u8], room: &'a mut [u8]) -> &'a [u8] {
    let mut length = 0;
    while let (Some(byte), Some((plain, rest))) = (room.get_mut(length), split_plain(text)) {
        (*byte, text, length) = (plain, rest, length + 1);
    }
    room.get(..length).unwrap_or_default()
}

/// The place in `text` of byte `at` of its plain form.
pub(super) fn original_place(text: &[u8], at: usize) -> usize {
    let rest = (0..at).fold(text, |rest, _| split_plain(rest).unwrap_or_default().1);
    text.len().wrapping_sub(rest.len())
}
