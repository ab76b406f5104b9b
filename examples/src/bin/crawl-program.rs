//! Prints every memo ever sent, oldest first, and then new ones until Ctrl-C.
//!
//! Usage: `crawl-program RPC_URL`

use std::error::Error;

use carbon_core::{
    error::CarbonResult, instruction::InstructionProcessorInputType, pipeline::Pipeline,
    processor::Processor,
};
use carbon_memo_program_decoder::{
    MemoProgramDecoder, PROGRAM_ID, instructions::MemoProgramInstruction,
};
use carbon_rpc_transaction_crawler_datasource::{Rpc, TransactionCrawl};

type Call<'a> = InstructionProcessorInputType<'a, MemoProgramInstruction>;

struct Memos;

impl Processor<Call<'_>> for Memos {
    async fn process(&mut self, input: &Call<'_>) -> CarbonResult<()> {
        let MemoProgramInstruction::AddMemo { data, .. } = input.decoded_instruction;
        println!("slot {}: {:?}", input.metadata.transaction_metadata.slot, data.memo);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let url = std::env::args().nth(1).ok_or("usage: crawl-program RPC_URL")?;
    // This lists every signature first. For a busy program, bound it with `filters`.
    let crawl = TransactionCrawl::new(Rpc::new(url)?, PROGRAM_ID).oldest_first();
    Ok(Pipeline::builder()
        .datasource(crawl)
        .instruction(MemoProgramDecoder, Memos)
        .build()?
        .run()
        .await?)
}
