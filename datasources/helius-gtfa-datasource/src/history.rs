//! An address's history as slots, which a store can resume.

use std::time::Duration;

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
};
use carbon_rpc::{FinalRanges, Rpc, SlotBatcher, is_reserved};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;

use crate::{HeliusGtfaConfig, HeliusGtfaFilters, SlotFilter, pages::Pages};

/// Helius keeps only the last slots of these.
const MEMO_PROGRAMS: [Pubkey; 2] = [
    Pubkey::from_str_const("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr"),
    Pubkey::from_str_const("Memo1UhkJRfHyvLMcVucJwxXeuD728EqVDDwQDxFMNo"),
];

/// An address's finalized transactions, oldest first, and then the tip. It takes a request for each
/// hundred, and needs no listing beforehand. Completeness rests on Helius's index, so it refuses the
/// built-in programs and Memo, which that leaves out.
#[derive(Debug, Clone)]
pub struct HeliusHistory {
    rpc: Rpc,
    address: Pubkey,
    from_slot: u64,
    to_slot: u64,
    poll_interval: Duration,
}

impl HeliusHistory {
    /// The whole history of `address`.
    pub fn new(rpc: Rpc, address: Pubkey) -> Self {
        Self {
            rpc,
            address,
            from_slot: 0,
            to_slot: u64::MAX,
            poll_interval: Duration::from_secs(2),
        }
    }

    /// Starts at this slot, unless a checkpoint is further.
    #[must_use]
    pub fn from_slot(self, from_slot: u64) -> Self {
        Self { from_slot, ..self }
    }

    /// Ends with this slot.
    #[must_use]
    pub fn to_slot(self, to_slot: u64) -> Self {
        Self { to_slot, ..self }
    }

    /// Sets how often the tip is asked for. A slot is listed this long after it became final, so that
    /// the index has it.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }
}

#[async_trait]
impl BlockSource for HeliusHistory {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        if is_reserved(&self.address) || MEMO_PROGRAMS.contains(&self.address) {
            let cause =
                format!("Helius does not index {}; read whole blocks instead", self.address);
            return Err(Error::FailedToConsumeDatasource(cause));
        }
        let first_slot = request.from_slot.unwrap_or(self.from_slot);
        self.rpc.check_depth(first_slot).await?;
        let commitment = CommitmentConfig::finalized();
        let mut ranges =
            FinalRanges::new(self.rpc.clone(), first_slot..=self.to_slot, self.poll_interval);
        while let Some(range) = ranges.next().await? {
            self.rpc.wait_until_indexed(range.tip).await?;
            let (next, last) = range.slots.into_inner();
            let slots = SlotFilter { gte: Some(next), lte: Some(last), ..Default::default() };
            let filters = HeliusGtfaFilters { slot: Some(slots), ..Default::default() };
            let config =
                HeliusGtfaConfig::new(None, None, Some(commitment), Some(filters), Some(last));
            let mut pages = Pages::new(&self.rpc, &self.address, config, &request.interest);
            let mut batcher = SlotBatcher::new(next..=last);
            while let Some(page) = pages.next().await? {
                for update in page {
                    if let Some(block) = batcher.push(update)? {
                        sender.send(block).await.map_err(Error::receiver_closed)?;
                    }
                }
            }
            for block in batcher.finish() {
                sender.send(block).await.map_err(Error::receiver_closed)?;
            }
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        Chain::Vouched(Some(self.from_slot))
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(HeliusHistory, Transaction);
