//! The settings that say where the API is served, and to whom.

use std::{net::SocketAddr, path::Path};

use anyhow::Context;
use carbon_graphql::{Api, Limits, Origin, axum};
use tokio::net::TcpListener;

use crate::{settings::values, terminal::errors::tell};

pub(crate) const DEFAULT_LISTEN: SocketAddr =
    SocketAddr::new(std::net::IpAddr::V4(std::net::Ipv4Addr::LOCALHOST), 4000);

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
#[command(next_help_heading = "API")]
pub(crate) struct Serving {
    /// Serve the API and the explorer at this address, such as 127.0.0.1:4000. There is no authentication
    #[arg(long, value_name = "ADDR")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) listen: Option<SocketAddr>,
    /// Let this origin's pages use the API, such as http://localhost:5173, or * for any. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) cors: Vec<Origin>,
}

/// An API that has its port.
pub(crate) struct Server {
    listener: TcpListener,
    api: Api,
}

impl values::Value for Origin {
    const EXPECTED: &str = "an origin with no path, such as http://localhost:5173, or *";
}

impl Server {
    pub(crate) async fn bind(
        address: SocketAddr,
        db: &Path,
        origins: &[Origin],
        limits: Limits,
    ) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(address)
            .await
            .with_context(|| format!("cannot listen at {address}"))?;
        let api = origins.iter().cloned().fold(Api::new(db).limits(limits), Api::allow_origin);
        Ok(Self { listener, api })
    }

    /// Says where it is, and serves until it is dropped.
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        tell(&format!("Serving at http://{}/", self.listener.local_addr()?));
        Ok(axum::serve(self.listener, self.api.router()).await?)
    }

    /// Serves for as long as `work` takes.
    pub(crate) async fn run_during(
        self,
        work: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        tokio::select! {
            biased;
            failure = self.run() => failure,
            outcome = work => outcome,
        }
    }
}
