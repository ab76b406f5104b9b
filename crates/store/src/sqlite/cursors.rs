//! Saving checkpoints, and keeping a cursor to one writer.

use std::collections::BTreeSet;

use carbon_core::{block::BlockId, checkpoint::Checkpoint, store::Cursor};
use rusqlite::{Connection, OptionalExtension, params};

use crate::error::Cause;

/// The right to move a cursor, until another writer takes it.
#[derive(Debug)]
pub(super) struct Lease {
    name: String,
    fence: i64,
}

impl Lease {
    pub(super) fn take(db: &Connection, cursor: &Cursor) -> Result<(Self, Checkpoint), Cause> {
        let name = cursor.name().to_owned();
        let checkpoint = checkpoint(db, &name)?;
        if checkpoint.tip().is_some() {
            let query = "SELECT fingerprint FROM carbon_cursors WHERE name = ?";
            let saved: String = db.query_row(query, [&name], |row| row.get(0))?;
            let additions = cursor.additions(&serde_json::from_str::<BTreeSet<_>>(&saved)?);
            if !additions.is_empty() {
                return Err(Cause::WouldLeaveHole {
                    cursor: name,
                    additions: additions.join(", "),
                });
            }
        }
        let fence = db.query_row(
            "INSERT INTO carbon_cursors (name, unfinalized, fingerprint, fence) VALUES (?1, '[]', ?2, 1)
             ON CONFLICT (name) DO UPDATE SET fingerprint = ?2, fence = fence + 1 RETURNING fence",
            [&name, &serde_json::to_string(cursor.fingerprint())?],
            |row| row.get(0),
        )?;
        Ok((Self { name, fence }, checkpoint))
    }

    pub(super) fn load(&self, db: &Connection) -> Result<Checkpoint, Cause> {
        let mut held =
            db.prepare_cached("SELECT 1 FROM carbon_cursors WHERE name = ? AND fence = ?")?;
        if !held.exists(params![self.name, self.fence])? {
            return Err(Cause::Fenced(self.name.clone()));
        }
        checkpoint(db, &self.name)
    }

    pub(super) fn save(&self, db: &Connection, checkpoint: &Checkpoint) -> Result<(), Cause> {
        let stored = |id: &BlockId| (id.slot, id.hash.to_string());
        let (root_slot, root_hash) = checkpoint.root().as_ref().map(stored).unzip();
        let unfinalized: Vec<_> = checkpoint.unfinalized().iter().map(stored).collect();
        let mut update = db.prepare_cached(
            "UPDATE carbon_cursors SET first_slot = ?, root_slot = ?, root_hash = ?, unfinalized = ?
             WHERE name = ? AND fence = ?",
        )?;
        let (first_slot, unfinalized) =
            (checkpoint.first_slot(), serde_json::to_string(&unfinalized)?);
        match update.execute(params![
            first_slot,
            root_slot,
            root_hash,
            unfinalized,
            self.name,
            self.fence
        ])? {
            0 => Err(Cause::Fenced(self.name.clone())),
            _ => Ok(()),
        }
    }
}

pub(super) fn checkpoint(db: &Connection, cursor: &str) -> Result<Checkpoint, Cause> {
    let query = "SELECT first_slot, root_slot, root_hash, unfinalized FROM carbon_cursors
        WHERE name = ? AND first_slot IS NOT NULL";
    let saved: Option<(u64, Option<u64>, Option<String>, String)> =
        db.query_row(query, [cursor], |row| row.try_into()).optional()?;
    let Some((first_slot, root_slot, root_hash, unfinalized)) = saved else {
        return Ok(Checkpoint::default());
    };
    let id = |(slot, hash): (u64, String)| {
        let hash =
            hash.parse().map_err(|_| Cause::Damaged(format!("{hash:?} is no block hash")))?;
        Ok::<_, Cause>(BlockId { slot, hash })
    };
    let unfinalized = serde_json::from_str::<Vec<_>>(&unfinalized)?.into_iter().map(id);
    let root = root_slot.zip(root_hash).map(id).transpose()?;
    Ok(Checkpoint::restore(first_slot, root, unfinalized.collect::<Result<_, _>>()?))
}
