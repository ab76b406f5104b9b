//! The streams by which the tip can be followed.

use carbon_core::follow::Follow;
use carbon_nats::Nats;
use carbon_nats_datasource::NatsBlocks;
use carbon_rpc::{Rpc, RpcBlocks, SubscribedBlocks, Websocket};
use carbon_yellowstone_grpc_datasource::{Geyser, GeyserBlocks};
use solana_commitment_config::CommitmentConfig;

/// A stream that gives new blocks sooner than asking a node does.
#[derive(Clone)]
#[non_exhaustive]
pub enum Live {
    /// A node's WebSocket.
    Websocket(Websocket),
    /// Yellowstone gRPC.
    Geyser(Box<Geyser>),
    /// The blocks that `carbon publish` writes to NATS.
    Published(Box<Nats>),
}

impl From<Websocket> for Live {
    fn from(websocket: Websocket) -> Self {
        Self::Websocket(websocket)
    }
}

impl From<Geyser> for Live {
    fn from(endpoint: Geyser) -> Self {
        Self::Geyser(endpoint.into())
    }
}

impl From<Nats> for Live {
    fn from(servers: Nats) -> Self {
        Self::Published(servers.into())
    }
}

impl Live {
    /// `history`, and then this.
    pub fn after(&self, history: RpcBlocks, rpc: &Rpc, commitment: CommitmentConfig) -> Follow {
        match self {
            Self::Websocket(websocket) => Follow::new(
                history,
                SubscribedBlocks::new(websocket.clone(), rpc.clone(), commitment),
            ),
            Self::Geyser(endpoint) => {
                let live = GeyserBlocks::new(Geyser::clone(endpoint)).with_accounts();
                Follow::new(
                    history,
                    if commitment.is_finalized() { live.finalized() } else { live },
                )
            }
            Self::Published(nats) => {
                let live = NatsBlocks::new(Nats::clone(nats)).from_tip();
                Follow::new(
                    history,
                    if commitment.is_finalized() { live.only_finalized() } else { live },
                )
            }
        }
    }
}
