//! A PostgreSQL connection.

mod connect;
mod values;

use std::{collections::HashMap, error::Error as _, time::Duration};

use bytes::Bytes;
use futures::{SinkExt, TryStreamExt, executor::block_on};
use sha2::{Digest, Sha256};
use tokio_postgres::{
    Client, Statement,
    error::{DbError, SqlState},
};

use super::{Access, Db, Dialect, quoted};
use crate::{Cell, ColumnType, error::Cause, schema::Bound};

const CACHED_STATEMENTS: usize = 4_096;

static DIALECT: Dialect = Dialect {
    begin_write: "BEGIN",
    begin_read: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    lock_schema: "SELECT pg_advisory_xact_lock(hashtext('carbon ' || current_schema()))",
    evict: Some(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user
        AND pid <> pg_backend_pid() AND backend_xid = (SELECT xmax FROM carbon_cursors WHERE name = $1)",
    ),
    relations: "SELECT relname::text AS name FROM pg_class JOIN pg_namespace AS space ON space.oid = relnamespace
        WHERE nspname = current_schema()",
    columns: "SELECT attname::text AS name FROM pg_attribute
        WHERE attrelid = to_regclass(quote_ident($1)) AND attnum > 0 AND NOT attisdropped",
    each_of_list: "SELECT jsonb_array_elements_text($1::jsonb)",
    create_view: "CREATE OR REPLACE VIEW",
    explain: "EXPLAIN",
    loses_connections: true,
    type_name: |ty| match ty {
        ColumnType::Bool => "BOOLEAN",
        ColumnType::Integer => "BIGINT",
        ColumnType::Decimal(_) => "NUMERIC",
        ColumnType::Float => "DOUBLE PRECISION",
        // Byte order is fast, and the same on every server.
        ColumnType::Text => "TEXT COLLATE \"C\"",
        ColumnType::Json => "JSONB",
        ColumnType::Bytes => "BYTEA",
    },
    for_column: |cell, _| cell,
};

pub(super) struct Postgres {
    client: Client,
    prepared: HashMap<String, Statement>,
}

