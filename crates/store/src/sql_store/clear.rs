//! Emptying a database in place.

use crate::{
    db::{self, Access, Db, Patience, quoted},
    error::{Cause, StoreError},
    held::coverage,
    schema::{catalog, format},
    sql_store::SqlStore,
};

/// What says which tables and rows there are.
const RECORDS: [&str; 18] = [
    "carbon_tables",
    "carbon_columns",
    "carbon_amounts",
    "carbon_cursors",
    "carbon_loose_slots",
    "carbon_undo",
    "carbon_snapshots",
    "carbon_datasets",
    "carbon_dataset_tables",
    "carbon_coverage",
    "carbon_selections",
    "carbon_slot_times",
    "carbon_claims",
    "carbon_feed",
    "carbon_webhooks",
    "carbon_counts",
    "carbon_rollups",
    "carbon_rollup_groups",
];

impl SqlStore {
    /// Drops every table that Carbon has made in the database, and forgets its chain and all that it
    /// held, in one transaction. Readers may stay connected. Its id and users' views stay.
    ///
    /// # Errors
    ///
    /// Fails unless it is of this release's format, or if PostgreSQL has a user's view of one of them.
    pub fn clear(&self) -> Result<(), StoreError> {
        let connection = self.target.connect(Access::Write, Patience::new(self.timeout));
        let cleared = connection.and_then(|mut db| db::write(&mut *db, clear));
        cleared.map_err(|cause| self.target.failure(cause))
    }
}

fn clear(db: &mut dyn Db) -> Result<(), Cause> {
    if format::version(db)? != Some(format::FORMAT_VERSION) {
        return Err(Cause::Refused(
            "only a database of this release's format can be cleared".into(),
        ));
    }
    db.allow_long_statements()?;
    db.batch(db.dialect().lock_schema)?;
    coverage::lock(db)?;
    for view in catalog::own_views(db)? {
        db.batch(&format!("DROP VIEW IF EXISTS {}", quoted(&view)))?;
    }
    for table in db::texts(db, "SELECT name FROM carbon_tables", &[])? {
        db.batch(&format!("DROP TABLE IF EXISTS {}", quoted(&table)))?;
    }
    RECORDS.iter().try_for_each(|table| db.batch(&format!("DELETE FROM {table}")))?;
    db.batch("UPDATE carbon_database SET genesis_hash = NULL")?;
    // The feed then lacks an entry, which tells each subscriber to start again.
    db.batch("UPDATE carbon_feed_end SET position = position + 1, last_live_slot = NULL")
}
