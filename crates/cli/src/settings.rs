//! The settings that `index`, `backfill`, `worker` and `publish` share, as flags or in a file.

use std::{net::SocketAddr, path::PathBuf};

use anyhow::{Context, ensure};
use carbon_nats::Nats;
use carbon_rpc::Rpc;
use carbon_store::Index;

use crate::{
    connection::Connection,
    crawl::Crawl,
    queue::Queue,
    selection::{Selection, or_list},
};

#[derive(clap::Args, Default)]
pub(crate) struct Settings {
    /// A TOML file of these settings, which flags override [default: carbon.toml, if there is one
    /// and no --idl]
    config: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) selection: Selection,
    /// A node's URL, which may be repeated for fallbacks. `index` also reads files of getBlock or
    /// getTransaction results, folders of them, and a published stream at nats://
    #[arg(long, value_name = "PATH|URL")]
    pub(crate) source: Vec<PathBuf>,
    /// The SQLite file or postgres:// URL to write [default: carbon.db]
    #[arg(long, value_name = "PATH|URL")]
    pub(crate) db: Option<PathBuf>,
    /// A secondary index, built after the backfill. May be repeated
    #[arg(long, value_name = "TABLE(COLUMN, ...)")]
    pub(crate) index: Vec<Index>,
    /// Serve /metrics, /health and /ready at this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    pub(crate) metrics: Option<SocketAddr>,
    #[command(flatten)]
    pub(crate) crawl: Crawl,
    #[command(flatten)]
    pub(crate) connection: Connection,
    #[command(flatten)]
    pub(crate) nats: Queue,
}

/// Where whole blocks come from.
#[derive(Clone)]
pub(crate) enum Origin {
    Node(Rpc),
    Stream(Box<Nats>),
}

impl Settings {
    /// These, with the config's where none was given.
    pub(crate) fn with_config(self) -> anyhow::Result<Self> {
        let is_needed = |key: &str| match key {
            "source" => self.source.is_empty(),
            "db" => self.db.is_none(),
            "live" => self.crawl.live.is_none(),
            "live_token" => self.crawl.live_token.is_none(),
            "url" => self.connection.url.is_none(),
            "header" => self.connection.header.is_empty(),
            "queue" => self.nats.queue.is_none(),
            _ => true,
        };
        let other = Self::of_config(self.config.as_deref(), &self.selection.idls, &is_needed)?;
        Ok(Self {
            config: self.config,
            selection: self.selection.or(other.selection),
            source: or_list(self.source, other.source),
            db: self.db.or(other.db),
            index: or_list(self.index, other.index),
            metrics: self.metrics.or(other.metrics),
            crawl: self.crawl.or(other.crawl),
            connection: self.connection.or(other.connection),
            nats: self.nats.or(other.nats),
        })
    }

    /// `None` if the sources are files.
    pub(crate) fn origin(&self) -> anyhow::Result<Option<Origin>> {
        let urls: Vec<_> =
            self.source.iter().filter_map(|it| it.to_str()).filter(|it| Nats::is_url(it)).collect();
        if urls.is_empty() {
            return Ok(self.connection.of_sources(&self.source)?.map(Origin::Node));
        }
        ensure!(
            urls.len() == self.source.len(),
            "a stream cannot be read with other sources; beside a node, it goes in --live"
        );
        Ok(Some(Origin::Stream(self.nats.at(&urls.join(","))?.into())))
    }

    /// The node of a `command` that relies on parent hashes.
    pub(crate) fn proving_node(&self, command: &str) -> anyhow::Result<Rpc> {
        ensure!(
            self.crawl.by_address != Some(true) && self.crawl.trust_node != Some(true),
            "`{command}` needs blocks that name their parents, so it takes neither --by-address nor --trust-node"
        );
        let origin = self.origin()?;
        origin
            .as_ref()
            .and_then(Origin::node)
            .cloned()
            .with_context(|| format!("`{command}` needs a node's URL as its --source"))
    }
}

impl Origin {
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
