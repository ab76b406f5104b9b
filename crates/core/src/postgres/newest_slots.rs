//! Keeps an account's older state from replacing its newer, where the SQL is a decoder's own.

use std::{collections::HashMap, mem};

use solana_pubkey::Pubkey;

/// At least this many accounts are remembered, and at most twice as many.
const ACCOUNTS: usize = 400_000;

/// The slot at which each of the most recently written accounts was stored.
#[derive(Default)]
pub(super) struct NewestSlots {
    recent: HashMap<Pubkey, u64>,
    earlier: HashMap<Pubkey, u64>,
}

impl NewestSlots {
    pub(super) fn is_outdated(&self, account: &Pubkey, slot: u64) -> bool {
        let newest = self.recent.get(account).or_else(|| self.earlier.get(account));
        newest.is_some_and(|&newest| slot < newest)
    }

    pub(super) fn stored(&mut self, account: Pubkey, slot: u64) {
        if self.recent.len() == ACCOUNTS {
            self.earlier = mem::take(&mut self.recent);
        }
        self.recent.insert(account, slot);
    }

    /// Lets the winning branch of a fork replace what the losing one wrote.
    pub(super) fn roll_back(&mut self, last_kept_slot: u64) {
        for slot in self.recent.values_mut().chain(self.earlier.values_mut()) {
            *slot = last_kept_slot.min(*slot);
        }
    }
}
