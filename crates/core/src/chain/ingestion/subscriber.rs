//! A subscriber's end of its subscription.

use std::sync::{Arc, OnceLock, atomic::Ordering::Relaxed};

use async_trait::async_trait;
use tokio::sync::{
    Mutex,
    mpsc::{Receiver, Sender},
};
use tokio_util::sync::CancellationToken;

use super::{
    outlet::{Event, Needs},
    updates::send_updates,
};
use crate::{
    block::{Block, BlockRequest, BlockSource, Chain},
    datasource::{Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    interest::Interest,
};

/// One receiver of an [`Ingestion`](super::Ingestion)'s blocks. It is also a datasource, to feed a pipeline.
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

/// What the ingestion tells all its subscribers.
#[derive(Debug, Default)]
pub(super) struct Shared {
    /// What the source was asked for.
    pub(super) granted: OnceLock<BlockRequest>,
    /// Never set if the ingestion's future was dropped.
    pub(super) ending: OnceLock<Ending>,
}

#[derive(Debug)]
pub(super) enum Ending {
    /// The source ended, or the token was cancelled.
    Finished,
    SubscriberClosed,
    Failed(String),
}

impl Subscriber {
    pub(super) fn new(
        events: Receiver<Event>,
        needs: Arc<Needs>,
        shared: Arc<Shared>,
        source: &dyn BlockSource,
    ) -> Self {
        Self(Arc::new(Inbox {
            events: Mutex::new(events),
            needs,
            shared,
            chain: source.chain(),
            defaults: source.defaults(),
        }))
    }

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
        if let Some(event) = events.recv().await {
            return Ok(Some(event));
        }
        let cause = match self.shared.ending.get() {
            Some(Ending::Finished) => return Ok(None),
            Some(Ending::SubscriberClosed) => {
                "the ingestion stopped early, since a subscriber closed"
            }
            Some(Ending::Failed(cause)) => cause,
            None => "the ingestion was dropped before it finished",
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
