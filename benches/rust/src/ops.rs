//! The operations, each written once for pawl and all its peers. One says whether its answer was the right one.

use crate::keys::{Keys, visit};
use crate::rig::{Batch, Padded};
use peers::{Decision, Plan, Subject, Visit};
use std::hint::black_box;

/// Makes a subject, and the loop that times it.
pub struct Prepare<K> {
    pub plan: Plan,
    pub keys: K,
}

impl<K: Keys> Visit<K::Key> for Prepare<K> {
    type Output = Batch;

    fn visit<S: Subject<K::Key>>(self) -> Batch {
        let plan = self.plan;
        let Plan { cost, admits, max_wait, burst, .. } = plan;
        let changes: &[Plan; 2] = Box::leak(Box::new(plan.changes()));
        let changed = move |index: u64| black_box(&changes[(index % 2) as usize]);
        let right = move |(admitted, decision): (bool, Decision)| {
            // One by one, since copying the whole would be timed too.
            black_box(decision.remaining);
            black_box(decision.reset_after_ns);
            admitted == admits && (black_box(decision.retry_after_ns) == 0) == admits
        };
        let subject: &S = self.filled();
        // The cost is a constant where it is 1, as it is in most programs.
        match plan.op {
            "allow" if cost == 1 => self.each(subject, move |s, key, now, _| s.allow(key, 1, now) == admits),
            "allow" => self.each(subject, move |s, key, now, _| s.allow(key, cost, now) == admits),
            "allow@clock" => self.each(subject, move |s, key, _, _| s.allow_now(key, 1) == admits),
            "allow@counter" => {
                let counter: &quanta::Clock = Box::leak(Box::default());
                self.each(subject, move |s, key, _, _| s.allow_counted(key, 1, counter) == admits)
            }
            "decide" => self.each(subject, move |s, key, now, _| right(s.decide(key, 1, now))),
            "peek" => self.each(subject, move |s, key, now, _| right(s.peek(key, 1, now))),
            "upto" => self.each(subject, move |s, key, now, _| (s.up_to(key, burst, now) > 0) == admits),
            "reserve" => self
                .each(subject, move |s, key, now, _| black_box(&s.reserve(key, 1, max_wait, now)).is_some() == admits),
            "cancel" => self.each(subject, move |s, key, now, _| {
                s.reserve(key, 1, max_wait, now).is_some_and(|booked| s.cancel(key, booked, now))
            }),
            "refund" => self.each(subject, move |s, key, now, _| s.allow(key, cost, now) && s.refund(key, cost, now)),
            "charge" => self.each(subject, move |s, key, now, _| s.charge(key, cost, now)),
            "balance" => self.each(subject, move |s, key, now, _| s.balance(key, now) == burst as i64),
            "reset" => self.each(subject, move |s, key, now, _| s.reset(key, now) && s.allow(key, 1, now)),
            "hold" => self.each(subject, move |s, key, _, _| s.hold(key) == admits),
            "all" => {
                let other = self.filled();
                self.each(subject, move |s, key, now, _| s.all(other, key, 1, now) == admits)
            }
            "quota" => self.each(subject, move |s, _, now, index| s.set_quota(changed(index), now)),
            "add" => self.each(subject, move |s, key, now, index| s.add(key, changed(index), now)),
            "set" => self.each(subject, move |s, key, now, index| s.set(key, changed(index), now)),
            "del" => self.each(subject, move |s, key, now, index| s.del(key) && s.add(key, changed(index), now)),
            "create" => self.each(subject, move |_, key, _, _| black_box(&S::new(changed(0))).allow(key, 1, 0)),
            "parse" => {
                let (text, quota): (&str, _) = (format!("{}/s", plan.limit).leak(), Some((plan.limit, plan.period)));
                self.each(subject, move |_, _, _, _| S::parse(black_box(text)) == quota)
            }
            op => panic!("there is no operation named {op}"),
        }
    }
}

impl<K: Keys> Prepare<K> {
    /// A subject whose first keys have been used. It prints the memory that each took.
    fn filled<S: Subject<K::Key>>(&self) -> &'static S {
        let (plan, before) = (&self.plan, resident_bytes());
        let subject = &Box::leak(Box::new(Padded(S::new(plan)))).0;
        for turn in 0..plan.filled {
            // The stride is a prime, so that a peer's copies of the keys do not lie in the order of the visits.
            let admitted = self.keys.with(turn * 7919 % plan.filled, |key| {
                assert!(!plan.rules || subject.add(key, plan, 0), "a rule was refused");
                match plan.op {
                    "allow@clock" => subject.allow_now(key, plan.fill_cost),
                    "allow@counter" => subject.allow_counted(key, plan.fill_cost, &quanta::Clock::new()),
                    _ => subject.allow(key, plan.fill_cost, 0),
                }
            });
            assert!(admitted || turn >= plan.capacity, "a new key was refused");
        }
        println!("{:.1} bytes", (resident_bytes() - before) as f64 / plan.capacity as f64);
        subject
    }

    /// `call` gets the subject, a key, the time and the call's index.
    fn each<S: Sync>(
        &self,
        subject: &'static S,
        call: impl Fn(&S, &K::Key, u64, u64) -> bool + Sync + 'static,
    ) -> Batch {
        let (keys, Plan { start, step, keys: count, in_turn, .. }) = (self.keys, self.plan);
        Box::new(move |first, calls| {
            let (mut right, mut now) = (0, start + first * step);
            for index in first..first + calls {
                now += step;
                // The subject and the time are opaque on every call, so that no quota is folded or kept in registers.
                let answer = |key: &K::Key| call(black_box(subject), key, black_box(now), index);
                right += u64::from(keys.with(visit(index, count, in_turn), answer));
            }
            right
        })
    }
}

/// The process's memory that is in use and is no file's.
fn resident_bytes() -> i64 {
    let status = std::fs::read_to_string("/proc/self/smaps_rollup").expect("cannot read the memory in use");
    let kibibytes = status.split_whitespace().skip_while(|&word| word != "Anonymous:").nth(1);
    1024 * kibibytes.and_then(|word| word.parse::<i64>().ok()).expect("no anonymous memory is listed")
}
