//! A peer as a C library, whose calls have the shape of `pawl_table_*`. `benches/c/peer.h` declares them.
//!
//! Every call needs a subject from `create`, and pointers that are valid for what they name.

use crate::{Decision, Key, Plan, Subject, Visit};
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

/// A key as C passes it.
trait FromC {
    /// # Safety
    ///
    /// `key` has `len` bytes, which outlive the result.
    unsafe fn from_c(key: *const u8, len: usize) -> Self;
}

impl FromC for () {
    unsafe fn from_c(_: *const u8, _: usize) {}
}

impl FromC for u64 {
    #[inline(always)]
    unsafe fn from_c(key: *const u8, _: usize) -> Self {
        // SAFETY: an integer key has 8 bytes.
        unsafe { key.cast::<u64>().read_unaligned() }
    }
}

/// The caller's bytes, which are copied only when a map clones them to keep.
#[derive(PartialEq, Eq)]
struct Bytes(Cow<'static, [u8]>);

/// Without the length that a slice would add.
impl Hash for Bytes {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write(&self.0);
    }
}

impl Clone for Bytes {
    fn clone(&self) -> Self {
        Self(Cow::Owned(self.0.to_vec()))
    }
}

impl FromC for Bytes {
    #[inline(always)]
    unsafe fn from_c(key: *const u8, len: usize) -> Self {
        // SAFETY: the caller vouches for the bytes, and only a clone outlives the call.
        Self(Cow::Borrowed(unsafe { std::slice::from_raw_parts(key, len) }))
    }
}

/// `PAWL_OK` or `PAWL_LIMITED`.
#[inline(always)]
fn status(ok: bool) -> i32 {
    i32::from(!ok)
}

#[inline(always)]
fn report((admitted, decision): (bool, Decision), out: &mut Decision) -> i32 {
    *out = decision;
    status(admitted)
}

/// Defines the table of calls, and its entries for a subject `S`. Those in `keyed` start with a subject and a key.
macro_rules! calls {
    (keyed($subject:ident, $key:ident) { $($name:ident($($arg:ident: $type:ty),*) $body:block)* }
     others { $($other:ident($($other_arg:ident: $other_type:ty),*) -> $result:ty $other_body:block)* }) => {
        #[repr(C)]
        pub struct Calls {
            $($name: *const (),)*
            $($other: *const (),)*
        }

        fn calls<K: FromC, S: Subject<K>>() -> Calls {
            $(unsafe extern "C" fn $name<K: FromC, S: Subject<K>>(
                $subject: &S, key: *const u8, len: usize, $($arg: $type),*
            ) -> i32 {
                // SAFETY: the caller passes a key of `len` bytes.
                let $key = &unsafe { K::from_c(key, len) };
                $body
            })*
            $(unsafe extern "C" fn $other<K, S: Subject<K>>($($other_arg: $other_type),*) -> $result $other_body)*
            Calls { $($name: $name::<K, S> as *const (),)* $($other: $other::<K, S> as *const (),)* }
        }
    };
}

calls! {
    keyed(subject, key) {
        allow(n: u64, now: u64) { status(subject.allow(key, n, now)) }
        allow_now(n: u64) { status(subject.allow_now(key, n)) }
        decide(n: u64, now: u64, out: &mut Decision) { report(subject.decide(key, n, now), out) }
        peek(n: u64, now: u64, out: &mut Decision) { report(subject.peek(key, n, now), out) }
        up_to(n: u64, now: u64, granted: &mut u64) {
            *granted = subject.up_to(key, n, now);
            status(*granted > 0)
        }
        reserve(n: u64, max_wait: u64, now: u64, out: &mut S::Reservation) {
            status(subject.reserve(key, n, max_wait, now).map(|booked| *out = booked).is_some())
        }
        cancel(booked: *const S::Reservation, now: u64) {
            // SAFETY: `reserve` wrote it, and the caller cancels it once.
            status(subject.cancel(key, unsafe { booked.read() }, now))
        }
        refund(n: u64, now: u64) { status(subject.refund(key, n, now)) }
        charge(n: u64, now: u64) { status(subject.charge(key, n, now)) }
        balance(now: u64, tokens: &mut i64) {
            *tokens = subject.balance(key, now);
            status(true)
        }
        reset(now: u64) { status(subject.reset(key, now)) }
        release(n: u64) { status(subject.release(key, n)) }
        all(other: &S, n: u64, now: u64) { status(subject.all(other, key, n, now)) }
        add(plan: &Plan, now: u64) { status(subject.add(key, plan, now)) }
        set(plan: &Plan, now: u64) { status(subject.set(key, plan, now)) }
        del() { status(subject.del(key)) }
    }
    others {
        set_quota(subject: &S, plan: &Plan, now: u64) -> i32 { status(subject.set_quota(plan, now)) }
        create(plan: &Plan) -> Box<S> { Box::new(S::new(plan)) }
        destroy(subject: Box<S>) -> () { drop(subject) }
        parse(text: *const u8, len: usize) -> u64 {
            // SAFETY: the caller passes `len` bytes.
            let text = str::from_utf8(unsafe { std::slice::from_raw_parts(text, len) });
            text.ok().and_then(S::parse).map_or(0, |(limit, _)| limit)
        }
    }
}

struct Export<K>(PhantomData<K>);

impl<K: FromC> Visit<K> for Export<K> {
    type Output = Calls;

    fn visit<S: Subject<K>>(self) -> Calls {
        calls::<K, S>()
    }
}

fn keyed<K: Key + FromC>(plan: &Plan) -> Calls {
    crate::keyed(plan, Export::<K>(PhantomData))
}

/// The plan in the environment, with the first or the second of the quotas that a setter goes between.
#[unsafe(no_mangle)]
extern "C" fn peer_plan(which: usize) -> Box<Plan> {
    Box::new(Plan::from_environment().changes()[which])
}

/// The calls of the plan's subject.
#[unsafe(no_mangle)]
extern "C" fn peer_calls(plan: &Plan) -> Calls {
    match plan.key_type {
        "alone" => crate::alone(plan, Export(PhantomData)),
        "int" => keyed::<u64>(plan),
        _ => keyed::<Bytes>(plan),
    }
}
