//! The transactions that name some addresses, slot by slot and oldest first.

use std::{collections::HashSet, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
};
use futures::{StreamExt, TryStreamExt, stream};
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;

use crate::{
    Backlog, FinalRange, FinalRanges, Listed, Position, Rpc, RpcError, Signatures, SlotBatcher,
    Transactions,
};

/// Each poll reads at least one page, of which little is new.
const PAGE_AT_THE_TIP: usize = 100;

/// A resumable source that fetches only the transactions of some addresses, which is far cheaper
/// than whole blocks for a quiet program. Completeness rests on the node's index of addresses.
///
/// Failed transactions reach only the pipes that ask for them.
#[derive(Debug, Clone)]
pub struct AddressHistory {
    rpc: Rpc,
    addresses: Vec<Pubkey>,
    from_slot: Option<u64>,
    to_slot: u64,
    commitment: CommitmentConfig,
    concurrency: usize,
    poll_interval: Duration,
    position: Position,
}

impl AddressHistory {
    /// The whole finalized history, and then the tip. It fails if the node lacks some of that.
    pub fn new(rpc: Rpc, addresses: impl IntoIterator<Item = Pubkey>) -> Self {
        Self {
            rpc,
            addresses: addresses.into_iter().collect(),
            from_slot: None,
            to_slot: u64::MAX,
            commitment: CommitmentConfig::finalized(),
            concurrency: 8,
            poll_interval: Duration::from_secs(2),
            position: Position::default(),
        }
    }

    /// Starts at this slot.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { from_slot: Some(slot), ..self }
    }

    /// Ends with this slot.
    #[must_use]
    pub fn to_slot(self, to_slot: u64) -> Self {
        Self { to_slot, ..self }
    }

    /// Sets how many transactions are in flight.
    #[must_use]
    pub fn concurrency(self, transactions: usize) -> Self {
        Self { concurrency: transactions.max(1), ..self }
    }

    /// Sets how often new signatures are asked for, at the tip. A slot is listed this long after it
    /// became final, so that the node's index has it.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// A live view of how far it has come. It does not move while signatures are being listed.
    pub fn position(&self) -> Position {
        self.position.clone()
    }

    /// Lists by slot, not from the last signature, which a node forgets in time.
    async fn list(
        &self,
        rpc: Rpc,
        FinalRange { slots, tip }: &FinalRange,
        page_size: usize,
    ) -> Result<Vec<Backlog>, RpcError> {
        rpc.wait_until_indexed(*tip).await?;
        let mut backlogs = Vec::new();
        for &address in &self.addresses {
            let listing =
                Signatures::new(rpc.clone(), address, self.commitment).page_size(page_size);
            let backlog = listing.not_behind(*tip).backlog(slots.clone()).await?;
            if !backlog.reached_start {
                rpc.check_index_depth(&address, *slots.start()).await?;
            }
            backlogs.push(backlog);
        }
        Ok(backlogs)
    }

    /// Sends the backlogs' transactions as one block per slot.
    async fn send(
        &self,
        mut backlogs: Vec<Backlog>,
        mut batcher: SlotBatcher,
        transactions: &Transactions,
        sender: &Sender<Block>,
    ) -> CarbonResult<()> {
        let slots = std::iter::from_fn(move || next_slot(&mut backlogs).transpose());
        let listed = stream::iter(slots)
            .map_ok(|slot| stream::iter(slot).map(Ok::<_, RpcError>))
            .try_flatten();
        let mut fetched = listed
            .map_ok(|listed| transactions.start(listed))
            .try_buffered(self.concurrency)
            .boxed();
        let send = async |block: Block| {
            let slot = block.slot();
            sender.send(block).await.map_err(Error::receiver_closed)?;
            self.position.set_reached(slot);
            CarbonResult::Ok(())
        };
        while let Some(update) = fetched.try_next().await? {
            if let Some(block) = update.map(|it| batcher.push(it)).transpose()?.flatten() {
                send(block).await?;
            }
        }
        for block in batcher.finish() {
            send(block).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl BlockSource for AddressHistory {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let first_slot = request.from_slot.or(self.from_slot).unwrap_or(0);
        let transactions = Transactions::new(self.rpc.clone(), self.commitment, request.interest);
        let mut page_size = usize::MAX;
        let mut ranges =
            FinalRanges::new(self.rpc.clone(), first_slot..=self.to_slot, self.poll_interval);
        while let Some(range) = ranges.next().await? {
            self.position.set_tip(range.tip);
            let backlogs =
                self.rpc.on_one_endpoint(|rpc| self.list(rpc, &range, page_size)).await?;
            page_size = PAGE_AT_THE_TIP;
            self.send(backlogs, SlotBatcher::new(range.slots), &transactions, &sender).await?;
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        Chain::Vouched(Some(self.from_slot.unwrap_or(0)))
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(AddressHistory, Transaction);

/// Takes all of the oldest slot's entries, each once, in block order where the node gives it.
fn next_slot(backlogs: &mut [Backlog]) -> Result<Option<Vec<Listed>>, RpcError> {
    let mut oldest = None::<u64>;
    for backlog in &mut *backlogs {
        backlog.pop_if(|listed| {
            oldest = Some(oldest.map_or(listed.slot, |slot| slot.min(listed.slot)));
            false
        })?;
    }
    let (mut entries, mut seen) = (Vec::new(), HashSet::new());
    for backlog in backlogs {
        while let Some(listed) = backlog.pop_if(|listed| Some(listed.slot) == oldest)? {
            entries.extend(seen.insert(listed.signature).then_some(listed));
        }
    }
    entries.sort_by_key(|listed| listed.index);
    Ok(oldest.map(|_| entries))
}
