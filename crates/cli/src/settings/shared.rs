//! The settings that `index`, `backfill`, `worker` and `publish` share, as flags or in a file.

use std::{net::SocketAddr, num::NonZeroU32, path::PathBuf};

use anyhow::{Context, bail, ensure};
use carbon_indexer::{Live, Sources};
use carbon_nats::Nats;
use carbon_rpc::{Rpc, Websocket};
use carbon_store::{Index, Rollup};
use carbon_yellowstone_grpc_datasource::Geyser;

use crate::settings::{
    archives::{Archives, is_car},
    connection::Connection,
    crawl::Crawl,
    datasets::Datasets,
    queue::Queue,
    selection::Selection,
    serving::Serving,
    values,
    webhooks::WebhookSettings,
};

#[derive(clap::Args, Default, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// A TOML file of these settings, which flags override [default: carbon.toml, if there is one
    /// and neither --idl nor --program]
    #[serde(skip)]
    pub(super) config: Option<PathBuf>,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) selection: Selection,
    /// A node's URL, which may be repeated for fallbacks. `index` also reads files of getBlock or
    /// getTransaction results, folders of them, .car files, and a published stream at nats://
    #[arg(long, value_name = "PATH|URL")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) source: Vec<PathBuf>,
    /// Where to write: a SQLite file, or a URL of postgres://, parquet://, s3:// or clickhouse://
    /// [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) db: Option<PathBuf>,
    /// Keep only this table of its program. May be repeated
    #[arg(long, value_name = "TABLE")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) only: Vec<String>,
    /// Remove the rows of blocks older than this
    #[arg(long, value_name = "N")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) keep_days: Option<NonZeroU32>,
    /// Read the slots again even where they are held, and replace their rows
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) reindex: Option<bool>,
    /// A secondary index, built after the backfill. May be repeated
    #[arg(long, value_name = "TABLE(COLUMN, ...)")]
    #[serde(deserialize_with = "values::list")]
    pub(crate) index: Vec<Index>,
    /// Build the indexes that find a signature or an address, after the backfill
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) lookups: Option<bool>,
    /// Serve /metrics, /health and /ready at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    #[serde(deserialize_with = "values::one")]
    pub(crate) metrics: Option<SocketAddr>,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) datasets: Datasets,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) crawl: Crawl,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) archives: Archives,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) connection: Connection,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) nats: Queue,
    #[command(flatten)]
    #[serde(flatten)]
    pub(crate) serving: Serving,
    /// Only a config has these and the webhooks, and `config.rs` reads them.
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) rollup: Vec<Rollup>,
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) webhook: Vec<WebhookSettings>,
}

/// The place that `--source` names, unless that is files.
#[derive(Clone)]
pub(crate) enum Remote {
    Node(Rpc),
    Stream(Box<Nats>),
}

pub(crate) struct ProvingSources {
    pub(crate) sources: Sources,
    pub(crate) node: Option<Rpc>,
}

impl Settings {
    /// `None` if the sources are files.
    pub(crate) fn remote(&self) -> anyhow::Result<Option<Remote>> {
        if self.source.iter().any(|path| is_car(path)) {
            return Ok(None);
        }
        let urls: Vec<_> =
            self.source.iter().filter_map(|it| it.to_str()).filter(|it| Nats::is_url(it)).collect();
        if urls.is_empty() {
            return Ok(self.connection.of_sources(&self.source)?.map(Remote::Node));
        }
        ensure!(
            urls.len() == self.source.len(),
            "a stream cannot be read with other sources; beside a node, it goes in --live"
        );
        Ok(Some(Remote::Stream(self.nats.at(&urls.join(","))?.into())))
    }

    /// The stream that `--live` names.
    pub(crate) fn live(&self) -> anyhow::Result<Option<Live>> {
        let Some(url) = &self.crawl.live else { return Ok(None) };
        let geyser = |url: String| match &self.crawl.live_token {
            Some(token) => Geyser::new(url).token(token),
            None => Geyser::new(url),
        };
        Ok(Some(match url.split_once("://") {
            Some(("ws" | "wss", _)) => Websocket::new(url).into(),
            Some(("grpc" | "http", rest)) => geyser(format!("http://{rest}")).into(),
            Some(("grpcs" | "https", rest)) => geyser(format!("https://{rest}")).into(),
            _ if Nats::is_url(url) => self.nats.at(url)?.into(),
            _ => bail!("--live must start with ws, wss, grpc, grpcs or nats"),
        }))
    }

    /// The sources of a `command` that relies on parent hashes: a node, an archive, or both.
    pub(crate) fn proving_sources(&self, command: &str) -> anyhow::Result<ProvingSources> {
        let archive = self.archive()?;
        if let Some(archive) = archive.clone().filter(|_| self.has_only_archives()) {
            let sources = Sources::archived(archive).concurrency(self.crawl.in_flight());
            return Ok(ProvingSources { sources, node: None });
        }
        let node = self.proving_node(command)?;
        Ok(ProvingSources { sources: self.crawl.sources(node.clone(), archive), node: Some(node) })
    }

    /// Whether `--source` names nothing but CAR files.
    pub(crate) fn has_only_archives(&self) -> bool {
        self.source.iter().all(|path| is_car(path))
    }

    /// The node of a `command` that relies on parent hashes.
    pub(crate) fn proving_node(&self, command: &str) -> anyhow::Result<Rpc> {
        ensure!(
            self.crawl.by_address != Some(true) && self.crawl.trust_node != Some(true),
            "`{command}` needs blocks that name their parents, so it takes neither --by-address nor --trust-node"
        );
        let remote = self.remote()?;
        remote
            .as_ref()
            .and_then(Remote::node)
            .cloned()
            .with_context(|| format!("`{command}` needs a node's URL as its --source"))
    }
}

impl Remote {
    pub(crate) fn node(&self) -> Option<&Rpc> {
        match self {
            Self::Node(rpc) => Some(rpc),
            Self::Stream(_) => None,
        }
    }
}

/// Keeps the settings that a command has no use for out of its help. One config serves them all.
pub(crate) fn hide(ids: &'static str) -> impl Fn(clap::Arg) -> clap::Arg {
    move |arg| {
        let is_unused = ids.split(' ').any(|id| arg.get_id() == id);
        arg.hide(is_unused)
    }
}
