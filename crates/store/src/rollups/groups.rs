//! The stored totals of a rollup's groups, and how a change to its source's rows reaches them.

use std::collections::{BTreeMap, HashMap, HashSet};

use carbon_table::{Cell, ColumnType, Slots};
use serde::{Deserialize, Serialize};

use crate::{
    db::{self, Db, list, quoted},
    error::Cause,
    rollups::{
        plan::Plan,
        record::Record,
        totals::{NeedsRows, Total, Totals},
    },
    schema::bind,
};

/// How many groups are loaded with one statement.
const GROUPS_AT_ONCE: usize = 5_000;
const COLUMNS: [(&str, ColumnType); 3] =
    [("rollup", ColumnType::Text), ("group_id", ColumnType::Text), ("totals", ColumnType::Text)];

/// The totals of some of one group's rows.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Group {
    /// Its value for each of the rollup's `by`.
    key: Vec<Cell>,
    /// Of the final rows, pruned ones included.
    #[serde(skip_serializing_if = "Option::is_none")]
    settled: Option<Totals>,
    /// Of the rows that may yet lose a fork.
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<Totals>,
    /// Of the pruned rows, which cannot be read again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pruned: Option<Totals>,
}

/// Some rows of the source, by the id of their group.
#[derive(Debug, Clone, Default)]
pub(super) struct Groups(BTreeMap<String, Group>);

/// Rows as they were, and what took their place.
#[derive(Default)]
pub(super) struct Change {
    pub(super) old: Groups,
    pub(super) new: Groups,
}

/// One rollup's part of the database.
pub(super) struct Stored<'a> {
    pub(super) db: &'a mut dyn Db,
    pub(super) plan: &'a Plan,
    pub(super) record: &'a mut Record,
}

impl Groups {
    /// Adds the source's rows in `slots`. Those in `open_slots` are not final.
    pub(super) fn read(
        &mut self,
        db: &mut dyn Db,
        plan: &Plan,
        slots: Slots,
        open_slots: &[Slots],
    ) -> Result<(), Cause> {
        plan.read(db, slots, |row| {
            let group = self.0.entry(plan.id_of(&row.group)).or_default();
            let is_open = open_slots.iter().any(|open| open.contains(row.slot));
            let part = if is_open { &mut group.open } else { &mut group.settled };
            Totals::add(part, Some(row.totals));
            group.key = row.group;
        })
    }

