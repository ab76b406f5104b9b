//! Keeping each account's latest state, in whichever table its type has.
//!
//! `carbon_accounts` has the slot of each account's last write and its table, which is null once it
//! is closed. A write is applied only if it is no older than that, nor than its program's snapshot.

use std::collections::{BTreeMap, HashMap};

use crate::{
    Cell, Tally,
    db::{Db, list, placeholders, quoted},
    error::Cause,
    own_tables::Sql,
    rows,
    schema::Bound,
    table::Row,
    undo::Undo,
};

#[derive(Debug)]
pub(crate) struct AccountWrite {
    pub(crate) pubkey: String,
    /// Its owner and its row, or `None` if it was closed.
    pub(crate) state: Option<(String, Row)>,
    /// A close that one transaction shows. It gives way to any write of its slot, which is the state
    /// at the slot's end.
    pub(crate) is_mid_slot: bool,
}

impl AccountWrite {
    fn replaces(&self, slot: u64, held: Option<u64>) -> bool {
        Some(slot) > held || (Some(slot) == held && !self.is_mid_slot)
    }
}

pub(crate) struct Accounts<'a> {
    pub(crate) db: &'a mut dyn Db,
    pub(crate) tables: &'a [Bound],
    pub(crate) index: &'a Bound,
}

impl<'a> Accounts<'a> {
    pub(crate) fn write(
        &mut self,
        writes: &[(u64, &AccountWrite)],
        undo: &mut Undo,
    ) -> Result<Tally, Cause> {
        // Final writes go together, and first. The others are undone slot by slot.
        let mut groups = BTreeMap::<_, BTreeMap<_, (u64, _)>>::new();
        for &(slot, write) in writes {
            let latest = groups
                .entry(undo.at(slot).map(|_| slot))
                .or_default()
                .entry(&*write.pubkey)
                .or_insert((slot, write));
            if write.replaces(slot, Some(latest.0)) {
                *latest = (slot, write);
            }
        }
        let snapshots = self.db.query("SELECT program, slot FROM carbon_snapshots", &[])?;
        let snapshots: HashMap<_, _> =
            snapshots.iter().map(|row| (row[0].as_str(), row[1].number())).collect();
        let mut tally = Tally::default();
        for (undoable, mut group) in groups {
            let held = self.select(&self.index.name, &self.index.columns, group.keys())?;
            group.retain(|&pubkey, (slot, write)| {
                let snapshot = match &write.state {
                    Some((program, _)) => snapshots.get(&**program).copied().flatten(),
                    None if held.contains_key(pubkey) => None,
                    None => snapshots.values().copied().min().flatten(),
                };
                write
                    .replaces(*slot, snapshot.max(held.get(pubkey).and_then(|row| row[1].number())))
            });
            if let Some((slot, inverses)) = undoable.and_then(|slot| Some((slot, undo.at(slot)?))) {
                for (_, write) in group.values() {
                    inverses.extend(
                        self.inverses(slot, write, held.get(&write.pubkey))?.into_iter().rev(),
                    );
                }
            }
            tally.absorb(self.apply(group.into_values().collect(), &held)?);
        }
        Ok(tally)
    }

    /// Closes the accounts of `program` that its snapshot at `slot` did not have.
    pub(crate) fn reconcile(&mut self, program: &str, slot: u64) -> Result<(), Cause> {
        let (index, params) = (quoted(&self.index.name), [program.into(), slot.into()]);
        let stale = "program = $1 AND slot < $2 AND table_name IS NOT NULL";
        for table in crate::db::texts(
            self.db,
            &format!("SELECT DISTINCT table_name FROM {index} WHERE {stale}"),
            &params,
        )? {
            let delete = format!(
                "DELETE FROM {} WHERE pubkey IN (SELECT pubkey FROM {index} WHERE {stale})",
                quoted(&table)
            );
            self.db.execute(&delete, &params)?;
        }
        self.db.execute(
            &format!("UPDATE {index} SET slot = $2, table_name = NULL WHERE {stale}"),
            &params,
        )?;
        let note = "INSERT INTO carbon_snapshots AS held VALUES ($1, $2) ON CONFLICT (program) DO UPDATE SET slot = $2 WHERE held.slot < $2";
        self.db.execute(note, &params).map(drop)
    }

