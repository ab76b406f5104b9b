//! The part of a commit that is about an indexer's batch.

use std::collections::HashMap;

use carbon_core::checkpoint::Checkpoint;
use carbon_table::{
    Batch, Claim, TableRows,
    coverage::{Proof, Removal},
};

use crate::{
    commit::{
        rivals::{self, NewRow},
        rows::{self, Share},
        undo::{self, Undo},
        writer::Writer,
    },
    counts::Tally,
    db::{Bound, Db},
    error::Cause,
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
    ) -> Result<Tally, Cause> {
        let extent = &batch.extent;
        let is_own =
            |removal: &Removal| extent.parts.iter().any(|it| it.id.name == removal.dataset);
        if extent.proof == Proof::Pruned {
            db.allow_long_statements()?;
        }
        // No one else adds to what we claim, so its removals can be known without the lock. Shards
        // then write their rows side by side.
        let held = coverage::spans(db)?;
        let own_removals = held.clone().add(extent)?.removals;
        remove(db, own_removals.iter().filter(|it| is_own(it)))?;

        let mut tally = Tally::default();
        let is_beside_files = rows::has_loose_slots(db, extent.slots)?;
        for of_one in batch.tables.chunk_by(|a, b| a.dataset == b.dataset) {
            let dataset = &of_one[0].dataset;
            let mut rows = self.rows_of(of_one)?;
            let is_held = held.spans(dataset).iter().any(|span| span.slots.overlaps(extent.slots));
            if is_beside_files || (is_held && extent.proof == Proof::Unlinked) {
                rivals::settle(db, tables, dataset, extent, &mut rows)?;
            }
            let (losing, kept): (Vec<_>, Vec<_>) = rows.iter().partition(|it| it.gives_way);
            losing.iter().for_each(|it| tally.count(&tables[it.table].name, &[it.row]));
            tally.absorb(rows::write(db, tables, kept.iter().map(|it| (it.table, it.row)))?);
        }
        if extent.proof == Proof::Unlinked {
            rows::note_loose_slots(db, extent.blocks.iter().map(|block| block.slot))?;
        }

        let changes = coverage::change(db, |coverage| Ok(coverage.add(extent)?))?;
        remove(db, changes.removals.iter().filter(|it| !is_own(it)))?;
        undo::settle(db, &changes.settled)?;
        Ok(tally)
    }

    pub(crate) fn undo(&self, db: &mut dyn Db, above: &Checkpoint) -> Result<(), Cause> {
        let changes = coverage::change(db, |coverage| Ok(self.claim.undo(coverage, above)))?;
        remove(db, changes.removals.iter())?;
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

fn remove<'a>(db: &mut dyn Db, removals: impl Iterator<Item = &'a Removal>) -> Result<(), Cause> {
    for Removal { dataset, slots, .. } in removals {
        let tables = catalog::tables_of(db, dataset)?;
        let shares = Vec::from_iter(tables.iter().map(|table| Share::of_dataset(table, dataset)));
        rows::remove(db, &shares, *slots)?;
    }
    Ok(())
}
