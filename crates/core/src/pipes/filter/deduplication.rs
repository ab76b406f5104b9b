//! Filtering out what was seen before.

use std::{
    collections::HashMap,
    mem,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use smallvec::SmallVec;
use solana_pubkey::Pubkey;
use solana_signature::Signature;
use tokio::time::Instant;

use super::{Filter, FilterContext, Subject, hooks};
use crate::interest::Interest;

const DEFAULT_CAPACITY: usize = 1_000_000;

/// Rejects repeats, from any datasource, of what it saw within a time to live.
///
/// Transactions are told apart by signature, instructions by signature and path, and account
/// writes and closures by signature and address. Blocks, and accounts with no signature, always
/// pass.
#[derive(Debug)]
pub struct DeduplicationFilter {
    ttl: Duration,
    capacity: usize,
    seen: Mutex<Generations>,
}

/// Two maps, so that expiry drops a whole one instead of searching.
#[derive(Debug)]
struct Generations {
    young: HashMap<(Signature, Part), Sighting>,
    old: HashMap<(Signature, Part), Sighting>,
    young_since: Instant,
    warned: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Part {
    Transaction,
    Instruction(SmallVec<[u8; 16]>),
    Account(Pubkey),
    Deletion(Pubkey),
}

#[derive(Debug)]
struct Sighting {
    at: Instant,
    slot: u64,
}

impl DeduplicationFilter {
    /// Remembers each key for `ttl` after its last sighting.
    pub fn new(ttl: Duration) -> Self {
        let seen = Generations {
            young: HashMap::new(),
            old: HashMap::new(),
            young_since: Instant::now(),
            warned: false,
        };
        Self { ttl, capacity: DEFAULT_CAPACITY, seen: Mutex::new(seen) }
    }

    /// Remembers at least the newest `keys` keys and at most twice as many; a million by default.
    ///
    /// Past that the oldest are forgotten early, with a warning, and their repeats pass.
    #[must_use]
    pub fn with_capacity(self, keys: usize) -> Self {
        Self { capacity: keys.max(1), ..self }
    }

    /// Frees the expired keys now. They are ignored either way.
    pub fn cleanup_expired(&self) {
        self.retain(|sighting| sighting.at.elapsed() < self.ttl);
    }

    fn passes(&self, _: &FilterContext, subject: Subject) -> bool {
        let (signature, part) = match subject {
            Subject::Transaction(metadata) => (Some(metadata.signature), Part::Transaction),
            Subject::Instruction(nested) => (
                Some(nested.metadata.transaction_metadata.signature),
                Part::Instruction(SmallVec::from_slice(&nested.metadata.absolute_path)),
            ),
            Subject::Account(write, _) => {
                (write.transaction_signature, Part::Account(write.pubkey))
            }
            Subject::Deletion(close) => (close.transaction_signature, Part::Deletion(close.pubkey)),
            Subject::Block(_) => return true,
        };
        signature.is_none_or(|signature| self.is_new((signature, part), subject.position().0))
    }

    fn is_new(&self, key: (Signature, Part), slot: u64) -> bool {
        let now = Instant::now();
        let mut seen = self.lock();
        let expired = now - seen.young_since >= self.ttl;
        if expired || seen.young.len() >= self.capacity {
            if !expired && !seen.old.is_empty() && !mem::replace(&mut seen.warned, true) {
                log::warn!(
                    "deduplication saw over {} keys within {:?} and forgets the oldest early; \
                     raise its capacity or shorten its time to live",
                    self.capacity,
                    self.ttl
                );
            }
            seen.old = mem::take(&mut seen.young);
            seen.young_since = now;
        }
        let earlier = seen.young.remove(&key).or_else(|| seen.old.remove(&key));
        let live = earlier.filter(|sighting| now - sighting.at < self.ttl);
        // A rollback must go by the slot of the sighting that was let through.
        let slot = live.as_ref().map_or(slot, |sighting| sighting.slot);
        seen.young.insert(key, Sighting { at: now, slot });
        live.is_none()
    }

    fn retain(&self, keep: impl Fn(&Sighting) -> bool) {
        let mut seen = self.lock();
        seen.young.retain(|_, sighting| keep(sighting));
        seen.old.retain(|_, sighting| keep(sighting));
    }

    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Filter for DeduplicationFilter {
    hooks!();

    fn interest(&self) -> Option<Interest> {
        Some(Interest::all())
    }

    fn rollback(&self, last_kept_slot: u64) {
        self.retain(|sighting| sighting.slot <= last_kept_slot);
    }
}
