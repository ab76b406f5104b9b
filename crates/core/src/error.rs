//! The error that crosses every trait boundary.

use crate::datasource::UpdateType;

/// The result of anything a pipeline calls.
pub type CarbonResult<T> = Result<T, Error>;

/// Why a datasource, pipe, store or run failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A datasource does not emit the given kind of update.
    #[error("Missing update type in datasource")]
    MissingUpdateTypeInDatasource(UpdateType),
    /// Updates were sent but not all of them were processed.
    #[error("Failed to receive updates({0})")]
    FailedToReceiveUpdates(String),
    /// A message has no account keys.
    #[error("Transaction missing fee payer")]
    MissingFeePayer,
    /// A transaction's inner instructions were not recorded.
    #[error("Missing inner instructions")]
    MissingInnerInstructions,
    /// An instruction names an account or program that its transaction does not have.
    #[error("Missing account in transaction")]
    MissingAccountInTransaction,
    /// An instruction has no readable data.
    #[error("Missing instruction data")]
    MissingInstructionData,
    /// A datasource failed.
    #[error("Failed to consume datasource ({0})")]
    FailedToConsumeDatasource(String),
    /// Anything else.
    #[error("Custom error: {0}")]
    Custom(String),
}

impl Error {
    /// For `map_err` on a datasource's `send`.
    pub fn receiver_closed<T>(_: tokio::sync::mpsc::error::SendError<T>) -> Self {
        Self::FailedToConsumeDatasource("the receiver closed before the source ended".into())
    }

    /// The cause alone, without the wording that `Display` puts around it.
    pub fn cause_text(&self) -> String {
        match self {
            Self::FailedToReceiveUpdates(cause)
            | Self::FailedToConsumeDatasource(cause)
            | Self::Custom(cause) => cause.clone(),
            other => other.to_string(),
        }
    }
}
