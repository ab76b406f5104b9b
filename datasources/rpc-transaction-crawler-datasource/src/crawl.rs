//! The crawl itself.

use std::{collections::HashSet, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    interest::{Interest, Wanted},
    metrics::{Histogram, MetricsRegistry},
};
use carbon_rpc::{Listed, MILLISECOND_BUCKETS, Outbox, Rpc, RpcError, Signatures, Transactions};
use futures::{TryStreamExt, stream};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use tokio::{sync::mpsc::Sender, time::Instant};
use tokio_util::sync::CancellationToken;

use crate::Filters;

/// An address's history, and then, unless `before_signature` is set, the tip.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Debug, Clone)]
pub struct TransactionCrawl {
    rpc: Rpc,
    address: Pubkey,
    filters: Filters,
    commitment: CommitmentConfig,
    page_size: usize,
    concurrency: usize,
    poll_interval: Duration,
    oldest_first: bool,
}

/// Polls go on from a slot. A node that is behind, or has pruned it, would not know a signature.
#[derive(Default)]
struct Sent {
    newest_slot: u64,
    of_newest_slot: HashSet<Signature>,
    /// If so, the newest slot is past that of `until_signature`.
    spans_slots: bool,
}

impl Sent {
    fn note(&mut self, listed: &Listed) {
        self.spans_slots |= !self.of_newest_slot.is_empty() && listed.slot != self.newest_slot;
        if listed.slot > self.newest_slot {
            (self.newest_slot, self.of_newest_slot) = (listed.slot, HashSet::new());
        }
        self.of_newest_slot.extend((listed.slot == self.newest_slot).then_some(listed.signature));
    }
}

impl TransactionCrawl {
    /// The whole confirmed history of `address`, newest first.
    pub fn new(rpc: Rpc, address: Pubkey) -> Self {
        Self {
            rpc,
            address,
            filters: Filters::new(None, None, None),
            commitment: CommitmentConfig::confirmed(),
            page_size: 1_000,
            concurrency: 8,
            poll_interval: Duration::from_secs(2),
            oldest_first: false,
        }
    }

    /// Goes oldest first. All signatures are listed first, into a temporary file of 81 bytes each.
    #[must_use]
    pub fn oldest_first(self) -> Self {
        Self { oldest_first: true, ..self }
    }

    /// Takes only some of the transactions.
    #[must_use]
    pub fn filters(self, filters: Filters) -> Self {
        Self { filters, ..self }
    }

    /// Reads at this commitment. History is not served below `confirmed`.
    #[must_use]
    pub fn commitment(self, commitment: CommitmentConfig) -> Self {
        Self { commitment, ..self }
    }

    /// Lists this many signatures at a time, up to 1,000.
    #[must_use]
    pub fn page_size(self, page_size: usize) -> Self {
        Self { page_size, ..self }
    }

    /// Sets how many transactions are in flight.
    #[must_use]
    pub fn concurrency(self, transactions: usize) -> Self {
        Self { concurrency: transactions.max(1), ..self }
    }

    /// Sets how often new signatures are asked for, at the tip.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    async fn run(&self, outbox: Outbox, wanted: Interest) -> CarbonResult<()> {
        let Filters { accounts, before_signature: before, until_signature } = self.filters.clone();
        // The reader's test for programs is a test for any key.
        let wanted = accounts.into_iter().fold(wanted, Interest::with_programs);
        let transactions = Transactions::new(self.rpc.clone(), self.commitment, wanted);
        let listing = |until| {
            Signatures::new(self.rpc.clone(), self.address, self.commitment)
                .page_size(self.page_size)
                .between(until, before)
        };

        let (mut sent, mut pass) = (Sent::default(), listing(until_signature));
        if !self.oldest_first {
            while let page = pass.next_page().await?
                && !page.is_empty()
            {
                page.iter().for_each(|listed| sent.note(listed));
                self.send(page.into_iter().map(Ok), &transactions, &outbox).await?;
            }
        }
        let mut has_backlog = self.oldest_first;
        loop {
            if has_backlog {
                let mut backlog = pass.backlog(sent.newest_slot..=u64::MAX).await?;
                let known = sent.of_newest_slot.clone();
                let listed = std::iter::from_fn(|| backlog.pop_if(|_| true).transpose())
                    .filter(|listed| !listed.as_ref().is_ok_and(|it| known.contains(&it.signature)))
                    .inspect(|listed| listed.iter().for_each(|it| sent.note(it)));
                self.send(listed, &transactions, &outbox).await?;
            }
            if before.is_some() {
                return Ok(());
            }
            tokio::time::sleep(self.poll_interval).await;
            (pass, has_backlog) =
                (listing(until_signature.filter(|_| !sent.spans_slots)).polling(), true);
        }
    }

    async fn send(
        &self,
        listed: impl Iterator<Item = Result<Listed, RpcError>> + Send,
        transactions: &Transactions,
        outbox: &Outbox,
    ) -> CarbonResult<()> {
        let time: &Histogram = MetricsRegistry::global().histogram(
            "transaction_crawler_transaction_process_time_milliseconds",
            "Time to hand a transaction over",
            &MILLISECOND_BUCKETS,
        );
        let mut fetched = std::pin::pin!(
            stream::iter(listed)
                .map_ok(|listed| transactions.start(listed))
                .try_buffered(self.concurrency)
        );
        while let Some(update) = fetched.try_next().await? {
            let (Some(update), started) = (update, Instant::now()) else { continue };
            outbox.send(update).await?;
            time.record(started.elapsed().as_secs_f64() * 1e3);
        }
        Ok(())
    }
}

#[async_trait]
impl Datasource for TransactionCrawl {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        self.consume_wanted(id, sender, token, self.default_interest()).await
    }

    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
        wanted: Interest,
    ) -> CarbonResult<()> {
        token.run_until_cancelled(self.run(Outbox::new(id, sender), wanted)).await.unwrap_or(Ok(()))
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }

    fn default_interest(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}
