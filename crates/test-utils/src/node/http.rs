//! JSON-RPC over HTTP.

use std::{io::Write, sync::Arc};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{
        HeaderMap, StatusCode,
        header::{ACCEPT_ENCODING, CONTENT_ENCODING, RETRY_AFTER},
    },
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::{Fault, Shared, methods, websocket};

pub(super) async fn serve(listener: std::net::TcpListener, shared: Arc<Shared>) {
    listener.set_nonblocking(true).expect("a new socket takes options");
    let listener = tokio::net::TcpListener::from_std(listener).expect("a runtime is running");
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let routes = Router::new().route("/", post(call).get(websocket::upgrade));
    #[cfg(feature = "grpc")]
    let routes = super::grpc::add_routes(routes, &shared);
    let routes = routes.with_state(shared);
    axum::serve(listener, routes).await.expect("axum serves for ever");
}

async fn call(State(shared): State<Arc<Shared>>, headers: HeaderMap, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (method, params) = (request["method"].as_str().unwrap_or(""), &request["params"]);
    let fault = shared.state().receive(method, params, lines(&headers));
    if let Some(refusal) = fault.and_then(refusal) {
        return refusal;
    }
    let answer = match fault {
        Some(Fault::Stall) => std::future::pending().await,
        Some(Fault::Error(code)) => Err(methods::scripted_error(code)),
        Some(Fault::Null) => Ok(Value::Null),
        Some(Fault::Empty) => Ok(json!([])),
        _ => methods::answer(&shared.state().ledger, method, params),
    };
    let mut reply = methods::envelope(&request["id"], answer).to_string().into_bytes();
    if fault == Some(Fault::Cut) {
        reply.truncate(reply.len() / 2);
    }
    let accepted = headers.get(ACCEPT_ENCODING).and_then(|it| it.to_str().ok());
    if !(shared.state().compresses && accepted.is_some_and(|it| it.contains("gzip"))) {
        return reply.into_response();
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    let packed = gzip.write_all(&reply).and_then(|()| gzip.finish());
    ([(CONTENT_ENCODING, "gzip")], packed.expect("memory takes any write")).into_response()
}

/// The response, if `fault` is one of HTTP itself.
pub(super) fn refusal(fault: Fault) -> Option<Response> {
    match fault {
        Fault::Status(code) => Some(StatusCode::from_u16(code).ok()?.into_response()),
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
