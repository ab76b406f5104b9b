//! `carbon worker`.

use std::io::{self, Write};

use carbon_core::metrics::MetricsExporter;
use carbon_nats::Worker;
use carbon_table::SharedSink;

use crate::{
    settings::{
        flags::Flags,
        job::Job,
        shared::{ProvingSources, Settings, hide},
    },
    terminal::{
        errors::plain,
        progress::{self, Reading},
        report::count,
    },
};

/// Store the shards of a backfill, one at a time, until stopped
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon worker --program pumpfun --source $RPC_URL --db $POSTGRES_URL --queue nats://queue")]
#[command(mut_args = hide(
    "keep_days reindex from_slot to_slot index by_address trust_node commitment cursor live live_token accounts snapshot snapshot_every \
     shard_slots shard_timeout keep_hours replicas lookups account_history listen cors"
))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Flags<Settings>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let servers = settings.nats.servers()?;
    let ProvingSources { sources, node } = settings.proving_sources("worker")?;
    let decoder = settings.decoder(node.as_ref()).await?;
    let job = Job::new(settings, decoder, sources)?;
    // This keeps the server up between shards.
    job.exporter.iter().try_for_each(|it| it.clone().initialize()).map_err(plain)?;
    let worker = Worker::new(servers, settings.db(), job.fingerprint());
    let handle = job.indexer.handle();
    let reading = Reading::Slots(Box::new(move |_| match handle.progress() {
        Some(it) => format!("slot {}, in a shard that ends at {}", it.slot, it.last_slot),
        None => "waiting for a shard".into(),
    }));
    let work = Box::pin(job.indexer.work_on_shards(&worker, job.store.another()));
    let finished = count(progress::show(reading, work).await?, "shard");
    Ok(writeln!(io::stdout(), "Stopped by a signal, after {finished}")?)
}
