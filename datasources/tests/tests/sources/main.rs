//! Every datasource, against the mock node.

mod archive;
mod blocks;
mod compression;
mod contract;
mod follow;
mod geyser;
mod history;
mod logs;
mod misleading_nodes;
mod misleading_streams;
mod nats;
mod protobuf;
mod providers;
mod real_archives;
mod real_streams;
mod snapshots;
mod solana_client;
mod subscriptions;
mod transport;

use std::time::Duration;

use carbon_core::{
    datasource::{Datasource, DatasourceId, TransactionUpdate, Update},
    error::CarbonResult,
};
use carbon_rpc::{Endpoints, Retry, Rpc, Websocket};
use carbon_test_utils::{Contract, Invocation, MockNode, transaction};
use carbon_yellowstone_grpc_datasource::Geyser;
use solana_pubkey::Pubkey;
use tokio::{sync::mpsc, task::JoinHandle};
use tokio_util::sync::CancellationToken;

const PROGRAM: Pubkey = Contract::PROGRAM;
const MS: Duration = Duration::from_millis(1);
const QUICK: Retry = Retry::new(14, MS, Duration::from_millis(8));
/// Only a source that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

fn endpoints(node: &MockNode) -> Endpoints {
    Endpoints::new(node.url()).retry(QUICK)
}

fn rpc(node: &MockNode) -> Rpc {
    Rpc::new(endpoints(node)).unwrap()
}

fn websocket(node: &MockNode) -> Websocket {
    Websocket::new(node.ws_url()).retry(QUICK)
}

fn geyser(node: &MockNode) -> Geyser {
    Geyser::new(node.grpc_url()).token(MockNode::KEY).retry(QUICK)
}

fn call(slot: u64, index: u64) -> TransactionUpdate {
    transaction(slot, index, [Invocation::new(PROGRAM, slot.to_le_bytes())])
}

/// Adds a block of `calls` transactions at each of `slots`.
fn produce(node: &MockNode, slots: impl IntoIterator<Item = u64>, calls: u64) {
    for slot in slots {
        node.produce(slot, (0..calls).map(|index| call(slot, index)));
    }
}

fn node_of(slots: impl IntoIterator<Item = u64>, calls: u64) -> MockNode {
    let node = MockNode::start();
    produce(&node, slots, calls);
    node
}

/// A source that sends into a channel of one.
struct Running {
    updates: mpsc::Receiver<(Update, DatasourceId)>,
    task: JoinHandle<CarbonResult<()>>,
}

impl Running {
    fn start(source: impl Datasource + 'static) -> Self {
        let (sender, updates) = mpsc::channel(1);
        let (id, token) = (DatasourceId::new_unique(), CancellationToken::new());
        Self { updates, task: tokio::spawn(async move { source.consume(id, sender, token).await }) }
    }

    /// Up to `count` updates, block details aside.
    async fn take(&mut self, count: usize) -> Vec<Update> {
        let mut taken = Vec::new();
        while taken.len() < count
            && let Some((update, _)) =
                tokio::time::timeout(PATIENCE, self.updates.recv()).await.unwrap()
        {
            taken.extend(Some(update).filter(|it| !matches!(it, Update::BlockDetails(_))));
        }
        taken
    }

    async fn slots(&mut self, count: usize) -> Vec<u64> {
        slots(&self.take(count).await)
    }

    /// The rest, and the error if there is one.
    async fn end(mut self) -> (Vec<Update>, Option<String>) {
        (self.take(usize::MAX).await, self.task.await.unwrap().err().map(|it| it.cause_text()))
    }
}

/// Everything from a source that ends well.
async fn all(source: impl Datasource + 'static) -> Vec<Update> {
    let (updates, error) = Running::start(source).end().await;
    assert_eq!(error, None);
    updates
}

/// The slots that a source sends before it fails with all of `expected`, and without the key.
async fn fails(source: impl Datasource + 'static, expected: &[&str]) -> Vec<u64> {
    let (updates, error) = Running::start(source).end().await;
    let error = error.expect("it should fail");
    assert!(
        expected.iter().all(|it| error.contains(it)) && !error.contains(MockNode::KEY),
        "{error}"
    );
    slots(&updates)
}

fn slots(updates: &[Update]) -> Vec<u64> {
    updates.iter().map(Update::slot).collect()
}

/// Each transaction's slot and index.
fn places(updates: &[Update]) -> Vec<(u64, u64)> {
    let place = |update: &Update| match update {
        Update::Transaction(it) => (it.slot, it.index.unwrap()),
        other => panic!("{other:?}"),
    };
    updates.iter().map(place).collect()
}

fn updates_of(node: &MockNode) -> Vec<Update> {
    node.transactions().into_iter().map(|it| Update::Transaction(it.into())).collect()
}
