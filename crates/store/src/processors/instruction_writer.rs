//! The processor that stores the instructions of a typed pipe.

use std::sync::Arc;

use carbon_core::{
    error::CarbonResult,
    instruction::{InstructionMetadata, InstructionProcessorInputType},
    processor::Processor,
    record::RecordDecoder,
    transaction::TransactionMetadata,
};
use carbon_idl::{Decoder, Record};

use crate::{commit::writer::Writer, processors::record_writer::RecordWriter};

/// Stages each instruction that it is given, and the events that it logged.
///
/// A generated decoder's `postgres::processor` makes one. The rows are read from the instruction's
/// own bytes, so they equal those of [`RecordWriter`]. What the typed decoder declines never gets
/// here: it is counted, but not stored.
#[derive(Debug)]
pub struct InstructionWriter {
    decoder: Decoder,
    rows: RecordWriter,
    /// The last transaction, which the next instruction is likely to be of, and its records.
    current: Option<(Arc<TransactionMetadata>, Vec<Record>)>,
}

impl InstructionWriter {
    /// Declares the tables that `decoder` needs.
    pub fn new(decoder: Decoder, writer: Writer) -> Self {
        Self { rows: RecordWriter::new(&decoder, writer), decoder, current: None }
    }

    /// Stages one instruction, for a processor that chooses which to keep.
    ///
    /// # Errors
    ///
    /// Fails if its transaction is malformed.
    pub fn stage(&mut self, instruction: &InstructionMetadata) -> CarbonResult<()> {
        let transaction = &instruction.transaction_metadata;
        let (_, records) = match &mut self.current {
            Some(current) if Arc::ptr_eq(&current.0, transaction) => current,
            other => {
                let mut records = Vec::new();
                self.decoder.decode_records(transaction, &mut records)?;
                other.insert((Arc::clone(transaction), records))
            }
        };
        let path = instruction.absolute_path.iter().map(|&position| u32::from(position));
        let own = records.iter().filter(|record| record.path.iter().copied().eq(path.clone()));
        self.rows.stage(transaction, own)
    }
}

impl<T: Sync> Processor<InstructionProcessorInputType<'_, T>> for InstructionWriter {
    async fn process(&mut self, input: &InstructionProcessorInputType<'_, T>) -> CarbonResult<()> {
        self.stage(input.metadata)
    }
}
