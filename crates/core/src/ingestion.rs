//! One fetch of blocks, shared by any number of subscribers.
//!
//! Reads a block source. Promises every subscriber each block once, parents first, with an undo
//! before each change of fork. Waits for the slowest. Stops when the source ends or fails, when a
//! subscriber is dropped, or when the token is cancelled.

use std::{
    collections::VecDeque,
    sync::{Arc, OnceLock},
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
    failure: Arc<OnceLock<String>>,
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
            failure: Arc::default(),
        }
    }

    /// Asks the source for this, which must cover what every subscriber wants.
    #[must_use]
    pub fn interest(self, interest: Interest) -> Self {
        Self { interest, ..self }
    }

    /// Starts after `checkpoint`, instead of at the source's own start.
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
        self.outlets.push(Outlet { events, watermark: watermark.map(|it| (it, VecDeque::new())) });
        Subscriber(Arc::new(Inbox {
            events: Mutex::new(receiver),
            failure: Arc::clone(&self.failure),
            chain: self.source.chain(),
            defaults: self.source.defaults(),
        }))
    }

    /// Fetches and delivers until it is stopped.
    ///
    /// # Errors
    ///
    /// Fails if the source does. Each subscriber gets that error too, after the blocks before it.
    pub async fn run(mut self, cancellation_token: CancellationToken) -> CarbonResult<()> {
        let (steps, mut receiver) = mpsc::channel(1);
        let interest = self.interest.or_defaults(&self.source.defaults());
        let linker = Linker { checkpoint: self.checkpoint, interest, source_index: 0, steps };
        let senders: Vec<_> = self.outlets.iter().map(|outlet| outlet.events.clone()).collect();
        let deliver = async {
            while let Some((step, _)) = receiver.recv().await {
                let event = match step {
                    Step::Apply(block, _) => Event::Block(Arc::new(block)),
                    Step::UndoAbove(ancestor, _) => Event::UndoAbove(ancestor),
                };
                for outlet in &mut self.outlets {
                    outlet.send(event.clone(), self.buffer_size).await;
                }
            }
        };
        let mut closings: Vec<_> = senders.iter().map(|sender| Box::pin(sender.closed())).collect();
        let any_closed = std::future::poll_fn(|context| {
            let closed = closings.iter_mut().any(|it| it.as_mut().poll(context).is_ready());
            if closed || closings.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        });
        let outcome = tokio::select! {
            biased;
            () = cancellation_token.cancelled() => Ok(()),
            () = any_closed => Ok(()),
            (outcome, ()) = async { tokio::join!(linker.run(&*self.source), deliver) } => outcome,
        };
        outcome.inspect_err(|error| drop(self.failure.set(error.cause_text())))
    }
}

impl Outlet {
    async fn send(&mut self, event: Event, window: usize) {
        match (&mut self.watermark, &event) {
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
    failure: Arc<OnceLock<String>>,
    chain: Chain,
    defaults: Interest,
}

impl Subscriber {
    /// The next event, or `None` when the ingestion has stopped. Safe to cancel.
    ///
    /// # Errors
    ///
    /// Fails, after the last event, if the ingestion failed.
    pub async fn recv(&mut self) -> CarbonResult<Option<Event>> {
        self.0.recv().await
    }
}

impl Inbox {
    async fn recv(&self) -> CarbonResult<Option<Event>> {
        match (self.events.lock().await.recv().await, self.failure.get()) {
            (None, Some(cause)) => Err(Error::FailedToConsumeDatasource(cause.clone())),
            (event, _) => Ok(event),
        }
    }
}

#[async_trait]
impl BlockSource for Inbox {
    /// The pipeline finds the forks again for itself, so undos are not passed on.
    async fn stream(&self, _: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        while let Some(event) = self.recv().await? {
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
        Some(self.0.clone())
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
