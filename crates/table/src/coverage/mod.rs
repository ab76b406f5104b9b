//! The record of what a sink holds.
//!
//! For each dataset, a [`Coverage`] has [`Span`]s: ranges of slots, each with its [`Proof`], its
//! [`Scope`] and the version that read it. A commit adds an [`Extent`]. Every decision about
//! overlaps, seams and forks is made here, by functions with no I/O.
//!
//! ```
//! use carbon_table::{Coverage, DatasetId, Slots, coverage::{Extent, Part, Proof}};
//!
//! let part = Part::new(DatasetId::new("fees", "1"));
//! let mut coverage = Coverage::default();
//! let _ = coverage.add(&Extent::new(Slots::new(10, 19).unwrap(), Proof::Trusted, vec![part.clone()]))?;
//!
//! let missing = coverage.missing(&part, Slots::new(0, 29).unwrap());
//! assert_eq!(Vec::from_iter(missing.iter().map(Slots::to_string)), ["0 to 9", "20 to 29"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod changes;
mod cursors;
mod extent;
mod scope;
mod span;
mod spans;

use std::collections::{BTreeMap, BTreeSet};

use carbon_core::block::BlockId;
use serde::{Deserialize, Serialize};
use solana_hash::Hash;

use self::spans::Spans;
pub use self::{
    changes::{Changes, CoverageError, Fate, Removal, Settled},
    cursors::CursorRange,
    extent::{Branch, Extent, Part, SlotTime},
    scope::{Scope, TableSet},
    span::{CommitNote, Ends, Proof, Span, Version},
};
use crate::{Selection, SelectionId, Selections, Slots};

const SECONDS_IN_AN_HOUR: u64 = 3_600;

/// Which slots of which datasets a sink holds, and on which chain. A sink may store it with serde.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// Slot 0, with the genesis hash.
    genesis: Option<BlockId>,
    datasets: BTreeMap<String, Spans>,
    /// Those that the spans name.
    selections: BTreeMap<SelectionId, Selection>,
    /// By the Unix time at which an hour ends, the newest slot that is known to be of that hour.
    hours: BTreeMap<u64, u64>,
}

impl Coverage {
    /// The genesis hash of its chain, once a node has given it.
    pub fn genesis(&self) -> Option<Hash> {
        self.genesis.map(|block| block.hash)
    }

    /// The names of its datasets.
    pub fn datasets(&self) -> impl Iterator<Item = &str> {
        self.datasets.keys().map(String::as_str)
    }

    /// The spans of `dataset`, in order.
    pub fn spans(&self, dataset: &str) -> &[Span] {
        self.datasets.get(dataset).map_or(&[], |spans| &spans.0)
    }

    /// The slots of `wanted` in which some rows of `part` are not held.
    pub fn missing(&self, part: &Part, wanted: Slots) -> Vec<Slots> {
        let held = self.spans(&part.id.name).iter().filter(|span| self.holds(span, part));
        wanted.without(held.map(|span| span.slots))
    }

    /// Whether the slots of `span`, which is one of its own, need not be read for `part`.
    pub fn holds(&self, span: &Span, part: &Part) -> bool {
        span.holds(&part.scope) && self.selections_of(span).covers(&part.selections)
    }

    /// Whose rows `span` has.
    pub fn selections_of(&self, span: &Span) -> Selections {
        if span.selections.is_empty() {
            return Selections::default();
        }
        span.selections.iter().filter_map(|id| self.selection(id)).cloned().collect()
    }

    /// The ids of the selections that any of its spans has.
    pub fn selection_ids(&self) -> BTreeSet<&SelectionId> {
        let spans = self.datasets.values().flat_map(|spans| &spans.0);
        spans.flat_map(|span| &span.selections).collect()
    }

    /// The selection with this id, if a batch brought it or it was restored.
    pub fn selection(&self, id: &SelectionId) -> Option<&Selection> {
        self.selections.get(id)
    }

