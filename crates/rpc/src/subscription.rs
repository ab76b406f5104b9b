//! A WebSocket subscription that stays up for as long as it is read.

use std::{sync::Arc, time::Duration};

use carbon_core::{
    datasource::DatasourceDisconnection, metrics::MetricsRegistry, monitor::SourceMonitor,
};
use chrono::{DateTime, Utc};
use futures::{SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::{
    net::TcpStream,
    sync::mpsc::Sender,
    time::{Instant, timeout_at},
};
use tokio_tungstenite::{
    Connector, MaybeTlsStream, WebSocketStream,
    tungstenite::{self, Message, protocol::WebSocketConfig},
};

use crate::{
    Retry, RpcError,
    accounts::Context,
    transport::{Address, Class, Failure, NodeError},
};

/// A block or an account is one message.
const MAX_MESSAGE_BYTES: usize = 256 << 20;
/// For an endpoint that has never been reached.
const FIRST_CONNECTION_RETRIES: u32 = 4;
const OWN_REQUEST: u64 = 1;

/// A WebSocket endpoint, and how to stay connected to it. It has no `Debug`, since it holds keys.
#[derive(Clone)]
pub struct Websocket {
    url: String,
    stall_timeout: Duration,
    retry: Retry,
    notifier: Option<Sender<DatasourceDisconnection>>,
}

impl Websocket {
    /// The endpoint at `url`.
    pub fn new(url: impl Into<String>) -> Self {
        Self {
            url: url.into(),
            stall_timeout: Duration::from_secs(30),
            retry: Retry::default(),
            notifier: None,
        }
    }

    /// Reconnects after this long with no notification; 30 s by default. Pings do not count.
    #[must_use]
    pub fn stall_timeout(self, stall_timeout: Duration) -> Self {
        Self { stall_timeout: stall_timeout.min(Duration::from_secs(1 << 30)), ..self }
    }

    /// Sets the waits between connections. Their number is not limited.
    #[must_use]
    pub fn retry(self, retry: Retry) -> Self {
        Self { retry, ..self }
    }

    /// Reports each lost connection here too, once data flows again. A full channel gets no report,
    /// since data must not wait for one; the log still does.
    #[must_use]
    pub fn report_disconnections(self, notifier: Sender<DatasourceDisconnection>) -> Self {
        Self { notifier: Some(notifier), ..self }
    }
}

/// One subscription at one endpoint.
pub struct Subscription {
    settings: Websocket,
    address: Address,
    requests: Vec<Value>,
    socket: Option<WebSocketStream<MaybeTlsStream<TcpStream>>>,
    /// Connections in a row that brought no notification.
    failures: u32,
    has_connected: bool,
    last_slot: Option<u64>,
    lost_at: Option<DateTime<Utc>>,
}

/// What a [`Subscription`] yields.
#[derive(Debug)]
#[non_exhaustive]
pub enum Notice {
    /// It has subscribed, for the first time or again. Anything after the slot here, which is the
    /// last that it knew of, may have been missed.
    Subscribed(Option<u64>),
    /// A notification's slot and value.
    Value(u64, Box<RawValue>),
}

#[derive(Deserialize)]
struct Incoming {
    id: Option<u64>,
    error: Option<NodeError>,
    params: Option<Params>,
}

#[derive(Deserialize)]
struct Params {
    result: Notification,
}

#[derive(Deserialize)]
struct Notification {
    context: Option<Context>,
    value: Option<Box<RawValue>>,
    /// Of a slot notification.
    slot: Option<u64>,
}

impl Subscription {
    /// The subscription `method`. It connects when it is first read.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL.
    pub fn new(settings: Websocket, method: &str, params: Value) -> Result<Self, RpcError> {
        let address = Address::parse(&settings.url, ["ws", "wss"], std::iter::empty())?;
        let requests = vec![
            json!({ "jsonrpc": "2.0", "id": OWN_REQUEST, "method": method, "params": params }),
        ];
        Ok(Self {
            settings,
            address,
            requests,
            socket: None,
            failures: 0,
            has_connected: false,
            last_slot: None,
            lost_at: None,
        })
    }

    /// Subscribes to slots too, so that a quiet subscription is not taken for a stalled one.
    #[must_use]
    pub fn with_heartbeat(mut self) -> Self {
        self.requests
            .push(json!({ "jsonrpc": "2.0", "id": OWN_REQUEST + 1, "method": "slotSubscribe" }));
        self
    }

    /// The next notice, reconnecting as often as it takes.
    ///
    /// # Errors
    ///
    /// Fails if the endpoint refuses the key or the subscription, or has never been reachable.
    pub async fn next(&mut self) -> Result<Notice, RpcError> {
        loop {
            let failure = match self.read().await {
                Ok(notice) => return Ok(notice),
                Err(failure) => failure,
            };
            self.socket = None;
            let message = format!("{}: {}", self.address, self.address.scrub(&failure.cause));
            let is_dead = failure.class == Class::Unreachable
                && !self.has_connected
                && self.failures >= FIRST_CONNECTION_RETRIES;
            if failure.class == Class::Refused || is_dead {
                return Err(RpcError::new(message));
            }
            if self.has_connected {
                log::warn!("{message}; reconnecting");
                MetricsRegistry::global()
                    .counter("carbon_rpc_reconnects_total", "WebSocket connections lost")
                    .inc();
                self.lost_at.get_or_insert_with(Utc::now);
            }
            SourceMonitor::current().retried();
            tokio::time::sleep(self.settings.retry.delay(self.failures)).await;
            self.failures = self.failures.saturating_add(1);
        }
    }

    async fn read(&mut self) -> Result<Notice, Failure> {
        let patience = self.settings.stall_timeout;
        let stalled = |_| Failure::new(Class::Passing, format!("nothing came for {patience:?}"));
        let mut deadline = Instant::now() + patience;
        loop {
            let Some(socket) = &mut self.socket else {
                timeout_at(deadline, self.connect()).await.map_err(stalled)??;
                continue;
            };
            let text = match timeout_at(deadline, socket.next())
                .await
                .map_err(stalled)?
                .transpose()
                .map_err(failure)?
            {
                Some(Message::Text(text)) => text,
                Some(Message::Close(_)) | None => {
                    return Err(Failure::new(Class::Passing, "the server closed the connection"));
                }
                Some(_) => continue,
            };
            match serde_json::from_str(&text).map_err(|error| Failure::of_json(&error))? {
                Incoming { id: Some(OWN_REQUEST) | None, error: Some(error), .. } => {
                    return Err(error.into());
                }
                Incoming { id: Some(OWN_REQUEST), .. } => {
                    return Ok(Notice::Subscribed(self.last_slot));
                }
                Incoming { params: Some(Params { result }), .. } => {
                    let Some(slot) = result.context.map(|context| context.slot).or(result.slot)
                    else {
                        continue;
                    };
                    self.note_alive(slot);
                    deadline = Instant::now() + patience;
                    if let Some(value) = result.value {
                        return Ok(Notice::Value(slot, value));
                    }
                }
                _ => {}
            }
        }
    }

    async fn connect(&mut self) -> Result<(), Failure> {
        let config = WebSocketConfig::default()
            .max_message_size(Some(MAX_MESSAGE_BYTES))
            .max_frame_size(Some(MAX_MESSAGE_BYTES));
        let connecting = tokio_tungstenite::connect_async_tls_with_config(
            self.address.url.as_str(),
            Some(config),
            true,
            Some(tls()?),
        );
        let (mut socket, _) = connecting.await.map_err(|error| match error {
            tungstenite::Error::Io(error) => Failure::new(Class::Unreachable, error),
            other => failure(other),
        })?;
        self.has_connected = true;
        for request in &self.requests {
            socket.send(Message::text(request.to_string())).await.map_err(failure)?;
        }
        self.socket = Some(socket);
        Ok(())
    }

    fn note_alive(&mut self, slot: u64) {
        self.failures = 0;
        SourceMonitor::current().alive();
        if let Some((disconnect_time, last)) = self.lost_at.take().zip(self.last_slot) {
            log::warn!("{}: reconnected at slot {slot}, after slot {last}", self.address);
            let report = DatasourceDisconnection {
                source: "rpc-websocket".into(),
                disconnect_time,
                last_slot_before_disconnect: last,
                first_slot_after_reconnect: slot,
                missed_slots: slot.saturating_sub(last).saturating_sub(1),
            };
            if self
                .settings
                .notifier
                .as_ref()
                .is_some_and(|notifier| notifier.try_send(report).is_err())
            {
                log::warn!("the channel for disconnections is full or closed");
            }
        }
        self.last_slot = self.last_slot.max(Some(slot));
    }
}

fn failure(error: tungstenite::Error) -> Failure {
    match error {
        tungstenite::Error::Http(response) => Failure::of_status(response.status().as_u16(), None),
        tungstenite::Error::Capacity(cause) => Failure::new(Class::Refused, cause),
        other => Failure::new(Class::Passing, other),
    }
}

/// Names its provider, since rustls panics when a program has linked two and chosen neither.
#[allow(
    deprecated,
    reason = "reqwest uses this provider, and the other needs a C toolchain of its own"
)]
fn tls() -> Result<Connector, Failure> {
    let roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    let config = rustls::ClientConfig::builder_with_provider(
        rustls::crypto::ring::default_provider().into(),
    )
    .with_safe_default_protocol_versions()
    .map_err(|error| Failure::new(Class::Refused, error))?;
    Ok(Connector::Rustls(Arc::new(config.with_root_certificates(roots).with_no_client_auth())))
}
