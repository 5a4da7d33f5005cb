//! Bad input, and states in which no decision can be made.

use core::ffi::CStr;
use core::fmt;

macro_rules! errors {
    ($($name:ident = $code:literal $text:literal,)*) => {
        /// Why a call could not be carried out. It changed nothing.
        ///
        /// The numbers are the C ABI's `PAWL_ERR_*`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #[repr(i32)]
        pub enum Error {
            $(#[doc = $text] $name = $code,)*
        }

        /// Every status's text, from 2 downwards, in one string: a table of addresses would need relocating.
        const TEXTS: &[u8] = concat!("no wait can satisfy this cost\0the limit is reached\0ok\0", $($text, "\0",)*).as_bytes();

        impl Error {
            /// Stops compilation, in a `const` constructor, with this error's text.
            pub(crate) const fn fail(self) -> ! {
                match self {
                    $(Self::$name => panic!($text),)*
                }
            }
        }
    };
}

errors! {
    Null = -1 "a required pointer is null",
    Misaligned = -2 "the memory is misaligned",
    TooSmall = -3 "the memory or the file is too small, or a sliding quota has no room for its log",
    Uninitialized = -4 "the memory was never initialised, or the file is not pawl's",
    Version = -5 "the memory holds another layout version",
    Mismatch = -6 "the memory holds another kind of state, or another configuration",
    Algorithm = -7 "the algorithm is unknown, or not one that this limiter can have",
    Period = -8 "the period is zero",
    Rate = -9 "the rate is over 10^11 per second",
    Burst = -10 "the burst is over 2^60",
    Limit = -11 "the limit is over 2^60",
    Range = -12 "the time or the debt is past the limiter's range; set_quota or reset renews it",
    Busy = -13 "another call is changing or creating this limiter; if it has died, call recover",
    Unsupported = -14 "this kind of limiter does not have this operation",
    NotHeld = -15 "more permits were released than are held",
    Full = -16 "the table has no room for another key or rule; make it for more, or with an overflow",
    NoKey = -17 "the table has no rule for this key",
    KeyTooLong = -18 "the key is over 65536 bytes",
    Seed = -19 "the table's seed is zero, or none could be drawn",
    TooLarge = -20 "the table or the log needs more memory than can be had",
    TooManyClaims = -21 "there are over 16 claims",
    Damaged = -22 "the memory is damaged",
    Text = -23 "the text is not a quota such as 100/s, 5 per 15m or 10MiB/s burst 1MiB",
    TextPeriod = -24 "the text needs a period that fits, such as /s or per 15m; months are for fixed windows",
    TextNumber = -25 "a point or a comma in the text could mark decimals or thousands: write 1000 or 1.5",
    TextBits = -26 "the text could mean bits or bytes: give bytes, as MB or MiB",
    TextFraction = -27 "the text has a fraction where only a whole number will do",
    TextOption = -28 "only a bucket takes a burst or a queue, once each and not 0, only a fixed window an alignment, and permits no period",
    TextTooLong = -29 "the text is over 256 bytes",
    Counter = -30 "a counter has 1 to 32 bits, and at least 1 Hz",
    Prefix = -31 "a prefix has at most 65536 bytes, and no brace or vertical bar",
    TextAlgorithm = -32 "the text names another algorithm than the program uses",
    OtherLimiter = -33 "the reservation was made by another limiter or key",
    Alignment = -34 "an aligned window is whole minutes from UTC, up to 18 hours, and admits up to 10^9 a second",
    NoDate = -35 "an aligned window needs the date: give it Unix times, or call set_date",
}

/// The text of a status of the C ABI.
pub fn status_text(status: i32) -> &'static CStr {
    let position = 2i32.wrapping_sub(status) as u32 as usize;
    let text = TEXTS.split_inclusive(|&byte| byte == 0).nth(position);
    text.and_then(|text| CStr::from_bytes_until_nul(text).ok()).unwrap_or(c"unknown status")
}

pub(super) fn write_status(status: i32, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    formatter.write_str(status_text(status).to_str().unwrap_or_default())
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_status(*self as i32, formatter)
    }
}

impl core::error::Error for Error {}

/// `?`, for `const` functions.
macro_rules! const_try {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(error) => return Err(error),
        }
    };
}
pub(crate) use const_try;
