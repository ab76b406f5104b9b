//! The WebSocket on which subscriptions run, in the protocol of the `graphql-ws` package.

use std::{sync::Arc, time::Duration};

use async_graphql::{
    Data, Executor, Request, Response,
    http::{WebSocket as Conversation, WebSocketProtocols, WsMessage},
};
use axum::{
    extract::{
        State, WebSocketUpgrade,
        ws::{CloseFrame, Message, WebSocket, close_code, rejection::WebSocketUpgradeRejection},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Redirect},
};
use futures::{SinkExt, StreamExt, future::ready, stream::BoxStream};
use tokio::time::{Instant, interval_at, timeout};

use crate::{limits::MAX_REQUEST_BYTES, requests, served::Served};

const PROTOCOL: WebSocketProtocols = WebSocketProtocols::GraphQLWS;
/// A ping keeps proxies from closing a quiet socket, and finds a client that is gone.
const PING_EVERY: Duration = Duration::from_secs(20);
/// How long a slow subscriber has to read up to the reason why it was cut off.
const TIME_TO_READ_THE_REASON: Duration = Duration::from_secs(60);
const TOO_SLOW: &str =
    "too slow: a message was left unread; subscribe again after your last position";

#[derive(Clone)]
struct Requests(Arc<Served>);

/// A browser that asks for this address as a page is sent to the playground.
pub(crate) async fn open(
    State(served): State<Arc<Served>>,
    headers: HeaderMap,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> axum::response::Response {
    let Ok(upgrade) = upgrade else { return Redirect::to("./?playground").into_response() };
    if !served.origins.may_open_a_socket(&headers) {
        let cause = "this page's origin is not allowed; name it with --cors";
        return (StatusCode::FORBIDDEN, cause).into_response();
    }
    let Some(place) = served.database.place_for_a_socket() else {
        let limit = served.database.limits.subscriptions;
        let cause = format!("the server is at its limit of {limit} sockets");
        return (StatusCode::SERVICE_UNAVAILABLE, cause).into_response();
    };
    upgrade
        .protocols([PROTOCOL.sec_websocket_protocol()])
        .max_message_size(MAX_REQUEST_BYTES)
        .max_frame_size(MAX_REQUEST_BYTES)
        .on_upgrade(move |socket| async move {
            converse(served, socket).await;
            drop(place);
        })
}

/// A subscription reads only one change ahead of what has been sent.
async fn converse(served: Arc<Served>, socket: WebSocket) {
    let patience = served.database.limits.time;
    let (mut sending, receiving) = socket.split();
    let incoming = receiving.take_while(|message| ready(message.is_ok())).filter_map(|message| {
        ready(match message {
            Ok(data @ (Message::Text(_) | Message::Binary(_))) => Some(data.into_data()),
            _ => None,
        })
    });
    let mut replies = Box::pin(Conversation::new(Requests(served), incoming, PROTOCOL));
    let mut pings = interval_at(Instant::now() + PING_EVERY, PING_EVERY);
    loop {
        let message = tokio::select! {
            reply = replies.next() => match reply {
                Some(WsMessage::Text(text)) => Message::Text(text.into()),
                Some(WsMessage::Close(code, reason)) => close(code, &reason),
                None => return,
            },
            _ = pings.tick() => Message::Ping(Default::default()),
        };
        match timeout(patience, sending.send(message)).await {
            Ok(Ok(())) => {}
            Ok(Err(_gone)) => return,
            Err(_late) => break,
        }
    }
    drop(replies);
    log::warn!("a subscriber is cut off, since it left a message unread for {patience:?}");
    let goodbye = sending.send(close(close_code::POLICY, TOO_SLOW));
    // If this fails too, there is nobody to tell.
    let _ = timeout(TIME_TO_READ_THE_REASON, goodbye).await;
}

fn close(code: u16, reason: &str) -> Message {
    /// All that a close frame has room for.
    const MAX_REASON_BYTES: usize = 123;
    let reason = &reason[..reason.floor_char_boundary(MAX_REASON_BYTES)];
    Message::Close(Some(CloseFrame { code, reason: reason.into() }))
}

impl Executor for Requests {
    async fn execute(&self, request: Request) -> Response {
        requests::query(&self.0, request).await
    }

    fn execute_stream(
        &self,
        request: Request,
        _: Option<Arc<Data>>,
    ) -> BoxStream<'static, Response> {
        requests::stream(Arc::clone(&self.0), request)
    }
}
