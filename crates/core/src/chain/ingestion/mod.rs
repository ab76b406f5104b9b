//! One fetch of blocks, shared by any number of subscribers.
//!
//! Reads a block source. Promises every subscriber each block once, parents first, with an undo
//! before each change of fork. Waits for the slowest. Stops when the source ends or fails, when a
//! subscriber is dropped, or when the token is cancelled.

mod outlet;
mod subscriber;
mod updates;

use std::sync::Arc;

use futures::{StreamExt, stream::FuturesUnordered};
use tokio::sync::mpsc::{self, Sender};
use tokio_util::sync::CancellationToken;

pub use self::{
    outlet::{Event, Watermark},
    subscriber::Subscriber,
    updates::send_updates,
};
use self::{
    outlet::{Needs, Outlet, Window},
    subscriber::{Ending, Shared},
};
use crate::{
    block::{BlockRequest, BlockSource},
    chain::linker::{Linker, Step},
    checkpoint::Checkpoint,
    error::CarbonResult,
    interest::Interest,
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
        let (window, watermark) = Window::new();
        (self.add(Some(window)), watermark)
    }

    fn add(&mut self, window: Option<Window>) -> Subscriber {
        let (events, receiver) = mpsc::channel(self.buffer_size);
        let needs = Arc::<Needs>::default();
        self.outlets.push(Outlet { events, needs: Arc::clone(&needs), first_slot: 0, window });
        Subscriber::new(receiver, needs, Arc::clone(&self.shared), &*self.source)
    }

    /// Fetches and delivers until it is stopped. It starts once the subscribed pipelines are running.
    ///
    /// # Errors
    ///
    /// Fails if the source does. Each subscriber gets that error too, after the blocks before it.
    /// A closed subscriber is no error here, but is one for the others, whose blocks it cuts short.
    pub async fn run(mut self, cancellation_token: CancellationToken) -> CarbonResult<()> {
        let senders = Vec::from_iter(self.outlets.iter().map(|outlet| outlet.events.clone()));
        let mut closings = FuturesUnordered::from_iter(senders.iter().map(Sender::closed));
        let outcome = tokio::select! {
            biased;
            () = cancellation_token.cancelled() => Ok(Ending::Finished),
            _ = closings.next() => Ok(Ending::SubscriberClosed),
            fetched = self.fetch_and_deliver() => fetched.map(|()| Ending::Finished),
        };
        match outcome {
            Ok(ending) => {
                self.shared.ending.get_or_init(|| ending);
                Ok(())
            }
            Err(error) => {
                self.shared.ending.get_or_init(|| Ending::Failed(error.cause_text()));
                Err(error)
            }
        }
    }

    async fn fetch_and_deliver(&mut self) -> CarbonResult<()> {
        let request = self.gather_needs().await;
        let checkpoint = match request.from_slot {
            Some(slot) if Some(slot) != self.checkpoint.resume_slot() => {
                Checkpoint::starting_at(slot)
            }
            _ => self.checkpoint.clone(),
        };
        let interest = request.interest.clone();
        self.shared.granted.get_or_init(|| request);

        let (steps, mut receiver) = mpsc::channel(1);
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
        let (fetched, ()) = tokio::join!(linker.resume(&*self.source), deliver);
        fetched
    }

    /// The one request that serves every subscriber. Each outlet learns its own first slot.
    async fn gather_needs(&mut self) -> BlockRequest {
        let own_start = self.checkpoint.resume_slot().or(self.source.chain().first_slot());
        let mut all = BlockRequest::new(self.interest.or_defaults(&self.source.defaults()));
        for outlet in &mut self.outlets {
            let mut start = own_start;
            if let Some(request) = outlet.needs.of_its_pipeline().await {
                all.interest = all.interest.unite(&request.interest);
                start = request.from_slot.or(own_start);
            }
            outlet.first_slot = start.unwrap_or(0);
            all.from_slot = [all.from_slot, start].into_iter().flatten().min();
        }
        all
    }
}
