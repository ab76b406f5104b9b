//! Reading what a database holds back into batches, for another sink.

use std::sync::Arc;

use carbon_table::{
    Batch, Cell, Claim, ColumnType, Coverage, DatasetId, Row, Slots, TableRows, TableSchema,
    coverage::{Extent, Part, Proof, Span, Version},
    status::Tally,
};

use crate::{
    commit::rows::Share,
    db::{self, Db, Sql, quoted},
    error::Cause,
    query::read_ranges,
    schema::{
        catalog::{self, DatasetTable},
        format,
    },
};

/// What an export did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Exported {
    /// The rows that it copied. It passes over slots that the sink holds already.
    pub tally: Tally,
    /// The tables that have rows and belong to no dataset, such as those of accounts.
    pub left_out: Vec<String>,
}

/// What is to be copied, as of one moment.
pub(crate) struct Source {
    coverage: Coverage,
    datasets: Vec<Dataset>,
    pub(crate) left_out: Vec<String>,
}

struct Dataset {
    id: DatasetId,
    tables: Vec<Table>,
}

struct Table {
    stored: DatasetTable,
    schema: Arc<TableSchema>,
}

impl Source {
    pub(crate) fn read(db: &mut dyn Db) -> Result<Self, Cause> {
        let format = format::version(db)?.ok_or(Cause::Foreign)?;
        if format == 1 {
            let cause = "its format is older; any run of `carbon index` on it brings it up to date";
            return Err(Cause::Refused(cause.into()));
        }
        let coverage = read_ranges::coverage(db, format)?;
        // A pipeline's programs have tables and no title.
        let named = "SELECT name, title FROM carbon_datasets UNION
            SELECT program, program FROM carbon_tables
            WHERE key_length = 4 AND program NOT IN (SELECT name FROM carbon_datasets) AND program IS NOT NULL
            ORDER BY 1";
        let mut datasets = Vec::new();
        for [name, title] in db::select(db, named, &[])? {
            let mut id = DatasetId::new(name.as_str(), "");
            id.title = Some(title.as_str().into());
            let mut tables = Vec::new();
            for stored in catalog::tables_of(db, &id.name)? {
                let schema = catalog::schema_of(db, &stored)?;
                tables.extend(schema.map(|schema| Table { stored, schema: schema.into() }));
            }
            datasets.push(Dataset { id, tables });
        }
        let mut left_out = Vec::new();
        for table in catalog::tables(db)? {
            let mut copied = datasets.iter().flat_map(|dataset| &dataset.tables);
            let any_row = format!("SELECT 1 FROM {} LIMIT 1", quoted(&table.name));
            if !copied.any(|it| it.stored.name == table.name)
                && !db.query(&any_row, &[])?.is_empty()
            {
                left_out.push(table.name);
            }
        }
        Ok(Self { coverage, datasets, left_out })
    }

    pub(crate) fn claim(&self) -> Claim {
        let mut claim = Claim::default();
        for Dataset { id, tables } in &self.datasets {
            let spans = self.coverage.spans(&id.name).iter().filter(|span| is_copied(span));
            let slots = spans.map(|span| span.slots).collect();
            claim =
                claim.with(id.clone(), tables.iter().map(|it| it.schema.clone()).collect(), slots);
        }
        claim
    }

    /// Gives `take` each batch that `held` lacks. One has about `batch_rows` rows, in whole blocks.
    pub(crate) fn batches(
        &self,
        db: &mut dyn Db,
        held: &Coverage,
        batch_rows: u64,
        mut take: impl FnMut(Batch) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        for dataset in &self.datasets {
            for span in self.spans_of(db, dataset)? {
                let part = self.part_of(dataset, &span);
                let is_as_good = |theirs: &&Span| {
                    let is_alike = theirs.version == span.version && theirs.proof == span.proof;
                    held.holds(theirs, &part) && (is_alike || theirs.proof == Proof::Pruned)
                };
                let theirs = held.spans(&dataset.id.name).iter().filter(is_as_good);
                for lacking in span.slots.without(theirs.map(|it| it.slots)) {
                    let mut rest = Some(lacking);
                    while let Some(left) = rest {
                        let slots = dataset.first_slots(db, left, batch_rows)?;
                        take(Batch::new(
                            self.extent(&span, &part, slots),
                            dataset.rows(db, slots)?,
                        ))?;
                        rest = left.after(slots.last);
                    }
                }
            }
        }
        Ok(())
    }

