//! Saving checkpoints, and keeping a cursor to one writer.

use std::{collections::BTreeSet, time::SystemTime};

use carbon_core::{block::BlockId, checkpoint::Checkpoint, store::Cursor};
use carbon_table::{Cell, Slots, coverage::CommitNote};

use crate::{
    db::{self, Db, list},
    error::Cause,
    held::labels::Label,
};

/// The right to move a cursor, until another writer takes it.
#[derive(Debug)]
pub(crate) struct Lease {
    pub(crate) name: String,
    fence: Cell,
}

impl Lease {
    /// With account tables, a new owner leaves no hole: they hold no history.
    pub(crate) fn take(
        db: &mut dyn Db,
        cursor: &Cursor,
        has_account_tables: bool,
    ) -> Result<(Self, Checkpoint), Cause> {
        db::evict(db, "carbon_cursors WHERE name = $1", &[cursor.name().into()])?;
        let lease = Self::fence(db, cursor.name())?;
        let checkpoint = checkpoint(db, &lease.name)?;
        // A shard that has been joined.
        if checkpoint.first_slot().is_none() && end_slot(db, &lease.name)?.is_some() {
            return Err(Cause::Fenced(lease.name));
        }
        let mut additions = cursor.additions(&fingerprint(db, &lease.name)?);
        additions.retain(|label| !(has_account_tables && Label::of(label) == Label::Owner));
        if checkpoint.tip().is_some() && !additions.is_empty() {
            return Err(Cause::WouldLeaveHole {
                cursor: lease.name,
                additions: additions.join(", "),
            });
        }
        lease.set_fingerprint(db, cursor.fingerprint())?;
        Ok((lease, checkpoint))
    }

    /// This waits for any commit of the earlier writer, so what is read after it is final.
    pub(crate) fn fence(db: &mut dyn Db, name: &str) -> Result<Self, Cause> {
        let take = "INSERT INTO carbon_cursors AS held (name, unfinalized, fingerprint, fence) VALUES ($1, '[]', '[]', 1)
            ON CONFLICT (name) DO UPDATE SET fence = held.fence + 1 RETURNING fence";
        let fence = db.query(take, &[name.into()])?.concat().pop().unwrap_or(Cell::Null);
        Ok(Self { name: name.into(), fence })
    }

    pub(crate) fn set_fingerprint(
        &self,
        db: &mut dyn Db,
        labels: &BTreeSet<String>,
    ) -> Result<(), Cause> {
        self.update(db, "fingerprint = $3", [list(labels)])
    }

    /// Locks the cursor for this transaction, and returns its checkpoint.
    pub(crate) fn load(&self, db: &mut dyn Db) -> Result<Checkpoint, Cause> {
        self.update(db, "fence = fence", [])?;
        checkpoint(db, &self.name)
    }

    pub(crate) fn save(
        &self,
        db: &mut dyn Db,
        checkpoint: &Checkpoint,
        chain_tip: Option<u64>,
    ) -> Result<(), Cause> {
        let stored = |id: &BlockId| (id.slot, id.hash.to_string());
        let (root_slot, root_hash) = checkpoint.root().as_ref().map(stored).unzip();
        let (base_slot, base_hash) = checkpoint.base().as_ref().map(stored).unzip();
        let unfinalized = list(checkpoint.unfinalized().iter().map(stored));
        self.update(
            db,
            "first_slot = $3, root_slot = $4, root_hash = $5, unfinalized = $6, chain_tip = $7, committed_at = $8,
             base_slot = $9, base_hash = $10",
            [checkpoint.first_slot().into(), root_slot.into(), root_hash.into(), unfinalized, chain_tip.into(), now().into(), base_slot.into(), base_hash.into()],
        )
    }

