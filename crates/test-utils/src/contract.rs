//! The promises that every datasource keeps, as one suite.

use std::{sync::Arc, time::Duration};

use carbon_core::{
    datasource::{AccountUpdate, Datasource, DatasourceId, Update},
    error::CarbonResult,
    pipeline::{Pipeline, Signals},
};
use solana_account::Account;
use solana_pubkey::Pubkey;
use tokio::{
    sync::mpsc::{self, Receiver},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use crate::{AnyData, Invocation, MockNode, Quirk, Recorder, key, transaction};

/// Only a source that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

/// Checks a datasource against a [`MockNode`] that holds [`SLOTS`](Self::SLOTS), some skipped, with
/// transactions and accounts of [`PROGRAM`](Self::PROGRAM). The source must:
///
/// - send each once, whole and in order, to a slow receiver, while a tenth of HTTP calls fail;
/// - tag them with its id, and declare their type;
/// - give a pipeline the same;
/// - return when it is cancelled, and when its receiver closes;
/// - fail if the node is dead, without showing the key.
#[derive(Debug, Clone, Default)]
pub struct Contract {
    of_accounts: bool,
    subscription: Option<(&'static str, usize)>,
    newest_first: bool,
    endless: bool,
    offline: bool,
    unexecuted: bool,
    quirks: &'static [Quirk],
}

/// A source at work on a node of its own.
struct Trial {
    _node: MockNode,
    expected: Vec<Update>,
    receiver: Receiver<(Update, DatasourceId)>,
    token: CancellationToken,
    task: JoinHandle<CarbonResult<()>>,
}

impl Contract {
    /// The program that every transaction calls, and that owns every account.
    pub const PROGRAM: Pubkey = Pubkey::new_from_array([7; 32]);
    /// The first and last block.
    pub const SLOTS: std::ops::RangeInclusive<u64> = 10..=40;

    /// For a source of transactions, which ends after the last.
    pub fn transactions() -> Self {
        Self::default()
    }

    /// For a source of accounts, which ends after the last.
    pub fn accounts() -> Self {
        Self { of_accounts: true, ..Self::default() }
    }

    /// The source has no end, and gets only what happens after it has called `subscription`.
    #[must_use]
    pub fn live(self, subscription: &'static str) -> Self {
        self.live_after(subscription, 1)
    }

    /// [`live`](Self::live), for a source that calls it this many times.
    #[must_use]
    pub fn live_after(self, subscription: &'static str, calls: usize) -> Self {
        Self { subscription: Some((subscription, calls)), endless: true, ..self }
    }

    /// The source has no end.
    #[must_use]
    pub fn endless(self) -> Self {
        Self { endless: true, ..self }
    }

    /// The source goes backwards.
    #[must_use]
    pub fn newest_first(self) -> Self {
        Self { newest_first: true, ..self }
    }

    /// The source only copies the node's contents when it is made, so the node cannot fail it.
    #[must_use]
    pub fn offline(self) -> Self {
        Self { offline: true, ..self }
    }

    /// The source sees transactions before they run, so they have no meta.
    #[must_use]
    pub fn unexecuted(self) -> Self {
        Self { unexecuted: true, ..self }
    }

    /// The node has these habits of real servers. Its chain ends with an empty block, since such a
    /// stream shows that a block is whole only by going on.
    #[must_use]
    pub fn with_quirks(self, quirks: &'static [Quirk]) -> Self {
        Self { quirks, ..self }
    }

    /// Runs the suite on sources that `make` gives.
    ///
    /// # Panics
    ///
    /// If a promise is broken.
    pub async fn check<D: Datasource + 'static>(&self, make: impl Fn(&MockNode) -> D) {
        let suite = async {
            tokio::join!(
                self.delivers(&make),
                self.feeds_a_pipeline(&make),
                self.stops(&make),
                self.fails_on_a_dead_node(&make),
            )
        };
        tokio::time::timeout(PATIENCE, suite).await.expect("the source hung");
    }

    async fn delivers<D: Datasource + 'static>(&self, make: &impl Fn(&MockNode) -> D) {
        let Trial { _node, expected, mut receiver, token, task } = self.start(make).await;
        for expected in expected {
            let mut update = loop {
                tokio::time::sleep(Duration::from_millis(1)).await;
                let (update, id) = receiver.recv().await.expect("the source ended early");
                assert_eq!(id, source_id());
                if !matches!(update, Update::BlockDetails(_)) {
                    break update;
                }
            };
            // What a source cannot know it leaves out, but never gets wrong.
            if let (Update::Transaction(got), Update::Transaction(known)) = (&mut update, &expected)
            {
                got.index = got.index.or(known.index);
                got.block_time = got.block_time.or(known.block_time);
                got.block_hash = got.block_hash.or(known.block_hash);
            }
            assert_eq!(update, expected);
        }
        if self.endless {
            token.cancel();
        }
        while let Some((update, _)) = receiver.recv().await {
            assert!(matches!(update, Update::BlockDetails(_)), "one too many: {update:?}");
        }
        task.await.expect("the source panicked").expect("the source failed");
    }

    async fn feeds_a_pipeline<D: Datasource + 'static>(&self, make: &impl Fn(&MockNode) -> D) {
        let (node, seen, token) = (self.node(), Recorder::default(), CancellationToken::new());
        let source = make(&node);
        let kinds = source.update_types();
        let mut pipeline = Pipeline::builder()
            .datasource(source)
            .instruction(AnyData(None), seen.clone())
            .account(AnyData(None), seen.clone())
            .datasource_cancellation_token(token.clone())
            .signals(Signals::Ignore)
            .build()
            .expect("the pipeline is valid");
        let watch = async {
            let expected = self.expect_of(&node).await;
            while self.endless && seen.notes().len() < expected.len() {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            if self.endless {
                token.cancel();
            }
            expected
        };
        let run = async { pipeline.run().await.expect("the run failed") };
        let ((), expected) = tokio::join!(run, watch);
        assert!(kinds.contains(&expected[0].update_type()), "{kinds:?} are not what it sends");
        let path = if self.of_accounts { "" } else { ":0" };
        let notes: Vec<_> =
            expected.iter().map(|update| format!("{}{path}", update.slot())).collect();
        assert_eq!(seen.notes(), notes);
    }

    async fn stops<D: Datasource + 'static>(&self, make: &impl Fn(&MockNode) -> D) {
        let mut cancelled = self.start(make).await;
        cancelled.receiver.recv().await.expect("the source ended early");
        cancelled.token.cancel();
        while cancelled.receiver.recv().await.is_some() {}
        cancelled.task.await.expect("the source panicked").expect("cancelling is no failure");

        let mut closed = self.start(make).await;
        closed.receiver.recv().await.expect("the source ended early");
        drop(closed.receiver);
        // It may or may not call this an error.
        let _ = closed.task.await.expect("the source panicked");
    }

    async fn fails_on_a_dead_node<D: Datasource + 'static>(&self, make: &impl Fn(&MockNode) -> D) {
        if self.offline {
            return;
        }
        let mut node = self.node();
        let source = make(&node);
        node.refuse_connections();
        let (sender, _receiver) = mpsc::channel(1);
        let outcome = source.consume(source_id(), sender, CancellationToken::new()).await;
        let message = outcome.expect_err("a dead node is a failure").to_string();
        assert!(message.contains("127.0.0.1") && !message.contains(MockNode::KEY), "{message}");
    }

    async fn start<D: Datasource + 'static>(&self, make: &impl Fn(&MockNode) -> D) -> Trial {
        let (node, token) = (self.node(), CancellationToken::new());
        let (source, stop, (sender, receiver)) =
            (Arc::new(make(&node)), token.clone(), mpsc::channel(1));
        let task = tokio::spawn(async move { source.consume(source_id(), sender, stop).await });
        Trial { expected: self.expect_of(&node).await, _node: node, receiver, token, task }
    }

    fn node(&self) -> MockNode {
        let node = MockNode::start();
        node.fail_randomly(0.1, 1);
        node.set_quirks(self.quirks);
        if self.subscription.is_none() {
            self.populate(&node);
        }
        node
    }

    fn populate(&self, node: &MockNode) {
        populate(node);
        if !self.quirks.is_empty() && !self.of_accounts {
            node.produce(Self::SLOTS.end() + 1, []);
        }
    }

    /// What the source owes. A live source's node is filled here, once it has subscribed.
    async fn expect_of(&self, node: &MockNode) -> Vec<Update> {
        if let Some((method, count)) = self.subscription {
            node.requested(method, count).await;
            self.populate(node);
        }
        let mut expected: Vec<_> = if self.of_accounts {
            accounts().map(Update::Account).collect()
        } else {
            let mut transactions = node.transactions();
            transactions
                .iter_mut()
                .filter(|_| self.unexecuted)
                .for_each(|it| it.meta = Default::default());
            transactions.into_iter().map(|it| Update::Transaction(it.into())).collect()
        };
        if self.newest_first {
            expected.reverse();
        }
        expected
    }
}

fn source_id() -> DatasourceId {
    DatasourceId::new_named("under test")
}

fn populate(node: &MockNode) {
    for slot in Contract::SLOTS.filter(|slot| slot % 7 > 1) {
        let call = |index| {
            let inner = Invocation::new(Contract::PROGRAM, [slot as u8, index as u8]);
            transaction(slot, index, [inner.accounts([key("pool")]).emits([index as u8])])
        };
        node.produce(slot, (0..slot % 3 + 1).map(call).filter(|_| slot != 20));
    }
    accounts().for_each(|update| node.set_account(update.pubkey, update.account));
}

/// In the order of their addresses, in which a snapshot lists them.
fn accounts() -> impl Iterator<Item = AccountUpdate> {
    (1..=40_u8).map(|number| AccountUpdate {
        pubkey: Pubkey::new_from_array([number; 32]),
        account: Account {
            lamports: number.into(),
            data: vec![number; number.into()],
            owner: Contract::PROGRAM,
            executable: false,
            rent_epoch: u64::MAX,
        },
        slot: *Contract::SLOTS.end(),
        transaction_signature: None,
    })
}
