//! One fetch of blocks, shared by any number of subscribers.
//!
//! Reads a block source. Promises every subscriber each block once, parents first, with an undo
//! before each change of fork. Waits for the slowest. Stops when the source ends or fails, when a
//! subscriber is dropped, or when the token is cancelled.

use std::{
    collections::VecDeque,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::Poll,
};

use async_trait::async_trait;
use tokio::sync::{
    Mutex,
    mpsc::{self, Receiver, Sender},
    watch,
};
use tokio_util::sync::CancellationToken;

use crate::{
    block::{Block, BlockId, BlockRequest, BlockSource, Chain},
    checkpoint::Checkpoint,
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    interest::Interest,
    linker::{Linker, Step},
};

const DEFAULT_BUFFER_SIZE: usize = 8;

/// The service. Subscribe first, then [`run`](Self::run) it.
pub struct Ingestion {
    source: Arc<dyn BlockSource>,
    checkpoint: Checkpoint,
    interest: Interest,
    buffer_size: usize,
    outlets: Vec<Outlet>,
    shared: Arc<Shared>,
}

#[derive(Debug, Default)]
struct Shared {
    /// What the source was asked for.
    granted: OnceLock<BlockRequest>,
    /// Why it ended early, if it did. Never set if its future was dropped.
    ending: OnceLock<Option<String>>,
}

/// What a subscriber that feeds a pipeline needs, which is known once that pipeline runs.
#[derive(Debug, Default)]
struct Needs {
    feeds_a_pipeline: AtomicBool,
    request: watch::Sender<Option<BlockRequest>>,
}

/// What a [`Subscriber`] receives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The next block.
    Block(Arc<Block>),
    /// The blocks above this one were on a fork that lost.
    UndoAbove(BlockId),
}

struct Outlet {
    events: Sender<Event>,
    needs: Arc<Needs>,
    /// Another subscriber may need older blocks than this one.
    first_slot: u64,
    /// A subscriber's watermark, and the slots sent to it that are above that.
    watermark: Option<(watch::Receiver<Option<u64>>, VecDeque<u64>)>,
}

impl Ingestion {
    /// An ingestion of everything that `source` sends by default.
    pub fn new(source: Arc<dyn BlockSource>) -> Self {
        Self {
            interest: Interest::all(),
            source,
            checkpoint: Checkpoint::default(),
            buffer_size: DEFAULT_BUFFER_SIZE,
            outlets: Vec::new(),
            shared: Arc::default(),
        }
    }

    /// Asks the source for this, and for whatever subscribed pipelines want.
    #[must_use]
    pub fn interest(self, interest: Interest) -> Self {
        Self { interest, ..self }
    }

    /// Starts after `checkpoint`, instead of at the source's own start. A subscribed pipeline with a
    /// store goes on from its own.
    #[must_use]
    pub fn resume(self, checkpoint: Checkpoint) -> Self {
        Self { checkpoint, ..self }
    }

    /// Sets how many blocks may wait for each later subscriber, or be above its watermark; 8 by
    /// default. It counts blocks, since any number of slots may be skipped.
    #[must_use]
    pub fn buffer_size(self, blocks: usize) -> Self {
        Self { buffer_size: blocks.clamp(1, 1 << 20), ..self }
    }

    /// Adds a subscriber, which holds the others up when its buffer is full.
    pub fn subscribe(&mut self) -> Subscriber {
        self.add(None)
    }

    /// Adds a subscriber that is sent no more than the buffer size past its watermark.
    pub fn subscribe_with_watermark(&mut self) -> (Subscriber, Watermark) {
        let (sender, receiver) = watch::channel(None);
        (self.add(Some(receiver)), Watermark(sender))
    }

    fn add(&mut self, watermark: Option<watch::Receiver<Option<u64>>>) -> Subscriber {
        let (events, receiver) = mpsc::channel(self.buffer_size);
        let (needs, watermark) = (Arc::default(), watermark.map(|it| (it, VecDeque::new())));
        self.outlets.push(Outlet { events, needs: Arc::clone(&needs), first_slot: 0, watermark });
        Subscriber(Arc::new(Inbox {
            needs,
            events: Mutex::new(receiver),
            shared: Arc::clone(&self.shared),
            chain: self.source.chain(),
            defaults: self.source.defaults(),
        }))
    }

