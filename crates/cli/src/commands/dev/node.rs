//! A local node, and how to tell that it has started afresh.

use std::time::Duration;

use carbon_rpc::{Endpoints, Retry, Rpc, RpcError};
use serde_json::json;

/// Asks each thing once, so that a node which was away is seen to be.
pub(super) struct LocalNode(Rpc);

/// What a node said at one moment.
pub(super) struct Sighting {
    genesis_hash: String,
    slot: u64,
}

impl LocalNode {
    pub(super) fn new(url: &str) -> Result<Self, RpcError> {
        let once = Retry::default().with_max_retries(0);
        Rpc::new(Endpoints::new(url).retry(once).timeout(Duration::from_secs(10))).map(Self)
    }

    pub(super) async fn look(&self) -> Result<Sighting, RpcError> {
        Ok(Sighting {
            genesis_hash: self.0.call("getGenesisHash", json!([])).await?,
            slot: self.0.call("getSlot", json!([{ "commitment": "confirmed" }])).await?,
        })
    }

    pub(super) async fn first_slot(&self) -> Result<u64, RpcError> {
        self.0.call("getFirstAvailableBlock", json!([])).await
    }
}

impl Sighting {
    /// Surfpool has the same genesis hash at every start, so the slot counts too.
    pub(super) fn follows(&self, earlier: &Self) -> bool {
        self.genesis_hash == earlier.genesis_hash && self.slot >= earlier.slot
    }
}
