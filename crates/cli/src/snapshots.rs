//! Snapshots of the programs' accounts: at the start, whenever the stream has missed writes, and
//! from time to time.

use std::{sync::Arc, time::Duration};

use carbon_core::{
    datasource::{BlockDetails, DatasourceId},
    error::CarbonResult,
    pipeline::{PipelineBuilder, PipelineLink, Stage},
    processor::Processor,
};
use carbon_rpc::{Outbox, ProgramAccounts, Rpc};
use carbon_store::AccountWriter;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;
use tokio::{
    sync::{Notify, mpsc},
    time::{sleep, timeout},
};

use crate::plain;

const POLL_EVERY: Duration = Duration::from_millis(400);
/// A flapping stream must not keep the node busy with snapshots: each is followed by a rest of this
/// many times its length.
const REST: u32 = 4;
const LEAST_REST: Duration = Duration::from_secs(2);

/// Says that the tables may have missed writes.
#[derive(Clone, Default)]
pub(crate) struct Staleness(Arc<Notify>);

pub(crate) struct Snapshots {
    pub(crate) rpc: Rpc,
    pub(crate) programs: Vec<Pubkey>,
    pub(crate) accounts: AccountWriter,
    pub(crate) stale: Staleness,
    /// With none, there is only the first.
    pub(crate) every: Option<Duration>,
}

impl Staleness {
    pub(crate) fn hook(&self) -> impl Fn() + Send + Sync + use<> {
        let notify = Arc::clone(&self.0);
        move || notify.notify_one()
    }
}

/// Undoing a fork can bring back a state that is older than the last snapshot.
impl Processor<BlockDetails> for Staleness {
    async fn process(&mut self, _: &BlockDetails) -> CarbonResult<()> {
        Ok(())
    }

    async fn rollback(&mut self, _: u64) -> CarbonResult<()> {
        self.0.notify_one();
        Ok(())
    }
}

impl Snapshots {
    /// Runs the pipeline of `builder`, with account pipes and these snapshots.
    pub(crate) async fn run_with(self, builder: PipelineBuilder) -> anyhow::Result<()> {
        let builder = self.accounts.add_pipes(builder).block_details(self.stale.clone());
        let (mut pipeline, feeder) = builder.build_with_feeder().map_err(plain)?;
        let (handle, link) = (pipeline.handle(), feeder.into_link());
        let snapshots = async {
            let mut progress = handle.watch();
            tokio::select! {
                biased;
                _ = progress.wait_for(|it| !matches!(it.stage, Stage::NotStarted | Stage::Running)) => Ok(()),
                outcome = self.keep_fresh(link) => outcome.inspect_err(|_| handle.request_shutdown()),
            }
        };
        let (run, snapshots) = tokio::join!(pipeline.run(), snapshots);
        run.and(snapshots).map_err(plain)
    }

    async fn keep_fresh(&self, link: PipelineLink) -> CarbonResult<()> {
        let mut not_before = None;
        loop {
            let started = tokio::time::Instant::now();
            for program in &self.programs {
                self.take(program, not_before, &link).await?;
            }
            let Some(every) = self.every else { return Ok(()) };
            sleep((started.elapsed() * REST).max(LEAST_REST).min(every)).await;
            // Either way, it is time for the next.
            let _ = timeout(every, self.stale.0.notified()).await;
            // Snapshots are final, so that no fork undoes one. This one must still cover the present.
            let present = self.rpc.slot(CommitmentConfig::confirmed()).await?;
            while self.rpc.slot(CommitmentConfig::finalized()).await? < present {
                sleep(POLL_EVERY).await;
            }
            not_before = Some(present);
        }
    }

    async fn take(
        &self,
        program: &Pubkey,
        not_before: Option<u64>,
        link: &PipelineLink,
    ) -> CarbonResult<()> {
        let mut config = RpcProgramAccountsConfig::default();
        (config.account_config.commitment, config.account_config.min_context_slot) =
            (Some(CommitmentConfig::finalized()), not_before);
        let reply = ProgramAccounts::fetch(&self.rpc, program, &config).await?;
        let (slot, (sender, mut accounts)) = (reply.slot(), mpsc::channel(16));
        let read =
            async move { reply.send(&Outbox::new(DatasourceId::new_unique(), sender)).await };
        let feed = async {
            while let Some((update, _)) = accounts.recv().await {
                link.feed(update).await?;
            }
            link.finish().await
        };
        tokio::try_join!(read, feed)?;
        self.accounts.snapshot_ended(program, slot);
        link.finish().await
    }
}
