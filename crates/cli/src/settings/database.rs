//! The sink that `--db` names.

use std::{fmt, path::Path};

use anyhow::bail;
use carbon_bulk::BulkSink;
use carbon_store::SqlStore;
use carbon_table::{
    Batch, Checkpoint, Claim, Coverage, SharedSink, Sink, SinkError, SinkPolicy, async_trait,
    status::{Status, Tally},
};

#[derive(Clone)]
pub(crate) enum Database {
    Sql(SqlStore),
    /// Parquet or ClickHouse.
    Bulk(BulkSink),
}

/// Evaluates `$body` with whichever sink it is.
macro_rules! either {
    ($database:expr, $sink:ident => $body:expr) => {
        match $database {
            Database::Sql($sink) => $body,
            Database::Bulk($sink) => $body,
        }
    };
}

impl Database {
    pub(crate) fn at(place: &Path) -> anyhow::Result<Self> {
        let url = place.to_string_lossy();
        Ok(match url.split_once("://").map(|(scheme, _)| scheme) {
            #[cfg(feature = "parquet")]
            Some("parquet" | "s3") => {
                Self::Bulk(carbon_parquet_sink::ParquetFiles::from_url(&url)?.sink())
            }
            #[cfg(feature = "clickhouse")]
            Some("clickhouse") => {
                Self::Bulk(carbon_clickhouse_sink::ClickHouse::from_url(&url)?.sink())
            }
            Some(scheme) if ["parquet", "s3", "clickhouse"].contains(&scheme) => {
                bail!("this build has no {scheme}://; install it with its default features")
            }
            _ => Self::Sql(SqlStore::new(place)),
        })
    }

    /// The SQL store that `feature` needs.
    pub(crate) fn sql_for(&self, feature: &str) -> anyhow::Result<&SqlStore> {
        match self {
            Self::Sql(store) => Ok(store),
            Self::Bulk(_) => bail!(
                "{feature} needs SQLite or PostgreSQL; index into one of those, and copy its history here with `carbon export`"
            ),
        }
    }

    pub(crate) async fn status(place: &Path) -> anyhow::Result<Status> {
        match Self::at(place)? {
            Self::Sql(_) => Ok(SqlStore::status(place)?),
            Self::Bulk(sink) => Ok(sink.status().await?),
        }
    }

    pub(crate) fn tally(&self) -> Tally {
        match self {
            Self::Sql(store) => store.writer().tally(),
            Self::Bulk(sink) => sink.tally(),
        }
    }
}

#[async_trait]
impl Sink for Database {
    fn policy(&self) -> SinkPolicy {
        either!(self, sink => sink.policy())
    }

    async fn open(&mut self, claim: &Claim) -> Result<Coverage, SinkError> {
        either!(self, sink => sink.open(claim).await)
    }

    async fn commit(&mut self, batch: &Batch) -> Result<(), SinkError> {
        either!(self, sink => sink.commit(batch).await)
    }

    async fn undo(&mut self, above: &Checkpoint) -> Result<(), SinkError> {
        either!(self, sink => sink.undo(above).await)
    }
}

#[async_trait]
impl SharedSink for Database {
    fn another(&self) -> Self {
        match self {
            Self::Sql(store) => Self::Sql(store.another()),
            Self::Bulk(sink) => Self::Bulk(sink.another()),
        }
    }

    async fn id(&self) -> Result<String, SinkError> {
        either!(self, sink => sink.id().await)
    }

    async fn held(&self) -> Result<Coverage, SinkError> {
        either!(self, sink => sink.held().await)
    }

    fn is_fenced(error: &SinkError) -> bool {
        <SqlStore as SharedSink>::is_fenced(error) || BulkSink::is_fenced(error)
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        either!(self, sink => fmt::Display::fmt(sink, f))
    }
}
