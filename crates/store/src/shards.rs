//! Ranges that are filled side by side, each under its own cursor, and then joined into one.

use std::{collections::BTreeMap, ops::RangeInclusive};

use carbon_core::{block::BlockId, checkpoint::Checkpoint, error::CarbonResult, store::Cursor};

use crate::{
    SqlStore,
    cursors::{self, Lease},
    db::{self, Db},
    error::Cause,
};

/// How far the shards of one cursor have come.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shards {
    /// The first slot that the cursor itself does not hold.
    pub next_slot: u64,
    /// The shards that have been started and not yet joined, by first slot.
    pub started: BTreeMap<u64, ShardStatus>,
}

/// How far one shard has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ShardStatus {
    /// The end of its range.
    pub last_slot: u64,
    /// Its newest block.
    pub reached: Option<u64>,
    /// Whether its whole range is stored.
    pub is_finished: bool,
}

impl Shards {
    /// The name of the cursor under which `slots` are filled for `cursor`.
    pub fn cursor_name(cursor: &str, slots: &RangeInclusive<u64>) -> String {
        format!("{}{}-{}", prefix(cursor), slots.start(), slots.end())
    }

    /// Whether the shard of `slots` is stored, joined or not.
    pub fn holds(&self, slots: &RangeInclusive<u64>) -> bool {
        let own = self.started.get(slots.start());
        self.next_slot > *slots.end()
            || own.is_some_and(|it| it.is_finished && it.last_slot == *slots.end())
    }
}

/// The store must be open for each of these.
impl SqlStore {
    /// The state of `cursor`'s shards. `None` if there is no such cursor.
    ///
    /// # Errors
    ///
    /// Fails if the database does.
    pub async fn shards(&self, cursor: &str) -> CarbonResult<Option<Shards>> {
        let cursor = cursor.to_owned();
        self.in_session(move |session, _| db::read(&mut *session.db, |db| read(db, &cursor))).await
    }

    /// Checks that what `cursor` and its shards hold already has its programs and failed transactions.
    ///
    /// # Errors
    ///
    /// Fails, naming what is missing, if not.
    pub async fn check_shards(&self, cursor: Cursor) -> CarbonResult<()> {
        self.in_session(move |session, _| db::read(&mut *session.db, |db| check(db, &cursor))).await
    }

    /// Moves `cursor`, which starts at `first_slot` if it is new, over the finished shards that
    /// come next.
    ///
    /// # Errors
    ///
    /// Fails if a shard's first block does not build on the last one before it, or if the cursor
    /// neither holds nor directly precedes `first_slot`.
    pub async fn join_shards(&self, cursor: &str, first_slot: u64) -> CarbonResult<Shards> {
        let cursor = cursor.to_owned();
        self.in_session(move |session, _| {
            db::write(&mut *session.db, |db| join(db, &cursor, first_slot))
        })
        .await
    }

    /// Notes that the pipeline which opened this store has read all of `slots`.
    ///
    /// # Errors
    ///
    /// Fails unless it read linked, finalized blocks of just that range, was not stopped, and still
    /// has its cursor.
    pub async fn finish_shard(&self, slots: &RangeInclusive<u64>) -> CarbonResult<()> {
        let (first, last) = slots.clone().into_inner();
        self.in_session(move |session, writer| {
            if writer.staging().stopped_early {
                let cause = format!("the run was stopped before it had read all of slots {first} to {last}");
                return Err(Cause::Refused(cause));
            }
            let lease = session.lease.as_ref().ok_or(Cause::NoCursor)?;
            db::write(&mut *session.db, |db| {
                let held = lease.load(db)?;
                let is_in_range = held.first_slot().is_none_or(|it| it == first)
                    && held.tip().is_none_or(|tip| tip.slot <= last);
                if !(is_in_range && held.is_proven() && held.unfinalized().is_empty()) {
                    let cause = format!("a shard's source must give the linked, finalized blocks of slots {first} to {last}");
                    return Err(Cause::Refused(cause));
                }
                lease.update(db, "first_slot = $3, end_slot = $4", [first.into(), last.into()])
            })
        })
        .await
    }

    /// Whether another writer has opened this store's cursor since it did.
    pub async fn is_fenced(&self) -> bool {
        let check = self.in_session(|session, _| {
            let loaded = session
                .lease
                .as_ref()
                .map(|lease| db::write(&mut *session.db, |db| lease.load(db)));
            Ok(matches!(loaded, Some(Err(Cause::Fenced(_)))))
        });
        check.await.unwrap_or(false)
    }
}

fn prefix(cursor: &str) -> String {
    format!("{cursor}+shard-")
}

/// A pipeline that went on from `cursor` would read its shards' slots a second time.
pub(crate) fn refuse_if_unjoined(db: &mut dyn Db, cursor: &str) -> Result<(), Cause> {
    match read(db, cursor)? {
        Some(shards) if !shards.started.is_empty() => Err(Cause::Refused(format!(
            "the cursor {cursor:?} has a backfill that is not finished; run that again, or use another cursor"
        ))),
        _ => Ok(()),
    }
}

