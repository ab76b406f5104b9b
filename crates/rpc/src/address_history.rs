//! The transactions that name some addresses, slot by slot and oldest first.

use std::{collections::HashSet, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    datasource::Update,
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use tokio::sync::mpsc::Sender;

use crate::{
    Backlog, Listed, Position, Rpc, RpcError, Signatures, Transactions,
    outbox::datasource_of_blocks,
};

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

    /// Sets how often new signatures are asked for, at the tip.
    #[must_use]
    pub fn poll_every(self, poll_interval: Duration) -> Self {
        Self { poll_interval, ..self }
    }

    /// A live view of how far it has come. It does not move while signatures are being listed.
    pub fn position(&self) -> Position {
        self.position.clone()
    }

    /// Sends the backlogs' transactions as one block per slot, and then a block for `last_slot`.
    async fn send(
        &self,
        mut backlogs: Vec<Backlog>,
        last_slot: u64,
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
        let send = async |slot, updates| {
            sender.send(Block::unlinked(slot, updates)).await.map_err(Error::receiver_closed)?;
            self.position.set_reached(slot);
            CarbonResult::Ok(())
        };
        let mut open = Vec::new();
        while let Some(update) = fetched.try_next().await? {
            let Some(update) = update else { continue };
            if let Some(slot) = open.last().map(Update::slot).filter(|&slot| slot != update.slot())
            {
                send(slot, std::mem::take(&mut open)).await?;
            }
            open.push(update);
        }
        if let Some(slot) = open.last().map(|update| update.slot()).filter(|&slot| slot < last_slot)
        {
            send(slot, std::mem::take(&mut open)).await?;
        }
        send(last_slot, open).await
    }
}

#[async_trait]
impl BlockSource for AddressHistory {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let mut next = request.from_slot.or(self.from_slot).unwrap_or(0);
        let transactions = Transactions::new(self.rpc.clone(), self.commitment, request.interest);
        let mut newest = vec![None; self.addresses.len()];
        let mut is_first_round = true;
        while next <= self.to_slot {
            // Each round ends at a slot that is already final, so no slot is split between rounds.
            let tip = self.rpc.slot(self.commitment).await?;
            self.position.set_tip(tip);
            if tip >= next {
                let last = tip.min(self.to_slot);
                let mut backlogs = Vec::new();
                for (&address, newest) in self.addresses.iter().zip(&mut newest) {
                    let listing = Signatures::new(self.rpc.clone(), address, self.commitment);
                    let backlog =
                        listing.between(*newest, None).not_behind(tip).backlog(next..=last).await?;
                    *newest = backlog.newest().or(*newest);
                    backlogs.push(backlog);
                }
                if std::mem::take(&mut is_first_round)
                    && backlogs.iter().any(|it| !it.reached_start)
                {
                    check_depth(&self.rpc, next).await?;
                }
                self.send(backlogs, last, &transactions, &sender).await?;
                next = last.saturating_add(1);
            }
            if next <= self.to_slot {
                tokio::time::sleep(self.poll_interval).await;
            }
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

datasource_of_blocks!(AddressHistory, Transaction);

/// A listing that runs out may have met the address's first transaction, or the node's.
async fn check_depth(rpc: &Rpc, from_slot: u64) -> Result<(), RpcError> {
    let first: u64 = rpc.call("getFirstAvailableBlock", json!([])).await?;
    if first <= from_slot.max(1) {
        return Ok(());
    }
    Err(RpcError::new(format!(
        "slot {from_slot} is older than this node's first block, {first}; use an archive endpoint, \
         or start at that slot"
    )))
}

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
