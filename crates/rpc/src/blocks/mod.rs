//! Whole blocks over HTTP, proven complete by their parents.
//!
//! A node's list of blocks silently omits what it lacks, and "skipped" also means "missing here".
//! So neither is believed: a slot was skipped only if the next block's parent lies before it.

mod fetch;
mod walk;

use std::time::Duration;

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::CarbonResult,
    interest::{Interest, Wanted},
};
use solana_commitment_config::CommitmentConfig;
use tokio::sync::mpsc::Sender;

pub(crate) use self::fetch::{Finality, read_reply};
use self::walk::Walk;
use crate::{Position, Rpc, RpcError, transport::at_least_confirmed};

/// The buckets of the RPC sources' `_milliseconds` histograms.
pub const MILLISECOND_BUCKETS: [f64; 7] = [1.0, 10.0, 50.0, 100.0, 500.0, 1000.0, 5000.0];

/// The blocks of a slot range, in order. Past the tip it waits for them.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Debug, Clone)]
pub struct RpcBlocks {
    rpc: Rpc,
    from_slot: Option<u64>,
    to_slot: Option<u64>,
    commitment: CommitmentConfig,
    concurrency: usize,
    poll_interval: Duration,
    trusts_node: bool,
    rewards: bool,
    position: Position,
}

impl RpcBlocks {
    /// Finalized blocks from the tip on, eight at a time.
    pub fn new(rpc: Rpc) -> Self {
        Self {
            rpc,
            from_slot: None,
            to_slot: None,
            commitment: CommitmentConfig::finalized(),
            concurrency: 8,
            poll_interval: Duration::from_millis(400),
            trusts_node: false,
            rewards: true,
            position: Position::default(),
        }
    }

    /// Starts at this slot, unless a checkpoint is further.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends with this slot. If it was skipped, the first block after it is fetched as proof.
    #[must_use]
    pub fn to_slot(self, slot: u64) -> Self {
        Self { to_slot: Some(slot), ..self }
    }

    /// Reads at this commitment. Blocks are not served below `confirmed`.
    #[must_use]
    pub fn commitment(self, commitment: CommitmentConfig) -> Self {
        Self { commitment: at_least_confirmed(commitment), ..self }
    }

    /// Sets how many blocks are in flight or waiting for an earlier one.
    #[must_use]
    pub fn concurrency(self, blocks: usize) -> Self {
        Self { concurrency: blocks.max(1), ..self }
    }

    /// Sets how often the tip is asked for, once it has been reached.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// Takes the node's list of blocks on trust, for local nodes whose blocks do not link.
    #[must_use]
    pub fn trust_node(self) -> Self {
        Self { trusts_node: true, ..self }
    }

    /// Leaves out blocks' rewards, which are large at the turn of an epoch.
    #[must_use]
    pub fn without_rewards(self) -> Self {
        Self { rewards: false, ..self }
    }

    /// A live view of how far it has come.
    pub fn position(&self) -> Position {
        self.position.clone()
    }

    async fn tip(&self) -> Result<u64, RpcError> {
        self.rpc.slot(self.commitment).await.inspect(|&tip| self.position.set_tip(tip))
    }
}

#[async_trait]
impl BlockSource for RpcBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let next = match request.from_slot.or(self.from_slot) {
            Some(slot) if self.trusts_node => {
                self.rpc.on_one_endpoint(|rpc| async move { rpc.check_depth(slot).await }).await?;
                slot
            }
            Some(slot) => slot,
            None => match (self.tip().await?, self.to_slot) {
                (tip, Some(end)) if tip > end => {
                    let cause =
                        format!("slot {end} is behind the tip, {tip}; give a first slot too");
                    return Err(RpcError::new(cause).into());
                }
                (tip, _) => tip,
            },
        };
        Walk::new(self, next, request.interest, sender).run().await
    }

    fn chain(&self) -> Chain {
        match self.from_slot {
            from_slot if self.trusts_node => Chain::Vouched(from_slot),
            Some(slot) => Chain::FromSlot(slot),
            None => Chain::FromTip,
        }
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(RpcBlocks, Transaction, BlockDetails);
