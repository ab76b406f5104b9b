//! Slots or bytes a second, lag and time left, from recent positions.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use carbon_indexer::ByteProgress;
use indicatif::{HumanBytes, HumanDuration};

const WINDOW: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Pace {
    /// When, the slot reached, and the slots left.
    samples: VecDeque<(Instant, u64, u64)>,
}

pub(crate) struct Speed {
    pub(crate) a_second: f64,
    /// In words after a comma, or empty if it cannot be told.
    pub(crate) time_left: String,
}

/// Large files that are being read.
pub(crate) struct Download {
    name: &'static str,
    bytes: ByteProgress,
    pace: Pace,
}

impl Download {
    pub(crate) fn new(name: &'static str, bytes: &ByteProgress) -> Self {
        Self { name, bytes: bytes.clone(), pace: Pace::default() }
    }

    /// `None` unless bytes are still to come.
    pub(crate) fn describe(&mut self, now: Instant) -> Option<String> {
        let read = self.bytes.read();
        let left = Some(self.bytes.left()).filter(|&left| left > 0)?;
        Some(format!("{}: {}", self.name, self.pace.describe_bytes(now, read, left)))
    }

    /// `None` unless all of it has come. Storing a snapshot's accounts takes long after that.
    pub(crate) fn describe_end(&self) -> Option<String> {
        let has_ended = self.bytes.read() > 0 && self.bytes.left() == 0;
        has_ended.then(|| format!("{}: all read, and being stored", self.name))
    }
}

impl Pace {
    /// What is left is a guess that may grow, so the time goes by the rate of reading.
    fn describe_bytes(&mut self, now: Instant, read: u64, left: u64) -> String {
        let Speed { a_second, .. } = self.measure(now, read, left);
        format!(
            "{} of about {}, {}/s{}",
            HumanBytes(read),
            HumanBytes(read.saturating_add(left)),
            HumanBytes(a_second as u64),
            time_left(left, a_second)
        )
    }

    pub(crate) fn describe(
        &mut self,
        now: Instant,
        reached: u64,
        tip: u64,
        last_slot: u64,
    ) -> String {
        let Speed { a_second, time_left } =
            self.measure(now, reached, tip.min(last_slot).saturating_sub(reached));
        format!(
            "slot {reached}, {a_second:.1} slots/s, {} behind the tip{time_left}",
            tip.saturating_sub(reached)
        )
    }

    pub(crate) fn measure(&mut self, now: Instant, reached: u64, left: u64) -> Speed {
        self.samples.retain(|&(when, ..)| now - when <= WINDOW);
        self.samples.push_back((now, reached, left));
        let (since, first, first_left) = self.samples[0];
        let seconds = (now - since).as_secs_f64().max(f64::EPSILON);
        let a_second = reached.saturating_sub(first) as f64 / seconds;
        // The tip moves too, so what counts is how fast the distance shrinks.
        let gain = first_left.saturating_sub(left) as f64 / seconds;
        Speed { a_second, time_left: time_left(left, gain) }
    }
}

fn time_left(left: u64, a_second: f64) -> String {
    let time = Duration::try_from_secs_f64(left as f64 / a_second).ok().filter(|_| left > 0);
    time.map(|it| format!(", {} left", HumanDuration(it))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after_ten_seconds(reached: u64, tip: u64, last_slot: u64) -> String {
        let (mut pace, start) = (Pace::default(), Instant::now());
        pace.describe(start, 0, 1_000, last_slot);
        pace.describe(start + Duration::from_secs(10), reached, tip, last_slot)
    }

    #[test]
    fn bytes_show_with_their_rate_and_the_time_left() {
        let start = Instant::now();
        let mut pace = Pace::default();
        pace.describe_bytes(start, 0, 100 << 20);
        assert_eq!(
            pace.describe_bytes(start + Duration::from_secs(10), 200 << 20, 824 << 20),
            "200.00 MiB of about 1.00 GiB, 20.00 MiB/s, 41 seconds left"
        );
    }

    #[test]
    fn time_left_allows_for_a_moving_tip() {
        let line = "slot 300, 30.0 slots/s, 800 behind the tip";
        assert_eq!(after_ten_seconds(300, 1_100, u64::MAX), format!("{line}, 40 seconds left"));
        assert_eq!(after_ten_seconds(300, 1_100, 600), format!("{line}, 10 seconds left"));
        assert_eq!(
            after_ten_seconds(50, 1_100, u64::MAX),
            "slot 50, 5.0 slots/s, 1050 behind the tip"
        );
    }
}
