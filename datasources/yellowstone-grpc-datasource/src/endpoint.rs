//! Where a Geyser server is, and how to stay connected to it.

use std::time::Duration;

use carbon_source::{Backoff, Break, Reconnect, Reconnector, SourceError, innermost_cause};
use yellowstone_grpc_client::GeyserGrpcClient;

use crate::{YellowstoneGrpcClientConfig, connection::Client};

/// A Yellowstone gRPC endpoint. It has no `Debug`, since it holds a token.
#[derive(Clone)]
pub struct Geyser {
    url: String,
    token: Option<String>,
    config: YellowstoneGrpcClientConfig,
    reconnect: Reconnect,
}

impl Geyser {
    /// The endpoint at `url`. TLS is used unless that starts with `http://`.
    pub fn new(url: impl Into<String>) -> Self {
        let url = url.into().trim().to_owned();
        let url = if url.contains("://") { url } else { format!("https://{url}") };
        Self {
            url,
            token: None,
            config: YellowstoneGrpcClientConfig::default(),
            reconnect: Reconnect::default(),
        }
    }

    /// Sends this as `x-token`.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Sets compression, timeouts, TLS and the largest message.
    #[must_use]
    pub fn config(mut self, mut config: YellowstoneGrpcClientConfig) -> Self {
        if let Some(backoff) = config.reconnect.take().map(|it| it.backoff) {
            let retry = Backoff::new(
                backoff.max_retries,
                backoff.initial_interval,
                Duration::from_secs(10),
            );
            self = self.retry(retry.multiplier(backoff.multiplier));
        }
        Self { config, ..self }
    }

    carbon_source::reconnect_options!();

    pub(crate) fn reconnector(&self) -> Result<Reconnector, SourceError> {
        Reconnector::new(
            self.reconnect.clone(),
            "yellowstone-grpc",
            (&self.url, ["http", "https"]),
            self.token.as_deref(),
        )
    }

    pub(crate) async fn connect(&self) -> Result<Client, Break> {
        let builder = GeyserGrpcClient::build_from_shared(self.url.clone())
            .and_then(|builder| builder.x_token(self.token.as_deref().map(str::trim)))
            .and_then(|builder| self.config.geyser_config_builder(builder));
        let mut builder = builder.map_err(|error| Break::Refused(innermost_cause(&error)))?;
        if let Some(token) = &mut builder.x_token {
            token.set_sensitive(true);
        }
        Client::connect(builder).await.map_err(|error| Break::Unreachable(innermost_cause(&error)))
    }
}
