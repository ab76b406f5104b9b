//! The pipelines of `carbon index` that read from a node.

use std::time::Duration;

use anyhow::bail;
use carbon_core::{
    datasource::DatasourceId,
    follow::Follow,
    interest::Interest,
    pipeline::{PipelineBuilder, PipelineHandle},
};
use carbon_rpc::{AddressHistory, Position, Rpc, RpcBlocks, SubscribedBlocks, Websocket};
use carbon_rpc_program_subscribe_datasource::{Filters, LiveAccounts};
use carbon_store::{AccountWriter, SqlStore};
use carbon_yellowstone_grpc_datasource::{Geyser, GeyserBlocks};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;

use crate::{
    crawl::{Commitment, Crawl},
    index::Job,
    plain,
    progress::{self, Reading},
    snapshots::{Snapshots, Staleness},
};

const DEFAULT_CONCURRENCY: u16 = 8;
/// The backfill is over when the tip is this near.
const CAUGHT_UP_SLOTS: u64 = 150;

pub(crate) struct NodeRun<'a> {
    pub(crate) job: &'a Job,
    pub(crate) crawl: &'a Crawl,
    pub(crate) rpc: Rpc,
}

/// What one pipeline reads.
pub(crate) struct Scope<'a> {
    pub(crate) cursor: &'a str,
    pub(crate) programs: &'a [Pubkey],
    pub(crate) from_slot: Option<u64>,
    pub(crate) to_slot: Option<u64>,
}

enum Live {
    Websocket(Websocket),
    Geyser(Box<Geyser>),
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
        let stale = (self.crawl.accounts == Some(true)).then(Staleness::default);
        let (builder, position) = self.builder(
            store,
            &Scope { cursor, programs: &programs, from_slot, to_slot },
            stale.as_ref(),
        )?;
        let handle = builder.handle();
        let reading = Reading::Node(position.clone(), handle.clone(), *selection.slots()?.end());
        let run = async {
            let Some(stale) = stale else {
                return builder.build().map_err(plain)?.run().await.map_err(plain);
            };
            let accounts = AccountWriter::new(decoder.clone(), store.writer());
            let is_replayed = matches!(self.live()?, Some(Live::Geyser(_)));
            let seconds = self
                .crawl
                .snapshot_every
                .map_or(if is_replayed { 86_400 } else { 600 }, Into::into);
            let every = to_slot.is_none().then(|| Duration::from_secs(seconds.into()));
            Snapshots { rpc: self.rpc.clone(), programs: programs.clone(), accounts, stale, every }
                .run_with(builder)
                .await
        };
        let build_indexes = async {
            caught_up(&position, &handle).await;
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
    ) -> anyhow::Result<(PipelineBuilder, Position)> {
        let interest = Interest::all().with_programs(scope.programs.iter().copied());
        let builder =
            self.job.builder(store, interest).cursor(scope.cursor).stop_on_source_failure();
        let concurrency = self.crawl.concurrency.map_or(DEFAULT_CONCURRENCY, Into::into).into();
        let (id, rpc, to_slot) = (
            DatasourceId::new_named("source"),
            self.rpc.clone(),
            scope.to_slot.unwrap_or(u64::MAX),
        );
        if self.crawl.by_address == Some(true) {
            let source = AddressHistory::new(rpc, scope.programs.iter().copied())
                .from_slot(scope.from_slot.unwrap_or(0))
                .to_slot(to_slot)
                .concurrency(concurrency);
            let position = source.position();
            return Ok((builder.datasource_with_id(source, id), position));
        }
        let is_confirmed = self.crawl.commitment == Some(Commitment::Confirmed);
        let commitment = if is_confirmed {
            CommitmentConfig::confirmed()
        } else {
            CommitmentConfig::finalized()
        };
        let history = RpcBlocks::new(rpc.clone())
            .to_slot(to_slot)
            .concurrency(concurrency)
            .commitment(commitment)
            .without_rewards();
        let history = scope.from_slot.into_iter().fold(history, RpcBlocks::from_slot);
        let history =
            if self.crawl.trust_node == Some(true) { history.trust_node() } else { history };
        let position = history.position();
        let builder = match self.live()?.filter(|_| scope.to_slot.is_none()) {
            None => builder.datasource_with_id(history, id),
            Some(Live::Geyser(endpoint)) => {
                let live = GeyserBlocks::new(*endpoint).with_accounts();
                let follow =
                    Follow::new(history, if is_confirmed { live } else { live.finalized() });
                builder.datasource_with_id(
                    stale.map(Staleness::hook).into_iter().fold(follow, Follow::after_history),
                    id,
                )
            }
            Some(Live::Websocket(websocket)) => {
                let follow =
                    Follow::new(history, SubscribedBlocks::new(websocket.clone(), rpc, commitment));
                let mut config = RpcProgramAccountsConfig::default();
                config.account_config.commitment = Some(commitment);
                let writes = scope.programs.iter().filter_map(|&program| {
                    let source = LiveAccounts::new(
                        websocket.clone(),
                        Filters::new(program, Some(config.clone())),
                    );
                    Some((
                        source.on_subscribed(stale?.hook()),
                        DatasourceId::new_named(&format!("accounts of {program}")),
                    ))
                });
                writes.fold(builder.datasource_with_id(follow, id), |builder, (source, id)| {
                    builder.datasource_with_id(source, id)
                })
            }
        };
        Ok((builder, position))
    }

    fn live(&self) -> anyhow::Result<Option<Live>> {
        let Some(url) = &self.crawl.live else { return Ok(None) };
        let geyser = |url: String| {
            Live::Geyser(self.crawl.live_token.iter().fold(Geyser::new(url), Geyser::token).into())
        };
        Ok(Some(match url.split_once("://") {
            Some(("ws" | "wss", _)) => Live::Websocket(Websocket::new(url)),
            Some(("grpc" | "http", rest)) => geyser(format!("http://{rest}")),
            Some(("grpcs" | "https", rest)) => geyser(format!("https://{rest}")),
            _ => bail!("--live must start with ws, wss, grpc or grpcs"),
        }))
    }
}

async fn caught_up(position: &Position, handle: &PipelineHandle) {
    while handle
        .progress()
        .slot
        .zip(position.tip())
        .is_none_or(|(slot, tip)| tip.saturating_sub(slot) > CAUGHT_UP_SLOTS)
    {
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
