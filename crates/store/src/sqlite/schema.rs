//! Creating tables, adding columns, and recording what each holds.

use std::sync::Arc;

use rusqlite::{Connection, params};

use super::{quoted, rows};
use crate::{
    FORMAT_VERSION,
    catalog::Names,
    error::Cause,
    table::{ColumnType, Table},
};

const OWN_TABLES: &str = "
    CREATE TABLE carbon_format (version INTEGER NOT NULL);
    CREATE TABLE carbon_tables (identity TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, program TEXT);
    CREATE TABLE carbon_columns (
        table_name TEXT NOT NULL, identity TEXT NOT NULL, name TEXT NOT NULL, type TEXT NOT NULL,
        PRIMARY KEY (table_name, identity)
    );
    CREATE TABLE carbon_cursors (
        name TEXT PRIMARY KEY, first_slot INTEGER, root_slot INTEGER, root_hash TEXT,
        unfinalized TEXT NOT NULL, fingerprint TEXT NOT NULL, fence INTEGER NOT NULL
    );
    CREATE TABLE carbon_loose_slots (slot INTEGER PRIMARY KEY);
";

/// A declared table as it exists in the database.
#[derive(Debug)]
pub(super) struct Bound {
    pub(super) table: Arc<Table>,
    pub(super) name: String,
    pub(super) upsert: String,
}

/// The database's format, or `None` if it has no Carbon tables.
pub(super) fn format_version(db: &Connection) -> Result<Option<u32>, Cause> {
    if !db.table_exists(None, "carbon_format")? {
        return Ok(None);
    }
    match db.query_row("SELECT version FROM carbon_format", [], |row| row.get(0))? {
        version @ ..=FORMAT_VERSION => Ok(Some(version)),
        newer => Err(Cause::TooNew(newer)),
    }
}

pub(super) fn create_own_tables(db: &Connection) -> Result<(), Cause> {
    if format_version(db)?.is_none() {
        db.execute_batch(OWN_TABLES)?;
        db.execute("INSERT INTO carbon_format VALUES (?)", [FORMAT_VERSION])?;
    }
    Ok(())
}

/// Makes sure that `tables` exist with all their columns.
pub(super) fn bind(db: &Connection, tables: &[Arc<Table>]) -> Result<Vec<Bound>, Cause> {
    // A table that the user dropped is made anew.
    db.execute_batch(
        "DELETE FROM carbon_tables WHERE name NOT IN (SELECT name FROM sqlite_schema);
         DELETE FROM carbon_columns WHERE table_name NOT IN (SELECT name FROM carbon_tables);",
    )?;
    let existing = "SELECT identity, name FROM sqlite_schema LEFT JOIN carbon_tables USING (name)";
    let mut names = read_names(db, existing, [])?;
    let mut bound = Vec::with_capacity(tables.len());
    let mut created = Vec::new();
    for table in tables {
        let known = names.get(&table.identity).map(str::to_owned);
        let is_new = known.is_none();
        let name = known.unwrap_or_else(|| names.assign(&table.identity, &table.name, None));
        if is_new {
            let entry = params![table.identity, name, table.program];
            db.execute("INSERT INTO carbon_tables VALUES (?, ?, ?)", entry)?;
            created.push(bound.len());
        }
        bound.push(bind_columns(db, table, name, is_new)?);
    }
    // After the tables, so that no view takes a name that a table wants.
    for Bound { table, name, .. } in created.into_iter().map(|at| &bound[at]) {
        let select = format!("SELECT * FROM {} WHERE NOT duplicate", quoted(name));
        let exists = "SELECT 1 FROM sqlite_schema WHERE type = 'view' AND instr(sql, ?)";
        if table.has_view && !db.prepare_cached(exists)?.exists([&select])? {
            let view =
                names.assign(&format!("{} view", table.identity), &format!("{name}_once"), None);
            db.execute(&format!("CREATE VIEW {} AS {select}", quoted(&view)), [])?;
        }
    }
    Ok(bound)
}

fn bind_columns(
    db: &Connection,
    table: &Arc<Table>,
    name: String,
    is_new: bool,
) -> Result<Bound, Cause> {
    let existing = "SELECT ours.identity, info.name FROM pragma_table_info(?1) AS info
        LEFT JOIN carbon_columns AS ours ON ours.table_name = ?1 AND ours.name = info.name";
    let mut names = read_names(db, existing, [&name])?;
    let mut definitions = Vec::new();
    for (column, column_name) in names.assign_columns(&table.columns) {
        db.prepare_cached("INSERT OR REPLACE INTO carbon_columns VALUES (?, ?, ?, ?)")?
            .execute([&name, &column.identity, &column_name, &column.ty.label()])?;
        definitions.push(format!("{}{}", quoted(&column_name), affinity(column.ty)));
    }
    let own = table.columns.iter().filter_map(|column| names.get(&column.identity));
    let own: Vec<_> = own.map(quoted).collect();
    if is_new {
        let (columns, key) = (definitions.join(", "), own[..table.key_length].join(", "));
        db.execute(
            &format!("CREATE TABLE {} ({columns}, PRIMARY KEY ({key}))", quoted(&name)),
            [],
        )?;
    } else {
        for definition in definitions {
            db.execute(&format!("ALTER TABLE {} ADD COLUMN {definition}", quoted(&name)), [])?;
        }
    }

    let mut all: Vec<_> = names.ours().map(quoted).collect();
    all.sort();
    let upsert = rows::upsert_sql(&quoted(&name), &own, table.key_length, &all);
    Ok(Bound { table: Arc::clone(table), name, upsert })
}

fn read_names(db: &Connection, query: &str, params: impl rusqlite::Params) -> Result<Names, Cause> {
    let mut names = Names::default();
    let mut statement = db.prepare_cached(query)?;
    for row in statement.query_map(params, |row| row.try_into())? {
        let (identity, name) = row?;
        names.insert(identity, name);
    }
    Ok(names)
}

fn affinity(ty: ColumnType) -> &'static str {
    match ty {
        ColumnType::Bool | ColumnType::Integer => " INTEGER",
        // Any numeric type would turn long digits into a float.
        ColumnType::Decimal(_) => "",
        ColumnType::Float => " REAL",
        ColumnType::Text | ColumnType::Json => " TEXT",
        ColumnType::Bytes => " BLOB",
    }
}
