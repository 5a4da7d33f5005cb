//! Finishing what a dead setter began: its sweep, and the list of free records, which it may have left half changed.
//!
//! The list is rebuilt by marking the records that slots name. Each pass over the table or the records is cut
//! into slices, as a change is.

use super::layout::{FREE_RECORD, LOCK, RECORDS_TOUCHED, RULES_IN_USE};
use super::records::{get, put};
use super::slot::Status;
use super::slots::Slots;
use super::sweep::{SLICE, slice};
use crate::algorithm::NOTE;
use crate::state::Setter;
use crate::types::Error;

/// What a record's link holds once a slot has been seen to name it.
const MARKED: u64 = u64::MAX;

/// The passes that follow the sweep, in order.
#[derive(Clone, Copy)]
enum Pass {
    Unmark,
    Mark,
    FreeUnmarked,
    /// Last, so that a damaged rule is reported on a table that is otherwise whole, and can be deleted.
    Verify,
}

impl Slots<'_> {
    /// One slice of a recovery. Its progress runs through that of a sweep, and then through the items of each pass.
    pub(super) fn recover_slice(&self, now: u64, progress: usize) -> Result<usize, Error> {
        let lock = &self.header[LOCK];
        let setter = if progress == 0 { Setter::inherit(lock) } else { Setter::resume(lock, progress)? };
        slice(setter, |setter| {
            let passes = self.passes();
            let end = passes.iter().fold(self.sweep_end(), |end, &(_, items)| end.saturating_add(items));
            let Some(mut first) = progress.checked_sub(self.sweep_end()) else {
                return Ok((self.sweep(setter, now, progress), end));
            };
            for (pass, items) in passes {
                if first < items {
                    let count = (items - first).min(SLICE);
                    (first..first + count).try_for_each(|item| self.visit(pass, item))?;
                    return Ok((progress.saturating_add(count), end));
                }
                first -= items;
            }
            Ok((end, end))
        })
    }

    /// Each pass, and how many items it visits.
    fn passes(&self) -> [(Pass, usize); 4] {
        let (records, slots) = (get(&self.header[RECORDS_TOUCHED]) as usize, self.len());
        [(Pass::Unmark, records), (Pass::Mark, slots), (Pass::FreeUnmarked, records), (Pass::Verify, slots)]
    }

    fn visit(&self, pass: Pass, item: usize) -> Result<(), Error> {
        let rule = || self.load(item).filter(|slot| slot.status() == Status::Rule);
        match pass {
            Pass::Unmark => put(self.record(item)?.1, 0),
            Pass::Mark => {
                if item == 0 {
                    // Every record counts as in use until the next pass frees it.
                    put(&self.header[FREE_RECORD], 0);
                    put(&self.header[RULES_IN_USE], get(&self.header[RECORDS_TOUCHED]));
                }
                self.finish_retiring(item);
                if let Some(Ok((cell, link))) = rule().map(|slot| self.record(slot.record())) {
                    // A rule that was only noted as retired must not retire at its next change.
                    cell.quotas.iter().for_each(|quota| put(&quota[NOTE], 0));
                    put(link, MARKED);
                }
            }
            Pass::FreeUnmarked if get(self.record(item)?.1) != MARKED => self.free_record(item)?,
            Pass::FreeUnmarked => {}
            Pass::Verify => rule().map_or(Ok(()), |slot| self.rule_cell(slot)?.verify(self.log_length()))?,
        }
        Ok(())
    }
}
