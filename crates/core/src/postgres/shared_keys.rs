//! Notices when a call's row replaces another call's.
//!
//! A row's key has the index of the top-level instruction and the depth, and not the call's own
//! place. So two inner calls of one depth share a key, if they go to the same table.

use std::{
    collections::{HashMap, hash_map::Entry},
    hash::Hash,
};

use solana_signature::Signature;

use crate::{instruction::InstructionMetadata, metrics::Counter};

pub(super) static REPLACED: Counter = Counter::new(
    "postgres_instructions_replaced_total",
    "Rows that were lost to another call with the same key",
);

/// The keys that the transaction in hand has used. `Table` tells the tables apart.
pub(super) struct SharedKeys<Table> {
    signature: Signature,
    /// The path of the call that holds each key.
    holders: HashMap<Key<Table>, Vec<u8>>,
}

#[derive(PartialEq, Eq, Hash)]
struct Key<Table> {
    table: Table,
    index: u32,
    stack_height: u32,
}

impl<Table: Eq + Hash> SharedKeys<Table> {
    pub(super) fn new() -> Self {
        Self { signature: Signature::default(), holders: HashMap::new() }
    }

    /// Counts the row that `call` has replaced, if any. Warns at the 1st, 2nd, 4th, 8th and so on.
    pub(super) fn stored(&mut self, table: Table, call: &InstructionMetadata) {
        if !self.takes_anothers_key(table, call) {
            return;
        }
        REPLACED.inc();
        let lost = REPLACED.get();
        if lost.is_power_of_two() {
            log::warn!(
                "a row of transaction {} was replaced by another call with the same key ({lost} lost \
                 so far); carbon-store keeps every call",
                self.signature
            );
        }
    }

    fn takes_anothers_key(&mut self, table: Table, call: &InstructionMetadata) -> bool {
        if self.signature != call.transaction_metadata.signature {
            self.signature = call.transaction_metadata.signature;
            self.holders.clear();
        }
        let path = call.absolute_path.clone();
        let key = Key { table, index: call.index, stack_height: call.stack_height };
        match self.holders.entry(key) {
            Entry::Occupied(mut holder) => holder.insert(path) != call.absolute_path,
            Entry::Vacant(free) => {
                free.insert(path);
                false
            }
        }
    }
}