    /// The same rows once they are pruned, when no fork can take them back.
    pub(super) fn as_pruned(&self) -> Self {
        let mut pruned = self.clone();
        for group in pruned.0.values_mut() {
            Totals::add(&mut group.settled, group.open.take());
            group.pruned = group.settled.clone();
        }
        pruned
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Stored<'_> {
    /// Brings the groups in line with `change`, which the source and the record's open slots show already.
    pub(super) fn apply(&mut self, Change { old, new }: Change) -> Result<(), Cause> {
        let mut ids = Vec::from_iter(old.0.keys().chain(new.0.keys()));
        ids.retain(|&id| old.0.get(id) != new.0.get(id));
        ids.sort();
        ids.dedup();
        for some in ids.chunks(GROUPS_AT_ONCE) {
            let held = self.load(some)?;
            let mut groups = BTreeMap::new();
            let mut lacking = Lacking::default();
            for &id in some {
                let of = |groups: &Groups| groups.0.get(id).cloned().unwrap_or_default();
                groups.insert(id.clone(), lacking.replace(id, of(&held), &of(&old), of(&new)));
            }
            self.read_again(lacking, &mut groups)?;
            self.save(&held, &groups)?;
        }
        Ok(())
    }

    /// Forgets every row that has not been pruned.
    pub(super) fn keep_only_pruned(&mut self) -> Result<(), Cause> {
        let select = format!(
            "SELECT group_id FROM carbon_rollup_groups WHERE rollup = $1 AND group_id > $2
             ORDER BY group_id LIMIT {GROUPS_AT_ONCE}"
        );
        let mut after = String::new();
        loop {
            let params = [(&self.record.rollup.name).into(), after.into()];
            let ids = db::texts(self.db, &select, &params)?;
            let Some(last) = ids.last() else { return Ok(()) };
            after = last.clone();
            let held = self.load(&Vec::from_iter(&ids))?;
            let mut groups = held.0.clone();
            for group in groups.values_mut() {
                group.settled = group.pruned.clone();
                group.open = None;
            }
            self.save(&held, &groups)?;
        }
    }

    fn load(&mut self, ids: &[&String]) -> Result<Groups, Cause> {
        let select = format!(
            "SELECT group_id, totals FROM carbon_rollup_groups WHERE group_id IN ({}) AND rollup = $2",
            self.db.dialect().each_of_list
        );
        let params = [list(ids), (&self.record.rollup.name).into()];
        let mut groups = BTreeMap::new();
        for [id, totals] in db::select(self.db, &select, &params)? {
            groups.insert(id.as_str().to_owned(), serde_json::from_str(totals.as_str())?);
        }
        Ok(Groups(groups))
    }

    /// Adds to `groups` the rows of the parts that they lack, in one pass through the source.
    fn read_again(
        &mut self,
        lacking: Lacking,
        groups: &mut BTreeMap<String, Group>,
    ) -> Result<(), Cause> {
        let open_slots = &self.record.open_slots;
        let mut ranges = Vec::from_iter(lacking.settled.values().copied());
        if !ranges.is_empty() {
            self.db.allow_long_statements()?;
        }
        if !lacking.open.is_empty() {
            ranges.extend(open_slots);
        }
        for slots in Slots::union(ranges) {
            self.plan.read(self.db, slots, |row| {
                let id = self.plan.id_of(&row.group);
                let Some(group) = groups.get_mut(&id) else { return };
                let is_open = open_slots.iter().any(|open| open.contains(row.slot));
                if is_open && lacking.open.contains(&id) {
                    Totals::add(&mut group.open, Some(row.totals));
                } else if !is_open && lacking.settled.contains_key(&id) {
                    Totals::add(&mut group.settled, Some(row.totals));
                }
            })?;
        }
        Ok(())
    }

    /// Puts `groups` in place of `held`, here and in the rollup's table.
    fn save(&mut self, held: &Groups, groups: &BTreeMap<String, Group>) -> Result<(), Cause> {
        let name = Cell::from(&self.record.rollup.name);
        let mut totals = Vec::new();
        let mut rows = Vec::new();
        let mut emptied = Vec::new();
        for (id, group) in groups {
            match group.row(id) {
                Some(row) => {
                    rows.push(row);
                    totals.push(vec![
                        name.clone(),
                        id.into(),
                        serde_json::to_string(group)?.into(),
                    ]);
                }
                None => emptied.push(id),
            }
        }
        self.record.groups =
            (self.record.groups + rows.len() as u64).saturating_sub(held.0.len() as u64);

        let table = bind::as_declared(&self.plan.schema);
        db::upsert(self.db, &table, &rows)?;
        db::upsert(self.db, &bind::own("carbon_rollup_groups", &COLUMNS, 2), &totals)?;
        if !emptied.is_empty() {
            let are_emptied = format!("group_id IN ({})", self.db.dialect().each_of_list);
            let params = [list(emptied), name];
            let delete = format!("DELETE FROM {} WHERE {are_emptied}", quoted(&table.name));
            self.db.execute(&delete, &params)?;
            let delete =
                format!("DELETE FROM carbon_rollup_groups WHERE {are_emptied} AND rollup = $2");
            self.db.execute(&delete, &params)?;
        }
        Ok(())
    }
}

/// The parts of groups that must be read again.
#[derive(Default)]
struct Lacking {
    /// By group, the slots that have its final rows.
    settled: HashMap<String, Slots>,
    /// The groups whose other rows must be.
    open: HashSet<String>,
}

impl Lacking {
    /// What `held` becomes when `old` gives way to `new`. A part that this notes has no row yet, other
    /// than pruned ones.
    fn replace(&mut self, id: &str, held: Group, old: &Group, new: Group) -> Group {
        let key = [new.key, held.key].into_iter().find(|key| !key.is_empty()).unwrap_or_default();
        let mut pruned = held.pruned;
        Totals::add(&mut pruned, new.pruned);

        let settled_slots = held.settled.iter().chain(&new.settled).map(|totals| totals.slots);
        let settled_slots = settled_slots.reduce(Slots::hull).unwrap_or(Slots::ALL);
        let settled = Totals::replace(held.settled, old.settled.as_ref(), new.settled);
        let settled = settled.unwrap_or_else(|NeedsRows| {
            self.settled.insert(id.to_owned(), settled_slots);
            pruned.clone()
        });
        let open = Totals::replace(held.open, old.open.as_ref(), new.open);
        let open = open.unwrap_or_else(|NeedsRows| {
            self.open.insert(id.to_owned());
            None
        });
        Group { key, settled, open, pruned }
    }
}

impl Group {
    /// Its row in the rollup's table, unless it is empty.
    fn row(&self, id: &str) -> Option<Vec<Cell>> {
        let mut all = self.settled.clone();
        Totals::add(&mut all, self.open.clone());
        let mut row = vec![id.into()];
        row.extend(self.key.iter().cloned());
        row.extend(all?.columns.iter().map(Total::cell));
        Some(row)
    }
}
