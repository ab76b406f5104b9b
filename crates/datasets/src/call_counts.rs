//! Counting how often each program is called.

use std::{
    cmp::Reverse,
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use carbon_core::{
    interest::{Interest, Wanted},
    trace::Call,
    transaction::TransactionMetadata,
};
use solana_pubkey::Pubkey;

/// Programs that are first seen after this many others count only towards the total.
const MOST_PROGRAMS: usize = 100_000;

/// The calls of successful transactions, by program. Clones share the counts.
#[derive(Debug, Clone, Default)]
pub struct CallCounts(Arc<Mutex<Counts>>);

#[derive(Debug, Default)]
struct Counts {
    by_program: HashMap<Pubkey, u64>,
    total: u64,
}

/// How often one program was called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CallCount {
    /// The program.
    pub program: Pubkey,
    /// Its calls, top-level and inner.
    pub calls: u64,
}

impl CallCounts {
    /// The transactions that must be read for it: all but votes.
    pub fn interest() -> Interest {
        Interest::all().with_votes(Wanted::No).with_failed(Wanted::No)
    }

    /// Counts the `calls` of `transaction`, unless it failed.
    pub fn add(&self, transaction: &TransactionMetadata, calls: &[Call]) {
        if transaction.meta.status.is_err() {
            return;
        }
        let mut counts = self.counts();
        counts.total += calls.len() as u64;
        for call in calls {
            if let Some(program) = transaction.account_key(call.instruction.program_id_index)
                && (counts.by_program.len() < MOST_PROGRAMS
                    || counts.by_program.contains_key(program))
            {
                *counts.by_program.entry(*program).or_default() += 1;
            }
        }
    }

    /// All calls so far.
    pub fn total(&self) -> u64 {
        self.counts().total
    }

    /// Each program's, the most called first.
    pub fn by_program(&self) -> Vec<CallCount> {
        let count = |(&program, &calls)| CallCount { program, calls };
        let mut all = Vec::from_iter(self.counts().by_program.iter().map(count));
        all.sort_by_key(|count| (Reverse(count.calls), count.program));
        all
    }

    fn counts(&self) -> MutexGuard<'_, Counts> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
