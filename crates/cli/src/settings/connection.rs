//! The settings that say how to reach a node, and the IDLs that come from one.

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use carbon_rpc::{Endpoints, Retry, Rpc};
use solana_pubkey::Pubkey;

use crate::settings::values;

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
#[command(next_help_heading = "RPC")]
pub(crate) struct Connection {
    /// The node that IDLs on chain come from: a URL, mainnet-beta or devnet [default: the source, if any]
    #[arg(short, long, value_name = "URL")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) url: Option<String>,
    /// A header for every request, as "NAME: VALUE". May be repeated
    #[arg(long, value_name = "HEADER")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) header: Vec<String>,
    /// The most requests to send each endpoint in a second [default: as many as it takes]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) requests_per_second: Option<NonZeroU32>,
    /// How often a failed request is sent again [default: 14, which takes about a minute]
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) retries: Option<u32>,
}

impl Connection {
    /// The client of `sources`, or `None` if they are files.
    pub(crate) fn of_sources(&self, sources: &[PathBuf]) -> anyhow::Result<Option<Rpc>> {
        let urls: Vec<_> =
            sources.iter().filter(|it| is_url(it)).map(|it| it.to_string_lossy()).collect();
        let Some((first, fallbacks)) = urls.split_first() else { return Ok(None) };
        ensure!(urls.len() == sources.len(), "files and URLs cannot be read in one run");
        let mut endpoints = Endpoints::new(&**first);
        for fallback in fallbacks {
            endpoints = endpoints.fallback(&**fallback);
        }
        self.client(endpoints).map(Some)
    }

    /// The client of `--url`, or else `source`.
    pub(crate) fn node(&self, source: Option<&Rpc>) -> anyhow::Result<Option<Rpc>> {
        let url = match self.url.as_deref() {
            None => return Ok(source.cloned()),
            Some(cluster @ ("mainnet-beta" | "devnet")) => {
                format!("https://api.{cluster}.solana.com")
            }
            Some(url) => url.to_owned(),
        };
        self.client(url.into()).map(Some)
    }

    fn client(&self, mut endpoints: Endpoints) -> anyhow::Result<Rpc> {
        for header in &self.header {
            let (name, value) = header.split_once(':').context("a header must be NAME: VALUE")?;
            endpoints = endpoints.header(name.trim(), value.trim());
        }
        if let Some(rate) = self.requests_per_second {
            endpoints = endpoints.requests_per_second(rate);
        }
        Ok(Rpc::new(endpoints.retry(self.retry()))?)
    }

    pub(crate) fn retry(&self) -> Retry {
        match self.retries {
            Some(retries) => Retry::default().with_max_retries(retries),
            None => Retry::default(),
        }
    }
}

/// The text of `program`'s IDL on chain.
pub(crate) async fn fetch_idl(program: &Pubkey, node: Option<&Rpc>) -> anyhow::Result<String> {
    let node =
        node.with_context(|| format!("to fetch the IDL of {program}, name a node with --url"))?;
    Ok(carbon_rpc::on_chain_idl(node, program).await?)
}

pub(crate) fn is_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://")
}
