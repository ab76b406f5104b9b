//! Working with `solana-client`: our sources from its `RpcClient`, and our transport beneath it.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::Value;
use solana_rpc_client::{
    api::{
        client_error,
        custom_error::{
            JSON_RPC_SERVER_ERROR_NODE_UNHEALTHY as NODE_UNHEALTHY,
            JSON_RPC_SERVER_ERROR_SEND_TRANSACTION_PREFLIGHT_FAILURE as PREFLIGHT_FAILURE,
        },
        request::{RpcError as ClientError, RpcRequest, RpcResponseErrorData},
    },
    nonblocking::rpc_client::RpcClient,
    rpc_client::{RpcClient as BlockingRpcClient, RpcClientConfig},
    rpc_sender::{RpcSender, RpcTransportStats},
};

use super::{Class, Endpoints, Failure, NodeError, Rpc, RpcError};
use crate::RpcBlocks;

/// The client's URL. A client does not tell its headers or timeout, so set those again.
impl From<&RpcClient> for Endpoints {
    fn from(client: &RpcClient) -> Self {
        Self::new(client.url())
    }
}

/// As for the asynchronous client.
impl From<&BlockingRpcClient> for Endpoints {
    fn from(client: &BlockingRpcClient) -> Self {
        Self::new(client.url())
    }
}

impl RpcBlocks {
    /// The blocks of the client's node, at the client's commitment.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL.
    pub fn from_client(client: &RpcClient) -> Result<Self, RpcError> {
        Self::from_client_config(client, &RpcClientConfig::with_commitment(client.commitment()))
    }

    /// The blocks of `endpoints`, at the commitment of `config`.
    ///
    /// # Errors
    ///
    /// Fails on a malformed URL or header.
    pub fn from_client_config(
        endpoints: impl Into<Endpoints>,
        config: &RpcClientConfig,
    ) -> Result<Self, RpcError> {
        Ok(Self::new(Rpc::new(endpoints)?).commitment(config.commitment_config))
    }
}

/// Our transport, for `RpcClient::new_sender`. The client gains its retries, pacing and fallbacks.
///
/// A request whose reply is lost is sent again. That is harmless for a signed transaction, but may
/// repeat an airdrop. A blocking client has a runtime of its own, so give it an [`Rpc`] of its own too.
pub struct ClientSender {
    rpc: Rpc,
    stats: Mutex<RpcTransportStats>,
}

impl ClientSender {
    /// Sends through `rpc`, at the pace that it shares with its clones.
    pub fn new(rpc: Rpc) -> Self {
        Self { rpc, stats: Mutex::default() }
    }

    async fn ask(&self, method: &str, params: Value) -> Result<Value, ClientError> {
        // Our own error keeps only the code, and callers read the node's message and data too.
        let last_refusal = Arc::new(Mutex::new(None));
        let noted = Arc::clone(&last_refusal);
        let read = move |json: &[u8]| {
            let reply: Reply = serde_json::from_slice(json).map_err(|it| Failure::of_json(&it))?;
            let Some(refusal) = reply.error else { return Ok(Ok(reply.result)) };
            let failure = Failure::from(refusal.error.clone());
            // Such as a transaction that fails in simulation. That is an answer, and no fault.
            if failure.class == Class::Doubtful && refusal.error.code != INTERNAL_ERROR {
                return Ok(Err(refusal));
            }
            *lock(&noted) = Some(refusal);
            Err(failure)
        };
        let refusal = match self.rpc.ask(method, params, read).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(refusal)) => refusal,
            Err(error) => match lock(&last_refusal).take() {
                Some(refusal) if error.code().is_some() => refusal,
                _ => return Err(ClientError::RpcRequestError(error.to_string())),
            },
        };
        Err(self.error_of(refusal))
    }

    fn error_of(&self, refusal: Refusal) -> ClientError {
        let Refusal { error: NodeError { code, mut message }, data } = refusal;
        for endpoint in &self.rpc.shared.endpoints {
            message = endpoint.address.scrub(&message);
        }
        let data = match code {
            PREFLIGHT_FAILURE => serde_json::from_value(data)
                .map(RpcResponseErrorData::SendTransactionPreflightFailure)
                .unwrap_or(RpcResponseErrorData::Empty),
            NODE_UNHEALTHY => RpcResponseErrorData::NodeUnhealthy {
                num_slots_behind: data["numSlotsBehind"].as_u64(),
            },
            _ => RpcResponseErrorData::Empty,
        };
        ClientError::RpcResponseError { code, message, data }
    }
}

#[async_trait]
impl RpcSender for ClientSender {
    async fn send(&self, request: RpcRequest, params: Value) -> client_error::Result<Value> {
        let started = Instant::now();
        let outcome = self.ask(&request.to_string(), params).await;
        let mut stats = lock(&self.stats);
        stats.request_count += 1;
        stats.elapsed_time += started.elapsed();
        Ok(outcome?)
    }

    /// Waits for a rate limit are part of the elapsed time, and are not counted apart.
    fn get_transport_stats(&self) -> RpcTransportStats {
        lock(&self.stats).clone()
    }

    /// The first endpoint's URL, with any key in it.
    fn url(&self) -> String {
        let first = self.rpc.shared.endpoints.first();
        first.map(|endpoint| endpoint.address.url().to_string()).unwrap_or_default()
    }
}

/// JSON-RPC's code for a fault of the server, which may pass.
const INTERNAL_ERROR: i64 = -32603;

/// Here a `null` result is an answer, which the client reads.
#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    result: Value,
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    #[serde(flatten)]
    error: NodeError,
    #[serde(default)]
    data: Value,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
