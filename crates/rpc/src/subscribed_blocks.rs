//! Whole linked blocks over WebSocket.

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockId, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use solana_commitment_config::CommitmentConfig;
use tokio::sync::mpsc::Sender;

use crate::{
    Notice, Rpc, RpcError, Subscription, Websocket, blocks::Finality, reader::Reply,
    transport::at_least_confirmed,
};

const BLOCKS_PER_FINALITY_CHECK: u64 = 8;

/// The live half of a [`Follow`](carbon_core::follow::Follow). It has no past, so alone it fails at
/// its first gap.
#[derive(Clone)]
pub struct SubscribedBlocks {
    websocket: Websocket,
    rpc: Rpc,
    commitment: CommitmentConfig,
}

/// What is known to be final when a block comes.
#[derive(Clone, Copy)]
enum Finalized {
    Itself,
    Block(BlockId),
    Unknown,
}

#[derive(Deserialize)]
struct Notification<'a> {
    #[serde(borrow)]
    block: Option<&'a RawValue>,
}

impl SubscribedBlocks {
    /// Blocks at `commitment`, or at least `confirmed`. Below `finalized`, `rpc` says what is final.
    pub fn new(websocket: Websocket, rpc: Rpc, commitment: CommitmentConfig) -> Self {
        Self { websocket, rpc, commitment: at_least_confirmed(commitment) }
    }
}

#[async_trait]
impl BlockSource for SubscribedBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let params = json!(["all", {
            "commitment": self.commitment.commitment,
            "encoding": "base64",
            "transactionDetails": "full",
            "showRewards": false,
            "maxSupportedTransactionVersion": 1,
        }]);
        let mut subscription = Subscription::new(self.websocket.clone(), "blockSubscribe", params)?;
        let mut finality = Finalized::Unknown;
        let mut count = 0_u64;
        loop {
            let Notice::Value { slot, json, .. } = subscription.next().await? else { continue };
            if self.commitment.is_finalized() {
                finality = Finalized::Itself;
            } else if count.is_multiple_of(BLOCKS_PER_FINALITY_CHECK) {
                let slot = self.rpc.slot(CommitmentConfig::finalized()).await?;
                let block = Finality::with_hash(&self.rpc, slot).await?.block;
                finality = block.map_or(Finalized::Unknown, Finalized::Block);
            }
            count += 1;
            let interest = request.interest.clone();
            let read =
                tokio::task::spawn_blocking(move || read(&json, slot, finality, &interest)).await;
            let read = read.unwrap_or_else(|panic| Err(panic.into()));
            // A block that the node failed to read shows as a gap below the next.
            if let Some(block) =
                read.map_err(|error| RpcError::new(format!("block {slot}: {error}")))?
            {
                sender.send(block).await.map_err(Error::receiver_closed)?;
            }
        }
    }

    fn chain(&self) -> Chain {
        Chain::FromTip
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

fn read(
    json: &RawValue,
    slot: u64,
    finalized: Finalized,
    interest: &Interest,
) -> Result<Option<Block>, Box<dyn std::error::Error + Send + Sync>> {
    let Notification { block: Some(block) } = serde_json::from_str(json.get())? else {
        return Ok(None);
    };
    let reply = Reply::parse(block.get().as_bytes())?;
    let lineage = |finalized_slot| reply.lineage(slot, finalized_slot).ok_or("it is not a block");
    let lineage = match finalized {
        Finalized::Itself => lineage(slot)?,
        // A stream that lags behind finality may still be on a branch that has lost.
        Finalized::Block(block) if block.slot < slot => lineage(0)?.with_finalized(block),
        Finalized::Block(block) if block == lineage(0)?.id => lineage(slot)?,
        Finalized::Block(_) | Finalized::Unknown => lineage(0)?,
    };
    Ok(Some(Block::linked(lineage, reply.updates(slot, interest)?)))
}
