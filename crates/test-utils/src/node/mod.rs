//! A Solana node on loopback, whose chain and faults a test writes.

mod answers;
mod faults;
#[cfg(feature = "grpc")]
pub(crate) mod grpc;
mod handshake;
mod helius;
mod http;
mod ledger;
mod methods;
mod quirks;
mod websocket;

use std::{
    net::{SocketAddr, TcpListener},
    sync::{Arc, Mutex, MutexGuard},
    thread::JoinHandle,
    time::{Duration, Instant},
};

use carbon_core::datasource::TransactionUpdate;
use serde_json::Value;
use solana_account::Account;
use solana_pubkey::Pubkey;
use tokio::{net::TcpSocket, sync::broadcast};
use tokio_util::sync::CancellationToken;

#[cfg(feature = "grpc")]
pub use self::grpc::{ReplayWindow, geyser_transactions};
pub use self::{faults::Fault, quirks::Quirk};
use self::{
    faults::Faults,
    ledger::{Ledger, Produced},
    quirks::Quirks,
};

/// A subscriber that is further behind is cut off, as by a real node.
const MAX_NOTIFICATIONS_WAITING: usize = 4_096;

/// Serves JSON-RPC over HTTP and WebSocket, Helius's methods included, from a thread of its own,
/// until it is dropped.
///
/// ```
/// use carbon_test_utils::{Fault, Invocation, MockNode, key, transaction};
///
/// let node = MockNode::start();
/// node.produce(100, [transaction(100, 0, [Invocation::new(key("program"), *b"hi")])]);
/// node.produce(103, []); // Slots 101 and 102 were skipped.
/// node.fail("getBlock", [Fault::Status(429), Fault::Null]);
/// assert!(node.url().starts_with("http://127.0.0.1:"));
/// ```
#[derive(Debug)]
pub struct MockNode {
    address: SocketAddr,
    shared: Arc<Shared>,
    stop: CancellationToken,
    server: Option<JoinHandle<()>>,
    reservation: Option<TcpSocket>,
}

/// A call or subscription that the node received.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Request {
    /// Its method.
    pub method: String,
    /// Its parameters.
    pub params: Value,
    /// Its HTTP headers, as `name: value`.
    pub headers: Vec<String>,
    /// When it came.
    pub received: Instant,
}

#[derive(Debug)]
struct Shared {
    state: Mutex<State>,
    events: broadcast::Sender<Event>,
}

#[derive(Debug, Default)]
struct State {
    chain_name: String,
    ledger: Ledger,
    faults: Faults,
    quirks: Quirks,
    /// How often `getBlock` has said that the newest block is not indexed yet.
    index_waits: u32,
    requests: Vec<Request>,
    packing: Option<http::Packing>,
    #[cfg(feature = "grpc")]
    grpc: grpc::Settings,
}

/// What open connections are told.
#[derive(Debug, Clone)]
enum Event {
    Block(Arc<Produced>),
    Account(u64, Pubkey, Arc<Account>),
    Disconnect,
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }

    fn announce(&self, event: Event) {
        // No one may be listening.
        let _ = self.events.send(event);
    }
}

impl State {
    /// Notes a request, and says how it is to fail.
    fn receive(&mut self, method: &str, params: &Value, headers: Vec<String>) -> Option<Fault> {
        let (params, received) = (params.clone(), Instant::now());
        self.requests.push(Request { method: method.into(), params, headers, received });
        self.faults.next(method)
    }
}

impl MockNode {
    /// The key that both URLs carry, which no message should repeat.
    pub const KEY: &str = "mock-secret-key";