    /// Adds a selection that some span has. This is for a sink that loads them one by one. It need not
    /// do so for a commit, which compares only their ids.
    pub fn restore_selection(&mut self, selection: Selection) {
        self.selections.insert(selection.id().clone(), selection);
    }

    /// Adds what a batch accounts for, and says which stored rows must go.
    ///
    /// Its blocks also settle those that any dataset held before they were final.
    ///
    /// # Errors
    ///
    /// Fails if the batch is of another chain. The coverage must not be saved then.
    pub fn add(&mut self, extent: &Extent) -> Result<Changes, CoverageError> {
        if let Some(genesis) = extent.genesis {
            self.set_genesis(genesis)?;
        }
        extent.times.iter().for_each(|&time| self.note_time(time));

        let mut changes = Changes::default();
        let mut changed = extent.slots;
        if let Some(finalized) = &extent.finalized {
            changed = changed.hull(finalized.slots);
            for dataset in Vec::from_iter(self.datasets.keys().cloned()) {
                self.settle(&dataset, &mut changes, |span| finalized.judge(span));
            }
        }
        for part in &extent.parts {
            part.selections.as_slice().iter().for_each(|it| self.restore_selection(it.clone()));
            match extent.proof {
                Proof::Proven | Proof::Trusted if part.added.is_some() => self.widen(extent, part),
                Proof::Proven | Proof::Trusted => self.replace(extent, part, &mut changes),
                Proof::Unlinked => self.mix_in(extent, part),
                Proof::Pruned => self.prune(&part.id.name, extent.slots, &mut changes),
            }
        }
        for spans in self.datasets.values_mut() {
            spans.check_seams(changed)?;
            spans.join_alike();
        }
        self.datasets.retain(|_, spans| !spans.0.is_empty());
        let in_use = BTreeSet::from_iter(self.selection_ids().into_iter().cloned());
        self.selections.retain(|id, _| in_use.contains(id));
        Ok(changes)
    }

    /// Records which chain it is of.
    ///
    /// # Errors
    ///
    /// Fails if it is of another.
    pub fn set_genesis(&mut self, served: Hash) -> Result<(), CoverageError> {
        let held = self.genesis.get_or_insert(BlockId { slot: 0, hash: served }).hash;
        if held == served { Ok(()) } else { Err(CoverageError::OtherChain { held, served }) }
    }

    /// Puts `span` in place of whatever `dataset` had in its slots, with no check. This is for a sink
    /// that loads its spans one by one.
    pub fn restore(&mut self, dataset: &str, span: Span) {
        self.datasets.entry(dataset.to_owned()).or_default().put(span);
    }

    /// Notes that the table with this identity has lost the rows of `dataset`, or a column of them.
    pub fn forget_table(&mut self, dataset: &str, table: &str) {
        let Some(spans) = self.datasets.get_mut(dataset) else { return };
        for span in spans.0.iter_mut().filter(|span| span.proof != Proof::Pruned) {
            span.scope.tables.remove(table);
        }
    }

    /// Notes that `dataset` does not hold `slots`.
    pub fn forget_slots(&mut self, dataset: &str, slots: Slots) {
        if let Some(spans) = self.datasets.get_mut(dataset) {
            spans.take(slots);
        }
    }

    /// Notes when a slot was, to the hour.
    pub fn note_time(&mut self, SlotTime { slot, time }: SlotTime) {
        let end_of_the_hour = time.checked_next_multiple_of(SECONDS_IN_AN_HOUR);
        let newest = self.hours.entry(end_of_the_hour.unwrap_or(u64::MAX)).or_default();
        *newest = slot.max(*newest);
    }

    /// What has been noted of slots' times: at most one for each hour.
    pub fn times(&self) -> impl Iterator<Item = SlotTime> {
        self.hours.iter().map(|(&time, &slot)| SlotTime { slot, time })
    }

