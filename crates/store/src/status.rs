//! What a database holds.

use std::collections::BTreeMap;

use serde::Serialize;

/// The ranges, rows and undecoded counts of one database.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The version of its format.
    pub format: u32,
    /// The ranges that are complete.
    pub cursors: Vec<CursorStatus>,
    /// The slots between those ranges that none of them holds. Some may have been skipped.
    pub holes: Vec<SlotRun>,
    /// The slots read from files and other unlinked sources. Nothing is known of those between.
    pub loose_slots: Vec<SlotRun>,
    /// The rows of every table that the store made.
    pub tables: BTreeMap<String, RowCounts>,
    /// The undecoded rows, most frequent kind first.
    pub undecoded: Vec<UndecodedCount>,
    /// The programs whose accounts are kept, by address.
    pub accounts: BTreeMap<String, AccountsStatus>,
}

/// How fresh one program's account tables are.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct AccountsStatus {
    /// The slot of the last snapshot.
    pub snapshot_slot: Option<u64>,
    /// If they are stale, the slot up to which writes were missed. A snapshot of it will mend them.
    pub stale_up_to: Option<u64>,
}

/// How far one cursor has come.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CursorStatus {
    /// Its name.
    pub name: String,
    /// The first slot of its range.
    pub first_slot: u64,
    /// Its newest block, or the end of its shards if that is later.
    pub last_slot: u64,
    /// Its newest block that is final.
    pub finalized_slot: Option<u64>,
    /// Whether parent hashes prove the range complete, rather than the node's word.
    pub proven: bool,
    /// The programs that it is for, or `*` for all.
    pub programs: Vec<String>,
    /// How many slots it was behind the tip at its last commit, if its source knew.
    pub lag: Option<u64>,
    /// The Unix time of that commit.
    pub committed_at: Option<u64>,
}

/// Consecutive slots, both ends included.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SlotRun {
    /// The first.
    pub first_slot: u64,
    /// The last.
    pub last_slot: u64,
}

/// A table's rows.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RowCounts {
    /// How many there are.
    pub rows: u64,
    /// How many have each `fit`.
    pub by_fit: BTreeMap<String, u64>,
}

impl RowCounts {
    pub(crate) fn add(&mut self, fit: &str, rows: u64) {
        self.rows += rows;
        *self.by_fit.entry(fit.to_owned()).or_default() += rows;
    }
}

/// The undecoded rows of one kind.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct UndecodedCount {
    /// The program's address.
    pub program: String,
    /// The instruction or event that the discriminator names, if any.
    pub name: Option<String>,
    /// Why they are undecoded.
    pub reason: String,
    /// How many there are.
    pub rows: u64,
}
