//! The datasets that come with Carbon.
//!
//! A [`ProgramDataset`] has a table for each instruction and event of one program's IDLs. [`Blocks`],
//! [`Transactions`], [`Balances`], [`Transfers`] and [`Swaps`] need no IDL. `docs/tables.md` and
//! `docs/chain-tables.md` describe their tables.
//!
//! What they read is also there as plain types, for a processor to use:
//!
//! ```
//! use carbon_core::transaction::TransactionMetadata;
//! use carbon_datasets::{Swap, Transfer};
//! # use carbon_test_utils::{Invocation, key, transaction};
//! # let data = [&2_u32.to_le_bytes()[..], &700_u64.to_le_bytes()].concat();
//! # let call = Invocation::new(Default::default(), data).accounts([key("payer"), key("bob")]);
//! # let transaction = TransactionMetadata::try_from(transaction(1, 0, [call]))?;
//!
//! let transfers = Transfer::all(&transaction);
//! assert!(transfers[0].is_sol && transfers[0].amount == Some(700));
//! assert!(Swap::all(&transaction).is_empty());
//! # Ok::<(), carbon_core::error::Error>(())
//! ```

mod address_list;
mod balances;
mod call_counts;
mod call_rows;
mod chain;
mod program;
mod swaps;
mod transfers;

pub use self::{
    address_list::{AddressListError, read_addresses},
    balances::BalanceChange,
    call_counts::{CallCount, CallCounts},
    call_rows::{CALL_INDEX, TRUNCATED_LOGS},
    chain::{Balances, Blocks, Swaps, Transactions, Transfers},
    program::{AccountTables, ProgramDataset, RecordTables, UNDECODED},
    swaps::{Side, Swap, SwapMethod},
    transfers::{Transfer, TransferKind},
};
