//! The stream that `--live` names.

use anyhow::bail;
use carbon_core::follow::Follow;
use carbon_nats::Nats;
use carbon_nats_datasource::NatsBlocks;
use carbon_rpc::{Rpc, RpcBlocks, SubscribedBlocks, Websocket};
use carbon_yellowstone_grpc_datasource::{Geyser, GeyserBlocks};
use solana_commitment_config::CommitmentConfig;

use crate::settings::Settings;

pub(crate) enum Live {
    Websocket(Websocket),
    Geyser(Box<Geyser>),
    Published(Box<Nats>),
}

impl Live {
    pub(crate) fn of(Settings { crawl, nats, .. }: &Settings) -> anyhow::Result<Option<Self>> {
        let Some(url) = &crawl.live else { return Ok(None) };
        let geyser = |url: String| {
            Self::Geyser(crawl.live_token.iter().fold(Geyser::new(url), Geyser::token).into())
        };
        Ok(Some(match url.split_once("://") {
            Some(("ws" | "wss", _)) => Self::Websocket(Websocket::new(url)),
            Some(("grpc" | "http", rest)) => geyser(format!("http://{rest}")),
            Some(("grpcs" | "https", rest)) => geyser(format!("https://{rest}")),
            _ if Nats::is_url(url) => Self::Published(nats.at(url)?.into()),
            _ => bail!("--live must start with ws, wss, grpc, grpcs or nats"),
        }))
    }

    /// `history`, and then this.
    pub(crate) fn after(
        &self,
        history: RpcBlocks,
        rpc: &Rpc,
        commitment: CommitmentConfig,
    ) -> Follow {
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
