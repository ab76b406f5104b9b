//! A block as datasets read it.

use std::{
    any::Any,
    sync::{Arc, Mutex, PoisonError},
};

use carbon_core::{
    addresses::Addresses,
    datasource::BlockDetails,
    interest::Interest,
    pipeline::SharedBlock,
    trace::{self, Call},
    transaction::{SharedTransaction, TransactionMetadata},
};
use solana_pubkey::Pubkey;

use crate::{Selection, Selections};

/// One block, with the transactions that one dataset wants.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PreparedBlock<'a> {
    /// The slot that it filled.
    pub slot: u64,
    /// The slot of its parent, if the source says.
    pub parent_slot: Option<u64>,
    /// Its hash, time and height. A source of lone transactions gives none.
    pub details: Option<&'a BlockDetails>,
    /// The transactions that match the dataset's interest, in block order.
    pub transactions: Vec<&'a PreparedTransaction<'a>>,
    selections: &'a Selections,
}

/// A transaction with its calls nested. That is done once, for all datasets.
#[derive(Debug)]
#[non_exhaustive]
pub struct PreparedTransaction<'a> {
    /// Its signature, message and meta.
    pub metadata: &'a TransactionMetadata,
    /// Its instructions, top-level and inner, in the order in which they ran.
    pub calls: Vec<Call<'a>>,
    shared: &'a SharedTransaction,
    /// The programs of those calls.
    programs: Vec<&'a Pubkey>,
    derived: Mutex<Vec<Arc<dyn Any + Send + Sync>>>,
}

impl<'a> PreparedBlock<'a> {
    /// `block`, with those of its `transactions` that `interest` wants, to be read for `selections`.
    pub fn new(
        block: &'a SharedBlock,
        transactions: &'a [PreparedTransaction<'a>],
        interest: &Interest,
        selections: &'a Selections,
    ) -> Self {
        Self {
            slot: block.slot,
            parent_slot: block.parent_slot,
            details: block.details.as_ref(),
            transactions: transactions.iter().filter(|it| it.matches(interest)).collect(),
            selections,
        }
    }

    /// Whether a row of `transaction` is wanted, which has these `wallets`, as owners or as accounts,
    /// and these `mints`.
    pub fn keeps(
        &self,
        transaction: &PreparedTransaction,
        wallets: impl IntoIterator<Item = Pubkey> + Clone,
        mints: impl IntoIterator<Item = Pubkey> + Clone,
    ) -> bool {
        let calls_one = |all: &Addresses| all.as_slice().iter().any(|it| transaction.may_call(it));
        let selects = |selection: &Selection| {
            allows(selection.wallets(), wallets.clone())
                && allows(selection.mints(), mints.clone())
                && selection.programs().is_none_or(calls_one)
        };
        self.selections.as_slice().iter().any(selects)
    }
}

fn allows(list: Option<&Addresses>, addresses: impl IntoIterator<Item = Pubkey>) -> bool {
    list.is_none_or(|list| addresses.into_iter().any(|address| list.contains(&address)))
}

impl<'a> PreparedTransaction<'a> {
    /// Nests the calls of `transaction`.
    pub fn new(transaction: &'a SharedTransaction) -> Self {
        let metadata = &**transaction.metadata();
        let calls = trace::calls(metadata);
        let program_of = |call: &Call| metadata.account_key(call.instruction.program_id_index);
        let programs = calls.iter().filter_map(program_of).collect();
        Self { metadata, calls, shared: transaction, programs, derived: Mutex::default() }
    }

    /// Whether it is a validator's vote.
    pub fn is_vote(&self) -> bool {
        self.shared.is_vote()
    }

    /// What `derive` makes of it. That runs once for each type `T`, however many datasets ask.
    pub fn derived<T: Any + Send + Sync>(&self, derive: impl FnOnce() -> T) -> Arc<T> {
        let all = || self.derived.lock().unwrap_or_else(PoisonError::into_inner);
        let known = all().iter().find_map(|it| Arc::clone(it).downcast().ok());
        known.unwrap_or_else(|| {
            let new = Arc::new(derive());
            all().push(new.clone());
            new
        })
    }

    fn matches(&self, interest: &Interest) -> bool {
        let calls_a_program =
            || interest.listed_programs().is_none_or(|all| all.iter().any(|it| self.may_call(it)));
        interest.admits(self.shared)
            && (calls_a_program() || interest.wants_an_address_of(self.metadata))
    }

    fn may_call(&self, program: &Pubkey) -> bool {
        let knows_every_call = self.metadata.meta.inner_instructions.is_some()
            && self.programs.len() == self.calls.len();
        if knows_every_call {
            return self.programs.contains(&program);
        }
        self.metadata.may_name(program)
    }
}
