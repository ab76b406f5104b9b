//! The pipeline that carries Solana updates from datasources, through decoders and filters, to
//! processors and a store.
//!
//! Start at [`pipeline::Pipeline`]. This crate knows no transport. It knows no database either, unless
//! the `postgres` feature adds the tables of Carbon 2.0.0.

pub mod account_utils;
pub mod addresses;
pub mod backoff;
pub mod base58;
mod chain;
pub mod datasource;
pub mod deserialize;
pub mod error;
#[cfg(feature = "graphql")]
pub mod graphql;
pub mod interest;
mod observe;
pub mod pipeline;
mod pipes;
#[cfg(feature = "postgres")]
pub mod postgres;
pub mod store;
pub mod transaction;
#[cfg(feature = "macros")]
pub mod wire;

#[cfg(feature = "macros")]
pub use self::pipes::try_decode_ixs;
pub use self::{
    chain::{block, checkpoint, follow, ingestion},
    observe::{metrics, monitor},
    pipes::{
        account, account_deletion, block_details, call, collection, concurrent, failure, filter,
        instruction, processor, record,
    },
    transaction::{logs, trace, transformers},
};
pub use borsh;
#[cfg(feature = "macros")]
pub use carbon_proc_macros::{InstructionType, instruction_decoder_collection};
#[cfg(feature = "macros")]
#[doc(hidden)]
pub use log;

/// What macro expansions name, so that their callers need no dependency of their own.
#[doc(hidden)]
pub mod __private {
    pub use async_trait::async_trait;
    pub use serde;
    pub use solana_instruction::Instruction;
    pub use tokio::sync::mpsc::Sender;
    pub use tokio_util::sync::CancellationToken;
}
