//! Reading the stream's blocks.

use std::{io, time::Duration};

use async_nats::jetstream::{
    consumer::{AckPolicy, DeliverPolicy, PullConsumer, pull},
    stream::Stream,
};
use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::{CarbonResult, Error},
    interest::{Interest, Wanted},
    monitor::SourceMonitor,
};
use carbon_nats::{Jet, Nats};
use futures::StreamExt;
use tokio::{
    sync::mpsc::Sender,
    time::{Instant, sleep, sleep_until},
};

use crate::{
    STREAM,
    contents::{self, Contents},
    part::Label,
    seek,
};

const MESSAGES_PER_PULL: usize = 16;
const PULL_WAIT: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(250);
const TIP_EVERY: Duration = Duration::from_secs(5);
/// The server then forgets a reader, which makes itself known again if it comes back.
const FORGET_AFTER: Duration = Duration::from_secs(30);

/// The blocks that a [`Publisher`](crate::Publisher) writes, which it waits for.
///
/// It fails if the stream no longer holds a block that is owed, or lacks something that the pipes
/// want. Failed transactions reach only the pipes that ask for them.
#[derive(Debug, Clone)]
pub struct NatsBlocks {
    nats: Nats,
    start: Start,
    to_slot: u64,
    only_finalized: bool,
}

#[derive(Debug, Clone, Copy)]
enum Start {
    Oldest,
    Newest,
    Slot(u64),
}

/// The state of one stream.
struct Reader {
    jet: Jet,
    interest: Interest,
    sender: Sender<Block>,
    to_slot: u64,
    only_finalized: bool,
    /// Whether it is an endless read from the tip. Its caller sees a gap by the next block's parent.
    may_skip: bool,
    /// The message that is owed.
    number: u64,
    /// The first slot that is not accounted for.
    next_slot: Option<u64>,
    /// The contents of the block so far, and the part that is owed.
    pieces: (Vec<u8>, u32),
}

impl NatsBlocks {
    /// From the oldest block in the stream, unless there is a checkpoint.
    pub fn new(nats: Nats) -> Self {
        Self { nats, start: Start::Oldest, to_slot: u64::MAX, only_finalized: false }
    }

    /// Starts at the newest block instead, as the live half of a `Follow` should.
    #[must_use]
    pub fn from_tip(self) -> Self {
        Self { start: Start::Newest, ..self }
    }

    /// Starts at this slot instead.
    #[must_use]
    pub fn from_slot(self, slot: u64) -> Self {
        Self { start: Start::Slot(slot), ..self }
    }

    /// Ends with this slot.
    #[must_use]
    pub fn to_slot(self, to_slot: u64) -> Self {
        Self { to_slot, ..self }
    }

    /// Fails on a stream that is published below finality, instead of following its forks.
    #[must_use]
    pub fn only_finalized(self) -> Self {
        Self { only_finalized: true, ..self }
    }
}

#[async_trait]
impl BlockSource for NatsBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        let start = request.from_slot.map_or(self.start, Start::Slot);
        let next_slot = request.from_slot.or(self.chain().first_slot());
        if next_slot > Some(self.to_slot) {
            return Ok(());
        }
        let jet = Jet::connect(&self.nats).await?;
        let stream = wait_for_stream(&jet).await?;
        let (state, last) = (&stream.cached_info().state, seek::last_label(&jet, &stream).await?);
        if state.messages == 0 && state.last_sequence > 0 {
            log::warn!(
                "every block of {} has expired; waiting for a publisher",
                jet.stream_name(STREAM)
            );
        }
        let number = match (start, last) {
            (_, None) => state.last_sequence + 1,
            (Start::Slot(slot), _) => seek::first_from(&jet, &stream, slot).await?,
            (Start::Oldest, _) => state.first_sequence,
            (Start::Newest, Some(last)) => {
                state.last_sequence.saturating_sub(last.part.into()).max(state.first_sequence)
            }
        };
        let (interest, &Self { to_slot, only_finalized, .. }) = (request.interest, self);
        Reader {
            jet,
            interest,
            sender,
            to_slot,
            only_finalized,
            may_skip: matches!(start, Start::Newest) && to_slot == u64::MAX,
            number,
            next_slot,
            pieces: Default::default(),
        }
        .run()
        .await
    }

    fn chain(&self) -> Chain {
        match self.start {
            Start::Slot(slot) => Chain::FromSlot(slot),
            Start::Oldest | Start::Newest => Chain::FromTip,
        }
    }

    fn defaults(&self) -> Interest {
        Interest::all().with_failed(Wanted::No)
    }
}

carbon_core::datasource_of_blocks!(NatsBlocks, Transaction, BlockDetails);

