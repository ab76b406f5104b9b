//! Writing a source's blocks to the stream, once each.

use std::{sync::Arc, time::Duration};

use async_nats::jetstream::{
    context::PublishErrorKind,
    message::PublishMessage,
    stream::{Config, Stream},
};
use carbon_core::{
    block::{Block, BlockId, BlockSource, Chain, Lineage},
    checkpoint::Checkpoint,
    error::{CarbonResult, Error},
    ingestion::{Event, Ingestion, Subscriber},
    interest::{Interest, Wanted},
};
use carbon_nats::{Jet, Nats};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{STREAM, contents::Contents, part::Label, seek};

/// Well under a server's default cap, and small enough to fetch one by one when seeking.
const MAX_MESSAGE_BYTES: usize = 512 << 10;
const HEADER_BYTES: usize = 256;

/// Writes the transactions and details of linked blocks, forks included, but no account writes.
///
/// The stream holds the checkpoint, so a publisher needs no state of its own. If two write to one
/// stream, one of them fails.
pub struct Publisher {
    nats: Nats,
    source: Arc<dyn BlockSource>,
    interest: Interest,
    keep: Duration,
    last_slot: Option<u64>,
    reached: watch::Sender<Option<u64>>,
}

/// The end of the stream.
struct Tail {
    jet: Jet,
    stream: Stream,
    last_number: u64,
    checkpoint: Checkpoint,
}

impl Publisher {
    /// Every transaction of `source`, failed ones and votes too.
    pub fn new(nats: Nats, source: Arc<dyn BlockSource>) -> Self {
        let (keep, reached) = (Duration::from_secs(6 * 3_600), watch::Sender::default());
        Self { nats, source, interest: Interest::all(), keep, last_slot: None, reached }
    }

    /// Asks the source only for these programs, and for failed transactions and votes unless it says
    /// no. A reader that wants more fails.
    #[must_use]
    pub fn interest(self, interest: Interest) -> Self {
        Self { interest, ..self }
    }

    /// Sets how long a stream that it makes keeps blocks; 6 hours by default.
    #[must_use]
    pub fn keep(self, keep: Duration) -> Self {
        Self { keep, ..self }
    }

    /// Says that the source ends at `slot`, so that readers can end there too if it was skipped.
    #[must_use]
    pub fn ends_at(self, slot: u64) -> Self {
        Self { last_slot: Some(slot), ..self }
    }

    /// A live view of the newest slot in the stream.
    pub fn reached(&self) -> watch::Receiver<Option<u64>> {
        self.reached.subscribe()
    }

    /// Goes on from the stream's last block until the source ends or `stop` is cancelled, and says
    /// how many blocks it wrote.
    ///
    /// # Errors
    ///
    /// Fails if the source does or is not linked, if NATS stays unreachable, or if another
    /// publisher writes to the stream.
    pub async fn run(self, stop: &CancellationToken) -> CarbonResult<u64> {
        let chain = self.source.chain();
        if !matches!(chain, Chain::FromSlot(_) | Chain::FromTip) {
            return Err(Error::Custom(
                "only blocks that name their parents can be published".into(),
            ));
        }
        let mut tail = Tail::open(&self.nats, self.keep).await?;
        match chain.first_slot().zip(tail.checkpoint.first_slot()) {
            Some((wanted, held)) if wanted < held => {
                return Err(tail.jet.failure(format_args!(
                    "the stream began at slot {held}, so slot {wanted} cannot be added"
                )));
            }
            None if tail.checkpoint.first_slot().is_none() => {
                tail.checkpoint =
                    chain.first_slot().map(Checkpoint::starting_at).unwrap_or_default();
            }
            _ => {}
        }
        self.reached.send_replace(tail.checkpoint.tip().map(|tip| tip.slot));
        let everything = Interest::all().with_failed(Wanted::Yes).with_votes(Wanted::Yes);
        let interest =
            self.interest.intersect(&everything).with_owners([]).with_slots(0..=u64::MAX);
        let mut ingestion = Ingestion::new(Arc::clone(&self.source))
            .interest(interest.clone())
            .resume(tail.checkpoint.clone());
        let (blocks, mut written) = (ingestion.subscribe(), 0);
        let write =
            stop.run_until_cancelled(self.write_all(blocks, &mut tail, &interest, &mut written));
        // The subscriber hears of the source's failure, after the blocks before it.
        let (_, outcome) = tokio::join!(ingestion.run(stop.clone()), write);
        outcome.transpose()?;
        if let Some(slot) = self.last_slot.filter(|_| !stop.is_cancelled()) {
            tail.mark(slot).await?;
        }
        Ok(written)
    }

