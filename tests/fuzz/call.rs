//! The C ABI's calls as data, so that one sequence can run on any kind of limiter.

use crate::memory::Out;
use crate::subject::{Kind, Subject};
use pawl_ffi::*;
use std::ptr::{from_ref, null_mut};

pub type Saved = [u8; PAWL_SAVED_SIZE];

#[derive(Clone, Copy, Debug)]
pub enum Op {
    TryAcquire(u64),
    /// `TryAcquire` with no output, which takes a path of its own.
    Allow(u64),
    AcquireUpTo(u64),
    Peek(u64),
    Reserve {
        n: u64,
        max_wait: u64,
    },
    Cancel(pawl_reservation),
    Refund {
        n: u64,
        granted_at: u64,
    },
    Charge(u64),
    Release(u64),
    Balance,
    Quota,
    /// For a key, `pawl_table_add`.
    SetQuota(pawl_quota),
    SetQuotaUnlessInDebt(pawl_quota),
    Reset,
    Recover,
    Save,
    Restore {
        bytes: Saved,
        slept: u64,
    },
    Set(pawl_quota),
    Del,
    RemoveRule,
    ResetAll,
    /// The Unix time.
    SetDate(u64),
    TableQuota,
    SetTableQuota(pawl_quota),
    SetTableQuotaKeepingUsage(pawl_quota),
    SetTableQuotaSlice(pawl_quota, usize),
    Usage,
}

/// A pointer to spoil. Null stands in for the required ones, unless they are to be misaligned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spoil {
    Nothing,
    State { misalign: bool },
    Argument { misalign: bool },
    Decision,
}

/// The outputs that a call wrote.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outputs {
    pub decision: Option<pawl_decision>,
    pub granted: Option<u64>,
    pub reservation: Option<pawl_reservation>,
    pub balance: Option<pawl_balance>,
    pub quota: Option<pawl_quota>,
    pub saved: Option<Saved>,
    pub progress: Option<usize>,
    pub occupancy: Option<pawl_occupancy>,
    pub usage: Option<pawl_usage>,
}

impl Op {
    /// Whether `spoil` names a pointer that this call takes.
    pub fn takes(self, spoil: Spoil, kind: &Kind) -> bool {
        use Op::*;
        match (spoil, self) {
            (Spoil::State { .. }, _) => true,
            _ if matches!(kind, Kind::Permits) => matches!((spoil, self), (Spoil::Argument { .. }, Usage)),
            (Spoil::Decision, _) => matches!(self, TryAcquire(_) | AcquireUpTo(_) | Peek(_) | Reserve { .. }),
            (Spoil::Argument { misalign }, Save | Restore { .. }) => !misalign,
            (_, TryAcquire(_) | Allow(_) | Peek(_) | Refund { .. } | Charge(_) | Release(_)) => false,
            (_, Reset | Recover | Del | RemoveRule | ResetAll | SetDate(_)) => false,
            _ => true,
        }
    }
}

fn spoiled<T>(pointer: *const T, misalign: bool) -> *mut T {
    if misalign { pointer.cast_mut().wrapping_byte_add(1) } else { null_mut() }
}

fn argument<T>(pointer: *const T, spoil: Spoil) -> *mut T {
    if let Spoil::Argument { misalign } = spoil { spoiled(pointer, misalign) } else { pointer.cast_mut() }
}

