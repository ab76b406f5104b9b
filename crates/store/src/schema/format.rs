//! The format's version, and the steps from each to the next.

use crate::{
    db::{self, Db, columns},
    error::Cause,
};

/// The version of the stored format that this release writes.
pub const FORMAT_VERSION: u32 = STEPS.len() as u32;

/// Step `n` makes version `n + 1`, in SQL that every store accepts. A released step never changes.
const STEPS: [&str; 2] = [FORMAT_1, FORMAT_2];

const FORMAT_1: &str = "
    CREATE TABLE carbon_format (version BIGINT NOT NULL);
    INSERT INTO carbon_format VALUES (0);
    CREATE TABLE carbon_tables (
        identity TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, program TEXT, key_length BIGINT NOT NULL,
        view_name TEXT
    );
    CREATE TABLE carbon_columns (
        table_name TEXT NOT NULL, identity TEXT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL,
        position BIGINT NOT NULL, PRIMARY KEY (table_name, identity)
    );
    CREATE TABLE carbon_cursors (
        name TEXT PRIMARY KEY, first_slot BIGINT, root_slot BIGINT, root_hash TEXT,
        unfinalized TEXT NOT NULL, fingerprint TEXT NOT NULL, fence BIGINT NOT NULL,
        chain_tip BIGINT, committed_at BIGINT, base_slot BIGINT, base_hash TEXT, end_slot BIGINT
    );
    CREATE TABLE carbon_loose_slots (slot BIGINT PRIMARY KEY);
    CREATE TABLE carbon_undo (
        cursor TEXT NOT NULL, slot BIGINT NOT NULL, position BIGINT NOT NULL, statements TEXT NOT NULL,
        PRIMARY KEY (cursor, slot, position)
    );
    CREATE TABLE carbon_snapshots (program TEXT PRIMARY KEY, slot BIGINT NOT NULL);
    CREATE TABLE carbon_commits (writer TEXT PRIMARY KEY, number BIGINT NOT NULL, committed_at BIGINT NOT NULL);
";

const FORMAT_2: &str = "
    CREATE TABLE carbon_database (id TEXT NOT NULL, genesis_hash TEXT);
    CREATE TABLE carbon_datasets (name TEXT PRIMARY KEY, title TEXT NOT NULL);
    CREATE TABLE carbon_dataset_tables (
        dataset TEXT NOT NULL, identity TEXT NOT NULL, writer_column TEXT, shares_keys BIGINT NOT NULL,
        PRIMARY KEY (dataset, identity)
    );
    CREATE TABLE carbon_coverage (
        dataset TEXT NOT NULL, first_slot BIGINT NOT NULL, last_slot BIGINT NOT NULL, span TEXT NOT NULL,
        PRIMARY KEY (dataset, first_slot)
    );
    CREATE TABLE carbon_selections (id TEXT PRIMARY KEY, lists TEXT NOT NULL);
    CREATE TABLE carbon_slot_times (by_time BIGINT PRIMARY KEY, slot BIGINT NOT NULL);
    CREATE TABLE carbon_claims (
        writer TEXT NOT NULL, dataset TEXT NOT NULL, first_slot BIGINT NOT NULL, last_slot BIGINT NOT NULL,
        renewed_at BIGINT NOT NULL, PRIMARY KEY (writer, dataset, first_slot)
    );
    CREATE TABLE carbon_feed (
        position BIGINT NOT NULL, table_name TEXT NOT NULL, slot BIGINT NOT NULL, made_at BIGINT NOT NULL,
        rows TEXT, PRIMARY KEY (position, table_name)
    );
    CREATE TABLE carbon_feed_end (position BIGINT NOT NULL, last_live_slot BIGINT);
    INSERT INTO carbon_feed_end VALUES (0, NULL);
    CREATE TABLE carbon_webhooks (
        name TEXT PRIMARY KEY, tables TEXT NOT NULL, first_slot BIGINT NOT NULL, position BIGINT NOT NULL,
        holder TEXT, seen_at BIGINT NOT NULL, last_error TEXT
    );
    CREATE TABLE carbon_amounts (
        table_name TEXT NOT NULL, name TEXT NOT NULL, decimals TEXT NOT NULL, PRIMARY KEY (table_name, name)
    );
    CREATE TABLE carbon_counts (
        table_name TEXT NOT NULL, first_slot BIGINT NOT NULL, last_slot BIGINT NOT NULL, chunk TEXT NOT NULL,
        times TEXT NOT NULL, PRIMARY KEY (table_name, last_slot)
    );
    CREATE TABLE carbon_rollups (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE carbon_rollup_groups (
        rollup TEXT NOT NULL, group_id TEXT NOT NULL, totals TEXT NOT NULL, PRIMARY KEY (rollup, group_id)
    );
";

/// The database's format, or `None` if it has no Carbon tables.
pub(crate) fn version(db: &mut dyn Db) -> Result<Option<u32>, Cause> {
    if columns(db, "carbon_format")?.is_empty() {
        return Ok(None);
    }
    let rows = db::select(db, "SELECT version FROM carbon_format", &[])?;
    match rows.first().and_then(|[version]| version.number()?.try_into().ok()) {
        Some(held) if held > FORMAT_VERSION => Err(Cause::TooNew { held, known: FORMAT_VERSION }),
        None => Err(Cause::Damaged("carbon_format holds no version".into())),
        version => Ok(version),
    }
}

/// Makes the tables that this release's format adds, within the caller's transaction.
pub(crate) fn add_tables(db: &mut dyn Db) -> Result<(), Cause> {
    apply(db, &STEPS)
}

fn apply(db: &mut dyn Db, steps: &[&str]) -> Result<(), Cause> {
    let held = version(db)?.unwrap_or(0);
    for (step, reached) in steps.iter().zip(1_u32..).filter(|it| it.1 > held) {
        db.batch(step)?;
        db.execute("UPDATE carbon_format SET version = $1", &[reached.into()])?;
    }
    Ok(())
}

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use super::*;
    use crate::db::{Access, Patience, Target, write};

    #[test]
    fn only_the_missing_steps_run_and_a_failed_one_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let patience = Patience::new(std::time::Duration::MAX);
        let db = &mut *Target(folder.path().join("db")).connect(Access::Create, patience).unwrap();
        write(db, add_tables).unwrap();
        let adds = "INSERT INTO carbon_loose_slots VALUES (7)";
        assert!(write(db, |db| apply(db, &[&STEPS[..], &[adds, "not SQL"]].concat())).is_err());
        assert_eq!(version(db).unwrap(), Some(FORMAT_VERSION));
        write(db, |db| apply(db, &[&STEPS[..], &[adds]].concat())).unwrap();
        assert_eq!(db.query("SELECT slot FROM carbon_loose_slots", &[]).unwrap().len(), 1);
        assert!(
            matches!(version(db), Err(Cause::TooNew { held, .. }) if held == FORMAT_VERSION + 1)
        );
    }
}
