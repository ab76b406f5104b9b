//! Telling as early as possible that nobody wants a transaction.
//!
//! Inflating metadata is most of the work, and only the metadata has the keys that come from lookup
//! tables. But an entry of such a table never changes. So the sieve remembers which entries are of no
//! interest, and a transaction that uses only those is skipped unopened.

use std::{
    collections::HashMap,
    sync::{PoisonError, RwLock},
};

use carbon_core::{interest::Interest, transformers::yellowstone::bytes::read_loaded_keys};
use prost::Message;
use solana_pubkey::Pubkey;
use solana_transaction::versioned::VersionedTransaction;

use super::meta::is_bincode;
use crate::car::Damage;

/// They take about 10 MB. Past this many, all are forgotten.
const MOST_TABLES: usize = 100_000;

pub(super) struct Sieve {
    pub(super) interest: Interest,
    /// By lookup table, the entries that are known to be no wanted program.
    unwanted: RwLock<HashMap<Pubkey, Entries>>,
}

#[derive(PartialEq)]
pub(super) enum Verdict {
    Wanted,
    Unwanted,
    MetaDecides,
}

/// A set of positions in a lookup table.
#[derive(Default)]
struct Entries([u64; 4]);

/// One key that a transaction takes from a table.
struct Lookup<'a> {
    table: &'a Pubkey,
    entry: u8,
}

/// The part of the metadata that names mints and owners.
#[derive(Message)]
struct TokenBalances {
    #[prost(message, repeated, tag = "7")]
    before: Vec<TokenBalance>,
    #[prost(message, repeated, tag = "8")]
    after: Vec<TokenBalance>,
}

#[derive(Message)]
struct TokenBalance {
    #[prost(string, tag = "2")]
    mint: String,
    #[prost(string, tag = "4")]
    owner: String,
}

impl Sieve {
    pub(super) fn new(interest: Interest) -> Self {
        Self { interest, unwanted: RwLock::default() }
    }

    pub(super) fn judge(&self, transaction: &VersionedTransaction) -> Verdict {
        let keys = transaction.message.static_account_keys();
        if self.interest.listed_programs().is_none() || keys.iter().any(|key| self.wants(key)) {
            return Verdict::Wanted;
        }
        let unwanted = self.unwanted.read().unwrap_or_else(PoisonError::into_inner);
        let is_known = |it: Lookup| unwanted.get(it.table).is_some_and(|all| all.has(it.entry));
        if !self.interest.has_addresses() && lookups(transaction).all(is_known) {
            return Verdict::Unwanted;
        }
        Verdict::MetaDecides
    }

    pub(super) fn is_wanted_for(
        &self,
        meta: &[u8],
        transaction: &VersionedTransaction,
    ) -> Result<bool, Damage> {
        if is_bincode(meta) {
            return Ok(true);
        }
        let keys = read_loaded_keys(meta)?;
        // Keys that the archive lacks may be anyone's, so they are no reason to skip.
        if keys.len() != lookups(transaction).count() || keys.iter().any(|key| self.wants(key)) {
            return Ok(true);
        }
        if !self.interest.has_addresses() {
            self.remember_as_unwanted(transaction);
            return Ok(false);
        }
        let TokenBalances { before, after } = TokenBalances::decode(meta)?;
        let mut names = before.iter().chain(&after).flat_map(|it| [&it.mint, &it.owner]);
        Ok(names.any(|name| name.parse().is_ok_and(|key| self.interest.wants_address(&key))))
    }

    fn wants(&self, key: &Pubkey) -> bool {
        self.interest.lists_program(key) || self.interest.wants_address(key)
    }

    fn remember_as_unwanted(&self, transaction: &VersionedTransaction) {
        let mut unwanted = self.unwanted.write().unwrap_or_else(PoisonError::into_inner);
        if unwanted.len() >= MOST_TABLES {
            unwanted.clear();
        }
        for Lookup { table, entry } in lookups(transaction) {
            unwanted.entry(*table).or_default().add(entry);
        }
    }
}

fn lookups(transaction: &VersionedTransaction) -> impl Iterator<Item = Lookup<'_>> {
    transaction.message.address_table_lookups().into_iter().flatten().flat_map(|used| {
        let entries = used.writable_indexes.iter().chain(&used.readonly_indexes);
        entries.map(|&entry| Lookup { table: &used.account_key, entry })
    })
}

impl Entries {
    fn has(&self, entry: u8) -> bool {
        self.0[usize::from(entry / 64)] & (1 << (entry % 64)) != 0
    }

    fn add(&mut self, entry: u8) {
        self.0[usize::from(entry / 64)] |= 1 << (entry % 64);
    }
}