/// Makes the call. `None` means that this kind of limiter has no such function.
pub fn dispatch(subject: &Subject, op: Op, now: u64, spoil: Spoil) -> Option<(pawl_status, Outputs)> {
    let (mut decision, mut granted, mut booked, mut balance) = (Out::new(), Out::new(), Out::new(), Out::new());
    let (mut quota, mut saved, mut occupancy, mut usage) = (Out::new(), Out::<Saved>::new(), Out::new(), Out::new());
    let mut ticket = if let Op::Cancel(ticket) = op { ticket } else { Default::default() };
    let mut progress = if let Op::SetTableQuotaSlice(_, progress) = op { progress } else { 0 };
    let in_and_out = (ticket, progress);

    let state = subject.memory.at::<u8>();
    let state = if let Spoil::State { misalign } = spoil { spoiled(state, misalign) } else { state };
    let out = if spoil == Spoil::Decision { spoiled(decision.at(), true) } else { decision.at() };
    let (granted_at, booked_at) = (argument(granted.at(), spoil), argument(booked.at(), spoil));
    let (balance_at, quota_at) = (argument(balance.at(), spoil), argument(quota.at(), spoil));
    let (saved_at, ticket_at) = (argument(saved.at(), spoil).cast(), argument(&raw mut ticket, spoil));
    let given = |quota: &pawl_quota| argument(from_ref(quota), spoil);
    let bytes_at = |bytes: &Saved| argument(from_ref(bytes), spoil).cast();
    let size = PAWL_SAVED_SIZE;

    // SAFETY: each pointer is null, misaligned or valid, and the state was created or attached to.
    let status = unsafe {
        match &subject.kind {
            Kind::Limiter => {
                let it = state.cast();
                match op {
                    Op::TryAcquire(n) => pawl_limiter_try_acquire(it, n, now, out),
                    Op::Allow(n) => pawl_limiter_try_acquire(it, n, now, null_mut()),
                    Op::AcquireUpTo(n) => pawl_limiter_acquire_up_to(it, n, now, granted_at, out),
                    Op::Peek(n) => pawl_limiter_peek(it, n, now, out),
                    Op::Reserve { n, max_wait } => pawl_limiter_reserve(it, n, max_wait, now, booked_at, out),
                    Op::Cancel(_) => pawl_limiter_cancel(it, ticket_at, now),
                    Op::Refund { n, granted_at } => pawl_limiter_refund(it, n, granted_at, now),
                    Op::Charge(n) => pawl_limiter_charge(it, n, now),
                    Op::Balance => pawl_limiter_balance(it, now, balance_at),
                    Op::Quota => pawl_limiter_quota(it, quota_at),
                    Op::SetQuota(new) => pawl_limiter_set_quota(it, given(&new), now),
                    Op::SetQuotaUnlessInDebt(new) => {
                        // A first slice asks for another just when it finds debt.
                        let mut another = 0;
                        let status = pawl_limiter_set_quota_slice(it, given(&new), now, &mut another);
                        if another == 0 { status } else { PAWL_LIMITED }
                    }
                    Op::Reset => pawl_limiter_reset(it, now),
                    Op::Recover => pawl_limiter_recover(it),
                    Op::SetDate(unix_ns) => pawl_limiter_set_date(it, unix_ns, now),
                    Op::Save => pawl_limiter_save(it, now, saved_at, size),
                    Op::Restore { bytes, slept } => pawl_limiter_restore(it, bytes_at(&bytes), size, slept, now),
                    _ => return None,
                }
            }
            Kind::Bare(prepared) => {
                let (it, under) = (state.cast(), prepared.at());
                match op {
                    Op::TryAcquire(n) => pawl_bare_try_acquire(it, under, n, now, out),
                    Op::Allow(n) => pawl_bare_try_acquire(it, under, n, now, null_mut()),
                    Op::AcquireUpTo(n) => pawl_bare_acquire_up_to(it, under, n, now, granted_at, out),
                    Op::Peek(n) => pawl_bare_peek(it, under, n, now, out),
                    Op::Reserve { n, max_wait } => pawl_bare_reserve(it, under, n, max_wait, now, booked_at, out),
                    Op::Refund { n, .. } => pawl_bare_refund(it, under, n, now),
                    Op::Charge(n) => pawl_bare_charge(it, under, n, now),
                    Op::Balance => pawl_bare_balance(it, under, now, balance_at),
                    Op::Reset => pawl_bare_reset(it, under),
                    Op::Save => pawl_bare_save(it, under, now, saved_at, size),
                    Op::Restore { bytes, slept } => pawl_bare_restore(it, under, bytes_at(&bytes), size, slept, now),
                    _ => return None,
                }
            }
            Kind::Permits => {
                let (it, narrow) = (state.cast(), |n: u64| n.try_into().unwrap_or(u32::MAX));
                match op {
                    Op::Allow(n) => pawl_permits_try_acquire(it, narrow(n)),
                    Op::Release(n) => pawl_permits_release(it, narrow(n)),
                    Op::SetQuota(new) => pawl_permits_set_limit(it, narrow(new.limit)),
                    Op::Usage => pawl_permits_usage(it, argument(usage.at(), spoil)),
                    _ => return None,
                }
            }
            Kind::Key(key) => {
                let (it, key, len) = (state.cast(), key.as_ptr().cast(), key.len());
                match op {
                    Op::TryAcquire(n) => pawl_table_try_acquire(it, key, len, n, now, out),
                    Op::Allow(n) => pawl_table_try_acquire(it, key, len, n, now, null_mut()),
                    Op::AcquireUpTo(n) => pawl_table_acquire_up_to(it, key, len, n, now, granted_at, out),
                    Op::Peek(n) => pawl_table_peek(it, key, len, n, now, out),
                    Op::Reserve { n, max_wait } => pawl_table_reserve(it, key, len, n, max_wait, now, booked_at, out),
                    Op::Cancel(_) => pawl_table_cancel(it, key, len, ticket_at, now),
                    Op::Refund { n, granted_at } => pawl_table_refund(it, key, len, n, granted_at, now),
                    Op::Charge(n) => pawl_table_charge(it, key, len, n, now),
                    Op::Release(n) => pawl_table_release(it, key, len, n),
                    Op::Balance => pawl_table_balance(it, key, len, now, balance_at),
                    Op::Quota => pawl_table_key_quota(it, key, len, quota_at),
                    Op::SetQuota(new) => pawl_table_add(it, key, len, given(&new), now),
                    Op::Set(new) => pawl_table_set(it, key, len, given(&new), now),
                    Op::Del => pawl_table_del(it, key, len),
                    Op::RemoveRule => pawl_table_remove_rule(it, key, len, now),
                    Op::ResetAll => pawl_table_reset_all(it, now),
                    Op::SetDate(unix_ns) => pawl_table_set_date(it, unix_ns, now),
                    Op::SetTableQuotaKeepingUsage(new) => pawl_table_set_quota_keeping_usage(it, given(&new), now),
                    Op::Reset => pawl_table_reset(it, key, len, now),
                    Op::Recover => pawl_table_recover(it, now),
                    Op::TableQuota => pawl_table_quota(it, quota_at),
                    Op::SetTableQuota(new) => pawl_table_set_quota(it, given(&new), now),
                    Op::SetTableQuotaSlice(new, _) => pawl_table_set_quota_slice(it, given(&new), now, &mut progress),
                    Op::Usage => pawl_table_usage(it, now, argument(occupancy.at(), spoil)),
                    _ => return None,
                }
            }
        }
    };
    let outputs = Outputs {
        decision: decision.get(),
        granted: granted.get(),
        reservation: booked.get().or((ticket != in_and_out.0).then_some(ticket)),
        balance: balance.get(),
        quota: quota.get(),
        saved: saved.get(),
        progress: (progress != in_and_out.1).then_some(progress),
        occupancy: occupancy.get(),
        usage: usage.get(),
    };
    Some((status, outputs))
}
