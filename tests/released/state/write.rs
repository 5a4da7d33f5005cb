//! Wrote the files in this folder, when it was built against release f632d46. Its argument is a Redis socket.

use pawl_core::*;
use pawl_ffi::*;
use std::io::{Read, Write};
use std::{fs, mem::zeroed, net::Shutdown, os::unix::net::UnixStream, time::UNIX_EPOCH};

const START: u64 = 1_000 * SECOND;
const LATER: u64 = START + 10 * SECOND;
const ODD: Quota = Quota::token_bucket(7, MINUTE).with_burst(3).with_queue(4);
// Usage under these two does not depend on the clock, so Go can check it at any time.
const PAUSED: Quota = Quota::token_bucket(0, MINUTE).with_burst(10);
const CENTURY: u64 = 100 * 8766 * HOUR;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn limiters() -> Outcome {
    let bucket = Limiter::shared("bucket.limiter", ODD, START)?;
    assert!(bucket.allow(3, START) && bucket.reserve(2, FOREVER, START).is_ok());

    let fixed = Limiter::shared("fixed.limiter", Quota::fixed_window(6, MINUTE), START - 100 * SECOND)?;
    assert!(fixed.allow(4, START));
    fixed.set_quota(Quota::fixed_window(5, MINUTE), START)?;
    fixed.set_quota(Quota::fixed_window(12, 45 * SECOND), LATER)?;

    let sliding = Limiter::shared("sliding.limiter", Quota::sliding_window(12, MINUTE), 0)?;
    assert!(sliding.allow(11, 0) && sliding.allow(4, START) && sliding.allow(3, LATER));
    sliding.refund(2, START, LATER)?;
    sliding.set_quota(Quota::sliding_window(6, MINUTE), LATER)?;

    let permits = Permits::shared("lowered.permits", 6)?;
    permits.try_acquire(5)?.forget();
    permits.set_limit(3);
    assert!(Limiter::shared("century.limiter", Quota::sliding_window(10, CENTURY), 0)?.allow(4, 0));
    Ok(())
}

fn table(path: &str, quota: fn(u64, u64) -> Quota) -> Outcome {
    let config = TableConfig::new(quota(6, MINUTE), 8).with_rules(3).with_max_log(12);
    let table = Table::shared(path, config, START)?;
    table.add("deleted", quota(1, MINUTE), START)?;
    table.add("vip", quota(10, MINUTE), START)?;
    assert!(
        table.key("ann").allow(4, START) && table.key("vip").allow(9, START) && table.key("deleted").allow(1, START)
    );
    table.del("deleted")?;
    table.set_quota(quota(12, MINUTE), LATER)?;
    assert!(table.key("bob").allow(5, LATER));
    Ok(())
}

fn tables() -> Outcome {
    table("bucket.table", Quota::token_bucket)?;
    table("fixed.table", Quota::fixed_window)?;
    table("sliding.table", Quota::sliding_window)?;
    table("permits.table", |limit, _| Quota::permits(limit))?;

    let paused = Table::shared("paused.table", TableConfig::new(PAUSED, 8).with_rules(2), 0)?;
    paused.add("vip", PAUSED.with_burst(20), 0)?;
    assert!(paused.key("ann").allow(4, 0) && paused.key("vip").allow(5, 0));

    // The setter makes its first slice, and never comes back.
    let table = Table::shared("mid-change.table", TableConfig::new(Quota::token_bucket(6, MINUTE), 600), START)?;
    assert!((0..100).all(|key| table.key([key]).allow(4, START)));
    assert_ne!(table.set_quota_slice(Quota::token_bucket(12, MINUTE), LATER, 0)?, 0);
    Ok(())
}

fn snapshots() -> Outcome {
    for (path, quota) in [("bucket.saved", ODD), ("fixed.saved", Quota::fixed_window(6, MINUTE))] {
        let limiter = Limiter::try_new(quota, START)?;
        assert!(limiter.allow(3, LATER));
        fs::write(path, limiter.save(LATER)?)?;
    }
    let (bucket, quota) = (BareBucket::new(), BareQuota::new(Quota::token_bucket(6, MINUTE)));
    assert!(bucket.under(&quota).allow(4, START));
    Ok(fs::write("bare.saved", bucket.under(&quota).save(LATER)?)?)
}

fn redis(command: &[&[u8]]) -> std::io::Result<Vec<u8>> {
    let (mut server, mut reply) = (UnixStream::connect(std::env::args().nth(1).expect("a socket"))?, vec![]);
    write!(server, "*{}\r\n", command.len())?;
    for word in command {
        server.write_all(&[format!("${}\r\n", word.len()).as_bytes(), word, b"\r\n"].concat())?;
    }
    server.shutdown(Shutdown::Write)?;
    server.read_to_end(&mut reply).map(|_| reply)
}

/// Each key takes 4. A line is its name on the server, its value, and the Unix time in nanoseconds.
fn redis_keys() -> Outcome {
    let mut file = fs::File::create("redis.txt")?;
    for quota in
        [Quota::token_bucket(7, MINUTE), Quota::fixed_window(6, MINUTE), PAUSED, Quota::fixed_window(10, CENTURY)]
    {
        let (key, now) = ("{ann|1%}", UNIX_EPOCH.elapsed()?.as_nanos() as u64);
        let (mut name, mut length) = ([0u8; 200], 200);
        // SAFETY: these are plain numbers, and each pointer is valid for its length.
        let (script, step) = unsafe {
            let (mut remote, mut step) = (zeroed(), zeroed());
            assert_eq!(pawl_remote_init(&mut remote, &quota.into()), PAWL_OK);
            let (prefix_at, key_at, name_at) = (c"api".as_ptr().cast(), key.as_ptr().cast(), name.as_mut_ptr().cast());
            assert_eq!(pawl_remote_name(&remote, prefix_at, 3, key_at, key.len(), name_at, &mut length), PAWL_OK);
            assert_eq!(pawl_remote_decide(&remote, 0, 4, 0, now, &mut step), PAWL_OK);
            (std::ffi::CStr::from_ptr(pawl_remote_script()), step)
        };
        let name = &name[..length];
        redis(&[b"EVAL", script.to_bytes(), b"1", name, &step.request])?;
        let reply = String::from_utf8(redis(&[b"GET", name])?)?;
        writeln!(file, "{} {} {now}", str::from_utf8(name)?, reply.lines().nth(1).expect("a value"))?;
    }
    Ok(())
}

fn main() -> Outcome {
    limiters()?;
    tables()?;
    snapshots()?;
    redis_keys()
}
