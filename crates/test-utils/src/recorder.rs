//! A decoder that takes anything, and a processor that notes what it is given.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use carbon_core::{
    account::{AccountDecoder, AccountProcessorInputType, DecodedAccount},
    datasource::{AccountDeletion, BlockDetails},
    error::{CarbonResult, Error},
    instruction::{InstructionDecoder, InstructionProcessorInputType},
    interest::Interest,
    processor::Processor,
    record::RecordProcessorInputType,
    transaction::TransactionProcessorInputType,
};
use solana_account::Account;
use solana_instruction::Instruction;

/// Decodes every instruction and account that it is shown to its bytes, and declares this interest.
#[derive(Debug, Clone)]
pub struct AnyData(pub Option<Interest>);

impl InstructionDecoder<'_> for AnyData {
    type InstructionType = Vec<u8>;

    fn decode_instruction(&self, instruction: &Instruction) -> Option<Vec<u8>> {
        Some(instruction.data.clone())
    }

    fn interest(&self) -> Option<Interest> {
        self.0.clone()
    }
}

impl AccountDecoder<'_> for AnyData {
    type AccountType = Vec<u8>;

    fn decode_account(&self, account: &Account) -> Option<DecodedAccount<Vec<u8>>> {
        Some(DecodedAccount::new(account, account.data.clone()))
    }

    fn interest(&self) -> Option<Interest> {
        self.0.clone()
    }
}

/// A processor for any pipe, which notes each call. Clones share the notes.
///
/// A note is the slot, as in `7`. An instruction adds its path (`7:3.1`), and a transaction the
/// number of its instructions or records (`7x2`).
#[derive(Debug, Clone, Default)]
pub struct Recorder {
    notes: Arc<Mutex<Vec<String>>>,
    delay: Duration,
    fail_on: Option<String>,
}

impl Recorder {
    /// Sleeps this long before each note.
    #[must_use]
    pub fn slow(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Fails instead of taking this note.
    #[must_use]
    pub fn failing_on(self, note: &str) -> Self {
        Self { fail_on: Some(note.into()), ..self }
    }

    /// The notes so far.
    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().expect("no holder panics").clone()
    }

    async fn note(&self, note: String) -> CarbonResult<()> {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        if self.fail_on.as_ref() == Some(&note) {
            return Err(Error::Custom(format!("refused {note}")));
        }
        self.notes.lock().expect("no holder panics").push(note);
        Ok(())
    }
}

impl<T: Sync> Processor<InstructionProcessorInputType<'_, T>> for Recorder {
    async fn process(&mut self, input: &InstructionProcessorInputType<'_, T>) -> CarbonResult<()> {
        let path: Vec<_> = input.metadata.absolute_path.iter().map(u8::to_string).collect();
        self.note(format!("{}:{}", input.metadata.transaction_metadata.slot, path.join("."))).await
    }
}

impl<T: Sync> Processor<TransactionProcessorInputType<'_, T>> for Recorder {
    async fn process(&mut self, input: &TransactionProcessorInputType<'_, T>) -> CarbonResult<()> {
        self.note(format!("{}x{}", input.metadata.slot, input.instructions.len())).await
    }
}

impl<T: Sync> Processor<RecordProcessorInputType<'_, T>> for Recorder {
    async fn process(&mut self, input: &RecordProcessorInputType<'_, T>) -> CarbonResult<()> {
        self.note(format!("{}x{}", input.metadata.slot, input.records.len())).await
    }
}

impl<T: Sync> Processor<AccountProcessorInputType<'_, T>> for Recorder {
    async fn process(&mut self, input: &AccountProcessorInputType<'_, T>) -> CarbonResult<()> {
        self.note(input.metadata.slot.to_string()).await
    }
}

impl Processor<AccountDeletion> for Recorder {
    async fn process(&mut self, deletion: &AccountDeletion) -> CarbonResult<()> {
        self.note(deletion.slot.to_string()).await
    }
}

impl Processor<BlockDetails> for Recorder {
    async fn process(&mut self, details: &BlockDetails) -> CarbonResult<()> {
        self.note(details.slot.to_string()).await
    }
}
