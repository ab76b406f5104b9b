//! The transactions that name an address, each once, or an error that names the missing one.
//!
//! [`RpcTransactionCrawler`] is Carbon's. It converts into a [`TransactionCrawl`], which can go
//! oldest first and use fallback endpoints.

mod config;
mod crawl;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    interest::{Interest, Wanted},
};
pub use carbon_rpc::{Endpoints, Rpc, RpcError};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

pub use self::{
    config::{ConnectionConfig, Filters, RetryConfig},
    crawl::TransactionCrawl,
};

/// Crawls an address's history newest first. It then ends if `before_signature` is set, and
/// otherwise follows the tip, oldest first.
#[derive(Clone)]
pub struct RpcTransactionCrawler {
    /// The node's HTTP URL.
    pub rpc_url: String,
    /// The address.
    pub account: Pubkey,
    /// Page size, concurrency and retries.
    pub connection_config: ConnectionConfig,
    /// Which of its transactions.
    pub filters: Filters,
    /// `confirmed` if none.
    pub commitment: Option<CommitmentConfig>,
}

impl RpcTransactionCrawler {
    /// A crawler of these fields.
    pub const fn new(
        rpc_url: String,
        account: Pubkey,
        connection_config: ConnectionConfig,
        filters: Filters,
        commitment: Option<CommitmentConfig>,
    ) -> Self {
        Self { rpc_url, account, connection_config, filters, commitment }
    }
}

impl TryFrom<RpcTransactionCrawler> for TransactionCrawl {
    type Error = RpcError;

    fn try_from(crawler: RpcTransactionCrawler) -> Result<Self, RpcError> {
        let config = crawler.connection_config;
        let rpc = Rpc::new(Endpoints::new(crawler.rpc_url).retry(config.retry_config.into()))?;
        Ok(Self::new(rpc, crawler.account)
            .filters(crawler.filters)
            .commitment(crawler.commitment.unwrap_or_else(CommitmentConfig::confirmed))
            .page_size(config.batch_limit)
            .concurrency(config.max_concurrent_requests)
            .poll_every(config.polling_interval))
    }
}

#[async_trait]
impl Datasource for RpcTransactionCrawler {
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
        TransactionCrawl::try_from(self.clone())?.consume_wanted(id, sender, token, wanted).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }

    fn default_interest(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}
