//! Keeping each version of an account, in the history table of its type.
//!
//! A *version* is the state with which an account ended a slot, where that differs from the one before.
//! `carbon_account_versions` has the table and a digest of each, so that a snapshot which finds an
//! account unchanged adds nothing. When an account leaves a table, it gets a last row there.

use std::collections::{BTreeMap, HashMap};

use carbon_table::{Cell, Row};
use sha2::{Digest, Sha256};
use solana_pubkey::Pubkey;

use crate::{
    commit::{
        accounts::order::{self, AccountWrite},
        undo::Undo,
    },
    db::{self, Bound, Db, Sql, list, quoted},
    error::Cause,
};

/// The `fit` of the row with which an account leaves a table.
const CLOSED: &str = "closed";
const DIGEST_BYTES: usize = 16;
/// The columns with which an account's row starts: its address, and the slot.
const KEY_LENGTH: usize = 2;

/// Where a writer keeps history. Each number is a position among its tables.
#[derive(Debug, Clone)]
pub(crate) struct HistoryTables {
    /// `carbon_account_versions`.
    pub(crate) versions: usize,
    /// By table of latest states, its history.
    pub(crate) by_table: HashMap<usize, usize>,
}

pub(crate) struct History<'a> {
    pub(crate) db: &'a mut dyn Db,
    pub(crate) tables: &'a [Bound],
    pub(crate) places: &'a HistoryTables,
}

/// A row of `carbon_account_versions`.
struct Version {
    slot: u64,
    /// `None` if the account is closed.
    table: Option<String>,
    digest: String,
}

impl History<'_> {
    pub(crate) fn record(
        &mut self,
        writes: &[&AccountWrite],
        undo: &mut Undo,
    ) -> Result<(), Cause> {
        for (slot, mut latest) in order::latest_by(writes, |write| write.slot) {
            let this_slots = self.newest(latest.keys(), slot)?;
            let mut rewritten = Vec::new();
            latest.retain(|pubkey, write| match this_slots.get(pubkey) {
                Some(held) if held.slot == slot => {
                    rewritten.extend(write.replaces_stored(slot).then_some(*pubkey));
                    write.replaces_stored(slot)
                }
                _ => true,
            });
            let mut earlier = this_slots;
            if !rewritten.is_empty() {
                for pubkey in &rewritten {
                    earlier.remove(pubkey);
                }
                self.delete(&rewritten, slot)?;
                earlier.extend(self.newest(rewritten.iter(), slot)?);
            }

            let mut new = NewRows::default();
            for (pubkey, write) in &latest {
                self.add_version(write, earlier.get(pubkey), &mut new);
            }
            if let Some(inverses) = undo.at(slot) {
                inverses.extend(new.inverses(self.db, slot));
            }
            new.write(self.db, self.tables, slot)?;
        }
        Ok(())
    }

    /// Ends the history of the accounts that `select` gives: those that a snapshot at `slot` lacks.
    pub(crate) fn close(&mut self, select: &Sql, slot: u64) -> Result<(), Cause> {
        const AT_ONCE: usize = 10_000;
        let mut after = String::new();
        loop {
            let next = format!(
                "{} AND pubkey > ${} ORDER BY pubkey LIMIT {AT_ONCE}",
                select.text,
                select.params.len() + 1
            );
            let params = [&select.params[..], &[after.into()]].concat();
            let pubkeys = db::texts(self.db, &next, &params)?;
            let Some(last) = pubkeys.last() else { return Ok(()) };
            after = last.clone();
            let pubkeys = pubkeys.iter().filter_map(|pubkey| pubkey.parse().ok());
            let closes = Vec::from_iter(pubkeys.map(|it| AccountWrite::closed_by(it, slot)));
            self.record(&Vec::from_iter(&closes), &mut Undo::default())?;
        }
    }

    fn add_version(&self, write: &AccountWrite, earlier: Option<&Version>, new: &mut NewRows) {
        let state = write.state.as_ref();
        let position = state.map(|state| self.places.by_table[&state.table]);
        let table = position.map(|position| self.tables[position].name.as_str());
        let digest = state.map(|state| digest(&state.row)).unwrap_or_default();
        let earlier_table = earlier.and_then(|version| version.table.as_deref());
        if earlier_table == table && earlier.is_none_or(|version| version.digest == digest) {
            return;
        }
        let version = vec![write.pubkey.into(), write.slot.into(), table.into(), digest.into()];
        new.add(self.places.versions, &self.tables[self.places.versions], version);
        if let Some((state, position)) = state.zip(position) {
            new.add(position, &self.tables[position], state.row.cells.clone());
        }
        if let Some(left) = earlier_table.filter(|&left| Some(left) != table) {
            new.closed.entry(left.to_owned()).or_default().push(write.pubkey.to_string());
        }
    }

    /// The last version that each of `pubkeys` has up to `slot`.
    fn newest<'k>(
        &mut self,
        pubkeys: impl Iterator<Item = &'k Pubkey>,
        slot: u64,
    ) -> Result<HashMap<Pubkey, Version>, Cause> {
        let versions = quoted(&self.tables[self.places.versions].name);
        let select = format!(
            "WITH wanted (address) AS ({}) SELECT pubkey, slot, table_name, digest FROM wanted CROSS JOIN {versions}
             WHERE pubkey = address AND slot = (SELECT max(slot) FROM {versions} WHERE pubkey = address AND slot <= $2)",
            self.db.dialect().each_of_list
        );
        let version = |[pubkey, slot, table, digest]: [Cell; 4]| {
            let table = (table != Cell::Null).then(|| table.as_str().to_owned());
            let version = Version { slot: slot.number()?, table, digest: digest.as_str().into() };
            Some((pubkey.as_str().parse().ok()?, version))
        };
        let params = [list(pubkeys.map(ToString::to_string)), db::slot(slot)];
        Ok(db::select(self.db, &select, &params)?.into_iter().filter_map(version).collect())
    }

    /// Deletes the versions that `pubkeys` have in `slot`, and the rows with which they left a table.
    fn delete(&mut self, pubkeys: &[Pubkey], slot: u64) -> Result<(), Cause> {
        let mut versions = Vec::from_iter(self.newest(pubkeys.iter(), slot)?.into_values());
        if let Some(before) = slot.checked_sub(1) {
            versions.extend(self.newest(pubkeys.iter(), before)?.into_values());
        }
        let mut tables = Vec::from_iter(versions.into_iter().filter_map(|version| version.table));
        tables.push(self.tables[self.places.versions].name.clone());
        tables.sort();
        tables.dedup();
        let pubkeys = Vec::from_iter(pubkeys.iter().map(ToString::to_string));
        for table in tables {
            let Sql { text, params } = deletion(self.db, &table, &pubkeys, slot);
            self.db.execute(&text, &params)?;
        }
        Ok(())
    }
}