    /// Fetches and delivers until it is stopped. It starts once the subscribed pipelines are running.
    ///
    /// # Errors
    ///
    /// Fails if the source does. Each subscriber gets that error too, after the blocks before it.
    /// A closed subscriber is no error here, but is one for the others, whose blocks it cuts short.
    pub async fn run(mut self, cancellation_token: CancellationToken) -> CarbonResult<()> {
        let senders: Vec<_> = self.outlets.iter().map(|outlet| outlet.events.clone()).collect();
        let mut closings: Vec<_> = senders.iter().map(|sender| Box::pin(sender.closed())).collect();
        let any_closed = std::future::poll_fn(|context| {
            let closed = closings.iter_mut().any(|it| it.as_mut().poll(context).is_ready());
            if closed || closings.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        });
        let (outcome, early) = tokio::select! {
            biased;
            () = cancellation_token.cancelled() => (Ok(()), None),
            () = any_closed => (Ok(()), Some("the ingestion stopped early, since a subscriber closed".into())),
            outcome = self.fetch_and_deliver() => (outcome, None),
        };
        self.shared.ending.get_or_init(|| early.or(outcome.as_ref().err().map(Error::cause_text)));
        outcome
    }

    async fn fetch_and_deliver(&mut self) -> CarbonResult<()> {
        let source_start = self.source.chain().first_slot();
        let own_start = self.checkpoint.resume_slot().or(source_start);
        let mut granted = BlockRequest::new(self.interest.or_defaults(&self.source.defaults()));
        for outlet in &mut self.outlets {
            let mut start = own_start;
            if outlet.needs.feeds_a_pipeline.load(Relaxed) {
                let request = outlet
                    .needs
                    .request
                    .subscribe()
                    .wait_for(Option::is_some)
                    .await
                    .ok()
                    .and_then(|it| it.clone());
                if let Some(request) = request {
                    granted.interest = granted.interest.unite(&request.interest);
                    start = request.from_slot.or(own_start);
                }
            }
            outlet.first_slot = start.unwrap_or(0);
            granted.from_slot = granted.from_slot.into_iter().chain(start).min();
        }
        let checkpoint = match granted.from_slot {
            Some(slot) if Some(slot) != self.checkpoint.resume_slot() => {
                Checkpoint::starting_at(slot)
            }
            _ => self.checkpoint.clone(),
        };
        let (steps, mut receiver) = mpsc::channel(1);
        let interest = self.shared.granted.get_or_init(|| granted).interest.clone();
        let linker = Linker { checkpoint, interest, source_index: 0, steps };
        let deliver = async {
            while let Some((step, _)) = receiver.recv().await {
                let event = match step {
                    Step::Apply(block, _) => Event::Block(Arc::new(block)),
                    Step::Undo(fork) => Event::UndoAbove(fork.ancestor),
                };
                for outlet in &mut self.outlets {
                    outlet.send(event.clone(), self.buffer_size).await;
                }
            }
        };
        tokio::join!(linker.resume(&*self.source), deliver).0
    }
}

impl Outlet {
    async fn send(&mut self, event: Event, window: usize) {
        match (&mut self.watermark, &event) {
            (_, Event::Block(block)) if block.slot() < self.first_slot => return,
            (Some((watermark, above)), Event::Block(block)) => {
                if above.len() == window {
                    let oldest = above.pop_front();
                    // A dropped watermark bounds nothing.
                    let _ = watermark.wait_for(|done| *done >= oldest).await;
                }
                above.push_back(block.slot());
            }
            (Some((_, above)), Event::UndoAbove(ancestor)) => {
                above.retain(|&slot| slot <= ancestor.slot)
            }
            (None, _) => {}
        }
        // `run` notices a closed subscriber, and stops.
        let _ = self.events.send(event).await;
    }
}

/// How a subscriber says how far it has really come, such as what it has committed.
#[derive(Debug)]
pub struct Watermark(watch::Sender<Option<u64>>);

impl Watermark {
    /// Says that every block up to and including `slot` is done.
    pub fn set(&self, slot: u64) {
        self.0.send_replace(Some(slot));
    }
}

/// One receiver of an [`Ingestion`]'s blocks. It is also a datasource, to feed a pipeline.
#[derive(Debug)]
pub struct Subscriber(Arc<Inbox>);

