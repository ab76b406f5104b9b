//! WebSocket subscriptions that stay up for as long as they are read.

use std::{collections::HashMap, ops::RangeInclusive, sync::Arc, time::Duration};

use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    net::TcpStream,
    time::{Instant, timeout_at},
};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};

use crate::{
    Break, Reconnect, Reconnector, RpcError,
    accounts::Context,
    transport::{Class, Failure, NodeError},
};

/// A block or an account is one message.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
const HEARTBEAT: &str = "slotSubscribe";

/// A WebSocket endpoint, and how to stay connected to it. It has no `Debug`, since it holds keys.
#[derive(Clone)]
pub struct Websocket {
    url: String,
    ping_interval: Duration,
    reconnect: Reconnect,
}

impl Websocket {
    /// The endpoint at `url`.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            ping_interval: Duration::from_secs(30),
            reconnect: Reconnect::default(),
        }
    }

    /// Pings this often, so that providers keep the connection open; every 30 s by default.
    #[must_use]
    pub fn ping_every(self, interval: Duration) -> Self {
        Self {
            ping_interval: interval.clamp(Duration::from_millis(1), Duration::from_secs(86_400)),
            ..self
        }
    }

    crate::reconnect_options!();
}

/// One or more subscriptions over one connection.
pub struct Subscription {
    reconnector: Reconnector,
    ping_interval: Duration,
    /// Methods and parameters. Each one's position is its request id.
    requests: Vec<(String, Value)>,
    connection: Option<Connection>,
    /// The notification that showed an outage to be over.
    pending: Option<Notice>,
}

struct Connection {
    socket: WebSocketStream<MaybeTlsStream<TcpStream>>,
    next_ping: Instant,
    /// The position of the request, by the node's id for its subscription.
    subscribed: HashMap<u64, usize>,
}

/// What a [`Subscription`] yields.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// It has subscribed, for the first time or again. Anything after the slot here, which is the
    /// last that it knew of, may have been missed.
    Subscribed(Option<u64>),
    /// Data flows again after an outage, which spanned these slots.
    Resumed(RangeInclusive<u64>),
    /// A notification.
    #[non_exhaustive]
    Value {
        /// Which subscription it is for, in the order that they were added.
        subscription: usize,
        /// Its slot.
        slot: u64,
        /// Its `value`, or its whole result if that has none.
        json: Box<RawValue>,
    },
}

#[derive(Deserialize)]
struct Incoming<'a> {
    id: Option<usize>,
    result: Option<Value>,
    error: Option<NodeError>,
    #[serde(borrow)]
    params: Option<Params<'a>>,
}

#[derive(Deserialize)]
struct Params<'a> {
    subscription: Option<u64>,
    #[serde(borrow)]
    result: &'a RawValue,
}

#[derive(Deserialize)]
struct Notification<'a> {
    context: Option<Context>,
    #[serde(borrow)]
    value: Option<&'a RawValue>,
    slot: Option<u64>,
}

impl Subscription {
    /// The subscription `method`. It connects when it is first read.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL.
    pub fn new(settings: Websocket, method: &str, params: Value) -> Result<Self, RpcError> {
        let reconnector = Reconnector::new(
            settings.reconnect,
            "rpc-websocket",
            (&settings.url, ["ws", "wss"]),
            None,
        )?;
        let ping_interval = settings.ping_interval;
        Ok(Self {
            reconnector,
            ping_interval,
            requests: Vec::new(),
            connection: None,
            pending: None,
        }
        .and(method, params))
    }

    /// Adds another, on the same connection.
    #[must_use]
    pub fn and(mut self, method: &str, params: Value) -> Self {
        self.requests.push((method.into(), params));
        self
    }

    /// Subscribes to slots too, so that a quiet subscription is not taken for a stalled one.
    #[must_use]
    pub fn with_heartbeat(self) -> Self {
        self.and(HEARTBEAT, json!([]))
    }

    /// The next notice, reconnecting as often as it takes. Safe to cancel.
    ///
    /// # Errors
    ///
    /// Fails if the endpoint refuses the key or a subscription, or has never been reachable.
    pub async fn next(&mut self) -> Result<Notice, RpcError> {
        loop {
            match self.read().await {
                Ok(Some(notice)) => return Ok(notice),
                Ok(None) => {}
                Err(cause) => self.reconnect(cause).await?,
            }
        }
    }

    /// Drops the connection, and waits until it is time for the next.
    ///
    /// # Errors
    ///
    /// As [`Reconnector::broke`].
    pub async fn reconnect(&mut self, cause: Break) -> Result<(), RpcError> {
        self.connection = None;
        self.reconnector.broke(cause).await
    }