    /// A node with no blocks, on a free port.
    ///
    /// # Panics
    ///
    /// If loopback cannot be bound.
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let address = listener.local_addr().expect("it is bound");
        let events = broadcast::Sender::new(MAX_NOTIFICATIONS_WAITING);
        let shared = Arc::new(Shared { state: Mutex::default(), events });
        let stop = CancellationToken::new();
        let serving =
            stop.clone().run_until_cancelled_owned(http::serve(listener, Arc::clone(&shared)));
        let server = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.expect("a runtime starts").block_on(serving);
        });
        Self { address, shared, stop, server: Some(server), reservation: None }
    }

    /// Its HTTP URL.
    pub fn url(&self) -> String {
        format!("http://{}/?api-key={}", self.address, Self::KEY)
    }

    /// Its WebSocket URL.
    pub fn ws_url(&self) -> String {
        self.url().replacen("http", "ws", 1)
    }

    /// Adds a block on the tip, and tells subscribers. Any slots between were skipped. Each
    /// transaction's slot, index, time and block hash are set to the block's.
    ///
    /// # Panics
    ///
    /// If `slot` is not above the tip.
    pub fn produce(&self, slot: u64, transactions: impl IntoIterator<Item = TransactionUpdate>) {
        self.produce_with_writes(slot, transactions, []);
    }

    /// [`produce`](Self::produce), with account writes as part of the block.
    pub fn produce_with_writes(
        &self,
        slot: u64,
        transactions: impl IntoIterator<Item = TransactionUpdate>,
        writes: impl IntoIterator<Item = (Pubkey, Account)>,
    ) {
        let writes =
            writes.into_iter().map(|(address, account)| (address, Arc::new(account))).collect();
        let block =
            self.shared.state().ledger.produce(slot, transactions.into_iter().collect(), writes);
        self.shared.announce(Event::Block(block));
    }

    /// Abandons the blocks above `slot`. Those produced next have other hashes.
    pub fn fork_at(&self, slot: u64) {
        self.shared.state().ledger.fork_at(slot);
    }

    /// Holds finality at `slot`. Until this is called, every block is final at once.
    pub fn finalize(&self, slot: u64) {
        self.shared.state().ledger.finalized = Some(slot);
    }

    /// Loses the block of `slot`, which the node then calls skipped although its child names it.
    pub fn lose(&self, slot: u64) {
        self.shared.state().ledger.lost.insert(slot);
    }

    /// Prunes the blocks below `slot`.
    pub fn prune_below(&self, slot: u64) {
        self.shared.state().ledger.first_kept = slot;
    }

    /// Writes an account at the tip, and tells subscribers. One with no lamports is closed.
    pub fn set_account(&self, address: Pubkey, account: Account) {
        let account = Arc::new(account);
        let slot = self.shared.state().ledger.set_account(address, Arc::clone(&account));
        self.shared.announce(Event::Account(slot, address, account));
    }

    /// Answers the next calls of `method` with these faults, one each.
    ///
    /// `connect` stands for WebSocket handshakes, and `blockNotification` for notified blocks.
    /// Over gRPC there are `geyserSubscribe`, `shredSubscribe`, and `grpcMessage` for each message.
    pub fn fail(&self, method: &str, faults: impl IntoIterator<Item = Fault>) {
        self.shared.state().faults.script(method, faults);
    }

    /// Fails this share of HTTP calls, in the ways that a retry cures.
    pub fn fail_randomly(&self, share: f64, seed: u64) {
        self.shared.state().faults.randomize(share, seed);
    }

    /// Gives it these habits of real servers from now on, in place of any earlier ones.
    pub fn set_quirks(&self, quirks: &[Quirk]) {
        self.shared.state().quirks = Quirks::new(quirks);
    }

    /// Gives it another genesis hash than every node has at first.
    pub fn name_chain(&self, name: &str) {
        self.shared.state().chain_name = name.into();
    }

    /// Compresses replies for clients that accept gzip.
    pub fn compress(&self) {
        self.shared.state().packing = Some(http::Packing::Gzip);
    }

    /// Compresses replies for clients that accept zstd.
    pub fn compress_with_zstd(&self) {
        self.shared.state().packing = Some(http::Packing::Zstd);
    }

    /// Drops every open subscription.
    pub fn disconnect(&self) {
        self.shared.announce(Event::Disconnect);
    }

    /// Stops listening, as a dead node. The port stays reserved, so that nothing else answers on it.
    ///
    /// # Panics
    ///
    /// If the port cannot be reserved.
    pub fn refuse_connections(&mut self) {
        self.stop_serving();
        let socket = TcpSocket::new_v4().and_then(|socket| {
            socket.set_reuseaddr(true)?;
            socket.bind(self.address).map(|()| socket)
        });
        self.reservation = Some(socket.expect("the port was just freed"));
    }

    fn stop_serving(&mut self) {
        self.stop.cancel();
        // The thread has reported its own panic.
        let _ = self.server.take().map(JoinHandle::join);
    }

    /// The transactions of the chain, oldest first.
    pub fn transactions(&self) -> Vec<TransactionUpdate> {
        let state = self.shared.state();
        state.ledger.blocks.values().flat_map(|block| block.transactions.clone()).collect()
    }

    /// The requests for `method` so far.
    pub fn requests(&self, method: &str) -> Vec<Request> {
        self.shared.state().requests.iter().filter(|it| it.method == method).cloned().collect()
    }

    /// Waits until there have been `count` requests for `method`. A subscription is live by then.
    pub async fn requested(&self, method: &str, count: usize) {
        while self.requests(method).len() < count {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }
}

impl Drop for MockNode {
    fn drop(&mut self) {
        self.stop_serving();
    }
}
