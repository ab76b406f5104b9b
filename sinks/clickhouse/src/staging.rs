//! Staging a commit's rows in tables of their own, and moving those tables' parts into place.
//!
//! An insert that is cut off, or that ends long after its writer died, reaches only a staging table.

use std::sync::Arc;

use carbon_bulk::{Draft, Failure, NewRows, OldRows, StoredTable};
use carbon_table::Slots;
use serde::{Deserialize, Serialize};

use crate::{
    columns,
    server::{Server, if_present, literal, quoted},
    tables::{self, COMMIT},
};

/// Followed by a draft's id, an underscore and a position, it names a staging table.
pub(crate) const STAGED: &str = "carbon_staged_";

/// What publishing does, in this order.
#[derive(Serialize, Deserialize)]
pub(crate) struct TablePlan {
    /// What its rows have in the column [`COMMIT`].
    number: u64,
    deletes: Vec<Delete>,
    /// Their staging tables are numbered by their positions here.
    moves: Vec<Rows>,
}

/// One dataset's rows of some slots in one table.
#[derive(Serialize, Deserialize)]
struct Rows {
    table: String,
    writer_column: Option<String>,
    dataset: String,
    slots: Slots,
    /// The columns of the key, quoted and joined by commas.
    key: String,
    /// How many there are, if they are new.
    count: u64,
}

#[derive(Serialize, Deserialize)]
struct Delete {
    rows: Rows,
    /// If set, only those go that have a key in the staging tables of these positions.
    with_keys_of: Option<Vec<usize>>,
}

#[derive(Deserialize)]
struct Count {
    #[serde(rename = "_rows")]
    rows: u64,
}

#[derive(Deserialize)]
struct Partition {
    partition_id: String,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    r#type: String,
}

pub(crate) async fn stage(server: &Server, draft: &Draft) -> Result<Option<TablePlan>, Failure> {
    let mut plan = TablePlan { number: draft.number, deletes: Vec::new(), moves: Vec::new() };
    for (position, new) in draft.new.iter().enumerate() {
        insert(server, &staging_table(&draft.id, position), new, draft.number).await?;
        plan.moves.push(Rows {
            count: new.count() as u64,
            ..Rows::new(&new.table, &new.dataset, new.slots)
        });
    }
    for OldRows { table, dataset, slots, with_keys_of, .. } in &draft.old {
        let position = |rival| draft.new.iter().position(|new| Arc::ptr_eq(new, rival));
        let with_keys_of =
            with_keys_of.as_ref().map(|rivals| rivals.iter().filter_map(position).collect());
        let delete = Delete { rows: Rows::new(table, dataset, *slots), with_keys_of };
        let condition = delete.condition(server, &draft.id, draft.number);
        let any = format!(
            "SELECT 1 AS _rows FROM {} WHERE {condition} LIMIT 1",
            server.table(&table.name)
        );
        if if_present(server.select::<Count>(&any).await)?.is_some_and(|rows| !rows.is_empty()) {
            plan.deletes.push(delete);
        }
    }
    Ok(Some(plan).filter(|plan| !(plan.deletes.is_empty() && plan.moves.is_empty())))
}

async fn insert(
    server: &Server,
    staging: &str,
    new: &Arc<NewRows>,
    number: u64,
) -> Result<(), Failure> {
    let rows = Arc::clone(new);
    let encoded = tokio::task::spawn_blocking(move || columns::row_binary(&rows, number)).await??;
    // A new table for each try, since an earlier insert may yet end.
    let staging = server.table(staging);
    server.execute(&format!("DROP TABLE IF EXISTS {staging} SYNC")).await?;
    let create = format!("CREATE TABLE {staging} AS {}", server.table(&new.table.name));
    if if_present(server.execute(&create).await)?.is_none() {
        tables::make(server, std::slice::from_ref(&new.table)).await?;
        server.execute(&create).await?;
    }
    let columns =
        String::from_iter(new.table.columns.iter().map(|it| format!("{}, ", quoted(&it.name))));
    let insert = format!(
        "INSERT INTO {staging} ({columns}{COMMIT}) SETTINGS insert_allow_materialized_columns = 1 FORMAT RowBinary"
    );
    server.insert(&insert, encoded.into()).await
}

