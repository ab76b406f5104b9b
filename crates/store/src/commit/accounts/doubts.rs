//! Accounts that a transaction may have written, though no stream said so.
//!
//! A stream that selects by owner says nothing when an account is given to another program, or is
//! closed and then funded as a wallet. Only a node can tell.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use solana_pubkey::Pubkey;
use solana_signature::Signature;

use crate::commit::accounts::order::{AccountWrite, Touches, Witness};

const MAX_DOUBTS: usize = 100_000;

/// The stored accounts that are in doubt, from [`AccountWriter::doubts`](crate::AccountWriter::doubts).
#[derive(Debug, Clone, Default)]
pub struct Doubts(Arc<Mutex<Pending>>);

#[derive(Debug, Default)]
struct Pending {
    by_account: HashMap<Pubkey, Slots>,
    /// The newest slot of those that there was no room for.
    overflow: Option<u64>,
}

/// The first and the last slot that put an account in doubt.
#[derive(Debug, Clone, Copy)]
struct Slots {
    first: u64,
    last: u64,
}

/// The last transaction that could write an account.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LastTouch {
    pub(crate) slot: u64,
    signature: Signature,
    /// Whether another transaction's write is the slot's last, as far as the stream said.
    pub(crate) follows_a_write: bool,
}

impl Doubts {
    /// Whether no account is in doubt.
    pub fn is_empty(&self) -> bool {
        self.pending().by_account.is_empty()
    }

    /// Takes the accounts to read again from a node that has finalized `slot`.
    pub fn take_up_to(&self, slot: u64) -> Vec<Pubkey> {
        let mut due = Vec::new();
        self.pending().by_account.retain(|&pubkey, slots| {
            if slots.first <= slot {
                due.push(pubkey);
                slots.first = slots.last;
            }
            slots.last > slot
        });
        due
    }

    /// If there were too many to keep, the slot of which a snapshot must be taken instead.
    pub fn take_overflow(&self) -> Option<u64> {
        self.pending().overflow.take()
    }

    pub(crate) fn raise(&self, pubkey: Pubkey, slot: u64) {
        let mut pending = self.pending();
        if pending.by_account.len() >= MAX_DOUBTS {
            pending.overflow = pending.overflow.max(Some(slot));
            return;
        }
        let slots = pending.by_account.entry(pubkey).or_insert(Slots { first: slot, last: slot });
        slots.last = slots.last.max(slot);
    }

    /// Ends the doubts that `writes` answer.
    pub(crate) fn settle(&self, writes: &[&AccountWrite]) {
        let mut pending = self.pending();
        for write in writes {
            let doubt = pending.by_account.get(&write.pubkey);
            if doubt.is_some_and(|slots| write.outdates_snapshot(slots.last)) {
                pending.by_account.remove(&write.pubkey);
            }
        }
    }

    fn pending(&self) -> MutexGuard<'_, Pending> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The accounts whose last transaction has no write among `writes`. Most are of other programs.
pub(crate) fn unexplained(
    transactions: &[(u64, &Touches)],
    writes: &[&AccountWrite],
) -> HashMap<Pubkey, LastTouch> {
    let mut touches = HashMap::new();
    for &(slot, Touches { signature, accounts }) in transactions {
        let touch = LastTouch { slot, signature: *signature, follows_a_write: false };
        touches.extend(accounts.iter().map(|account| (account.pubkey, touch)));
    }
    for write in writes {
        let Some(touch) = touches.get_mut(&write.pubkey) else { continue };
        if write.outdates_snapshot(touch.slot)
            || write.witness == Witness::Transaction(touch.signature)
        {
            touches.remove(&write.pubkey);
        } else if write.slot == touch.slot {
            touch.follows_a_write = true;
        }
    }
    touches
}
