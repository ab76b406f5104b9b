//! Transactions **before they run**, from a Jito ShredStream proxy.
//!
//! Any of them may yet fail, or be dropped with its slot. Each has an empty `meta`: its status reads
//! `Ok`, but it has no balances, and its inner instructions and logs are `None`. [`is_unexecuted`]
//! tells one from a transaction that ran.

mod tables;
mod wire;

use std::fmt;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, TransactionUpdate, Update, UpdateType},
    error::{CarbonResult, Error},
    metrics::{MetricsRegistry, NANOSECOND_BUCKETS},
    monitor::SourceMonitor,
    transformers::is_vote,
};
use carbon_rpc::{Outbox, RecentKeys, Reconnect, Reconnector};
pub use carbon_rpc::{Retry, Rpc};
use solana_transaction_status::TransactionStatusMeta;
use tokio::{sync::mpsc::Sender, time::Instant};
use tokio_util::sync::CancellationToken;

use self::{tables::Tables, wire::Batch};

const REMEMBERED_SLOTS: usize = 32;

/// Whether `meta` is the empty one of a transaction that has not run. Any that ran has balances.
pub fn is_unexecuted(meta: &TransactionStatusMeta) -> bool {
    meta.pre_balances.is_empty()
}

/// Every transaction that the proxy sees, once. The proxy does not replay, so each outage is
/// reported as a gap.
#[derive(Clone)]
pub struct JitoShredstreamGrpcClient {
    endpoint: String,
    tables: Option<Rpc>,
    reconnect: Reconnect,
}

impl JitoShredstreamGrpcClient {
    /// The proxy at this URL.
    pub fn new(endpoint: String) -> Self {
        Self { endpoint, tables: None, reconnect: Reconnect::default() }
    }

    /// Fetches lookup tables from `rpc`, and keeps them. Without this, an instruction that names an
    /// account through one is a failure, since its roles cannot be known.
    #[must_use]
    pub fn resolve_lookup_tables(self, rpc: Rpc) -> Self {
        Self { tables: Some(rpc), ..self }
    }

    carbon_rpc::reconnect_options!();

    async fn run(&self, outbox: Outbox) -> CarbonResult<()> {
        let mut reconnector = Reconnector::new(
            self.reconnect.clone(),
            "jito-shredstream-grpc",
            (&self.endpoint, ["http", "https"]),
            None,
        )?;
        let registry = MetricsRegistry::global();
        let received = registry
            .counter("jito_shredstream_grpc_entry_updates_received_total", "Batches of entries");
        let repeats = registry.counter(
            "jito_shredstream_grpc_duplicate_entries_total",
            "Transactions that came again",
        );
        let time = registry.histogram(
            "jito_shredstream_grpc_entry_process_time_nanoseconds",
            "Time to hand a batch over",
            &NANOSECOND_BUCKETS,
        );
        let (mut sent, mut tables) =
            (RecentKeys::new(REMEMBERED_SLOTS), self.tables.as_ref().map(Tables::new));
        let mut stream = None;
        loop {
            let batch = self.next(&mut stream, &mut reconnector).await?;
            let (slot, started) = (batch.slot, Instant::now());
            received.inc();
            let malformed = |cause: String| {
                Error::FailedToConsumeDatasource(format!(
                    "malformed entries of slot {slot}: {cause}"
                ))
            };
            for transaction in batch.transactions().map_err(|error| malformed(error.to_string()))? {
                let signature = *transaction
                    .signatures
                    .first()
                    .ok_or_else(|| malformed("no signature".into()))?;
                if !sent.insert(slot, signature) {
                    repeats.inc();
                    continue;
                }
                let mut meta = TransactionStatusMeta::default();
                if let Some(tables) = &mut tables {
                    meta.loaded_addresses = tables.resolve(&transaction.message).await?;
                }
                let is_vote = is_vote(&transaction);
                let update = TransactionUpdate {
                    signature,
                    transaction,
                    meta,
                    is_vote,
                    slot,
                    index: None,
                    block_time: None,
                    block_hash: None,
                };
                outbox.send(Update::Transaction(update.into())).await?;
            }
            time.record(started.elapsed().as_nanos() as f64);
        }
    }

    async fn next(
        &self,
        stream: &mut Option<tonic::Streaming<Batch>>,
        reconnector: &mut Reconnector,
    ) -> CarbonResult<Batch> {
        loop {
            let read = match stream {
                Some(batches) => reconnector.patiently(wire::next(batches)).await.map(Some),
                None => reconnector
                    .patiently(wire::subscribe(&self.endpoint))
                    .await
                    .map(|new| stream.replace(new).and(None)),
            };
            match read {
                Ok(None) => reconnector.connected(),
                Ok(Some(batch)) => {
                    if let Some(outage) = reconnector.alive(batch.slot) {
                        let first = outage.last_slot_before_disconnect;
                        SourceMonitor::current()
                            .missed(first..=batch.slot.max(first), "the proxy does not replay");
                    }
                    return Ok(batch);
                }
                Err(cause) => {
                    *stream = None;
                    reconnector.broke(cause).await?;
                }
            }
        }
    }
}

/// Leaves out the URL.
impl fmt::Debug for JitoShredstreamGrpcClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JitoShredstreamGrpcClient").finish_non_exhaustive()
    }
}

#[async_trait]
impl Datasource for JitoShredstreamGrpcClient {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender))).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }
}