impl Postgres {
    pub(super) fn connect(url: &str, access: Access) -> Result<Self, Cause> {
        let mut db = Self { client: connect::connect(url)?, prepared: HashMap::new() };
        // A writer that vanishes in mid-commit must not keep its locks from the next.
        db.batch(
            "SET client_min_messages = warning; SET idle_in_transaction_session_timeout = '60s';
             SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3",
        )?;
        if access == Access::Read {
            db.batch("SET default_transaction_read_only = on")?;
        }
        Ok(db)
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement, Cause> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        if self.prepared.len() == CACHED_STATEMENTS {
            self.prepared.clear();
        }
        let statement = block_on(self.client.prepare(sql))?;
        self.prepared.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    fn copy(&self, statement: &Statement, data: Bytes) -> Result<u64, tokio_postgres::Error> {
        block_on(async {
            let mut sink = std::pin::pin!(self.client.copy_in(statement).await?);
            sink.send(data).await?;
            sink.finish().await
        })
    }

    /// Whether the table's key starts with the slot, and it has no row in the range of `rows`.
    fn slots_are_empty(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<bool, Cause> {
        let slots = rows.iter().map(|row| row[0].number());
        let (Some(Some(first)), Some(Some(last))) = (slots.clone().min(), slots.max()) else {
            return Ok(false);
        };
        // With an order, no plan reads the table through in the hope of an early match.
        let any = format!(
            "SELECT slot FROM {} WHERE slot BETWEEN $1 AND $2 ORDER BY slot LIMIT 1",
            quoted(&table.name)
        );
        Ok(table.table.columns[0].identity == "slot"
            && self.query(&any, &[first.into(), last.into()])?.is_empty())
    }
}

impl Db for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn batch(&mut self, sql: &str) -> Result<(), Cause> {
        Ok(block_on(self.client.batch_execute(sql))?)
    }

    fn execute(&mut self, sql: &str, params: &[Cell]) -> Result<u64, Cause> {
        let statement = self.prepare(sql)?;
        Ok(block_on(self.client.execute_raw(&statement, used(&statement, params)))?)
    }

    fn query(&mut self, sql: &str, params: &[Cell]) -> Result<Vec<Vec<Cell>>, Cause> {
        let statement = self.prepare(sql)?;
        let cells = |row: tokio_postgres::Row| {
            std::future::ready((0..row.len()).map(|at| row.try_get(at)).collect())
        };
        Ok(block_on(async {
            self.client
                .query_raw(&statement, used(&statement, params))
                .await?
                .and_then(cells)
                .try_collect()
                .await
        })?)
    }

    /// A binary `COPY`. That cannot replace rows, so it goes through a temporary table unless the
    /// rows' slots are empty.
    fn upsert(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<u64, Cause> {
        let (columns, name) = (table.columns.join(", "), quoted(&table.name));
        let data = Bytes::from(values::copy_data(&table.table, rows)?);
        if self.slots_are_empty(table, rows)? {
            let copy = self.prepare(&format!("COPY {name} ({columns}) FROM STDIN BINARY"))?;
            return self.copy(&copy, data).map_err(|error| match error.code() {
                // The next try will find the other writer's rows.
                Some(&SqlState::UNIQUE_VIOLATION)
                    if error.as_db_error().is_some_and(is_of_the_key) =>
                {
                    Cause::Passing("another writer stored the same rows".into())
                }
                _ => error.into(),
            });
        }
        let stage = format!(
            "pg_temp.carbon_{}",
            hex::encode(&Sha256::digest(format!("{name} {columns}"))[..16])
        );
        self.batch(&format!(
            "CREATE TEMP TABLE IF NOT EXISTS {stage} AS SELECT {columns} FROM {name} WITH NO DATA"
        ))?;
        let copy = self.prepare(&format!("COPY {stage} FROM STDIN BINARY"))?;
        self.copy(&copy, data)?;
        let written = self.execute(&table.upsert_sql(&format!("SELECT * FROM {stage}")), &[])?;
        self.batch(&format!("TRUNCATE {stage}")).map(|()| written)
    }

    fn limit_time(&mut self, limit: Duration) -> Result<(), Cause> {
        // A plan for any value may not use the index that this one would.
        let milliseconds = limit.as_millis().clamp(1, i32::MAX as u128);
        self.batch(&format!(
            "SET statement_timeout = {milliseconds}; SET plan_cache_mode = force_custom_plan"
        ))
    }
}

/// Rather than of an index that the user added.
fn is_of_the_key(error: &DbError) -> bool {
    error.constraint().is_some_and(|name| name.contains("_pkey"))
}

/// As in SQLite, a statement need not use its last parameters.
fn used<'a>(statement: &Statement, params: &'a [Cell]) -> &'a [Cell] {
    &params[..params.len().min(statement.params().len())]
}

impl From<tokio_postgres::Error> for Cause {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(answer) = error.as_db_error() {
            // A lost connection, a deadlock, too many connections, a restart, or a failover.
            let passing = ["08", "40", "53300", "57P", "25006", "25P03"]
                .iter()
                .any(|it| answer.code().code().starts_with(it));
            let text = answer.message().to_owned();
            return if passing && answer.code().code() != "08P01" {
                Self::Passing(text)
            } else {
                Self::Refused(text)
            };
        }
        let text =
            error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"));
        let of_the_network = error.source().and_then(|it| it.downcast_ref::<std::io::Error>());
        let is_passing = of_the_network.is_some_and(|it| {
            !matches!(it.kind(), std::io::ErrorKind::InvalidData | std::io::ErrorKind::InvalidInput)
        });
        if error.is_closed() || is_passing { Self::Passing(text) } else { Self::Refused(text) }
    }
}
