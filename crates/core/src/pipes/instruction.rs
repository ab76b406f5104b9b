//! Decoding and processing instructions, top-level and inner alike.

use std::{
    any::Any,
    collections::BTreeMap,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex, PoisonError},
};

use async_trait::async_trait;
use solana_instruction::Instruction;
use solana_pubkey::Pubkey;

pub use crate::transaction::nesting::{NestedInstruction, NestedInstructions, UnsafeNestedBuilder};
use crate::{
    deserialize::CarbonDeserialize, error::CarbonResult, filter::Filter, interest::Interest,
    logs::LogCursor, pipeline::meters, processor::Processor, transaction::TransactionMetadata,
};

/// The runtime's call depth before SIMD-0268. Deeper trees are read all the same.
pub const MAX_INSTRUCTION_STACK_DEPTH: usize = 5;

/// Instructions in execution order.
pub type InstructionsWithMetadata = Vec<(InstructionMetadata, Instruction)>;

/// Where an instruction ran.
#[derive(Debug, Clone)]
pub struct InstructionMetadata {
    /// Its transaction.
    pub transaction_metadata: Arc<TransactionMetadata>,
    /// Its depth: 1 at top level.
    pub stack_height: u32,
    /// The position of the enclosing top-level instruction.
    pub index: u32,
    /// One sibling position per level: the second call of instruction 3 is `[3, 1]`.
    pub absolute_path: Vec<u8>,
}

impl InstructionMetadata {
    /// The events that this very invocation logged and that `T` accepts, in log order.
    ///
    /// Reads `Program data:` and `Program log:` lines, up to any `Log truncated`: see
    /// [`TransactionMetadata::logs_are_truncated`].
    pub fn decode_log_events<T: CarbonDeserialize>(&self) -> Vec<T> {
        let own_path = self.absolute_path.iter().map(|&position| u32::from(position));
        let mut events = Vec::new();
        let mut buffer = Vec::new();
        let mut cursor = LogCursor::new(&self.transaction_metadata);
        while let Some(entry) = cursor.next() {
            if cursor.path().iter().copied().eq(own_path.clone()) {
                entry.for_each_payload(&mut buffer, |payload| {
                    events.extend(<T as CarbonDeserialize>::deserialize(payload));
                });
            }
        }
        events
    }
}

/// Gives instructions a type.
pub trait InstructionDecoder<'a> {
    /// What an instruction becomes.
    type InstructionType;

    /// The decoded instruction, or `None` if it is not this decoder's.
    fn decode_instruction(&self, instruction: &'a Instruction) -> Option<Self::InstructionType>;

    /// What this decoder can decode. `None` shows it everything.
    ///
    /// An instruction of a declared program that the decoder declines is counted and warned of.
    fn interest(&self) -> Option<Interest> {
        None
    }
}

/// What an instruction processor receives.
#[derive(Debug)]
pub struct InstructionProcessorInputType<'a, T> {
    /// Where the instruction ran.
    pub metadata: &'a InstructionMetadata,
    /// The decoder's result.
    pub decoded_instruction: &'a T,
    /// The calls that it made, whatever their programs.
    pub nested_instructions: &'a NestedInstructions,
    /// The instruction as it arrived.
    pub raw_instruction: &'a Instruction,
}

/// An instruction pipe of any decoder and processor.
#[async_trait]
pub trait InstructionPipes<'a>: Send + Sync {
    /// Decodes and processes one instruction, but not its calls, without applying the filters.
    async fn run(&mut self, instruction: &NestedInstruction) -> CarbonResult<()>;

    /// Whether [`run`](Self::run), called next for `instruction`, would do anything. A pipeline asks
    /// first, since most instructions are not a given decoder's, and a call costs more than that.
    fn takes(&mut self, _instruction: &NestedInstruction) -> bool {
        true
    }

    /// The filters that guard this pipe.
    fn filters(&self) -> &[Box<dyn Filter + 'static>];

    /// The decoder's interest.
    fn interest(&self) -> Option<Interest> {
        None
    }

    /// Flushes the processor.
    async fn flush(&mut self) -> CarbonResult<()> {
        Ok(())
    }

    /// Tells the processor of a lost fork.
    async fn rollback(&mut self, _last_kept_slot: u64) -> CarbonResult<()> {
        Ok(())
    }
}

