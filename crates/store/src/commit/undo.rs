//! The statements that undo each block that is not final.

use std::collections::BTreeMap;

use carbon_core::checkpoint::Checkpoint;
use carbon_table::{
    Cell,
    coverage::{Fate, Settled},
};

use crate::{
    db::{self, Db, Sql, list},
    error::Cause,
    held::cursors,
};

/// One commit's inverses, oldest first, for each slot that may yet be undone.
#[derive(Default)]
pub(crate) struct Undo(BTreeMap<u64, Vec<Sql>>);

impl Undo {
    pub(crate) fn of(checkpoint: &Checkpoint) -> Self {
        Self::of_slots(checkpoint.unfinalized().iter().map(|block| block.slot))
    }

    pub(crate) fn of_slots(slots: impl Iterator<Item = u64>) -> Self {
        Self(slots.map(|slot| (slot, Vec::new())).collect())
    }

    /// Where the inverses of `slot` go, unless it is final.
    pub(crate) fn at(&mut self, slot: u64) -> Option<&mut Vec<Sql>> {
        self.0.get_mut(&slot)
    }

    /// The oldest slot that this or any other writer may yet undo.
    pub(crate) fn oldest_slot_of_any_cursor(&self, db: &mut dyn Db) -> Result<Option<u64>, Cause> {
        let stored = db.query("SELECT min(slot) FROM carbon_undo", &[])?.concat();
        Ok(stored.iter().filter_map(Cell::number).chain(self.oldest_slot()).min())
    }

    fn oldest_slot(&self) -> Option<u64> {
        self.0.keys().next().copied()
    }

    /// Also forgets those of blocks that have become final.
    pub(crate) fn save(self, db: &mut dyn Db, cursor: &str) -> Result<(), Cause> {
        let oldest = self.oldest_slot().map_or(i64::MAX.into(), Into::into);
        db.execute(
            "DELETE FROM carbon_undo WHERE cursor = $1 AND slot < $2",
            &[cursor.into(), oldest],
        )?;
        for (slot, inverses) in self.0.into_iter().filter(|it| !it.1.is_empty()) {
            db.execute(
                "INSERT INTO carbon_undo VALUES ($1, $2, (SELECT count(*) FROM carbon_undo WHERE cursor = $1 AND slot = $2), $3)",
                &[cursor.into(), slot.into(), list(inverses)],
            )?;
        }
        Ok(())
    }
}

/// Runs the inverses from `first_slot` on, newest first.
pub(crate) fn run(db: &mut dyn Db, cursor: &str, first_slot: u64) -> Result<(), Cause> {
    let theirs = "FROM carbon_undo WHERE cursor = $1 AND slot >= $2";
    let params = [cursor.into(), first_slot.into()];
    let newest_first = format!("SELECT statements {theirs} ORDER BY slot DESC, position DESC");
    for statements in db::texts(db, &newest_first, &params)? {
        for Sql { text, params } in serde_json::from_str::<Vec<_>>(&statements)?.into_iter().rev() {
            db.execute(&text, &params)?;
        }
    }
    db.execute(&format!("DELETE {theirs}"), &params).map(drop)
}

/// What stands for a cursor's name in the inverses of an indexer whose first dataset this is.
pub(crate) fn cursor_of_dataset(dataset: &str) -> String {
    format!("dataset {dataset}")
}

/// Runs the inverses of the lost blocks among `settled`, and forgets those of the final ones. A
/// cursor's count too if it holds the very block, as one that format 1 left may.
pub(crate) fn settle(db: &mut dyn Db, settled: &[Settled]) -> Result<(), Cause> {
    if settled.is_empty() {
        return Ok(());
    }
    for cursor in db::texts(db, "SELECT DISTINCT cursor FROM carbon_undo", &[])? {
        let checkpoint = cursors::checkpoint(db, &cursor)?;
        let slots_that_are = |fate| {
            let is_theirs = |it: &&Settled| {
                cursor == cursor_of_dataset(&it.dataset)
                    || checkpoint.unfinalized().contains(&it.block)
            };
            settled
                .iter()
                .filter(is_theirs)
                .filter(move |it| it.fate == fate)
                .map(|it| it.block.slot)
        };
        if let Some(first_lost) = slots_that_are(Fate::Lost).min() {
            run(db, &cursor, first_lost)?;
        }
        if let Some(last_final) = slots_that_are(Fate::Final).max() {
            let forget = "DELETE FROM carbon_undo WHERE cursor = $1 AND slot <= $2";
            db.execute(forget, &[(&cursor).into(), last_final.into()])?;
        }
    }
    Ok(())
}
