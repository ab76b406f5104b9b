//! Spacing one endpoint's requests, more widely while it throttles them.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

/// The spacing after a first 429, when no limit was set.
const FIRST_SPACING: Duration = Duration::from_millis(10);
const MAX_SPACING: Duration = Duration::from_secs(5);
const MAX_RETRY_AFTER: Duration = Duration::from_secs(120);
/// What each success leaves of the spacing: 35 of them undo one 429.
const RECOVERY: f64 = 0.98;

#[derive(Debug)]
pub(super) struct Pacer {
    least: Duration,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    spacing: Duration,
    next_turn: Instant,
    /// Counts the slow-downs, so that requests sent before one do not cause another.
    epoch: u64,
}

impl Pacer {
    pub(super) fn new(least: Duration) -> Self {
        Self {
            least,
            state: Mutex::new(State { spacing: least, next_turn: Instant::now(), epoch: 0 }),
        }
    }

    /// Waits until a request may be sent, and returns the epoch that it is sent in.
    pub(super) async fn turn(&self) -> u64 {
        loop {
            let next_turn = {
                let (mut state, now) = (self.state(), Instant::now());
                if state.next_turn <= now {
                    state.next_turn = now + state.spacing;
                    return state.epoch;
                }
                state.next_turn
            };
            tokio::time::sleep_until(next_turn).await;
        }
    }

    pub(super) fn succeeded(&self) {
        let mut state = self.state();
        state.spacing = state.spacing.mul_f64(RECOVERY).max(self.least);
    }

    pub(super) fn throttled(&self, epoch: u64, retry_after: Option<Duration>) {
        let mut state = self.state();
        if epoch == state.epoch {
            state.epoch += 1;
            state.spacing = (state.spacing * 2).clamp(FIRST_SPACING, MAX_SPACING).max(self.least);
        }
        let pause = retry_after.map_or(state.spacing, |asked| asked.min(MAX_RETRY_AFTER));
        state.next_turn = state.next_turn.max(Instant::now() + pause);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
