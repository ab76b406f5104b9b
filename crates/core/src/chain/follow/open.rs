//! A block source that is being read.

use futures::future::BoxFuture;
use tokio::sync::mpsc::{self, Receiver};

use crate::{
    block::{Block, BlockRequest, BlockSource},
    error::CarbonResult,
};

/// The source makes progress only while [`next`](Self::next) is awaited. Dropping this closes it.
pub struct OpenSource<'a> {
    stream: Option<BoxFuture<'a, CarbonResult<()>>>,
    outcome: CarbonResult<()>,
    blocks: Receiver<Block>,
}

impl<'a> OpenSource<'a> {
    /// Asks `source` for `request`.
    pub fn new(source: &'a dyn BlockSource, request: BlockRequest) -> Self {
        let (sender, blocks) = mpsc::channel(1);
        Self { stream: Some(source.stream(request, sender)), outcome: Ok(()), blocks }
    }

    /// The next block, or how the source ended once they are all taken. Safe to cancel.
    ///
    /// # Errors
    ///
    /// Fails if the source has.
    pub async fn next(&mut self) -> CarbonResult<Option<Block>> {
        if let Some(stream) = &mut self.stream {
            self.outcome = tokio::select! {
                biased;
                Some(block) = self.blocks.recv() => return Ok(Some(block)),
                outcome = stream => outcome,
            };
            self.stream = None;
        }
        match self.blocks.recv().await {
            None => std::mem::replace(&mut self.outcome, Ok(())).map(|()| None),
            block => Ok(block),
        }
    }
}

/// As [`OpenSource::next`], but a source that is not open never gives anything.
pub(super) async fn next_of(source: Option<&mut OpenSource<'_>>) -> CarbonResult<Option<Block>> {
    match source {
        Some(source) => source.next().await,
        None => std::future::pending().await,
    }
}
