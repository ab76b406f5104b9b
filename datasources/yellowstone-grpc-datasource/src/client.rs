//! Carbon's Yellowstone source.

use std::{collections::HashMap, fmt, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceDisconnection, DatasourceId, Update, UpdateType},
    error::CarbonResult,
};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SubscribeRequestFilterAccounts, SubscribeRequestFilterBlocks,
    SubscribeRequestFilterTransactions,
};

use crate::{Geyser, GeyserUpdates, YellowstoneGrpcClientConfig};

/// How long a silence is taken for a stall, unless set.
pub const DEFAULT_STREAM_TIMEOUT_SECS: u64 = 30;

/// Which whole blocks to take the contents of.
#[derive(Debug, Clone, Default)]
pub struct BlockFilters {
    /// The filters, by name.
    pub filters: HashMap<String, SubscribeRequestFilterBlocks>,
    /// Whether failed transactions are kept; so if none.
    pub failed_transactions: Option<bool>,
}

/// Carbon's settings for a [`GeyserUpdates`].
#[derive(Clone)]
pub struct YellowstoneGrpcGeyserClient {
    /// The server's URL.
    pub endpoint: String,
    /// Its token.
    pub x_token: Option<String>,
    /// `processed` if none.
    pub commitment: Option<CommitmentLevel>,
    /// Which account writes, by name.
    pub account_filters: HashMap<String, SubscribeRequestFilterAccounts>,
    /// Which transactions, by name.
    pub transaction_filters: HashMap<String, SubscribeRequestFilterTransactions>,
    /// Which whole blocks.
    pub block_filters: BlockFilters,
    /// How to connect.
    pub geyser_config: YellowstoneGrpcClientConfig,
    /// Where lost connections are reported.
    pub disconnect_notifier: Option<Sender<DatasourceDisconnection>>,
    /// How long a silence is taken for a stall.
    pub stream_timeout: Duration,
}

impl YellowstoneGrpcGeyserClient {
    /// A source of these fields.
    #[expect(clippy::too_many_arguments, reason = "Carbon's signature")]
    pub fn new(
        endpoint: String,
        x_token: Option<String>,
        commitment: Option<CommitmentLevel>,
        account_filters: HashMap<String, SubscribeRequestFilterAccounts>,
        transaction_filters: HashMap<String, SubscribeRequestFilterTransactions>,
        block_filters: BlockFilters,
        geyser_config: YellowstoneGrpcClientConfig,
        disconnect_notifier: Option<Sender<DatasourceDisconnection>>,
        stream_timeout: Option<Duration>,
    ) -> Self {
        let stream_timeout =
            stream_timeout.unwrap_or(Duration::from_secs(DEFAULT_STREAM_TIMEOUT_SECS));
        Self {
            endpoint,
            x_token,
            commitment,
            account_filters,
            transaction_filters,
            block_filters,
            geyser_config,
            disconnect_notifier,
            stream_timeout,
        }
    }
}

impl From<YellowstoneGrpcGeyserClient> for GeyserUpdates {
    fn from(client: YellowstoneGrpcGeyserClient) -> Self {
        let endpoint = Geyser::new(client.endpoint)
            .config(client.geyser_config)
            .stall_timeout(client.stream_timeout);
        let endpoint = client.x_token.into_iter().fold(endpoint, Geyser::token);
        let endpoint =
            client.disconnect_notifier.into_iter().fold(endpoint, Geyser::report_disconnections);
        Self::new(endpoint)
            .commitment(client.commitment.unwrap_or_default())
            .account_filters(client.account_filters)
            .transaction_filters(client.transaction_filters)
            .block_filters(client.block_filters)
    }
}

/// Leaves out the URL and the token.
impl fmt::Debug for YellowstoneGrpcGeyserClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("YellowstoneGrpcGeyserClient")
            .field("commitment", &self.commitment)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Datasource for YellowstoneGrpcGeyserClient {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        GeyserUpdates::from(self.clone()).consume(id, sender, token).await
    }

    fn parses_in_its_task(&self) -> bool {
        true
    }

    fn update_types(&self) -> Vec<UpdateType> {
        GeyserUpdates::from(self.clone()).update_types()
    }
}
