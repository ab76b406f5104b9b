//! The sending end of a plain datasource.

use carbon_core::{
    datasource::{DatasourceId, Update},
    error::{CarbonResult, Error},
    metrics::{Counter, Histogram, MetricsRegistry, NANOSECOND_BUCKETS},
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

/// Makes a type that is a `BlockSource` and `Clone` a datasource too.
macro_rules! datasource_of_blocks {
    ($type:ty, $($kind:ident),*) => {
        #[async_trait::async_trait]
        impl carbon_core::datasource::Datasource for $type {
            async fn consume(
                &self,
                id: carbon_core::datasource::DatasourceId,
                sender: Sender<(carbon_core::datasource::Update, carbon_core::datasource::DatasourceId)>,
                token: tokio_util::sync::CancellationToken,
            ) -> CarbonResult<()> {
                carbon_core::ingestion::send_updates(self, id, sender, token).await
            }

            fn update_types(&self) -> Vec<carbon_core::datasource::UpdateType> {
                vec![$(carbon_core::datasource::UpdateType::$kind),*]
            }

            fn block_source(&self) -> Option<std::sync::Arc<dyn BlockSource>> {
                Some(std::sync::Arc::new(self.clone()))
            }
        }
    };
}

pub(crate) use datasource_of_blocks;