/// A staging table that is gone has been published by someone else.
pub(crate) async fn publish(server: &Server, id: &str, plan: &TablePlan) -> Result<(), Failure> {
    for delete in &plan.deletes {
        let table = server.table(&delete.rows.table);
        let condition = delete.condition(server, id, plan.number);
        let statement = format!(
            "DELETE FROM {table} WHERE {condition} SETTINGS lightweight_deletes_sync = 2, allow_nondeterministic_mutations = 1"
        );
        if_present(server.execute(&statement).await)?;
    }
    for (position, rows) in plan.moves.iter().enumerate() {
        if_present(move_in(server, &staging_table(id, position), rows, plan.number).await)?;
    }
    Ok(())
}

async fn move_in(server: &Server, staging: &str, rows: &Rows, number: u64) -> Result<(), Failure> {
    let from = server.table(staging);
    let to = server.table(&rows.table);
    let partitions = format!("SELECT DISTINCT _partition_id AS partition_id FROM {from}");
    let partitions = server.select::<Partition>(&partitions).await?;
    add_newer_columns(server, staging, &rows.table).await?;
    for Partition { partition_id } in &partitions {
        let partition = literal(partition_id);
        server
            .execute(&format!("ALTER TABLE {from} MOVE PARTITION ID {partition} TO TABLE {to}"))
            .await?;
    }

    // A server that dies in mid-move may keep the parts in both tables, and they are then moved twice.
    let own = format!("FROM {to} WHERE {} AND {COMMIT} = {number}", rows.condition());
    let moved = server.select::<Count>(&format!("SELECT count() AS _rows {own}")).await?;
    if moved.iter().any(|moved| moved.rows > rows.count) {
        let key = &rows.key;
        let partitions = format!("SELECT DISTINCT _partition_id AS partition_id {own}");
        for Partition { partition_id } in server.select(&partitions).await? {
            let partition = literal(&partition_id);
            server
                .execute(&format!(
                    "OPTIMIZE TABLE {to} PARTITION ID {partition} FINAL DEDUPLICATE BY {key}"
                ))
                .await?;
        }
    }
    Ok(())
}

/// Parts move only between tables of the same columns, and a newer IDL may have added some.
async fn add_newer_columns(server: &Server, staging: &str, table: &str) -> Result<(), Failure> {
    let of = |table| {
        format!(
            "FROM system.columns WHERE database = {} AND table = {}",
            literal(&server.database),
            literal(table)
        )
    };
    let newer =
        format!("SELECT name, type {} AND name NOT IN (SELECT name {})", of(table), of(staging));
    for Column { name, r#type } in server.select(&newer).await? {
        let staging = server.table(staging);
        server
            .execute(&format!(
                "ALTER TABLE {staging} ADD COLUMN IF NOT EXISTS {} {type}",
                quoted(&name)
            ))
            .await?;
    }
    Ok(())
}

fn staging_table(id: &str, position: usize) -> String {
    format!("{STAGED}{id}_{position}")
}

impl Rows {
    fn new(table: &StoredTable, dataset: &str, slots: Slots) -> Self {
        Self {
            table: table.name.clone(),
            writer_column: table.writer_column.clone(),
            dataset: dataset.into(),
            slots,
            key: tables::key(table),
            count: 0,
        }
    }

    fn condition(&self) -> String {
        let last = self.slots.last.min(i64::MAX.unsigned_abs());
        let mut condition = format!("slot BETWEEN {} AND {last}", self.slots.first);
        if let Some(column) = &self.writer_column {
            condition += &format!(" AND {} = {}", quoted(column), literal(&self.dataset));
        }
        condition
    }
}

impl Delete {
    /// It takes only older commits' rows, so it does no harm however late it runs.
    fn condition(&self, server: &Server, id: &str, number: u64) -> String {
        let mut condition = format!("{} AND {COMMIT} < {number}", self.rows.condition());
        if let Some(positions) = &self.with_keys_of {
            let key = &self.rows.key;
            let keys_of = |&position| {
                format!("SELECT {key} FROM {}", server.table(&staging_table(id, position)))
            };
            let keys = Vec::from_iter(positions.iter().map(keys_of)).join(" UNION ALL ");
            condition += &format!(" AND ({key}) IN (SELECT * FROM ({keys}))");
        }
        condition
    }
}
