//! Creating tables, adding columns, and recording what each holds.

use std::{collections::HashMap, sync::Arc};

use crate::{
    catalog::Names,
    cursors,
    db::{Db, list, quoted, texts},
    error::Cause,
    table::Table,
};

/// PostgreSQL has these in every table. They are avoided everywhere, so that all stores agree.
const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/// A declared table as it exists in the database.
#[derive(Debug)]
pub(crate) struct Bound {
    pub(crate) table: Arc<Table>,
    pub(crate) name: String,
    /// The declared ones, quoted.
    pub(crate) columns: Vec<String>,
    /// Those of other IDLs too.
    pub(crate) all_columns: Vec<String>,
    on_conflict: String,
}

impl Bound {
    pub(crate) fn upsert_sql(&self, rows: &str) -> String {
        format!(
            "INSERT INTO {} AS held ({}) {rows} {}",
            quoted(&self.name),
            self.columns.join(", "),
            self.on_conflict
        )
    }
}

/// The programs that have lost a table of calls or events, and so their past.
pub(crate) fn programs_with_dropped_tables(db: &mut dyn Db) -> Result<Vec<String>, Cause> {
    let relations = db.dialect().relations;
    texts(
        db,
        &format!(
            "SELECT DISTINCT program FROM carbon_tables WHERE program IS NOT NULL AND key_length = 4 AND name NOT IN ({relations})"
        ),
        &[],
    )
}

/// A table that the user dropped is made anew, and no cursor then claims to hold its program.
pub(crate) fn forget_dropped(db: &mut dyn Db) -> Result<(), Cause> {
    for program in programs_with_dropped_tables(db)? {
        log::warn!("a table of {program} was dropped, so that program must be indexed again");
        for cursor in texts(db, "SELECT name FROM carbon_cursors", &[])? {
            let mut labels = cursors::fingerprint(db, &cursor)?;
            labels.remove(&format!("program {program}"));
            db.execute(
                "UPDATE carbon_cursors SET fingerprint = $1 WHERE name = $2",
                &[list(labels), cursor.into()],
            )?;
        }
    }
    let relations = db.dialect().relations;
    db.batch(&format!(
        "DELETE FROM carbon_tables WHERE name NOT IN ({relations});
         DELETE FROM carbon_columns WHERE table_name NOT IN (SELECT name FROM carbon_tables);"
    ))
}

/// Makes sure that `tables` exist with all their columns. They are some or all of `declared`.
pub(crate) fn bind(
    db: &mut dyn Db,
    tables: &[Arc<Table>],
    declared: &[Arc<Table>],
) -> Result<Vec<Bound>, Cause> {
    let relations = db.dialect().relations;
    let (mut names, mut views) = (Names::default(), HashMap::new());
    texts(db, relations, &[])?.into_iter().for_each(|name| names.insert(None, name));
    for row in db.query("SELECT identity, name, view_name FROM carbon_tables", &[])? {
        names.insert(Some(row[0].as_str().into()), row[1].as_str().into());
        views.insert(row[1].as_str().to_owned(), row[2].as_str().to_owned());
    }
    let mut bound = Vec::with_capacity(tables.len());
    for table in tables {
        let known = names.get(&table.identity).map(str::to_owned);
        let is_new = known.is_none();
        let name = known.unwrap_or_else(|| names.assign(&table.identity, &table.name, None));
        if is_new {
            let entry = [
                (&table.identity).into(),
                (&name).into(),
                table.program.as_ref().into(),
                (table.key_length as u64).into(),
            ];
            db.execute("INSERT INTO carbon_tables VALUES ($1, $2, $3, $4, NULL)", &entry)?;
        }
        bound.push(bind_columns(db, table, name, is_new)?);
    }
    // No view may take a name that a table wants.
    declared.iter().for_each(|table| names.insert(None, table.name.clone()));
    for (Bound { table, name, .. }, has_grown) in bound.iter().filter(|it| it.0.table.has_view) {
        let view = match views.get(name).filter(|view| names.is_taken(view)) {
            Some(_) if !has_grown => continue,
            Some(view) => view.clone(),
            None => {
                names.assign(&format!("{} view", table.identity), &format!("{name}_once"), None)
            }
        };
        let create = db.dialect().create_view;
        db.batch(&format!(
            "{create} {} AS SELECT * FROM {} WHERE NOT duplicate",
            quoted(&view),
            quoted(name)
        ))?;
        db.execute(
            "UPDATE carbon_tables SET view_name = $1 WHERE name = $2",
            &[(&view).into(), name.into()],
        )?;
        views.insert(name.clone(), view);
    }
    Ok(bound.into_iter().map(|it| it.0).collect())
}

