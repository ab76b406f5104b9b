//! What is worked out from rows, and so changes in their transaction: rollups, and counts.

use carbon_table::{Slots, status::Tally};

use crate::{
    counts::upkeep::{self as counts, Changes, Uncounted},
    db::Db,
    error::Cause,
    held::coverage,
    rollups::{define, upkeep::Upkeep},
};

/// Whatever writes or deletes rows of slots does so between [`start`](Self::start) and
/// [`finish`](Self::finish).
pub(crate) struct Derived {
    pub(crate) rollups: Upkeep,
    changes: Changes,
}

impl Derived {
    pub(crate) fn start(db: &mut dyn Db) -> Result<Self, Cause> {
        Ok(Self { rollups: Upkeep::start(db)?, changes: Changes::default() })
    }

    /// Runs `work`, which may change any dataset's rows in `slots`, and says in which tables it did.
    pub(crate) fn around<T>(
        db: &mut dyn Db,
        slots: Slots,
        uncounted: &mut Uncounted,
        work: impl FnOnce(&mut dyn Db, &mut Self) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let mut derived = Self::start(db)?;
        derived.rollups.watch(db, |_| vec![slots])?;
        let outcome = work(db, &mut derived)?;
        derived.finish(db, uncounted)?;
        Ok(outcome)
    }

    pub(crate) fn note_written(&mut self, tally: &Tally, slots: Slots) {
        for (table, counts) in &tally.tables {
            self.changes.note(table, slots, counts.rows);
        }
    }

    pub(crate) fn note_deleted(&mut self, table: &str, slots: Slots) {
        self.changes.note(table, slots, 0);
    }

    /// Other writers wait from now until the transaction ends.
    pub(crate) fn finish(self, db: &mut dyn Db, uncounted: &mut Uncounted) -> Result<(), Cause> {
        coverage::lock(db)?;
        self.rollups.finish(db)?;
        self.changes.apply(db, uncounted)
    }
}

/// Forgets what was worked out from the tables that have been dropped, or have lost a column.
pub(crate) fn forget(db: &mut dyn Db, damaged: &[String]) -> Result<(), Cause> {
    if damaged.is_empty() {
        return Ok(());
    }
    counts::forget(db, damaged)?;
    define::forget_damaged(db, damaged)
}