    async fn write_all(
        &self,
        mut blocks: Subscriber,
        tail: &mut Tail,
        interest: &Interest,
        written: &mut u64,
    ) -> CarbonResult<()> {
        while let Some(event) = blocks.recv().await? {
            if let Event::Block(block) = event {
                let slot = block.slot();
                tail.write(Arc::unwrap_or_clone(block), interest).await?;
                self.reached.send_replace(Some(slot));
                *written += 1;
            }
        }
        Ok(())
    }
}

impl Tail {
    async fn open(nats: &Nats, keep: Duration) -> CarbonResult<Self> {
        let jet = Jet::connect(nats).await?;
        let config =
            Config { subjects: vec![jet.subject(STREAM)], max_age: keep, ..Config::default() };
        let stream = jet.stream_or_new(STREAM, config).await?;
        let checkpoint = seek::last_label(&jet, &stream).await?.map(|it| it.checkpoint());
        let last_number = stream.cached_info().state.last_sequence;
        if checkpoint.is_none() && last_number > 0 {
            log::warn!("every block of the stream has expired, so its readers may meet a gap");
        }
        Ok(Self { jet, stream, last_number, checkpoint: checkpoint.unwrap_or_default() })
    }

    /// A block that was cut off by a crash is written again from its first part.
    async fn write(&mut self, block: Block, interest: &Interest) -> CarbonResult<()> {
        let slot = block.slot();
        let failure = |cause: &dyn std::fmt::Display| {
            Error::Custom(format!("cannot publish block {slot}: {cause}"))
        };
        let lineage = *block.lineage().ok_or_else(|| failure(&"it names no parent"))?;
        let packed = Contents::pack(block.into_updates(), interest).map_err(|it| failure(&it))?;
        let mut after = self.checkpoint.clone();
        after.rewind(lineage.parent);
        after.advance(&lineage);
        // A message has no room for the finalized hash, so it says only what that hash has proven.
        let root_slot = after.root().map_or(0, |root| root.slot);
        let lineage = Lineage::new(lineage.id, lineage.parent, root_slot);
        let message = |part, parts, piece| {
            let checkpoint = if part + 1 == parts { &after } else { &self.checkpoint };
            Label::new(&lineage, (part, parts), checkpoint).write(piece).map_err(|it| failure(&it))
        };
        let overhead = HEADER_BYTES + message(0, 1, &[])?.len().max(message(0, 2, &[])?.len());
        let room = self
            .jet
            .max_payload()
            .min(MAX_MESSAGE_BYTES)
            .checked_sub(overhead)
            .filter(|&room| room >= HEADER_BYTES);
        let pieces =
            packed.chunks(room.ok_or_else(|| failure(&"the server's max_payload is too small"))?);
        let parts = pieces.len() as u32;
        let messages: CarbonResult<Vec<_>> =
            (0..).zip(pieces).map(|(part, piece)| message(part, parts, piece)).collect();
        for message in messages? {
            self.append(message).await?;
        }
        self.checkpoint = after;
        Ok(())
    }

    async fn mark(&mut self, slot: u64) -> CarbonResult<()> {
        let Some(root) = self
            .checkpoint
            .root()
            .filter(|it| it.slot < slot && self.checkpoint.unfinalized().is_empty())
        else {
            return Ok(());
        };
        let lineage = Lineage::new(BlockId { slot, ..root }, root, slot);
        let message = Label::new(&lineage, (0, 0), &self.checkpoint).write(&[]);
        self.append(message.map_err(|error| self.jet.failure(error))?).await
    }

    /// The server takes it only as the next message, which makes a repeat harmless.
    async fn append(&mut self, message: Vec<u8>) -> CarbonResult<()> {
        let Self { jet, stream, last_number, .. } = &*self;
        let send = || async {
            let publish = PublishMessage::build()
                .payload(message.clone().into())
                .expected_last_sequence(*last_number);
            match jet.context().send_publish(jet.subject(STREAM), publish).await?.await {
                Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(false),
                stored => stored.map(|_| true),
            }
        };
        let is_stored = jet.patiently("publish a block", send).await?
            || jet
                .message(|| stream.get_raw_message(last_number + 1))
                .await?
                .is_some_and(|it| it.payload == message);
        if !is_stored {
            return Err(
                jet.failure("another publisher has written to the stream, or it has lost messages")
            );
        }
        self.last_number += 1;
        Ok(())
    }
}
