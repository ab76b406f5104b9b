//! Appending entries to the feed, and reading them back.

use std::collections::{BTreeMap, BTreeSet};

use carbon_table::{Cell, ColumnType, Row, Slots, coverage::Removal};
use serde_json::{Value, json};

use crate::{
    commit::rows::Share,
    db::{self, Bound, Db, Sql, list},
    error::Cause,
    feed::readers::{self, Reader},
    held::cursors,
    schema::{bind, catalog},
};

/// An entry is kept this long, and then until every reader has passed it.
const KEPT_SECONDS: u64 = 3_600;
/// A block is live if it is this near to the chain's tip, or to the last live block: about an hour.
const LIVE_SLOTS: u64 = 9_000;
const COLUMNS: [(&str, ColumnType); 5] = [
    ("position", ColumnType::Integer),
    ("table_name", ColumnType::Text),
    ("slot", ColumnType::Integer),
    ("made_at", ColumnType::Integer),
    // Null for an undo, and empty if no reader wants them.
    ("rows", ColumnType::Text),
];
/// The key under which a row names its table. A column of that name gains an underscore.
const TABLE_KEY: &str = "table";

/// One entry, as one reader is sent it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its place in the feed.
    pub position: u64,
    /// Its JSON: `kind` and `slot`, and then `rows`, or for an undo `tables`.
    pub body: String,
}

/// The entries of one commit. Undos come first, newest first.
#[derive(Default)]
pub(crate) struct NewEntries {
    /// For each table that some reader wants, the first slot that it does.
    wanted: BTreeMap<String, u64>,
    /// From this slot on, every table gets entries.
    first_live_slot: Option<u64>,
    /// By slot, the tables that lose its rows.
    undone: BTreeMap<u64, BTreeSet<String>>,
    /// By slot and table, its rows as JSON objects.
    applied: BTreeMap<u64, BTreeMap<String, Vec<String>>>,
}

impl NewEntries {
    /// An indexer that catches up after a stop is still live, so that a subscriber misses nothing.
    pub(crate) fn start(db: &mut dyn Db, chain_tip: Option<u64>) -> Result<Self, Cause> {
        let last_live = db::select(db, "SELECT last_live_slot FROM carbon_feed_end", &[])?.pop();
        let newest = last_live.and_then(|[slot]| slot.number()).into_iter().chain(chain_tip).min();
        let first_live_slot = newest.map(|slot| slot.saturating_sub(LIVE_SLOTS));
        let mut entries = Self { first_live_slot, ..Self::default() };
        for Reader { tables, first_slot, .. } in readers::all(db)? {
            for table in tables {
                let first = entries.wanted.entry(table).or_insert(first_slot);
                *first = first_slot.min(*first);
            }
        }
        Ok(entries)
    }

    /// Notes the rows that `removal` is about to delete, but for the slots that `stays`.
    pub(crate) fn undo(
        &mut self,
        db: &mut dyn Db,
        removal: &Removal,
        stays: impl Fn(u64) -> bool,
    ) -> Result<(), Cause> {
        let mut tables = Vec::new();
        for table in catalog::tables_of(db, &removal.dataset)? {
            let first = self.wanted.get(&table.name).into_iter().chain(&self.first_live_slot).min();
            let wanted = first.and_then(|&first| Slots::new(first, u64::MAX));
            tables.extend(wanted.and_then(|it| it.overlap(removal.slots)).map(|it| (table, it)));
        }
        db::look_at_each(db, &tables, |db, (table, slots)| {
            let Sql { text, params } =
                Share::of_dataset(table, &removal.dataset).rows_in(db, *slots);
            for [slot] in db::select(db, &format!("SELECT DISTINCT slot {text}"), &params)? {
                if let Some(slot) = slot.number().filter(|&slot| !stays(slot)) {
                    self.undone.entry(slot).or_default().insert(table.name.clone());
                }
            }
            Ok(())
        })
    }

    pub(crate) fn apply(&mut self, table: &Bound, row: &Row) {
        let is_wanted = self.wanted.get(&table.name).is_some_and(|&first| first <= row.slot);
        if !(is_wanted || self.is_live(row.slot)) {
            return;
        }
        let tables = self.applied.entry(row.slot).or_default();
        if is_wanted {
            tables.entry(table.name.clone()).or_default().push(object(table, row));
        } else if !tables.contains_key(&table.name) {
            tables.insert(table.name.clone(), Vec::new());
        }
    }

