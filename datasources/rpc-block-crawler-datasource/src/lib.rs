//! The successful transactions of a slot range, in order, or an error that names the missing slot.
//!
//! [`RpcBlocks`] is the same source with more options: fallback endpoints, headers, block details.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    ingestion::send_updates,
    interest::{Interest, Wanted},
    metrics::{MetricsRegistry, NANOSECOND_BUCKETS},
};
pub use carbon_rpc::{Endpoints, Rpc, RpcBlocks, RpcError};
pub use solana_rpc_client_types::config::RpcBlockConfig;
use tokio::{
    sync::mpsc::{self, Sender},
    time::Instant,
};
use tokio_util::sync::CancellationToken;

/// Carbon's block crawler.
#[derive(Clone)]
pub struct RpcBlockCrawler {
    /// The node's HTTP URL.
    pub rpc_url: String,
    /// The first slot.
    pub start_slot: u64,
    /// The last slot. With none, it follows the tip.
    pub end_slot: Option<u64>,
    /// How often the tip is asked for, once it has been reached.
    pub block_interval: Duration,
    /// Only its commitment counts: blocks are always read whole, in base64, at any version.
    pub block_config: RpcBlockConfig,
    /// How many blocks are in flight or waiting for an earlier one.
    pub max_concurrent_requests: usize,
    /// A further cap on that number.
    pub channel_buffer_size: usize,
}

impl RpcBlockCrawler {
    /// A crawler. The three defaults are 100 ms, 10 and 1,000.
    pub fn new(
        rpc_url: String,
        start_slot: u64,
        end_slot: Option<u64>,
        block_interval: Option<Duration>,
        block_config: RpcBlockConfig,
        max_concurrent_requests: Option<usize>,
        channel_buffer_size: Option<usize>,
    ) -> Self {
        Self {
            rpc_url,
            start_slot,
            end_slot,
            block_interval: block_interval.unwrap_or(Duration::from_millis(100)),
            block_config,
            max_concurrent_requests: max_concurrent_requests.unwrap_or(10),
            channel_buffer_size: channel_buffer_size.unwrap_or(1_000),
        }
    }
}

impl TryFrom<RpcBlockCrawler> for RpcBlocks {
    type Error = RpcError;

    fn try_from(crawler: RpcBlockCrawler) -> Result<Self, RpcError> {
        Ok(Self::new(Rpc::new(crawler.rpc_url)?)
            .from_slot(crawler.start_slot)
            .to_slot(crawler.end_slot.unwrap_or(u64::MAX))
            .commitment(crawler.block_config.commitment.unwrap_or_default())
            .poll_every(crawler.block_interval)
            .concurrency(crawler.max_concurrent_requests.min(crawler.channel_buffer_size)))
    }
}

/// The crawler's blocks, without the details that Carbon's crawler does not send.
struct TransactionsOnly(RpcBlockCrawler);

#[async_trait]
impl BlockSource for TransactionsOnly {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let registry = MetricsRegistry::global();
        let counter = |name| {
            registry.counter(&format!("block_crawler_{name}_total"), "Handed to the pipeline")
        };
        let time = |name| {
            registry.histogram(
                &format!("block_crawler_{name}_process_time_nanoseconds"),
                "Time to hand over",
                &NANOSECOND_BUCKETS,
            )
        };
        let [received, processed, transactions] =
            ["blocks_received", "blocks_processed", "transactions_processed"].map(counter);
        let [block_time, transaction_time] = ["block", "transaction"].map(time);

        let source = RpcBlocks::try_from(self.0.clone())?.without_rewards();
        let (whole, mut blocks) = mpsc::channel::<Block>(1);
        let forward = async move {
            while let Some(mut block) = blocks.recv().await {
                received.inc();
                block.retain(|update| update.update_type() == UpdateType::Transaction);
                let (count, started) = (block.updates().len(), Instant::now());
                sender.send(block).await.map_err(Error::receiver_closed)?;
                let took = started.elapsed().as_nanos() as f64;
                processed.inc();
                transactions.inc_by(count as u64);
                block_time.record(took);
                (0..count).for_each(|_| transaction_time.record(took / count as f64));
            }
            Ok(())
        };
        let (read, sent): (_, CarbonResult<()>) =
            tokio::join!(source.stream(request, whole), forward);
        sent.and(read)
    }

    fn chain(&self) -> Chain {
        Chain::FromSlot(self.0.start_slot)
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

#[async_trait]
impl Datasource for RpcBlockCrawler {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        send_updates(&TransactionsOnly(self.clone()), id, sender, token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }

    fn block_source(&self) -> Option<Arc<dyn BlockSource>> {
        Some(Arc::new(TransactionsOnly(self.clone())))
    }
}
