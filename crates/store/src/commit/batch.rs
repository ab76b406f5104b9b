//! The part of a commit that is about an indexer's batch.

use std::collections::{HashMap, HashSet};

use carbon_core::checkpoint::Checkpoint;
use carbon_table::{
    Batch, Claim, Coverage, Slots, TableRows,
    coverage::{Extent, Proof, Removal, Span},
    status::Tally,
};

use crate::{
    commit::{
        derived::Derived,
        rivals::{self, NewRow},
        rows::{self, Share},
        undo::{self, Undo},
        writer::Writer,
    },
    counts::upkeep::Uncounted,
    db::{Bound, Db},
    error::Cause,
    feed::entries::NewEntries,
    held::coverage,
    schema::catalog,
};

/// What a store was opened for as a sink.
pub(crate) struct OpenClaim {
    pub(crate) claim: Claim,
    /// By identity, the position among the session's of each table that it or a batch has named.
    pub(crate) tables: HashMap<String, usize>,
}

impl OpenClaim {
    /// Declares the tables of `batch` that are new to it.
    pub(crate) fn declare_tables_of(
        &mut self,
        batch: &Batch,
        writer: &Writer,
    ) -> Result<(), Cause> {
        for TableRows { dataset, schema, .. } in batch.tables.iter() {
            if self.tables.contains_key(&schema.identity) {
                continue;
            }
            // Only a program's own table says by itself whose rows it holds.
            let is_claimed = self.claim.datasets.iter().any(|it| it.id.name == *dataset);
            if !is_claimed || schema.program.as_ref() != Some(dataset) {
                return Err(Cause::NotClaimed(schema.name.clone()));
            }
            self.tables.insert(schema.identity.clone(), writer.number_of(schema));
        }
        Ok(())
    }

    /// Writes the rows of `batch` in place of those that it replaces, and adds its coverage.
    pub(crate) fn write(
        &self,
        db: &mut dyn Db,
        tables: &[Bound],
        batch: &Batch,
        uncounted: &mut Uncounted,
    ) -> Result<Tally, Cause> {
        let extent = &batch.extent;
        let is_own =
            |removal: &Removal| extent.parts.iter().any(|it| it.id.name == removal.dataset);
        if extent.proof == Proof::Pruned {
            db.allow_long_statements()?;
        }
        let mut derived = Derived::start(db)?;
        // No one else adds to what we claim, so its removals can be known without the lock. Shards
        // then write their rows side by side.
        let held = coverage::spans(db)?;
        let removals = held.clone().add(extent)?.removals;
        prepare_rollups(db, &mut derived, &held, extent, &removals)?;
        let mut feed = NewEntries::start(db, extent.commit.and_then(|commit| commit.chain_tip))?;
        let unchanged = unchanged_blocks(&held, extent);
        let is_unchanged = |dataset: &str, slot| unchanged.contains(&(dataset, slot));
        for removal in removals.iter().filter(|it| is_own(it)) {
            if extent.proof != Proof::Pruned {
                feed.undo(db, removal, |slot| is_unchanged(&removal.dataset, slot))?;
            }
            remove(db, removal, &mut derived)?;
        }

        let mut tally = Tally::default();
        let is_beside_files = rows::has_loose_slots(db, extent.slots)?;
        for of_one in batch.tables.chunk_by(|a, b| a.dataset == b.dataset) {
            let dataset = &of_one[0].dataset;
            let mut rows = self.rows_of(of_one)?;
            let is_held = held.spans(dataset).iter().any(|span| span.slots.overlaps(extent.slots));
            if is_beside_files || (is_held && extent.proof == Proof::Unlinked) {
                rivals::settle(db, tables, dataset, extent, &mut rows, &mut derived)?;
            }
            let (losing, kept): (Vec<_>, Vec<_>) = rows.iter().partition(|it| it.gives_way);
            losing.iter().for_each(|it| tally.count(&tables[it.table].name, &[it.row]));
            let written = rows::write(db, tables, kept.iter().map(|it| (it.table, it.row)))?;
            if written.written > 0 {
                let new = kept.iter().filter(|it| !is_unchanged(dataset, it.row.slot));
                new.for_each(|it| feed.apply(&tables[it.table], it.row));
            }
            derived.note_written(&written, extent.slots);
            tally.absorb(written);
        }
        if extent.proof == Proof::Unlinked {
            rows::note_loose_slots(db, extent.blocks.iter().map(|block| block.slot))?;
        }

        let changes = coverage::change(db, |coverage| Ok(coverage.add(extent)?))?;
        remove_lost(db, changes.removals.iter().filter(|it| !is_own(it)), feed, &mut derived)?;
        derived.finish(db, uncounted)?;
        undo::settle(db, &changes.settled)?;
        Ok(tally)
    }

