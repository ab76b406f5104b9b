//! `carbon backfill`.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use carbon_core::{
    interest::{Interest, Wanted},
    pipeline::cancel_on_signal,
    store::Store,
};
use carbon_nats::{Backfill, BackfillProgress};
use carbon_store::SqlStore;
use solana_commitment_config::CommitmentConfig;

use crate::{
    job::Job,
    plain,
    progress::{self, Reading},
    report::count,
    settings::{Settings, hide},
};

/// Share a range of finalized slots among workers, and wait until it is stored
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon backfill --idl pumpfun.json --source $RPC_URL --db $POSTGRES_URL --queue nats://queue \\
    --from-slot 300000000 --to-slot 361000000")]
#[command(mut_args = hide("metrics by_address trust_node commitment concurrency live live_token accounts snapshot_every keep_hours"))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let Settings { selection, crawl, nats, .. } = settings;
    let (servers, rpc) = (nats.servers()?, settings.proving_node("backfill")?);
    let (first, last) = selection
        .from_slot
        .zip(selection.to_slot)
        .context("a backfill needs --from-slot and --to-slot")?;
    let (job, slots) = (Job::new(settings, Some(&rpc)).await?, selection.slots()?);
    let finalized = rpc.slot(CommitmentConfig::finalized()).await?;
    ensure!(last <= finalized, "slot {last} is not final yet; the node has finalized {finalized}");
    job.check_indexes(crawl).await?;

    let (mut store, started) = (SqlStore::new(&job.db), Instant::now());
    let held = store.cursors()?;
    let (cursor, _) = crawl.choose_cursor(selection, &held)?;
    let failed = if selection.include_failed == Some(true) { Wanted::Yes } else { Wanted::No };
    let interest =
        Interest::all().with_programs(job.decoder.programs().copied()).with_failed(failed);
    let backfill = Backfill::new(servers, &job.db, slots, job.fingerprint())
        .cursor(cursor)
        .requiring(interest);
    let backfill = nats.shard_slots.into_iter().fold(backfill, Backfill::shard_slots);
    let timeout = nats.shard_timeout.map(|seconds| Duration::from_secs(seconds.get().into()));
    let backfill = timeout.into_iter().fold(backfill, Backfill::shard_timeout);

    let watched = backfill.progress();
    let reading = Reading::Slots(Box::new(move |pace| {
        let BackfillProgress { slots_done, slots_left, shards_left, .. } = *watched.borrow();
        if slots_done == 0 {
            return format!(
                "waiting for `carbon worker`, with {} to go",
                count(shards_left, "shard")
            );
        }
        let (rate, time_left) = pace.measure(Instant::now(), slots_done, slots_left);
        format!(
            "{slots_done} of {} slots, {rate}, {} to go{time_left}",
            slots_done + slots_left,
            count(shards_left, "shard")
        )
    }));
    cancel_on_signal(&job.stopped).map_err(plain)?;
    let work = async {
        backfill.run().await.map_err(plain)?;
        store.open(None).await.map_err(plain)?;
        job.build_indexes(&store).await
    };
    let line =
        match progress::show(reading, job.stopped.run_until_cancelled(work)).await.transpose()? {
            Some(()) => format!(
                "Slots {first} to {last} are in {store}, with every seam proven, after {:.1?}",
                started.elapsed()
            ),
            None => "Stopped by a signal. The workers go on; run this again to finish".into(),
        };
    Ok(writeln!(io::stdout(), "{line}")?)
}