#[derive(Debug)]
struct Inbox {
    events: Mutex<Receiver<Event>>,
    needs: Arc<Needs>,
    shared: Arc<Shared>,
    chain: Chain,
    defaults: Interest,
}

impl Subscriber {
    /// The next event, or `None` when the ingestion has stopped. Safe to cancel.
    ///
    /// # Errors
    ///
    /// Fails, after the last event, if the ingestion failed or was cut short.
    pub async fn recv(&mut self) -> CarbonResult<Option<Event>> {
        self.0.recv(&mut *self.0.events.lock().await).await
    }
}

impl Inbox {
    async fn recv(&self, events: &mut Receiver<Event>) -> CarbonResult<Option<Event>> {
        let cause = match (events.recv().await, self.shared.ending.get()) {
            (None, Some(Some(cause))) => cause,
            (None, None) => "the ingestion was dropped before it finished",
            (event, _) => return Ok(event),
        };
        Err(Error::FailedToConsumeDatasource(cause.into()))
    }

    /// A pipeline that was built after the ingestion started had no say in what is fetched.
    fn check_covered(&self, request: &BlockRequest) -> CarbonResult<()> {
        let covers = |granted: &BlockRequest| {
            let starts_in_time =
                request.from_slot.is_none_or(|slot| granted.from_slot.is_some_and(|it| it <= slot));
            starts_in_time && granted.interest.unite(&request.interest) == granted.interest
        };
        if self.shared.granted.get().is_none_or(covers) {
            return Ok(());
        }
        let cause = "the ingestion leaves out some of what this pipeline needs; build the pipeline before running it";
        Err(Error::FailedToConsumeDatasource(cause.into()))
    }
}

/// Closes an inbox when its pipeline stops reading, so that it holds up no one.
struct Closing<'a>(tokio::sync::MutexGuard<'a, Receiver<Event>>);

impl Drop for Closing<'_> {
    fn drop(&mut self) {
        self.0.close();
    }
}

#[async_trait]
impl BlockSource for Inbox {
    /// The pipeline finds the forks again for itself, so undos are not passed on.
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let mut events = Closing(self.events.lock().await);
        self.needs.request.send_replace(Some(request.clone()));
        while let Some(event) = self.recv(&mut events.0).await? {
            self.check_covered(&request)?;
            if let Event::Block(block) = event {
                sender.send(Arc::unwrap_or_clone(block)).await.map_err(Error::receiver_closed)?;
            }
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        self.chain
    }

    fn defaults(&self) -> Interest {
        self.defaults.clone()
    }
}

#[async_trait]
impl Datasource for Subscriber {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        send_updates(&*self.0, id, sender, token).await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction, UpdateType::BlockDetails]
    }

    fn block_source(&self) -> Option<Arc<dyn BlockSource>> {
        self.0.needs.feeds_a_pipeline.store(true, Relaxed);
        Some(self.0.clone())
    }

    fn run_ended(&self) {
        // A reader that still holds the lock closes the inbox itself.
        if let Ok(mut events) = self.0.events.try_lock() {
            events.close();
        }
    }
}

/// All of `Datasource::consume` for a source of blocks: sends their updates one by one.
///
/// # Errors
///
/// Fails if the source does, or if the receiver closes.
pub async fn send_updates(
    source: &dyn BlockSource,
    id: DatasourceId,
    sender: Sender<(Update, DatasourceId)>,
    cancellation_token: CancellationToken,
) -> CarbonResult<()> {
    let (steps, mut receiver) = mpsc::channel(1);
    let linker = Linker {
        checkpoint: Checkpoint::default(),
        interest: source.defaults(),
        source_index: 0,
        steps,
    };
    let flatten = async move {
        while let Some((step, _)) = receiver.recv().await {
            let Step::Apply(block, _) = step else { continue };
            for update in block.into_updates() {
                sender.send((update, id.clone())).await.map_err(Error::receiver_closed)?;
            }
        }
        Ok(())
    };
    let both = async {
        let (read, sent): (_, CarbonResult<()>) = tokio::join!(linker.run(source), flatten);
        sent.and(read)
    };
    cancellation_token.run_until_cancelled(both).await.unwrap_or(Ok(()))
}
