//! The one way in which every source talks to a node over HTTP.

mod address;
mod buffers;
mod config;
mod error;
mod pacer;

use std::{
    io::Write,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use carbon_core::{
    metrics::{Counter, MetricsRegistry},
    monitor::SourceMonitor,
};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, RETRY_AFTER};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use solana_commitment_config::CommitmentConfig;
use tokio_util::task::AbortOnDropHandle;

pub(crate) use self::{
    address::Address,
    buffers::Buffers,
    error::{Class, Failure, NodeError},
};
use self::{buffers::Buffer, pacer::Pacer};
pub use self::{
    config::{Endpoints, Retry},
    error::{RpcError, innermost_cause},
};

/// For failures that seldom pass, and for an endpoint that has never answered.
const FEW_RETRIES: u32 = 4;
/// Throttling is no failure, so it has a count of its own: some minutes at the slowest pace.
const MAX_THROTTLED: u32 = 100;
/// The retry at which a request is worth a warning.
const WARN_AT_RETRY: u32 = 5;

const PRUNED: i64 = -32001;

/// A JSON-RPC client that retries, paces itself and fails over. Clones share the pace.
#[derive(Debug, Clone)]
pub struct Rpc {
    shared: Arc<Shared>,
    /// The one endpoint to use, if answers must agree with each other.
    pinned: Option<usize>,
}

#[derive(Debug)]
struct Shared {
    client: reqwest::Client,
    endpoints: Vec<Endpoint>,
    /// The endpoint that answered last, which is asked first.
    preferred: AtomicUsize,
    max_reply_bytes: u64,
    buffers: Buffers,
    retry: Retry,
    retries: &'static Counter,
    /// The highest tip seen and since when, at `finalized` and below it.
    tips: Mutex<[(u64, Instant); 2]>,
    frozen_after: Duration,
}

#[derive(Debug)]
struct Endpoint {
    address: Address,
    headers: HeaderMap,
    pacer: Pacer,
    has_answered: AtomicBool,
}

/// Where a reply's bytes go, and how they become a value.
pub(crate) trait Answer: Send + Sync + 'static {
    type Body: Write + Send + 'static;
    type Value: Send + 'static;
    /// How many times the usual cap this reply may take.
    const ROOM: u64 = 1;

    fn body(&self, buffers: &Buffers) -> Self::Body;
    /// Runs off the async runtime. A failure here is retried like any other.
    fn read(&self, body: Self::Body) -> Result<Self::Value, Failure>;
}

impl<T: Send + 'static, F: Fn(&[u8]) -> Result<T, Failure> + Send + Sync + 'static> Answer for F {
    type Body = Buffer;
    type Value = T;

    fn body(&self, buffers: &Buffers) -> Buffer {
        buffers.take()
    }

    fn read(&self, body: Buffer) -> Result<T, Failure> {
        self(&body.bytes)
    }
}

#[derive(Deserialize)]
pub(crate) struct Envelope<T> {
    result: Option<T>,
    error: Option<NodeError>,
}

impl<T> Envelope<T> {
    /// Nodes answer `null` when a read failed, so it is retried.
    pub(crate) fn open(parsed: serde_json::Result<Self>) -> Result<T, Failure> {
        match parsed.map_err(|error| Failure::of_json(&error))? {
            Self { error: Some(error), .. } => Err(error.into()),
            Self { result, .. } => {
                result.ok_or_else(|| Failure::new(Class::Passing, "the result is null"))
            }
        }
    }
}

