//! Live transactions and account writes, from Helius's enhanced WebSocket.
//!
//! [`HeliusWebsocket`] is Carbon's. It converts into an [`AtlasStream`], which takes any URL.

mod stream;

use std::time::Duration;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    interest::Interest,
};
pub use carbon_rpc::Websocket;
pub use helius::types::{Cluster, RpcTransactionsConfig};
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

pub use self::stream::AtlasStream;

/// What to follow.
#[derive(Debug, Clone)]
pub struct Filters {
    /// These accounts' writes.
    pub accounts: Vec<Pubkey>,
    /// These transactions. They are always read whole, in base64, at any version.
    pub transactions: Option<RpcTransactionsConfig>,
}

impl Filters {
    /// Filters of these fields.
    ///
    /// # Errors
    ///
    /// Fails if they select nothing.
    pub fn new(
        accounts: Vec<Pubkey>,
        transactions: Option<RpcTransactionsConfig>,
    ) -> CarbonResult<Self> {
        if accounts.is_empty() && transactions.is_none() {
            return Err(Error::Custom("the filters select no account and no transaction".into()));
        }
        Ok(Self { accounts, transactions })
    }
}

/// Carbon's settings for an [`AtlasStream`] at Helius's own URL.
#[derive(Clone)]
pub struct HeliusWebsocket {
    /// The API key.
    pub api_key: String,
    /// What to follow.
    pub filters: Filters,
    /// Which network.
    pub cluster: Cluster,
    /// How often to ping; 30 if none.
    pub ping_interval_secs: Option<u64>,
    /// How long a silence is taken for a stall; 30 if none.
    pub pong_timeout_secs: Option<u64>,
    /// How long to bear having no transaction before reconnecting; for ever if none.
    pub transaction_idle_timeout_secs: Option<u64>,
}

impl HeliusWebsocket {
    /// A source with the default timings.
    pub const fn new(api_key: String, filters: Filters, cluster: Cluster) -> Self {
        Self {
            api_key,
            filters,
            cluster,
            ping_interval_secs: None,
            pong_timeout_secs: None,
            transaction_idle_timeout_secs: None,
        }
    }

    /// Sets [`ping_interval_secs`](Self::ping_interval_secs).
    #[must_use]
    pub const fn with_ping_interval_secs(mut self, seconds: u64) -> Self {
        self.ping_interval_secs = Some(seconds);
        self
    }

    /// Sets [`pong_timeout_secs`](Self::pong_timeout_secs).
    #[must_use]
    pub const fn with_pong_timeout_secs(mut self, seconds: u64) -> Self {
        self.pong_timeout_secs = Some(seconds);
        self
    }

    /// Sets [`transaction_idle_timeout_secs`](Self::transaction_idle_timeout_secs).
    #[must_use]
    pub const fn with_transaction_idle_timeout_secs(mut self, seconds: u64) -> Self {
        self.transaction_idle_timeout_secs = Some(seconds);
        self
    }
}

impl From<HeliusWebsocket> for AtlasStream {
    fn from(settings: HeliusWebsocket) -> Self {
        let network = if settings.cluster == Cluster::Devnet { "devnet" } else { "mainnet" };
        let seconds =
            |seconds: Option<u64>| seconds.map(|it| Duration::from_secs(it.max(1))).into_iter();
        let websocket = Websocket::new(format!(
            "wss://atlas-{network}.helius-rpc.com/?api-key={}",
            settings.api_key
        ));
        let websocket = seconds(settings.ping_interval_secs).fold(websocket, Websocket::ping_every);
        let websocket =
            seconds(settings.pong_timeout_secs).fold(websocket, Websocket::stall_timeout);
        seconds(settings.transaction_idle_timeout_secs)
            .fold(Self::new(websocket, settings.filters), Self::transaction_idle_timeout)
    }
}

#[async_trait]
impl Datasource for HeliusWebsocket {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        AtlasStream::from(self.clone()).consume(id, sender, token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        AtlasStream::from(self.clone()).update_types()
    }

    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
        wanted: Interest,
    ) -> CarbonResult<()> {
        AtlasStream::from(self.clone()).consume_wanted(id, sender, token, wanted).await
    }

    fn default_interest(&self) -> Interest {
        AtlasStream::from(self.clone()).default_interest()
    }
}
