//! Why a run failed.

use carbon_table::{DatasetError, SinkError, coverage::CoverageError};

/// Why an indexer failed. What it had committed stays, and the next run goes on from there.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IndexError {
    /// The settings contradict each other, the datasets or the sink.
    #[error("{0}")]
    Settings(String),
    /// A source failed, or the run was aborted.
    #[error("{0}")]
    Reading(String),
    /// A dataset could not read a block.
    #[error("halted before storing slot {slot}: {dataset}: {cause}")]
    Dataset {
        /// Its title.
        dataset: String,
        /// The block's slot.
        slot: u64,
        /// Its error, or its panic's message.
        cause: DatasetError,
    },
    /// The sink failed.
    #[error("{0}")]
    Sink(SinkError),
    /// The source serves another chain than the sink holds.
    #[error("{0}")]
    OtherChain(String),
}

impl From<carbon_core::error::Error> for IndexError {
    fn from(error: carbon_core::error::Error) -> Self {
        Self::Reading(error.cause_text())
    }
}

impl From<carbon_rpc::RpcError> for IndexError {
    fn from(error: carbon_rpc::RpcError) -> Self {
        Self::Reading(error.to_string())
    }
}

impl From<CoverageError> for IndexError {
    fn from(error: CoverageError) -> Self {
        Self::OtherChain(error.to_string())
    }
}

impl From<IndexError> for carbon_core::error::Error {
    fn from(error: IndexError) -> Self {
        Self::Custom(error.to_string())
    }
}

pub(crate) fn refuse<T>(cause: impl Into<String>) -> Result<T, IndexError> {
    Err(IndexError::Settings(cause.into()))
}
