//! Live blocks over WebSocket: each block's details, then its transactions.
//!
//! [`RpcBlockSubscribe`] is Carbon's. It converts into [`LiveBlocks`], which can fill gaps over HTTP.

mod live;

use std::time::Duration;

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceDisconnection, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    interest::Interest,
};
pub use carbon_rpc::{Rpc, Websocket};
use solana_rpc_client_types::config::{RpcBlockSubscribeConfig, RpcBlockSubscribeFilter};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

pub use self::live::LiveBlocks;

/// How long a silence is taken for a stall, unless set.
pub const DEFAULT_STREAM_TIMEOUT_SECS: u64 = 30;

/// Which blocks to follow.
#[derive(Debug, Clone)]
pub struct Filters {
    /// All transactions, or those that name one address.
    pub block_filter: RpcBlockSubscribeFilter,
    /// Only its commitment and `show_rewards` count: blocks are read whole, in base64, at any version.
    pub block_subscribe_config: Option<RpcBlockSubscribeConfig>,
}

impl Filters {
    /// Filters of these fields.
    pub const fn new(
        block_filter: RpcBlockSubscribeFilter,
        block_subscribe_config: Option<RpcBlockSubscribeConfig>,
    ) -> Self {
        Self { block_filter, block_subscribe_config }
    }
}

/// Carbon's block subscription. It reconnects for as long as it runs, and logs each gap as an error.
#[derive(Clone)]
pub struct RpcBlockSubscribe {
    /// The node's WebSocket URL.
    pub rpc_ws_url: String,
    /// Which blocks.
    pub filters: Filters,
    /// Where lost connections are reported.
    pub disconnect_notifier: Option<Sender<DatasourceDisconnection>>,
    /// How long a silence is taken for a stall.
    pub stream_timeout: Duration,
}

impl RpcBlockSubscribe {
    /// A subscription with no notifier.
    pub const fn new(rpc_ws_url: String, filters: Filters) -> Self {
        Self {
            rpc_ws_url,
            filters,
            disconnect_notifier: None,
            stream_timeout: Duration::from_secs(DEFAULT_STREAM_TIMEOUT_SECS),
        }
    }

    /// A subscription that reports lost connections.
    pub const fn with_disconnect_notifier(
        rpc_ws_url: String,
        filters: Filters,
        disconnect_notifier: Sender<DatasourceDisconnection>,
    ) -> Self {
        let stream_timeout = Duration::from_secs(DEFAULT_STREAM_TIMEOUT_SECS);
        Self { rpc_ws_url, filters, disconnect_notifier: Some(disconnect_notifier), stream_timeout }
    }

    /// Sets how long a silence is taken for a stall.
    #[must_use]
    pub const fn with_stream_timeout(mut self, stream_timeout: Duration) -> Self {
        self.stream_timeout = stream_timeout;
        self
    }
}

impl From<RpcBlockSubscribe> for LiveBlocks {
    fn from(subscribe: RpcBlockSubscribe) -> Self {
        let websocket =
            Websocket::new(subscribe.rpc_ws_url).stall_timeout(subscribe.stream_timeout);
        Self::new(
            subscribe
                .disconnect_notifier
                .into_iter()
                .fold(websocket, Websocket::report_disconnections),
            subscribe.filters,
        )
    }
}

#[async_trait]
impl Datasource for RpcBlockSubscribe {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        LiveBlocks::from(self.clone()).consume(id, sender, token).await
    }

    async fn consume_wanted(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
        wanted: Interest,
    ) -> CarbonResult<()> {
        LiveBlocks::from(self.clone()).consume_wanted(id, sender, token, wanted).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        LiveBlocks::from(self.clone()).update_types()
    }

    fn default_interest(&self) -> Interest {
        LiveBlocks::from(self.clone()).default_interest()
    }
}
