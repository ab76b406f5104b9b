//! What a backfill and its workers need of a database, which alone says what is done.

use std::ops::RangeInclusive;

use carbon_core::error::CarbonResult;

use crate::plan::Plan;

/// Tells a [`Backfill`](crate::Backfill) which shards are left.
pub trait Ledger {
    /// Prepares the database. Returns what tells it from every other, if workers need that.
    fn open(&mut self, plan: &Plan) -> impl Future<Output = CarbonResult<Option<String>>>;

    /// The shards of `plan` that are not yet stored. With none, the backfill is over.
    fn left(&mut self, plan: &Plan) -> impl Future<Output = CarbonResult<Vec<ShardLeft>>>;
}

/// A shard that is not finished.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ShardLeft {
    /// All its slots.
    pub slots: RangeInclusive<u64>,
    /// How many of them are not yet stored.
    pub slots_left: u64,
}

/// Stores the shards that a [`Worker`](crate::Worker) takes.
pub trait Filler {
    /// Whether `plan` is for this filler's database. An error ends the worker.
    fn has_database_of(&self, plan: &Plan) -> impl Future<Output = CarbonResult<bool>>;

    /// Stores what is missing of `slots`. An error is the shard's, which is tried again.
    fn fill(
        &self,
        plan: &Plan,
        slots: RangeInclusive<u64>,
    ) -> impl Future<Output = CarbonResult<Filled>>;
}

/// How the work on one shard ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filled {
    /// It is stored.
    Done,
    /// It was stored before.
    DoneBefore,
    /// The worker was told to stop.
    Stopped,
    /// Another writer has fenced this one.
    TakenOver,
}
