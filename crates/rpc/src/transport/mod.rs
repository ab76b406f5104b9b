//! The one way in which every source talks to a node over HTTP.

mod answer;
mod body;
mod config;
mod endpoint;
mod error;
mod failover;
mod pacer;
mod packing;
#[cfg(feature = "solana-client")]
mod solana_client;

use std::{
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use carbon_core::{
    metrics::{Counter, MetricsRegistry},
    monitor::SourceMonitor,
};
use carbon_source::{Address, Backoff as Retry, SourceError as RpcError};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use solana_commitment_config::CommitmentConfig;
use tokio_util::task::AbortOnDropHandle;

pub use self::config::Endpoints;
#[cfg(feature = "solana-client")]
pub use self::solana_client::ClientSender;
pub(crate) use self::{
    answer::{Answer, Envelope},
    body::{Body, Buffers},
    error::{Class, Failure, NodeCode, NodeError},
};
use self::{
    endpoint::Endpoint,
    failover::{Attempt, Failover, Next},
};

/// A JSON-RPC client that retries, paces itself and fails over. Clones share the pace.
#[derive(Debug, Clone)]
pub struct Rpc {
    shared: Arc<Shared>,
    /// The one endpoint to use, if answers must agree with each other.
    pinned: Option<usize>,
    retry: Retry,
}

#[derive(Debug)]
struct Shared {
    endpoints: Vec<Endpoint>,
    /// The endpoint that answered last, which is asked first.
    preferred: AtomicUsize,
    retries: &'static Counter,
    finalized_tip: Mutex<Tip>,
    confirmed_tip: Mutex<Tip>,
    frozen_after: Duration,
}

/// The highest slot that any endpoint has given.
#[derive(Debug, Clone, Copy)]
struct Tip {
    slot: u64,
    since: Instant,
}

impl Rpc {
    /// A client of `endpoints`. It sends nothing yet.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL or header.
    pub fn new(endpoints: impl Into<Endpoints>) -> Result<Self, RpcError> {
        let config = endpoints.into();
        let no_tip = Tip { slot: 0, since: Instant::now() };
        let shared = Shared {
            endpoints: Endpoint::all_of(&config)?,
            preferred: 0.into(),
            retries: MetricsRegistry::global()
                .counter("carbon_rpc_retries_total", "RPC requests sent again"),
            finalized_tip: no_tip.into(),
            confirmed_tip: no_tip.into(),
            frozen_after: config.timeout.min(Duration::from_secs(10)),
        };
        Ok(Self { shared: Arc::new(shared), pinned: None, retry: config.retry })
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

    /// As [`call`](Self::call), for a method whose `null` can be an answer.
    pub(crate) async fn call_nullable<T: DeserializeOwned + Send + 'static>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Option<T>, RpcError> {
        let read = |json: &[u8]| Envelope::open_nullable(serde_json::from_slice(json));
        self.ask(method, params, read).await
    }

    /// The newest slot at `commitment`. If it stands still for 10 s, the next endpoint is preferred.
    ///
    /// # Errors
    ///
    /// As [`call`](Self::call).
    pub async fn slot(&self, commitment: CommitmentConfig) -> Result<u64, RpcError> {
        let slot = self.call("getSlot", json!([commitment])).await?;
        let shared = &self.shared;
        let tip =
            if commitment.is_finalized() { &shared.finalized_tip } else { &shared.confirmed_tip };
        let mut tip = tip.lock().unwrap_or_else(PoisonError::into_inner);
        if slot > tip.slot {
            *tip = Tip { slot, since: Instant::now() };
        } else if shared.endpoints.len() > 1 && tip.since.elapsed() >= shared.frozen_after {
            let frozen = self.prefer_next_endpoint();
            log::warn!("{frozen} has not moved past slot {slot}; trying the next endpoint");
            tip.since = Instant::now();
        }
        Ok(slot)
    }

    /// Returns the endpoint that was preferred until now.
    pub(crate) fn prefer_next_endpoint(&self) -> &Address {
        let Shared { endpoints, preferred, .. } = &*self.shared;
        &endpoints[preferred.update(Relaxed, Relaxed, |at| (at + 1) % endpoints.len())].address
    }

    /// Runs `work` on one endpoint alone, and on each of the others if it fails.
    pub(crate) async fn on_one_endpoint<T, F: Future<Output = Result<T, RpcError>>>(
        &self,
        work: impl Fn(Self) -> F,
    ) -> Result<T, RpcError> {
        let mut errors = Vec::new();
        for pinned in self.each_endpoint() {
            match work(pinned).await {
                Ok(value) => return Ok(value),
                Err(error) => errors.push(error),
            }
        }
        Err(error::of_all(errors))
    }

    /// A client of each endpoint alone, the preferred one first.
    fn each_endpoint(&self) -> Vec<Self> {
        let first = self.shared.preferred.load(Relaxed);
        let count = self.shared.endpoints.len();
        (0..count)
            .map(|step| Self { pinned: Some((first + step) % count), ..self.clone() })
            .collect()
    }

    pub(crate) fn retry(&self) -> Retry {
        self.retry
    }

    pub(crate) async fn ask<A: Answer>(
        &self,
        method: &str,
        params: Value,
        answer: A,
    ) -> Result<A::Value, RpcError> {
        let Shared { endpoints, preferred, retries, .. } = &*self.shared;
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let answer = Arc::new(answer);
        let mut failover =
            Failover::new(self.retry, endpoints.len(), preferred.load(Relaxed), self.pinned);
        loop {
            let endpoint = &endpoints[failover.current()];
            let failure = match endpoint.attempt(request.to_string(), Arc::clone(&answer)).await {
                Ok(value) => {
                    if failover.has_chosen() {
                        preferred.store(failover.current(), Relaxed);
                    }
                    return Ok(value);
                }
                Err(failure) => failure,
            };
            let address = &endpoint.address;
            let message = format!("{method} at {address}: {}", address.scrub(&failure.cause));
            let attempt = Attempt {
                class: failure.class,
                error: RpcError::new(message).with_code(failure.code),
                endpoint_has_answered: endpoint.has_answered(),
            };
            let Next::TryAgain { after } = failover.failed(attempt) else {
                if let Some(deeper) = failover.deeper_endpoint() {
                    preferred.store(deeper, Relaxed);
                }
                return Err(failover.into_error());
            };
            if !after.is_zero() {
                tokio::time::sleep(after).await;
            }
            retries.inc();
            SourceMonitor::current().retried();
        }
    }

    /// As [`ask`](Self::ask). If `count_missing` finds parts missing from the value, each other
    /// endpoint is asked, and then the same one again. The value that lacks the least is returned.
    pub(crate) async fn ask_for_whole<A: Answer + Clone>(
        &self,
        method: &str,
        params: Value,
        answer: A,
        count_missing: impl Fn(&A::Value) -> usize,
    ) -> Result<A::Value, RpcError> {
        let mut best = self.ask(method, params.clone(), answer.clone()).await?;
        if count_missing(&best) == 0 {
            return Ok(best);
        }
        let mut endpoints = self.each_endpoint();
        endpoints.rotate_left(1);
        for mut endpoint in endpoints {
            // In old history every block lacks parts, so a dead endpoint must not hold each one up.
            endpoint.retry = endpoint.retry.with_max_retries(endpoint.retry.max_retries().min(2));
            if let Ok(other) = endpoint.ask(method, params.clone(), answer.clone()).await
                && count_missing(&other) < count_missing(&best)
            {
                best = other;
            }
            if count_missing(&best) == 0 {
                break;
            }
        }
        Ok(best)
    }
}

/// Starts a fetch that dropping the result stops, and whose retries count for the calling source.
pub(crate) fn spawn<T: Send + 'static>(
    fetch: impl Future<Output = T> + Send + 'static,
) -> AbortOnDropHandle<T> {
    AbortOnDropHandle::new(tokio::spawn(SourceMonitor::current().scope(fetch)))
}

/// Blocks and history are not served below `confirmed`.
pub(crate) fn at_least_confirmed(commitment: CommitmentConfig) -> CommitmentConfig {
    if commitment.is_at_least_confirmed() { commitment } else { CommitmentConfig::confirmed() }
}