impl Rpc {
    /// A client of `endpoints`. It sends nothing yet.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL or header.
    pub fn new(endpoints: impl Into<Endpoints>) -> Result<Self, RpcError> {
        let config = endpoints.into();
        let client = reqwest::Client::builder()
            .connect_timeout(config.timeout.min(Duration::from_secs(10)))
            .read_timeout(config.timeout)
            // A redirect would carry the headers to another host.
            .redirect(reqwest::redirect::Policy::none())
            .build()
            .map_err(|error| RpcError::new(format!("cannot make an HTTP client: {error}")))?;
        let endpoint = |(url, given): &(String, Vec<(String, String)>)| {
            let mut headers = HeaderMap::from_iter([(
                CONTENT_TYPE,
                HeaderValue::from_static("application/json"),
            )]);
            for (name, value) in given {
                let parsed = name.parse::<HeaderName>().ok().zip(value.parse::<HeaderValue>().ok());
                let (name, mut value) =
                    parsed.ok_or_else(|| RpcError::new("a header is malformed"))?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
            let address =
                Address::parse(url, ["http", "https"], given.iter().map(|it| it.1.as_str()))?;
            Ok(Endpoint {
                address,
                headers,
                pacer: Pacer::new(config.spacing),
                has_answered: false.into(),
            })
        };
        let shared = Arc::new(Shared {
            tips: Mutex::new([(0, Instant::now()); 2]),
            frozen_after: config.timeout.min(Duration::from_secs(10)),
            client,
            endpoints: config.urls.iter().map(endpoint).collect::<Result<_, RpcError>>()?,
            preferred: 0.into(),
            max_reply_bytes: config.max_reply_bytes,
            buffers: Buffers::default(),
            retry: config.retry,
            retries: MetricsRegistry::global()
                .counter("carbon_rpc_retries_total", "RPC requests sent again"),
        });
        Ok(Self { shared, pinned: None })
    }

    /// Calls `method`. A `null` result is retried.
    ///
    /// # Errors
    ///
    /// Fails when every endpoint has refused, or when the retries are spent.
    pub async fn call<T: DeserializeOwned + Send + 'static>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, RpcError> {
        self.ask(method, params, |json: &[u8]| Envelope::open(serde_json::from_slice(json))).await
    }

    /// The newest slot at `commitment`. If it stands still for 10 s, the next endpoint is preferred.
    ///
    /// # Errors
    ///
    /// As [`call`](Self::call).
    pub async fn slot(&self, commitment: CommitmentConfig) -> Result<u64, RpcError> {
        let slot = self.call("getSlot", json!([commitment])).await?;
        let Shared { endpoints, preferred, tips, frozen_after, .. } = &*self.shared;
        let tip = &mut tips.lock().unwrap_or_else(PoisonError::into_inner)
            [usize::from(commitment.is_finalized())];
        if slot > tip.0 {
            *tip = (slot, Instant::now());
        } else if endpoints.len() > 1 && tip.1.elapsed() >= *frozen_after {
            let frozen = preferred.update(Relaxed, Relaxed, |at| (at + 1) % endpoints.len());
            log::warn!(
                "{} has not moved past slot {slot}; trying the next endpoint",
                endpoints[frozen].address
            );
            tip.1 = Instant::now();
        }
        Ok(slot)
    }

    /// Runs `work` on one endpoint alone, and on each of the others if it fails.
    pub(crate) async fn on_one_endpoint<T, F: Future<Output = Result<T, RpcError>>>(
        &self,
        work: impl Fn(Self) -> F,
    ) -> Result<T, RpcError> {
        let (first, count, mut errors) =
            (self.shared.preferred.load(Relaxed), self.shared.endpoints.len(), Vec::new());
        for step in 0..count {
            match work(Self { pinned: Some((first + step) % count), ..self.clone() }).await {
                Ok(value) => return Ok(value),
                Err(error) => errors.push(error),
            }
        }
        Err(together(errors))
    }

    /// Fails if the node has pruned any of the slots from `from_slot` on.
    pub(crate) async fn check_depth(&self, from_slot: u64) -> Result<(), RpcError> {
        let first: u64 = self.call("getFirstAvailableBlock", json!([])).await?;
        if first <= from_slot.max(1) {
            return Ok(());
        }
        Err(RpcError::new(format!(
            "slot {from_slot} is older than this node's first block, {first}; use an archive endpoint, \
             or start at that slot"
        )))
    }

    pub(crate) fn retry(&self) -> Retry {
        self.shared.retry
    }

