//! What a sink holds, as `carbon status` tells it.

mod counts;
mod of_coverage;

use std::collections::BTreeMap;

use serde::Serialize;

pub use self::counts::{RowCounts, Tally};
use crate::{Slots, coverage::Proof};

/// The ranges, rows and undecoded counts of one database.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// The version of its format.
    pub format: u32,
    /// What is held of each dataset that an indexer has written.
    pub datasets: Vec<DatasetStatus>,
    /// The named ranges that indexers and pipelines have read, each for the programs that it lists.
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
    /// The webhooks that its changes are kept for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<WebhookStatus>,
}

/// How far one webhook is behind.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct WebhookStatus {
    /// Its name, which holds no key.
    pub name: String,
    /// The messages that its receiver has yet to accept.
    pub lag: u64,
    /// Why the last try failed, if it did.
    pub last_error: Option<String>,
    /// The Unix time at which a run last worked for it.
    pub seen_at: u64,
}

/// What is held of one dataset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct DatasetStatus {
    /// Its name, which for a program is the address.
    pub name: String,
    /// What people call it.
    pub title: String,
    /// The ranges, in order.
    pub ranges: Vec<RangeStatus>,
    /// The slots that it lacks, from the first that any dataset holds to the last.
    pub holes: Vec<SlotRun>,
}

/// Consecutive slots that one dataset holds in one way.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RangeStatus {
    /// The first.
    pub first_slot: u64,
    /// The last.
    pub last_slot: u64,
    /// Why no row is missing.
    pub proof: Proof,
    /// Whether its blocks are final.
    pub is_final: bool,
    /// The version of the dataset that read it, if one is known to have read all of it.
    pub version: Option<String>,
    /// Whether failed transactions were read too.
    pub includes_failed: bool,
    /// If only some tables were asked for, their names.
    pub only_tables: Option<Vec<String>>,
    /// The tables whose rows were dropped since.
    pub dropped_tables: Vec<String>,
    /// If only some rows were asked for, whose. It has the rows of each of these.
    pub selections: Vec<SelectionStatus>,
    /// What the way in which it was read can miss, beyond what its proof says.
    pub can_miss: Option<&'static str>,
}

/// How many programs, wallets and mints a selection lists. `None` is all.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SelectionStatus {
    /// The hash under which its lists are stored.
    pub id: String,
    /// Its programs.
    pub programs: Option<usize>,
    /// Its wallets.
    pub wallets: Option<usize>,
    /// Its mints.
    pub mints: Option<usize>,
}

/// A range or a hole of one dataset, in words.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct StatusLine {
    /// The first slot.
    pub first_slot: u64,
    /// The last.
    pub last_slot: u64,
    /// What is held there, and on what proof.
    pub state: String,
    /// Whether nothing is.
    pub is_hole: bool,
    /// Whether every block there has been read, and not pruned since.
    pub is_whole: bool,
}

impl DatasetStatus {
    /// Its ranges and its holes, in the order of their slots.
    pub fn lines(&self) -> Vec<StatusLine> {
        let mut lines = Vec::new();
        for range @ &RangeStatus { first_slot, last_slot, .. } in &self.ranges {
            let state = state(range);
            let is_whole = matches!(range.proof, Proof::Proven | Proof::Trusted);
            lines.push(StatusLine { first_slot, last_slot, state, is_hole: false, is_whole });
        }
        for &SlotRun { first_slot, last_slot } in &self.holes {
            let state = "not held".into();
            lines.push(StatusLine { first_slot, last_slot, state, is_hole: true, is_whole: false });
        }
        lines.sort_by_key(|line| line.first_slot);
        lines
    }
}

fn state(range: &RangeStatus) -> String {
    let mut held = match (&range.only_tables, &range.dropped_tables[..]) {
        (Some(tables), _) => format!("only {}", tables.join(", ")),
        (None, []) => "complete".into(),
        (None, tables) => format!("all but the dropped {}", tables.join(", ")),
    };
    if !range.selections.is_empty() {
        let each = Vec::from_iter(range.selections.iter().map(selection));
        held += &format!(" for {}", each.join(" and for "));
    }
    let mut state = match range.proof {
        Proof::Proven => format!("{held}, proven by hashes"),
        Proof::Trusted => format!("{held} on the node's word"),
        Proof::Pruned => "pruned".into(),
        _ => "from files, with nothing proven".into(),
    };
    if range.includes_failed {
        state += ", with failed transactions";
    }
    if !range.is_final {
        state += ", not yet final";
    }
    if let Some(missed) = range.can_miss {
        state += &format!("; it can miss {missed}");
    }
    state
}

fn selection(selection: &SelectionStatus) -> String {
    let counted = |count: Option<usize>, noun: &str| {
        count.map(|count| format!("{count} {noun}{}", if count == 1 { "" } else { "s" }))
    };
    let parts = [
        counted(selection.wallets, "wallet"),
        counted(selection.mints, "mint"),
        counted(selection.programs, "program").map(|it| format!("the transactions of {it}")),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(" in ")
}

impl From<Slots> for SlotRun {
    fn from(slots: Slots) -> Self {
        Self { first_slot: slots.first, last_slot: slots.last }
    }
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
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CursorStatus {
    /// Its name.
    pub name: String,
    /// The first slot of its range.
    pub first_slot: u64,
    /// Its newest block, or a later slot that is known to have been skipped.
    pub last_slot: u64,
    /// Its last slot that is final.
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

impl UndecodedCount {
    /// So many `rows` of `program`, undecoded for `reason`.
    pub fn new(program: String, name: Option<String>, reason: String, rows: u64) -> Self {
        Self { program, name, reason, rows }
    }
}
