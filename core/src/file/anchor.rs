//! Carrying a file's time across a restart of its users' clock, by the wall clock.

use crate::algorithm::FIRST_UNIX_TIME;
use crate::types::MINUTE;

/// Three clocks, read together.
#[derive(Clone, Copy, Debug)]
pub struct Clocks {
    /// The clock that the opener's decisions will go by.
    pub now: u64,
    /// The wall clock.
    pub unix: u64,
    /// The time since the machine started.
    pub uptime: u64,
}

impl Clocks {
    /// The opener's time at `unix`. One that says 0 means the start of the system's clock, and has not read it.
    pub(super) fn present(self) -> u64 {
        if self.now == 0 { self.uptime } else { self.now }
    }

    /// An opener whose own times are Unix times needs no other wall clock.
    pub(super) fn normalized(self) -> Self {
        if self.now < FIRST_UNIX_TIME { self } else { Self { unix: self.now, ..self } }
    }
}

pub(super) const ANCHOR_WORDS: usize = 4;

/// What the clocks read, and the file's own time, when it was last opened by a process that was alone.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub(super) clocks: Clocks,
    pub(super) own_time: u64,
}

/// What has become of the clock since an anchor.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Since {
    SameClock,
    /// It has started again, and this is the file's own time now.
    Restarted(u64),
    /// The same, but the wall clock cannot be right, so the file's time is only known to be no earlier.
    Lost(u64),
}

impl Anchor {
    pub(super) fn from_words([now, unix, uptime, own_time]: [u64; ANCHOR_WORDS]) -> Self {
        Self { clocks: Clocks { now, unix, uptime }, own_time }
    }

    pub(super) fn to_words(self) -> [u64; ANCHOR_WORDS] {
        [self.clocks.now, self.clocks.unix, self.clocks.uptime, self.own_time]
    }

    pub(super) fn since(self, present: Clocks) -> Since {
        let has_wall_clock = present.unix.min(self.clocks.unix) >= FIRST_UNIX_TIME;
        let by_wall_clock = if has_wall_clock { present.unix.saturating_sub(self.clocks.unix) } else { 0 };
        // At least this much has passed, with or without a reboot.
        let by_uptime = present.uptime.saturating_sub(self.clocks.uptime);
        let own_time = self.own_time.saturating_add(by_wall_clock.max(by_uptime));
        // An opener's readings can be older than another's, by as long as it waited for the file.
        let went_back = |then: u64, now: u64| then.saturating_sub(now) > MINUTE;
        if !has_wall_clock || went_back(self.clocks.unix, present.unix) {
            Since::Lost(own_time)
        } else if present.unix.saturating_sub(present.uptime) > self.clocks.unix {
            Since::Restarted(own_time) // The machine started after the anchor.
        } else if went_back(self.clocks.now, present.now) || went_back(self.clocks.uptime, present.uptime) {
            Since::Lost(own_time)
        } else {
            Since::SameClock
        }
    }
}
