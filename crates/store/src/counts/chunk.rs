//! Counting the rows of some slots, and reading the counts that are stored.

use std::collections::BTreeMap;

use carbon_datasets::UNDECODED;
use carbon_table::{Cell, Row, Slots};
use serde::{Deserialize, Serialize};

use crate::{
    db::{self, Db, quoted},
    error::Cause,
    schema::catalog::TableInfo,
};

/// The counts of a table's rows in some slots.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Chunk {
    pub(crate) slots: Slots,
    pub(crate) kinds: Vec<KindCount>,
}

/// The rows that are alike.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct KindCount {
    pub(crate) fit: String,
    /// Only in the table of what is undecoded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) undecoded: Option<Undecoded>,
    pub(crate) rows: u64,
    /// Those of them that the API serves, which leaves out an event's second copy.
    pub(crate) served: u64,
    /// Those of the served that have a time.
    pub(crate) timed: Option<Timed>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Undecoded {
    pub(crate) program: String,
    pub(crate) name: Option<String>,
    pub(crate) reason: String,
}

/// Some rows, and the Unix times of the earliest and the latest.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Timed {
    pub(crate) rows: u64,
    pub(crate) first: u64,
    pub(crate) last: u64,
}

/// The stored chunks, by table and in order.
#[derive(Default)]
pub(crate) struct Chunks(BTreeMap<String, Vec<Chunk>>);

impl Chunk {
    /// Reads every row that `table` has in `slots`, or every row at all if it is not by slot.
    pub(crate) fn count(db: &mut dyn Db, table: &TableInfo, slots: Slots) -> Result<Self, Cause> {
        let fit =
            if table.has_built_in("fit") { "fit".into() } else { format!("'{}'", Row::EXACT) };
        let is_undecoded = table.name == UNDECODED;
        let kind = if is_undecoded { "program, name, reason" } else { "NULL, NULL, NULL" };
        let is_served = if table.hides_duplicates() { "NOT duplicate" } else { "TRUE" };
        let time = match table.has_built_in("block_time") {
            true => format!("CASE WHEN {is_served} AND block_time > 0 THEN block_time END"),
            false => "CAST(NULL AS BIGINT)".into(),
        };
        let within = if table.is_by_slot() { "slot BETWEEN $1 AND $2" } else { "TRUE" };
        let select = format!(
            "SELECT {fit}, {kind}, count(*), count(CASE WHEN {is_served} THEN 1 END),
                count({time}), min({time}), max({time})
             FROM {} WHERE {within} GROUP BY 1, 2, 3, 4",
            quoted(&table.name)
        );
        let count = |[fit, program, name, reason, numbers @ ..]: [Cell; 9]| {
            let [rows, served, timed, first, last] = numbers.map(|it| it.number().unwrap_or(0));
            let undecoded = is_undecoded.then(|| Undecoded {
                program: program.as_str().into(),
                name: Some(name.as_str().to_owned()).filter(|name| !name.is_empty()),
                reason: reason.as_str().into(),
            });
            let timed = (timed > 0).then_some(Timed { rows: timed, first, last });
            KindCount { fit: fit.as_str().into(), undecoded, rows, served, timed }
        };
        let rows = db::select(db, &select, &[db::slot(slots.first), db::slot(slots.last)])?;
        Ok(Self { slots, kinds: rows.into_iter().map(count).collect() })
    }

    /// All its rows that have a time.
    pub(crate) fn timed(&self) -> Option<Timed> {
        self.kinds.iter().filter_map(|kind| kind.timed).reduce(Timed::join)
    }
}

impl Timed {
    pub(crate) fn join(self, other: Self) -> Self {
        Self {
            rows: self.rows + other.rows,
            first: self.first.min(other.first),
            last: self.last.max(other.last),
        }
    }
}

impl Chunks {
    /// Those of one table, or of all. Format 1 has none.
    pub(crate) fn load(db: &mut dyn Db, format: u32, table: Option<&str>) -> Result<Self, Cause> {
        let mut chunks = Self::default();
        if format == 1 {
            return Ok(chunks);
        }
        let wanted = if table.is_some() { "table_name = $1" } else { "TRUE" };
        let select = format!(
            "SELECT table_name, chunk FROM carbon_counts WHERE {wanted} ORDER BY table_name, last_slot"
        );
        for [table, chunk] in db::select(db, &select, &[table.into()])? {
            let of_the_table = chunks.0.entry(table.as_str().to_owned()).or_default();
            of_the_table.push(serde_json::from_str(chunk.as_str())?);
        }
        Ok(chunks)
    }

    /// Chunks that have every row of `table`: the stored ones, and those between them, counted now.
    pub(crate) fn complete(
        &mut self,
        db: &mut dyn Db,
        table: &TableInfo,
    ) -> Result<Vec<Chunk>, Cause> {
        let mut chunks = self.0.remove(&table.name).unwrap_or_default();
        for gap in Slots::ALL.without(Vec::from_iter(chunks.iter().map(|chunk| chunk.slots))) {
            chunks.push(Chunk::count(db, table, gap)?);
        }
        Ok(chunks)
    }
}
