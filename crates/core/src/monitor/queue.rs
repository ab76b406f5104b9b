//! A channel's receiving end, whose length others can read while its owner is busy.

use std::{
    fmt,
    sync::{Arc, Mutex, Weak},
};

use tokio::sync::mpsc::{self, Receiver, Sender};

use super::lock;

pub(crate) struct Queue<T>(Arc<Mutex<Receiver<T>>>);

/// Sees a queue without keeping it open.
pub(crate) struct QueueView {
    pub(super) name: &'static str,
    pub(super) capacity: usize,
    pub(super) depth: Box<dyn Fn() -> usize + Send>,
}

impl<T: Send + 'static> Queue<T> {
    pub(crate) fn new(capacity: usize) -> (Sender<T>, Self) {
        let (sender, receiver) = mpsc::channel(capacity);
        (sender, Self(Arc::new(Mutex::new(receiver))))
    }

    /// Safe to cancel.
    pub(crate) async fn recv(&self) -> Option<T> {
        std::future::poll_fn(|context| lock(&self.0).poll_recv(context)).await
    }

    pub(crate) fn try_recv(&self) -> Option<T> {
        lock(&self.0).try_recv().ok()
    }

    pub(crate) fn close(&self) {
        lock(&self.0).close();
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.0).len()
    }

    pub(crate) fn view(&self, name: &'static str) -> QueueView {
        let weak = Arc::downgrade(&self.0);
        let depth = move || Weak::upgrade(&weak).map_or(0, |receiver| lock(&receiver).len());
        QueueView { name, capacity: lock(&self.0).max_capacity(), depth: Box::new(depth) }
    }
}

impl fmt::Debug for QueueView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
