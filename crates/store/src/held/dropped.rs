//! Tables and columns that a user has dropped, and what is no longer held for that.

use carbon_datasets::{TRUNCATED_LOGS, UNDECODED};
use carbon_table::{Cell, Coverage};

use crate::{
    db::{self, Db, list},
    error::Cause,
    held::{coverage, cursors, labels::Label},
    schema::format::FORMAT_VERSION,
};

/// A table that is gone, or that has lost a column.
pub(crate) struct Damaged {
    identity: String,
    name: String,
    /// The datasets that had rows in it.
    datasets: Vec<String>,
}

/// The programs that have lost a whole table of calls or events, and so their past.
pub(crate) fn programs_with_dropped_tables(db: &mut dyn Db) -> Result<Vec<String>, Cause> {
    let select = format!(
        "SELECT DISTINCT program FROM carbon_tables
         WHERE program IS NOT NULL AND key_length = 4 AND name NOT IN ({})",
        db.dialect().relations
    );
    db::texts(db, &select, &[])
}

/// In format 1, every program of `coverage` has rows in the shared tables.
pub(crate) fn find(
    db: &mut dyn Db,
    format: u32,
    coverage: &Coverage,
) -> Result<Vec<Damaged>, Cause> {
    let select = format!(
        "SELECT identity, name, program FROM carbon_tables WHERE name IN (SELECT table_name FROM ({}) AS lost)",
        lost_columns(db)
    );
    let mut damaged = Vec::new();
    for [identity, name, program] in db::select(db, &select, &[])? {
        let is_shared = [UNDECODED, TRUNCATED_LOGS].contains(&identity.as_str());
        let mut datasets = match format {
            1 if is_shared => coverage.datasets().map(Into::into).collect(),
            1 => Vec::new(),
            _ => {
                let select = "SELECT dataset FROM carbon_dataset_tables WHERE identity = $1";
                db::texts(db, select, std::slice::from_ref(&identity))?
            }
        };
        let has_calls = "SELECT program FROM carbon_tables WHERE identity = $1 AND key_length = 4";
        if program != Cell::Null {
            datasets.extend(db::texts(db, has_calls, std::slice::from_ref(&identity))?);
        }
        let [identity, name] = [identity, name].map(|it| it.as_str().to_owned());
        damaged.push(Damaged { identity, name, datasets });
    }
    Ok(damaged)
}

impl Damaged {
    pub(crate) fn take_out_of(&self, coverage: &mut Coverage) {
        self.datasets.iter().for_each(|dataset| coverage.forget_table(dataset, &self.identity));
    }
}

/// Makes sure that nothing claims what was dropped, which is then made anew. Returns the names of
/// the damaged tables.
pub(crate) fn forget(db: &mut dyn Db) -> Result<Vec<String>, Cause> {
    let damaged = find(db, FORMAT_VERSION, &Coverage::default())?;
    if damaged.is_empty() {
        return Ok(Vec::new());
    }
    for table in damaged.iter().filter(|table| !table.datasets.is_empty()) {
        log::warn!(
            "{} or a column of it was dropped, so its past must be indexed again",
            table.name
        );
    }
    coverage::change(db, |coverage| {
        damaged.iter().for_each(|table| table.take_out_of(coverage));
        Ok(())
    })?;

    let programs = programs_with_dropped_tables(db)?;
    let is_lost = |label: &str| programs.iter().any(|it| Label::of(label) == Label::Program(it));
    for cursor in db::texts(db, "SELECT name FROM carbon_cursors", &[])? {
        let mut labels = cursors::fingerprint(db, &cursor)?;
        labels.retain(|label| !is_lost(label));
        let update = "UPDATE carbon_cursors SET fingerprint = $1 WHERE name = $2";
        db.execute(update, &[list(labels), cursor.into()])?;
    }
    db.batch(&format!(
        "DELETE FROM carbon_columns WHERE (table_name, name) IN (SELECT * FROM ({}) AS lost);
         DELETE FROM carbon_tables WHERE name NOT IN ({})",
        lost_columns(db),
        db.dialect().relations
    ))?;
    Ok(damaged.into_iter().map(|table| table.name).collect())
}

/// Selects the `table_name` and `name` of each column that is recorded, and is not there.
fn lost_columns(db: &dyn Db) -> String {
    format!("SELECT table_name, name FROM carbon_columns EXCEPT {}", db.dialect().all_columns)
}
