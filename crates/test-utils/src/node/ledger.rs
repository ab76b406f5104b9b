//! The chain and the accounts that the node holds.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use carbon_core::{block::BlockId, datasource::TransactionUpdate};
use solana_account::Account;
use solana_pubkey::Pubkey;

use crate::{block_id, rpc_json::block_time};

#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub(super) blocks: BTreeMap<u64, Arc<Produced>>,
    /// The blocks that lost a fork.
    pub(super) abandoned: BTreeMap<u64, Arc<Produced>>,
    pub(super) accounts: BTreeMap<Pubkey, Arc<Account>>,
    pub(super) finalized: Option<u64>,
    pub(super) lost: BTreeSet<u64>,
    pub(super) first_kept: u64,
    fork: u8,
}

#[derive(Debug)]
pub(super) struct Produced {
    pub(super) id: BlockId,
    pub(super) parent: BlockId,
    pub(super) transactions: Vec<TransactionUpdate>,
    pub(super) writes: Vec<(Pubkey, Arc<Account>)>,
}

impl Ledger {
    pub(super) fn produce(
        &mut self,
        slot: u64,
        mut transactions: Vec<TransactionUpdate>,
        writes: Vec<(Pubkey, Arc<Account>)>,
    ) -> Arc<Produced> {
        let tip = self.blocks.values().next_back().map(|block| block.id);
        assert!(tip.is_none_or(|tip| tip.slot < slot), "slot {slot} is not above the tip");
        let (id, parent) = (block_id(slot, self.fork), tip.unwrap_or(block_id(0, 0)));
        for (index, update) in (0..).zip(&mut transactions) {
            (update.slot, update.index) = (slot, Some(index));
            (update.block_time, update.block_hash) = (Some(block_time(slot)), Some(id.hash));
        }
        for (address, account) in &writes {
            self.set_account(*address, Arc::clone(account));
        }
        let block = Arc::new(Produced { id, parent, transactions, writes });
        self.blocks.insert(slot, Arc::clone(&block));
        block
    }

    pub(super) fn fork_at(&mut self, slot: u64) {
        self.abandoned.append(&mut self.blocks.split_off(&slot.saturating_add(1)));
        self.fork = self.fork.wrapping_add(1);
    }

    /// Returns the slot of the write.
    pub(super) fn set_account(&mut self, address: Pubkey, account: Arc<Account>) -> u64 {
        match account.lamports {
            0 => self.accounts.remove(&address),
            _ => self.accounts.insert(address, account),
        };
        self.tip("processed")
    }

    pub(super) fn tip(&self, commitment: &str) -> u64 {
        let newest = self.blocks.keys().next_back().copied().unwrap_or(0);
        self.finalized.filter(|_| commitment == "finalized").map_or(newest, |slot| slot.min(newest))
    }

    /// The blocks that the node can serve, from `first` to `last`.
    pub(super) fn served(
        &self,
        first: u64,
        last: u64,
    ) -> impl DoubleEndedIterator<Item = &Arc<Produced>> {
        let first = first.max(self.first_kept);
        let blocks = self.blocks.range(first..=last.max(first));
        blocks.filter(move |(slot, _)| **slot <= last && !self.lost.contains(slot)).map(|it| it.1)
    }
}

/// Whether `update` names `address`, lookup tables included.
pub(super) fn mentions(update: &TransactionUpdate, address: &Pubkey) -> bool {
    let loaded = &update.meta.loaded_addresses;
    [update.transaction.message.static_account_keys(), &loaded.writable, &loaded.readonly]
        .iter()
        .any(|keys| keys.contains(address))
}
