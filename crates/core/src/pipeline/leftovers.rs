//! Processed transactions go back to their source's task to be freed.
//!
//! A transaction is a hundred small allocations. Freeing them on one thread while the source
//! allocates on another has the two fight over the allocator's lock.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{Arc, mpsc},
};

use crate::transaction::{TransactionMetadata, spare_strings};

/// What a source that has gone quiet may leave unfreed.
const CAPACITY: usize = 512;

pub(super) struct Leftovers(mpsc::SyncSender<Arc<TransactionMetadata>>);

impl Leftovers {
    /// The future is `source`, which now frees the leftovers whenever it wakes.
    pub(super) fn of<F: Future>(source: F) -> (Self, impl Future<Output = F::Output>) {
        let (sender, leftovers) = mpsc::sync_channel::<Arc<TransactionMetadata>>(CAPACITY);
        let tidy = async move {
            let mut source = pin!(source);
            poll_fn(move |context| {
                for unshared in leftovers.try_iter().take(CAPACITY).filter_map(Arc::into_inner) {
                    spare_strings::keep(unshared.meta);
                }
                source.as_mut().poll(context)
            })
            .await
        };
        (Self(sender), spare_strings::scope(tidy))
    }

    /// If the source is behind or has ended, the transaction is freed here.
    pub(super) fn hand_back(&self, transaction: Arc<TransactionMetadata>) {
        let _ = self.0.try_send(transaction);
    }
}
