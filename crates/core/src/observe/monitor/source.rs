//! What is known of one source while it runs.

use std::{
    ops::RangeInclusive,
    sync::{Arc, Mutex},
    time::Duration,
};

use tokio::time::Instant;

use super::{Reading, lock};

tokio::task_local! {
    static CURRENT: SourceMonitor;
}

/// How a datasource tells its pipeline's operators about itself.
///
/// Outside a pipeline it does nothing.
#[derive(Debug, Clone, Default)]
pub struct SourceMonitor(Option<Arc<Mutex<State>>>);

#[derive(Debug, Clone)]
struct State {
    slot: Option<u64>,
    tip: Option<u64>,
    updates: u64,
    retries: u64,
    gaps_repaired: u64,
    slots_missed: u64,
    last_sign_of_life: Instant,
    ended: Option<Ending>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Ending {
    Finished,
    Failed,
}

impl SourceMonitor {
    /// The monitor of the source whose task this is. A task that it spawns needs
    /// [`scope`](Self::scope).
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    /// Makes this the current monitor while `work` runs.
    pub fn scope<F: Future>(self, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    /// Says where the chain's tip is, which gives the lag.
    pub fn saw_tip(&self, slot: u64) {
        self.change(|state| state.tip = Some(slot));
    }

    /// Says that the source is working, although it has nothing to send.
    pub fn alive(&self) {
        self.change(|state| state.last_sign_of_life = Instant::now());
    }

    /// Counts a request or a connection that is made again.
    pub fn retried(&self) {
        self.change(|state| state.retries += 1);
    }

    /// Counts a gap that was found and filled.
    pub fn repaired_gap(&self) {
        self.change(|state| state.gaps_repaired += 1);
    }

    /// Logs and counts a gap that cannot be filled. `remedy` says what would have filled it.
    pub fn missed(&self, slots: RangeInclusive<u64>, remedy: &str) {
        let (first, last) = slots.into_inner();
        log::error!("a source may have missed updates of slots {first} to {last}; {remedy}");
        let count = last.saturating_sub(first).saturating_add(1);
        self.change(|state| state.slots_missed = state.slots_missed.saturating_add(count));
    }

    pub(super) fn new() -> Self {
        Self(Some(Arc::new(Mutex::new(State {
            slot: None,
            tip: None,
            updates: 0,
            retries: 0,
            gaps_repaired: 0,
            slots_missed: 0,
            last_sign_of_life: Instant::now(),
            ended: None,
        }))))
    }

    pub(crate) fn delivered(&self, slot: u64, updates: usize) {
        self.change(|state| {
            (state.slot, state.last_sign_of_life) = (Some(slot), Instant::now());
            state.updates += updates as u64;
        });
    }

    pub(super) fn tip(&self) -> Option<u64> {
        lock(self.0.as_ref()?).tip
    }

    pub(crate) fn finished(&self) {
        self.change(|state| state.ended = state.ended.or(Some(Ending::Finished)));
    }

    pub(crate) fn failed(&self) {
        self.change(|state| state.ended = Some(Ending::Failed));
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        if let Some(state) = &self.0 {
            change(&mut lock(state));
        }
    }

    pub(super) fn problem(&self, stall_timeout: Duration) -> Option<String> {
        let state = lock(self.0.as_ref()?);
        let idle = state.last_sign_of_life.elapsed();
        match state.ended {
            Some(Ending::Failed) => Some("has failed".into()),
            None if idle >= stall_timeout => {
                Some(format!("has been stalled for {} s", idle.as_secs()))
            }
            _ => None,
        }
    }

    pub(super) fn read(&self, mut add: impl FnMut(&'static str, &'static str, Reading)) {
        use Reading::{Counter, Gauge};
        let Some(state) = self.0.as_ref().map(|state| lock(state).clone()) else { return };
        add("carbon_source_updates_total", "Updates processed", Counter(state.updates));
        add(
            "carbon_source_retries_total",
            "Requests and connections made again",
            Counter(state.retries),
        );
        add(
            "carbon_source_gaps_repaired_total",
            "Gaps found and filled",
            Counter(state.gaps_repaired),
        );
        add(
            "carbon_source_slots_missed_total",
            "Slots in gaps that were not filled",
            Counter(state.slots_missed),
        );
        let failed = state.ended == Some(Ending::Failed);
        add("carbon_source_failed", "1 if the source has failed", Gauge(failed.into()));
        if state.ended.is_none() {
            let idle = state.last_sign_of_life.elapsed().as_secs_f64();
            add(
                "carbon_source_idle_seconds",
                "Time since its last update or sign of life",
                Gauge(idle),
            );
        }
        if let Some(slot) = state.slot {
            add("carbon_source_slot", "The slot of the last update processed", Gauge(slot as f64));
        }
        if let Some((tip, slot)) = state.tip.zip(state.slot).filter(|_| state.ended.is_none()) {
            add(
                "carbon_source_lag_slots",
                "How far that is behind the tip",
                Gauge(tip.saturating_sub(slot) as f64),
            );
        }
    }
}
