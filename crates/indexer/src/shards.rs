//! An indexer's range, shared among workers on a queue. The coverage says what is done.

use std::ops::RangeInclusive;

use carbon_core::error::CarbonResult;
use carbon_nats::{Backfill, Filled, Filler, Ledger, Plan, ShardLeft, Worker};
use carbon_table::{SharedSink, Slots, coverage::Proof};
use solana_commitment_config::CommitmentConfig;

use crate::{
    error::{IndexError, refuse},
    indexer::Indexer,
    plan::Stretch,
    wanted::WantedDataset,
};

struct CoverageLedger<S> {
    indexer: Indexer,
    datasets: Vec<WantedDataset>,
    sink: S,
}

struct IndexingFiller<'a, S> {
    indexer: &'a Indexer,
    sink: S,
    database_id: String,
}

impl Indexer {
    /// Queues the shards of `backfill` that `sink` lacks, and waits until workers have stored
    /// them. The slots are the backfill's, not this indexer's.
    ///
    /// # Errors
    ///
    /// As [`Backfill::run`], and if the source does not prove its blocks.
    pub async fn backfill(
        &self,
        backfill: Backfill,
        mut sink: impl SharedSink,
    ) -> Result<(), IndexError> {
        let indexer = self.of_shard(backfill.slots())?;
        let held = indexer.create_tables(&mut sink).await?;
        let datasets = indexer.wanted()?;
        let first = Slots::one(*backfill.slots().start());
        let parts = datasets.iter().map(WantedDataset::part).collect();
        let backfill = backfill.cursor(indexer.cursor_of(&Stretch::new(first, parts), &held));
        Ok(backfill.run_with(CoverageLedger { indexer, datasets, sink }).await?)
    }

    /// Stores the shards that `worker` takes in `sink` until this indexer is stopped, and says how many.
    ///
    /// # Errors
    ///
    /// As [`Worker::run`], and if the source does not prove its blocks.
    pub async fn work_on_shards(
        &self,
        worker: &Worker,
        mut sink: impl SharedSink,
    ) -> Result<u64, IndexError> {
        self.of_shard(0..=0)?.create_tables(&mut sink).await?;
        let database_id = sink.id().await.map_err(IndexError::Sink)?;
        let filler = IndexingFiller { indexer: self, sink: sink.another(), database_id };
        drop(sink);
        Ok(worker.run_with(self.handle.stop_token(), filler).await?)
    }

    fn of_shard(&self, slots: RangeInclusive<u64>) -> Result<Self, IndexError> {
        if self.sources.proof() != Proof::Proven {
            return refuse("shards need a source whose blocks name their parents");
        }
        if self.is_reindex {
            return refuse("shards read only what is missing; reindex with one indexer");
        }
        let mut shard = self.clone().from_slot(*slots.start()).to_slot(*slots.end());
        shard.sources.commitment = CommitmentConfig::finalized();
        Ok(Self { keep: None, accounts: None, settles_others: false, ..shard })
    }
}

impl<S: SharedSink> Ledger for CoverageLedger<S> {
    async fn open(&mut self, _: &Plan) -> CarbonResult<Option<String>> {
        Ok(Some(self.sink.id().await.map_err(IndexError::Sink)?))
    }

    async fn left(&mut self, plan: &Plan) -> CarbonResult<Vec<ShardLeft>> {
        let held = self.sink.held().await.map_err(IndexError::Sink)?;
        let work = self.indexer.work(&self.datasets, &held, None);
        let left = plan.shards_from(0).into_iter().filter_map(|slots| {
            let shard = Slots::new(*slots.start(), *slots.end())?;
            let missing = work.iter().filter_map(|stretch| stretch.slots.overlap(shard));
            let slots_left = missing.map(Slots::count).sum();
            (slots_left > 0).then_some(ShardLeft { slots, slots_left })
        });
        Ok(left.collect())
    }
}

impl<S: SharedSink> Filler for IndexingFiller<'_, S> {
    async fn has_database_of(&self, plan: &Plan) -> CarbonResult<bool> {
        Ok(plan.database_id().is_none_or(|id| id == self.database_id))
    }

    async fn fill(&self, plan: &Plan, slots: RangeInclusive<u64>) -> CarbonResult<Filled> {
        let shard = self.indexer.of_shard(slots)?.cursor(plan.cursor());
        match shard.run(self.sink.another()).await {
            Ok(report) if report.was_stopped => Ok(Filled::Stopped),
            Ok(report) if report.last_slot.is_none() => Ok(Filled::DoneBefore),
            Ok(_) => Ok(Filled::Done),
            Err(IndexError::Sink(cause)) if S::is_fenced(&cause) => Ok(Filled::TakenOver),
            Err(error) => Err(error.into()),
        }
    }
}