fn check(db: &mut dyn Db, cursor: &Cursor) -> Result<(), Cause> {
    let shards = prefix(cursor.name());
    let filled = db::texts(db, "SELECT name FROM carbon_cursors WHERE root_slot IS NOT NULL", &[])?;
    for name in filled.into_iter().filter(|it| it == cursor.name() || it.starts_with(&shards)) {
        let mut additions = cursor.additions(&cursors::fingerprint(db, &name)?);
        additions.retain(|label| label.starts_with("program ") || label.starts_with("failed "));
        if !additions.is_empty() {
            return Err(Cause::WouldLeaveHole { cursor: name, additions: additions.join(", ") });
        }
    }
    Ok(())
}

fn read(db: &mut dyn Db, cursor: &str) -> Result<Option<Shards>, Cause> {
    let Some(resume_slot) = cursors::checkpoint(db, cursor)?.resume_slot() else { return Ok(None) };
    let next_slot =
        cursors::end_slot(db, cursor)?.map_or(resume_slot, |end| resume_slot.max(end + 1));
    let rows = db.query(
        "SELECT name, root_slot, end_slot FROM carbon_cursors WHERE first_slot IS NOT NULL",
        &[],
    )?;
    let prefix = prefix(cursor);
    let started = rows.iter().filter_map(|row| {
        let (first, last) = row[0].as_str().strip_prefix(&prefix)?.split_once('-')?;
        let (reached, is_finished) = (row[1].number(), row[2].number().is_some());
        Some((
            first.parse().ok()?,
            ShardStatus { last_slot: last.parse().ok()?, reached, is_finished },
        ))
    });
    Ok(Some(Shards { next_slot, started: started.collect() }))
}

fn join(db: &mut dyn Db, cursor: &str, first_slot: u64) -> Result<Shards, Cause> {
    // This also locks the row, so that two joiners take turns.
    let start = "INSERT INTO carbon_cursors AS held (name, first_slot, unfinalized, fingerprint, fence)
        VALUES ($1, $2, '[]', '[]', 0) ON CONFLICT (name) DO UPDATE SET first_slot = coalesce(held.first_slot, $2)";
    db.execute(start, &[cursor.into(), first_slot.into()])?;
    let held = cursors::checkpoint(db, cursor)?;
    if !held.unfinalized().is_empty() {
        return Err(Cause::Refused(format!(
            "the cursor {cursor:?} ends in blocks that were not final; use another"
        )));
    }
    let starts_in_time = held.first_slot() <= Some(first_slot);
    let Some(mut shards) =
        read(db, cursor)?.filter(|it| starts_in_time && first_slot <= it.next_slot)
    else {
        return Err(Cause::Refused(format!(
            "the cursor {cursor:?} does not reach slot {first_slot}; use another"
        )));
    };
    while let Some(&shard) = shards.started.get(&shards.next_slot).filter(|it| it.is_finished) {
        absorb(db, cursor, &(shards.next_slot..=shard.last_slot))?;
        shards.started.remove(&shards.next_slot);
        shards.next_slot = shard.last_slot + 1;
    }
    Ok(shards)
}

/// The shard's row stays, with no range, so that a late worker cannot fill it again.
fn absorb(db: &mut dyn Db, cursor: &str, slots: &RangeInclusive<u64>) -> Result<(), Cause> {
    let (whole, shard) =
        (Lease::fence(db, cursor)?, Lease::fence(db, &Shards::cursor_name(cursor, slots))?);
    let (before, part) = (whole.load(db)?, shard.load(db)?);
    let first_slot = before.first_slot().unwrap_or(*slots.start());
    // Some early blocks in archives have zeros for their parent's hash.
    let is_same_block = |root: BlockId, base: BlockId| {
        root == base || (root.slot == base.slot && base.hash == Default::default())
    };
    if let Some(base) = part.base()
        && before
            .root()
            .map_or(base.slot >= first_slot && base.slot > 0, |root| !is_same_block(root, base))
    {
        let held = before
            .root()
            .map_or("no block".into(), |it| format!("block {} ({})", it.slot, it.hash));
        return Err(Cause::Refused(format!(
            "the shard from slot {} builds on block {} ({}), but those before it end with {held}; \
             were they read from different chains?",
            slots.start(),
            base.slot,
            base.hash,
        )));
    }
    let mut labels = cursors::fingerprint(db, &shard.name)?;
    if before.root().is_some() {
        labels = &labels & &cursors::fingerprint(db, cursor)?;
    }
    whole.set_fingerprint(db, &labels)?;
    let joined = Checkpoint::restore(first_slot, part.root().or(before.root()), Vec::new());
    whole.save(db, &joined.with_base(before.base().or(part.base())), None)?;
    whole.update(db, "end_slot = $3", [(*slots.end()).into()])?;
    shard.save(db, &Checkpoint::default(), None)?;
    shard.set_fingerprint(db, &Default::default())
}
