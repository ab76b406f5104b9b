//! What a stream has sent lately, so that a replay repeats none of it.

use std::{
    collections::{BTreeMap, HashSet},
    hash::{BuildHasher, Hash, RandomState},
};

/// Keys by slot, as 128-bit hashes.
#[derive(Debug)]
pub struct RecentKeys {
    slots: BTreeMap<u64, HashSet<[u64; 2]>>,
    capacity: usize,
    hashers: [RandomState; 2],
}

impl RecentKeys {
    /// Remembers the keys of this many slots, the highest.
    pub fn new(slots: usize) -> Self {
        Self { slots: BTreeMap::new(), capacity: slots, hashers: Default::default() }
    }

    /// Whether `slot` is below all that are remembered, and there is no room for it.
    pub fn has_forgotten(&self, slot: u64) -> bool {
        self.slots.len() >= self.capacity
            && self.slots.keys().next().is_some_and(|&oldest| slot < oldest)
    }

    /// Notes `key` in `slot`, and says whether it is new there.
    pub fn insert(&mut self, slot: u64, key: impl Hash) -> bool {
        let is_new = self
            .slots
            .entry(slot)
            .or_default()
            .insert(self.hashers.each_ref().map(|it| it.hash_one(&key)));
        if self.slots.len() > self.capacity {
            self.slots.pop_first();
        }
        is_new
    }
}
