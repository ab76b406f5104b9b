//! A connection to JetStream, whose requests outlast an election or a restart.

use std::{fmt::Display, time::Duration};

use async_nats::{
    Client,
    jetstream::{
        self, Context, ErrorCode,
        context::GetStreamErrorKind,
        message::StreamMessage,
        response::Response,
        stream::{Config, RawMessageError, RawMessageErrorKind, Stream},
    },
};
use carbon_core::{
    backoff::Backoff,
    error::{CarbonResult, Error},
    monitor::SourceMonitor,
};
use serde::de::IgnoredAny;
use tokio::time::Instant;

use crate::Nats;

/// How long a request is repeated.
const PATIENCE: Duration = Duration::from_secs(120);
/// The same, for a first request, whose failure is more likely a mistake than an outage.
const FIRST_PATIENCE: Duration = Duration::from_secs(15);
const PAUSE: Duration = Duration::from_millis(500);

/// What the queue of shards and the stream of blocks are built on.
#[derive(Debug, Clone)]
pub struct Jet {
    nats: Nats,
    client: Client,
    context: Context,
}

impl Jet {
    /// Connects, and from then on reconnects by itself.
    ///
    /// # Errors
    ///
    /// Fails at once if no server answers or the login is refused, and soon if JetStream is off.
    pub async fn connect(nats: &Nats) -> CarbonResult<Self> {
        let client = nats.client().await?;
        let jet = Self { nats: nats.clone(), context: jetstream::new(client.clone()), client };
        // `query_account` cannot read the answer of a server before 2.10.
        let ask = || async {
            match jet.context.request::<_, _, Response<IgnoredAny>>("INFO", b"").await? {
                Response::Ok(_) => Ok::<_, async_nats::Error>(()),
                Response::Err { error } => Err(error.into()),
            }
        };
        jet.retry(FIRST_PATIENCE, "use JetStream", ask).await?;
        Ok(jet)
    }

    /// The client's own interface.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// The largest message that the server takes, headers included.
    pub fn max_payload(&self) -> usize {
        self.client.server_info().max_payload
    }

    /// The name of this queue's stream of `kind`.
    pub fn stream_name(&self, kind: &str) -> String {
        format!("{}-{kind}", self.nats.name)
    }

    /// This queue's subject that ends in `rest`.
    pub fn subject(&self, rest: impl Display) -> String {
        format!("{}.{rest}", self.nats.name)
    }

    /// This queue's stream of `kind`, if there is one, with its present state.
    ///
    /// # Errors
    ///
    /// As [`patiently`](Self::patiently).
    pub async fn stream(&self, kind: &str) -> CarbonResult<Option<Stream>> {
        self.patiently("look up the stream", || async {
            self.context.get_stream(self.stream_name(kind)).await.map(Some).or_else(|error| {
                match error.kind() {
                    GetStreamErrorKind::JetStream(it)
                        if it.error_code() == ErrorCode::STREAM_NOT_FOUND =>
                    {
                        Ok(None)
                    }
                    _ => Err(error),
                }
            })
        })
        .await
    }

    /// The same, made with `config` if it is not there.
    ///
    /// # Errors
    ///
    /// Fails if the server will not make it.
    pub async fn stream_or_new(&self, kind: &str, config: Config) -> CarbonResult<Stream> {
        if let Some(stream) = self.stream(kind).await? {
            return Ok(stream);
        }
        let usual = if self.client.server_info().cluster.is_some() { 3 } else { 1 };
        let config = Config {
            name: self.stream_name(kind),
            num_replicas: self.nats.replicas.unwrap_or(usual),
            ..config
        };
        self.retry(FIRST_PATIENCE, "make the stream", || {
            self.context.get_or_create_stream(config.clone())
        })
        .await
    }

    /// The message that `get` asks a stream for, if it is there.
    ///
    /// # Errors
    ///
    /// As [`patiently`](Self::patiently).
    pub async fn message<F>(&self, get: impl Fn() -> F) -> CarbonResult<Option<StreamMessage>>
    where
        F: Future<Output = Result<StreamMessage, RawMessageError>>,
    {
        self.patiently("read a message", || async {
            match get().await {
                Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
                found => found.map(Some),
            }
        })
        .await
    }

    /// Repeats `request` until it succeeds. `what` completes "cannot …".
    ///
    /// # Errors
    ///
    /// Fails after two minutes.
    pub async fn patiently<T, E: Display, F>(
        &self,
        what: &str,
        request: impl Fn() -> F,
    ) -> CarbonResult<T>
    where
        F: Future<Output = Result<T, E>>,
    {
        self.retry(PATIENCE, what, request).await
    }

    /// An error that names the servers.
    pub fn failure(&self, cause: impl Display) -> Error {
        Error::Custom(format!("{}: {cause}", self.nats))
    }

    async fn retry<T, E: Display, F>(
        &self,
        patience: Duration,
        what: &str,
        request: impl Fn() -> F,
    ) -> CarbonResult<T>
    where
        F: Future<Output = Result<T, E>>,
    {
        let started = Instant::now();
        let mut has_warned = false;
        let mut waits = Backoff::new(u32::MAX, PAUSE, PAUSE).waits();
        loop {
            let cause = match request().await {
                Ok(answer) => return Ok(answer),
                Err(error) => format!("cannot {what}: {error}"),
            };
            if started.elapsed() > patience {
                return Err(self.failure(cause));
            }
            if !std::mem::replace(&mut has_warned, true) {
                log::warn!("{}: {cause}; trying again", self.nats);
            }
            SourceMonitor::current().retried();
            waits.wait().await;
        }
    }
}