    async fn read(&mut self) -> Result<Option<Notice>, Break> {
        if self.pending.is_some() {
            return Ok(self.pending.take());
        }
        let Some(connection) = &mut self.connection else {
            let connected = self.reconnector.patiently(self.connect()).await;
            self.connection = Some(connected?);
            self.reconnector.connected();
            return Ok(None);
        };
        let text = self.reconnector.patiently(connection.next_text(self.ping_interval)).await?;
        let unreadable = |error| Break::from(Failure::of_json(&error));
        let is_heartbeat =
            |request: usize| self.requests.get(request).is_some_and(|it| it.0 == HEARTBEAT);
        match serde_json::from_str(&text).map_err(unreadable)? {
            Incoming { id, error: Some(error), .. } if !id.is_some_and(is_heartbeat) => {
                Err(Failure::from(error).into())
            }
            Incoming { id: Some(request), result, .. } => {
                connection.subscribed.extend(
                    result
                        .and_then(|id| id.as_u64())
                        .filter(|_| request < self.requests.len())
                        .map(|id| (id, request)),
                );
                Ok((request == 0).then(|| Notice::Subscribed(self.reconnector.last_slot())))
            }
            Incoming { params: Some(Params { subscription, result }), .. } => {
                let Notification { context, value, slot } =
                    serde_json::from_str(result.get()).map_err(unreadable)?;
                let slot = context.map(|context| context.slot).or(slot);
                let request = subscription.and_then(|id| connection.subscribed.get(&id).copied());
                let (slot, subscription) = slot.zip(request).ok_or_else(|| {
                    Break::Passing("a notification has no slot or no known subscription".into())
                })?;
                self.pending = (!is_heartbeat(subscription)).then(|| Notice::Value {
                    subscription,
                    slot,
                    json: value.unwrap_or(result).to_owned(),
                });
                let last =
                    self.reconnector.alive(slot).map(|outage| outage.last_slot_before_disconnect);
                Ok(last.map(|last| Notice::Resumed(last..=slot.max(last))))
            }
            _ => Ok(None),
        }
    }

    async fn connect(&self) -> Result<Connection, Break> {
        let limit = Some(MAX_MESSAGE_BYTES);
        let config = WebSocketConfig::default().max_message_size(limit).max_frame_size(limit);
        let url = self.reconnector.address().url().as_str();
        let connecting =
            tokio_tungstenite::connect_async_tls_with_config(url, Some(config), true, Some(tls()?));
        let (mut socket, _) = connecting.await.map_err(|error| match error {
            tungstenite::Error::Io(error) => Break::Unreachable(error.to_string()),
            other => broken(other),
        })?;
        for (id, (method, params)) in self.requests.iter().enumerate() {
            let request = json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params });
            socket.send(Message::text(request.to_string())).await.map_err(broken)?;
        }
        Ok(Connection {
            socket,
            next_ping: Instant::now() + self.ping_interval,
            subscribed: HashMap::new(),
        })
    }
}

impl Connection {
    async fn next_text(
        &mut self,
        ping_interval: Duration,
    ) -> Result<tungstenite::Utf8Bytes, Break> {
        loop {
            if self.next_ping <= Instant::now() {
                self.next_ping = Instant::now() + ping_interval;
                self.socket.send(Message::Ping(Vec::new().into())).await.map_err(broken)?;
            }
            let Ok(message) = timeout_at(self.next_ping, self.socket.next()).await else {
                continue;
            };
            match message.transpose().map_err(broken)? {
                Some(Message::Text(text)) => return Ok(text),
                Some(Message::Close(_)) | None => {
                    return Err(Break::Passing("the server closed the connection".into()));
                }
                Some(_) => {}
            }
        }
    }
}

impl From<Failure> for Break {
    fn from(Failure { class, cause, .. }: Failure) -> Self {
        if class == Class::Refused { Self::Refused(cause) } else { Self::Passing(cause) }
    }
}

fn broken(error: tungstenite::Error) -> Break {
    match error {
        tungstenite::Error::Http(response) => {
            Failure::of_status(response.status().as_u16(), None).into()
        }
        tungstenite::Error::Capacity(cause) => Break::Refused(cause.to_string()),
        other => Break::Passing(other.to_string()),
    }
}

/// Names its provider, since rustls panics when a program has linked two and chosen neither.
#[allow(
    deprecated,
    reason = "reqwest uses this provider, and the other needs a C toolchain of its own"
)]
fn tls() -> Result<Connector, Break> {
    let roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    let config = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .map_err(|error| Break::Refused(error.to_string()))?;
    Ok(Connector::Rustls(Arc::new(config.with_root_certificates(roots).with_no_client_auth())))
}
