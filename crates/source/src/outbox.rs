//! The sending end of a plain datasource.

use carbon_core::{
    datasource::{DatasourceId, Update},
    error::{CarbonResult, Error},
    metrics::{Counter, Histogram, MetricsRegistry, NANOSECOND_BUCKETS},
    monitor::SourceMonitor,
};
use tokio::{sync::mpsc::Sender, time::Instant};

/// Sends updates under one id, waiting on a full channel, and measures that.
#[derive(Debug, Clone)]
pub struct Outbox {
    id: DatasourceId,
    sender: Sender<(Update, DatasourceId)>,
    meters: Option<(&'static Counter, &'static Histogram)>,
}

impl Outbox {
    /// An outbox with no metrics.
    pub fn new(id: DatasourceId, sender: Sender<(Update, DatasourceId)>) -> Self {
        Self { id, sender, meters: None }
    }

    /// The same, counting in `counter` and timing in the `_nanoseconds` histogram `time`.
    #[must_use]
    pub fn measured(&self, counter: &str, time: &str) -> Self {
        let registry = MetricsRegistry::global();
        let time = registry.histogram(time, "Time to hand an update over", &NANOSECOND_BUCKETS);
        Self {
            meters: Some((registry.counter(counter, "Updates handed over"), time)),
            ..self.clone()
        }
    }

    /// Sends `update`.
    ///
    /// # Errors
    ///
    /// Fails if the receiver has closed.
    pub async fn send(&self, update: Update) -> CarbonResult<()> {
        let started = Instant::now();
        self.sender.send((update, self.id.clone())).await.map_err(Error::receiver_closed)?;
        if let Some((counter, time)) = self.meters {
            counter.inc();
            time.record(started.elapsed().as_nanos() as f64);
        }
        Ok(())
    }
}

/// An outbox with the metrics that Carbon's streaming sources share.
#[derive(Debug, Clone)]
pub struct StreamOutbox([Outbox; 3]);

impl StreamOutbox {
    /// Each metric's name starts with `prefix`.
    pub fn new(outbox: &Outbox, prefix: &str) -> Self {
        let kinds = [
            ("account_updates", "account"),
            ("account_deletions", "account_deletion"),
            ("transaction_updates", "transaction"),
        ];
        Self(kinds.map(|(counted, timed)| {
            outbox.measured(
                &format!("{prefix}{counted}_received_total"),
                &format!("{prefix}{timed}_process_time_nanoseconds"),
            )
        }))
    }

    /// As [`Outbox::send`].
    pub async fn send(&self, update: Update) -> CarbonResult<()> {
        let [accounts, deletions, transactions] = &self.0;
        match update {
            Update::Account(_) => accounts,
            Update::AccountDeletion(_) => deletions,
            _ => transactions,
        }
        .send(update)
        .await
    }
}

/// Awaits `fetch`, and records its time in the `_milliseconds` histogram `name` of a paging source.
pub async fn timed<T>(name: &str, fetch: impl Future<Output = T>) -> T {
    const BUCKETS: [f64; 9] = [1.0, 5.0, 10.0, 25.0, 50.0, 100.0, 250.0, 500.0, 1000.0];
    let started = Instant::now();
    let fetched = fetch.await;
    MetricsRegistry::global()
        .histogram(name, "Time to fetch", &BUCKETS)
        .record(started.elapsed().as_secs_f64() * 1e3);
    SourceMonitor::current().alive();
    fetched
}
