//! Keeping each account's latest state, in whichever table its type has.
//!
//! The *ledger*, `carbon_accounts`, has the slot of each account's last write and its table. A closed
//! account stays in it with no table, so that no older write revives it, until a snapshot does that job.

use std::collections::{BTreeMap, HashMap};

use carbon_table::{Cell, status::Tally};
use solana_pubkey::Pubkey;

use crate::{
    commit::{
        accounts::{
            freshness,
            order::{self, AccountWrite, Latest, Witness},
        },
        rows,
        undo::Undo,
    },
    db::{self, Bound, Db, Sql, list, placeholders, quoted},
    error::Cause,
};

/// In the ledger, the accounts of the program `$1` that its snapshot at the slot `$2` did not have.
const GONE: &str = "program = $1 AND slot < $2 AND table_name IS NOT NULL";

pub(crate) struct Accounts<'a> {
    pub(crate) db: &'a mut dyn Db,
    pub(crate) tables: &'a [Bound],
    pub(crate) ledger: &'a Bound,
}

/// An account's row in the ledger.
pub(crate) struct Entry {
    pub(crate) slot: u64,
    program: Option<String>,
    /// `None` if it is closed.
    pub(crate) table: Option<String>,
}

/// What came of some writes.
#[derive(Default)]
pub(crate) struct Written<'a> {
    pub(crate) tally: Tally,
    /// The newest slot of a write that gave way to a stored one.
    pub(crate) newest_ignored: Option<u64>,
    /// Those that disagree with what an earlier commit stored for the same slot, on whether the
    /// account is open.
    pub(crate) contested: Vec<&'a AccountWrite>,
}