    /// Its final spans, and an unlinked one wherever it has rows that no span names.
    fn spans_of(&self, db: &mut dyn Db, dataset: &Dataset) -> Result<Vec<Span>, Cause> {
        let held = self.coverage.spans(&dataset.id.name);
        let mut spans = Vec::from_iter(held.iter().filter(|span| is_copied(span)).cloned());
        for gap in Slots::ALL.without(held.iter().map(|span| span.slots)) {
            spans.extend(dataset.filled_slots(db, gap)?.map(|it| Span::new(it, Proof::Unlinked)));
        }
        Ok(spans)
    }

    fn part_of(&self, dataset: &Dataset, span: &Span) -> Part {
        let mut part = Part::new(dataset.id.clone());
        if let Version::Known(version) = &span.version {
            part.id.version.clone_from(version);
        }
        part.scope = span.scope.clone();
        part.selections = self.coverage.selections_of(span);
        part
    }

    /// The extent that gives `slots` of `span` back.
    fn extent(&self, span: &Span, part: &Part, slots: Slots) -> Extent {
        let mut extent = Extent::new(slots, span.proof, vec![part.clone()]);
        extent.genesis = self.coverage.genesis();
        extent.is_listed = span.is_listed;
        extent.cursor.clone_from(&span.cursor);
        extent.commit = span.commit;
        extent.times = self.coverage.times().collect();
        extent.ends = Some(span.part(slots).ends);
        extent
    }
}

fn is_copied(span: &Span) -> bool {
    span.is_final && span.proof != Proof::Pruned
}

impl Dataset {
    /// The result of `sql` for each table, which is given the `FROM` clause of its rows in `slots`.
    fn select(
        &self,
        db: &mut dyn Db,
        slots: Slots,
        sql: impl Fn(&Table, &str) -> String,
    ) -> Result<Vec<Vec<Vec<Cell>>>, Cause> {
        let mut results = Vec::new();
        db::look_at_each(db, &self.tables, |db, table| {
            let Sql { text, params } =
                Share::of_dataset(&table.stored, &self.id.name).rows_in(db, slots);
            results.push(db.query(&sql(table, &text), &params)?);
            Ok(())
        })?;
        Ok(results)
    }

    /// The least range that has all its rows of `slots`.
    fn filled_slots(&self, db: &mut dyn Db, slots: Slots) -> Result<Option<Slots>, Cause> {
        let ends =
            self.select(db, slots, |_, rows| format!("SELECT min(slot), max(slot) {rows}"))?;
        Ok(ends
            .concat()
            .concat()
            .iter()
            .filter_map(Cell::number)
            .map(Slots::one)
            .reduce(Slots::hull))
    }

    /// The first of `slots`, up to the one in which its tables together reach `most_rows`.
    fn first_slots(&self, db: &mut dyn Db, slots: Slots, most_rows: u64) -> Result<Slots, Cause> {
        let counts = self.select(db, slots, |_, rows| {
            format!("SELECT slot, count(*) FROM (SELECT slot {rows} ORDER BY slot LIMIT {most_rows}) AS first GROUP BY slot")
        })?;
        let slot_and_count = |row: Vec<Cell>| row.first()?.number().zip(row.last()?.number());
        let mut counts = Vec::from_iter(counts.concat().into_iter().filter_map(slot_and_count));
        counts.sort_unstable();
        let mut total = 0;
        for (slot, rows) in counts {
            total += rows;
            if total >= most_rows {
                return Ok(Slots::one(slots.first).hull(Slots::one(slot)));
            }
        }
        Ok(slots)
    }

    fn rows(&self, db: &mut dyn Db, slots: Slots) -> Result<Vec<TableRows>, Cause> {
        let results = self.select(db, slots, |table, rows| {
            let columns = Vec::from_iter(table.schema.columns.iter().map(|it| quoted(&it.name)));
            format!("SELECT {} {rows}", columns.join(", "))
        })?;
        let mut tables = Vec::new();
        for (Table { schema, .. }, rows) in self.tables.iter().zip(results) {
            let rows = Vec::from_iter(rows.into_iter().map(|cells| row(schema, cells)));
            if !rows.is_empty() {
                tables.push(TableRows::new(&self.id.name, Arc::clone(schema), rows));
            }
        }
        Ok(tables)
    }
}

fn row(schema: &TableSchema, mut cells: Vec<Cell>) -> Row {
    for (cell, column) in cells.iter_mut().zip(&schema.columns) {
        // SQLite holds wide integers, and floats that are not finite, as text.
        match (&*cell, column.ty) {
            (Cell::Text(padded), ColumnType::Decimal(_)) => {
                *cell = Cell::parse_integer(padded).unwrap_or(Cell::Null)
            }
            (Cell::Text(word), ColumnType::Float) => *cell = word.parse::<f64>().ok().into(),
            _ => {}
        }
    }
    let slot = cells.first().and_then(Cell::number).unwrap_or(0);
    Row::new(slot, Row::EXACT, cells)
}
