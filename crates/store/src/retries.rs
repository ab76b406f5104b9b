//! Whether and when the store tries again. It does no I/O.

use std::time::Duration;

use crate::error::Cause;

const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// Each doubles the time that the server is given, since the statement may only be slow.
const MAX_TIMEOUTS: u32 = 5;

#[derive(Debug)]
pub(crate) struct Retries {
    /// How long the next try gives the server for each statement.
    pub(crate) timeout: Duration,
    /// Whether a lost connection is worth a warning.
    warns: bool,
    tries_left: u32,
    timeouts_left: u32,
    wait: Duration,
}

impl Retries {
    /// For about five minutes.
    pub(crate) fn of_an_open_store(timeout: Duration) -> Self {
        Self { timeout, warns: true, tries_left: 64, timeouts_left: MAX_TIMEOUTS, wait: FIRST_WAIT }
    }

    /// For a moment only, since the URL may be wrong.
    pub(crate) fn of_opening(timeout: Duration) -> Self {
        Self { warns: false, tries_left: 5, ..Self::of_an_open_store(timeout) }
    }

    pub(crate) fn warns_of(&self, cause: &Cause) -> bool {
        self.warns || matches!(cause, Cause::TimedOut(_))
    }

    /// How long to wait after a try that failed for `cause`, or `None` to give up.
    pub(crate) fn after(&mut self, cause: &Cause) -> Option<Duration> {
        match cause {
            Cause::Passing(_) => self.tries_left = self.tries_left.checked_sub(1)?,
            Cause::TimedOut(_) => {
                self.timeouts_left = self.timeouts_left.checked_sub(1)?;
                self.timeout = self.timeout.saturating_mul(2);
            }
            _ => return None,
        }
        let wait = self.wait;
        self.wait = LONGEST_WAIT.min(wait * 2);
        Some(wait)
    }
}
