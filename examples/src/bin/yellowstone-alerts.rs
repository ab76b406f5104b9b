//! Prints each Pump.fun trade of 10 SOL or more, as it happens.
//!
//! Usage: `X_TOKEN=… yellowstone-alerts GRPC_URL`

use std::{env, error::Error};

use carbon_core::{
    error::CarbonResult, instruction::InstructionProcessorInputType, pipeline::Pipeline,
    processor::Processor,
};
use carbon_pumpfun_decoder::history::{
    PROGRAM_ID, PumpfunDecoder, events::trade_event::TradeEventEvent,
    instructions::PumpfunInstruction,
};
use carbon_yellowstone_grpc_datasource::{CommitmentLevel, Geyser, GeyserUpdates};

const SOL: u64 = 1_000_000_000;

type Call<'a> = InstructionProcessorInputType<'a, PumpfunInstruction>;

struct LargeTrades;

impl Processor<Call<'_>> for LargeTrades {
    async fn process(&mut self, input: &Call<'_>) -> CarbonResult<()> {
        let trades = input.metadata.decode_log_events::<TradeEventEvent>();
        for trade in trades.iter().filter(|trade| trade.sol_amount >= 10 * SOL) {
            println!("{} SOL of {}", trade.sol_amount / SOL, trade.mint);
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let url = env::args().nth(1).ok_or("usage: yellowstone-alerts GRPC_URL")?;
    let endpoint = env::var("X_TOKEN").into_iter().fold(Geyser::new(url), Geyser::token);
    let trades = GeyserUpdates::new(endpoint)
        .transactions_of([PROGRAM_ID])
        .commitment(CommitmentLevel::Confirmed);
    Ok(Pipeline::builder()
        .datasource(trades)
        .instruction(PumpfunDecoder, LargeTrades)
        .build()?
        .run()
        .await?)
}
