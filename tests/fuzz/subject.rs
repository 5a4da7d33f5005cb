//! A limiter, bare bucket, set of permits or key in guarded memory, and what must hold for every call on one.

use crate::call::{Op, Outputs, Spoil, dispatch};
use crate::memory::{Memory, Out};
use crate::random::Pick;
use crate::runner::note;
use pawl_ffi::*;
use std::ffi::CStr;
use std::fmt;
use std::ptr::{null, null_mut};
use std::rc::Rc;

#[derive(Clone)]
pub enum Kind {
    Limiter,
    /// With its prepared quota.
    Bare(Rc<Memory>),
    Permits,
    Key(Vec<u8>),
}

#[derive(Clone)]
pub struct Subject {
    pub memory: Rc<Memory>,
    pub kind: Kind,
    /// Then a call may find the damage when it has already written.
    pub damaged: bool,
}

impl fmt::Debug for Subject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            Kind::Limiter => write!(formatter, "limiter of {} bytes", self.memory.size),
            Kind::Bare(_) => write!(formatter, "bare"),
            Kind::Permits => write!(formatter, "permits"),
            Kind::Key(key) => write!(formatter, "key {:?} of {} bytes", &key[..key.len().min(4)], key.len()),
        }
    }
}

pub fn status_text(status: pawl_status) -> &'static str {
    // SAFETY: the text is never null, and lives for ever.
    let text = unsafe { CStr::from_ptr(pawl_status_text(status)) }.to_str().unwrap();
    assert_ne!(text, "unknown status");
    text
}

impl Subject {
    /// In memory that held something else before.
    fn create(kind: Kind, size: usize, init: impl FnOnce(&Memory) -> pawl_status) -> Self {
        let memory = Rc::new(Memory::holding(&vec![0xDB; size]));
        assert_eq!(init(&memory), PAWL_OK);
        Self { memory, kind, damaged: false }
    }

    /// A sliding window gets room for a limit of `log`.
    pub fn limiter(quota: pawl_quota, log: u64, now: u64) -> Self {
        note(format_args!("limiter: {quota:?} with a log of {log} at {now}"));
        let largest = if quota.algorithm == PAWL_SLIDING_WINDOW { pawl_quota { limit: log, ..quota } } else { quota };
        // SAFETY: the pointers are valid.
        unsafe {
            let size = pawl_limiter_size(&largest);
            Self::create(Kind::Limiter, size, |memory| pawl_limiter_init(memory.at(), size, &quota, now))
        }
    }

    pub fn bare(quota: pawl_quota, now: u64) -> Self {
        note(format_args!("bare: {quota:?} at {now}"));
        let prepared = Rc::new(Memory::holding(&[0xDB; size_of::<pawl_bare_quota>()]));
        // SAFETY: the pointers are valid.
        assert_eq!(unsafe { pawl_bare_quota_init(prepared.at(), &quota, now) }, PAWL_OK);
        Self { memory: Rc::new(Memory::holding(&[0; 8])), kind: Kind::Bare(prepared), damaged: false }
    }

    pub fn permits(limit: u32) -> Self {
        note(format_args!("permits: {limit}"));
        // SAFETY: the pointer is valid.
        Self::create(Kind::Permits, size_of::<pawl_permits>(), |memory| unsafe {
            pawl_permits_init(memory.at(), limit)
        })
    }

    /// The empty key of a new table.
    pub fn table(config: pawl_table_config, now: u64) -> Self {
        note(format_args!("table: {config:?} at {now}"));
        // SAFETY: the pointers are valid.
        unsafe {
            let size = pawl_table_size(&config);
            Self::create(Kind::Key(vec![]), size, |memory| pawl_table_init(memory.at(), size, &config, now))
        }
    }

    /// Another key of this table.
    pub fn key(&self, key: Vec<u8>) -> Self {
        Self { kind: Kind::Key(key), ..self.clone() }
    }

    /// Makes the call, unless this kind of limiter has no such function.
    pub fn try_call(&self, op: Op, now: u64) -> Option<(pawl_status, Outputs)> {
        self.checked(op, now, Spoil::Nothing)
    }

    pub fn call(&self, op: Op, now: u64) -> (pawl_status, Outputs) {
        self.try_call(op, now).expect("the function exists")
    }

