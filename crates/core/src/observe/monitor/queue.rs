//! A channel's receiving end, whose length others can read while its owner is busy.

use std::{
    collections::VecDeque,
    fmt,
    sync::{Arc, Mutex, Weak},
    task::{Poll, ready},
};

use tokio::sync::mpsc::{self, Receiver, Sender};

use super::lock;

pub(crate) struct Queue<T>(Arc<Mutex<Inner<T>>>);

struct Inner<T> {
    receiver: Receiver<T>,
    /// Out of the channel, and still queued.
    taken: VecDeque<T>,
    batch: usize,
}

impl<T> Inner<T> {
    fn len(&self) -> usize {
        self.receiver.len() + self.taken.len()
    }
}

/// Sees a queue without keeping it open.
pub(crate) struct QueueView {
    pub(super) name: &'static str,
    pub(super) capacity: usize,
    pub(super) depth: Box<dyn Fn() -> usize + Send>,
}

impl<T: Send + 'static> Queue<T> {
    pub(crate) fn new(capacity: usize) -> (Sender<T>, Self) {
        Self::batched(capacity, 1)
    }

    /// Takes up to `batch` waiting items at once, so that a sender is not woken for each. It never
    /// waits for more.
    pub(crate) fn batched(capacity: usize, batch: usize) -> (Sender<T>, Self) {
        let (sender, receiver) = mpsc::channel(capacity);
        (sender, Self(Arc::new(Mutex::new(Inner { receiver, taken: VecDeque::new(), batch }))))
    }

    /// Safe to cancel.
    pub(crate) async fn recv(&self) -> Option<T> {
        std::future::poll_fn(|context| {
            let Inner { receiver, taken, batch } = &mut *lock(&self.0);
            if taken.is_empty() {
                let mut items = Vec::from(std::mem::take(taken));
                ready!(receiver.poll_recv_many(context, &mut items, *batch));
                *taken = items.into();
            }
            Poll::Ready(taken.pop_front())
        })
        .await
    }

    /// The next item of the current batch.
    pub(crate) fn next_taken(&self) -> Option<T> {
        lock(&self.0).taken.pop_front()
    }

    pub(crate) fn try_recv(&self) -> Option<T> {
        self.next_taken().or_else(|| lock(&self.0).receiver.try_recv().ok())
    }

    pub(crate) fn close(&self) {
        lock(&self.0).receiver.close();
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.0).len()
    }

    pub(crate) fn view(&self, name: &'static str) -> QueueView {
        let weak = Arc::downgrade(&self.0);
        let depth = move || Weak::upgrade(&weak).map_or(0, |receiver| lock(&receiver).len());
        QueueView { name, capacity: lock(&self.0).receiver.max_capacity(), depth: Box::new(depth) }
    }
}

impl fmt::Debug for QueueView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
