//! The datasets that need no IDL. `docs/chain-tables.md` describes their tables.

mod balances;
mod blocks;
mod kept;
mod swaps;
mod transactions;
mod transfers;

pub use self::{
    balances::Balances, blocks::Blocks, swaps::Swaps, transactions::Transactions,
    transfers::Transfers,
};
