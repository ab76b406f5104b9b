//! `carbon publish`.

use std::{
    io::{self, Write},
    sync::Arc,
    time::Duration,
};

use carbon_core::{block::BlockSource, interest::Interest, pipeline::cancel_on_signal};
use carbon_nats_datasource::Publisher;
use tokio_util::sync::CancellationToken;

use crate::{
    live::Live,
    plain,
    progress::{self, Reading},
    report::count,
    settings::{Settings, hide},
};

/// Write a node's blocks to a NATS stream that any number of indexers can read
///
/// With --idl, only the transactions of those programs are sure to be in it.
#[derive(clap::Args)]
#[command(after_help = "Example:
  carbon publish --source $RPC_URL --live $GRPC_URL --queue nats://queue
  carbon index --idl pumpfun.json --source nats://queue")]
#[command(mut_args = hide(
    "overrides include_failed strict db index metrics by_address trust_node cursor accounts snapshot_every \
     shard_slots shard_timeout"
))]
pub(crate) struct Args {
    #[command(flatten)]
    settings: Settings,
}

pub(crate) async fn run(args: Args) -> anyhow::Result<()> {
    let settings = &args.settings.with_config()?;
    let Settings { selection, crawl, connection, nats, .. } = settings;
    let (servers, rpc) = (nats.servers()?, settings.proving_node("publish")?);
    let mut interest = Interest::all();
    if !selection.idls.idl.is_empty() {
        let decoder = selection.decoder(connection.node(Some(&rpc))?.as_ref()).await?;
        interest = interest.with_programs(decoder.programs().copied());
    }
    let last_slot = *selection.slots()?.end();
    let history = crawl.blocks(&rpc, selection.from_slot).to_slot(last_slot);
    let position = history.position();
    let source: Arc<dyn BlockSource> =
        match Live::of(settings)?.filter(|_| selection.to_slot.is_none()) {
            Some(live) => Arc::new(live.after(history, &rpc, crawl.level())),
            None => Arc::new(history),
        };
    let publisher = Publisher::new(servers.clone(), source).interest(interest);
    let publisher = selection.to_slot.into_iter().fold(publisher, Publisher::ends_at);
    let keep = nats.keep_hours.map(|hours| Duration::from_secs(3_600) * hours.get());
    let publisher = keep.into_iter().fold(publisher, Publisher::keep);

    let (reached, stopped) = (publisher.reached(), CancellationToken::new());
    let reading = Reading::of_chain(move || reached.borrow().zip(position.tip()), last_slot);
    cancel_on_signal(&stopped).map_err(plain)?;
    let written = progress::show(reading, publisher.run(&stopped)).await.map_err(plain)?;
    Ok(writeln!(io::stdout(), "Published {} to {servers}", count(written, "block"))?)
}
