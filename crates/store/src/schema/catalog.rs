//! The tables that the store has made, as the database lists them.

use carbon_table::{Cell, ClaimedDataset, Column, ColumnType, Merge, TableKind, TableSchema};

use crate::{
    db::{self, Db, quoted},
    error::Cause,
};

/// A table that the store made, or a user's view.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// Its name.
    pub name: String,
    /// Its columns, the key first.
    pub columns: Vec<ColumnInfo>,
    pub(crate) key_length: usize,
    /// What a query of its rows has after `FROM`: its view, if it has one, or else itself.
    pub(crate) rows: String,
}

/// One of its columns.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub ty: ColumnType,
    /// If it holds a raw amount of a token, the column that has that token's decimals.
    pub decimals: Option<String>,
    /// If not, it is a view's, and each of its values has a type of its own.
    pub is_typed: bool,
    pub(crate) identity: String,
}

/// One of the tables in which a dataset has rows, of this version or an earlier one.
#[derive(Debug)]
pub(crate) struct DatasetTable {
    pub(crate) name: String,
    /// The column that holds the dataset's name, if others share the table.
    pub(crate) writer_column: Option<String>,
    /// Whether its merge rule is `BestReading`.
    pub(crate) shares_keys: bool,
}

impl TableInfo {
    /// The column of this name.
    pub fn column(&self, name: &str) -> Option<&ColumnInfo> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// Whether it has one of Carbon's own columns, and not an IDL's field that has that name.
    pub fn has_built_in(&self, name: &str) -> bool {
        self.column(name).is_some_and(|column| column.identity == name)
    }

    /// Whether each row belongs to a slot, with which its key starts.
    pub fn is_by_slot(&self) -> bool {
        self.key_length > 0 && self.columns.first().is_some_and(|first| first.identity == "slot")
    }

    /// Whether it is a user's view, which has no key.
    pub fn is_a_view(&self) -> bool {
        self.key_length == 0
    }

    /// Whether it has the past of accounts, with a row for each version.
    pub fn is_account_history(&self) -> bool {
        self.key_length == 2 && self.has_built_in("pubkey") && !self.is_by_slot()
    }

    pub(crate) fn position(&self, name: &str) -> Result<usize, Cause> {
        let position = self.columns.iter().position(|column| column.name == name);
        position.ok_or_else(|| Cause::Refused(format!("{} has no column {name:?}", self.name)))
    }

    pub(crate) fn hides_duplicates(&self) -> bool {
        self.rows != quoted(&self.name)
    }
}

impl ColumnInfo {
    /// Whether it holds integers or floats.
    pub fn holds_numbers(&self) -> bool {
        matches!(self.ty, ColumnType::Integer | ColumnType::Decimal(_) | ColumnType::Float)
    }

    /// Makes `cell` what was stored. SQLite gives a wide integer back as text.
    pub(crate) fn restore(&self, cell: &mut Cell) {
        if let (Cell::Text(padded), ColumnType::Decimal(width)) = (&cell, self.ty)
            && padded.len() >= width
            && let Some(number) = Cell::parse_integer(padded)
        {
            *cell = number;
        }
    }
}

/// Those that hold rows for users, in the order of their names.
pub(crate) fn tables(db: &mut dyn Db) -> Result<Vec<TableInfo>, Cause> {
    listed(db, None)
}

pub(crate) fn table(db: &mut dyn Db, name: &str) -> Result<Option<TableInfo>, Cause> {
    Ok(listed(db, Some(name))?.pop())
}

fn listed(db: &mut dyn Db, only: Option<&str>) -> Result<Vec<TableInfo>, Cause> {
    let relations = db.dialect().relations;
    let is_wanted = if only.is_some() { "ours.name = $1" } else { "TRUE" };
    let is_format_1 = db::columns(db, "carbon_amounts")?.is_empty();
    let decimals = match is_format_1 {
        true => "NULL",
        false => {
            "(SELECT decimals FROM carbon_amounts WHERE table_name = ours.name AND name = part.name)"
        }
    };
    let listed = format!(
        "SELECT ours.name, key_length, CASE WHEN view_name IN ({relations}) THEN view_name ELSE ours.name END,
            part.name, part.type, part.identity, {decimals}
         FROM carbon_tables AS ours JOIN carbon_columns AS part ON part.table_name = ours.name
         WHERE {is_wanted} AND ours.name IN ({relations})
            AND ours.identity NOT IN ('carbon_accounts', 'carbon_stale_accounts', 'carbon_account_versions')
         ORDER BY ours.name, part.position"
    );
    let mut tables = Vec::<TableInfo>::new();
    for [table, key_length, read_from, name, ty, identity, decimals] in
        db::select(db, &listed, &[only.into()])?
    {
        if tables.last().is_none_or(|last| last.name != table.as_str()) {
            tables.push(TableInfo {
                name: table.as_str().into(),
                columns: Vec::new(),
                key_length: 0,
                rows: quoted(read_from.as_str()),
            });
        }
        if let Some(table) = tables.last_mut()
            && let Some(ty) = ColumnType::from_label(ty.as_str())
        {
            table.columns.push(ColumnInfo {
                name: name.as_str().into(),
                ty,
                decimals: (decimals != Cell::Null).then(|| decimals.as_str().into()),
                is_typed: true,
                identity: identity.as_str().into(),
            });
            table.key_length = table.columns.len().min(key_length.number().unwrap_or(1) as usize);
        }
    }
    Ok(tables)
}