/// What one slot adds to the history.
#[derive(Default)]
struct NewRows {
    /// By the position of their table.
    rows: BTreeMap<usize, Vec<Vec<Cell>>>,
    /// By the name of a table, the accounts that get a row in it.
    added: BTreeMap<String, Vec<String>>,
    /// By the name of a table, the accounts that leave it.
    closed: BTreeMap<String, Vec<String>>,
}

impl NewRows {
    fn add(&mut self, position: usize, table: &Bound, row: Vec<Cell>) {
        self.added.entry(table.name.clone()).or_default().push(row[0].as_str().to_owned());
        self.rows.entry(position).or_default().push(row);
    }

    fn inverses(&self, db: &dyn Db, slot: u64) -> Vec<Sql> {
        let tables = self.added.iter().chain(&self.closed);
        tables.map(|(table, pubkeys)| deletion(db, table, pubkeys, slot)).collect()
    }

    fn write(self, db: &mut dyn Db, tables: &[Bound], slot: u64) -> Result<(), Cause> {
        for (position, rows) in self.rows {
            db::upsert(db, &tables[position], &rows)?;
        }
        for (table, pubkeys) in self.closed {
            let insert = format!(
                "WITH gone (address) AS ({}) INSERT INTO {} (pubkey, slot, lamports, fit)
                 SELECT address, CAST($2 AS BIGINT), 0, '{CLOSED}' FROM gone WHERE TRUE ON CONFLICT DO NOTHING",
                db.dialect().each_of_list,
                quoted(&table)
            );
            db.execute(&insert, &[list(pubkeys), db::slot(slot)])?;
        }
        Ok(())
    }
}

fn deletion(db: &dyn Db, table: &str, pubkeys: &[String], slot: u64) -> Sql {
    let each = db.dialect().each_of_list;
    Sql {
        text: format!("DELETE FROM {} WHERE pubkey IN ({each}) AND slot = $2", quoted(table)),
        params: vec![list(pubkeys), db::slot(slot)],
    }
}

fn digest(row: &Row) -> String {
    let state = serde_json::json!(row.cells[KEY_LENGTH..]).to_string();
    hex::encode(&Sha256::digest(state)[..DIGEST_BYTES])
}
