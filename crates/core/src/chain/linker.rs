//! Turns a block source into steps that can be applied blindly.
//!
//! Reads the source, and asks the [`Checkpoint`] about each block. Promises that linked blocks
//! come once each, parents first, with an undo before each change of fork. Stops when the source
//! ends or fails, when a gap cannot be repaired, or when the receiver closes.

use std::time::Duration;

use tokio::sync::mpsc::{self, Receiver, Sender};

use crate::{
    backoff::Backoff,
    block::{Block, BlockId, BlockRequest, BlockSource, Chain, Lineage},
    checkpoint::{Checkpoint, Link},
    error::{CarbonResult, Error},
    interest::Interest,
    monitor::SourceMonitor,
};

/// How often one gap is retried. The waits double, and add up to about 25 seconds.
const REOPENS: Backoff =
    Backoff::new(8, Duration::from_millis(100), Duration::MAX).without_jitter();
/// Far above any real finality lag; bounds the checkpoint when a source never reports finality.
const MAX_UNFINALIZED: usize = 4_096;

/// One thing for the pipeline to do, and where the chain stands once it is done.
pub(crate) enum Step {
    Apply(Block, Option<Checkpoint>),
    Undo(Fork),
}

/// Blocks that were applied, and have lost to another branch.
pub(crate) struct Fork {
    /// The newest block that both branches share.
    pub(crate) ancestor: BlockId,
    pub(crate) last_lost_slot: u64,
    pub(crate) checkpoint: Checkpoint,
}

pub(crate) struct Linker {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) interest: Interest,
    /// Tags each step, since sources share the channel.
    pub(crate) source_index: usize,
    pub(crate) steps: Sender<(Step, usize)>,
}

enum Pause {
    Gap(Lineage),
    Finished,
}

impl Linker {
    pub(crate) async fn run(mut self, source: &dyn BlockSource) -> CarbonResult<()> {
        self.start_at(source.chain())?;
        self.resume(source).await
    }

    /// Goes on from the checkpoint, wherever the source itself would start.
    pub(crate) async fn resume(mut self, source: &dyn BlockSource) -> CarbonResult<()> {
        let mut waits = REOPENS.waits();
        let mut furthest = self.checkpoint.tip().map(|tip| tip.slot);
        let mut gap_below = None;
        loop {
            let Pause::Gap(block) = self.read(source, gap_below).await? else {
                return Ok(());
            };
            let reached = self.checkpoint.tip().map(|tip| tip.slot);
            if reached > furthest {
                furthest = reached;
                waits = REOPENS.waits();
            }
            if !waits.wait().await {
                return Err(Error::Custom(format!(
                    "block {} builds on block {} ({}), which the source does not deliver",
                    block.id.slot, block.parent.slot, block.parent.hash
                )));
            }
            gap_below = Some(block.id.slot);
        }
    }

    fn start_at(&mut self, chain: Chain) -> CarbonResult<()> {
        if self.checkpoint.tip().is_some()
            && self.checkpoint.is_proven() == matches!(chain, Chain::Vouched(_))
        {
            let cause = "a cursor cannot mix blocks that hashes prove with blocks on a node's word; use another cursor";
            return Err(Error::Custom(cause.into()));
        }
        match (chain.first_slot(), self.checkpoint.first_slot()) {
            (Some(wanted), None) => self.checkpoint = Checkpoint::starting_at(wanted),
            (Some(wanted), Some(held)) if wanted < held => {
                return Err(Error::Custom(format!(
                    "the cursor starts at slot {held}, so resuming it would skip slots {wanted} \
                     to {}; index those under another cursor",
                    held - 1
                )));
            }
            _ => {}
        }
        Ok(())
    }

    /// Opens the source once, and follows it until it ends or leaves a gap.
    async fn read(
        &mut self,
        source: &dyn BlockSource,
        gap_below: Option<u64>,
    ) -> CarbonResult<Pause> {
        let (sender, receiver) = mpsc::channel(1);
        let mut request = BlockRequest::new(self.interest.clone());
        request.from_slot = self.checkpoint.resume_slot();
        let forward =
            self.forward(receiver, matches!(source.chain(), Chain::Vouched(_)), gap_below);
        tokio::pin!(forward);
        let mut stream = source.stream(request, sender);
        tokio::select! {
            biased;
            streamed = &mut stream => {
                drop(stream);
                // What was sent before a failure is still good.
                let pause = forward.await?;
                streamed.map(|()| pause)
            }
            pause = &mut forward => match pause? {
                // The source dropped its sender early, and may yet report why.
                Pause::Finished => stream.await.map(|()| Pause::Finished),
                gap => Ok(gap),
            },
        }
    }

    async fn forward(
        &mut self,
        mut blocks: Receiver<Block>,
        vouched: bool,
        mut gap_below: Option<u64>,
    ) -> CarbonResult<Pause> {
        while let Some(block) = blocks.recv().await {
            let Some(&lineage) = block.lineage() else {
                if !vouched {
                    self.send(Step::Apply(block, None)).await?;
                } else if self.checkpoint.vouch_for(block.slot()) {
                    self.send(Step::Apply(block, Some(self.checkpoint.clone()))).await?;
                }
                continue;
            };
            // A source may replay from before the slot that it was asked for.
            if self.checkpoint.first_slot().is_some_and(|first| lineage.id.slot < first) {
                continue;
            }
            match self.checkpoint.link(&lineage) {
                Link::Seen => continue,
                Link::Gap => return Ok(Pause::Gap(lineage)),
                Link::Next => {}
                Link::Fork(ancestor) => {
                    let last_lost_slot = self.checkpoint.tip().unwrap_or(ancestor).slot;
                    self.checkpoint.rewind(ancestor);
                    let checkpoint = self.checkpoint.clone();
                    self.send(Step::Undo(Fork { ancestor, last_lost_slot, checkpoint })).await?;
                }
            }
            self.checkpoint.advance(&lineage);
            if gap_below.take_if(|&mut slot| lineage.id.slot >= slot).is_some() {
                SourceMonitor::current().repaired_gap();
            }
            if self.checkpoint.unfinalized().len() > MAX_UNFINALIZED {
                return Err(Error::Custom(format!(
                    "none of the {MAX_UNFINALIZED} blocks up to slot {} was reported finalized",
                    lineage.id.slot
                )));
            }
            self.send(Step::Apply(block, Some(self.checkpoint.clone()))).await?;
        }
        Ok(Pause::Finished)
    }

    async fn send(&self, step: Step) -> CarbonResult<()> {
        let sent = self.steps.send((step, self.source_index)).await;
        sent.map_err(Error::receiver_closed)
    }
}