    pub(crate) fn undo(
        &self,
        db: &mut dyn Db,
        above: &Checkpoint,
        uncounted: &mut Uncounted,
    ) -> Result<(), Cause> {
        let mut derived = Derived::start(db)?;
        let changes = coverage::change(db, |coverage| Ok(self.claim.undo(coverage, above)))?;
        let feed = NewEntries::start(db, None)?;
        derived.rollups.watch(db, |dataset| slots_removed(&changes.removals, dataset))?;
        remove_lost(db, changes.removals.iter(), feed, &mut derived)?;
        derived.finish(db, uncounted)?;
        undo::settle(db, &changes.settled)
    }

    /// Account writes and statements are undone with the blocks of the first dataset.
    pub(crate) fn undoable(&self, db: &mut dyn Db) -> Result<Option<(String, Undo)>, Cause> {
        let Some(first) = self.claim.datasets.first() else { return Ok(None) };
        let coverage = coverage::spans(db)?;
        let spans = coverage.spans(&first.id.name).iter().filter(|span| !span.is_final);
        let undo = Undo::of_slots(spans.map(|span| span.slots.last));
        Ok(Some((undo::cursor_of_dataset(&first.id.name), undo)))
    }

    fn rows_of<'a>(&self, tables: &'a [TableRows]) -> Result<Vec<NewRow<'a>>, Cause> {
        let mut all = Vec::new();
        for TableRows { schema, rows, .. } in tables {
            let table = self.tables.get(&schema.identity);
            let &table = table.ok_or_else(|| Cause::NotClaimed(schema.name.clone()))?;
            all.extend(rows.iter().map(|row| NewRow { table, row, gives_way: false }));
        }
        Ok(all)
    }
}

/// Tells the rollups which rows are about to be pruned, and which to be written or removed.
fn prepare_rollups(
    db: &mut dyn Db,
    derived: &mut Derived,
    held: &Coverage,
    extent: &Extent,
    removals: &[Removal],
) -> Result<(), Cause> {
    let is_pruning = extent.proof == Proof::Pruned;
    for part in &extent.parts {
        if is_pruning {
            derived.rollups.prune(db, &part.id.name, extent.slots)?;
        } else {
            derived.rollups.refuse_pruned(held, &part.id.name, extent.slots)?;
        }
    }
    derived.rollups.watch(db, |dataset| {
        let removed = slots_removed(removals, dataset);
        match extent.parts.iter().any(|part| part.id.name == dataset) {
            true if is_pruning => {
                removed.iter().flat_map(|it| it.without([extent.slots])).collect()
            }
            true => [removed, vec![extent.slots]].concat(),
            false => removed,
        }
    })
}

fn slots_removed(removals: &[Removal], dataset: &str) -> Vec<Slots> {
    removals.iter().filter(|it| it.dataset == dataset).map(|it| it.slots).collect()
}

/// The blocks that `extent` reads just as they are held, each as its dataset and slot. Every start
/// reads those again that were not final, and the feed has told of them already.
fn unchanged_blocks<'a>(held: &Coverage, extent: &'a Extent) -> HashSet<(&'a str, u64)> {
    let mut unchanged = HashSet::new();
    for part in extent.parts.iter().filter(|_| !extent.is_reindex) {
        let Some(new) = extent.spans(part).pop() else { continue };
        let is_read_alike = |span: &&Span| {
            span.version == new.version
                && span.scope == new.scope
                && span.selections == new.selections
        };
        let unfinished = held.spans(&part.id.name).iter().filter(|span| !span.is_final);
        let blocks = unfinished.filter(is_read_alike).filter_map(|span| span.ends.last());
        let same = blocks.filter(|block| extent.blocks.contains(block));
        unchanged.extend(same.map(|block| (part.id.name.as_str(), block.slot)));
    }
    unchanged
}

/// Removes the rows of blocks that lost a fork, and ends the commit's entries in the feed.
fn remove_lost<'a>(
    db: &mut dyn Db,
    removals: impl Iterator<Item = &'a Removal>,
    mut feed: NewEntries,
    derived: &mut Derived,
) -> Result<(), Cause> {
    for removal in removals {
        feed.undo(db, removal, |_| false)?;
        remove(db, removal, derived)?;
    }
    feed.append(db)
}

fn remove(
    db: &mut dyn Db,
    Removal { dataset, slots, .. }: &Removal,
    derived: &mut Derived,
) -> Result<(), Cause> {
    let tables = catalog::tables_of(db, dataset)?;
    let shares = Vec::from_iter(tables.iter().map(|table| Share::of_dataset(table, dataset)));
    rows::remove(db, &shares, *slots, derived)
}
