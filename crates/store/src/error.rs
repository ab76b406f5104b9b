//! What can go wrong with a store.

use std::time::Duration;

use carbon_table::coverage::CoverageError;

/// Why a database could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{database}: {cause}")]
pub struct StoreError {
    pub(crate) database: String,
    pub(crate) cause: Cause,
}

impl StoreError {
    /// Whether another writer has taken over the work, so that this one should stop.
    pub fn is_fenced(&self) -> bool {
        matches!(self.cause, Cause::Fenced(_) | Cause::ClaimTaken)
    }

    /// The cause alone, without the database's path or host.
    pub fn cause_text(&self) -> String {
        self.cause.to_string()
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Cause {
    #[cfg(feature = "sqlite")]
    #[error("{0}")]
    Sqlite(#[from] rusqlite::Error),
    #[error("{0}")]
    Refused(String),
    /// The connection was lost, or the server asks for another try.
    #[error("{0}")]
    Passing(String),
    #[error("the server did not answer within {0:?}")]
    #[cfg_attr(not(feature = "postgres"), expect(dead_code))]
    TimedOut(Duration),
    #[error("a table is damaged: {0}")]
    Damaged(String),
    #[error("there is no such database; make one with `carbon index`")]
    Absent,
    #[error("this database holds no Carbon tables")]
    Foreign,
    #[error("its format is version {held}, and this release reads up to {known}; upgrade")]
    TooNew { held: u32, known: u32 },
    #[error("another writer has taken over the cursor {0:?}")]
    Fenced(String),
    #[error("another indexer has taken over some of these slots of the same dataset")]
    ClaimTaken,
    #[error("{0}")]
    Coverage(#[from] CoverageError),
    #[error(
        "the cursor {cursor:?} was indexed without {additions}, so resuming it would leave a \
         hole; use another cursor or database"
    )]
    WouldLeaveHole { cursor: String, additions: String },
    #[error("the store was not opened with a cursor")]
    NoCursor,
    #[error("the store was not opened with a claim on {0:?}")]
    NotClaimed(String),
    #[error("the store is not open")]
    Closed,
}

impl From<serde_json::Error> for Cause {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<StoreError> for carbon_core::error::Error {
    fn from(error: StoreError) -> Self {
        Self::Custom(error.to_string())
    }
}
