//! `carbon backfill`.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use carbon_nats::{Backfill, BackfillProgress};
use solana_commitment_config::CommitmentConfig;

use crate::{
    settings::{
        flags::Flags,
        job::Job,
        shared::{ProvingSources, Settings, hide},
    },
    terminal::{
        pace::Speed,
        progress::{self, Reading},
        report::count,
    },
};

/// Share a range of finalized slots among workers, and wait until it is stored
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon backfill --program pumpfun --source $RPC_URL --db $POSTGRES_URL --queue nats://queue \\
    --from-slot 300000000 --to-slot 361000000")]
#[command(mut_args = hide("keep_days reindex metrics by_address trust_node commitment concurrency live live_token accounts account_history snapshot snapshot_every keep_hours listen cors"))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Flags<Settings>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let Settings { selection, nats, .. } = settings;
    let servers = nats.servers()?;
    let ProvingSources { sources, node } = settings.proving_sources("backfill")?;
    let (first, last) = selection
        .from_slot
        .zip(selection.to_slot)
        .context("a backfill needs --from-slot and --to-slot")?;
    let decoder = settings.decoder(node.as_ref()).await?;
    if let Some(node) = &node {
        let finalized = node.slot(CommitmentConfig::finalized()).await?;
        ensure!(
            last <= finalized,
            "slot {last} is not final yet; the node has finalized {finalized}"
        );
    }
    let job = Job::new(settings, decoder, sources)?;
    job.prepare().await?;

    let started = Instant::now();
    let mut backfill = Backfill::new(servers, settings.db(), first..=last, job.fingerprint());
    if let Some(slots) = nats.shard_slots {
        backfill = backfill.shard_slots(slots);
    }
    if let Some(seconds) = nats.shard_timeout {
        backfill = backfill.shard_timeout(Duration::from_secs(seconds.get().into()));
    }

    let watched = backfill.progress();
    let reading = Reading::Slots(Box::new(move |pace| {
        let BackfillProgress { slots_done, slots_left, shards_left, .. } = *watched.borrow();
        if slots_done == 0 {
            return format!(
                "waiting for `carbon worker`, with {} to go",
                count(shards_left, "shard")
            );
        }
        let Speed { a_second, time_left } = pace.measure(Instant::now(), slots_done, slots_left);
        format!(
            "{slots_done} of {} slots, {a_second:.1} slots/s, {} to go{time_left}",
            slots_done + slots_left,
            count(shards_left, "shard")
        )
    }));
    let work = async {
        job.indexer.backfill(backfill, job.store.clone()).await?;
        job.build_indexes().await
    };
    let shown =
        async { progress::show(reading, job.stopped.run_until_cancelled(work)).await.transpose() };
    let line = match job.with_webhooks(node.as_ref(), shown).await? {
        Some(()) => format!(
            "Slots {first} to {last} are in {}, with every seam proven, after {:.1?}",
            job.store,
            started.elapsed()
        ),
        None => "Stopped by a signal. The workers go on; run this again to finish".into(),
    };
    Ok(writeln!(io::stdout(), "{line}")?)
}
