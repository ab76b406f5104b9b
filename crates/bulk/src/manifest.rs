//! The record of what a sink holds, who is writing it, and what is left to publish. It does no I/O.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use carbon_table::{
    Claim, Coverage, Slots,
    coverage::{Extent, Proof},
};
use serde::{Deserialize, Serialize};

use crate::{Draft, Failure, Plan, StoredTable, catalog::Catalog};

/// The version of the manifest's own layout, and of the tables'.
pub(crate) const FORMAT: u32 = 1;
/// How long a writer is remembered after its last commit.
const WRITER_SECONDS: u64 = 30 * 86_400;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) format: u32,
    /// Tells this sink from every other.
    pub(crate) id: String,
    /// Counts the manifests, from 1.
    pub(crate) version: u64,
    /// The random marks of the last few, by which a writer learns whether its own got through.
    pub(crate) marks: VecDeque<String>,
    pub(crate) coverage: Coverage,
    /// By dataset.
    pub(crate) titles: BTreeMap<String, String>,
    pub(crate) tables: Catalog,
    /// By id, those that may commit.
    pub(crate) writers: BTreeMap<String, Writer>,
    /// The commits that are not yet published in full, oldest first.
    pub(crate) pending: Vec<Pending>,
    /// Counts the commits that removed rows, or made no claim. A removal that was planned before such a
    /// one is planned again.
    pub(crate) rewrites: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Writer {
    /// What it has claimed and not yet committed.
    claimed: Vec<Range>,
    seen_at: u64,
}

/// Some slots of one dataset.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Range {
    pub(crate) dataset: String,
    pub(crate) slots: Slots,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pending {
    /// That of its draft.
    pub(crate) id: String,
    pub(crate) plan: Plan,
    /// Rows of these may be missing until it is published.
    pub(crate) ranges: Vec<Range>,
    /// The identities of the tables that it adds to.
    pub(crate) filled_tables: Vec<String>,
}

/// Stored rows that must go before a batch's come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Removal {
    pub(crate) range: Range,
    /// If so, only those go that have the key of a new one.
    pub(crate) is_by_key: bool,
}