    pub(crate) fn update<const N: usize>(
        &self,
        db: &mut dyn Db,
        assignments: &str,
        values: [Cell; N],
    ) -> Result<(), Cause> {
        let sql = format!("UPDATE carbon_cursors SET {assignments} WHERE name = $1 AND fence = $2");
        match db
            .execute(&sql, &[&[(&self.name).into(), self.fence.clone()][..], &values].concat())?
        {
            0 => Err(Cause::Fenced(self.name.clone())),
            _ => Ok(()),
        }
    }
}

/// The Unix time.
pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

pub(crate) fn fingerprint(db: &mut dyn Db, cursor: &str) -> Result<BTreeSet<String>, Cause> {
    let select = "SELECT fingerprint FROM carbon_cursors WHERE name = $1";
    let labels = db::texts(db, select, &[cursor.into()])?.pop();
    Ok(serde_json::from_str(labels.as_deref().unwrap_or("[]"))?)
}

/// The slot up to which a finished shard, or those that were joined, proved that no block follows.
pub(crate) fn end_slot(db: &mut dyn Db, cursor: &str) -> Result<Option<u64>, Cause> {
    let select = "SELECT end_slot FROM carbon_cursors WHERE name = $1";
    Ok(db::select(db, select, &[cursor.into()])?.pop().and_then(|[slot]| slot.number()))
}

pub(crate) fn checkpoint(db: &mut dyn Db, cursor: &str) -> Result<Checkpoint, Cause> {
    let select = "SELECT first_slot, root_slot, root_hash, unfinalized, base_slot, base_hash
        FROM carbon_cursors WHERE name = $1";
    let Some([first_slot, root_slot, root_hash, unfinalized, base_slot, base_hash]) =
        db::select(db, select, &[cursor.into()])?.pop()
    else {
        return Ok(Checkpoint::default());
    };
    let Some(first_slot) = first_slot.number() else { return Ok(Checkpoint::default()) };
    let root = root_slot.number().map(|slot| block_id(slot, root_hash.as_str())).transpose()?;
    let base = base_slot.number().map(|slot| block_id(slot, base_hash.as_str())).transpose()?;
    let unfinalized: Vec<(u64, String)> = serde_json::from_str(unfinalized.as_str())?;
    let unfinalized = unfinalized.iter().map(|(slot, hash)| block_id(*slot, hash));
    Ok(Checkpoint::restore(first_slot, root, unfinalized.collect::<Result<_, _>>()?)
        .with_base(base))
}

/// A cursor that has a block.
pub(crate) struct StoredCursor {
    pub(crate) name: String,
    /// From its first slot to its newest block, or to the end of its shards if that is later.
    pub(crate) slots: Slots,
    pub(crate) checkpoint: Checkpoint,
    pub(crate) fingerprint: BTreeSet<String>,
    pub(crate) commit: Option<CommitNote>,
}

/// In the order of their first slots.
pub(crate) fn all(db: &mut dyn Db) -> Result<Vec<StoredCursor>, Cause> {
    let select = "SELECT name, chain_tip, committed_at, end_slot FROM carbon_cursors
        WHERE first_slot IS NOT NULL ORDER BY first_slot, name";
    let mut cursors = Vec::new();
    for [name, chain_tip, committed_at, end_slot] in db::select(db, select, &[])? {
        let name = name.as_str();
        let checkpoint = checkpoint(db, name)?;
        let last_slot = checkpoint.tip().map(|tip| tip.slot.max(end_slot.number().unwrap_or(0)));
        let ends = checkpoint.first_slot().zip(last_slot);
        let Some(slots) = ends.and_then(|(first, last)| Slots::new(first, last)) else { continue };
        let chain_tip = chain_tip.number();
        cursors.push(StoredCursor {
            name: name.into(),
            slots,
            checkpoint,
            fingerprint: fingerprint(db, name)?,
            commit: committed_at.number().map(|time| CommitNote { time, chain_tip }),
        });
    }
    Ok(cursors)
}

fn block_id(slot: u64, hash: &str) -> Result<BlockId, Cause> {
    let hash = hash.parse().map_err(|_| Cause::Damaged(format!("{hash:?} is no block hash")))?;
    Ok(BlockId { slot, hash })
}
