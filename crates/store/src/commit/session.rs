//! One writer's transactions. Each is safe to repeat after a lost connection.

use std::collections::BTreeSet;

use carbon_core::{
    checkpoint::Checkpoint,
    store::{Cursor, Progress},
};
use carbon_table::{Batch, Claim, Coverage, Slots, TableKind, status::Tally};

use crate::{
    commit::{
        accounts::{commit::AccountMemory, rows::Accounts},
        batch::OpenClaim,
        derived::{self, Derived},
        rows::{self, Share, Writers},
        undo::{self, Undo},
        writer::{Change, Staged, StagedRow, Writer},
    },
    counts::upkeep::Uncounted,
    db::{self, Access, Bound, Db, TABLES_LOCKED_AT_ONCE, list},
    error::Cause,
    held::{
        claims, coverage,
        cursors::{self, Lease},
        dropped, from_format_1,
        labels::Label,
        shards,
    },
    schema::{
        aids, bind, catalog,
        format::{self, FORMAT_VERSION},
    },
};

/// How long a writer's mark is kept after its last commit.
const MARK_SECONDS: u64 = 7 * 86_400;
/// Far more slots than a fork has.
const REMEMBERED_SLOTS: usize = 4_096;

pub(crate) struct Session {
    pub(crate) db: Box<dyn Db>,
    /// The writer's tables that exist so far.
    pub(crate) tables: Vec<Bound>,
    /// Set if a pipeline opened it with a cursor.
    pub(crate) lease: Option<Lease>,
    /// Set if an indexer opened it.
    claim: Option<OpenClaim>,
    /// With a number, it marks each commit, so that a repeat can tell whether it is one.
    id: String,
    commits: u64,
    accounts: AccountMemory,
    /// The newest slots whose statements or account writes were committed with no way to undo them.
    lasting_slots: BTreeSet<u64>,
    pub(crate) uncounted: Uncounted,
}

