//! Transactions by signature.

use std::sync::Arc;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    interest::Interest,
    metrics::{Counter, Histogram, MetricsRegistry},
};
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_signature::Signature;
use tokio::{sync::mpsc::Sender, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::{
    Listed, Outbox, Rpc, RpcError,
    blocks::{MILLISECOND_BUCKETS, read_reply},
    transport::{Class, Failure, at_least_confirmed, spawn},
};

/// Fetches the transactions that a listing named.
#[derive(Debug, Clone)]
pub struct Transactions {
    rpc: Rpc,
    commitment: CommitmentConfig,
    interest: Arc<Interest>,
    fetched: &'static Counter,
    time: &'static Histogram,
}

impl Transactions {
    /// Fetches at `commitment` or at least `confirmed`, and leaves out what `interest` rules out.
    pub fn new(rpc: Rpc, commitment: CommitmentConfig, interest: Interest) -> Self {
        let registry = MetricsRegistry::global();
        Self {
            rpc,
            commitment: at_least_confirmed(commitment),
            interest: Arc::new(interest),
            fetched: registry
                .counter("transaction_crawler_transactions_fetched_total", "Transactions fetched"),
            time: registry.histogram(
                "transaction_crawler_transaction_fetch_times_milliseconds",
                "Time to fetch a transaction",
                &MILLISECOND_BUCKETS,
            ),
        }
    }

    /// Starts fetching `listed` in a task, which dropping the result stops. The result is `None` if
    /// it is not wanted, and an error if the node keeps answering `null` for it.
    pub fn start(
        &self,
        listed: Listed,
    ) -> impl Future<Output = Result<Option<Update>, RpcError>> + use<> {
        let wanted = self.interest.wants_slot(listed.slot)
            && (!listed.failed || self.interest.wants_failed());
        let this = self.clone();
        let task = wanted
            .then(|| spawn(async move { this.fetch(listed.signature, Class::Passing).await }));
        async move {
            let Some(task) = task else { return Ok(None) };
            let mut update = task.await.map_err(|panic| RpcError::new(panic.to_string()))??;
            if let Some(Update::Transaction(update)) = &mut update {
                update.index = update.index.or(listed.index);
            }
            Ok(update)
        }
    }

    /// `if_null` says how likely a `null` is to pass.
    async fn fetch(
        &self,
        signature: Signature,
        if_null: Class,
    ) -> Result<Option<Update>, RpcError> {
        let options = json!({ "commitment": self.commitment.commitment, "encoding": "base64", "maxSupportedTransactionVersion": 1 });
        let (interest, started) = (Arc::clone(&self.interest), Instant::now());
        let read = move |json: &[u8]| {
            let updates = read_reply(json, |reply| {
                reply.slot().map(|slot| reply.updates(slot, &interest)).transpose()
            });
            let reclassed = |failure: Failure| match failure {
                Failure { class: Class::Passing, code: None, cause } => {
                    Failure::new(if_null, cause)
                }
                other => other,
            };
            let is_another =
                |it: &Update| !matches!(it, Update::Transaction(it) if it.signature == signature);
            match updates.map_err(reclassed)? {
                None => Err(Failure::new(Class::Doubtful, "the result has no slot")),
                Some(updates) if updates.iter().any(is_another) => {
                    Err(Failure::new(Class::Doubtful, "the result is not that transaction"))
                }
                Some(updates) => Ok(updates),
            }
        };
        let params = json!([signature.to_string(), options]);
        let incomplete =
            |updates: &Vec<Update>| updates.iter().filter(|it| it.is_incomplete()).count();
        let fetched = self.rpc.ask_for_whole("getTransaction", params, read, incomplete).await;
        let mut updates = fetched
            .map_err(|error| error.context(format_args!("cannot get transaction {signature}")))?;
        self.fetched.inc();
        self.time.record(started.elapsed().as_secs_f64() * 1e3);
        Ok(updates.pop())
    }
}

/// A datasource of the transactions with these signatures, failed or not, in the order given.
#[derive(Debug, Clone)]
pub struct RpcTransactions {
    rpc: Rpc,
    signatures: Vec<Signature>,
}

impl RpcTransactions {
    /// Reads them at `confirmed`. One that the node does not know fails the run.
    pub fn new(rpc: Rpc, signatures: Vec<Signature>) -> Self {
        Self { rpc, signatures }
    }
}

#[async_trait]
impl Datasource for RpcTransactions {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        let transactions =
            Transactions::new(self.rpc.clone(), CommitmentConfig::confirmed(), Interest::all());
        let outbox = Outbox::new(id, sender);
        let send_all = async {
            for &signature in &self.signatures {
                if let Some(update) = transactions.fetch(signature, Class::Doubtful).await? {
                    outbox.send(update).await?;
                }
            }
            Ok(())
        };
        token.run_until_cancelled(send_all).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }
}