    fn is_live(&self, slot: u64) -> bool {
        self.first_live_slot.is_some_and(|first| first <= slot)
    }

    /// Other writers wait from now until the transaction ends, so call it last.
    pub(crate) fn append(self, db: &mut dyn Db) -> Result<(), Cause> {
        let count = (self.undone.len() + self.applied.len()) as u64;
        if count == 0 {
            return Ok(());
        }
        let reserve = "UPDATE carbon_feed_end SET position = position + $1 RETURNING position - $1";
        let end = db::select(db, reserve, &[count.into()])?.pop().and_then(|[end]| end.number());
        let mut position = end.ok_or_else(|| Cause::Damaged("the feed has no end".into()))?;
        if let Some(&slot) = self.applied.keys().next_back().filter(|&&slot| self.is_live(slot)) {
            let raise = "UPDATE carbon_feed_end SET last_live_slot = $1 WHERE coalesce(last_live_slot, -1) < $1";
            db.execute(raise, &[db::slot(slot)])?;
        }
        let now = cursors::now();
        let mut new = Vec::new();
        let mut add = |position: u64, slot: u64, table: String, rows: Option<String>| {
            new.push(vec![position.into(), table.into(), slot.into(), now.into(), rows.into()]);
        };
        for (slot, tables) in self.undone.into_iter().rev() {
            position += 1;
            tables.into_iter().for_each(|table| add(position, slot, table, None));
        }
        for (slot, tables) in self.applied {
            position += 1;
            for (table, rows) in tables {
                add(position, slot, table, Some(rows.join(",")));
            }
        }
        db::upsert(db, &bind::own("carbon_feed", &COLUMNS, 2), &new)?;
        delete_passed(db, now)
    }
}

fn object(table: &Bound, row: &Row) -> String {
    let mut object = serde_json::Map::new();
    object.insert(TABLE_KEY.into(), table.name.as_str().into());
    for ((quoted, column), cell) in table.columns.iter().zip(&table.table.columns).zip(&row.cells) {
        let name = quoted.trim_matches('"');
        let key = if name == TABLE_KEY { format!("{name}_") } else { name.to_owned() };
        object.insert(key, cell.to_json(column.ty));
    }
    Value::Object(object).to_string()
}

fn delete_passed(db: &mut dyn Db, now: u64) -> Result<(), Cause> {
    readers::forget_absent(db, now)?;
    // Entries grow older towards the start, so the search ends at the first that is kept.
    let delete = "DELETE FROM carbon_feed WHERE position < (
        SELECT position FROM carbon_feed
        WHERE made_at >= $1 OR position > (SELECT min(position) FROM carbon_webhooks)
        ORDER BY position LIMIT 1
    )";
    db.execute(delete, &[now.saturating_sub(KEPT_SECONDS).into()]).map(drop)
}

/// From `FROM` on, the query of what `reader` wants after `position`.
pub(crate) fn wanted_after(db: &dyn Db, reader: &Reader, position: u64) -> Sql {
    let each = db.dialect().each_of_list;
    Sql {
        text: format!(
            "FROM carbon_feed WHERE table_name IN ({each}) AND position > $2 AND slot >= $3
             AND (rows IS NULL OR rows <> '')"
        ),
        params: vec![list(&reader.tables), position.into(), db::slot(reader.first_slot)],
    }
}

/// The first entry after `position` that `reader` wants.
pub(crate) fn next(
    db: &mut dyn Db,
    reader: &Reader,
    position: u64,
) -> Result<Option<Entry>, Cause> {
    let Sql { text, params } = wanted_after(db, reader, position);
    let select = format!(
        "SELECT position, slot, table_name, rows {text}
         AND position = (SELECT position {text} ORDER BY position LIMIT 1) ORDER BY table_name"
    );
    let parts = db::select::<4>(db, &select, &params)?;
    let Some([position, slot, _, rows]) = parts.first() else { return Ok(None) };
    let slot = slot.number().unwrap_or(0);
    let body = if *rows == Cell::Null {
        let tables = json!(Vec::from_iter(parts.iter().map(|[_, _, table, _]| table.as_str())));
        format!(r#"{{"kind":"undo","slot":{slot},"tables":{tables}}}"#)
    } else {
        let rows = Vec::from_iter(parts.iter().map(|[.., rows]| rows.as_str())).join(",");
        format!(r#"{{"kind":"rows","slot":{slot},"rows":[{rows}]}}"#)
    };
    Ok(position.number().map(|position| Entry { position, body }))
}
