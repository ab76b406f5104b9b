//! Solana's JSON-RPC for Carbon: one transport, the block reader, and the sources made of them.
//!
//! Every source here delivers everything, in order, or fails and says what is missing.
//! `docs/sources.md` has the rules. Without the default feature `client` there is only [`reader`].
//! The feature `solana-client` joins this crate to that one's `RpcClient`, in both directions.

#[cfg(feature = "client")]
mod account_pages;
#[cfg(feature = "client")]
mod accounts;
#[cfg(feature = "client")]
mod address_history;
#[cfg(feature = "client")]
mod address_index;
#[cfg(feature = "client")]
mod blocks;
#[cfg(feature = "client")]
mod on_chain;
#[cfg(feature = "client")]
mod position;
pub mod reader;
#[cfg(feature = "client")]
mod signatures;
#[cfg(feature = "client")]
mod subscribed_blocks;
#[cfg(feature = "client")]
mod subscription;
#[cfg(feature = "client")]
mod token_accounts;
#[cfg(feature = "client")]
mod transactions;
#[cfg(feature = "client")]
mod transport;

#[cfg(feature = "client")]
pub use carbon_source::{
    Backoff as Retry, Break, Outbox, RecentKeys, Reconnect, Reconnector, Reconnector as Lifeline,
    SlotBatcher, SourceError as RpcError, StreamOutbox, innermost_cause, reconnect_options, timed,
};

#[cfg(feature = "solana-client")]
pub use self::transport::ClientSender;
#[cfg(feature = "client")]
pub use self::{
    account_pages::{AccountPage, AccountPages},
    accounts::{KeyedAccount, ProgramAccounts},
    address_history::AddressHistory,
    address_index::{FinalRange, FinalRanges, is_reserved},
    blocks::{MILLISECOND_BUCKETS, RpcBlocks},
    on_chain::{Deployment, deployments, on_chain_idl},
    position::Position,
    signatures::{Backlog, Listed, Signatures},
    subscribed_blocks::SubscribedBlocks,
    subscription::{Notice, Subscription, Websocket},
    transactions::{RpcTransactions, Transactions},
    transport::{Endpoints, Rpc},
};