/// What one commit writes.
#[derive(Default)]
pub(crate) struct Commit {
    /// An indexer's.
    pub(crate) batch: Option<Batch>,
    pub(crate) rows: Vec<StagedRow>,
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
            migrate(db)?;
            let damaged = dropped::forget(db)?;
            derived::forget(db, &damaged)
        };
        // Before anything is changed, so that a newer format is left alone.
        if db::read(&mut *connection, format::version)?.is_none() && access != Access::Create {
            return Err(Cause::Foreign);
        }
        if let Some(sql) = connection.dialect().before_writing {
            connection.batch(sql)?;
        }
        // A table that exists takes no lock below.
        if declared.len() > TABLES_LOCKED_AT_ONCE {
            for some in declared.chunks(TABLES_LOCKED_AT_ONCE) {
                db::write(&mut *connection, |db| {
                    prepare_schema(db)?;
                    bind::bind(db, some, &declared)
                })?;
            }
        }
        let (lease, tables) = db::write(&mut *connection, |db| {
            prepare_schema(db)?;
            let lease = cursor.map(|cursor| Lease::take(db, cursor, has_accounts)).transpose()?;
            cursor.map(|cursor| shards::refuse_if_unjoined(db, cursor.name())).transpose()?;
            let tables = bind::bind(db, &declared, &declared)?;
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
            claim: None,
            id: uuid::Uuid::new_v4().to_string(),
            commits: 0,
            accounts: AccountMemory::default(),
            lasting_slots: BTreeSet::new(),
            uncounted: Uncounted::default(),
        };
        Ok((session, checkpoint.unwrap_or_default()))
    }

    pub(crate) fn has_a_claim(&self) -> bool {
        self.claim.is_some()
    }

    /// Makes this the session of an indexer. Returns what is held.
    pub(crate) fn take_claim(&mut self, claim: &Claim, writer: &Writer) -> Result<Coverage, Cause> {
        self.bind_new_tables(writer)?;
        let coverage = db::write(&mut *self.db, |db| {
            db.batch(db.dialect().lock_schema)?;
            claim.datasets.iter().try_for_each(|dataset| catalog::note_dataset(db, dataset))?;
            claims::take(db, &self.id, claim)?;
            self.tables.iter().try_for_each(|table| aids::make(db, table))?;
            coverage::read(db, FORMAT_VERSION)
        })?;
        let tables = claim.datasets.iter().flat_map(|dataset| &dataset.tables);
        let tables = tables.map(|it| (it.identity.clone(), writer.number_of(it))).collect();
        self.claim = Some(OpenClaim { claim: claim.clone(), tables });
        Ok(coverage)
    }

    /// Writes a batch or a pipeline's checkpoint, and what has been staged, in one transaction.
    pub(crate) fn commit(&mut self, commit: &mut Commit, writer: &Writer) -> Result<(), Cause> {
        if let Some((open, batch)) = self.claim.as_mut().zip(commit.batch.as_ref()) {
            open.declare_tables_of(batch, writer)?;
        }
        self.bind_new_tables(writer)?;
        let account_settings = writer.staging().accounts.clone();
        let Self { db, tables, lease, claim, id, commits, accounts, lasting_slots, uncounted } =
            self;
        let Commit { batch, rows, changes, progress, tally, account_memory } = commit;
        db::write(&mut **db, |db| {
            if !mark(db, id, *commits)? {
                return Ok(());
            }
            let mut written = Tally::default();
            let undoable = match claim {
                Some(open) => {
                    claims::renew(db, id, &open.claim)?;
                    if let Some(batch) = batch {
                        written = open.write(db, tables, batch, uncounted)?;
                    }
                    if changes.is_empty() { None } else { open.undoable(db)? }
                }
                None if batch.is_some() => return Err(Cause::Closed),
                None => advance(db, lease.as_ref(), progress)?,
            };
            let (cursor, undo) = undoable.unzip();
            let mut undo = undo.unwrap_or_default();

            written.absorb(write_staged(db, tables, rows, uncounted)?);
            *account_memory = *accounts;
            if let Some(settings) = &account_settings {
                let accounts = Accounts { db, tables, ledger: &tables[settings.ledger] };
                let changes = changes.iter().filter_map(Staged::of_accounts);
                written.absorb(account_memory.commit(accounts, settings, changes, &mut undo)?);
            }
            run_statements(db, changes, &mut undo)?;
            lasting_slots
                .extend(changes.iter().map(|it| it.slot).filter(|&slot| undo.at(slot).is_none()));
            cursor.map(|cursor| undo.save(db, &cursor)).transpose()?;
            rows::note_loose_slots(db, progress.loose_slots.iter().copied())?;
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
                bind::bind(db, some, &new)
            })?);
        }
        Ok(())
    }

    pub(crate) fn rollback(
        &mut self,
        checkpoint: &Checkpoint,
        writer: &Writer,
    ) -> Result<(), Cause> {
        db::write(&mut *self.db, |db| {
            if !mark(db, &self.id, self.commits)? {
                return Ok(());
            }
            if let Some(open) = &self.claim {
                claims::renew(db, &self.id, &open.claim)?;
                return open.undo(db, checkpoint, &mut self.uncounted);
            }
            let lease = self.lease.as_ref().ok_or(Cause::NoCursor)?;
            rewind(db, &self.tables, lease, checkpoint, writer)
        })?;
        self.commits += 1;
        self.accounts.forked();
        Ok(())
    }

    /// Removes the rows that another pipeline fed of `slots`, which lost a fork.
    pub(crate) fn remove_fed(&mut self, slots: Slots, writer: &Writer) -> Result<(), Cause> {
        let cannot = |because: &str| {
            Cause::Refused(format!(
                "slots {} to {} lost a fork, and what a link fed of them cannot be undone: {because}; \
                 feed this pipeline only finalized blocks",
                slots.first, slots.last
            ))
        };
        if self.lasting_slots.iter().any(|&slot| slots.contains(slot)) {
            return Err(cannot("it ran statements or wrote accounts"));
        }
        db::write(&mut *self.db, |db| match (rows::forget_loose_slots(db, slots)?, &self.lease) {
            (true, Some(_)) => {
                Err(cannot("it is mixed with the rows of this pipeline's own source"))
            }
            (false, Some(_)) => Ok(()),
            (_, None) => remove_own(db, &self.tables, writer, slots),
        })
    }

    /// Gives `into` the programs of `from`, which must cover all that `into` has finalized.
    pub(crate) fn merge(&mut self, from: &str, into: &str, writer: &Writer) -> Result<(), Cause> {
        db::write(&mut *self.db, |db| {
            Lease::fence(db, from)?;
            let lease = Lease::fence(db, into)?;
            let theirs = cursors::checkpoint(db, from)?;
            let ours = cursors::checkpoint(db, into)?;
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
                    .filter(|label| Label::of(label).program().is_some()),
            );
            lease.set_fingerprint(db, &labels)?;
            db.execute("DELETE FROM carbon_cursors WHERE name = $1", &[from.into()]).map(drop)
        })
    }
}

