//! Account tables beside the datasets. They hold the latest state, which history cannot give.

mod feed;
mod from_validator;
mod snapshots;
mod staleness;

use std::time::Duration;

use carbon_core::{
    datasource::DatasourceId,
    error::CarbonResult,
    pipeline::{PipelineBuilder, Stage},
};
use carbon_idl::Decoder;
use carbon_rpc::Websocket;
use carbon_rpc_program_subscribe_datasource::{Filters, LiveAccounts};
use carbon_store::{AccountWriter, SqlStore};
use carbon_table::Coverage;
use carbon_validator_snapshot_datasource::Snapshot;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;

use self::{
    feed::Feed, from_validator::ValidatorStart, snapshots::Snapshots, staleness::Staleness,
};
use crate::{
    error::IndexError,
    sources::{AccountHooks, Live, Sources},
};

const SNAPSHOT_EVERY: Duration = Duration::from_secs(600);
/// Yellowstone says when it has missed writes.
const SNAPSHOT_EVERY_WITH_GEYSER: Duration = Duration::from_secs(86_400);

/// The latest state of some programs' accounts, from a node's snapshots and the live stream.
#[derive(Clone)]
pub struct Accounts {
    programs: Vec<Pubkey>,
    stale: Staleness,
    snapshot_every: Option<Duration>,
    validator_snapshot: Option<Snapshot>,
}

impl Accounts {
    /// Declares the tables for the accounts that the programs of `decoder` own.
    pub fn new(decoder: Decoder, store: &SqlStore) -> Self {
        let programs = decoder.programs().copied().collect();
        Self::written_by(AccountWriter::new(decoder, store.writer()), programs, store)
    }

    /// As [`new`](Self::new), with each version kept too, in tables whose names end in `_history`.
    pub fn with_history(decoder: Decoder, store: &SqlStore) -> Self {
        let programs = decoder.programs().copied().collect();
        Self::written_by(
            AccountWriter::new(decoder, store.writer()).with_history(),
            programs,
            store,
        )
    }

    fn written_by(writer: AccountWriter, programs: Vec<Pubkey>, store: &SqlStore) -> Self {
        let stale = Staleness::new(writer, store.clone());
        Self { programs, stale, snapshot_every: None, validator_snapshot: None }
    }

    /// Sets the longest time between snapshots; 10 minutes by default, or a day with Yellowstone.
    #[must_use]
    pub fn snapshot_every(self, every: Duration) -> Self {
        Self { snapshot_every: Some(every), ..self }
    }

    /// Starts from a validator's snapshot in place of the node's first one. A Yellowstone stream then
    /// replays the writes since. With any other, those slots are named in a warning.
    #[must_use]
    pub fn snapshot(self, snapshot: Snapshot) -> Self {
        Self { validator_snapshot: Some(snapshot), ..self }
    }

    pub(crate) fn has_a_snapshot(&self) -> bool {
        self.validator_snapshot.is_some()
    }

    pub(crate) fn hooks(&self) -> AccountHooks {
        let of_history = self.stale.clone();
        let of_the_stream = self.stale.clone();
        AccountHooks {
            on_missed_writes: Box::new(move |slot| of_history.missed_up_to(slot)),
            on_live: Box::new(move || of_the_stream.went_live()),
        }
    }

    /// Runs the pipeline of `builder` with account pipes and snapshots. One that does not follow the
    /// tip takes one snapshot.
    pub(crate) async fn run_with(
        &self,
        builder: PipelineBuilder,
        sources: &Sources,
        held: &Coverage,
        follows_the_tip: bool,
    ) -> Result<(), IndexError> {
        let live = sources.live.as_ref().filter(|_| follows_the_tip);
        let mut builder = self.stale.accounts.add_pipes(builder).block_details(self.stale.clone());
        if let Some(Live::Websocket(websocket)) = live {
            builder = self.subscribe(builder, websocket, sources.commitment);
        }
        // An earlier run's last blocks may have lost, and only a snapshot past them is sure to mend that.
        let spans = held.datasets().flat_map(|dataset| held.spans(dataset));
        let last_unfinished = spans.filter(|span| !span.is_final).map(|span| span.slots.last).max();
        if let Some(slot) = last_unfinished.filter(|_| follows_the_tip) {
            self.stale.missed_up_to(slot);
        }
        let usual = match live {
            Some(Live::Geyser(_)) => SNAPSHOT_EVERY_WITH_GEYSER,
            _ => SNAPSHOT_EVERY,
        };
        let of_the_node = sources.rpc().map(|rpc| Snapshots {
            rpc: rpc.clone(),
            programs: self.programs.clone(),
            stale: self.stale.clone(),
            every: follows_the_tip.then(|| self.snapshot_every.unwrap_or(usual)),
            has_stream: matches!(live, Some(Live::Geyser(_) | Live::Websocket(_))),
        });
        let of_a_validator = self.validator_snapshot.as_ref().map(|snapshot| ValidatorStart {
            snapshot,
            programs: &self.programs,
            stale: &self.stale,
            rpc: sources.rpc(),
            live,
        });

        let (mut pipeline, feeder) = builder.build_with_feeder()?;
        let handle = pipeline.handle();
        let mut progress = handle.watch();
        let snapshots = async {
            let feed = Feed::new(feeder.into_link());
            let take_all =
                feed.committing_during(take_snapshots(of_a_validator, of_the_node, &feed));
            tokio::select! {
                biased;
                _ = progress.wait_for(|it| !matches!(it.stage, Stage::NotStarted | Stage::Running)) => Ok(()),
                outcome = take_all => outcome.inspect_err(|_| handle.request_shutdown()),
            }
        };
        let (run, snapshots) = tokio::join!(pipeline.run(), snapshots);
        Ok(run.and(snapshots)?)
    }

    fn subscribe(
        &self,
        mut builder: PipelineBuilder,
        websocket: &Websocket,
        commitment: CommitmentConfig,
    ) -> PipelineBuilder {
        let mut config = RpcProgramAccountsConfig::default();
        config.account_config.commitment = Some(commitment);
        for &program in &self.programs {
            let stale = self.stale.clone();
            let writes =
                LiveAccounts::new(websocket.clone(), Filters::new(program, Some(config.clone())))
                    .on_subscribed(move || stale.missed_some());
            let id = DatasourceId::new_named(&format!("accounts of {program}"));
            builder = builder.datasource_with_id(writes, id);
        }
        builder
    }
}

async fn take_snapshots(
    of_a_validator: Option<ValidatorStart<'_>>,
    of_the_node: Option<Snapshots>,
    feed: &Feed,
) -> CarbonResult<()> {
    let whole_at = match of_a_validator {
        Some(start) => Some(start.run(feed).await?),
        None => None,
    };
    match of_the_node {
        Some(snapshots) => snapshots.keep_fresh(whole_at, feed).await,
        None => Ok(()),
    }
}