    /// Makes a call that must succeed.
    pub fn ok(&self, op: Op, now: u64) -> Outputs {
        let (status, outputs) = self.call(op, now);
        assert_eq!(status, PAWL_OK, "{}", status_text(status));
        outputs
    }

    /// Makes the call with one bad pointer, which must be an error.
    pub fn spoil(&self, op: Op, now: u64, [pointer, how]: [Pick; 2]) {
        let misalign = how.one_of(&[false, true]);
        let spoil = pointer.one_of(&[Spoil::State { misalign }, Spoil::Argument { misalign }, Spoil::Decision]);
        if let Some((status, _)) = op.takes(spoil, &self.kind).then(|| self.checked(op, now, spoil)).flatten() {
            let cause = if misalign || spoil == Spoil::Decision { PAWL_ERR_MISALIGNED } else { PAWL_ERR_NULL };
            // A call with two faults may name either.
            assert!(status == cause || status < 0 && !matches!(spoil, Spoil::State { .. }), "{status}");
        }
    }

    fn checked(&self, op: Op, now: u64, spoil: Spoil) -> Option<(pawl_status, Outputs)> {
        match spoil {
            Spoil::Nothing => note(format_args!("{self:?}: {op:?} at {now}")),
            _ => note(format_args!("{self:?}: {op:?} at {now}, with a bad {spoil:?}")),
        }
        let before = self.memory.bytes();
        let reply = dispatch(self, op, now, spoil);
        note(format_args!("    {}", reply.map_or("(no such function)", |(status, _)| status_text(status))));
        let (status, outputs) = reply?;
        assert!(status >= 0 || outputs == Outputs::default(), "an error wrote {outputs:?}");
        let reads = matches!(op, Op::Peek(_) | Op::Balance | Op::Quota | Op::Save | Op::TableQuota | Op::Usage);
        let free = matches!(op, Op::TryAcquire(0) | Op::Allow(0) | Op::AcquireUpTo(0) | Op::Charge(0));
        // These may have prepared a quota, a record or a slot that nothing names.
        let forged = matches!(op, Op::Cancel(pawl_reservation { n: 1.., opaque: [0, _], .. }));
        let prepared = status > 0 && (forged || matches!(op, Op::SetQuotaUnlessInDebt(_)))
            || matches!(self.kind, Kind::Key(_)) && matches!(status, PAWL_ERR_FULL | PAWL_ERR_RANGE);
        let may_write = !reads && (self.damaged || prepared || status == PAWL_OK && !free);
        let after = self.memory.bytes();
        // Damage can make a rule look half removed, and any call finishes that, in one word.
        let changed_words = || after.chunks(8).zip(before.chunks(8)).filter(|(after, before)| after != before).count();
        let may_retire = self.damaged && matches!(self.kind, Kind::Key(_));
        assert!(after == before || may_write || may_retire && changed_words() == 1, "it wrote");
        Some((status, outputs))
    }
}

/// `pawl_try_acquire_all`, with the index and the decision that it wrote.
pub fn try_acquire_all(costs: &[(Subject, u64)], now: u64) -> (pawl_status, Option<usize>, Option<pawl_decision>) {
    note(format_args!("all of {costs:?} at {now}"));
    let claims = costs.iter().map(|&(Subject { ref memory, ref kind, .. }, n)| {
        let none =
            pawl_claim { limiter: null_mut(), permits: null_mut(), table: null_mut(), key: null(), key_len: 0, n };
        match kind {
            Kind::Limiter => pawl_claim { limiter: memory.at(), ..none },
            Kind::Permits => pawl_claim { permits: memory.at(), ..none },
            Kind::Key(key) => pawl_claim { table: memory.at(), key: key.as_ptr().cast(), key_len: key.len(), ..none },
            Kind::Bare(_) => none,
        }
    });
    let (claims, mut index, mut decision) = (claims.collect::<Vec<_>>(), Out::new(), Out::new());
    // SAFETY: each pointer is valid or null.
    let status = unsafe { pawl_try_acquire_all(claims.as_ptr(), claims.len(), now, index.at(), decision.at()) };
    note(format_args!("    {}", status_text(status)));
    assert_eq!(decision.get().is_none(), status < 0);
    (status, index.get(), decision.get())
}
