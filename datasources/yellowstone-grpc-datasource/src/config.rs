//! Carbon's settings for the gRPC connection.

use std::time::Duration;

use tonic::{codec::CompressionEncoding, transport::ClientTlsConfig};
use yellowstone_grpc_client::{GeyserGrpcBuilder, GeyserGrpcBuilderResult, ReconnectConfig};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(15);
/// A block with its accounts is one message.
const DEFAULT_MAX_MESSAGE_BYTES: usize = 1 << 30;

/// How to connect.
#[derive(Debug, Clone)]
pub struct YellowstoneGrpcClientConfig {
    /// The compression to use both ways.
    pub compression: Option<CompressionEncoding>,
    /// How long connecting may take; 15 s if none.
    pub connect_timeout: Option<Duration>,
    /// How long a request may wait for its answer to start; 15 s if none.
    pub timeout: Option<Duration>,
    /// The largest message; 1 GiB if none.
    pub max_decoding_message_size: Option<usize>,
    /// For an `https` endpoint. If none, the system's roots are trusted.
    pub tls_config: Option<ClientTlsConfig>,
    /// Whether small packets are sent at once.
    pub tcp_nodelay: Option<bool>,
    /// Only its waits count. The source always reconnects and replays by itself, since the client's
    /// own reconnect can skip to the tip.
    pub reconnect: Option<ReconnectConfig>,
}

impl Default for YellowstoneGrpcClientConfig {
    fn default() -> Self {
        Self::new(None, Some(DEFAULT_TIMEOUT), Some(DEFAULT_TIMEOUT), None, None, None)
    }
}

impl YellowstoneGrpcClientConfig {
    /// A config of these fields.
    pub const fn new(
        compression: Option<CompressionEncoding>,
        connect_timeout: Option<Duration>,
        timeout: Option<Duration>,
        max_decoding_message_size: Option<usize>,
        tls_config: Option<ClientTlsConfig>,
        tcp_nodelay: Option<bool>,
    ) -> Self {
        Self {
            compression,
            connect_timeout,
            timeout,
            max_decoding_message_size,
            tls_config,
            tcp_nodelay,
            reconnect: None,
        }
    }

    /// Sets [`reconnect`](Self::reconnect).
    #[must_use]
    pub fn with_reconnect(self, reconnect: ReconnectConfig) -> Self {
        Self { reconnect: Some(reconnect), ..self }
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
        let mut builder = builder
            .connect_timeout(self.connect_timeout.unwrap_or(DEFAULT_TIMEOUT))
            .timeout(self.timeout.unwrap_or(DEFAULT_TIMEOUT))
            .max_decoding_message_size(
                self.max_decoding_message_size.unwrap_or(DEFAULT_MAX_MESSAGE_BYTES),
            );
        (builder.send_compressed, builder.accept_compressed) = (self.compression, self.compression);
        builder.reconnect_config.clone_from(&self.reconnect);
        builder = self.tcp_nodelay.into_iter().fold(builder, GeyserGrpcBuilder::tcp_nodelay);
        if builder.endpoint.uri().scheme_str() != Some("https") {
            return Ok(builder);
        }
        builder.tls_config(
            self.tls_config.clone().unwrap_or_else(|| ClientTlsConfig::new().with_enabled_roots()),
        )
    }
}
