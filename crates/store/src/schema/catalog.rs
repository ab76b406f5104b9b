//! The tables that the store has made, as the database lists them.

use carbon_table::{Cell, ClaimedDataset, Column, ColumnType, Merge, TableKind, TableSchema};

use crate::{
    db::{self, Db},
    error::Cause,
};

/// A table that the store made.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct TableInfo {
    /// Its name.
    pub name: String,
    /// Its columns, the key first.
    pub columns: Vec<ColumnInfo>,
    pub(crate) key_length: usize,
    /// Its view, if it has one, or else itself.
    pub(crate) read_from: String,
}

/// One of its columns.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ColumnInfo {
    /// Its name.
    pub name: String,
    /// What it holds.
    pub ty: ColumnType,
    pub(crate) is_built_in: bool,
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

pub(crate) fn tables(db: &mut dyn Db) -> Result<Vec<TableInfo>, Cause> {
    let relations = db.dialect().relations;
    let listed = format!(
        "SELECT ours.name, key_length, CASE WHEN view_name IN ({relations}) THEN view_name ELSE ours.name END,
            part.name, part.type, part.identity
         FROM carbon_tables AS ours JOIN carbon_columns AS part ON part.table_name = ours.name
         WHERE ours.name IN ({relations}) AND ours.identity NOT IN ('carbon_accounts', 'carbon_stale_accounts')
         ORDER BY ours.name, part.position"
    );
    let mut tables = Vec::<TableInfo>::new();
    for [table, key_length, read_from, name, ty, identity] in db::select(db, &listed, &[])? {
        if tables.last().is_none_or(|last| last.name != table.as_str()) {
            tables.push(TableInfo {
                name: table.as_str().into(),
                columns: Vec::new(),
                key_length: 0,
                read_from: read_from.as_str().into(),
            });
        }
        if let Some(table) = tables.last_mut()
            && let Some(ty) = ColumnType::from_label(ty.as_str())
        {
            let is_built_in = name == identity;
            table.columns.push(ColumnInfo { name: name.as_str().into(), ty, is_built_in });
            table.key_length = table.columns.len().min(key_length.number().unwrap_or(1) as usize);
        }
    }
    Ok(tables)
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
