//! The ingestion's end of one subscription.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use tokio::sync::{mpsc::Sender, watch};

use crate::block::{Block, BlockId, BlockRequest};

/// What a [`Subscriber`](super::Subscriber) receives.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The next block.
    Block(Arc<Block>),
    /// The blocks above this one were on a fork that lost.
    UndoAbove(BlockId),
}

pub(super) struct Outlet {
    pub(super) events: Sender<Event>,
    pub(super) needs: Arc<Needs>,
    /// Another subscriber may need older blocks than this one.
    pub(super) first_slot: u64,
    pub(super) window: Option<Window>,
}

/// What a subscriber that feeds a pipeline needs, which is known once that pipeline runs.
#[derive(Debug, Default)]
pub(super) struct Needs {
    pub(super) feeds_a_pipeline: AtomicBool,
    pub(super) request: watch::Sender<Option<BlockRequest>>,
}

/// The blocks that a subscriber has been sent past its watermark.
pub(super) struct Window {
    watermark: watch::Receiver<Option<u64>>,
    slots: VecDeque<u64>,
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

impl Outlet {
    /// Waits until fewer than `window_size` blocks are past the watermark, if there is one.
    pub(super) async fn send(&mut self, event: Event, window_size: usize) {
        match (&event, &mut self.window) {
            (Event::Block(block), _) if block.slot() < self.first_slot => return,
            (Event::Block(block), Some(window)) => window.admit(block.slot(), window_size).await,
            (Event::UndoAbove(ancestor), Some(window)) => {
                window.slots.retain(|&slot| slot <= ancestor.slot);
            }
            (_, None) => {}
        }
        // `Ingestion::run` notices a closed subscriber, and stops.
        let _ = self.events.send(event).await;
    }
}

impl Needs {
    /// Waits until the subscriber's pipeline runs. `None` if it feeds no pipeline.
    pub(super) async fn of_its_pipeline(&self) -> Option<BlockRequest> {
        if !self.feeds_a_pipeline.load(Relaxed) {
            return None;
        }
        let mut request = self.request.subscribe();
        request.wait_for(Option::is_some).await.ok()?.clone()
    }
}

impl Window {
    pub(super) fn new() -> (Self, Watermark) {
        let (sender, watermark) = watch::channel(None);
        (Self { watermark, slots: VecDeque::new() }, Watermark(sender))
    }

    async fn admit(&mut self, slot: u64, size: usize) {
        if self.slots.len() == size {
            let oldest = self.slots.pop_front();
            // A dropped watermark bounds nothing.
            let _ = self.watermark.wait_for(|done| *done >= oldest).await;
        }
        self.slots.push_back(slot);
    }
}
