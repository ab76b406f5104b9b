//! The transfers of a transaction.
//!
//! `effects` reads what each instruction says. `replay` applies those in order, to learn what they
//! leave out: mints, owners, the lamports of a closed account, and Token-2022's fees.

mod effects;
mod replay;
mod tally;
mod transfer;

use std::sync::Arc;

use carbon_core::{
    trace::{self, Call},
    transaction::TransactionMetadata,
};
use carbon_table::PreparedTransaction;

pub(crate) use self::effects::moves_value;
use self::replay::{Place, Replay};
pub use self::transfer::{Transfer, TransferKind};
use crate::balances::TokenBalances;

/// A type of our own, since any dataset may derive a `Vec<Transfer>`.
pub(crate) struct AllTransfers(pub(crate) Vec<Transfer>);

impl Transfer {
    /// Those of `transaction`, in the order in which they ran. A failed one has none.
    pub fn all(transaction: &TransactionMetadata) -> Vec<Self> {
        Self::of_calls(transaction, &trace::calls(transaction))
    }

    /// As [`all`](Self::all), for a transaction whose `calls` are at hand.
    pub fn of_calls(transaction: &TransactionMetadata, calls: &[Call]) -> Vec<Self> {
        Self::replayed(transaction, calls, &TokenBalances::of(transaction))
    }

    /// Replayed once for all datasets.
    pub(crate) fn shared(transaction: &PreparedTransaction) -> Arc<AllTransfers> {
        transaction.derived(|| {
            let tokens = TokenBalances::shared(transaction);
            AllTransfers(Self::replayed(transaction.metadata, &transaction.calls, &tokens))
        })
    }

    fn replayed(
        transaction: &TransactionMetadata,
        calls: &[Call],
        tokens: &TokenBalances,
    ) -> Vec<Self> {
        if transaction.meta.status.is_err() {
            return Vec::new();
        }
        let mut replay = Replay::new(transaction, tokens);
        // The program of the running call, after those of its callers.
        let mut stack = Vec::new();
        for (call, call_index) in calls.iter().zip(0..) {
            let program = transaction.account_key(call.instruction.program_id_index).copied();
            stack.truncate(call.path.len().saturating_sub(1));
            let caller = stack.last().copied().flatten();
            stack.push(program);
            let Some(program) = program else { continue };
            let place = Place { path: &call.path, call_index, program, caller };
            for effect in effects::of(&program, call.instruction) {
                replay.apply(&place, effect);
            }
        }
        replay.finish()
    }
}
