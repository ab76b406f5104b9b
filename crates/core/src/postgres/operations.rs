//! What can be done with a row. A database's error becomes [`Error::Custom`](crate::error::Error).

use async_trait::async_trait;
use sqlx::PgPool;

use crate::error::CarbonResult;

/// A type that has a table.
pub trait Table {
    /// The table's name.
    fn table() -> &'static str;
    /// The names of its columns.
    fn columns() -> Vec<&'static str>;
}

/// A row that can be added.
#[async_trait]
pub trait Insert {
    /// Adds the row. It fails if the key is taken.
    async fn insert(&self, pool: &PgPool) -> CarbonResult<()>;
}

/// A row that can be added or replaced.
#[async_trait]
pub trait Upsert {
    /// Adds the row, or replaces the one that has its key.
    async fn upsert(&self, pool: &PgPool) -> CarbonResult<()>;
}

/// A row that can be removed.
#[async_trait]
pub trait Delete {
    /// What names one row.
    type Key;
    /// Removes the row that has `key`, if there is one.
    async fn delete(key: Self::Key, pool: &PgPool) -> CarbonResult<()>;
}

/// A row that can be read back.
#[async_trait]
pub trait Lookup: Sized {
    /// What names one row.
    type Key;
    /// The row that has `key`, if there is one.
    async fn lookup(key: Self::Key, pool: &PgPool) -> CarbonResult<Option<Self>>;
}
