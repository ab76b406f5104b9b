//! The swaps of a transaction.
//!
//! Amounts come from the transfers beneath a call, but for the SOL of a `curve`. For a program that is
//! `known`, a `layout` says which calls are swaps, and where their accounts are. For any other, that is
//! `inferred`.

mod call;
mod curve;
mod inferred;
mod known;
mod layout;
mod swap;

use carbon_core::{
    trace::{self, Call},
    transaction::TransactionMetadata,
};

use self::call::{CallView, Trade};
pub use self::swap::{Side, Swap, SwapMethod};
use crate::transfers::{Transfer, moves_value};

/// What could be read of one transaction.
#[derive(Default)]
pub(crate) struct Found {
    pub(crate) swaps: Vec<Swap>,
    /// Whether the node's record leaves out what some swap needs.
    pub(crate) may_lack_some: bool,
}

impl Swap {
    /// Those of `transaction`, in the order in which they ran. A failed one has none.
    pub fn all(transaction: &TransactionMetadata) -> Vec<Self> {
        let calls = trace::calls(transaction);
        find(transaction, &calls, &Transfer::of_calls(transaction, &calls)).swaps
    }
}

pub(crate) fn find(
    transaction: &TransactionMetadata,
    calls: &[Call],
    transfers: &[Transfer],
) -> Found {
    let mut found = Found::default();
    // Every swap calls a token program.
    if transaction.meta.status.is_err() || calls.iter().all(|call| call.path.len() == 1) {
        return found;
    }
    // Backwards, so that a router comes after the pools that it calls.
    for position in (0..calls.len()).rev() {
        let Some(call) = CallView::new(transaction, calls, position, transfers) else { continue };
        if moves_value(&call.program) {
            continue;
        }
        found.may_lack_some |= call.call.depth_is_assumed;
        let is_a_router = found.swaps.last().is_some_and(|it| it.path.starts_with(&call.call.path));
        match known::program(&call.program).filter(|program| program.understands(&call)) {
            Some(program) => match program.trades(&call) {
                Ok(trades) => found.add(&call, SwapMethod::Layout, trades),
                Err(curve::NoEvent) => found.may_lack_some = true,
            },
            None if is_a_router => {}
            None => found.add(&call, SwapMethod::Transfers, Vec::from_iter(inferred::trade(&call))),
        }
    }
    found.swaps.reverse();
    found
}

impl Found {
    /// Adds them last first, as [`find`] goes.
    fn add(&mut self, call: &CallView, method: SwapMethod, trades: Vec<Trade>) {
        for (ordinal, Trade { pool, trader, input, output }) in trades.into_iter().enumerate().rev()
        {
            self.swaps.push(Swap {
                path: call.call.path.clone(),
                call_index: call.index,
                ordinal: ordinal.try_into().unwrap_or(u32::MAX),
                program: call.program,
                dex: known::dex_name(&call.program),
                pool,
                trader,
                router: call.outermost_caller(),
                input,
                output,
                method,
            });
        }
    }
}
