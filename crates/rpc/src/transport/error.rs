//! What went wrong with a request, and whether to try again.

use std::time::Duration;

use carbon_source::{SourceError as RpcError, innermost_cause};
use serde::Deserialize;

pub(super) const PRUNED: i64 = -32001;
const SKIPPED_OR_MISSING: [i64; 2] = [-32007, -32009];
/// Not available yet, unhealthy, statuses unwritten, and below `minContextSlot`.
const BEHIND: [i64; 4] = [-32004, -32005, -32014, -32016];
const STORAGE_UNREACHABLE: i64 = -32019;
/// The `before` or `until` of a listing. A node that lags has not seen it yet.
const SIGNATURE_NOT_FOUND: i64 = -32020;
const INVALID_REQUEST: i64 = -32600;

const CHECK_THE_URL: &str = "; check the URL";

/// One error for all endpoints. Its code is that of the first that had not pruned what was asked for.
pub(super) fn of_all(errors: Vec<RpcError>) -> RpcError {
    let messages: Vec<_> = errors.iter().map(ToString::to_string).collect();
    let code = errors.iter().filter_map(RpcError::code).min_by_key(|&code| code == PRUNED);
    RpcError::new(messages.join("; ")).with_code(code)
}

/// What a node means by an error's code.
pub(crate) trait NodeCode {
    fn is_skipped_or_missing(&self) -> bool;
    fn is_behind(&self) -> bool;
    fn is_unknown_signature(&self) -> bool;
}

impl NodeCode for RpcError {
    fn is_skipped_or_missing(&self) -> bool {
        self.code().is_some_and(|code| SKIPPED_OR_MISSING.contains(&code))
    }

    fn is_behind(&self) -> bool {
        self.code().is_some_and(|code| BEHIND.contains(&code))
    }

    fn is_unknown_signature(&self) -> bool {
        self.code() == Some(SIGNATURE_NOT_FOUND)
    }
}

/// One failed attempt.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) class: Class,
    pub(crate) cause: String,
    pub(crate) code: Option<i64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    /// It may well pass.
    Passing,
    /// It may pass, but seldom does.
    Doubtful,
    /// No connection was made.
    Unreachable,
    /// The endpoint wants fewer requests, and may say how long to wait.
    Throttled(Option<Duration>),
    /// This endpoint will never answer it. Another might.
    Refused,
}

/// The `error` of a reply.
#[derive(Debug, Clone, Deserialize)]
pub(crate) struct NodeError {
    #[serde(default)]
    pub(super) code: i64,
    #[serde(default)]
    pub(super) message: String,
}

impl Failure {
    pub(crate) fn new(class: Class, cause: impl ToString) -> Self {
        Self { class, cause: cause.to_string(), code: None }
    }

    pub(super) fn of_request(error: reqwest::Error) -> Self {
        let class = if error.is_connect() { Class::Unreachable } else { Class::Passing };
        Self::new(class, innermost_cause(&error.without_url()))
    }

    pub(crate) fn of_status(status: u16, retry_after: Option<Duration>) -> Self {
        let (class, meaning) = match status {
            429 => (Class::Throttled(retry_after), ", too many requests"),
            503 if retry_after.is_some() => (Class::Throttled(retry_after), ""),
            408 | 500.. => (Class::Passing, ""),
            401 | 403 => (Class::Refused, "; check the key"),
            _ => (Class::Refused, CHECK_THE_URL),
        };
        Self::new(class, format!("HTTP {status}{meaning}"))
    }

    pub(super) fn of_size(max_bytes: u64) -> Self {
        Self::new(Class::Refused, format!("the reply is over the limit of {max_bytes} bytes"))
    }

    /// A reply that is only the first page, of a method that is meant to have no pages.
    pub(crate) fn of_partial_reply() -> Self {
        let cause = "the reply has a `pageKey`, so it is not whole";
        Self { code: Some(INVALID_REQUEST), ..Self::new(Class::Refused, cause) }
    }

    /// Adds what the body of an HTTP error says, unless it is a web page.
    ///
    /// A code in it is shown but not believed, since providers reuse Solana's for other things.
    pub(super) fn explained_by(self, body: &[u8]) -> Self {
        let json: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
        let text = String::from_utf8_lossy(body);
        let explanation = match NodeError::deserialize(json.get("error").unwrap_or(&json)) {
            Ok(error) if !error.message.is_empty() => format!("{} ({})", error.message, error.code),
            _ if text.trim().is_empty() || text.trim().starts_with('<') => return self,
            _ => text.trim().to_owned(),
        };
        let status = self.cause.strip_suffix(CHECK_THE_URL).unwrap_or(&self.cause);
        Self { cause: format!("{status}: {explanation}"), ..self }
    }

    pub(crate) fn of_json(error: &serde_json::Error) -> Self {
        Self::new(
            if error.is_eof() { Class::Passing } else { Class::Doubtful },
            format!("an unreadable reply: {error}"),
        )
    }
}

impl From<NodeError> for Failure {
    fn from(NodeError { code, message }: NodeError) -> Self {
        // QuickNode's rate limit has the code that Solana gives to a skipped slot.
        if message.contains("request limit reached") {
            return Self::new(Class::Throttled(None), format!("{message} ({code})"));
        }
        let class = match code {
            _ if BEHIND.contains(&code) => Class::Passing,
            STORAGE_UNREACHABLE | SIGNATURE_NOT_FOUND => Class::Passing,
            -32602 if message.contains("BigTable") => Class::Passing,
            // Pruned, skipped or missing, not indexed, no history, too new a version, a bad request.
            -32001 | -32007 | -32009 | -32010 | -32011 | -32015 | -32602..=-32600 => Class::Refused,
            429 | -32429 => Class::Throttled(None),
            _ => Class::Doubtful,
        };
        Self { class, cause: format!("{message} ({code})"), code: Some(code) }
    }
}
