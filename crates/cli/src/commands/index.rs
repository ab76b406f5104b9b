//! `carbon index`.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::{bail, ensure};
use carbon_file_datasource::FileProgress;
use carbon_graphql::Limits;
use carbon_indexer::{IndexerHandle, Report, Sources};
use carbon_nats::Nats;
use carbon_rpc::Rpc;

use crate::{
    settings::{
        database::Database,
        flags::Flags,
        job::Job,
        serving::{Server, Serving},
        shared::{Remote, Settings, hide},
    },
    terminal::{
        errors::tell,
        pace::Download,
        progress::{self, Reading},
        report::{self, count},
    },
};

/// Indexes are built once the tip is this near.
const CAUGHT_UP_SLOTS: u64 = 150;
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// Store programs' calls and events, or transfers, swaps and balances, in a database
#[derive(clap::Args)]
#[command(after_help = "Examples:
  carbon index --program pumpfun --source $RPC_URL --from-slot 361000000
  carbon index --idl dex.json --source blocks/ --db dex.db
  carbon index --dataset swaps --source $RPC_URL
  carbon index --dataset swaps --archive https://files.old-faithful.net --from-slot 345600000 --to-slot 345601000
  carbon index --wallet wallets.csv --by-address --source $RPC_URL")]
#[command(mut_args = hide("queue shard_slots shard_timeout keep_hours replicas"))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Flags<Settings>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let remote = settings.remote()?;
    let node = remote.as_ref().and_then(Remote::node).cloned();
    let decoder = settings.decoder(node.as_ref()).await?;
    let (sources, files) = sources(settings, remote)?;
    let mut job = Job::new(settings, decoder, sources)?;
    let server = server(settings, &job).await?;
    job.prepare().await?;
    let reads_only_files = files.is_some() || settings.has_only_archives();
    if !reads_only_files && settings.selection.from_slot.is_none() {
        go_on_from_a_pipeline(&mut job, settings).await?;
    }

    let Some(server) = server else { return index(settings, &job, node, files).await };
    let index_and_wait = async {
        index(settings, &job, node, files).await?;
        if !job.stopped.is_cancelled() {
            tell("Still serving; press Ctrl-C to stop");
        }
        job.stopped.cancelled().await;
        Ok(())
    };
    server.run_during(index_and_wait).await
}

/// That of `--listen`.
async fn server(settings: &Settings, job: &Job<'_>) -> anyhow::Result<Option<Server>> {
    let Serving { listen: Some(address), cors } = &settings.serving else { return Ok(None) };
    job.store.sql_for("--listen")?;
    Server::bind(*address, settings.db(), cors, Limits::default()).await.map(Some)
}

/// Runs the job, and prints what it read.
async fn index(
    settings: &Settings,
    job: &Job<'_>,
    node: Option<Rpc>,
    files: Option<FileProgress>,
) -> anyhow::Result<()> {
    let started = Instant::now();
    let handle = job.indexer.handle();
    let downloads = vec![
        Download::new("archive", &settings.archives.archive_progress),
        Download::new("snapshot", &settings.archives.snapshot_progress),
    ];
    let reading = match &files {
        Some(files) => Reading::Files(files.clone()),
        None => Reading::of_indexer(handle.clone(), downloads),
    };
    // Boxed, since each future around it would hold copies, and overflow a debug build's stack.
    let work = Box::pin(async {
        tokio::select! {
            report = job.indexer.run(job.store.clone()) => Ok(report?),
            failure = build_indexes_at_the_tip(job, &handle) => failure,
        }
    });
    let report = job.with_webhooks(node.as_ref(), progress::show(reading, work)).await?;
    job.build_indexes().await?;

    let read = match (&files, report.last_slot) {
        (Some(files), _) => count(files.files() as u64, "file"),
        (None, Some(slot)) => format!("up to slot {slot}"),
        (None, None) if !settings.archives.snapshot.is_empty() => "the snapshot".into(),
        (None, None) => "no new block".into(),
    };
    if files.is_some_and(|files| files.results() == 0) && !report.was_stopped {
        log::warn!("no block or transaction of the source is within the slots asked for");
    }
    let tally = job.store.tally();
    let total = tally.tables.values().map(|counts| counts.rows).sum();
    let mut out = io::stdout().lock();
    report::row_counts(&mut out, &tally.tables)?;
    if let Some(counts) = &job.call_counts {
        report::unread_programs(&mut out, counts, &job.decoder)?;
    }
    let has_read = report.last_slot.is_some() || !tally.tables.is_empty();
    let outcome = match job.stopped.is_cancelled() {
        true if has_read => "Stopped by a signal while reading",
        true => "Stopped by a signal, having read",
        false => "Read",
    };
    Ok(writeln!(
        out,
        "{outcome} {read} into {} in {:.1?}: {}, {} new or changed",
        job.store,
        started.elapsed(),
        count(total, "row"),
        tally.written,
    )?)
}

