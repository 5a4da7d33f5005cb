//! `pawl_table_*`: the table as a whole.

use crate::operations::advance;
use crate::pointers::{input, memory, output};
use crate::status::done;
use crate::{pawl_quota, pawl_status};
use pawl_core::abi::{Keep, in_slices};
use pawl_core::{Error, Occupancy, Table, TableConfig, Word, abi};

/// The start of a table: a limiter for each key, all of one algorithm, in pawl_table_size bytes and with no sweeper.
/// A key appears on first use, and its room is reused only once it is as new. All callers must share a clock.
#[repr(C, align(8))]
pub struct pawl_table {
    /// Private.
    pub opaque: [u64; 1],
}

/// The overflow cells of a shared table, and a good number for any that strangers choose the keys of: 4 MiB.
pub const PAWL_DEFAULT_OVERFLOW: u32 = 524288;
const _: () = assert!(PAWL_DEFAULT_OVERFLOW as u64 == pawl_core::DEFAULT_OVERFLOW);

/// What a table holds.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct pawl_table_config {
    /// The quota of a key with no rule. Every rule has this algorithm too.
    pub quota: pawl_quota,
    /// How many keys can be busy at once, at 32 bytes each, or 384 for sliding counters. An idle key takes no room. 0 means rules alone.
    pub keys: u64,
    /// How many keys can have a quota of their own, at 368 bytes each.
    pub rules: u64,
    /// The largest limit of a sliding window, at 32 bytes for each unit and each key. 0 means `quota.limit`.
    pub max_log: u64,
    /// The key of the hash. It must be random, secret and not zero.
    pub seed: [u64; 2],
    /// The cells that serve keys which find no room, at 8 bytes each. With none, such a key gets PAWL_ERR_FULL. In a shared
    /// file 0 means PAWL_DEFAULT_OVERFLOW, and PAWL_NO_OVERFLOW none. Permits, and rules alone, have none.
    pub overflow: u64,
}

// Not derived: the seed is a secret.
impl core::fmt::Debug for pawl_table_config {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let mut config = formatter.debug_struct("pawl_table_config");
        config.field("quota", &self.quota).field("keys", &self.keys).field("rules", &self.rules);
        config.field("max_log", &self.max_log).field("overflow", &self.overflow).finish_non_exhaustive()
    }
}

/// How full a table is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct pawl_occupancy {
    /// The keys that are not idle, leaving aside rules. Over 1,000 keys and rules, it is an estimate.
    pub busy_keys: u64,
    /// The busy keys that the table was made for.
    pub keys: u64,
    /// The keys that have a rule.
    pub rules_in_use: u64,
    /// The rules that the table was made for.
    pub rules: u64,
    /// The overflow cells that are not idle. Over 2,048 cells, it is an estimate.
    pub busy_cells: u64,
    /// The overflow cells that the table was made with.
    pub cells: u64,
    /// The calls that found no slot and went to a cell, since the table was made. A refusal counts only after a race.
    pub overflowed: u64,
}

#[inline]
pub(crate) unsafe fn view<'a>(table: *const pawl_table) -> Result<Table<&'a [Word]>, Error> {
    // SAFETY: `table` outlives the call. Only the first word is read until it has said that a table starts here.
    abi::check_table(unsafe { input(table.cast()) }?)?;
    // SAFETY: as above; every table has these words.
    let extent = abi::table_extent(unsafe { &*table.cast() })?;
    // SAFETY: the extent was checked against a size that the caller gave.
    Ok(abi::table(unsafe { core::slice::from_raw_parts(table.cast(), extent) }))
}

pub(crate) unsafe fn checked(config: *const pawl_table_config) -> Result<(TableConfig, usize), Error> {
    // SAFETY: `config` outlives the call.
    let &pawl_table_config { ref quota, keys, rules, max_log, seed, overflow } = unsafe { input(config) }?;
    let overflow = (overflow != 0).then_some(if overflow == u64::MAX { 0 } else { overflow });
    let config = TableConfig { quota: quota.try_into()?, keys, rules, max_log, seed, overflow };
    Ok((config, config.try_words()?))
}

/// The bytes that this table needs. It is 0 if the configuration is invalid, and init then says why.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_size(config: *const pawl_table_config) -> usize {
    // SAFETY: `config` outlives the call.
    unsafe { checked(config) }.map_or(0, |(_, words)| words * size_of::<Word>())
}

/// Creates a table at `now_ns` in `size` bytes of memory that nobody else is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_init(
    table: *mut pawl_table,
    size: usize,
    config: *const pawl_table_config,
    now_ns: u64,
) -> pawl_status {
    done(|| {
        // SAFETY: `table` spans `size` bytes; `config` outlives the call.
        let ((config, _), memory) = unsafe { (checked(config)?, memory(table, size)?) };
        Table::init(memory, config, now_ns).map(drop)
    })
}

/// Creates or checks, as pawl_limiter_open does. All of `config` but its seed must match.
/// It takes no time that grows with the table, and leaves unused memory untouched.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_open(
    table: *mut pawl_table,
    size: usize,
    config: *const pawl_table_config,
    now_ns: u64,
) -> pawl_status {
    done(|| {
        // SAFETY: `table` spans `size` bytes; `config` outlives the call.
        let ((config, _), memory) = unsafe { (checked(config)?, memory(table, size)?) };
        Table::open(memory, config, now_ns).map(drop)
    })
}

