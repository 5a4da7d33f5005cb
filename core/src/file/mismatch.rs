//! Saying why a file does not open: what it holds, and what was asked for.

use super::contents::Wanted;
use super::open::{FILE_FORMAT, configuration_in};
use crate::sync::Word;
use crate::text::Writer;
use crate::types::{Algorithm, Error};

/// The most bytes that [`describe_mismatch`] writes.
pub const MAX_MISMATCH_LEN: usize = 1024;

fn describe(text: &mut Writer<'_>, state: &Wanted) -> Result<(), Error> {
    text.put(match state {
        Wanted::Limiter(..) => b"a limiter of ",
        Wanted::Permits(_) => b"a set of ",
        Wanted::Table(_) => b"a table of ",
    })?;
    let quota = state.quota();
    text.quota(&quota, true)?;
    if quota.algorithm == Algorithm::TokenBucket {
        text.put(b" token bucket")?;
    }
    let mut size = |name: &[u8], number| text.put(b", ").and(text.put(name)).and(text.digits(number));
    if let Wanted::Table(config) = state {
        size(b"keys ", config.keys).and(size(b"rules ", config.rules))?;
        size(b"overflow ", config.with_default_overflow().cells())?;
    }
    if quota.algorithm == Algorithm::SlidingWindow { size(b"max log ", state.log_length()) } else { Ok(()) }
}

/// Writes why the file in `memory` was an [`Error::Mismatch`] for `wanted`, and returns the length of that.
pub fn describe_mismatch(memory: &[Word], wanted: &Wanted, text: &mut [u8]) -> Result<usize, Error> {
    let ((found, format), mut text) = (configuration_in(memory)?, Writer::new(text));
    text.put(b"the file holds ")?;
    describe(&mut text, &found)?;
    text.put(b"; it was opened for ")?;
    describe(&mut text, wanted)?;
    text.put(match () {
        () if !wanted.is_like(&found) => b"; use another file, or delete this one",
        () if format != FILE_FORMAT => b"; a file of format 1 has to match, so open it as it is, or delete it",
        () => b"; its sizes change only when no other process has it open, and must hold its rules and busy keys",
    })?;
    Ok(text.length())
}