    fn apply(
        &mut self,
        writes: Vec<(u64, &AccountWrite)>,
        held: &HashMap<String, Vec<Cell>>,
    ) -> Result<Tally, Cause> {
        let (mut leaving, mut entries) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for &(slot, write) in &writes {
            let (program, table) = (write.state.as_ref().map(|it| &it.0), self.table_of(write));
            let old_table = held.get(&write.pubkey).map(|row| row[3].as_str());
            if let Some(old) = old_table.filter(|&old| !old.is_empty() && Some(old) != table) {
                leaving.entry(old).or_default().push(&write.pubkey);
            }
            entries.push([(&write.pubkey).into(), slot.into(), program.into(), table.into()]);
        }
        for (table, pubkeys) in leaving {
            let delete = format!(
                "DELETE FROM {} WHERE pubkey IN ({})",
                quoted(table),
                self.db.dialect().each_of_list
            );
            self.db.execute(&delete, &[list(pubkeys)])?;
        }
        self.db.upsert(self.index, &entries.iter().map(|entry| &entry[..]).collect::<Vec<_>>())?;
        rows::write(
            self.db,
            self.tables,
            writes.iter().filter_map(|it| Some(&it.1.state.as_ref()?.1)),
        )
    }

    /// What undoes `write`, in the order to run. None of it harms a snapshot that has come since.
    fn inverses(
        &mut self,
        slot: u64,
        write: &AccountWrite,
        entry: Option<&Vec<Cell>>,
    ) -> Result<Vec<Sql>, Cause> {
        let (index, pubkey) = (self.index, Cell::from(&write.pubkey));
        let delete = |table| Sql {
            text: format!("DELETE FROM {} WHERE pubkey = $1 AND slot = $2", quoted(table)),
            params: vec![pubkey.clone(), slot.into()],
        };
        let restore = |table: &str, columns: &[String], params: Vec<Cell>| Sql {
            text: format!(
                "INSERT INTO {} ({}) VALUES ({}) ON CONFLICT DO NOTHING",
                quoted(table),
                columns.join(", "),
                placeholders(params.len())
            ),
            params,
        };
        let mut inverses: Vec<_> =
            self.table_of(write).into_iter().chain([&*index.name]).map(delete).collect();
        let Some(entry) = entry else { return Ok(inverses) };
        inverses.push(restore(&index.name, &index.columns, entry.clone()));
        if let Some(old) = self.tables.iter().find(|table| table.name == entry[3].as_str()) {
            let columns = [
                &[quoted("pubkey")][..],
                &old.all_columns
                    .iter()
                    .filter(|it| **it != quoted("pubkey"))
                    .cloned()
                    .collect::<Vec<_>>(),
            ]
            .concat();
            let rows = self.select(&old.name, &columns, [&write.pubkey])?;
            inverses.extend(rows.into_values().map(|row| restore(&old.name, &columns, row)));
            let is_there = format!(
                "SELECT 1 FROM {} WHERE pubkey = $1 AND table_name = $2",
                quoted(&index.name)
            );
            let text = format!(
                "DELETE FROM {} WHERE pubkey = $1 AND NOT EXISTS ({is_there})",
                quoted(&old.name)
            );
            inverses.push(Sql { text, params: vec![pubkey, (&old.name).into()] });
        }
        Ok(inverses)
    }

    /// The rows of `pubkeys`, which must be the first of `columns`.
    fn select(
        &mut self,
        table: &str,
        columns: &[String],
        pubkeys: impl IntoIterator<Item = impl serde::Serialize>,
    ) -> Result<HashMap<String, Vec<Cell>>, Cause> {
        let select = format!(
            "SELECT {} FROM {} WHERE pubkey IN ({})",
            columns.join(", "),
            quoted(table),
            self.db.dialect().each_of_list
        );
        Ok(self
            .db
            .query(&select, &[list(pubkeys)])?
            .into_iter()
            .map(|row| (row[0].as_str().to_owned(), row))
            .collect())
    }

    fn table_of(&self, write: &AccountWrite) -> Option<&'a str> {
        write.state.as_ref().map(|(_, row)| &*self.tables[row.table].name)
    }
}
