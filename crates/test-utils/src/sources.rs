//! Datasources that send what a test gives them.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, BlockId, BlockRequest, BlockSource, Chain},
    datasource::{BlockDetails, Datasource, DatasourceId, TransactionUpdate, Update, UpdateType},
    error::{CarbonResult, Error},
    interest::Interest,
};
use tokio::sync::mpsc::Sender;
use tokio_util::sync::CancellationToken;

use crate::key;

/// The id of the block at `slot` on the fork `fork`.
pub fn block_id(slot: u64, fork: u8) -> BlockId {
    BlockId { slot, hash: key(&format!("block {slot} {fork}")).to_bytes().into() }
}

/// The smallest update there is: the details of `slot`, with nothing else known.
pub fn block_details(slot: u64) -> Update {
    Update::BlockDetails(BlockDetails {
        slot,
        block_hash: None,
        previous_block_hash: None,
        rewards: None,
        num_reward_partitions: None,
        block_time: None,
        block_height: None,
    })
}

fn every_type() -> Vec<UpdateType> {
    use UpdateType::{AccountDeletion, AccountUpdate, BlockDetails, Transaction};
    vec![AccountUpdate, Transaction, AccountDeletion, BlockDetails]
}

/// Sends a list of updates, then ends.
#[derive(Debug, Clone)]
pub struct Replay(Vec<Update>);

impl Replay {
    /// A source of `updates`.
    pub fn new(updates: impl IntoIterator<Item = Update>) -> Self {
        Self(updates.into_iter().collect())
    }

    /// A source of `transactions`.
    pub fn transactions(transactions: impl IntoIterator<Item = TransactionUpdate>) -> Self {
        Self::new(transactions.into_iter().map(|update| Update::Transaction(update.into())))
    }
}

#[async_trait]
impl Datasource for Replay {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        _: CancellationToken,
    ) -> CarbonResult<()> {
        for update in &self.0 {
            let sent = sender.send((update.clone(), id.clone())).await;
            sent.map_err(|closed| Error::Custom(closed.to_string()))?;
        }
        Ok(())
    }

    fn update_types(&self) -> Vec<UpdateType> {
        every_type()
    }
}

/// A block source that plays one script each time that it is opened, and the last one from then on.
#[derive(Debug, Clone)]
pub struct ScriptedBlocks {
    chain: Chain,
    defaults: Interest,
    scripts: Arc<Mutex<VecDeque<Vec<Block>>>>,
    requests: Arc<Mutex<Vec<BlockRequest>>>,
}

impl ScriptedBlocks {
    /// A source of these scripts. It sends each whole, whatever it is asked for.
    pub fn new(chain: Chain, scripts: impl IntoIterator<Item = Vec<Block>>) -> Self {
        let scripts = Arc::new(Mutex::new(scripts.into_iter().collect()));
        Self { chain, defaults: Interest::all(), scripts, requests: Arc::default() }
    }

    /// Sets what [`BlockSource::defaults`] returns.
    #[must_use]
    pub fn with_defaults(self, defaults: Interest) -> Self {
        Self { defaults, ..self }
    }

    /// What this source and its clones have been asked for.
    pub fn requests(&self) -> Vec<BlockRequest> {
        self.requests.lock().expect("no holder panics").clone()
    }

    fn next_script(&self, request: BlockRequest) -> Vec<Block> {
        self.requests.lock().expect("no holder panics").push(request);
        let mut scripts = self.scripts.lock().expect("no holder panics");
        if scripts.len() > 1 { scripts.pop_front() } else { scripts.front().cloned() }
            .unwrap_or_default()
    }
}

#[async_trait]
impl BlockSource for ScriptedBlocks {
    async fn stream(&self, request: BlockRequest, sender: Sender<Block>) -> CarbonResult<()> {
        for block in self.next_script(request) {
            sender.send(block).await.map_err(|closed| Error::Custom(closed.to_string()))?;
        }
        Ok(())
    }

    fn chain(&self) -> Chain {
        self.chain
    }

    fn defaults(&self) -> Interest {
        self.defaults.clone()
    }
}

#[async_trait]
impl Datasource for ScriptedBlocks {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        token: CancellationToken,
    ) -> CarbonResult<()> {
        let blocks = self.next_script(BlockRequest::new(self.defaults()));
        Replay::new(blocks.into_iter().flat_map(Block::into_updates))
            .consume(id, sender, token)
            .await
    }

    fn update_types(&self) -> Vec<UpdateType> {
        every_type()
    }

    fn block_source(&self) -> Option<Arc<dyn BlockSource>> {
        Some(Arc::new(self.clone()))
    }
}