/// Also says whether any column was added.
fn bind_columns(
    db: &mut dyn Db,
    table: &Arc<Table>,
    name: String,
    is_new: bool,
) -> Result<(Bound, bool), Cause> {
    let mut names = Names::default();
    SYSTEM_COLUMNS.into_iter().for_each(|column| names.insert(None, column.into()));
    let existing = format!(
        "SELECT ours.identity, info.name FROM ({}) AS info
         LEFT JOIN carbon_columns AS ours ON ours.table_name = $1 AND ours.name = info.name",
        db.dialect().columns
    );
    let existing = db.query(&existing, &[(&name).into()])?;
    for row in &existing {
        names.insert(
            Some(row[0].as_str().to_owned()).filter(|it| !it.is_empty()),
            row[1].as_str().into(),
        );
    }
    let mut definitions = Vec::new();
    for ((column, column_name), position) in
        names.assign_columns(&table.columns).into_iter().zip(existing.len() as u64..)
    {
        db.execute(
            "INSERT INTO carbon_columns VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (table_name, identity) DO UPDATE SET name = $3, position = $5",
            &[
                (&name).into(),
                (&column.identity).into(),
                (&column_name).into(),
                column.ty.label().into(),
                position.into(),
            ],
        )?;
        definitions.push(format!(
            "{} {}",
            quoted(&column_name),
            (db.dialect().type_name)(column.ty)
        ));
    }
    let columns: Vec<_> =
        table.columns.iter().filter_map(|column| names.get(&column.identity)).map(quoted).collect();
    let key = &columns[..table.key_length];
    if is_new {
        db.batch(&format!(
            "CREATE TABLE {} ({}, PRIMARY KEY ({}))",
            quoted(&name),
            definitions.join(", "),
            key.join(", ")
        ))?;
    } else {
        for definition in &definitions {
            db.batch(&format!("ALTER TABLE {} ADD COLUMN {definition}", quoted(&name)))?;
        }
    }
    let mut all_columns: Vec<_> = names.ours().map(quoted).collect();
    all_columns.sort();
    let on_conflict = on_conflict(table, key, &all_columns);
    Ok((
        Bound { table: Arc::clone(table), name, columns, all_columns, on_conflict },
        !definitions.is_empty(),
    ))
}

/// A row that is there gives way to a different one, whose other IDLs' columns are cleared. But an
/// exact reading of a call or event gives way only to another.
fn on_conflict(table: &Table, key: &[String], all: &[String]) -> String {
    let has = |identity: &str| table.columns.iter().any(|column| column.identity == identity);
    let changing: Vec<_> = all.iter().filter(|column| !key.contains(column)).collect();
    let new_value = |column: &str| match column.trim_matches('"') {
        // A lone transaction may know less than its block did.
        "tx_index" | "block_time" if has("ordinal") => {
            format!("coalesce(excluded.{column}, held.{column})")
        }
        _ => format!("excluded.{column}"),
    };
    let join = |each: &dyn Fn(&str) -> String| {
        changing.iter().map(|it| each(it)).collect::<Vec<_>>().join(", ")
    };
    if changing.is_empty() {
        return "ON CONFLICT DO NOTHING".into();
    }
    let is_no_worse = if has("remaining_accounts") {
        // An older IDL fits exactly too, but leaves the newer accounts unnamed.
        "(held.fit <> 'exact' OR excluded.fit = 'exact'
            AND length(CAST(excluded.remaining_accounts AS TEXT)) <= length(CAST(held.remaining_accounts AS TEXT))) AND"
    } else if has("ordinal") {
        "(held.fit <> 'exact' OR excluded.fit = 'exact') AND"
    } else {
        ""
    };
    format!(
        "ON CONFLICT ({}) DO UPDATE SET {} WHERE {is_no_worse} ({}) IS DISTINCT FROM ({})",
        key.join(", "),
        join(&|column| format!("{column} = {}", new_value(column))),
        join(&|column| format!("held.{column}")),
        join(&new_value),
    )
}
