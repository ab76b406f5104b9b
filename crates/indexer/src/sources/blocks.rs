//! Any source of blocks, as one type.

use std::sync::Arc;

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockRequest, BlockSource, Chain},
    error::CarbonResult,
};
use tokio::sync::mpsc::Sender;

#[derive(Clone)]
pub(crate) struct Blocks(Arc<dyn BlockSource>);

impl Blocks {
    pub(super) fn new(source: impl BlockSource + 'static) -> Self {
        Self(Arc::new(source))
    }
}

#[async_trait]
impl BlockSource for Blocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        self.0.stream(request, sender).await
    }

    fn chain(&self) -> Chain {
        self.0.chain()
    }
}

carbon_core::datasource_of_blocks!(
    Blocks,
    Transaction,
    BlockDetails,
    AccountUpdate,
    AccountDeletion
);
