//! Prints each memo once, from whichever of two providers has it first.
//!
//! Usage: `FIRST_URL=… FIRST_TOKEN=… SECOND_URL=… SECOND_TOKEN=… two-providers`

use std::{env, error::Error, time::Duration};

use carbon_core::{
    datasource::DatasourceId, error::CarbonResult, filter::DeduplicationFilter,
    instruction::InstructionProcessorInputType, pipeline::Pipeline, processor::Processor,
};
use carbon_memo_program_decoder::{
    MemoProgramDecoder, PROGRAM_ID, instructions::MemoProgramInstruction,
};
use carbon_yellowstone_grpc_datasource::{Geyser, GeyserUpdates};

type Call<'a> = InstructionProcessorInputType<'a, MemoProgramInstruction>;

struct Memos;

impl Processor<Call<'_>> for Memos {
    async fn process(&mut self, input: &Call<'_>) -> CarbonResult<()> {
        let MemoProgramInstruction::AddMemo { data, .. } = input.decoded_instruction;
        println!("{:?}", data.memo);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let mut builder = Pipeline::builder();
    for name in ["FIRST", "SECOND"] {
        let setting =
            |part| env::var(format!("{name}_{part}")).map_err(|_| format!("set {name}_{part}"));
        let endpoint = Geyser::new(setting("URL")?).token(setting("TOKEN")?);
        let memos = GeyserUpdates::new(endpoint).transactions_of([PROGRAM_ID]);
        builder = builder.datasource_with_id(memos, DatasourceId::new_named(name));
    }
    // It must remember for longer than one provider can be behind, a replay included.
    let once = DeduplicationFilter::new(Duration::from_secs(600));
    Ok(builder
        .instruction_with_filters(MemoProgramDecoder, Memos, vec![Box::new(once)])
        .build()?
        .run()
        .await?)
}
