//! Helius LaserStream, which is Yellowstone gRPC with the API key as its token and a long replay.
//!
//! For whole blocks, give its URL and key to [`GeyserBlocks`].

use std::{collections::HashMap, fmt, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
};
pub use carbon_yellowstone_grpc_datasource::{BlockFilters, Geyser, GeyserBlocks, GeyserUpdates};
use carbon_yellowstone_grpc_datasource::{
    YellowstoneGrpcClientConfig, YellowstoneGrpcGeyserClient,
};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;
use tonic::{codec::CompressionEncoding, transport::ClientTlsConfig};
use yellowstone_grpc_client::{GeyserGrpcBuilder, GeyserGrpcBuilderResult};
use yellowstone_grpc_proto::geyser::{
    CommitmentLevel, SubscribeRequestFilterAccounts, SubscribeRequestFilterTransactions,
};

/// Carbon's settings for a [`GeyserUpdates`] on LaserStream.
#[derive(Clone)]
pub struct LaserStreamGeyserClient {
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
    /// How to connect, and where to start.
    pub geyser_config: LaserStreamClientConfig,
}

impl LaserStreamGeyserClient {
    /// A source of these fields.
    pub const fn new(
        endpoint: String,
        x_token: Option<String>,
        commitment: Option<CommitmentLevel>,
        account_filters: HashMap<String, SubscribeRequestFilterAccounts>,
        transaction_filters: HashMap<String, SubscribeRequestFilterTransactions>,
        block_filters: BlockFilters,
        geyser_config: LaserStreamClientConfig,
    ) -> Self {
        Self {
            endpoint,
            x_token,
            commitment,
            account_filters,
            transaction_filters,
            block_filters,
            geyser_config,
        }
    }
}

/// How to connect, and where to start.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "the first six are as in `YellowstoneGrpcClientConfig`")]
pub struct LaserStreamClientConfig {
    pub compression: Option<CompressionEncoding>,
    pub connect_timeout: Option<Duration>,
    pub timeout: Option<Duration>,
    pub max_decoding_message_size: Option<usize>,
    pub tls_config: Option<ClientTlsConfig>,
    pub tcp_nodelay: Option<bool>,
    /// Whether an outage is replayed; so by default.
    pub replay_enabled: bool,
    /// The first slot, if not the tip.
    pub from_slot: Option<u64>,
}

impl Default for LaserStreamClientConfig {
    fn default() -> Self {
        let YellowstoneGrpcClientConfig { connect_timeout, timeout, .. } =
            YellowstoneGrpcClientConfig::default();
        Self::new(None, connect_timeout, timeout, None, None, None, true, None)
    }
}

impl LaserStreamClientConfig {
    /// A config of these fields.
    #[expect(clippy::too_many_arguments, reason = "Carbon's signature")]
    pub const fn new(
        compression: Option<CompressionEncoding>,
        connect_timeout: Option<Duration>,
        timeout: Option<Duration>,
        max_decoding_message_size: Option<usize>,
        tls_config: Option<ClientTlsConfig>,
        tcp_nodelay: Option<bool>,
        replay_enabled: bool,
        from_slot: Option<u64>,
    ) -> Self {
        Self {
            compression,
            connect_timeout,
            timeout,
            max_decoding_message_size,
            tls_config,
            tcp_nodelay,
            replay_enabled,
            from_slot,
        }
    }

    /// `builder` with these settings.
    ///
    /// # Errors
    ///
    /// Fails if TLS cannot be set up.
    pub fn geyser_config_builder(
        &self,
        builder: GeyserGrpcBuilder,
    ) -> GeyserGrpcBuilderResult<GeyserGrpcBuilder> {
        self.connection().geyser_config_builder(builder)
    }

    fn connection(&self) -> YellowstoneGrpcClientConfig {
        let (size, tls) = (self.max_decoding_message_size, self.tls_config.clone());
        YellowstoneGrpcClientConfig::new(
            self.compression,
            self.connect_timeout,
            self.timeout,
            size,
            tls,
            self.tcp_nodelay,
        )
    }
}

impl From<LaserStreamGeyserClient> for GeyserUpdates {
    fn from(client: LaserStreamGeyserClient) -> Self {
        let config = client.geyser_config;
        let updates = Self::from(YellowstoneGrpcGeyserClient::new(
            client.endpoint,
            client.x_token,
            client.commitment,
            client.account_filters,
            client.transaction_filters,
            client.block_filters,
            config.connection(),
            None,
            None,
        ));
        let updates = config
            .from_slot
            .into_iter()
            .fold(updates.metric_prefix("laserstream_"), Self::from_slot);
        if config.replay_enabled { updates } else { updates.without_replay() }
    }
}

/// Leaves out the URL and the token.
impl fmt::Debug for LaserStreamGeyserClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaserStreamGeyserClient")
            .field("commitment", &self.commitment)
            .finish_non_exhaustive()
    }
}

#[async_trait]
impl Datasource for LaserStreamGeyserClient {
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
