//! JSON-RPC over HTTP.

use std::{convert::Infallible, io::Write, sync::Arc, time::Duration};

use axum::{
    Router,
    body::{Body, Bytes},
    extract::State,
    http::{
        HeaderMap,
        header::{ACCEPT_ENCODING, CONTENT_ENCODING},
    },
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::{
    Fault, Shared, answers,
    handshake::{lines, refusal},
    methods, websocket,
};

const DRIP_EVERY: Duration = Duration::from_millis(10);

/// How replies are compressed.
#[derive(Debug, Clone, Copy)]
pub(super) enum Packing {
    Gzip,
    Zstd,
}

impl Packing {
    fn name(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Zstd => "zstd",
        }
    }

    async fn pack(self, response: Response) -> Response {
        let (head, body) = response.into_parts();
        let plain = axum::body::to_bytes(body, usize::MAX).await.expect("the body is in memory");
        let packed = match self {
            Self::Gzip => {
                let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
                gzip.write_all(&plain).and_then(|()| gzip.finish())
            }
            Self::Zstd => zstd::encode_all(&*plain, 1),
        };
        let packed = packed.expect("memory takes any write");
        (head, [(CONTENT_ENCODING, self.name())], packed).into_response()
    }
}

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
    let response = plain_response(&shared, &headers, body).await;
    let accepted = headers.get(ACCEPT_ENCODING).and_then(|it| it.to_str().ok()).unwrap_or("");
    let offered = shared.state().packing;
    match offered.filter(|packing| accepted.contains(packing.name())) {
        Some(packing) => packing.pack(response).await,
        None => response,
    }
}

async fn plain_response(shared: &Shared, headers: &HeaderMap, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    let (method, params) = (request["method"].as_str().unwrap_or(""), &request["params"]);
    let fault = shared.state().receive(method, params, lines(headers));
    if let Some(refusal) = fault.and_then(refusal) {
        return refusal;
    }
    let answer = match fault {
        Some(Fault::Stall) => std::future::pending().await,
        Some(Fault::Error(code)) => Err(answers::scripted_error(code)),
        Some(Fault::Null) => Ok(Value::Null),
        Some(Fault::Empty) => Ok(json!([])),
        Some(Fault::Drip) => return drip(),
        Some(fault @ (Fault::NoMeta | Fault::NoCallsOrLogs)) => {
            methods::answer(&mut shared.state(), method, params)
                .map(|whole| with_parts_missing(whole, fault))
        }
        _ => methods::answer(&mut shared.state(), method, params),
    };
    let mut reply = answers::envelope(&request["id"], answer).to_string().into_bytes();
    if fault == Some(Fault::Cut) {
        reply.truncate(reply.len() / 2);
    }
    reply.into_response()
}

fn drip() -> Response {
    let bytes = futures::stream::unfold((), async |()| {
        tokio::time::sleep(DRIP_EVERY).await;
        Some((Ok::<_, Infallible>(" "), ()))
    });
    Body::from_stream(bytes).into_response()
}

fn with_parts_missing(mut result: Value, fault: Fault) -> Value {
    let transactions = match result.get_mut("transactions") {
        Some(Value::Array(all)) => &mut all[..],
        _ => std::slice::from_mut(&mut result),
    };
    for meta in transactions.iter_mut().filter_map(|it| it.get_mut("meta")) {
        meta["innerInstructions"] = Value::Null;
        meta["logMessages"] = Value::Null;
        if fault == Fault::NoMeta {
            *meta = Value::Null;
        }
    }
    result
}
