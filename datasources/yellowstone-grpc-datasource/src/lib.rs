//! Yellowstone gRPC streams that wait on a full channel, and replay what an outage missed.
//!
//! [`GeyserUpdates`] sends each update as it comes, and [`GeyserBlocks`] whole linked blocks. Both
//! read from a [`Geyser`] endpoint. [`YellowstoneGrpcGeyserClient`] is Carbon's, and converts into
//! the first.

mod assembler;
mod blocks;
mod client;
mod config;
mod connection;
mod demands;
mod endpoint;
mod session;
mod updates;

pub use carbon_source::Backoff as Retry;
pub use yellowstone_grpc_proto::geyser::CommitmentLevel;

pub use self::{
    blocks::GeyserBlocks,
    client::{BlockFilters, DEFAULT_STREAM_TIMEOUT_SECS, YellowstoneGrpcGeyserClient},
    config::YellowstoneGrpcClientConfig,
    endpoint::Geyser,
    updates::GeyserUpdates,
};
