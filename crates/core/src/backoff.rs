//! How long to wait before trying again, for everything that does.

use std::time::Duration;

/// Growing, capped and jittered waits. By default 14, from 100 ms to 10 s: about a minute in all.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Backoff {
    max_retries: u32,
    first_delay: Duration,
    max_delay: Duration,
    multiplier: f64,
    has_jitter: bool,
}

/// The waits that are left for one piece of work.
#[derive(Debug, Clone)]
pub struct Waits {
    backoff: Backoff,
    made: u32,
}

impl Backoff {
    /// Up to `max_retries` waits, which double from `first_delay` to `max_delay`.
    pub const fn new(max_retries: u32, first_delay: Duration, max_delay: Duration) -> Self {
        Self { max_retries, first_delay, max_delay, multiplier: 2.0, has_jitter: true }
    }

    /// Grows the waits by this factor, in place of 2.
    #[must_use]
    pub const fn multiplier(self, multiplier: f64) -> Self {
        Self { multiplier, ..self }
    }

    /// Makes each wait its full length.
    #[must_use]
    pub const fn without_jitter(self) -> Self {
        Self { has_jitter: false, ..self }
    }

    /// The same waits, but this many.
    #[must_use]
    pub const fn with_max_retries(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// How many waits there are.
    pub const fn max_retries(&self) -> u32 {
        self.max_retries
    }

    /// The wait before retry `number`, from 0. A random quarter is taken off, so that clients that
    /// failed together do not come back together.
    pub fn delay(&self, number: u32) -> Duration {
        let grown = self.first_delay.as_secs_f64() * self.multiplier.max(1.0).powf(number.into());
        let capped =
            Duration::try_from_secs_f64(grown).map_or(self.max_delay, |it| it.min(self.max_delay));
        if self.has_jitter { capped - (capped / 4).mul_f64(fastrand::f64()) } else { capped }
    }

    /// Starts on the waits.
    pub const fn waits(self) -> Waits {
        Waits { backoff: self, made: 0 }
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::new(14, Duration::from_millis(100), Duration::from_secs(10))
    }
}

impl Waits {
    /// Makes the next wait. `false`, at once, if none is left.
    pub async fn wait(&mut self) -> bool {
        let Some(delay) = self.next() else { return false };
        tokio::time::sleep(delay).await;
        true
    }
}

impl Iterator for Waits {
    type Item = Duration;

    fn next(&mut self) -> Option<Duration> {
        let number = Some(self.made).filter(|&made| made < self.backoff.max_retries)?;
        self.made += 1;
        Some(self.backoff.delay(number))
    }
}
