//! History and a live stream, as one source of blocks.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio::{
    sync::mpsc::{self, Receiver, Sender},
    time::{Instant, sleep_until},
};

use crate::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    interest::Interest,
    monitor::SourceMonitor,
};

/// History is closed when this many blocks in a row have come live first.
const HANDOVER_BLOCKS: u32 = 8;
/// How often history is tried although the stream flows, in case that is lagging.
const RACE_EVERY: Duration = Duration::from_secs(60);

/// Backfills from history, hands over to the live source, and goes back to history whenever that
/// leaves a gap, falls silent or lags. It fails if either does.
///
/// Both must give linked blocks at the same commitment. History sets the start, and has no end.
#[derive(Clone)]
pub struct Follow {
    history: Arc<dyn BlockSource>,
    live: Arc<dyn BlockSource>,
    patience: Duration,
    on_history: Option<Arc<dyn Fn() + Send + Sync>>,
}

/// A source that is being read.
struct Open<'a> {
    stream: Option<BoxFuture<'a, CarbonResult<()>>>,
    outcome: CarbonResult<()>,
    blocks: Receiver<Block>,
}

impl Follow {
    /// Joins the two.
    pub fn new(history: impl BlockSource + 'static, live: impl BlockSource + 'static) -> Self {
        Self {
            history: Arc::new(history),
            live: Arc::new(live),
            patience: Duration::from_secs(3),
            on_history: None,
        }
    }

    /// Calls `hook` when account writes have been missed, since history holds none: at each handover,
    /// and at each block from history after the first.
    #[must_use]
    pub fn after_history(self, hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { on_history: Some(Arc::new(hook)), ..self }
    }

    /// Turns to history after this long with no live block; 3 s by default.
    #[must_use]
    pub fn patience(self, patience: Duration) -> Self {
        Self { patience: patience.min(RACE_EVERY), ..self }
    }
}

#[async_trait]
impl BlockSource for Follow {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let mut next = request.from_slot.or(self.history.chain().first_slot());
        let open_history = |from_slot| Open::new(&*self.history, from_slot, &request.interest);
        let mut history = Some(open_history(next));
        let mut live = Some(Open::new(&*self.live, None, &request.interest));
        // A live block that waits for history to reach its parent.
        let mut ahead = None::<Block>;
        let (mut live_streak, mut has_handed_over, mut race_at) = (0, false, Instant::now());
        let (mut was_live, mut has_been_live) = (false, false);
        loop {
            let is_due = |block: &mut Block| {
                let parent = block.lineage().map(|it| it.parent.slot);
                parent.zip(next).is_none_or(|(parent, next)| parent < next)
            };
            let (block, is_live) = if let Some(block) = ahead.take_if(is_due) {
                (block, true)
            } else {
                if ahead.is_some() || live.is_none() {
                    history.get_or_insert_with(|| open_history(next));
                }
                let deadline = race_at.min(Instant::now() + self.patience);
                tokio::select! {
                    biased;
                    block = Open::next(live.as_mut()), if ahead.is_none() && live.is_some() => {
                        ahead = block?;
                        live.take_if(|_| ahead.is_none());
                        continue;
                    }
                    block = Open::next(history.as_mut()), if history.is_some() => match block? {
                        Some(block) => (block, false),
                        None => return Ok(()),
                    },
                    () = sleep_until(deadline), if history.is_none() => {
                        history = Some(open_history(next));
                        continue;
                    }
                }
            };
            // If it is of another fork, its child will show a gap, and the caller starts again.
            if next.is_some_and(|next| block.slot() < next) {
                continue;
            }
            if !is_live && std::mem::take(&mut has_handed_over) {
                log::info!("reading history from slot {}, which has not come live", block.slot());
                SourceMonitor::current().repaired_gap();
            }
            if let Some(hook) =
                self.on_history.as_ref().filter(|_| if is_live { !was_live } else { has_been_live })
            {
                hook();
            }
            (was_live, has_been_live) = (is_live, has_been_live || is_live);
            live_streak = if is_live { live_streak + 1 } else { 0 };
            if live_streak >= HANDOVER_BLOCKS && history.take().is_some() {
                (live_streak, has_handed_over, race_at) = (0, true, Instant::now() + RACE_EVERY);
            } else if history.is_none() {
                live_streak = 0;
            }
            next = Some(block.slot().saturating_add(1));
            sender.send(block).await.map_err(Error::receiver_closed)?;
        }
    }

    fn chain(&self) -> Chain {
        self.history.chain()
    }

    fn defaults(&self) -> Interest {
        self.history.defaults()
    }
}

crate::datasource_of_blocks!(Follow, Transaction, BlockDetails, AccountUpdate, AccountDeletion);

impl<'a> Open<'a> {
    fn new(source: &'a dyn BlockSource, from_slot: Option<u64>, interest: &Interest) -> Self {
        let (sender, blocks) = mpsc::channel(1);
        let stream = source.stream(BlockRequest { from_slot, interest: interest.clone() }, sender);
        Self { stream: Some(stream), outcome: Ok(()), blocks }
    }

    /// The next block, or how the source ended once they are all taken. Safe to cancel.
    async fn next(this: Option<&mut Self>) -> CarbonResult<Option<Block>> {
        let Some(this) = this else { return Ok(None) };
        if let Some(stream) = &mut this.stream {
            this.outcome = tokio::select! {
                biased;
                Some(block) = this.blocks.recv() => return Ok(Some(block)),
                outcome = stream => outcome,
            };
            this.stream = None;
        }
        match this.blocks.recv().await {
            None => std::mem::replace(&mut this.outcome, Ok(())).map(|()| None),
            block => Ok(block),
        }
    }
}
