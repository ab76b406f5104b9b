//! A PostgreSQL connection.

mod errors;
mod indexes;
mod socket;
mod tls;
mod url;
mod values;

use std::{collections::HashMap, time::Duration};

use bytes::Bytes;
use carbon_table::{Cell, ColumnType};
use futures::{SinkExt, TryStreamExt};
use tokio_postgres::Statement;

use self::{socket::Socket, values::EncodedRows};
use super::{Access, Db, Dialect, Patience, RowTaker, quoted};
use crate::{db::Bound, error::Cause};

const CACHED_STATEMENTS: usize = 256;
/// How many times the usual patience a long statement is given.
const LONG_STATEMENT: u32 = 120;

/// A writer that vanishes in mid-commit must not keep its locks from the next.
const SETTINGS: &str = "SET LOCAL client_min_messages = warning;
    SET LOCAL idle_in_transaction_session_timeout = '60s'; SET LOCAL tcp_keepalives_idle = 30;
    SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = 3";

static DIALECT: Dialect = Dialect {
    find_schema: "SELECT set_config('search_path', relnamespace::regnamespace::text, true)
        FROM pg_class WHERE oid = to_regclass('carbon_format')",
    lock_schema: "SELECT pg_advisory_xact_lock(hashtext('carbon ' || current_schema()))",
    evict: Some(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = current_user
        AND pid <> pg_backend_pid() AND backend_xid IN (SELECT xmax FROM",
    ),
    for_update: "FOR UPDATE",
    before_writing: None,
    relations: "SELECT relname::text AS name FROM pg_class JOIN pg_namespace AS space ON space.oid = relnamespace
        WHERE nspname = current_schema()",
    columns: "SELECT attname::text AS name FROM pg_attribute
        WHERE attrelid = to_regclass(quote_ident(current_schema()) || '.' || quote_ident($1))
        AND attnum > 0 AND NOT attisdropped",
    all_columns: "SELECT relname::text, attname::text FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        JOIN pg_namespace AS space ON space.oid = relnamespace
        WHERE nspname = current_schema() AND relname::text IN (SELECT name FROM carbon_tables)
        AND attnum > 0 AND NOT attisdropped",
    // The schema may hold an app's own views too, which are not ours to serve.
    views: "WITH RECURSIVE readers (oid) AS (
            SELECT to_regclass(quote_ident(name))::oid FROM carbon_tables
            UNION SELECT ev_class FROM readers
            JOIN pg_depend ON refobjid = readers.oid AND refclassid = 'pg_class'::regclass AND classid = 'pg_rewrite'::regclass
            JOIN pg_rewrite ON pg_rewrite.oid = objid
        )
        SELECT relname::text FROM pg_class JOIN readers USING (oid)
        WHERE relkind IN ('v', 'm') AND relnamespace = to_regnamespace(quote_ident(current_schema())) ORDER BY 1",
    typed_columns: "SELECT attname::text, typname::text FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
        WHERE attrelid = to_regclass(quote_ident(current_schema()) || '.' || quote_ident($1))
        AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
    each_of_list: "SELECT jsonb_array_elements_text($1::jsonb)",
    create_view: "CREATE OR REPLACE VIEW",
    in_whole_tokens: |amount, decimals| format!("{amount} * CAST('1e-' || {decimals} AS NUMERIC)"),
    explain: "EXPLAIN",
    few_are_read: "",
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
    socket: Socket,
    patience: Patience,
    search_path: Option<String>,
    /// Those of this transaction.
    prepared: HashMap<String, Statement>,
    allows_long_statements: bool,
}

impl Postgres {
    pub(super) fn connect(url: &str, patience: Patience) -> Result<Self, Cause> {
        let url::Settings { config, tls, search_path } = url::parse(url)?;
        Ok(Self {
            socket: Socket::open(config, tls)?,
            patience,
            search_path,
            prepared: HashMap::new(),
            allows_long_statements: false,
        })
    }

    fn wait<T, E: Into<Cause>>(
        &self,
        answer: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Cause> {
        let mut patience = self.patience.clone();
        if self.allows_long_statements {
            patience.statement = patience.statement.saturating_mul(LONG_STATEMENT);
        }
        self.socket.wait(&patience, answer)
    }

    fn prepare(&mut self, sql: &str) -> Result<Statement, Cause> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        if self.prepared.len() == CACHED_STATEMENTS {
            self.prepared.clear();
        }
        let statement = self.wait(self.socket.client.prepare(sql))?;
        self.prepared.insert(sql.into(), statement.clone());
        Ok(statement)
    }

