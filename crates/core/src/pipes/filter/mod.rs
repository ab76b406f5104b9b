//! Deciding, before any decoder runs, which updates a pipe sees.

mod datasource;
mod deduplication;
mod interest;
mod slot_range;

use solana_account::Account;

pub use self::{
    datasource::DatasourceFilter, deduplication::DeduplicationFilter, slot_range::SlotRangeFilter,
};
use crate::{
    account::AccountMetadata,
    datasource::{AccountDeletion, BlockDetails, DatasourceId},
    instruction::{NestedInstruction, NestedInstructions},
    interest::Interest,
    transaction::TransactionMetadata,
};

/// Guards one pipe. A pipe's filters run in order and stop at the first rejection, so put
/// stateful ones last. Every hook accepts by default.
pub trait Filter: Send + Sync {
    /// Judges an account write.
    fn filter_account(&self, _: &FilterContext, _: &AccountMetadata, _: &Account) -> FilterResult {
        FilterResult::Accept
    }

    /// Judges an instruction. Rejecting it does not reject the calls that it made.
    fn filter_instruction(&self, _: &FilterContext, _: &NestedInstruction) -> FilterResult {
        FilterResult::Accept
    }

    /// Judges a transaction, for transaction and record pipes.
    fn filter_transaction(
        &self,
        _: &FilterContext,
        _: &TransactionMetadata,
        _: &NestedInstructions,
    ) -> FilterResult {
        FilterResult::Accept
    }

    /// Judges an account closure.
    fn filter_account_deletion(&self, _: &FilterContext, _: &AccountDeletion) -> FilterResult {
        FilterResult::Accept
    }

    /// Judges a block header.
    fn filter_block_details(&self, _: &FilterContext, _: &BlockDetails) -> FilterResult {
        FilterResult::Accept
    }

    /// What this filter can accept. `None` shows it everything, so nothing is skipped early.
    fn interest(&self) -> Option<Interest> {
        None
    }

    /// Whether [`filter_transaction`](Self::filter_transaction) looks at the instructions. If no
    /// filter of a record pipe does, they are not built for it.
    fn reads_instructions(&self) -> bool {
        true
    }

    /// Forgets what it saw above this slot: those blocks were on a fork that lost.
    fn rollback(&self, _last_kept_slot: u64) {}
}

/// What a filter knows beside the update.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilterContext<'a> {
    /// The source that sent it.
    pub datasource_id: &'a DatasourceId,
}

/// A filter's verdict.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FilterResult {
    /// Ask the next filter, then run the pipe.
    Accept,
    /// Skip the pipe.
    Reject,
}

fn accept_if(passes: bool) -> FilterResult {
    if passes { FilterResult::Accept } else { FilterResult::Reject }
}

/// What the built-in filters look at, whichever hook was called.
#[derive(Clone, Copy)]
enum Subject<'a> {
    Account(&'a AccountMetadata, &'a Account),
    Instruction(&'a NestedInstruction),
    Transaction(&'a TransactionMetadata),
    Deletion(&'a AccountDeletion),
    Block(&'a BlockDetails),
}

impl Subject<'_> {
    /// Its slot, and its transaction's position in the block.
    fn position(self) -> (u64, Option<u64>) {
        match self {
            Self::Account(metadata, _) => (metadata.slot, None),
            Self::Instruction(nested) => {
                Subject::Transaction(&nested.metadata.transaction_metadata).position()
            }
            Self::Transaction(metadata) => (metadata.slot, metadata.index),
            Self::Deletion(deletion) => (deletion.slot, None),
            Self::Block(details) => (details.slot, None),
        }
    }
}

/// Implements the five hooks through the type's `passes(&FilterContext, Subject) -> bool`.
macro_rules! hooks {
    () => {
        hooks!(filter_account(a: $crate::account::AccountMetadata, b: solana_account::Account)
            => Account(a, b));
        hooks!(filter_instruction(a: $crate::instruction::NestedInstruction) => Instruction(a));
        hooks!(filter_transaction(
            a: $crate::transaction::TransactionMetadata,
            _b: $crate::instruction::NestedInstructions
        ) => Transaction(a));
        hooks!(filter_account_deletion(a: $crate::datasource::AccountDeletion) => Deletion(a));
        hooks!(filter_block_details(a: $crate::datasource::BlockDetails) => Block(a));

        fn reads_instructions(&self) -> bool {
            false
        }
    };
    ($hook:ident($($name:ident: $type:ty),*) => $subject:ident($($part:ident),*)) => {
        fn $hook(&self, context: &FilterContext, $($name: &$type),*) -> super::FilterResult {
            super::accept_if(self.passes(context, Subject::$subject($($part),*)))
        }
    };
}
use hooks;