type BoxedDecoder<T> = Box<dyn for<'a> InstructionDecoder<'a, InstructionType = T> + Send + Sync>;

/// An instruction decoder joined to its processor.
pub struct InstructionPipe<T, P> {
    decoder: BoxedDecoder<T>,
    processor: P,
    filters: Vec<Box<dyn Filter>>,
    /// For each program that the decoder declared, whether a miss has been warned of.
    warned: BTreeMap<Pubkey, bool>,
    declares_interest: bool,
    /// What `takes` got from the decoder, for `run`. The lock only makes a panic's payload `Sync`.
    taken: Option<Result<T, Mutex<Box<dyn Any + Send>>>>,
}

impl<T, P> InstructionPipe<T, P> {
    /// Joins the three parts.
    pub fn new(decoder: BoxedDecoder<T>, processor: P, filters: Vec<Box<dyn Filter>>) -> Self {
        let interest = decoder.interest();
        let declared = interest.iter().filter_map(Interest::programs).flatten();
        let warned = declared.map(|&program| (program, false)).collect();
        Self {
            decoder,
            processor,
            filters,
            warned,
            declares_interest: interest.is_some(),
            taken: None,
        }
    }

    fn note_declined(&mut self, declined: &NestedInstruction) {
        let program = declined.instruction.program_id;
        let Some(warned) = self.warned.get_mut(&program) else { return };
        meters::UNDECODED.inc();
        crate::call::count_undecoded(&program, "declined");
        if !std::mem::replace(warned, true) {
            log::warn!(
                "the decoder of {program} cannot read instruction {:?} of {}; its IDL may not be \
                 the one of that slot. Further misses are only counted",
                declined.metadata.absolute_path,
                declined.metadata.transaction_metadata.signature,
            );
        }
    }
}

#[async_trait]
impl<T, P> InstructionPipes<'_> for InstructionPipe<T, P>
where
    T: Send + Sync + 'static,
    P: for<'a> Processor<InstructionProcessorInputType<'a, T>> + Send + Sync,
{
    async fn run(&mut self, nested: &NestedInstruction) -> CarbonResult<()> {
        let decoded = match self.taken.take() {
            Some(Ok(decoded)) => Some(decoded),
            Some(Err(panic)) => {
                panic::resume_unwind(panic.into_inner().unwrap_or_else(PoisonError::into_inner))
            }
            None => self.decoder.decode_instruction(&nested.instruction),
        };
        let Some(decoded) = decoded else {
            self.note_declined(nested);
            return Ok(());
        };
        let input = InstructionProcessorInputType {
            metadata: &nested.metadata,
            decoded_instruction: &decoded,
            nested_instructions: &nested.inner_instructions,
            raw_instruction: &nested.instruction,
        };
        self.processor.process(&input).await
    }

    fn takes(&mut self, nested: &NestedInstruction) -> bool {
        // Such a decoder is shown little else, and what it declines is counted within the call.
        if self.declares_interest {
            return true;
        }
        let decode = AssertUnwindSafe(|| self.decoder.decode_instruction(&nested.instruction));
        self.taken = panic::catch_unwind(decode).map_err(Mutex::new).transpose();
        self.taken.is_some()
    }

    fn filters(&self) -> &[Box<dyn Filter + 'static>] {
        &self.filters
    }

    fn interest(&self) -> Option<Interest> {
        self.decoder.interest()
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.processor.flush().await
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.processor.rollback(last_kept_slot).await
    }
}
