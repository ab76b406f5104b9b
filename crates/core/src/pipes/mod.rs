//! What an update goes through: filters, a decoder and a processor, and what becomes of a failure.

pub mod account;
pub mod account_deletion;
pub mod block_details;
pub mod call;
pub mod collection;
pub mod concurrent;
pub mod failure;
pub mod filter;
pub mod instruction;
pub(crate) mod plain_pipe;
pub mod processor;
pub mod record;
#[cfg(feature = "macros")]
pub mod try_decode_ixs;