impl<'a> Accounts<'a> {
    pub(crate) fn write<'w>(
        &mut self,
        writes: &[&'w AccountWrite],
        undo: &mut Undo,
    ) -> Result<Written<'w>, Cause> {
        let mut written = Written::default();
        if writes.is_empty() {
            return Ok(written);
        }
        let snapshots = freshness::snapshots(self.db)?;
        // Final writes go together, and first. The others go slot by slot, as they are undone.
        let groups = order::latest_by(writes, |write| undo.at(write.slot).map(|_| write.slot));
        for (undoable_slot, mut latest) in groups {
            let held = self.entries(latest.keys())?;
            latest.retain(|pubkey, &mut write| {
                let entry = held.get(pubkey);
                let snapshot = match (&write.state, entry) {
                    (Some(state), _) => snapshots.get(&state.program),
                    (None, Some(_)) => None,
                    (None, None) => snapshots.values().min(),
                };
                if snapshot.is_some_and(|&slot| !write.outdates_snapshot(slot)) {
                    return false;
                }
                entry.is_none_or(|entry| written.weigh(write, entry))
            });
            if let Some(inverses) = undoable_slot.and_then(|slot| undo.at(slot)) {
                for write in latest.values() {
                    inverses
                        .extend(self.inverses(write, held.get(&write.pubkey))?.into_iter().rev());
                }
            }
            written.tally.absorb(self.apply(&latest, &held)?);
        }
        Ok(written)
    }

    /// Selects the accounts that [`reconcile`](Self::reconcile) would close.
    pub(crate) fn gone(&self, program: &str, slot: u64) -> Sql {
        let text = format!("SELECT pubkey FROM {} WHERE {GONE}", quoted(&self.ledger.name));
        Sql { text, params: vec![program.into(), slot.into()] }
    }

    /// Closes the accounts of `program` that its snapshot at `slot` did not have.
    pub(crate) fn reconcile(&mut self, program: &str, slot: u64) -> Result<(), Cause> {
        let ledger = quoted(&self.ledger.name);
        let params = [program.into(), slot.into()];
        let tables = format!("SELECT DISTINCT table_name FROM {ledger} WHERE {GONE}");
        for table in db::texts(self.db, &tables, &params)? {
            let delete = format!(
                "DELETE FROM {} WHERE pubkey IN (SELECT pubkey FROM {ledger} WHERE {GONE})",
                quoted(&table)
            );
            self.db.execute(&delete, &params)?;
        }
        let close = format!("UPDATE {ledger} SET slot = $2, table_name = NULL WHERE {GONE}");
        self.db.execute(&close, &params)?;
        freshness::snapshot_taken(self.db, program, slot)
    }

    /// Forgets the closed accounts that the snapshots of all `programs` keep closed. Those that an
    /// undo could bring back stay.
    pub(crate) fn forget_closed(&mut self, programs: &[String], undo: &Undo) -> Result<(), Cause> {
        let snapshots = freshness::snapshots(self.db)?;
        let oldest = programs.iter().map(|program| snapshots.get(program)).min();
        let Some(&oldest_snapshot) = oldest.flatten() else { return Ok(()) };
        let last_final = undo
            .oldest_slot_of_any_cursor(self.db)?
            .map_or(u64::MAX, |slot| slot.saturating_sub(1));
        let delete = format!(
            "DELETE FROM {} WHERE table_name IS NULL AND slot <= $1",
            quoted(&self.ledger.name)
        );
        self.db.execute(&delete, &[oldest_snapshot.min(last_final).into()]).map(drop)
    }

    /// The ledger's rows of those of `pubkeys` that it has.
    pub(crate) fn entries<'k>(
        &mut self,
        pubkeys: impl Iterator<Item = &'k Pubkey>,
    ) -> Result<HashMap<Pubkey, Entry>, Cause> {
        let select = format!(
            "SELECT pubkey, slot, program, table_name FROM {} WHERE pubkey IN ({})",
            quoted(&self.ledger.name),
            self.db.dialect().each_of_list
        );
        let text = |cell: &Cell| (*cell != Cell::Null).then(|| cell.as_str().to_owned());
        let entry = |row: &Vec<Cell>| {
            let [pubkey, slot, program, table] = &row[..] else { return None };
            let entry = Entry { slot: slot.number()?, program: text(program), table: text(table) };
            Some((pubkey.as_str().parse().ok()?, entry))
        };
        let rows = self.db.query(&select, &[list(pubkeys.map(ToString::to_string))])?;
        Ok(rows.iter().filter_map(entry).collect())
    }

    fn apply(&mut self, latest: &Latest, held: &HashMap<Pubkey, Entry>) -> Result<Tally, Cause> {
        let mut leaving = BTreeMap::<_, Vec<_>>::new();
        let mut entries = Vec::new();
        for (pubkey, write) in latest {
            let table = self.table_of(write);
            let old_table = held.get(pubkey).and_then(|entry| entry.table.as_deref());
            if let Some(old) = old_table.filter(|&old| Some(old) != table) {
                leaving.entry(old).or_default().push(pubkey.to_string());
            }
            let program = write.state.as_ref().map(|state| &state.program);
            entries.push([(*pubkey).into(), write.slot.into(), program.into(), table.into()]);
        }
        for (table, pubkeys) in leaving {
            let delete = format!(
                "DELETE FROM {} WHERE pubkey IN ({})",
                quoted(table),
                self.db.dialect().each_of_list
            );
            self.db.execute(&delete, &[list(pubkeys)])?;
        }
        self.db.upsert(self.ledger, &entries.iter().map(|entry| &entry[..]).collect::<Vec<_>>())?;
        let states = latest.values().filter_map(|write| write.state.as_ref());
        rows::write(self.db, self.tables, states.map(|state| (state.table, &state.row)))
    }

    /// What undoes `write`, in the order to run. None of it harms a snapshot that has come since.
    fn inverses(
        &mut self,
        write: &AccountWrite,
        before: Option<&Entry>,
    ) -> Result<Vec<Sql>, Cause> {
        let ledger = self.ledger;
        let pubkey = Cell::from(write.pubkey);
        let delete = |table| Sql {
            text: format!("DELETE FROM {} WHERE pubkey = $1 AND slot = $2", quoted(table)),
            params: vec![pubkey.clone(), write.slot.into()],
        };
        let mut inverses: Vec<_> =
            self.table_of(write).into_iter().chain([&*ledger.name]).map(delete).collect();
        let Some(Entry { slot, program, table }) = before else { return Ok(inverses) };
        let entry =
            vec![pubkey.clone(), (*slot).into(), program.as_ref().into(), table.as_ref().into()];
        inverses.push(restore(&ledger.name, &ledger.columns, entry));

        let Some(old) = self.tables.iter().find(|it| Some(&it.name) == table.as_ref()) else {
            return Ok(inverses);
        };
        let select = format!(
            "SELECT {} FROM {} WHERE pubkey = $1",
            old.all_columns.join(", "),
            quoted(&old.name)
        );
        for row in self.db.query(&select, std::slice::from_ref(&pubkey))? {
            inverses.push(restore(&old.name, &old.all_columns, row));
        }
        let unless_the_ledger_has_moved_on = format!(
            "DELETE FROM {} WHERE pubkey = $1 AND NOT EXISTS (SELECT 1 FROM {} WHERE pubkey = $1 AND table_name = $2)",
            quoted(&old.name),
            quoted(&ledger.name)
        );
        inverses.push(Sql {
            text: unless_the_ledger_has_moved_on,
            params: vec![pubkey, (&old.name).into()],
        });
        Ok(inverses)
    }

    fn table_of(&self, write: &AccountWrite) -> Option<&'a str> {
        write.state.as_ref().map(|state| &*self.tables[state.table].name)
    }
}

impl<'a> Written<'a> {
    /// Says whether `write` replaces `stored`, and notes what there is to note.
    fn weigh(&mut self, write: &'a AccountWrite, stored: &Entry) -> bool {
        let disagrees = write.state.is_some() != stored.table.is_some();
        if write.slot == stored.slot && disagrees && write.witness != Witness::EndOfSlot {
            self.contested.push(write);
        }
        let replaces = write.replaces_stored(stored.slot);
        if !replaces {
            self.newest_ignored = self.newest_ignored.max(Some(write.slot));
        }
        replaces
    }
}

fn restore(table: &str, columns: &[String], row: Vec<Cell>) -> Sql {
    let text = format!(
        "INSERT INTO {} ({}) VALUES ({}) ON CONFLICT DO NOTHING",
        quoted(table),
        columns.join(", "),
        placeholders(row.len())
    );
    Sql { text, params: row }
}
