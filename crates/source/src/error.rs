//! Why an endpoint failed.

/// Why a request or a stream failed for good. It names the endpoint by its host, and holds no key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SourceError {
    message: String,
    code: Option<i64>,
}

impl SourceError {
    /// `message` must hold no key.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), code: None }
    }

    /// The same, with the server's error code.
    #[must_use]
    pub fn with_code(self, code: Option<i64>) -> Self {
        Self { code, ..self }
    }

    /// The same error, after what it means for the caller.
    #[must_use]
    pub fn context(self, context: impl std::fmt::Display) -> Self {
        Self { message: format!("{context}: {}", self.message), ..self }
    }

    /// The JSON-RPC error code, if the node answered with one.
    pub fn code(&self) -> Option<i64> {
        self.code
    }
}

impl From<SourceError> for carbon_core::error::Error {
    fn from(error: SourceError) -> Self {
        Self::FailedToConsumeDatasource(error.message)
    }
}

impl From<std::io::Error> for SourceError {
    fn from(error: std::io::Error) -> Self {
        Self::new(format!("cannot use a temporary file: {error}"))
    }
}

/// The text of the error at the bottom of `error`, which says the most about a connection.
pub fn innermost_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |it| it.source()).last().unwrap_or(error).to_string()
}
