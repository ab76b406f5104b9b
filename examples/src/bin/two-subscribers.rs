//! Fetches a range of blocks once, for a pipeline and for a loop of your own.
//!
//! Usage: `two-subscribers RPC_URL FIRST_SLOT LAST_SLOT`

use std::{error::Error, sync::Arc};

use carbon_core::{
    datasource::{BlockDetails, UpdateType},
    error::CarbonResult,
    ingestion::{Event, Ingestion},
    pipeline::Pipeline,
    processor::Processor,
};
use carbon_rpc::{Rpc, RpcBlocks};
use tokio_util::sync::CancellationToken;

struct Headers;

impl Processor<BlockDetails> for Headers {
    async fn process(&mut self, block: &BlockDetails) -> CarbonResult<()> {
        println!("block {}", block.slot);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let [_, url, first, last] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: two-subscribers RPC_URL FIRST_SLOT LAST_SLOT".into());
    };
    let blocks =
        RpcBlocks::new(Rpc::new(url.as_str())?).from_slot(first.parse()?).to_slot(last.parse()?);
    let mut ingestion = Ingestion::new(Arc::new(blocks));

    // Ctrl-C stops the pipeline, and through this token the ingestion.
    let stop = CancellationToken::new();
    let mut pipeline = Pipeline::builder()
        .datasource(ingestion.subscribe())
        .block_details(Headers)
        .datasource_cancellation_token(stop.clone())
        .build()?;

    let (mut subscriber, watermark) = ingestion.subscribe_with_watermark();
    let count = async {
        let mut transactions = 0;
        // Finalized blocks are never undone, so there is no other event.
        while let Some(Event::Block(block)) = subscriber.recv().await? {
            transactions += block
                .updates()
                .iter()
                .filter(|it| it.update_type() == UpdateType::Transaction)
                .count();
            watermark.set(block.slot());
        }
        Ok(transactions)
    };
    let ((), (), transactions) = tokio::try_join!(ingestion.run(stop), pipeline.run(), count)?;
    println!("{transactions} transactions");
    Ok(())
}
