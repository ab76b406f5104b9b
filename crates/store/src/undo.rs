//! The statements that undo each block that is not final.

use std::collections::BTreeMap;

use carbon_core::checkpoint::Checkpoint;

use crate::{
    Cell,
    db::{Db, list},
    error::Cause,
    own_tables::Sql,
};

/// One commit's inverses, oldest first, for each slot that may yet be undone.
#[derive(Default)]
pub(crate) struct Undo(BTreeMap<u64, Vec<Sql>>);

impl Undo {
    pub(crate) fn of(checkpoint: &Checkpoint) -> Self {
        Self(checkpoint.unfinalized().iter().map(|block| (block.slot, Vec::new())).collect())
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
    let (theirs, params) =
        ("FROM carbon_undo WHERE cursor = $1 AND slot >= $2", [cursor.into(), first_slot.into()]);
    for row in
        db.query(&format!("SELECT statements {theirs} ORDER BY slot DESC, position DESC"), &params)?
    {
        for Sql { text, params } in
            serde_json::from_str::<Vec<_>>(row[0].as_str())?.into_iter().rev()
        {
            db.execute(&text, &params)?;
        }
    }
    db.execute(&format!("DELETE {theirs}"), &params).map(drop)
}
