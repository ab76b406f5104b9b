//! Carbon on NATS JetStream: how to reach it, and, with the feature `shards`, backfills that many
//! machines share.
//!
//! A `Backfill` puts slot ranges on a work queue, and any number of `Worker`s each run a pipeline
//! on one range at a time. JetStream assigns and redelivers the ranges. The database alone says
//! what is done, so a queue that is lost is simply filled again.

mod address;
#[cfg(feature = "shards")]
mod backfill;
#[cfg(feature = "shards")]
mod cursor_ledger;
mod jet;
#[cfg(feature = "shards")]
mod ledger;
#[cfg(feature = "shards")]
mod plan;
#[cfg(feature = "shards")]
mod worker;

pub use self::{address::Nats, jet::Jet};
#[cfg(feature = "shards")]
pub use self::{
    backfill::{Backfill, BackfillProgress},
    ledger::{Filled, Filler, Ledger, ShardLeft},
    plan::Plan,
    worker::Worker,
};
