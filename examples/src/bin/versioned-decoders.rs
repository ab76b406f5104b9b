//! Reads a program across an upgrade, with one decoder per version and a slot range for each.
//!
//! Without the ranges, the first decoder would read the newer swaps too and ignore their fee tier.

use carbon_core::{
    error::CarbonResult, filter::SlotRangeFilter, instruction::InstructionProcessorInputType,
    pipeline::Pipeline, processor::Processor,
};
use carbon_simple_dex_decoder_v1 as v1;
use carbon_simple_dex_decoder_v2 as v2;
use carbon_test_utils::{Invocation, Replay, key, transaction};

/// New code runs from the slot after its deployment.
const FIRST_V2_SLOT: u64 = 1_001;

type Before<'a> = InstructionProcessorInputType<'a, v1::instructions::SimpleDexInstruction>;
type After<'a> = InstructionProcessorInputType<'a, v2::instructions::SimpleDexInstruction>;

struct Swaps;

impl Processor<Before<'_>> for Swaps {
    async fn process(&mut self, input: &Before<'_>) -> CarbonResult<()> {
        let v1::instructions::SimpleDexInstruction::Swap { data, .. } = input.decoded_instruction;
        println!("{} in, at the flat fee", data.amount_in);
        Ok(())
    }
}

impl Processor<After<'_>> for Swaps {
    async fn process(&mut self, input: &After<'_>) -> CarbonResult<()> {
        let v2::instructions::SimpleDexInstruction::Swap { data, .. } = input.decoded_instruction;
        println!("{} in, at fee tier {}", data.amount_in, data.fee_tier);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    let until = SlotRangeFilter::to(FIRST_V2_SLOT - 1, None);
    let since = SlotRangeFilter::from(FIRST_V2_SLOT, None);
    Pipeline::builder()
        .datasource(two_swaps())
        .instruction_with_filters(v1::SimpleDexDecoder, Swaps, vec![Box::new(until)])
        .instruction_with_filters(v2::SimpleDexDecoder, Swaps, vec![Box::new(since)])
        .build()?
        .run()
        .await
}

/// Stands for a real datasource.
fn two_swaps() -> Replay {
    let swap = |slot, amount_in: u64, fee_tier: &[u8]| {
        let data =
            [v1::instructions::Swap::DISCRIMINATOR, &amount_in.to_le_bytes(), &[0; 8], fee_tier];
        let call = Invocation::new(v1::PROGRAM_ID, data.concat());
        transaction(slot, 0, [call.accounts([key("pool"), key("user")])])
    };
    Replay::transactions([swap(1_000, 40, &[]), swap(1_001, 70, &[3])])
}
