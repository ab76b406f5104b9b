//! What plain requests and WebSocket handshakes share: their headers, and their refusals.

use axum::{
    http::{HeaderMap, StatusCode, header::RETRY_AFTER},
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::Fault;

/// The response, if `fault` is one of HTTP itself.
pub(super) fn refusal(fault: Fault) -> Option<Response> {
    match fault {
        Fault::Status(code) => Some(StatusCode::from_u16(code).ok()?.into_response()),
        Fault::Explained(code) => {
            let body =
                json!({ "error": { "code": -32615, "message": "the plan does not allow this" } });
            Some((StatusCode::from_u16(code).ok()?, body.to_string()).into_response())
        }
        Fault::Throttle(wait) => {
            let header = [(RETRY_AFTER, wait.as_secs().to_string())];
            Some((StatusCode::TOO_MANY_REQUESTS, header).into_response())
        }
        _ => None,
    }
}

pub(super) fn lines(headers: &HeaderMap) -> Vec<String> {
    headers
        .iter()
        .map(|(name, value)| format!("{name}: {}", value.to_str().unwrap_or("")))
        .collect()
}