/// With files, also a view of how far they have been read.
fn sources(
    settings: &Settings,
    remote: Option<Remote>,
) -> anyhow::Result<(Sources, Option<FileProgress>)> {
    let crawl = &settings.crawl;
    let archive = settings.archive()?;
    let has_a_snapshot = settings.snapshot()?.is_some();
    ensure!(
        !settings.source.is_empty() || archive.is_some() || has_a_snapshot,
        "no source was given; name one with --source PATH|URL"
    );
    let asks_for_accounts = crawl.keeps_accounts() && !has_a_snapshot;
    let needs_a_node = crawl.by_address == Some(true) || asks_for_accounts || crawl.live.is_some();
    ensure!(
        matches!(remote, Some(Remote::Node(_))) || !needs_a_node,
        "--by-address, --accounts and --live need a node's URL as the source"
    );
    let sources = match (remote, archive) {
        (Some(Remote::Node(rpc)), archive) => crawl.sources(rpc, archive),
        (None, Some(archive)) if settings.has_only_archives() => {
            Sources::archived(archive).concurrency(crawl.in_flight())
        }
        (_, Some(_)) => bail!("--archive is read alone, or beside a node's URL as the source"),
        (Some(Remote::Stream(servers)), None) => {
            crawl.at_its_level(Sources::published(Nats::clone(&servers)))
        }
        (None, None) if settings.source.is_empty() => Sources::none(),
        (None, None) => {
            let files = settings.selection.files(&settings.source)?;
            let progress = files.progress();
            return Ok((Sources::files(files), Some(progress)));
        }
    };
    match settings.live()? {
        Some(stream) => Ok((sources.live(stream), None)),
        None => Ok((sources, None)),
    }
}

/// A pipeline's cursor gives no coverage. If the database has only such, the run starts where the
/// newest of them did, rather than leave a hole by starting at the tip.
async fn go_on_from_a_pipeline(job: &mut Job<'_>, settings: &Settings) -> anyhow::Result<()> {
    let Database::Sql(mut store) = job.store.clone() else { return Ok(()) };
    let opened = job.stopped.run_until_cancelled(job.indexer.create_tables(&mut store)).await;
    if opened.transpose()?.is_none_or(|held| !held.cursors().is_empty()) {
        return Ok(());
    }
    let mut cursors = store.cursors()?;
    cursors.retain(|cursor| {
        let is_named = settings.crawl.cursor.as_ref().is_none_or(|name| cursor.name == *name);
        is_named && settings.selection.to_slot.is_none_or(|slot| cursor.first_slot <= slot)
    });
    if let Some(newest) = cursors.iter().max_by_key(|cursor| cursor.last_slot) {
        job.indexer = job.indexer.clone().from_slot(newest.first_slot);
    }
    Ok(())
}

/// Returns only if it fails.
async fn build_indexes_at_the_tip(job: &Job<'_>, handle: &IndexerHandle) -> anyhow::Result<Report> {
    let slots_behind = || {
        let progress = handle.progress()?;
        Some(progress.chain_tip?.saturating_sub(progress.slot))
    };
    while slots_behind().is_none_or(|slots| slots > CAUGHT_UP_SLOTS) {
        tokio::time::sleep(LOOK_EVERY).await;
    }
    job.build_indexes().await?;
    std::future::pending().await
}