    pub(crate) async fn ask<A: Answer>(
        &self,
        method: &str,
        params: Value,
        answer: A,
    ) -> Result<A::Value, RpcError> {
        let Shared { endpoints, preferred, retry, retries: meter, .. } = &*self.shared;
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }).to_string();
        let (answer, mut at) =
            (Arc::new(answer), self.pinned.unwrap_or_else(|| preferred.load(Relaxed)));
        // How often each endpoint has failed, and throttled. It is out when either count is spent.
        let mut tries = vec![(0, 0); endpoints.len()];
        let mut errors: Vec<Option<RpcError>> = vec![None; endpoints.len()];
        loop {
            let endpoint = &endpoints[at];
            let failure = match self.attempt(endpoint, request.clone(), Arc::clone(&answer)).await {
                Ok(value) => {
                    // A request that needed no other endpoint must not undo another's choice.
                    if self.pinned.is_some() || tries.iter().any(|&count| count != (0, 0)) {
                        preferred.store(at, Relaxed);
                    }
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            let (failed, throttled) = &mut tries[at];
            let (count, limit) = match failure.class {
                Class::Throttled(_) => (throttled, MAX_THROTTLED),
                Class::Refused => (failed, 0),
                Class::Doubtful => (failed, retry.max_retries.min(FEW_RETRIES)),
                Class::Unreachable if !endpoint.has_answered.load(Relaxed) => {
                    (failed, retry.max_retries.min(FEW_RETRIES))
                }
                Class::Unreachable | Class::Passing => (failed, retry.max_retries),
            };
            let message = format!(
                "{method} at {}: {}",
                endpoint.address,
                endpoint.address.scrub(&failure.cause)
            );
            if *count == WARN_AT_RETRY && *count < limit {
                log::warn!("{message}; still trying");
            }
            if *count >= limit {
                errors[at] = Some(RpcError::new(message).with_code(failure.code));
            }
            *count += 1;

            let mut others = (1..=endpoints.len()).map(|step| (at + step) % endpoints.len());
            let Some(next) = others
                .find(|&next| errors[next].is_none() && self.pinned.is_none_or(|it| it == next))
            else {
                let has_more = |error: &Option<RpcError>| {
                    error.as_ref().and_then(RpcError::code).is_some_and(|code| code != PRUNED)
                };
                if errors.iter().flatten().any(|it| it.code() == Some(PRUNED))
                    && let Some(deeper) = errors.iter().position(has_more)
                {
                    preferred.store(deeper, Relaxed);
                }
                return Err(together(errors.into_iter().flatten().collect()));
            };
            // After a 429 the pacer does the waiting.
            if let Some(number) = tries[next]
                .0
                .checked_sub(1)
                .filter(|_| !matches!(failure.class, Class::Throttled(_)))
            {
                tokio::time::sleep(retry.delay(number)).await;
            }
            meter.inc();
            SourceMonitor::current().retried();
            at = next;
        }
    }

    async fn attempt<A: Answer>(
        &self,
        endpoint: &Endpoint,
        request: String,
        answer: Arc<A>,
    ) -> Result<A::Value, Failure> {
        let epoch = endpoint.pacer.turn().await;
        let fetch = async {
            let post = self
                .shared
                .client
                .post(endpoint.address.url.clone())
                .headers(endpoint.headers.clone())
                .body(request);
            let mut response = post.send().await.map_err(Failure::of_request)?;
            endpoint.has_answered.store(true, Relaxed);
            if !response.status().is_success() {
                let seconds = response
                    .headers()
                    .get(RETRY_AFTER)
                    .and_then(|it| it.to_str().ok()?.parse().ok());
                return Err(Failure::of_status(
                    response.status().as_u16(),
                    seconds.map(Duration::from_secs),
                ));
            }
            let cap = self.shared.max_reply_bytes.saturating_mul(A::ROOM);
            let (mut body, mut room) = (answer.body(&self.shared.buffers), cap);
            while let Some(chunk) = response.chunk().await.map_err(Failure::of_request)? {
                let too_large = || {
                    Failure::new(
                        Class::Refused,
                        format!("the reply is over the limit of {cap} bytes"),
                    )
                };
                room = room.checked_sub(chunk.len() as u64).ok_or_else(too_large)?;
                body.write_all(&chunk)
                    .map_err(|error| Failure::new(Class::Refused, RpcError::from(error)))?;
            }
            let read = tokio::task::spawn_blocking(move || answer.read(body)).await;
            read.map_err(|panic| Failure::new(Class::Refused, panic))?
        };
        let outcome = fetch.await;
        match &outcome {
            Err(Failure { class: Class::Throttled(wait), .. }) => {
                endpoint.pacer.throttled(epoch, *wait)
            }
            _ => endpoint.pacer.succeeded(),
        }
        outcome
    }
}

/// Starts a fetch that dropping the result stops, and whose retries count for the calling source.
pub(crate) fn spawn<T: Send + 'static>(
    fetch: impl Future<Output = T> + Send + 'static,
) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(tokio::spawn(SourceMonitor::current().scope(fetch)))
}

/// One error for all endpoints. Its code is that of the first that had not pruned what was asked for.
fn together(errors: Vec<RpcError>) -> RpcError {
    let messages: Vec<_> = errors.iter().map(ToString::to_string).collect();
    RpcError::new(messages.join("; "))
        .with_code(errors.iter().filter_map(RpcError::code).min_by_key(|&code| code == PRUNED))
}

/// Blocks and history are not served below `confirmed`.
pub(crate) fn at_least_confirmed(commitment: CommitmentConfig) -> CommitmentConfig {
    if commitment.is_at_least_confirmed() { commitment } else { CommitmentConfig::confirmed() }
}
