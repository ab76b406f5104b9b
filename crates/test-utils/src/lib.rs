//! Fixture readers, builders and doubles for testing decoders, datasources and pipelines offline.
//!
//! The feature `node` adds a mock node, and the contract that every datasource should keep. The
//! feature `grpc` adds Yellowstone gRPC and ShredStream to that node. `postgres`, `nats` and `warehouse`
//! start real servers, and `sink` adds the contract that every sink should keep. `archives` writes and
//! serves epoch files and snapshots.

#[cfg(feature = "archives")]
pub mod archives;
#[cfg(feature = "node")]
mod contract;
mod fixtures;
#[cfg(feature = "nats")]
mod nats;
#[cfg(feature = "node")]
mod node;
#[cfg(feature = "postgres")]
mod pgbouncer;
#[cfg(feature = "postgres")]
mod postgres;
#[doc(hidden)]
pub mod real_data;
mod recorder;
mod rpc_json;
#[doc(hidden)]
pub mod sample;
#[cfg(feature = "sink")]
mod sink_contract;
mod sources;
pub mod tokens;
mod transactions;
#[cfg(feature = "warehouse")]
mod warehouse;

#[cfg(feature = "nats")]
pub use self::nats::TestNats;
#[cfg(feature = "grpc")]
pub use self::node::{ReplayWindow, geyser_transactions};
#[cfg(feature = "sink")]
pub use self::sink_contract::SinkContract;
#[cfg(feature = "warehouse")]
pub use self::warehouse::{TestWarehouse, WarehouseKind};
#[cfg(feature = "node")]
pub use self::{
    contract::Contract,
    node::{Fault, MockNode, Quirk, Request},
};
pub use self::{
    fixtures::{
        TestAccount, TestAccountMeta, TestInstruction, base58_deserialize, read_account,
        read_instruction, read_transaction_meta,
    },
    recorder::{AnyData, Recorder},
    rpc_json::{block_json, transaction_json},
    sources::{Replay, ScriptedBlocks, block_details, block_id},
    transactions::{Invocation, key, transaction},
};
#[cfg(feature = "postgres")]
pub use self::{pgbouncer::TestPgBouncer, postgres::TestDatabase};
