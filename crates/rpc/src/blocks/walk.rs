//! One stream of blocks: listing slots, fetching them in order, and checking that they link.

use std::collections::BTreeSet;

use carbon_core::{
    block::{Block, BlockId, Lineage},
    error::{CarbonResult, Error},
    interest::Interest,
    metrics::{Counter, MetricsRegistry},
    monitor::SourceMonitor,
};
use futures::{StreamExt, stream};
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use tokio::sync::mpsc::Sender;

use super::{
    RpcBlocks,
    fetch::{Fetched, Fetcher, Finality, Wanted},
};
use crate::{RpcError, transport::spawn};

/// Long-term storage fails on larger ranges.
const SLOTS_PER_LISTING: u64 = 1_000;
/// Behind one URL there may be several nodes, of which only some answer badly.
const TRIES: u32 = 3;

pub(super) struct Walk<'a> {
    source: &'a RpcBlocks,
    fetcher: Fetcher,
    sender: Sender<Block>,
    /// The first slot that is not yet accounted for.
    next: u64,
    last_slot: u64,
    previous: Option<BlockId>,
    finality: Finality,
    /// Slots that a child named as its parent, whatever the listing says.
    must_exist: BTreeSet<u64>,
    /// How often the block after `previous` has contradicted it.
    contradictions: u32,
    skipped: &'static Counter,
}

/// What a fetched block means for the walk.
enum Verdict {
    Next,
    /// It builds on a block that is in range, and has not been sent.
    AfterAHole,
    /// It cannot be on one chain with the block before it.
    Contradiction,
}

impl<'a> Walk<'a> {
    pub(super) fn new(
        source: &'a RpcBlocks,
        first_slot: u64,
        interest: Interest,
        sender: Sender<Block>,
    ) -> Self {
        Self {
            source,
            fetcher: Fetcher::new(source.rpc.clone(), interest, source.rewards),
            sender,
            next: first_slot,
            last_slot: source.to_slot.unwrap_or(u64::MAX),
            previous: None,
            finality: Finality { slot: 0, block: None },
            must_exist: BTreeSet::new(),
            contradictions: 0,
            skipped: MetricsRegistry::global()
                .counter("block_crawler_blocks_skipped_total", "Slots shown to be skipped"),
        }
    }

    pub(super) async fn run(mut self) -> CarbonResult<()> {
        let mut from = self.next;
        while self.next <= self.last_slot {
            let tip = self.source.tip().await?;
            if tip < from {
                tokio::time::sleep(self.source.poll_interval).await;
                continue;
            }
            let last = tip.min(from.saturating_add(SLOTS_PER_LISTING - 1));
            self.learn_finality(tip, last).await?;
            let slots = self.list(from, last, tip).await?;
            if slots.is_empty() && self.previous.is_none() && !self.source.trusts_node {
                self.refuse_pruned(last).await?;
            }
            let listed_up_to = slots.last().copied().filter(|&slot| slot >= self.last_slot);
            from = if self.send_all(slots).await? {
                listed_up_to.unwrap_or(last).saturating_add(1)
            } else {
                self.next
            };
        }
        Ok(())
    }

    async fn learn_finality(&mut self, tip: u64, last_listed: u64) -> Result<(), RpcError> {
        let rpc = &self.source.rpc;
        if self.source.commitment.is_finalized() {
            self.finality = Finality { slot: tip, block: None };
            return Ok(());
        }
        let slot = rpc.slot(CommitmentConfig::finalized()).await?;
        if last_listed <= slot {
            self.finality = Finality { slot, block: None };
        } else if slot != self.finality.slot || self.finality.block.is_none() {
            self.finality = Finality::with_hash(rpc, slot).await?;
        }
        Ok(())
    }

    /// The slots from `from` to `last` that may hold blocks, up to the first at or past the end.
    async fn list(&self, from: u64, last: u64, tip: u64) -> Result<Vec<u64>, RpcError> {
        let mut slots = BTreeSet::from_iter(self.ask_for_list(from, last).await?);
        slots.extend(&self.must_exist);
        // The tip is a block, whatever the listing says, and its parents lead back to the rest.
        slots.extend((!self.source.trusts_node).then_some(tip));
        let mut slots: Vec<_> = slots.range(from..=last).copied().collect();
        // One block past the end proves it, and the next is asked for only if that one is not there.
        slots.truncate(slots.partition_point(|&slot| slot < self.last_slot) + 1);
        Ok(slots)
    }

    async fn ask_for_list(&self, from: u64, last: u64) -> Result<Vec<u64>, RpcError> {
        let RpcBlocks { rpc, commitment, trusts_node, .. } = self.source;
        let options = json!({ "commitment": commitment.commitment, "minContextSlot": last });
        let params = json!([from, last, options]);
        if *trusts_node {
            return rpc.call("getBlocks", params).await;
        }
        let mut waits = rpc.retry().with_max_retries(TRIES - 1).waits();
        loop {
            if let Some(listed) = rpc.call_nullable("getBlocks", params.clone()).await? {
                return Ok(listed);
            }
            if !waits.wait().await {
                break;
            }
        }
        // Old Faithful answers `null` when it has no list. Parents still prove which were skipped.
        Ok((from..=last).collect())
    }

