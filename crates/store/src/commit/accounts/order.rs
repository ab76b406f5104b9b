//! Which of one commit's account writes is each account's last. It does no I/O.

use std::collections::{BTreeMap, HashMap, btree_map};

use carbon_core::transaction::TransactionMetadata;
use carbon_table::Row;
use solana_pubkey::Pubkey;
use solana_signature::Signature;

#[derive(Debug)]
pub(crate) struct AccountWrite {
    pub(crate) pubkey: Pubkey,
    pub(crate) slot: u64,
    /// `None` if it was closed, or given to a program that is not indexed.
    pub(crate) state: Option<AccountState>,
    pub(crate) witness: Witness,
}

#[derive(Debug)]
pub(crate) struct AccountState {
    pub(crate) program: String,
    /// The table's position among the writer's.
    pub(crate) table: usize,
    pub(crate) row: Row,
}

/// How a write is known, which says where in its slot it is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Witness {
    /// A transaction emptied the account, and a later one of the slot may have made it again.
    EarlierClose,
    /// A stream gave what this transaction wrote. One that selects by owner does not say so if a
    /// later one closes the account or gives it away.
    Transaction(Signature),
    /// The last of the slot's transactions that could write the account emptied it.
    LastClose,
    /// A node gave its state at the slot's end.
    EndOfSlot,
}

/// The accounts that one of the programs' transactions could write.
#[derive(Debug)]
pub(crate) struct Touches {
    pub(crate) signature: Signature,
    pub(crate) accounts: Vec<Touch>,
}

/// An account that a transaction could write.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Touch {
    pub(crate) pubkey: Pubkey,
    pub(crate) is_emptied: bool,
}

impl AccountWrite {
    /// Says that the account was gone at the end of `slot`.
    pub(crate) fn closed_by(pubkey: Pubkey, slot: u64) -> Self {
        Self { pubkey, slot, state: None, witness: Witness::EndOfSlot }
    }

    /// Whether it stands in place of `earlier`, which arrived before it.
    pub(crate) fn follows(&self, earlier: &Self) -> bool {
        (self.slot, self.witness.rank()) >= (earlier.slot, earlier.witness.rank())
    }

    /// Whether it stands in place of what an earlier commit stored for `slot`.
    pub(crate) fn replaces_stored(&self, slot: u64) -> bool {
        let is_a_close = matches!(self.witness, Witness::EarlierClose | Witness::LastClose);
        self.slot > slot || (self.slot == slot && !is_a_close)
    }

    /// Whether it may be newer than a snapshot of `slot`.
    pub(crate) fn outdates_snapshot(&self, slot: u64) -> bool {
        self.slot > slot || (self.slot == slot && self.witness == Witness::EndOfSlot)
    }
}

impl Witness {
    fn rank(self) -> u8 {
        match self {
            Self::EarlierClose => 0,
            Self::Transaction(_) => 1,
            Self::LastClose => 2,
            Self::EndOfSlot => 3,
        }
    }
}

/// The closes that `transactions` show, which come with their slots and in the chain's order.
pub(crate) fn closes(transactions: &[(u64, &Touches)]) -> Vec<AccountWrite> {
    let mut closes = Vec::<AccountWrite>::new();
    let mut position_of = HashMap::new();
    for &(slot, transaction) in transactions {
        for &Touch { pubkey, is_emptied } in &transaction.accounts {
            if let Some(earlier) = position_of.remove(&(slot, pubkey)) {
                let earlier: &mut AccountWrite = &mut closes[earlier];
                earlier.witness = Witness::EarlierClose;
            }
            if is_emptied {
                position_of.insert((slot, pubkey), closes.len());
                closes.push(AccountWrite {
                    pubkey,
                    slot,
                    state: None,
                    witness: Witness::LastClose,
                });
            }
        }
    }
    closes
}

/// The accounts that `transaction` emptied or could write.
pub(crate) fn touches(transaction: &TransactionMetadata) -> impl Iterator<Item = Touch> {
    let balances = transaction.meta.pre_balances.iter().zip(&transaction.meta.post_balances);
    (0..=u8::MAX).zip(balances).filter_map(|(index, (&before, &after))| {
        let account = transaction.account_meta(index)?;
        let is_emptied = before > 0 && after == 0;
        // One that is empty throughout was not made again, whatever was done with it.
        let could_be_written = account.is_writable && after > 0;
        (is_emptied || could_be_written).then_some(Touch { pubkey: account.pubkey, is_emptied })
    })
}

/// The last write of each account.
pub(crate) type Latest<'a> = BTreeMap<Pubkey, &'a AccountWrite>;

/// Splits `writes` into groups, and keeps the last write of each account in each.
pub(crate) fn latest_by<'w, G: Ord>(
    writes: &[&'w AccountWrite],
    mut group_of: impl FnMut(&AccountWrite) -> G,
) -> BTreeMap<G, Latest<'w>> {
    let mut groups = BTreeMap::<_, Latest>::new();
    for &write in writes {
        match groups.entry(group_of(write)).or_default().entry(write.pubkey) {
            btree_map::Entry::Occupied(latest) if !write.follows(latest.get()) => {}
            latest => drop(latest.insert_entry(write)),
        }
    }
    groups
}
