//! Keeping the programs' accounts fresh by RPC: a snapshot at the start, whenever the stream has
//! missed writes, and from time to time; and between those, the accounts that are in doubt.

use std::{convert::Infallible, time::Duration};

use carbon_core::{datasource::DatasourceId, error::CarbonResult};
use carbon_rpc::{Outbox, ProgramAccounts, Rpc};
use carbon_store::Doubts;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::config::RpcProgramAccountsConfig;
use tokio::{
    sync::mpsc,
    time::{Instant, sleep, timeout},
};

use super::{feed::Feed, staleness::Staleness};

pub(super) const POLL_EVERY: Duration = Duration::from_millis(400);
const CHECK_DOUBTS_EVERY: Duration = Duration::from_secs(2);
/// A failing stream must not keep the node busy with snapshots: each is followed by a rest of this
/// many times its length.
const REST: u32 = 4;
/// The rest also doubles, between these two, for as long as the tables stay stale.
const LEAST_REST: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_secs(600);

pub(crate) struct Snapshots {
    pub(crate) rpc: Rpc,
    pub(crate) programs: Vec<Pubkey>,
    pub(crate) stale: Staleness,
    /// With none, there is only the first.
    pub(crate) every: Option<Duration>,
    /// Whether a stream gives the writes between snapshots.
    pub(crate) has_stream: bool,
}

impl Snapshots {
    /// Only the first snapshot's failure ends the run. After it, the tables are merely stale.
    /// It is left out if the tables are already `whole_at` some slot.
    pub(super) async fn keep_fresh(&self, whole_at: Option<u64>, feed: &Feed) -> CarbonResult<()> {
        let doubts = self.has_stream.then(|| self.stale.accounts.doubts());
        let started = Instant::now();
        let first_slot = match whole_at {
            Some(slot) => slot,
            None => self.take_all(None, feed).await?,
        };
        let Some(every) = self.every else { return Ok(()) };
        let check_doubts = async {
            match doubts {
                Some(doubts) => self.check_doubts(&doubts, feed).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            never = self.repeat(first_slot, started.elapsed(), every, feed) => match never {},
            never = check_doubts => match never {},
        }
    }

    /// The last snapshot was of `slot`, and `took` that long.
    async fn repeat(
        &self,
        mut slot: u64,
        mut took: Duration,
        every: Duration,
        feed: &Feed,
    ) -> Infallible {
        let mut least_rest = LEAST_REST;
        loop {
            let rested_at = Instant::now() + (took * REST).max(least_rest).min(every);
            let went_stale = timeout(every, self.stale.until_stale(slot)).await.is_ok();
            if went_stale {
                log::warn!(
                    "the account tables are stale, since writes were missed; a snapshot will refresh them"
                );
            }
            let is_back_so_soon = Instant::now() < rested_at;
            least_rest =
                if is_back_so_soon { LONGEST_REST.min(least_rest * 2) } else { LEAST_REST };
            tokio::time::sleep_until(rested_at).await;

            let present = self.finalized_present().await;
            let started = Instant::now();
            match async { self.take_all(Some(present?), feed).await }.await {
                Ok(new_slot) => slot = new_slot,
                Err(error) => {
                    log::warn!("a snapshot of the accounts failed: {}", error.cause_text());
                    self.stale.missed_some();
                }
            }
            took = started.elapsed();
            if went_stale && !self.stale.is_stale(slot) {
                log::warn!("the account tables are fresh again, from a snapshot of slot {slot}");
            }
        }
    }

    /// Snapshots are final, so that no fork undoes one. This waits until one would cover the present,
    /// and returns that slot.
    async fn finalized_present(&self) -> CarbonResult<u64> {
        let present = self.rpc.slot(CommitmentConfig::confirmed()).await?;
        self.stale.will_be_mended_at(present);
        while self.rpc.slot(CommitmentConfig::finalized()).await? < present {
            sleep(POLL_EVERY).await;
        }
        Ok(present)
    }

    /// Returns the slot of the oldest.
    async fn take_all(&self, not_before: Option<u64>, feed: &Feed) -> CarbonResult<u64> {
        let mut oldest_slot = u64::MAX;
        for program in &self.programs {
            oldest_slot = oldest_slot.min(self.take(program, not_before, feed).await?);
        }
        Ok(oldest_slot)
    }

    async fn take(
        &self,
        program: &Pubkey,
        not_before: Option<u64>,
        feed: &Feed,
    ) -> CarbonResult<u64> {
        let mut config = RpcProgramAccountsConfig::default();
        config.account_config.commitment = Some(CommitmentConfig::finalized());
        config.account_config.min_context_slot = not_before;
        let (sender, mut accounts) = mpsc::channel(16);
        let read = async move {
            let outbox = Outbox::new(DatasourceId::new_unique(), sender);
            ProgramAccounts::send_whole_or_in_pages(&self.rpc, program, &config, &outbox).await
        };
        let send = async {
            while let Some((update, _)) = accounts.recv().await {
                feed.send(update).await?;
            }
            feed.commit().await
        };
        let (slot, ()) = tokio::try_join!(read, send)?;
        self.stale.accounts.snapshot_ended(program, slot);
        feed.commit().await.map(|()| slot)
    }

    async fn check_doubts(&self, doubts: &Doubts, feed: &Feed) -> Infallible {
        loop {
            sleep(CHECK_DOUBTS_EVERY).await;
            if let Some(slot) = doubts.take_overflow() {
                self.stale.missed_up_to(slot);
            }
            if let Err(error) = self.read_again(doubts, feed).await {
                log::warn!(
                    "accounts that may have left their program could not be read: {}",
                    error.cause_text()
                );
                self.stale.missed_some();
            }
        }
    }

    async fn read_again(&self, doubts: &Doubts, feed: &Feed) -> CarbonResult<()> {
        if doubts.is_empty() {
            return Ok(());
        }
        let finalized = self.rpc.slot(CommitmentConfig::finalized()).await?;
        for update in self.rpc.finalized_accounts(&doubts.take_up_to(finalized), finalized).await? {
            self.stale.accounts.stage(&update);
        }
        feed.commit().await
    }
}