    /// Says whether all were accounted for. If not, the listing must start again at `next`.
    async fn send_all(&mut self, slots: Vec<u64>) -> CarbonResult<bool> {
        let wanted: Vec<_> = slots.into_iter().map(|slot| self.wanted(slot)).collect();
        let fetcher = self.fetcher.clone();
        // Tasks, so that replies are read while an earlier block waits for the receiver.
        let mut blocks = stream::iter(wanted)
            .map(move |wanted| spawn(fetcher.clone().fetch(wanted)))
            .buffered(self.source.concurrency);
        while let Some(fetched) = blocks.next().await {
            let fetched = fetched.map_err(|panic| Error::Custom(panic.to_string()))?;
            let Some(fetched) = fetched? else { continue };
            match self.judge(&fetched.lineage) {
                Verdict::Next => self.send(fetched).await?,
                Verdict::AfterAHole => {
                    self.trace_back(fetched.lineage.parent.slot).await?;
                    return Ok(false);
                }
                Verdict::Contradiction => {
                    self.prepare_to_ask_again(fetched.lineage.id.slot).await?;
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn wanted(&self, slot: u64) -> Wanted {
        let must_exist = self.source.trusts_node || self.must_exist.contains(&slot);
        Wanted { slot, finality: self.finality, must_exist }
    }

    fn judge(&self, block: &Lineage) -> Verdict {
        let Lineage { id, parent, .. } = *block;
        if self.source.trusts_node || id.slot == 0 {
            return Verdict::Next;
        }
        // Below finality, another parent is a fork, which the checkpoint deals with.
        let contradicts = |previous: BlockId| {
            self.source.commitment.is_finalized()
                && parent.slot <= previous.slot
                && !block.builds_on(previous)
        };
        if parent.slot >= id.slot || self.previous.is_some_and(contradicts) {
            Verdict::Contradiction
        } else if parent.slot >= self.next {
            Verdict::AfterAHole
        } else {
            Verdict::Next
        }
    }

    async fn send(&mut self, fetched: Fetched) -> CarbonResult<()> {
        let id = fetched.lineage.id;
        self.skipped.inc_by(id.slot.min(self.last_slot.saturating_add(1)) - self.next);
        // A block past the end only proves that the slots before it were skipped.
        if id.slot <= self.last_slot {
            let block = if self.source.trusts_node {
                let parent_slot = Some(fetched.lineage.parent.slot);
                Block::unlinked(id.slot, fetched.updates).with_parent_slot(parent_slot)
            } else {
                fetched.into_linked()
            };
            self.sender.send(block).await.map_err(Error::receiver_closed)?;
        }
        self.source.position.set_reached(id.slot.min(self.last_slot));
        if self.must_exist.remove(&id.slot) {
            SourceMonitor::current().repaired_gap();
        }
        self.next = id.slot.saturating_add(1);
        self.previous = Some(id);
        self.contradictions = 0;
        Ok(())
    }

    async fn prepare_to_ask_again(&mut self, slot: u64) -> Result<(), RpcError> {
        self.contradictions += 1;
        if self.contradictions == TRIES {
            return Err(RpcError::new(format!(
                "this node's blocks do not form a chain: block {slot} does not build on the one \
                 before it. For a local test node, use --trust-node (`RpcBlocks::trust_node`)"
            )));
        }
        self.source.rpc.prefer_next_endpoint();
        tokio::time::sleep(self.source.rpc.retry().delay(self.contradictions)).await;
        Ok(())
    }

    /// Follows parents back from the unlisted `slot`. The first often moves the transport to an
    /// endpoint that lists the rest, so each call goes only twice as far as the last.
    async fn trace_back(&mut self, mut slot: u64) -> Result<(), RpcError> {
        for _ in 0..=self.must_exist.len().min(SLOTS_PER_LISTING as usize) {
            self.must_exist.insert(slot);
            let fetched = self.fetcher.clone().fetch(self.wanted(slot)).await?;
            match fetched.map(|it| it.lineage.parent.slot) {
                Some(parent) if (self.next..slot).contains(&parent) => slot = parent,
                _ => break,
            }
        }
        Ok(())
    }

    /// Spares a walk through millions of pruned slots, to the same end.
    async fn refuse_pruned(&self, last_listed: u64) -> Result<(), RpcError> {
        let first: u64 = self.source.rpc.call("getFirstAvailableBlock", json!([])).await?;
        if first > last_listed {
            let advice = format!("this node's first block is {first}; use an archive endpoint");
            let probe = self.fetcher.clone().fetch(self.wanted(self.next)).await;
            probe.map_err(|error| error.context(advice))?;
        }
        Ok(())
    }
}
