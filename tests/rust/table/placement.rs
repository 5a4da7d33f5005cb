//! Which slot a new key takes. The odds of `Full` rest on these choices, and are too small for a test to measure.
//!
//! A picture shows the key's four lines, home first, with one letter for each slot: `.` free, `#` busy, a digit for an
//! entry that has been idle since that time, `c` and `p` left claimed and pending for this key by a stalled call,
//! and `K` the key itself.

use super::config;
use crate::opening::{values, words};
use pawl_core::{Error, Quota, Refusal, Table, Word};
use std::collections::BTreeSet;

/// At one token a nanosecond, an entry's count is the time from which it is idle.
const QUOTA: Quota = Quota::token_bucket(1, 1);
const NOW: u64 = 10;
const PADDING: usize = 4;
const LINES_START: usize = 56;

/// An empty table, and what has been learnt of one key by watching where it lands.
struct Board {
    empty: Vec<u64>,
    lines: Vec<usize>,
    tag: u64,
}

impl Board {
    fn new() -> Self {
        let config = config(QUOTA, 6).with_rules(2);
        let memory = words(vec![0; config.words()]);
        Table::init(&memory, config, 0).unwrap();
        let mut board = Self { empty: values(&memory), lines: vec![], tag: 0 };
        board.empty[PADDING] = 0;
        for known in 0..4 {
            let memory = board.draw(&"#### ".repeat(known));
            assert!(Table::attach(&memory).unwrap().key("ada").allow(1, NOW));
            let after = values(&memory);
            let tag_at = (LINES_START..).find(|&at| at % 8 < 4 && after[at] != 0).unwrap();
            board.lines.push(tag_at / 8 * 8);
            board.tag = after[tag_at];
        }
        board
    }

    /// A letter's tag and state.
    fn slot(&self, letter: char) -> (u64, u64) {
        match letter {
            '.' => (0, 0),
            'c' => (self.tag, 0b1000),
            'p' => (self.tag, self.tag << 3 | 0b100),
            _ => (0, u64::from(letter.to_digit(10).unwrap_or(99)) << 2 | 0b10),
        }
    }

    fn draw(&self, picture: &str) -> Vec<Word> {
        let mut image = self.empty.clone();
        for (line, letters) in self.lines.iter().zip(picture.split(' ')) {
            for (lane, letter) in letters.chars().enumerate() {
                (image[line + lane], image[line + 4 + lane]) = self.slot(letter);
            }
        }
        words(image)
    }

    fn picture(&self, memory: &[Word]) -> String {
        let image = values(memory);
        let letter =
            |at: usize| ".#cp123456789".chars().find(|&letter| self.slot(letter).1 == image[at]).unwrap_or('K');
        self.lines.iter().map(|line| (line + 4..line + 8).map(letter).collect()).collect::<Vec<String>>().join(" ")
    }
}

#[test]
fn a_new_key_keeps_lines_under_four_entries_where_it_can() {
    let board = Board::new();
    assert_eq!(board.lines.iter().map(|line| line / 8 % 4).collect::<BTreeSet<_>>().len(), 4, "one in each quarter");
    for (before, after) in [
        // Home if it holds under three, or else the first of the emptiest.
        ("##.. .... .... ....", "##.K .... .... ...."),
        ("##1. ##.. #... #...", "##1. ##.. #..K #..."),
        // If all hold three: home if under three are busy, or else the first of the least busy.
        ("##1. 123. ###. ###.", "##K. 123. ###. ###."),
        ("###1 ##2. #34. #56.", "###1 ##2. #K4. #56."),
        // The longest idle goes, and in a full line the next one too.
        ("1234 ###. ###. ###.", "K.34 ###. ###. ###."),
        ("4213 ###. ###. ###.", "4.K3 ###. ###. ###."),
        ("3142 ###. ###. ###.", "3K4. ###. ###. ###."),
        ("2#11 ###. ###. ###.", "2#K. ###. ###. ###."),
        // A fourth is the last resort.
        ("#### ###. .### ####", "#### ###K .### ####"),
        // It finishes what a stalled call began, in the lowest such slot.
        ("##p# #### #### ####", "##K# #### #### ####"),
        ("c... .... .... ....", "c..K .... .... ...."),
        (".ppp .... .... ....", ".K.. .... .... ...."),
    ] {
        let memory = board.draw(before);
        let table = Table::attach(&memory).unwrap();
        assert!(table.key("ada").peek(1, NOW).is_ok() && board.picture(&memory) == before, "{before}");
        assert!(table.key("ada").allow(1, NOW) && !table.key("ada").allow(1, NOW), "{before}");
        assert_eq!(board.picture(&memory), after);
        let memory = board.draw(before);
        Table::attach(&memory).unwrap().add("ada", QUOTA, NOW).unwrap();
        assert_eq!(board.picture(&memory), after, "with a rule");
    }
    assert!(board.lines.iter().any(|&line| line < board.lines[0]), "home must not be the lowest line");
    let memory = board.draw("p p p p");
    assert!(Table::attach(&memory).unwrap().key("ada").allow(1, NOW));
    assert_eq!(board.picture(&memory).replace(['.', ' '], ""), "K");
    let full = Table::attach(board.draw("#### #### #### ####")).unwrap();
    assert_eq!(full.key("ada").try_acquire(1, NOW), Err(Refusal::Error(Error::Full)));
}

#[test]
fn a_stale_call_is_dated_from_the_last_eviction() {
    let table = Table::attach(Board::new().draw("##7. ###. ###. ###.")).unwrap();
    assert!(table.key("ada").allow(1, NOW));
    table.add("edsger", QUOTA, 2).unwrap();
    assert_eq!(["grace", "edsger"].map(|key| table.key(key).try_acquire(1, 2).unwrap().reset_after_ns), [7 + 1 - 2; 2]);
}

#[test]
fn a_change_frees_what_a_stalled_call_left_pending() {
    let board = Board::new();
    let memory = board.draw("c.p.");
    Table::attach(&memory).unwrap().set_quota(Quota::token_bucket(2, 2), 0).unwrap();
    assert_eq!(board.picture(&memory), "c... .... .... ....");
}

#[test]
fn an_entry_that_is_idle_only_at_the_end_of_time_is_not_taken_for_a_free_slot() {
    let start = u64::MAX - 101;
    let table = Table::allocate(config(Quota::token_bucket(1, 100), 8).with_overflow(0), start).unwrap();
    let old: Vec<_> = (0..100).filter(|&key| table.key([key]).allow(1, start)).collect();
    (0..100).for_each(|key| _ = table.key([key, 0]).allow(1, start + 100));
    assert!(old.iter().all(|&key| matches!(table.key([key]).peek(1, start), Err(Refusal::Limited(_)))));
}

#[test]
fn a_call_that_fails_gives_up_the_slot_that_it_claimed() {
    let board = Board::new();
    let memory = board.draw("");
    assert_eq!(Table::attach(&memory).unwrap().key("ada").try_acquire(1, u64::MAX), Err(Refusal::Error(Error::Range)));
    assert_eq!(board.picture(&memory), ".... .... .... ....");
}
