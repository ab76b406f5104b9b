//! The pipeline that carries Solana updates from datasources, through decoders and filters, to
//! processors and a store.
//!
//! Start at [`pipeline::Pipeline`]. This crate knows no transport and no database.

pub mod account;
pub mod account_deletion;
pub mod account_utils;
pub mod base58;
pub mod block;
pub mod block_details;
pub mod call;
pub mod checkpoint;
pub mod collection;
pub mod concurrent;
pub mod datasource;
pub mod deserialize;
pub mod error;
pub mod failure;
pub mod filter;
pub mod follow;
pub mod ingestion;
pub mod instruction;
pub mod interest;
mod linker;
pub mod logs;
pub mod metrics;
pub mod monitor;
mod nesting;
pub mod pipeline;
mod plain_pipe;
pub mod processor;
pub mod record;
pub mod store;
pub mod trace;
pub mod transaction;
pub mod transformers;
#[cfg(feature = "macros")]
pub mod try_decode_ixs;
#[cfg(feature = "macros")]
pub mod wire;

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