/// Checks that `size` bytes hold a whole table, whatever its configuration.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_attach(table: *const pawl_table, size: usize) -> pawl_status {
    // SAFETY: `table` outlives the call.
    done(|| Table::attach(unsafe { memory(table, size) }?).map(drop))
}

/// Reads the quota of a key with no rule.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_quota(table: *const pawl_table, out: *mut pawl_quota) -> pawl_status {
    done(|| {
        // SAFETY: `table` outlives the call; `out` is ours to write.
        let (quota, out) = unsafe { (view(table)?.quota()?, output(out)?) };
        out.write(quota.into());
        Ok(())
    })
}

/// One slice of a change to `quota`, or with none to the quota in force.
unsafe fn change(
    table: *mut pawl_table,
    quota: Option<*const pawl_quota>,
    keep: Keep,
    now_ns: u64,
    progress: usize,
) -> Result<usize, Error> {
    // SAFETY: `table` and `quota` outlive the call.
    let (table, quota) = unsafe { (view(table)?, quota.map(|quota| input(quota))) };
    table.change_slice(quota.map(|quota| quota?.try_into()).transpose()?, keep, now_ns, progress)
}

/// Changes the quota of every key with no rule, as pawl_limiter_set_quota does: a bucket keeps its balance. Idle keys start full.
/// It visits the whole table, and each key changes at once when its turn comes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_quota(
    table: *mut pawl_table,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call.
    done(|| in_slices(|from| unsafe { change(table, Some(quota), Keep::Balance, now_ns, from) }))
}

/// A short part of set_quota. Start with `*progress` at 0, and call it with a new time until that is 0 again; other
/// setters are excluded until then. Prefer it for a large table in use: seen from one fixed time, what keys are granted
/// during the change looks like debt. Any other `*progress` is PAWL_ERR_MISMATCH, and recover finishes an abandoned one.
/// A call visits 1,024 slots, but each key in debt takes two more calls. The first call's quota is the one that counts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_quota_slice(
    table: *mut pawl_table,
    quota: *const pawl_quota,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call; `progress` is ours to write.
    done(|| unsafe { advance(progress, |from| change(table, Some(quota), Keep::Balance, now_ns, from)) })
}

/// set_quota, but each key keeps what it has used, as with add. Use it to edit a plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_quota_keeping_usage(
    table: *mut pawl_table,
    quota: *const pawl_quota,
    now_ns: u64,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call.
    done(|| in_slices(|from| unsafe { change(table, Some(quota), Keep::Usage, now_ns, from) }))
}

/// A short part of set_quota_keeping_usage, which is called as set_quota_slice is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_quota_keeping_usage_slice(
    table: *mut pawl_table,
    quota: *const pawl_quota,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    // SAFETY: `table` and `quota` outlive the call; `progress` is ours to write.
    done(|| unsafe { advance(progress, |from| change(table, Some(quota), Keep::Usage, now_ns, from)) })
}

/// Forgets the usage of every key, and any time later than `now_ns` that a wrong clock has left. Rules and held permits
/// stay. It is a setter, and visits the whole table.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_reset_all(table: *mut pawl_table, now_ns: u64) -> pawl_status {
    // SAFETY: `table` outlives the call.
    done(|| in_slices(|from| unsafe { change(table, None, Keep::Nothing, now_ns, from) }))
}

/// A short part of reset_all, which is called as set_quota_slice is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_reset_all_slice(
    table: *mut pawl_table,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    // SAFETY: `table` outlives the call; `progress` is ours to write.
    done(|| unsafe { advance(progress, |from| change(table, None, Keep::Nothing, now_ns, from)) })
}

/// See pawl_limiter_set_date.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_set_date(table: *mut pawl_table, unix_ns: u64, now_ns: u64) -> pawl_status {
    // SAFETY: `table` outlives the call.
    done(|| unsafe { view(table) }?.set_date(unix_ns, now_ns))
}

/// Finishes the work of a setter that died, and clears its PAWL_ERR_BUSY. No setter may still be alive.
/// It also checks each rule, which attaching does not: PAWL_ERR_DAMAGED stays until that rule is deleted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_recover(table: *mut pawl_table, now_ns: u64) -> pawl_status {
    // SAFETY: `table` outlives the call.
    done(|| unsafe { view(table) }?.recover(now_ns))
}

/// A short part of recover, which is called as set_quota_slice is. Prefer it for a large table in use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_recover_slice(
    table: *mut pawl_table,
    now_ns: u64,
    progress: *mut usize,
) -> pawl_status {
    done(|| {
        // SAFETY: `table` outlives the call.
        let table = unsafe { view(table) }?;
        // SAFETY: `table` outlives the call; `progress` is ours to write.
        unsafe { advance(progress, |from| table.recover_slice(now_ns, from)) }
    })
}

/// Reads how full the table is. It looks at 2,048 slots and as many cells at most, so it is cheap at any size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn pawl_table_usage(
    table: *const pawl_table,
    now_ns: u64,
    out: *mut pawl_occupancy,
) -> pawl_status {
    done(|| {
        // SAFETY: `table` outlives the call; `out` is ours to write.
        let (table, out) = unsafe { (view(table)?, output(out)?) };
        let Occupancy { busy_keys, keys, rules_in_use, rules, busy_cells, cells, overflowed } = table.usage(now_ns)?;
        out.write(pawl_occupancy { busy_keys, keys, rules_in_use, rules, busy_cells, cells, overflowed });
        Ok(())
    })
}