/// Brings the database to this release's format, within the caller's transaction.
fn migrate(db: &mut dyn Db) -> Result<(), Cause> {
    let held = format::version(db)?;
    format::add_tables(db)?;
    if held < Some(2) {
        let id = uuid::Uuid::new_v4().to_string();
        db.execute("INSERT INTO carbon_database VALUES ($1, NULL)", &[id.into()])?;
        // A writer of format 1 would go on without the coverage.
        db::evict(db, "carbon_cursors", &[])?;
        db.batch("UPDATE carbon_cursors SET fence = fence + 1")?;
        let proven = from_format_1::coverage(db)?;
        from_format_1::note_shared_tables(db, &proven)?;
        coverage::change(db, |coverage| {
            *coverage = proven;
            Ok(())
        })?;
    }
    Ok(())
}

/// Saves a pipeline's checkpoint. Returns its cursor, and the slots that may yet be undone.
fn advance(
    db: &mut dyn Db,
    lease: Option<&Lease>,
    progress: &Progress,
) -> Result<Option<(String, Undo)>, Cause> {
    let Some(lease) = lease else {
        return if progress.checkpoint.is_some() { Err(Cause::NoCursor) } else { Ok(None) };
    };
    let undo = match &progress.checkpoint {
        Some(checkpoint) => {
            lease.save(db, checkpoint, progress.chain_tip)?;
            Undo::of(checkpoint)
        }
        None => Undo::of(&lease.load(db)?),
    };
    Ok(Some((lease.name.clone(), undo)))
}

/// Writes the rows that a pipeline's processors have staged.
fn write_staged(
    db: &mut dyn Db,
    tables: &[Bound],
    rows: &[StagedRow],
    uncounted: &mut Uncounted,
) -> Result<Tally, Cause> {
    let Some(slots) = rows.iter().map(|it| Slots::one(it.row.slot)).reduce(Slots::hull) else {
        return Ok(Tally::default());
    };
    Derived::around(db, slots, uncounted, |db, derived| {
        let tally = rows::write(db, tables, rows.iter().map(|it| (it.table, &it.row)))?;
        derived.note_written(&tally, slots);
        rows::drop_superseded(db, tables, slots, derived)?;
        Ok(tally)
    })
}

/// Deletes a pipeline's rows of `slots`. In shared tables, only those of its programs or its cursor.
fn remove_own(
    db: &mut dyn Db,
    tables: &[Bound],
    writer: &Writer,
    slots: Slots,
) -> Result<(), Cause> {
    let names = {
        let staging = writer.staging();
        list(staging.programs.iter().chain([&staging.cursor]))
    };
    let shares = tables.iter().filter_map(|bound| {
        let writers = match bound.table.kind {
            TableKind::State => return None,
            TableKind::Shared { writer_column: column } => {
                Some(Writers { column, names: names.clone() })
            }
            _ => None,
        };
        Some(Share { table: &bound.name, writers })
    });
    let shares = Vec::from_iter(shares);
    Derived::around(db, slots, &mut Uncounted::default(), |db, derived| {
        rows::remove(db, &shares, slots, derived)
    })
}

/// Notes that `writer` is making its next commit, after `done` others. `false` if that one has got
/// through already. This waits for any attempt that is still in doubt.
fn mark(db: &mut dyn Db, writer: &str, done: u64) -> Result<bool, Cause> {
    if !db.dialect().loses_connections {
        return Ok(true);
    }
    let lock = "INSERT INTO carbon_commits VALUES ($1, 0, $2) ON CONFLICT (writer) DO UPDATE SET committed_at = $2 RETURNING number";
    let held = db::select(db, lock, &[writer.into(), cursors::now().into()])?.pop();
    match held.and_then(|[number]| number.number()) {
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
        if let Some(slots) = Slots::new(first, old_tip.slot) {
            remove_own(db, tables, writer, slots)?;
        }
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
