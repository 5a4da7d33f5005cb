//! `soak CAPACITY KEYS` passes that many distinct keys through one table, and checks memory, debt and room. Linux only.

#[path = "table/soak.rs"]
mod soak;

fn resident_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux's /proc");
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).expect("an RssAnon line");
    line.trim().trim_end_matches(" kB").parse().expect("a size")
}

fn main() {
    let counts: Vec<u64> = std::env::args().skip(1).map(|count| count.parse().expect("a count")).collect();
    let &[capacity @ (1000..), keys] = &counts[..] else {
        panic!("usage: soak CAPACITY KEYS, with a capacity from 1000")
    };
    let mut soak = soak::Soak::new(capacity);
    soak.pass(keys / 10);
    let early = resident_kib();
    soak.pass(keys - keys / 10);
    let late = resident_kib();
    println!("{keys} keys through a table for {capacity}: {} found it full, and the debt was kept", soak.full);
    println!("resident memory: {early} KiB after a tenth, {late} KiB at the end");
    assert!(late <= early + 64, "memory grew");
    assert!(soak.full * 10_000_000 < keys.max(1), "1 insert in 10^7 or more was refused");
}
