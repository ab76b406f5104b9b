//! Slots a second, lag and time left, from recent positions.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use indicatif::HumanDuration;

const WINDOW: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Pace {
    /// When, the slot reached, and the slots left.
    samples: VecDeque<(Instant, u64, u64)>,
}

impl Pace {
    pub(crate) fn describe(
        &mut self,
        now: Instant,
        reached: u64,
        tip: u64,
        last_slot: u64,
    ) -> String {
        let (rate, time_left) =
            self.measure(now, reached, tip.min(last_slot).saturating_sub(reached));
        format!("slot {reached}, {rate}, {} behind the tip{time_left}", tip.saturating_sub(reached))
    }

    /// The rate in words, and the time left after a comma, if it can be told.
    pub(crate) fn measure(&mut self, now: Instant, reached: u64, left: u64) -> (String, String) {
        self.samples.retain(|&(when, ..)| now - when <= WINDOW);
        self.samples.push_back((now, reached, left));
        let (since, first, first_left) = self.samples[0];
        let seconds = (now - since).as_secs_f64().max(f64::EPSILON);
        let rate = reached.saturating_sub(first) as f64 / seconds;
        // The tip moves too, so what counts is how fast the distance shrinks.
        let gain = first_left.saturating_sub(left) as f64 / seconds;
        let time = Duration::try_from_secs_f64(left as f64 / gain).ok().filter(|_| left > 0);
        (
            format!("{rate:.1} slots/s"),
            time.map(|it| format!(", {} left", HumanDuration(it))).unwrap_or_default(),
        )
    }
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
