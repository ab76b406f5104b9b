//! What the database records of each rollup, so that every writer keeps it, whatever its config.

use carbon_table::{Coverage, Slots};
use serde::{Deserialize, Serialize};

use crate::{
    db::{self, Db},
    error::Cause,
    rollups::definition::Rollup,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(crate) rollup: Rollup,
    /// The dataset whose table it reads.
    pub(super) dataset: String,
    /// How many rows its table has.
    pub(crate) groups: u64,
    /// The slots whose rows it counts as not final.
    pub(super) open_slots: Vec<Slots>,
    /// No row that it has counted was pruned outside these.
    pub(super) pruned_slots: Option<Slots>,
    /// Whether its source has lost rows behind its back, so that it must read them all again.
    pub(super) is_stale: bool,
}

impl Record {
    pub(crate) fn all(db: &mut dyn Db) -> Result<Vec<Self>, Cause> {
        let records = db::texts(db, "SELECT record FROM carbon_rollups ORDER BY name", &[])?;
        Ok(records.iter().map(|it| serde_json::from_str(it)).collect::<Result<_, _>>()?)
    }

    pub(super) fn save(&self, db: &mut dyn Db) -> Result<(), Cause> {
        let upsert = "INSERT INTO carbon_rollups VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = $2";
        let row = [(&self.rollup.name).into(), serde_json::to_string(self)?.into()];
        db.execute(upsert, &row).map(drop)
    }

    /// Deletes it with its totals.
    pub(super) fn delete(&self, db: &mut dyn Db) -> Result<(), Cause> {
        let name = [(&self.rollup.name).into()];
        db.allow_long_statements()?;
        db.execute("DELETE FROM carbon_rollup_groups WHERE rollup = $1", &name)?;
        db.execute("DELETE FROM carbon_rollups WHERE name = $1", &name).map(drop)
    }

    /// The slots of its dataset that are not final in `coverage`.
    pub(super) fn open_slots_in(&self, coverage: &Coverage) -> Vec<Slots> {
        let spans = coverage.spans(&self.dataset).iter();
        Slots::union(spans.filter(|span| !span.is_final).map(|span| span.slots))
    }
}