async fn wait_for_stream(jet: &Jet) -> CarbonResult<Stream> {
    let mut has_warned = false;
    loop {
        if let Some(stream) = jet.stream(STREAM).await? {
            return Ok(stream);
        }
        if !std::mem::replace(&mut has_warned, true) {
            log::warn!(
                "there is no stream {} yet; waiting for a publisher",
                jet.stream_name(STREAM)
            );
        }
        sleep(LOOK_EVERY).await;
    }
}

impl Reader {
    /// Nothing is acknowledged. Whenever a message that is owed does not come, a new consumer starts at it.
    async fn run(&mut self) -> CarbonResult<()> {
        let (mut consumer, mut looked) = (None, Instant::now());
        while self.next_slot <= Some(self.to_slot) {
            let is_flowing =
                if let Some(consumer) = &consumer { self.pull(consumer).await? } else { false };
            if is_flowing && looked.elapsed() < TIP_EVERY {
                continue;
            }
            let stream = wait_for_stream(&self.jet).await?;
            let state = &stream.cached_info().state;
            let has_expired = self.number < state.first_sequence;
            let was_made_anew = self.number > state.last_sequence + 1;
            if (has_expired && self.next_slot.is_none())
                || (self.may_skip && (has_expired || was_made_anew))
            {
                (self.number, self.next_slot, consumer) = (state.first_sequence.max(1), None, None);
                self.pieces = Default::default();
            }
            if !(state.first_sequence..=state.last_sequence + 1).contains(&self.number) {
                return Err(self.gap("the stream has expired or lost the next block"));
            }
            if let Some(last) = seek::last_label(&self.jet, &stream).await? {
                SourceMonitor::current().saw_tip(last.slot());
            }
            looked = Instant::now();
            if consumer.is_none() || (!is_flowing && state.last_sequence >= self.number) {
                consumer = Some(self.consumer(&stream).await?);
            }
        }
        Ok(())
    }

    async fn consumer(&self, stream: &Stream) -> CarbonResult<PullConsumer> {
        let config = pull::Config {
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: self.number },
            ack_policy: AckPolicy::None,
            inactive_threshold: FORGET_AFTER,
            memory_storage: true,
            ..pull::Config::default()
        };
        self.jet.patiently("start reading", || stream.create_consumer(config.clone())).await
    }

    /// Whether the consumer brought anything that was owed.
    async fn pull(&mut self, consumer: &PullConsumer) -> CarbonResult<bool> {
        let (first, started) = (self.number, Instant::now());
        if let Ok(mut messages) =
            consumer.batch().max_messages(MESSAGES_PER_PULL).expires(PULL_WAIT).messages().await
        {
            while self.next_slot <= Some(self.to_slot)
                && let Some(Ok(message)) = messages.next().await
                && message.info().is_ok_and(|info| info.stream_sequence == self.number)
            {
                self.take(&message.payload).await?;
                self.number += 1;
            }
        }
        if self.number == first {
            sleep_until(started + LOOK_EVERY).await;
        }
        Ok(self.number > first)
    }

    async fn take(&mut self, message: &[u8]) -> CarbonResult<()> {
        let unreadable = |error: io::Error| seek::unreadable(&self.jet, self.number, &error);
        let (label, piece) = Label::read(message).map_err(unreadable)?;
        let (packed, owed_part) = &mut self.pieces;
        if label.part == 0 {
            packed.clear();
        } else if label.part != *owed_part {
            // The rest of a block that began before the start.
            return Ok(());
        }
        packed.extend(piece);
        contents::within_limit(packed).map_err(unreadable)?;
        *owed_part = label.part.saturating_add(1);
        if *owed_part < label.parts {
            return Ok(());
        }
        let (lineage, slot) = (label.lineage(), label.slot());
        let follows_a_gap =
            slot > 0 && self.next_slot.is_some_and(|next| lineage.parent.slot >= next);
        if follows_a_gap && !self.may_skip {
            return Err(self.gap(&format!(
                "the stream has nothing before slot {}",
                lineage.parent.slot.saturating_add(1)
            )));
        }
        if self.only_finalized && lineage.finalized_slot < slot {
            return Err(self.jet.failure(
                "the stream is published below finality; read it at the commitment `confirmed`",
            ));
        }
        if label.parts > 0 && slot <= self.to_slot {
            let updates = Contents::unpack(&self.pieces.0)
                .and_then(|it| it.into_updates(slot, &self.interest));
            let block = Block::linked(lineage, updates.map_err(unreadable)?);
            self.sender.send(block).await.map_err(Error::receiver_closed)?;
        }
        self.next_slot = Some(slot.saturating_add(1));
        Ok(())
    }

    fn gap(&self, cause: &str) -> Error {
        let owed =
            self.next_slot.map(|slot| format!("slot {slot} is owed, but ")).unwrap_or_default();
        self.jet.failure(format_args!(
            "{owed}{cause}; catch up from a node, with this stream as the live source"
        ))
    }
}
