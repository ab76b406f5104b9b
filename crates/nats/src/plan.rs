//! What a backfill and its workers say to each other, as JSON.

use std::{ops::RangeInclusive, time::Duration};

use async_nats::jetstream::stream::Stream;
use carbon_core::error::CarbonResult;
use serde::{Deserialize, Serialize};

use crate::Jet;

pub(crate) const STREAM: &str = "shards";
/// Followed by a shard's first slot. The message is an [`Order`].
pub(crate) const TO_DO: &str = "shards.todo";
/// Followed by a shard's first slot. The message is the cause.
pub(crate) const FAILED: &str = "shards.failed";

/// What a backfill asks of its workers. It is the stream's description.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) cursor: String,
    pub(crate) slots: RangeInclusive<u64>,
    pub(crate) shard_slots: u64,
    pub(crate) fingerprint: String,
    pub(crate) timeout: Duration,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) database_id: Option<String>,
}

/// It repeats the plan, since the stream may have been replaced while a worker waited on it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) plan: Plan,
    pub(crate) slots: RangeInclusive<u64>,
}

impl Plan {
    /// The name under which the range is held in the end.
    pub fn cursor(&self) -> &str {
        &self.cursor
    }

    /// What its [`Ledger`](crate::Ledger) calls the database, if anything.
    pub fn database_id(&self) -> Option<&str> {
        self.database_id.as_deref()
    }

    pub(crate) fn of(jet: &Jet, stream: &Stream) -> CarbonResult<Self> {
        let config = &stream.cached_info().config;
        serde_json::from_str(config.description.as_deref().unwrap_or_default()).map_err(|_| {
            jet.failure(format_args!(
                "the stream {} is not a backfill of this release",
                config.name
            ))
        })
    }

    /// The shards that lie at or above `next_slot`, of which the first may be cut short.
    pub fn shards_from(&self, next_slot: u64) -> Vec<RangeInclusive<u64>> {
        let step = usize::try_from(self.shard_slots).unwrap_or(usize::MAX);
        let shard = |first: u64| {
            first.max(next_slot)..=first.saturating_add(self.shard_slots - 1).min(*self.slots.end())
        };
        self.slots.clone().step_by(step).map(shard).filter(|it| !it.is_empty()).collect()
    }
}

pub(crate) fn describe(slots: &RangeInclusive<u64>) -> String {
    format!("slots {} to {}", slots.start(), slots.end())
}
