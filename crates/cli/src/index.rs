//! `carbon index`.

use std::{
    io::{self, Write},
    path::PathBuf,
    time::Instant,
};

use anyhow::ensure;
use carbon_core::{datasource::DatasourceId, interest::Interest, pipeline::cancel_on_signal};
use carbon_store::SqlStore;

use crate::{
    added_programs,
    job::Job,
    node_run::NodeRun,
    plain,
    progress::{self, Reading},
    report::{self, count},
    settings::{Origin, Settings, hide},
};

/// Store programs' instructions and events in a database
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon index --idl pumpfun.json --source blocks/ --db pump.db
  carbon index --idl pumpfun.json --source $RPC_URL --from-slot 361000000")]
#[command(mut_args = hide("queue shard_slots shard_timeout keep_hours replicas"))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let (Settings { source, crawl, .. }, origin) = (settings, settings.origin()?);
    let rpc = origin.as_ref().and_then(Origin::node);
    let job = Job::new(settings, rpc).await?;
    ensure!(!source.is_empty(), "no source was given; name one with --source PATH|URL");
    let needs_a_node =
        crawl.by_address == Some(true) || crawl.accounts == Some(true) || crawl.live.is_some();
    ensure!(
        rpc.is_some() || !needs_a_node,
        "--by-address, --accounts and --live need a node's URL as the source"
    );
    cancel_on_signal(&job.stopped).map_err(plain)?;
    job.check_indexes(crawl).await?;

    let store = SqlStore::new(&job.db);
    let started = Instant::now();
    let read = if let Some(origin) = origin {
        let (cursor, from_slot) = crawl.choose_cursor(&job.selection, &store.cursors()?)?;
        let node = NodeRun { job: &job, settings, origin };
        added_programs::run(&node, &cursor).await?;
        if !job.stopped.is_cancelled() {
            node.run(&store, &cursor, from_slot).await?;
        }
        let own = store.cursors()?.into_iter().find(|it| it.name == cursor);
        own.map_or("no block".into(), |it| format!("up to slot {}", it.last_slot))
    } else {
        read_files(&job, &store, source).await?
    };
    job.build_indexes(&store).await?;

    let tally = store.writer().tally();
    let total = tally.tables.values().map(|counts| counts.rows).sum();
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &tally.tables)?;
    Ok(writeln!(
        out,
        "{} {read} into {store} in {:.1?}: {}, {} new or changed",
        if job.stopped.is_cancelled() { "Stopped by a signal while reading" } else { "Read" },
        started.elapsed(),
        count(total, "row"),
        tally.written,
    )?)
}

async fn read_files(job: &Job, store: &SqlStore, paths: &[PathBuf]) -> anyhow::Result<String> {
    let files = job.selection.files(paths)?;
    let (read, builder) = (files.progress(), job.builder(store, Interest::all()));
    let mut pipeline = builder
        .datasource_with_id(files, DatasourceId::new_named("source"))
        .build()
        .map_err(plain)?;
    progress::show(Reading::Files(read.clone()), pipeline.run()).await.map_err(plain)?;
    if read.results() == 0 && !job.stopped.is_cancelled() {
        log::warn!("no block or transaction of the source is within the slots asked for");
    }
    Ok(count(read.files() as u64, "file"))
}
