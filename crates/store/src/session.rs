//! One writer's transactions. Each is safe to repeat after a lost connection.

use std::{collections::BTreeSet, ops::RangeInclusive};

use carbon_core::{
    checkpoint::Checkpoint,
    store::{Cursor, Progress},
};

use crate::{
    Tally, Writer,
    accounts::{commit::AccountMemory, rows::Accounts},
    cursors::{self, Lease},
    db::{self, Access, Db, TABLES_LOCKED_AT_ONCE},
    error::Cause,
    format, rows,
    schema::{self, Bound},
    table::Row,
    undo::{self, Undo},
    writer::{Change, Staged},
};

/// How long a writer's mark is kept after its last commit.
const MARK_SECONDS: u64 = 7 * 86_400;
/// Far more slots than a fork has.
const REMEMBERED_SLOTS: usize = 4_096;

pub(crate) struct Session {
    pub(crate) db: Box<dyn Db>,
    /// The writer's tables that exist so far.
    pub(crate) tables: Vec<Bound>,
    pub(crate) lease: Option<Lease>,
    /// With a number, it marks each commit, so that a repeat can tell whether it is one.
    id: String,
    commits: u64,
    accounts: AccountMemory,
    /// The newest slots whose statements or account writes were committed with no way to undo them.
    lasting_slots: BTreeSet<u64>,
}

/// What one commit writes.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) rows: Vec<Row>,
    pub(crate) changes: Vec<Staged>,
    pub(crate) progress: Progress,
    /// Of the attempt that got furthest.
    pub(crate) tally: Tally,
    /// As that attempt left it.
    pub(crate) account_memory: AccountMemory,
}

impl Session {
    pub(crate) fn open(
        mut connection: Box<dyn Db>,
        access: Access,
        cursor: Option<&Cursor>,
        writer: &Writer,
    ) -> Result<(Self, Checkpoint), Cause> {
        writer.staging().cursor = cursor.map_or("", Cursor::name).to_owned();
        let declared = writer.staging().tables.clone();
        let setup = writer.staging().setup.clone();
        let has_accounts = writer.staging().accounts.is_some();
        let prepare_schema = |db: &mut dyn Db| {
            db.batch(db.dialect().lock_schema)?;
            if access != Access::Create {
                format::version(db)?.ok_or(Cause::Foreign)?;
            }
            format::migrate(db)?;
            schema::forget_dropped(db)
        };
        // A table that exists takes no lock below.
        if declared.len() > TABLES_LOCKED_AT_ONCE {
            for some in declared.chunks(TABLES_LOCKED_AT_ONCE) {
                db::write(&mut *connection, |db| {
                    prepare_schema(db)?;
                    schema::bind(db, some, &declared)
                })?;
            }
        }
        let (lease, tables) = db::write(&mut *connection, |db| {
            prepare_schema(db)?;
            let lease = cursor.map(|cursor| Lease::take(db, cursor, has_accounts)).transpose()?;
            let tables = schema::bind(db, &declared, &declared)?;
            for sql in &setup {
                db.allow_long_statements()?;
                db.batch(sql)?;
            }
            db.execute(
                "DELETE FROM carbon_commits WHERE committed_at < $1",
                &[cursors::now().saturating_sub(MARK_SECONDS).into()],
            )?;
            Ok((lease, tables))
        })?;
        let (lease, checkpoint) = lease.unzip();
        let session = Self {
            db: connection,
            tables,
            lease,
            id: uuid::Uuid::new_v4().to_string(),
            commits: 0,
            accounts: AccountMemory::default(),
            lasting_slots: BTreeSet::new(),
        };
        Ok((session, checkpoint.unwrap_or_default()))
    }

    pub(crate) fn commit(&mut self, batch: &mut Batch, writer: &Writer) -> Result<(), Cause> {
        self.bind_new_tables(writer)?;
        let account_settings = writer.staging().accounts.clone();
        let Self { db, tables, lease, id, commits, accounts, lasting_slots } = self;
        let Batch { rows, changes, progress, tally, account_memory } = batch;
        db::write(&mut **db, |db| {
            if !mark(db, id, *commits)? {
                return Ok(());
            }
            let mut undo = match (&lease, &progress.checkpoint) {
                (Some(lease), Some(checkpoint)) => {
                    lease.save(db, checkpoint, progress.chain_tip).map(|()| Undo::of(checkpoint))?
                }
                (Some(lease), None) => Undo::of(&lease.load(db)?),
                (None, Some(_)) => return Err(Cause::NoCursor),
                (None, None) => Undo::default(),
            };
            let mut written = rows::write(db, tables, &*rows)?;
            rows::drop_superseded(db, tables, rows)?;
            *account_memory = *accounts;
            if let Some(settings) = &account_settings {
                let accounts = Accounts { db, tables, ledger: &tables[settings.ledger] };
                written.absorb(account_memory.commit(accounts, settings, changes, &mut undo)?);
            }
            run_statements(db, changes, &mut undo)?;
            lasting_slots
                .extend(changes.iter().map(|it| it.slot).filter(|&slot| undo.at(slot).is_none()));
            lease.as_ref().map(|lease| undo.save(db, &lease.name)).transpose()?;
            rows::note_loose_slots(db, &progress.loose_slots)?;
            *tally = written;
            Ok(())
        })?;
        *commits += 1;
        *accounts = *account_memory;
        while lasting_slots.len() > REMEMBERED_SLOTS {
            lasting_slots.pop_first();
        }
        Ok(())
    }

