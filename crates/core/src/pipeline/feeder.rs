//! Feeding a pipeline from your own code, or from another pipeline.

use std::{
    fmt,
    ops::RangeInclusive,
    sync::{Arc, PoisonError},
};

use tokio::sync::{
    mpsc::{self, Sender, error::TrySendError},
    oneshot, watch,
};
use tokio_util::sync::CancellationToken;

use crate::{
    datasource::Update,
    error::{CarbonResult, Error},
    failure::{Failure, Log},
    monitor::Queue,
    processor::Processor,
};

tokio::task_local! {
    /// The slots that lost, while a pipeline tells its processors of a fork. `rollback` is given
    /// only the last kept slot, and a fed pipeline's store must not remove more than was lost.
    pub(super) static LOST_SLOTS: RangeInclusive<u64>;
}

/// The bounded sending half of a pipeline, from
/// [`build_with_feeder`](super::PipelineBuilder::build_with_feeder). Clones feed the same one.
///
/// Whatever it accepts is processed, or counted in the run's error. It accepts nothing once a
/// shutdown has started. As a source, it ends when every clone and link is dropped. Its updates
/// have the id `DatasourceId::new_named("feeder")`.
///
/// ```
/// use carbon_core::pipeline::{Pipeline, Refused};
/// use carbon_test_utils::{Recorder, block_details};
///
/// # #[tokio::main] async fn main() -> carbon_core::error::CarbonResult<()> {
/// let seen = Recorder::default();
/// let (mut pipeline, feeder) = Pipeline::builder().block_details(seen.clone()).build_with_feeder()?;
/// feeder.feed(block_details(7)).await?;
///
/// pipeline.handle().request_shutdown();
/// assert_eq!(feeder.feed(block_details(8)).await, Err(Refused::Closed(block_details(8).into())));
/// pipeline.run().await?;
/// assert_eq!(seen.notes(), ["7"]);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct PipelineFeeder {
    queue: Sender<Fed>,
    draining: CancellationToken,
    links: Arc<watch::Sender<()>>,
}

/// A feeder for use inside another pipeline: as its processor of updates or failures, or within a
/// processor of your own, which must then pass on `flush` and `rollback`.
///
/// A shutdown leaves the fed pipeline open until its links are dropped, so stages drain in order.
/// The feeding pipeline commits only what the fed one has finished. So run the two at once, and
/// drop the feeding one when it ends, as a [`PipelineRegistry`](super::PipelineRegistry) does.
#[derive(Debug, Clone)]
pub struct PipelineLink {
    feeder: PipelineFeeder,
    _counted: watch::Receiver<()>,
}

/// An update that was not accepted.
#[derive(Debug, Clone, PartialEq)]
pub enum Refused {
    /// The pipeline is shutting down, or has ended.
    Closed(Box<Update>),
    /// Its queue is full. Only [`PipelineFeeder::try_feed`] says this.
    Full(Box<Update>),
}

#[derive(Debug)]
pub(super) enum Fed {
    Update(Update),
    /// Answered once everything before it is committed.
    Barrier(oneshot::Sender<()>),
    /// Answered once these slots are undone.
    Undo(RangeInclusive<u64>, oneshot::Sender<()>),
}

/// The receiving half.
pub(super) struct Feed {
    pub(super) queue: Queue<Fed>,
    draining: CancellationToken,
    links: Arc<watch::Sender<()>>,
}

impl Feed {
    pub(super) fn new(capacity: usize, draining: CancellationToken) -> (Self, PipelineFeeder) {
        let ((sender, queue), links) = (Queue::new(capacity), Arc::default());
        let feed = Self { queue, draining: draining.clone(), links: Arc::clone(&links) };
        (feed, PipelineFeeder { queue: sender, draining, links })
    }

    /// Whether nothing is queued and no link can add more.
    pub(super) fn is_spent(&self) -> bool {
        self.queue.len() == 0 && self.links.receiver_count() == 0
    }

    /// Safe to cancel.
    pub(super) async fn recv(&self) -> Option<Fed> {
        let unlinked = async {
            self.draining.cancelled().await;
            self.links.closed().await;
        };
        tokio::select! {
            biased;
            fed = self.queue.recv() => return fed,
            () = unlinked => self.queue.close(),
        }
        self.queue.recv().await
    }
}

