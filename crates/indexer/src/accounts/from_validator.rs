//! Filling the account tables from a validator's snapshot, and closing the gap between it and the tip.

use carbon_core::{
    block::BlockRequest,
    datasource::Update,
    error::{CarbonResult, Error},
    follow::OpenSource,
    interest::{Interest, Wanted},
};
use carbon_rpc::Rpc;
use carbon_validator_snapshot_datasource::{AccountFilter, OpenSnapshot, Snapshot};
use carbon_yellowstone_grpc_datasource::{Geyser, GeyserBlocks};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use tokio::{sync::OnceCell, time::timeout};

use super::{feed::Feed, snapshots::POLL_EVERY, staleness::Staleness};
use crate::sources::Live;

pub(super) struct ValidatorStart<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) programs: &'a [Pubkey],
    pub(super) stale: &'a Staleness,
    pub(super) rpc: Option<&'a Rpc>,
    pub(super) live: Option<&'a Live>,
}

impl ValidatorStart<'_> {
    /// Returns the slot as of which the tables are whole.
    pub(super) async fn run(&self, feed: &Feed) -> CarbonResult<u64> {
        let snapshot = self.snapshot.open().await?;
        let stored = self.stale.store.snapshot_slots().await?;
        let stored_slot = |program: &Pubkey| stored.get(&program.to_string()).copied().unwrap_or(0);
        let mut lacking = self.programs.to_vec();
        lacking.retain(|program| stored_slot(program) < snapshot.slot());
        let slot = self.programs.iter().map(stored_slot).min().unwrap_or(0).max(snapshot.slot());
        let Some(rpc) = self.rpc else {
            return self.load(&snapshot, &lacking, feed).await.map(|()| slot);
        };

        // The node's tip, once the snapshot has been stored.
        let present = OnceCell::new();
        let load = async {
            self.load(&snapshot, &lacking, feed).await?;
            present
                .get_or_try_init(|| rpc.slot(CommitmentConfig::confirmed()))
                .await
                .map_err(Error::from)
        };
        // A server keeps few slots, so the replay does not wait for the snapshot.
        let replay = async { Ok(self.replay(slot, &present, feed).await) };
        let (&present, replayed) = tokio::try_join!(load, replay)?;
        match replayed {
            Ok(reached) => {
                for program in self.programs {
                    self.stale.accounts.writes_replayed(program, reached);
                }
                feed.commit().await.map(|()| reached)
            }
            Err(_) if present <= slot => Ok(slot),
            Err(cause) => {
                log::warn!(
                    "the account tables are of slot {slot}, and lack the writes of slots {} to {present}: {}",
                    slot + 1,
                    cause.cause_text()
                );
                self.stale.missed_up_to(present);
                feed.commit().await.map(|()| slot)
            }
        }
    }

    async fn load(
        &self,
        snapshot: &OpenSnapshot,
        programs: &[Pubkey],
        feed: &Feed,
    ) -> CarbonResult<()> {
        if programs.is_empty() {
            return Ok(());
        }
        let mut accounts = snapshot.read(AccountFilter::owners(programs.to_vec())).await?;
        while let Some(account) = accounts.next().await? {
            feed.send(Update::Account(account)).await?;
        }
        feed.commit().await?;
        for program in programs {
            self.stale.accounts.snapshot_ended(program, snapshot.slot());
        }
        feed.commit().await
    }

    /// Feeds the writes after slot `reached`, up to the `present` and to where the run's own stream
    /// began. Returns the last slot.
    async fn replay(
        &self,
        mut reached: u64,
        present: &OnceCell<u64>,
        feed: &Feed,
    ) -> CarbonResult<u64> {
        let Some(Live::Geyser(endpoint)) = self.live else {
            return Err(Error::Custom("only a Yellowstone stream can replay them".into()));
        };
        // From here on, the accounts that a transaction may have given away are noted.
        self.stale.accounts.doubts();
        let source = GeyserBlocks::new(Geyser::clone(endpoint)).finalized().with_accounts();
        let mut request = BlockRequest::new(self.interest());
        request.from_slot = Some(reached + 1);
        let mut blocks = OpenSource::new(&source, request);
        while !self.has_caught_up(reached, present) {
            let Ok(block) = timeout(POLL_EVERY, blocks.next()).await else { continue };
            let block = block?.ok_or_else(|| Error::Custom("the stream has ended".into()))?;
            if block.parent_slot() > Some(reached) || block.incomplete_transactions() > 0 {
                let cause =
                    format!("the stream replays no whole block from slot {} on", reached + 1);
                return Err(Error::Custom(cause));
            }
            reached = reached.max(block.slot());
            for update in block.into_updates() {
                feed.send(update).await?;
            }
        }
        feed.commit().await.map(|()| reached)
    }

    fn has_caught_up(&self, reached: u64, present: &OnceCell<u64>) -> bool {
        let needed = present.get().zip(self.stale.newest_missed());
        needed.is_some_and(|(&present, missed)| reached >= present.max(missed))
    }

    /// The programs' transactions show which accounts were closed.
    fn interest(&self) -> Interest {
        let programs = || self.programs.iter().copied();
        Interest::all().with_programs(programs()).with_owners(programs()).with_failed(Wanted::No)
    }
}
