//! The pipelines that read from a node, or from a stream of its blocks.

use std::time::Duration;

use carbon_core::{
    datasource::DatasourceId,
    interest::Interest,
    pipeline::{PipelineBuilder, PipelineHandle},
};
use carbon_nats::Nats;
use carbon_nats_datasource::NatsBlocks;
use carbon_rpc::AddressHistory;
use carbon_rpc_program_subscribe_datasource::{Filters, LiveAccounts};
use carbon_store::{AccountWriter, SqlStore};
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;

use crate::{
    job::Job,
    live::Live,
    plain,
    progress::{self, Reading},
    settings::{Origin, Settings},
    snapshots::Snapshots,
    staleness::Staleness,
};

/// The backfill is over when the tip is this near.
const CAUGHT_UP_SLOTS: u64 = 150;

pub(crate) struct NodeRun<'a> {
    pub(crate) job: &'a Job,
    pub(crate) settings: &'a Settings,
    pub(crate) origin: Origin,
}

/// What one pipeline reads.
pub(crate) struct Scope<'a> {
    pub(crate) cursor: &'a str,
    pub(crate) programs: &'a [Pubkey],
    pub(crate) from_slot: Option<u64>,
    pub(crate) to_slot: Option<u64>,
}

impl NodeRun<'_> {
    /// Indexes everything under `cursor`, with accounts and indexes.
    pub(crate) async fn run(
        &self,
        store: &SqlStore,
        cursor: &str,
        from_slot: Option<u64>,
    ) -> anyhow::Result<()> {
        let (Job { decoder, selection, .. }, to_slot) = (self.job, self.job.selection.to_slot);
        let programs: Vec<_> = decoder.programs().copied().collect();
        let stale = (self.settings.crawl.accounts == Some(true))
            .then(|| Staleness::new(AccountWriter::new(decoder.clone(), store.writer())));
        let builder = self.builder(
            store,
            &Scope { cursor, programs: &programs, from_slot, to_slot },
            stale.as_ref(),
        )?;
        let handle = builder.handle();
        let reading = Reading::of_pipeline(handle.clone(), *selection.slots()?.end());
        let run = async {
            let Some((stale, rpc)) = stale.zip(self.origin.node()) else {
                return builder.build().map_err(plain)?.run().await.map_err(plain);
            };
            let live = Live::of(self.settings)?;
            let is_replayed = matches!(live, Some(Live::Geyser(_)));
            let has_stream = matches!(live, Some(Live::Geyser(_) | Live::Websocket(_)));
            let seconds = self
                .settings
                .crawl
                .snapshot_every
                .map_or(if is_replayed { 86_400 } else { 600 }, Into::into);
            let every = to_slot.is_none().then(|| Duration::from_secs(seconds.into()));
            Snapshots { rpc: rpc.clone(), programs: programs.clone(), stale, every, has_stream }
                .run_with(builder)
                .await
        };
        let build_indexes = async {
            caught_up(&handle).await;
            self.job.build_indexes(store).await?;
            std::future::pending().await
        };
        progress::show(reading, async {
            tokio::select! {
                outcome = run => outcome,
                failure = build_indexes => failure,
            }
        })
        .await
    }

    /// With `stale`, the stream carries account writes too, and says when it has missed some.
    pub(crate) fn builder(
        &self,
        store: &SqlStore,
        scope: &Scope,
        stale: Option<&Staleness>,
    ) -> anyhow::Result<PipelineBuilder> {
        let interest = Interest::all().with_programs(scope.programs.iter().copied());
        let builder =
            self.job.builder(store, interest).cursor(scope.cursor).stop_on_source_failure();
        let (crawl, id) = (&self.settings.crawl, DatasourceId::new_named("source"));
        let to_slot = scope.to_slot.unwrap_or(u64::MAX);
        let rpc = match &self.origin {
            Origin::Node(rpc) => rpc,
            Origin::Stream(nats) => {
                let source = NatsBlocks::new(Nats::clone(nats)).to_slot(to_slot);
                let source =
                    if crawl.level().is_finalized() { source.only_finalized() } else { source };
                return Ok(builder.datasource_with_id(
                    scope.from_slot.into_iter().fold(source, NatsBlocks::from_slot),
                    id,
                ));
            }
        };
        if crawl.by_address == Some(true) {
            let source = AddressHistory::new(rpc.clone(), scope.programs.iter().copied())
                .from_slot(scope.from_slot.unwrap_or(0))
                .to_slot(to_slot)
                .concurrency(crawl.in_flight());
            return Ok(builder.datasource_with_id(source, id));
        }
        let history = crawl.blocks(rpc, scope.from_slot).to_slot(to_slot).without_rewards();
        let Some(live) = Live::of(self.settings)?.filter(|_| scope.to_slot.is_none()) else {
            return Ok(builder.datasource_with_id(history, id));
        };
        let follow = live.after(history, rpc, crawl.level());
        Ok(match (live, stale) {
            (Live::Geyser(_), Some(stale)) => {
                let stale = stale.clone();
                builder.datasource_with_id(
                    follow.on_missed_writes(move |slot| stale.missed_up_to(slot)),
                    id,
                )
            }
            (Live::Websocket(websocket), Some(stale)) => {
                let mut config = RpcProgramAccountsConfig::default();
                config.account_config.commitment = Some(crawl.level());
                scope.programs.iter().fold(
                    builder.datasource_with_id(follow, id),
                    |builder, &program| {
                        let writes = LiveAccounts::new(
                            websocket.clone(),
                            Filters::new(program, Some(config.clone())),
                        );
                        let id = DatasourceId::new_named(&format!("accounts of {program}"));
                        let stale = stale.clone();
                        builder.datasource_with_id(
                            writes.on_subscribed(move || stale.missed_some()),
                            id,
                        )
                    },
                )
            }
            _ => builder.datasource_with_id(follow, id),
        })
    }
}

async fn caught_up(handle: &PipelineHandle) {
    while handle
        .progress()
        .slot
        .zip(handle.chain_tip())
        .is_none_or(|(slot, tip)| tip.saturating_sub(slot) > CAUGHT_UP_SLOTS)
    {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
