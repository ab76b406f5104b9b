//! A block as datasets read it.

use carbon_core::{
    datasource::BlockDetails,
    interest::Interest,
    trace::{self, Call},
    transaction::{SharedTransaction, TransactionMetadata},
};
use solana_pubkey::Pubkey;

/// One block, with the transactions that one dataset wants.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PreparedBlock<'a> {
    /// The slot that it filled.
    pub slot: u64,
    /// Its hash, time and height. A source of lone transactions gives none.
    pub details: Option<&'a BlockDetails>,
    /// The transactions that match the dataset's interest, in block order.
    pub transactions: Vec<&'a PreparedTransaction<'a>>,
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
}

impl<'a> PreparedBlock<'a> {
    /// The block of `slot`, with those of `transactions` that `interest` wants.
    pub fn new(
        slot: u64,
        details: Option<&'a BlockDetails>,
        transactions: &'a [PreparedTransaction<'a>],
        interest: &Interest,
    ) -> Self {
        let transactions = transactions.iter().filter(|it| it.matches(interest)).collect();
        Self { slot, details, transactions }
    }
}

impl<'a> PreparedTransaction<'a> {
    /// Nests the calls of `transaction`.
    pub fn new(transaction: &'a SharedTransaction) -> Self {
        let metadata = &**transaction.metadata();
        let calls = trace::calls(metadata);
        let program_of = |call: &Call| metadata.account_key(call.instruction.program_id_index);
        let programs = calls.iter().filter_map(program_of).collect();
        Self { metadata, calls, shared: transaction, programs }
    }

    fn matches(&self, interest: &Interest) -> bool {
        interest.admits(self.shared)
            && interest.programs().is_none_or(|wanted| wanted.iter().any(|it| self.may_call(it)))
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
