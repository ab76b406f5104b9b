//! A datasource of your own. This one makes up a block header every 10 ms.

use std::{ops::RangeInclusive, time::Duration};

use async_trait::async_trait;
use carbon_core::{
    datasource::{BlockDetails, Datasource, DatasourceId, Update, UpdateType},
    error::{CarbonResult, Error},
    pipeline::Pipeline,
    processor::Processor,
};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

struct Clock(RangeInclusive<u64>);

#[async_trait]
impl Datasource for Clock {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        stop: CancellationToken,
    ) -> CarbonResult<()> {
        for slot in self.0.clone() {
            // Watch the token wherever you wait for the outside world.
            let Some(details) = stop.run_until_cancelled(fetch(slot)).await else { break };
            // `send` waits while the pipeline is behind. `try_send` would lose the update.
            let sent = sender.send((Update::BlockDetails(details?), id.clone())).await;
            sent.map_err(|_| {
                Error::FailedToConsumeDatasource(format!("slot {slot} was not taken"))
            })?;
        }
        Ok(())
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::BlockDetails]
    }
}

/// An error from here fails the run.
async fn fetch(slot: u64) -> CarbonResult<BlockDetails> {
    tokio::time::sleep(Duration::from_millis(10)).await;
    Ok(BlockDetails {
        slot,
        block_hash: None,
        previous_block_hash: None,
        rewards: None,
        num_reward_partitions: None,
        block_time: None,
        block_height: None,
    })
}

struct Slots;

impl Processor<BlockDetails> for Slots {
    async fn process(&mut self, block: &BlockDetails) -> CarbonResult<()> {
        println!("slot {}", block.slot);
        Ok(())
    }
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    Pipeline::builder().datasource(Clock(1..=3)).block_details(Slots).build()?.run().await
}
