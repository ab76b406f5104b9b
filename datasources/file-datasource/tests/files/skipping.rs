//! What is skipped by interest, on the wire and in the pipeline, is never missed.

use std::{
    fs,
    path::Path,
    sync::{Arc, Mutex},
};

use carbon_core::{
    error::CarbonResult,
    instruction::{InstructionDecoder, InstructionProcessorInputType},
    interest::Interest,
    pipeline::Pipeline,
    processor::Processor,
};
use carbon_file_datasource::FileDatasource;
use carbon_test_utils::{Invocation, block_id, block_json, key, real_data, sample, transaction};
use solana_instruction::Instruction;
use solana_pubkey::Pubkey;
use solana_transaction_status::UiTransactionEncoding::{Base64, Json};

struct Only {
    program: Pubkey,
    declares_it: bool,
}

impl InstructionDecoder<'_> for Only {
    type InstructionType = Instruction;

    fn decode_instruction(&self, instruction: &Instruction) -> Option<Instruction> {
        (instruction.program_id == self.program).then(|| instruction.clone())
    }

    fn interest(&self) -> Option<Interest> {
        self.declares_it.then(|| Interest::program(self.program))
    }
}

#[derive(Clone, Default)]
struct Transcript(Arc<Mutex<Vec<String>>>);

impl Processor<InstructionProcessorInputType<'_, Instruction>> for Transcript {
    async fn process(
        &mut self,
        input: &InstructionProcessorInputType<'_, Instruction>,
    ) -> CarbonResult<()> {
        let (call, transaction) = (input.metadata, &input.metadata.transaction_metadata);
        let place = (transaction.signature, transaction.index, call.index, call.stack_height);
        let beneath = input.nested_instructions.depth_first();
        let beneath: Vec<_> =
            beneath.map(|it| (&it.metadata.absolute_path, &it.instruction.data)).collect();
        let line =
            format!("{:?}", (place, &call.absolute_path, input.decoded_instruction, beneath));
        self.0.lock().unwrap().push(line);
        Ok(())
    }
}

/// Returns how many instructions both runs saw.
async fn compare(blocks: &Path, programs: &[Pubkey]) -> usize {
    let read = async |declares_it| {
        let transcript = Transcript::default();
        let builder = Pipeline::builder().datasource(FileDatasource::new([blocks]));
        let builder = programs.iter().fold(builder, |builder, &program| {
            builder.instruction(Only { program, declares_it }, transcript.clone())
        });
        builder.build().unwrap().run().await.unwrap();
        std::mem::take(&mut *transcript.0.lock().unwrap())
    };
    let (skipping, whole) = (read(true).await, read(false).await);
    assert!(skipping == whole, "{} against {} for {programs:?}", skipping.len(), whole.len());
    whole.len()
}

fn program(number: u8) -> Pubkey {
    key(&format!("program {number}"))
}

fn any_call(random: &mut fastrand::Rng, depth: u8) -> Invocation {
    let call = Invocation::new(program(random.u8(..8)), [random.u8(..)]);
    let call = call.accounts([program(random.u8(..8))]);
    (0..random.u8(..=depth)).fold(call, |call, _| call.calls(any_call(random, depth - 1)))
}

#[tokio::test]
async fn skipping_by_interest_never_changes_the_output() {
    let (folder, random) = (tempfile::tempdir().unwrap(), &mut fastrand::Rng::with_seed(1));
    for slot in 1..=10 {
        let any = |index| {
            let calls: Vec<_> =
                (0..random.u8(1..3)).map(|_| any_call(random, index as u8 % 4)).collect();
            let update = transaction(slot, index, calls);
            if random.u8(..8) == 0 { sample::fail(update) } else { update }
        };
        let transactions: Vec<_> = (0..20).map(any).collect();
        let encoding = if slot % 2 == 0 { Base64 } else { Json };
        let block = block_json(block_id(slot, 0), block_id(slot - 1, 0), &transactions, encoding);
        fs::write(folder.path().join(format!("{slot}.json")), block.to_string()).unwrap();
    }
    for first in 0..8 {
        let programs: Vec<_> = (first..8).step_by(3).map(program).collect();
        assert!(compare(folder.path(), &programs).await > 20);
    }
}

/// Routers reach these programs through lookup tables.
#[tokio::test]
#[ignore = "needs the real data"]
async fn nor_on_real_blocks() {
    let programs = [
        "LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo",
        "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc",
    ];
    let programs = programs.map(Pubkey::from_str_const);
    assert!(compare(&real_data::path("blocks"), &programs).await > 50);
}
