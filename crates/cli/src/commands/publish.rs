//! `carbon publish`.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use carbon_core::{block::BlockSource, interest::Interest, pipeline::cancel_on_signal};
use carbon_nats_datasource::Publisher;
use carbon_rpc::RpcBlocks;
use tokio_util::sync::CancellationToken;

use crate::{
    settings::{
        flags::Flags,
        shared::{Settings, hide},
    },
    terminal::{
        errors::plain,
        progress::{self, Reading},
        report::count,
    },
};

/// Write a node's blocks to a NATS stream that any number of indexers can read
///
/// With --idl, only the transactions of those programs are sure to be in it.
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon publish --source $RPC_URL --live $GRPC_URL --queue nats://queue
  carbon index --program pumpfun --source nats://queue")]
#[command(mut_args = hide(
    "dataset all_transactions wallet mint only keep_days reindex overrides include_failed strict db index metrics by_address trust_node cursor accounts snapshot_every \
     archive snapshot shard_slots shard_timeout lookups account_history listen cors"
))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Flags<Settings>,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let Settings { selection, crawl, nats, .. } = settings;
    let servers = nats.servers()?;
    let rpc = settings.proving_node("publish")?;
    let mut interest = Interest::all();
    if settings.datasets.follow_programs(&selection.idls) {
        let decoder = settings.decoder(Some(&rpc)).await?;
        interest = interest.with_programs(decoder.programs().copied());
    }
    let last_slot = *selection.slots()?.end();
    let mut history = RpcBlocks::new(rpc.clone())
        .concurrency(crawl.in_flight())
        .commitment(crawl.level())
        .to_slot(last_slot);
    if let Some(slot) = selection.from_slot {
        history = history.from_slot(slot);
    }
    let position = history.position();
    let source: Arc<dyn BlockSource> =
        match settings.live()?.filter(|_| selection.to_slot.is_none()) {
            Some(live) => Arc::new(live.after(history, &rpc, crawl.level())),
            None => Arc::new(history),
        };
    let mut publisher = Publisher::new(servers.clone(), source).interest(interest);
    if let Some(slot) = selection.to_slot {
        publisher = publisher.ends_at(slot);
    }
    if let Some(hours) = nats.keep_hours {
        publisher = publisher.keep(Duration::from_secs(3_600) * hours.get());
    }

    let reached = publisher.reached();
    let stopped = CancellationToken::new();
    let reading = Reading::of_chain(move || reached.borrow().zip(position.tip()), last_slot);
    cancel_on_signal(&stopped).map_err(plain)?;
    let written = progress::show(reading, publisher.run(&stopped)).await.map_err(plain)?;
    Ok(writeln!(io::stdout(), "Published {} to {servers}", count(written, "block"))?)
}
