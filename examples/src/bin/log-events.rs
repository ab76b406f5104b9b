//! Reads the events that an instruction logged: Pump.fun trades, of any version of the program.

use carbon_core::{
    error::CarbonResult, instruction::InstructionProcessorInputType, pipeline::Pipeline,
    processor::Processor,
};
use carbon_pumpfun_decoder::history::{
    PROGRAM_ID, PumpfunDecoder,
    events::trade_event::TradeEventEvent,
    instructions::{PumpfunInstruction, Sell},
};
use carbon_test_utils::{Invocation, Replay, key, transaction};

type Call<'a> = InstructionProcessorInputType<'a, PumpfunInstruction>;

struct Trades;

impl Processor<Call<'_>> for Trades {
    async fn process(&mut self, input: &Call<'_>) -> CarbonResult<()> {
        // This program sends each trade as a `CpiEvent` too. Count one or the other.
        for trade in input.metadata.decode_log_events::<TradeEventEvent>() {
            println!(
                "{} tokens for {} lamports, fee {:?}",
                trade.token_amount, trade.sol_amount, trade.fee
            );
        }
        if input.metadata.transaction_metadata.logs_are_truncated() {
            println!("the node cut this transaction's logs, so trades may be missing");
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    Pipeline::builder()
        .datasource(early_sale())
        .instruction(PumpfunDecoder, Trades)
        .build()?
        .run()
        .await
}

/// Stands for a real datasource. The event is in its first layout, which had no fee.
fn early_sale() -> Replay {
    let amounts = [30_u64, 9_000].map(u64::to_le_bytes).concat();
    let event = [TradeEventEvent::DISCRIMINATOR, key("mint").as_ref(), &amounts, &[0; 57]].concat();
    let sell = Invocation::new(PROGRAM_ID, [Sell::DISCRIMINATOR, &[0; 16]].concat());
    Replay::transactions([transaction(1, 0, [sell.accounts([key("account"); 12]).emits(event)])])
}