impl PipelineFeeder {
    /// Queues `update`, waiting for room.
    ///
    /// # Errors
    ///
    /// Hands it back if the pipeline has closed.
    pub async fn feed(&self, update: Update) -> Result<(), Refused> {
        let room = tokio::select! {
            biased;
            () = self.draining.cancelled() => None,
            room = self.queue.reserve() => room.ok(),
        };
        place(room, update)
    }

    /// Queues `update` if there is room.
    ///
    /// # Errors
    ///
    /// Hands it back if there is none, or if the pipeline has closed.
    pub fn try_feed(&self, update: Update) -> Result<(), Refused> {
        match self.queue.try_reserve() {
            _ if self.draining.is_cancelled() => place(None, update),
            Err(TrySendError::Full(())) => Err(Refused::Full(update.into())),
            room => place(room.ok(), update),
        }
    }

    /// The same, for use inside another pipeline.
    pub fn into_link(self) -> PipelineLink {
        PipelineLink { _counted: self.links.subscribe(), feeder: self }
    }
}

fn place(room: Option<mpsc::Permit<Fed>>, update: Update) -> Result<(), Refused> {
    let Some(room) = room else { return Err(Refused::Closed(update.into())) };
    room.send(Fed::Update(update));
    Ok(())
}

impl PipelineLink {
    /// Queues `update`, waiting for room.
    ///
    /// # Errors
    ///
    /// Hands it back if the pipeline has ended.
    pub async fn feed(&self, update: Update) -> Result<(), Refused> {
        place(self.feeder.queue.reserve().await.ok(), update)
    }

    /// Waits until the fed pipeline has processed and committed everything fed so far.
    ///
    /// # Errors
    ///
    /// Fails if it ends first.
    pub async fn finish(&self) -> CarbonResult<()> {
        self.ask(Fed::Barrier).await
    }

    /// Passes on the fork that this pipeline is undoing, and waits until the fed one has undone it.
    /// Call it in [`Processor::rollback`].
    ///
    /// # Errors
    ///
    /// Fails if the fed pipeline ends first, or if it is called anywhere else.
    pub async fn undo(&self) -> CarbonResult<()> {
        let lost = LOST_SLOTS.try_with(Clone::clone);
        let lost = lost.map_err(|_| Error::Custom("no fork is being undone".into()))?;
        self.ask(|done| Fed::Undo(lost, done)).await
    }

    async fn ask(&self, request: impl FnOnce(oneshot::Sender<()>) -> Fed) -> CarbonResult<()> {
        let (done, answer) = oneshot::channel();
        // A refused request is dropped, which the answer shows.
        let _ = self.feeder.queue.send(request(done)).await;
        answer
            .await
            .map_err(|_| Error::Custom("a fed pipeline ended before the one that feeds it".into()))
    }
}

impl Processor<Update> for PipelineLink {
    async fn process(&mut self, update: &Update) -> CarbonResult<()> {
        Ok(self.feed(update.clone()).await?)
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.finish().await
    }

    async fn rollback(&mut self, _: u64) -> CarbonResult<()> {
        PipelineLink::undo(self).await
    }
}

/// Logs the cause and feeds the update: once, however many calls fail on it.
impl Processor<Failure> for PipelineLink {
    async fn process(&mut self, failure: &Failure) -> CarbonResult<()> {
        Log.process(failure).await?;
        let target = Arc::as_ptr(&self.feeder.links).addr();
        {
            let mut fed_to =
                failure.call.origin.fed_to.lock().unwrap_or_else(PoisonError::into_inner);
            if fed_to.contains(&target) {
                return Ok(());
            }
            fed_to.push(target);
        }
        Ok(self.feed(failure.update().clone()).await?)
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.finish().await
    }

    async fn rollback(&mut self, _: u64) -> CarbonResult<()> {
        PipelineLink::undo(self).await
    }
}

impl Refused {
    /// The update.
    pub fn into_update(self) -> Update {
        let (Self::Closed(update) | Self::Full(update)) = self;
        *update
    }
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (update, state) = match self {
            Self::Closed(update) => (update, "closed"),
            Self::Full(update) => (update, "full"),
        };
        write!(f, "an update of slot {} was fed to a pipeline that is {state}", update.slot())
    }
}

impl std::error::Error for Refused {}

impl From<Refused> for Error {
    fn from(refused: Refused) -> Self {
        Self::Custom(refused.to_string())
    }
}