    /// The newest slot that is known to be no later than the Unix `time`.
    pub fn last_slot_by(&self, time: u64) -> Option<u64> {
        self.hours.range(..=time).map(|(_, &slot)| slot).max()
    }

    /// Asks `judge` about each of the blocks of `dataset` that are not final. Those that build on a
    /// lost one are lost too.
    pub(crate) fn settle(
        &mut self,
        dataset: &str,
        changes: &mut Changes,
        judge: impl Fn(&Span) -> Option<Fate>,
    ) {
        let Some(spans) = self.datasets.get_mut(dataset) else { return };
        let mut last_lost = None;
        spans.0.retain_mut(|span| {
            let Some(block) = span.ends.last().filter(|_| !span.is_final) else { return true };
            let builds_on_a_lost_one = last_lost.is_some() && span.ends.parent() == last_lost;
            let fate = if builds_on_a_lost_one { Some(Fate::Lost) } else { judge(span) };
            let Some(fate) = fate else { return true };
            changes.settled.push(Settled { dataset: dataset.to_owned(), block, fate });
            match fate {
                Fate::Final => span.is_final = true,
                Fate::Lost => {
                    changes.remove(dataset, span.slots);
                    last_lost = Some(block);
                }
            }
            span.is_final
        });
    }

    /// A source of whole blocks gives all the rows of its slots, so they replace what was there.
    fn replace(&mut self, extent: &Extent, part: &Part, changes: &mut Changes) {
        let dataset = &part.id.name;
        if extent.proof == Proof::Proven {
            let own = Branch { slots: extent.slots, blocks: extent.blocks.clone() };
            self.settle(dataset, changes, |span| own.judge(span).filter(|&it| it == Fate::Lost));
        }
        let spans = self.datasets.entry(dataset.clone()).or_default();
        let replaced = spans.take(extent.slots);
        if extent.is_reindex {
            changes.remove(dataset, extent.slots);
        } else {
            replaced.iter().for_each(|span| changes.remove(dataset, span.slots));
        }
        extent.spans(part).into_iter().for_each(|span| spans.put(span));
    }

    /// More wallets' rows join those that are held. The whole rests on the weaker proof.
    fn widen(&mut self, extent: &Extent, part: &Part) {
        let spans = self.datasets.entry(part.id.name.clone()).or_default();
        for mut span in spans.take(extent.slots) {
            if span.proof != Proof::Pruned {
                span.selections = part.selections.ids();
                span.is_listed |= extent.is_listed;
            }
            if span.proof == Proof::Proven {
                span.proof = extent.proof;
            }
            spans.put(span);
        }
    }

    /// Files may hold only some of a slot's transactions, so what was there stays.
    fn mix_in(&mut self, extent: &Extent, part: &Part) {
        let spans = self.datasets.entry(part.id.name.clone()).or_default();
        for new in extent.spans(part) {
            for slots in new.slots.without(Vec::from_iter(spans.0.iter().map(|it| it.slots))) {
                spans.put(new.part(slots));
            }
            for span in spans.0.iter_mut().filter(|span| span.slots.overlaps(new.slots)) {
                if span.proof != Proof::Pruned && span.version != new.version {
                    span.version = Version::Mixed;
                }
                if span.proof == Proof::Unlinked {
                    span.scope = span.scope.union(&new.scope);
                    if span.selections.is_empty() || new.selections.is_empty() {
                        span.selections.clear();
                    } else {
                        span.selections.extend(new.selections.iter().cloned());
                    }
                }
            }
        }
    }

    fn prune(&mut self, dataset: &str, slots: Slots, changes: &mut Changes) {
        let spans = self.datasets.entry(dataset.to_owned()).or_default();
        for old in spans.take(slots) {
            let pruned = Span::new(old.slots, Proof::Pruned);
            spans.put(Span { cursor: old.cursor, commit: old.commit, ..pruned });
        }
        changes.remove(dataset, slots);
    }
}
