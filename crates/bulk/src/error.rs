//! What can go wrong.

use carbon_table::coverage::CoverageError;

/// Why a bulk sink failed.
#[derive(Debug, thiserror::Error)]
#[error("{place}: {cause}")]
pub struct BulkError {
    pub(crate) place: String,
    pub(crate) cause: Failure,
}

impl BulkError {
    /// Whether another writer has taken over the work, so that this one should stop.
    pub fn is_fenced(&self) -> bool {
        matches!(self.cause, Failure::Fenced)
    }
}

/// Why one step failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Failure {
    /// Another try may succeed, as after a lost connection.
    #[error("{0}")]
    Passing(String),
    /// It will not.
    #[error("{0}")]
    Lasting(String),
    /// Another writer has claimed some of the same slots.
    #[error("another indexer has taken over some of these slots of the same dataset")]
    Fenced,
}

impl Failure {
    /// A failure that is not tried again.
    pub fn lasting(cause: impl ToString) -> Self {
        Self::Lasting(cause.to_string())
    }
}

impl From<CoverageError> for Failure {
    fn from(error: CoverageError) -> Self {
        Self::lasting(error)
    }
}

impl From<serde_json::Error> for Failure {
    fn from(error: serde_json::Error) -> Self {
        Self::Lasting(format!("its manifest is damaged: {error}"))
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::lasting(error)
    }
}