/// The names of the views that Carbon has made: of events without their copies, and in human units.
pub(crate) fn own_views(db: &mut dyn Db) -> Result<Vec<String>, Cause> {
    let select = "SELECT view_name FROM carbon_tables WHERE view_name IS NOT NULL";
    let mut views = db::texts(db, select, &[])?;
    let has_amounts = |table: &TableInfo| table.columns.iter().any(|it| it.decimals.is_some());
    let with_amounts = tables(db)?.into_iter().filter(|it| it.is_by_slot() && has_amounts(it));
    views.extend(with_amounts.map(|table| format!("{}_ui", table.name)));
    Ok(views)
}

/// The dataset that writes `table`, unless none or several do.
pub(crate) fn dataset_of(db: &mut dyn Db, table: &str) -> Result<Option<String>, Cause> {
    let writers = "SELECT program FROM carbon_tables WHERE name = $1 AND program IS NOT NULL AND key_length = 4
        UNION SELECT dataset FROM carbon_dataset_tables JOIN carbon_tables USING (identity)
        WHERE name = $1 AND writer_column IS NULL";
    let mut writers = db::texts(db, writers, &[table.into()])?;
    Ok(writers.pop().filter(|_| writers.is_empty()))
}

/// Records the title of `dataset`, and that it writes these tables.
pub(crate) fn note_dataset(db: &mut dyn Db, dataset: &ClaimedDataset) -> Result<(), Cause> {
    let name = &dataset.id.name;
    db.execute(
        "INSERT INTO carbon_datasets AS held VALUES ($1, $2)
         ON CONFLICT (name) DO UPDATE SET title = $2 WHERE held.title <> $2",
        &[name.into(), dataset.id.shown().into()],
    )?;
    // A program's own tables name it in `carbon_tables`, whoever makes them.
    let mut others = dataset.tables.iter().filter(|table| table.program.as_ref() != Some(name));
    others.try_for_each(|table| note_table(db, name, table))
}

pub(crate) fn note_table(db: &mut dyn Db, dataset: &str, table: &TableSchema) -> Result<(), Cause> {
    let writer_column = match table.kind {
        TableKind::Shared { writer_column } => Some(writer_column),
        _ => None,
    };
    let shares_keys = table.merge == Merge::BestReading;
    let note = "INSERT INTO carbon_dataset_tables VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING";
    let row = [dataset.into(), (&table.identity).into(), writer_column.into(), shares_keys.into()];
    db.execute(note, &row).map(drop)
}

pub(crate) fn tables_of(db: &mut dyn Db, dataset: &str) -> Result<Vec<DatasetTable>, Cause> {
    let listed = "SELECT name, writer_column, coalesce(shares_keys, 1) FROM carbon_tables AS ours
        LEFT JOIN carbon_dataset_tables AS noted ON noted.identity = ours.identity AND dataset = $1
        WHERE dataset IS NOT NULL OR (program = $1 AND key_length = 4) ORDER BY name";
    let table = |[name, writer_column, shares_keys]: [Cell; 3]| DatasetTable {
        name: name.as_str().into(),
        writer_column: (writer_column != Cell::Null).then(|| writer_column.as_str().into()),
        shares_keys: shares_keys == true.into(),
    };
    Ok(db::select(db, listed, &[dataset.into()])?.into_iter().map(table).collect())
}

/// The schema that gives `table` again, with the names that it has here. `None` if it was dropped.
pub(crate) fn schema_of(
    db: &mut dyn Db,
    table: &DatasetTable,
) -> Result<Option<TableSchema>, Cause> {
    let name = [(&table.name).into()];
    let existing = db::columns(db, &table.name)?;
    let listed =
        "SELECT identity, name, type FROM carbon_columns WHERE table_name = $1 ORDER BY position";
    let mut columns = Vec::new();
    for [identity, name, label] in db::select(db, listed, &name)? {
        if let Some(ty) = ColumnType::from_label(label.as_str())
            && existing.iter().any(|it| it == name.as_str())
        {
            let mut column = Column::built_in(name.as_str(), ty);
            column.identity = identity.as_str().into();
            columns.push(column);
        }
    }
    let listed =
        "SELECT identity, program, key_length, view_name FROM carbon_tables WHERE name = $1";
    let found = db::select(db, listed, &name)?.pop().filter(|_| !columns.is_empty());
    let Some([identity, program, key_length, view]) = found else { return Ok(None) };
    let key_length = key_length.number().unwrap_or(1) as usize;
    let mut schema = TableSchema::of_columns(identity.as_str(), &table.name, columns, key_length);
    schema.program = (program != Cell::Null).then(|| program.as_str().into());
    schema.marks_duplicates = view != Cell::Null;
    if table.shares_keys {
        schema.merge = Merge::BestReading;
    }
    if let Some(column) = table.writer_column.as_deref() {
        // A schema's is static text, and only a dataset of one's own can name another.
        if column != "program" {
            return Err(Cause::Refused(format!(
                "{:?} is shared in a way that cannot be copied",
                table.name
            )));
        }
        schema.kind = TableKind::Shared { writer_column: "program" };
    }
    Ok(Some(schema))
}
