//! `carbon worker`.

use std::io::{self, Write};

use carbon_core::{
    datasource::DatasourceId, interest::Interest, metrics::MetricsExporter,
    pipeline::cancel_on_signal,
};
use carbon_nats::Worker;
use solana_commitment_config::CommitmentConfig;

use crate::{
    job::Job,
    plain,
    report::count,
    settings::{Settings, hide},
};

/// Store the shards of a backfill, one at a time, until stopped
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon worker --idl pumpfun.json --source $RPC_URL --db $POSTGRES_URL --queue nats://queue")]
#[command(mut_args = hide(
    "from_slot to_slot index by_address trust_node commitment cursor live live_token accounts snapshot_every \
     shard_slots shard_timeout keep_hours replicas"
))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let (servers, rpc) = (settings.nats.servers()?, settings.proving_node("worker")?);
    let job = Job::new(settings, Some(&rpc)).await?;
    cancel_on_signal(&job.stopped).map_err(plain)?;
    // This one keeps the server up between shards.
    let exporter = job.exporter();
    exporter.iter().try_for_each(|it| it.clone().initialize()).map_err(plain)?;
    let worker = Worker::new(servers, &job.db, job.fingerprint());
    let finished = worker.run(&job.stopped, |slots, store| {
        let blocks = settings.crawl.blocks(&rpc, Some(*slots.start())).to_slot(*slots.end());
        let blocks = blocks.commitment(CommitmentConfig::finalized()).without_rewards();
        Ok(job
            .builder(store, Interest::all())
            .datasource_with_id(blocks, DatasourceId::new_named("source")))
    });
    let finished = count(finished.await.map_err(plain)?, "shard");
    Ok(writeln!(io::stdout(), "Stopped by a signal, after {finished}")?)
}
