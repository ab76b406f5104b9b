//! `carbon dev`.

mod node;
mod scratch;
mod workspace;

use std::{net::SocketAddr, num::NonZeroU32, time::Duration};

use anyhow::Context;
use carbon_core::pipeline::cancel_on_signal;
use carbon_graphql::{Limits, Origin};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use self::{
    node::{LocalNode, Sighting},
    scratch::Scratch,
    workspace::{FileTimes, Workspace},
};
use crate::{
    settings::{
        datasets::Name,
        idls::Idls,
        job::Job,
        serving::{DEFAULT_LISTEN, Server},
        shared::Settings,
    },
    terminal::{
        errors::{plain, tell},
        secrets,
    },
};

const LOOK_EVERY: Duration = Duration::from_millis(200);
const TRY_AGAIN_AFTER: Duration = Duration::from_secs(1);
const SECONDS_BETWEEN_SNAPSHOTS: u32 = 2;
/// The keys of `carbon.toml` that shape the tables. Its database, sources and webhooks are for
/// production.
const CONFIG_KEYS: [&str; 8] = [
    "rollup",
    "index",
    "dataset",
    "overrides",
    "include_failed",
    "strict",
    "account_history",
    "cors",
];

/// Index the Anchor workspace in this folder from a local node, and serve it
#[derive(clap::Args)]
#[command(after_help = "It starts afresh whenever an IDL changes or the node restarts.

Example:
  carbon dev --cors http://localhost:5173")]
pub(crate) struct Args {
    /// The node [default: http://127.0.0.1:8899, or the port in Anchor.toml]
    #[arg(long, value_name = "URL")]
    source: Option<String>,
    /// Where to serve the API and the explorer
    #[arg(long, value_name = "ADDR", default_value_t = DEFAULT_LISTEN)]
    listen: SocketAddr,
    /// Let this origin's pages use the API, or * for any. May be repeated
    #[arg(long, value_name = "ORIGIN")]
    cors: Vec<Origin>,
}

struct Dev {
    workspace: Workspace,
    url: String,
    node: LocalNode,
    scratch: Scratch,
    stopped: CancellationToken,
}

/// What makes the rows that have been indexed useless.
#[derive(Clone, Copy)]
enum Change {
    Files,
    Node,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let workspace = Workspace::find()?;
    let url = args.source.map_or_else(|| workspace.node_url(), Ok)?;
    let node = LocalNode::new(&url)?;
    let origins = [args.cors, config(&workspace)?.serving.cors].concat();
    let scratch = Scratch::open(&workspace.root).await?;
    let server = Server::bind(args.listen, &scratch.db, &origins, Limits::default()).await?;
    let stopped = CancellationToken::new();
    cancel_on_signal(&stopped).map_err(plain)?;
    server.run_during(Dev { workspace, url, node, scratch, stopped }.keep_indexing()).await
}

fn config(workspace: &Workspace) -> anyhow::Result<Settings> {
    let Some(file) = workspace.config() else { return Ok(Settings::default()) };
    Settings::of_config(Some(&file), &Idls::default(), &|key| CONFIG_KEYS.contains(&key))
}

impl Dev {
    /// No failure ends it, since the next build or the next node may mend that.
    async fn keep_indexing(&self) -> anyhow::Result<()> {
        let mut last_failure = String::new();
        while !self.stopped.is_cancelled() {
            let files = self.workspace.file_times();
            let failure = match self.index_afresh(&files).await {
                Ok(change) => {
                    change.inspect(|change| tell(change.notice()));
                    last_failure.clear();
                    continue;
                }
                Err(error) => secrets::hide_in(&format!("{error:#}")),
            };
            if failure != last_failure {
                tell(&format!("Waiting: {failure}"));
                last_failure = failure;
            }
            self.stopped.run_until_cancelled(sleep(TRY_AGAIN_AFTER)).await;
        }
        Ok(())
    }

    /// Returns what ended it, or `None` for a signal.
    async fn index_afresh(&self, files: &FileTimes) -> anyhow::Result<Option<Change>> {
        let sighting = self
            .node
            .look()
            .await
            .context("no node answers; start one, or name it with --source")?;
        let mut settings = self.settings()?;
        settings.selection.from_slot = Some(self.node.first_slot().await?);
        let rpc =
            settings.connection.of_sources(&settings.source)?.context("--source must be a URL")?;
        let decoder = settings.decoder(Some(&rpc)).await?;
        let programs = Vec::from_iter(decoder.programs().map(ToString::to_string)).join(", ");

        self.scratch.empty().await?;
        let job = Job::new(&settings, decoder, settings.crawl.sources(rpc, None))?;
        // However this ends, the job's listener for signals ends too.
        let _ends_the_job = job.stopped.clone().drop_guard();
        job.prepare().await?;
        job.build_indexes().await?;
        tell(&format!("Indexing {programs}"));

        let mut indexing = Box::pin(job.indexer.run(job.store.clone()));
        let change = tokio::select! {
            ended = &mut indexing => return Ok(ended.map(|_| None)?),
            change = self.stopped.run_until_cancelled(self.next_change(files, sighting)) => change,
        };
        job.stopped.cancel();
        // Its last commit must end before the database is emptied. What came of it no longer matters.
        let _ = indexing.await;
        Ok(change)
    }

    fn settings(&self) -> anyhow::Result<Settings> {
        let mut settings = config(&self.workspace)?;
        settings.selection.idls.idl = self.workspace.idls()?;
        settings.datasets.dataset.extend([Name::Transactions, Name::Transfers]);
        settings.source = vec![self.url.clone().into()];
        settings.db = Some(self.scratch.db.clone());
        settings.lookups = Some(true);
        // Surfpool's blocks do not name their parents.
        settings.crawl.trust_node = Some(true);
        settings.crawl.accounts = Some(true);
        settings.crawl.snapshot_every = NonZeroU32::new(SECONDS_BETWEEN_SNAPSHOTS);
        Ok(settings)
    }

    async fn next_change(&self, files: &FileTimes, mut last: Sighting) -> Change {
        loop {
            sleep(LOOK_EVERY).await;
            if self.workspace.file_times() != *files {
                return Change::Files;
            }
            match self.node.look().await {
                Ok(now) if now.follows(&last) => last = now,
                // A node that was away may be another when it is back.
                _ => return Change::Node,
            }
        }
    }
}

impl Change {
    fn notice(self) -> &'static str {
        match self {
            Self::Files => "An IDL or the config has changed; starting afresh",
            Self::Node => "The node has stopped or restarted; starting afresh",
        }
    }
}
