//! Creating tables, adding columns, and recording what each holds.

use std::{collections::HashMap, sync::Arc};

use carbon_table::{Column, ColumnType, Merge, Names, TableSchema};

use crate::{
    db::{self, Bound, Db, quoted, texts},
    error::Cause,
};

/// A table that has just been bound.
struct Binding {
    bound: Bound,
    has_new_columns: bool,
}

/// Makes sure that `tables` exist with all their columns. They are some or all of `declared`.
pub(crate) fn bind(
    db: &mut dyn Db,
    tables: &[Arc<TableSchema>],
    declared: &[Arc<TableSchema>],
) -> Result<Vec<Bound>, Cause> {
    let relations = db.dialect().relations;
    let mut names = Names::default();
    let mut views = HashMap::new();
    texts(db, relations, &[])?.into_iter().for_each(|name| names.insert(None, name));
    let known = "SELECT identity, name, view_name FROM carbon_tables";
    for [identity, name, view] in db::select(db, known, &[])? {
        names.insert(Some(identity.as_str().into()), name.as_str().into());
        views.insert(name.as_str().to_owned(), view.as_str().to_owned());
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
    let with_views = bound.iter().filter(|it| it.bound.table.marks_duplicates);
    for Binding { bound: Bound { table, name, .. }, has_new_columns } in with_views {
        let view = match views.get(name).filter(|view| names.is_taken(view)) {
            Some(_) if !has_new_columns => continue,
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
    Ok(bound.into_iter().map(|it| it.bound).collect())
}

/// A table that exists, with the names and the columns that `table` wants and no others.
pub(crate) fn as_declared(table: &Arc<TableSchema>) -> Bound {
    let columns = Vec::from_iter(table.columns.iter().map(|column| quoted(&column.name)));
    Bound {
        table: Arc::clone(table),
        name: table.name.clone(),
        on_conflict: on_conflict(table, &columns[..table.key_length], &columns),
        all_columns: columns.clone(),
        columns,
    }
}

/// One of the format's own tables, so that many rows can be written to it at once.
pub(crate) fn own(name: &str, columns: &[(&str, ColumnType)], key_length: usize) -> Bound {
    let columns = Column::all_built_in(columns);
    as_declared(&TableSchema::of_columns(name, name, columns, key_length).into())
}

fn bind_columns(
    db: &mut dyn Db,
    table: &Arc<TableSchema>,
    name: String,
    is_new: bool,
) -> Result<Binding, Cause> {
    let mut names = Names::of_columns();
    let existing = format!(
        "SELECT ours.identity, info.name FROM ({}) AS info
         LEFT JOIN carbon_columns AS ours ON ours.table_name = $1 AND ours.name = info.name",
        db.dialect().columns
    );
    let existing = db::select(db, &existing, &[(&name).into()])?;
    for [identity, column] in &existing {
        let identity = Some(identity.as_str().to_owned()).filter(|it| !it.is_empty());
        names.insert(identity, column.as_str().into());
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
    let bound = Bound { table: Arc::clone(table), name, columns, all_columns, on_conflict };
    Ok(Binding { bound, has_new_columns: !definitions.is_empty() })
}

/// A row that is there gives way to a different one, whose other IDLs' columns are cleared. But an
/// exact reading of a call or event gives way only to another.
fn on_conflict(table: &TableSchema, key: &[String], all: &[String]) -> String {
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
    let is_no_worse = if table.merge == Merge::Newer {
        ""
    } else if has("remaining_accounts") {
        // An older IDL fits exactly too, but leaves the newer accounts unnamed.
        "(held.fit <> 'exact' OR excluded.fit = 'exact'
            AND length(CAST(excluded.remaining_accounts AS TEXT)) <= length(CAST(held.remaining_accounts AS TEXT))) AND"
    } else {
        "(held.fit <> 'exact' OR excluded.fit = 'exact') AND"
    };
    format!(
        "ON CONFLICT ({}) DO UPDATE SET {} WHERE {is_no_worse} ({}) IS DISTINCT FROM ({})",
        key.join(", "),
        join(&|column| format!("{column} = {}", new_value(column))),
        join(&|column| format!("held.{column}")),
        join(&new_value),
    )
}
