//! Each program's last snapshot, and the slot up to which its tables have missed writes since.

use std::collections::BTreeMap;

use crate::{
    AccountsStatus,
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

pub(crate) fn read(db: &mut dyn Db) -> Result<BTreeMap<String, AccountsStatus>, Cause> {
    let mut programs = BTreeMap::<_, AccountsStatus>::new();
    for (program, slot) in snapshots(db)? {
        programs.entry(program).or_default().snapshot_slot = Some(slot);
    }
    if !db::columns(db, STALE)?.is_empty() {
        for (program, slot) in slots_by_program(db, STALE)? {
            let status = programs.entry(program).or_default();
            status.stale_up_to = Some(slot).filter(|&slot| Some(slot) > status.snapshot_slot);
        }
    }
    Ok(programs)
}

fn slots_by_program(db: &mut dyn Db, table: &str) -> Result<BTreeMap<String, u64>, Cause> {
    let rows = db.query(&format!("SELECT program, slot FROM {table}"), &[])?;
    let entry = |row: &Vec<crate::Cell>| match &row[..] {
        [program, slot] => Some((program.as_str().to_owned(), slot.number()?)),
        _ => None,
    };
    Ok(rows.iter().filter_map(entry).collect())
}
