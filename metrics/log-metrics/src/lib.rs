//! Writes a pipeline's metrics to the log, at info level and at a fixed interval.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use carbon_core::{
    error::CarbonResult,
    metrics::{MetricsExporter, MetricsRegistry, MetricsSnapshot},
};
use tokio::{
    task::AbortHandle,
    time::{Instant, MissedTickBehavior},
};

/// Logs a line of totals, then one line for each metric.
#[derive(Debug)]
pub struct LogMetrics {
    interval: Duration,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    started: Instant,
    last_report: Instant,
    timer: Option<AbortHandle>,
}

impl LogMetrics {
    /// Reports when the run starts, every five seconds, and when it ends.
    pub fn new() -> Self {
        Self::new_with_flush_interval(5)
    }

    /// Reports every `interval_secs` seconds, and at most once a second.
    pub fn new_with_flush_interval(interval_secs: u64) -> Self {
        let now = Instant::now();
        Self {
            interval: Duration::from_secs(interval_secs.max(1)),
            state: Mutex::new(State { started: now, last_report: now, timer: None }),
        }
    }

    fn report(&self, snapshot: &MetricsSnapshot) {
        let now = Instant::now();
        let mut state = self.state();
        let since_last = now - std::mem::replace(&mut state.last_report, now);
        log::info!("{}", totals(snapshot, now - state.started, since_last));
        for (name, _, value) in &snapshot.counters {
            log::info!("  {name}: {value}");
        }
        for (name, _, value) in &snapshot.gauges {
            log::info!("  {name}: {value}");
        }
        for (name, _, histogram) in &snapshot.histograms {
            log::info!("  {name}: count={}", histogram.counts.iter().sum::<u64>());
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Default for LogMetrics {
    fn default() -> Self {
        Self::new()
    }
}

impl MetricsExporter for LogMetrics {
    fn initialize(self: Arc<Self>) -> CarbonResult<()> {
        let mut ticks = tokio::time::interval(self.interval);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // Weak, so that the timer ends with a pipeline that is dropped in mid-run.
        let exporter = Arc::downgrade(&self);
        let mut state = self.state();
        let timer = tokio::spawn(async move {
            loop {
                ticks.tick().await;
                let Some(exporter) = exporter.upgrade() else { return };
                exporter.report(&MetricsRegistry::global().snapshot());
            }
        });
        state.started = Instant::now();
        if let Some(earlier) = state.timer.replace(timer.abort_handle()) {
            earlier.abort();
        }
        Ok(())
    }

    fn export(&self, snapshot: &MetricsSnapshot) -> CarbonResult<()> {
        self.report(snapshot);
        Ok(())
    }

    fn shutdown(&self) -> CarbonResult<()> {
        if let Some(timer) = self.state().timer.take() {
            timer.abort();
        }
        Ok(())
    }
}

fn totals(snapshot: &MetricsSnapshot, running: Duration, since_last: Duration) -> String {
    fn value<V: Copy + Default>(metrics: &[(&str, &str, V)], name: &str) -> V {
        metrics.iter().find(|metric| metric.0 == name).map(|metric| metric.2).unwrap_or_default()
    }
    let [received, processed, successful, failed] =
        ["received", "processed", "successful", "failed"]
            .map(|stage| value(&snapshot.counters, &format!("carbon_updates_{stage}_total")));
    let queued = value(&snapshot.gauges, "carbon_updates_queued") as u64;
    let percent = |part: u64, whole| part.saturating_mul(100).checked_div(whole).unwrap_or(0);
    let seconds = running.as_secs();
    format!(
        "{:02}:{:02}:{:02} (+{since_last:?}) | {processed} processed ({}%), {successful} \
         successful, {failed} failed ({}%), {queued} in queue",
        seconds / 3600,
        seconds / 60 % 60,
        seconds % 60,
        percent(processed, received + queued),
        percent(failed, processed),
    )
}