impl Manifest {
    pub(crate) fn parse(json: &[u8]) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        match serde_json::from_slice(json)? {
            Head { format: ..=FORMAT } => Ok(serde_json::from_slice(json)?),
            Head { format } => Err(Failure::Lasting(format!(
                "its format is version {format}, and this release reads up to {FORMAT}; upgrade"
            ))),
        }
    }

    /// The coverage of what queries can see now.
    pub(crate) fn published(&self) -> Coverage {
        let mut coverage = self.coverage.clone();
        for Range { dataset, slots } in self.pending.iter().flat_map(|pending| &pending.ranges) {
            coverage.forget_slots(dataset, *slots);
        }
        coverage
    }

    /// Records the claim's tables, and its slots for `writer`. Any other writer of those is fenced.
    pub(crate) fn take(&mut self, writer: &str, claim: &Claim, now: u64) {
        let mut claimed = Vec::new();
        for dataset in &claim.datasets {
            let name = &dataset.id.name;
            self.titles.insert(name.clone(), dataset.id.shown().into());
            dataset.tables.iter().for_each(|schema| self.tables.bind(name, schema));
            claimed
                .extend(dataset.slots.iter().map(|&slots| Range { dataset: name.clone(), slots }));
        }
        let is_taken = |theirs: &Range| {
            claimed
                .iter()
                .any(|ours| ours.dataset == theirs.dataset && ours.slots.overlaps(theirs.slots))
        };
        self.writers.retain(|_, other| {
            other.seen_at + WRITER_SECONDS > now && !other.claimed.iter().any(is_taken)
        });
        if !claimed.is_empty() {
            self.writers.insert(writer.into(), Writer { claimed, seen_at: now });
        }
    }

    /// Lets `writer` commit with no claim, so that what it stages is not taken for abandoned.
    pub(crate) fn admit(&mut self, writer: &str, now: u64) {
        self.writers.entry(writer.into()).or_default().seen_at = now;
    }

    /// Takes what `extent` holds out of the claim of `writer`, which leaves once that is all done.
    pub(crate) fn advance(&mut self, writer: &str, extent: &Extent, now: u64) {
        let Some(own) = self.writers.get_mut(writer) else { return };
        own.seen_at = now;
        let mut left = Vec::new();
        for Range { dataset, slots } in own.claimed.drain(..) {
            let is_read = extent.proof != Proof::Pruned
                && extent.parts.iter().any(|it| it.id.name == dataset);
            let rest = slots.without(is_read.then_some(extent.slots));
            left.extend(rest.into_iter().map(|slots| Range { dataset: dataset.clone(), slots }));
        }
        own.claimed = left;
        if own.claimed.is_empty() {
            self.writers.remove(writer);
        }
    }

    /// Adds `extent` to the coverage, and says which stored rows must go.
    pub(crate) fn add(&mut self, extent: &Extent) -> Result<Vec<Removal>, Failure> {
        let mut removals = Vec::new();
        for part in &extent.parts {
            let dataset = &part.id.name;
            let keeps_other_rows = extent.proof == Proof::Unlinked || part.added.is_some();
            let is_held =
                self.coverage.spans(dataset).iter().any(|it| it.slots.overlaps(extent.slots));
            if keeps_other_rows && is_held {
                let range = Range { dataset: dataset.clone(), slots: extent.slots };
                removals.push(Removal { range, is_by_key: true });
            }
        }
        for removal in self.coverage.add(extent)?.removals {
            let range = Range { dataset: removal.dataset, slots: removal.slots };
            removals.push(Removal { range, is_by_key: false });
        }
        Ok(removals)
    }

    /// The slots that `writer` has claimed and no coverage names. Any rows there are not ours.
    pub(crate) fn unheld_in_claim(&self, writer: &str) -> Vec<Removal> {
        let mut removals = Vec::new();
        for Range { dataset, slots } in self.writers.get(writer).iter().flat_map(|it| &it.claimed) {
            for slots in slots.without(self.coverage.spans(dataset).iter().map(|span| span.slots)) {
                removals.push(Removal {
                    range: Range { dataset: dataset.clone(), slots },
                    is_by_key: false,
                });
            }
        }
        removals
    }

    /// Compares `looked_at` with the names of those of them that have rows. A table that has lost all
    /// its rows is no longer held. Returns the names of such.
    pub(crate) fn note_filled(
        &mut self,
        looked_at: &[StoredTable],
        filled: &BTreeSet<String>,
    ) -> Vec<String> {
        let mut emptied = Vec::new();
        for (identity, table) in &mut self.tables.0 {
            if !looked_at.iter().any(|it| it.name == table.name) {
                continue;
            }
            let had_rows = std::mem::replace(&mut table.is_filled, filled.contains(&table.name));
            if had_rows && !table.is_filled {
                table
                    .datasets
                    .iter()
                    .for_each(|dataset| self.coverage.forget_table(dataset, identity));
                emptied.push(table.name.clone());
            }
        }
        emptied
    }

    pub(crate) fn note_draft(&mut self, draft: &Draft) {
        for (identity, table) in &mut self.tables.0 {
            table.is_filled &= !draft.old.iter().any(|old| old.table.name == table.name);
            table.commits += u64::from(draft.new.iter().any(|new| new.identity == *identity));
        }
    }

    pub(crate) fn note_published(&mut self, id: &str) {
        for done in self.pending.extract_if(.., |pending| pending.id == id) {
            for identity in done.filled_tables {
                self.tables.0.entry(identity).and_modify(|table| table.is_filled = true);
            }
        }
    }

    /// Whether what is staged under this draft's id may yet be published.
    pub(crate) fn needs(&self, id: &str) -> bool {
        self.pending.iter().any(|pending| pending.id == id)
            || self.writers.keys().any(|writer| id.starts_with(writer))
    }
}

impl Pending {
    pub(crate) fn of(draft: &Draft, plan: Plan) -> Self {
        let of_old =
            draft.old.iter().map(|old| Range { dataset: old.dataset.clone(), slots: old.slots });
        let of_new =
            draft.new.iter().map(|new| Range { dataset: new.dataset.clone(), slots: new.slots });
        let mut ranges = Vec::from_iter(of_old.chain(of_new));
        ranges.dedup();
        let filled_tables = draft.new.iter().map(|new| new.identity.clone()).collect();
        Self { id: draft.id.clone(), plan, ranges, filled_tables }
    }
}
