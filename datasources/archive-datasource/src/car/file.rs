//! One CAR file, as a stream of blocks' sections.

use std::fmt;

use carbon_core::monitor::SourceMonitor;
use carbon_source::{SourceError, files::LargeFile};
use futures::{StreamExt, TryStreamExt, stream, stream::BoxStream};
use tokio_util::task::AbortOnDropHandle;

use super::{BlockSections, Damage, MAX_LENGTH_BYTES, Splitter, node::Node, section::after_length};

/// The length of one request.
const CHUNK_BYTES: u64 = 8 << 20;

#[derive(Clone)]
pub(crate) struct Car {
    pub(crate) file: LargeFile,
    /// Where its header ends.
    pub(crate) start: u64,
}

struct Reading {
    car: Car,
    chunks: BoxStream<'static, Result<Vec<u8>, SourceError>>,
    splitter: Splitter,
}

impl Car {
    pub(crate) async fn new(file: LargeFile) -> Result<Self, SourceError> {
        let refuse = |cause: &str| SourceError::new(cause).context(&file);
        if !file.can_seek() {
            return Err(refuse("the server does not serve ranges"));
        }
        let header = after_length(&file.read(0..MAX_LENGTH_BYTES as u64).await?);
        match header.ok().flatten().map(|header| header.end as u64) {
            Some(start) if start < file.size() => Ok(Self { file, start }),
            _ => Err(refuse("this is not a CAR file, or it has no block")),
        }
    }

    /// The blocks from the section at `offset` on, fetched by this many requests at once.
    pub(crate) fn blocks(
        &self,
        offset: u64,
        requests: usize,
    ) -> BoxStream<'static, Result<BlockSections, SourceError>> {
        let file = self.file.clone();
        let starts = (offset..file.size()).step_by(CHUNK_BYTES as usize);
        // Tasks, so that replies are read while an earlier block waits for the receiver.
        let fetch = move |start: u64| {
            let file = file.clone();
            let read = async move { file.read(start..start.saturating_add(CHUNK_BYTES)).await };
            AbortOnDropHandle::new(tokio::spawn(SourceMonitor::current().scope(read)))
        };
        let chunks = stream::iter(starts).map(fetch).buffered(requests);
        let chunks = chunks.map(|it| it.map_err(|panic| SourceError::new(panic.to_string()))?);
        let reading =
            Reading { car: self.clone(), chunks: chunks.boxed(), splitter: Splitter::new(offset) };
        stream::try_unfold(reading, |mut reading| async {
            Ok(reading.next_block().await?.map(|block| (block, reading)))
        })
        .boxed()
    }

    pub(crate) async fn first_slot(&self) -> Result<u64, SourceError> {
        self.slot_of(self.blocks(self.start, 1).try_next().await?)
    }

    /// It reads from the section at `offset` to the end.
    pub(crate) async fn last_slot(&self, offset: u64) -> Result<u64, SourceError> {
        let last = self.blocks(offset, 1).try_fold(None, async |_, block| Ok(Some(block)));
        self.slot_of(last.await?)
    }

    fn slot_of(&self, sections: Option<BlockSections>) -> Result<u64, SourceError> {
        let node = sections.as_ref().map(|sections| sections.block.node()).transpose();
        match node.map_err(|damage| self.error(damage))? {
            Some(Node::Block(block)) => Ok(block.slot),
            _ => Err(self.error(Damage::new("it has no block"))),
        }
    }

    pub(crate) fn error(&self, cause: impl fmt::Display) -> SourceError {
        SourceError::new(cause.to_string()).context(&self.file)
    }
}

impl Reading {
    async fn next_block(&mut self) -> Result<Option<BlockSections>, SourceError> {
        loop {
            if let Some(block) = self.splitter.next_block().map_err(|it| self.car.error(it))? {
                return Ok(Some(block));
            }
            let Some(chunk) = self.chunks.next().await else {
                return self.splitter.finish().map(|()| None).map_err(|it| self.car.error(it));
            };
            self.splitter.push(chunk?.into());
        }
    }
}
