//! Shards that pipelines fill, each under a cursor of its own.

use std::{ops::RangeInclusive, path::Path};

use carbon_core::{
    error::{CarbonResult, Error},
    interest::Interest,
    pipeline::PipelineBuilder,
    store::{Cursor, Store},
};
use carbon_store::{Shards, SqlStore};
use tokio_util::sync::CancellationToken;

use crate::{
    ledger::{Filled, Filler, Ledger, ShardLeft},
    plan::{self, Plan},
};

pub(crate) struct CursorLedger {
    pub(crate) store: SqlStore,
    /// What the slots that are held already must have been read for.
    pub(crate) required: Option<Interest>,
    /// Cut when the ledger is first read, from where the cursor stood then.
    pub(crate) shards: Option<Vec<RangeInclusive<u64>>>,
}

pub(crate) struct PipelineFiller<'a, P> {
    pub(crate) database: &'a Path,
    /// Open, with no cursor.
    pub(crate) ledger: SqlStore,
    pub(crate) stop: &'a CancellationToken,
    pub(crate) pipeline: P,
}

impl Ledger for CursorLedger {
    async fn open(&mut self, plan: &Plan) -> CarbonResult<Option<String>> {
        self.store.open(None).await?;
        if let Some(interest) = &self.required {
            self.store.check_shards(Cursor::new(&plan.cursor, interest)).await?;
        }
        Ok(None)
    }

    async fn left(&mut self, plan: &Plan) -> CarbonResult<Vec<ShardLeft>> {
        let held = self.store.join_shards(&plan.cursor, *plan.slots.start()).await?;
        if held.next_slot > *plan.slots.end() {
            return Ok(Vec::new());
        }
        let shards = self.shards.get_or_insert_with(|| plan.shards_from(held.next_slot));
        check_alignment(plan, shards, &held)?;
        let left = shards.iter().filter(|slots| !held.holds(slots)).map(|slots| {
            let reached = held.started.get(slots.start()).and_then(|it| it.reached);
            let next_slot = reached.map_or(*slots.start(), |slot| slot + 1);
            ShardLeft {
                slots: slots.clone(),
                slots_left: (slots.end() + 1).saturating_sub(next_slot),
            }
        });
        Ok(left.collect())
    }
}

impl<P> Filler for PipelineFiller<'_, P>
where
    P: Fn(RangeInclusive<u64>, &SqlStore) -> CarbonResult<PipelineBuilder>,
{
    async fn has_database_of(&self, plan: &Plan) -> CarbonResult<bool> {
        Ok(plan.database_id.is_none() && self.ledger.shards(&plan.cursor).await?.is_some())
    }

    async fn fill(&self, plan: &Plan, slots: RangeInclusive<u64>) -> CarbonResult<Filled> {
        if self.ledger.shards(&plan.cursor).await?.is_some_and(|held| held.holds(&slots)) {
            return Ok(Filled::DoneBefore);
        }
        let store = SqlStore::new(self.database);
        let fill = async {
            let builder = (self.pipeline)(slots.clone(), &store)?.store(store.clone());
            let builder = builder.cursor(Shards::cursor_name(&plan.cursor, &slots));
            builder.datasource_cancellation_token(self.stop.clone()).build()?.run().await?;
            if self.stop.is_cancelled() {
                return Ok(Filled::Stopped);
            }
            store.finish_shard(&slots).await.map(|()| Filled::Done)
        };
        match fill.await {
            Err(_) if store.is_fenced().await => Ok(Filled::TakenOver),
            outcome => outcome,
        }
    }
}

/// Shards that overlap would run a processor's own SQL twice.
fn check_alignment(plan: &Plan, shards: &[RangeInclusive<u64>], held: &Shards) -> CarbonResult<()> {
    let planned = |first: u64| {
        shards.binary_search_by_key(&first, |it| *it.start()).ok().map(|at| &shards[at])
    };
    let mut started =
        held.started.range(..=plan.slots.end()).map(|(&first, it)| first..=it.last_slot);
    let cause = match started.find(|it| planned(*it.start()) != Some(it)) {
        Some(other) => format!(
            "has a shard of {}; resume with the range and shard size that made it",
            plan::describe(&other)
        ),
        None if planned(held.next_slot).is_none() => "is being moved by another writer".into(),
        None => return Ok(()),
    };
    Err(Error::Custom(format!("the cursor {:?} {cause}", plan.cursor)))
}