    fn end(&mut self, sql: &str) -> Result<(), Cause> {
        // Dropping a statement closes it on the server, which is ours only until the end.
        self.prepared.clear();
        let outcome = self.batch(sql);
        self.allows_long_statements = false;
        outcome
    }

    /// The fastest way in, but it cannot replace a row.
    fn copy(&mut self, table: &Bound, rows: &EncodedRows) -> Result<u64, Cause> {
        let columns = table.columns.join(", ");
        let copy =
            self.prepare(&format!("COPY {} ({columns}) FROM STDIN BINARY", quoted(&table.name)))?;
        let send = async {
            let mut sink = std::pin::pin!(self.socket.client.copy_in(&copy).await?);
            sink.send(Bytes::from(rows.for_copy())).await?;
            sink.finish().await
        };
        self.wait(async {
            send.await.map_err(|error| {
                if errors::is_a_repeated_key(&error) {
                    // The next try will find the other writer's rows.
                    return Cause::Passing("another writer stored the same rows".into());
                }
                error.into()
            })
        })
    }

    /// Sends each column as one array.
    fn insert_or_replace(&mut self, table: &Bound, rows: &EncodedRows) -> Result<u64, Cause> {
        let arrays = rows.as_arrays();
        let unnest = |(array, number): (&values::Array, u32)| {
            format!("unnest(${number}::{}[])", array.element)
        };
        let columns: Vec<_> = arrays.iter().zip(1..).map(unnest).collect();
        let select = format!("SELECT * FROM ROWS FROM ({})", columns.join(", "));
        let statement = self.prepare(&table.upsert_sql(&select))?;
        self.wait(self.socket.client.execute_raw(&statement, &arrays))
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

    fn set_patience(&mut self, patience: Patience) {
        self.patience = patience;
    }

    fn is_spent(&self) -> bool {
        self.socket.is_closed()
    }

    fn begin(&mut self, access: Access) -> Result<(), Cause> {
        let mode =
            if access == Access::Read { "ISOLATION LEVEL REPEATABLE READ READ ONLY" } else { "" };
        let mut sql = format!("BEGIN {mode}; {SETTINGS}");
        if let Some(path) = &self.search_path {
            sql += &format!("; SELECT set_config('search_path', '{path}', true)");
        }
        self.batch(&sql)
    }

    fn commit(&mut self) -> Result<(), Cause> {
        self.end("COMMIT")
    }

    fn rollback(&mut self) -> Result<(), Cause> {
        self.end("ROLLBACK")
    }

    fn limit_time(&mut self, limit: Duration) -> Result<(), Cause> {
        let milliseconds = limit.as_millis().clamp(1, i32::MAX as u128);
        self.batch(&format!("SET LOCAL statement_timeout = {milliseconds}"))
    }

    fn allow_long_statements(&mut self) -> Result<(), Cause> {
        // Hosted servers come with a limit of a minute or two.
        self.batch("SET LOCAL statement_timeout = 0")?;
        self.allows_long_statements = true;
        Ok(())
    }

    fn batch(&mut self, sql: &str) -> Result<(), Cause> {
        self.wait(self.socket.client.batch_execute(sql))
    }

    fn execute(&mut self, sql: &str, params: &[Cell]) -> Result<u64, Cause> {
        let statement = self.prepare(sql)?;
        self.wait(self.socket.client.execute_raw(&statement, used(&statement, params)))
    }

    fn for_each_row(&mut self, sql: &str, params: &[Cell], take: RowTaker) -> Result<(), Cause> {
        let statement = self.prepare(sql)?;
        self.wait(async {
            let rows = self.socket.client.query_raw(&statement, used(&statement, params)).await?;
            let mut rows = std::pin::pin!(rows);
            while let Some(row) = rows.try_next().await? {
                take(
                    (0..row.len())
                        .map(|at| row.try_get(at).map(|values::Selected(cell)| cell))
                        .collect::<Result<_, _>>()?,
                )?;
            }
            Ok::<_, Cause>(())
        })
    }

    fn upsert(&mut self, table: &Bound, rows: &[&[Cell]]) -> Result<u64, Cause> {
        indexes::make_room(self, table, rows)?;
        let encoded = EncodedRows::new(&table.table, rows)?;
        if self.slots_are_empty(table, rows)? {
            self.copy(table, &encoded)
        } else {
            self.insert_or_replace(table, &encoded)
        }
    }

    fn create_index(&mut self, name: &str, table: &str, columns: &[String]) -> Result<(), Cause> {
        indexes::create(self, name, table, columns)
    }
}

/// As in SQLite, a statement need not use its last parameters.
fn used<'a>(statement: &Statement, params: &'a [Cell]) -> Vec<values::Param<'a>> {
    params.iter().take(statement.params().len()).map(values::Param).collect()
}
