//! Running a parser on input after input, and watching it.

use std::{
    env, fs,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use fastrand::Rng;

const INPUTS_OF_A_QUICK_RUN: u64 = 2_000;
/// Inputs have some kilobytes, and the parsers' own limits allow them some megabytes.
const MAX_BYTES: u64 = 128 << 20;
const HANG: Duration = Duration::from_secs(60);

#[derive(PartialEq)]
pub(crate) enum Verdict {
    Read,
    Refused,
}

/// Gives `parse` the inputs that `make` makes. Input number `n` comes from the seed `n` alone.
///
/// `FUZZ_FROM` is the first number. With `FUZZ_SECONDS`, it goes on for that long.
pub(crate) fn fuzz(
    name: &'static str,
    make: impl Fn(&mut Rng) -> Vec<u8>,
    parse: impl Fn(&[u8], &mut Rng) -> Verdict,
) {
    let first = setting("FUZZ_FROM").unwrap_or(0);
    let end = setting("FUZZ_SECONDS").map(|it| Instant::now() + Duration::from_secs(it));
    let (starting, started) = mpsc::sync_channel(64);
    thread::spawn(move || abort_on_a_hang(name, &started));

    let mut tried = 0;
    let mut read = 0;
    let mut most_bytes = 0;
    while end.map_or(tried < INPUTS_OF_A_QUICK_RUN, |end| Instant::now() < end) {
        let number = first + tried;
        starting.send(number).unwrap();
        let mut random = Rng::with_seed(number);
        let input = make(&mut random);
        let mut verdict = None;
        let memory = allocation_counter::measure(|| {
            verdict = catch_unwind(AssertUnwindSafe(|| parse(&input, &mut random))).ok();
        });
        if verdict.is_none() || memory.bytes_max > MAX_BYTES {
            let file = format!("{}/{name}-{number}", env!("CARGO_TARGET_TMPDIR"));
            fs::write(&file, input).unwrap();
            panic!("input {number} panicked or took {} bytes; see {file}", memory.bytes_max);
        }
        tried += 1;
        read += u64::from(verdict == Some(Verdict::Read));
        most_bytes = most_bytes.max(memory.bytes_max);
    }
    println!("{name}: {tried} inputs from {first}, {read} read, at most {most_bytes} bytes");
    assert!(read > tried / 50, "too few inputs get past the first checks");
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().expect(name))
}

fn abort_on_a_hang(name: &str, started: &Receiver<u64>) {
    let mut current = None;
    loop {
        match started.recv_timeout(HANG) {
            Ok(number) => current = Some(number),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                eprintln!("{name}: input {current:?} hangs");
                std::process::abort();
            }
        }
    }
}
