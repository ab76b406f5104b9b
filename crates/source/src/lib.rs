//! What every source needs, whatever it speaks: reconnecting, sending, and batching by slot.

mod address;
mod batcher;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod outbox;
mod recent;
mod reconnector;

pub use carbon_core::backoff::Backoff;

pub use self::{
    address::Address,
    batcher::SlotBatcher,
    error::{SourceError, innermost_cause},
    outbox::{Outbox, StreamOutbox, timed},
    recent::RecentKeys,
    reconnector::{Break, Reconnect, Reconnector},
};
