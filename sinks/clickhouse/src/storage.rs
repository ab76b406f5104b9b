//! A ClickHouse database as a [`Storage`].

use std::{collections::BTreeSet, fmt, time::Duration};

use async_trait::async_trait;
use carbon_bulk::{BulkSink, Draft, Failure, Plan, RowKind, RowKindCount, Storage, StoredTable};
use carbon_table::{Cell, SinkPolicy};
use serde::Deserialize;

use crate::{
    manifests,
    server::{Server, if_present, literal, quoted},
    staging::{self, STAGED},
    tables,
};

const BATCH_ROWS: usize = 100_000;
const LONGEST_DELAY: Duration = Duration::from_secs(5);

/// A database on one ClickHouse server.
pub struct ClickHouse(Server);

#[derive(Deserialize)]
struct Named {
    name: String,
}

/// No table has a column of either name.
#[derive(Deserialize)]
struct Counted {
    #[serde(rename = "_kind")]
    kind: Vec<Option<String>>,
    #[serde(rename = "_rows")]
    rows: u64,
}

impl ClickHouse {
    /// At `clickhouse://[USER:PASSWORD@]HOST:HTTP_PORT/DATABASE`. With `?secure=true` it uses TLS.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL, which it does not quote.
    pub fn from_url(url: &str) -> Result<Self, Failure> {
        Server::new(url).map(Self)
    }

    /// A sink into this database, which is made if it is not there.
    pub fn sink(self) -> BulkSink {
        BulkSink::new(self)
    }

    async fn tables_where(&self, condition: &str) -> Result<Vec<String>, Failure> {
        let database = literal(&self.0.database);
        let select =
            format!("SELECT name FROM system.tables WHERE database = {database} AND {condition}");
        Ok(self.0.select::<Named>(&select).await?.into_iter().map(|table| table.name).collect())
    }
}

#[async_trait]
impl Storage for ClickHouse {
    fn policy(&self) -> SinkPolicy {
        let mut policy = SinkPolicy::default();
        policy.batch_rows = BATCH_ROWS;
        policy.longest_delay = LONGEST_DELAY;
        policy.commits_when_idle = false;
        policy
    }

    async fn read_manifest(&self) -> Result<Option<Vec<u8>>, Failure> {
        manifests::read(&self.0).await
    }

    async fn write_manifest(&self, version: u64, json: &[u8]) -> Result<(), Failure> {
        manifests::write(&self.0, version, json).await
    }

    async fn make_tables(&self, all: &[StoredTable]) -> Result<(), Failure> {
        tables::make(&self.0, all).await
    }

    async fn filled(&self, _: &[StoredTable]) -> Result<BTreeSet<String>, Failure> {
        Ok(self.tables_where("total_rows > 0").await?.into_iter().collect())
    }

    async fn stage(&self, draft: &Draft) -> Result<Option<Plan>, Failure> {
        Ok(staging::stage(&self.0, draft).await?.map(serde_json::to_value).transpose()?)
    }

    async fn publish(&self, id: &str, plan: &Plan) -> Result<(), Failure> {
        staging::publish(&self.0, id, &serde_json::from_value(plan.clone())?).await
    }

    async fn staged(&self) -> Result<BTreeSet<String>, Failure> {
        let tables = self.tables_where(&format!("startsWith(name, {})", literal(STAGED))).await?;
        let id = |table: &String| Some(table.strip_prefix(STAGED)?.rsplit_once('_')?.0.to_owned());
        Ok(tables.iter().filter_map(id).collect())
    }

    async fn discard(&self, id: &str) -> Result<(), Failure> {
        let own = format!("startsWith(name, {})", literal(&format!("{STAGED}{id}_")));
        for table in self.tables_where(&own).await? {
            self.0.execute(&format!("DROP TABLE IF EXISTS {} SYNC", self.0.table(&table))).await?;
        }
        Ok(())
    }

    async fn count(&self, table: &StoredTable) -> Result<Vec<RowKindCount>, Failure> {
        let columns = table.kind_columns().into_iter().map(|it| quoted(&table.columns[it].name));
        let select = format!(
            "SELECT CAST([{}], 'Array(Nullable(String))') AS _kind, count() AS _rows FROM {} GROUP BY _kind",
            Vec::from_iter(columns).join(", "),
            self.0.table(&table.name),
        );
        let count = |Counted { kind, rows }| RowKindCount {
            kind: RowKind::of(&Vec::from_iter(kind.into_iter().map(Cell::from))),
            rows,
        };
        Ok(if_present(self.0.select(&select).await)?.into_iter().flatten().map(count).collect())
    }
}

impl fmt::Display for ClickHouse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
