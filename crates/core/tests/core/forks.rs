//! Who hears of a fork.

use std::sync::mpsc::{Receiver, Sender, channel};

use carbon_core::{
    block::{Block, Chain, Lineage},
    error::CarbonResult,
    pipeline::{Pipeline, PipelineBuilder, PipelineRegistry},
    processor::Processor,
};
use carbon_test_utils::{ScriptedBlocks, block_details, block_id};

/// A processor of anything, which passes on the last kept slot of each fork.
struct Listener(Sender<u64>);

impl<T: Sync> Processor<T> for Listener {
    async fn process(&mut self, _: &T) -> CarbonResult<()> {
        Ok(())
    }

    async fn rollback(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.0.send(last_kept_slot).unwrap();
        Ok(())
    }
}

fn listener() -> (Listener, Receiver<u64>) {
    let (sender, heard) = channel();
    (Listener(sender), heard)
}

/// Block 3 takes the place of block 2.
fn forked() -> PipelineBuilder {
    let block = |(slot, parent)| {
        let lineage = Lineage::new(block_id(slot, 0), block_id(parent, 0), 1);
        Block::linked(lineage, vec![block_details(slot)])
    };
    let script = [(1, 0), (2, 1), (3, 1)].map(block);
    Pipeline::builder().datasource(ScriptedBlocks::new(Chain::FromSlot(1), [script.into()]))
}

#[tokio::test]
async fn a_failure_route_does() {
    let (route, heard) = listener();
    crate::run(forked().on_failure(route)).await.unwrap();
    assert_eq!(Vec::from_iter(heard.try_iter()), [1]);
}

#[tokio::test]
async fn so_do_pipelines_behind_a_chain_of_links() {
    let (processor, heard) = listener();
    let (last, to_last) = Pipeline::builder().block_details(processor).build_with_feeder().unwrap();
    let middle = Pipeline::builder().on_failure(to_last.into_link());
    let (middle, to_middle) = middle.build_with_feeder().unwrap();
    let mut registry = PipelineRegistry::new();
    registry.register("first", forked().updates(to_middle.into_link()).build().unwrap()).unwrap();
    registry.register("middle", middle).unwrap();
    registry.register("last", last).unwrap();
    registry.run().await.unwrap();
    assert_eq!(Vec::from_iter(heard.try_iter()), [1]);
}
