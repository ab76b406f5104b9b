//! Looks at whole transactions: pairs each SOL payment with the memo sent beside it.

use carbon_core::{
    error::CarbonResult, instruction::InstructionDecoder, instruction_decoder_collection,
    pipeline::Pipeline, processor::Processor, transaction::TransactionProcessorInputType,
};
use carbon_memo_program_decoder::{
    self as memo,
    instructions::{MemoProgramInstruction, MemoProgramInstructionType},
};
use carbon_system_program_decoder::{
    self as system,
    instructions::{SystemProgramInstruction, SystemProgramInstructionType, TransferSol},
};
use carbon_test_utils::{Invocation, Replay, key, transaction};

// The decoders need their `serde` feature for this.
instruction_decoder_collection!(
    Known, KnownType, KnownProgram,
    Memo => memo::PROGRAM_ID => memo::MemoProgramDecoder => MemoProgramInstruction,
    System => system::PROGRAM_ID => system::SystemProgramDecoder => SystemProgramInstruction,
);

struct Payments;

impl Processor<TransactionProcessorInputType<'_, Known>> for Payments {
    async fn process(
        &mut self,
        input: &TransactionProcessorInputType<'_, Known>,
    ) -> CarbonResult<()> {
        let (mut lamports, mut note) = (0, None);
        for (_, instruction) in input.instructions {
            match instruction {
                Known::System(SystemProgramInstruction::TransferSol { data, .. }) => {
                    lamports += u128::from(data.amount)
                }
                Known::Memo(MemoProgramInstruction::AddMemo { data, .. }) => {
                    note = Some(&data.memo)
                }
                Known::System(_) => {}
            }
        }
        if lamports > 0 {
            println!("{lamports} lamports, for {note:?}");
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    Pipeline::builder()
        .datasource(payments())
        .transaction::<Known, _>(Payments)
        .build()?
        .run()
        .await
}

/// Stands for a real datasource.
fn payments() -> Replay {
    let pay = |lamports: u64| {
        let data = [TransferSol::DISCRIMINATOR, &lamports.to_le_bytes()].concat();
        Invocation::new(system::PROGRAM_ID, data).accounts([key("payer"), key("shop")])
    };
    let note = Invocation::new(memo::PROGRAM_ID, "order 17");
    Replay::transactions([transaction(1, 0, [pay(500), note]), transaction(1, 1, [pay(80)])])
}
