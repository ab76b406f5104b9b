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
    /// Whether it was read from `carbon_counts`, which has its times too.
    #[serde(skip)]
    pub(crate) is_stored: bool,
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

/// By Unix time, how many of a chunk's served rows have it. It is stored beside the chunk, and read
/// only when a period ends within that.
pub(crate) type Times = BTreeMap<u64, u64>;

/// How finely rows are counted.
#[derive(Clone, Copy)]
enum Grouping {
    ByKind,
    ByKindAndTime,
}

/// The stored chunks, by table and in order.
#[derive(Default)]
pub(crate) struct Chunks(BTreeMap<String, Vec<Chunk>>);

impl Chunk {
    /// Reads every row that `table` has in `slots`, or every row at all if it is not by slot.
    pub(crate) fn count(db: &mut dyn Db, table: &TableInfo, slots: Slots) -> Result<Self, Cause> {
        Ok(Self {
            slots,
            kinds: Self::groups(db, table, slots, Grouping::ByKind)?,
            is_stored: false,
        })
    }

    /// Counts the rows that `table` has in `slots`, which must be few, and stores the result.
    pub(crate) fn store(db: &mut dyn Db, table: &TableInfo, slots: Slots) -> Result<(), Cause> {
        let mut chunk = Self { slots, kinds: Vec::new(), is_stored: false };
        let mut times = Times::new();
        for group in Self::groups(db, table, slots, Grouping::ByKindAndTime)? {
            if let Some(timed) = group.timed {
                *times.entry(timed.first).or_default() += timed.rows;
            }
            match chunk.kinds.iter_mut().find(|kind| kind.is_like(&group)) {
                Some(kind) => kind.add(&group),
                None => chunk.kinds.push(group),
            }
        }
        let row = [
            (&table.name).into(),
            db::slot(slots.first),
            db::slot(slots.last),
            serde_json::to_string(&chunk)?.into(),
            serde_json::to_string(&times)?.into(),
        ];
        db.execute("INSERT INTO carbon_counts VALUES ($1, $2, $3, $4, $5)", &row).map(drop)
    }

    /// Those of a chunk that was stored.
    pub(crate) fn times(&self, db: &mut dyn Db, table: &TableInfo) -> Result<Times, Cause> {
        let select = "SELECT times FROM carbon_counts WHERE table_name = $1 AND last_slot = $2";
        let times = db::texts(db, select, &[(&table.name).into(), db::slot(self.slots.last)])?;
        Ok(serde_json::from_str(&times.concat())?)
    }

    fn groups(
        db: &mut dyn Db,
        table: &TableInfo,
        slots: Slots,
        grouping: Grouping,
    ) -> Result<Vec<KindCount>, Cause> {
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
        let by_time = match grouping {
            Grouping::ByKindAndTime if table.has_built_in("block_time") => ", block_time",
            _ => "",
        };
        let select = format!(
            "SELECT {fit}, {kind}, count(*), count(CASE WHEN {is_served} THEN 1 END),
                count({time}), min({time}), max({time})
             FROM {} WHERE {within} GROUP BY 1, 2, 3, 4{by_time}",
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
        Ok(rows.into_iter().map(count).collect())
    }

    /// All its rows that have a time.
    pub(crate) fn timed(&self) -> Option<Timed> {
        self.kinds.iter().filter_map(|kind| kind.timed).reduce(Timed::join)
    }
}

impl KindCount {
    fn is_like(&self, other: &Self) -> bool {
        self.fit == other.fit && self.undecoded == other.undecoded
    }

    fn add(&mut self, other: &Self) {
        self.rows += other.rows;
        self.served += other.served;
        self.timed = self.timed.into_iter().chain(other.timed).reduce(Timed::join);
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
            of_the_table.push(Chunk { is_stored: true, ..serde_json::from_str(chunk.as_str())? });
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
