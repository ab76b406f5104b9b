//! Each program's last snapshot, and the slot up to which its tables have missed writes since.

use std::collections::BTreeMap;

use carbon_table::Cell;

use crate::{
    db::{self, Db},
    error::Cause,
};

/// An account writer declares it, so a database need not have it.
pub(crate) const STALE: &str = "carbon_stale_accounts";

/// Calls the tables of `program` stale, unless a snapshot has covered `slot`.
pub(crate) fn writes_missed(db: &mut dyn Db, program: &str, slot: u64) -> Result<(), Cause> {
    let note = format!(
        "INSERT INTO {STALE} AS held (program, slot) SELECT CAST($1 AS TEXT), CAST($2 AS BIGINT)
         WHERE NOT EXISTS (SELECT 1 FROM carbon_snapshots WHERE program = $1 AND slot >= $2)
         ON CONFLICT (program) DO UPDATE SET slot = $2 WHERE held.slot < $2"
    );
    db.execute(&note, &[program.into(), slot.into()]).map(drop)
}

pub(crate) fn snapshot_taken(db: &mut dyn Db, program: &str, slot: u64) -> Result<(), Cause> {
    let params = [program.into(), slot.into()];
    let note = "INSERT INTO carbon_snapshots AS held VALUES ($1, $2)
        ON CONFLICT (program) DO UPDATE SET slot = $2 WHERE held.slot < $2";
    db.execute(note, &params)?;
    db.execute(&format!("DELETE FROM {STALE} WHERE program = $1 AND slot <= $2"), &params).map(drop)
}

/// The slot of each program's last snapshot.
pub(crate) fn snapshots(db: &mut dyn Db) -> Result<BTreeMap<String, u64>, Cause> {
    slots_by_program(db, "carbon_snapshots")
}

/// The slot up to which each program's writes were missed.
pub(crate) fn missed_writes(db: &mut dyn Db) -> Result<BTreeMap<String, u64>, Cause> {
    if db::columns(db, STALE)?.is_empty() {
        return Ok(BTreeMap::new());
    }
    slots_by_program(db, STALE)
}

fn slots_by_program(db: &mut dyn Db, table: &str) -> Result<BTreeMap<String, u64>, Cause> {
    let rows = db.query(&format!("SELECT program, slot FROM {table}"), &[])?;
    let entry = |row: &Vec<Cell>| match &row[..] {
        [program, slot] => Some((program.as_str().to_owned(), slot.number()?)),
        _ => None,
    };
    Ok(rows.iter().filter_map(entry).collect())
}
