//! Whether and when the store tries again. It does no I/O.

use std::time::Duration;

use carbon_core::backoff::{Backoff, Waits};

use crate::error::Cause;

/// For about five minutes.
const BACKOFF: Backoff = Backoff::new(72, Duration::from_millis(50), Duration::from_secs(5));
/// Each doubles the time that the server is given, since the statement may only be slow.
const MAX_TIMEOUTS: u32 = 5;

#[derive(Debug)]
pub(crate) struct Retries {
    /// How long the next try gives the server for each statement.
    pub(crate) timeout: Duration,
    /// Whether a lost connection is worth a warning.
    warns: bool,
    timeouts_left: u32,
    waits: Waits,
}

impl Retries {
    pub(crate) fn of_an_open_store(timeout: Duration) -> Self {
        Self { timeout, warns: true, timeouts_left: MAX_TIMEOUTS, waits: BACKOFF.waits() }
    }

    /// For a moment only, since the URL may be wrong.
    pub(crate) fn of_opening(timeout: Duration) -> Self {
        Self {
            warns: false,
            waits: BACKOFF.with_max_retries(5).waits(),
            ..Self::of_an_open_store(timeout)
        }
    }

    pub(crate) fn warns_of(&self, cause: &Cause) -> bool {
        self.warns || matches!(cause, Cause::TimedOut(_))
    }

    /// How long to wait after a try that failed for `cause`, or `None` to give up.
    pub(crate) fn after(&mut self, cause: &Cause) -> Option<Duration> {
        match cause {
            Cause::Passing(_) => {}
            Cause::TimedOut(_) => {
                self.timeouts_left = self.timeouts_left.checked_sub(1)?;
                self.timeout = self.timeout.saturating_mul(2);
            }
            _ => return None,
        }
        self.waits.next()
    }
}