    fn bind_new_tables(&mut self, writer: &Writer) -> Result<(), Cause> {
        let new = writer.staging().tables[self.tables.len()..].to_vec();
        for some in new.chunks(TABLES_LOCKED_AT_ONCE) {
            self.tables.extend(db::write(&mut *self.db, |db| {
                db.batch(db.dialect().lock_schema)?;
                schema::bind(db, some, &new)
            })?);
        }
        Ok(())
    }

    pub(crate) fn rollback(
        &mut self,
        checkpoint: &Checkpoint,
        writer: &Writer,
    ) -> Result<(), Cause> {
        let lease = self.lease.as_ref().ok_or(Cause::NoCursor)?;
        db::write(&mut *self.db, |db| {
            if mark(db, &self.id, self.commits)? {
                rewind(db, &self.tables, lease, checkpoint, writer)
            } else {
                Ok(())
            }
        })?;
        self.commits += 1;
        self.accounts.forked();
        Ok(())
    }

    /// Removes the rows that another pipeline fed of `slots`, which lost a fork.
    pub(crate) fn remove_fed(
        &mut self,
        slots: &RangeInclusive<u64>,
        writer: &Writer,
    ) -> Result<(), Cause> {
        let cannot = |because: &str| {
            Cause::Refused(format!(
                "slots {} to {} lost a fork, and what a link fed of them cannot be undone: {because}; \
                 feed this pipeline only finalized blocks",
                slots.start(),
                slots.end()
            ))
        };
        if self.lasting_slots.iter().any(|slot| slots.contains(slot)) {
            return Err(cannot("it ran statements or wrote accounts"));
        }
        db::write(&mut *self.db, |db| match (rows::forget_loose_slots(db, slots)?, &self.lease) {
            (true, Some(_)) => {
                Err(cannot("it is mixed with the rows of this pipeline's own source"))
            }
            (false, Some(_)) => Ok(()),
            (_, None) => rows::remove(db, &self.tables, writer, "", slots),
        })
    }

    /// Gives `into` the programs of `from`, which must cover all that `into` has finalized.
    pub(crate) fn merge(&mut self, from: &str, into: &str, writer: &Writer) -> Result<(), Cause> {
        db::write(&mut *self.db, |db| {
            let (_, lease) = (Lease::fence(db, from)?, Lease::fence(db, into)?);
            let (theirs, ours) = (cursors::checkpoint(db, from)?, cursors::checkpoint(db, into)?);
            let Some(first_slot) = ours.first_slot() else {
                return Err(Cause::Refused(format!("the cursor {into:?} holds nothing")));
            };
            let covers = theirs.first_slot() <= Some(first_slot)
                && theirs.root().map(|it| it.slot) >= ours.root().map(|it| it.slot);
            if !covers {
                return Err(Cause::Refused(format!(
                    "the cursor {from:?} does not cover the slots of {into:?}"
                )));
            }
            // The new programs lack the blocks above the root, so those are read again.
            rewind(
                db,
                &self.tables,
                &lease,
                &Checkpoint::restore(first_slot, ours.root(), Vec::new()),
                writer,
            )?;
            let mut labels = cursors::fingerprint(db, into)?;
            labels.extend(
                cursors::fingerprint(db, from)?
                    .into_iter()
                    .filter(|label| label.starts_with("program ")),
            );
            lease.set_fingerprint(db, &labels)?;
            db.execute("DELETE FROM carbon_cursors WHERE name = $1", &[from.into()]).map(drop)
        })
    }
}

/// Notes that `writer` is making its next commit, after `done` others. `false` if that one has got
/// through already. This waits for any attempt that is still in doubt.
fn mark(db: &mut dyn Db, writer: &str, done: u64) -> Result<bool, Cause> {
    if !db.dialect().loses_connections {
        return Ok(true);
    }
    let lock = "INSERT INTO carbon_commits VALUES ($1, 0, $2) ON CONFLICT (writer) DO UPDATE SET committed_at = $2 RETURNING number";
    match db.query(lock, &[writer.into(), cursors::now().into()])?.first().and_then(|row| row[0].number()) {
        Some(held) if held > done => Ok(false),
        Some(held) if held == done => {
            db.execute("UPDATE carbon_commits SET number = number + 1 WHERE writer = $1", &[writer.into()]).map(|_| true)
        }
        _ => Err(Cause::Refused("it has lost some of this run's commits, as in a failover; start again, to resume from what it holds".into())),
    }
}

fn rewind(
    db: &mut dyn Db,
    tables: &[Bound],
    lease: &Lease,
    checkpoint: &Checkpoint,
    writer: &Writer,
) -> Result<(), Cause> {
    let first_undone = checkpoint.tip().map(|tip| tip.slot + 1).or(checkpoint.first_slot());
    if let Some((first, old_tip)) = first_undone.zip(lease.load(db)?.tip()) {
        undo::run(db, &lease.name, first)?;
        rows::remove(db, tables, writer, &lease.name, &(first..=old_tip.slot))?;
    }
    lease.save(db, checkpoint, None)
}

fn run_statements(db: &mut dyn Db, changes: &[Staged], undo: &mut Undo) -> Result<(), Cause> {
    for Staged { slot, change, .. } in changes {
        let Change::Statement(statement) = change else { continue };
        if let Some(inverses) = undo.at(*slot) {
            inverses.push(statement.inverse.clone().ok_or_else(|| {
                Cause::Refused(format!(
                    "slot {slot} is not final, so {:?} needs an inverse",
                    statement.forward.text
                ))
            })?);
        }
        db.execute(&statement.forward.text, &statement.forward.params)?;
    }
    Ok(())
}
