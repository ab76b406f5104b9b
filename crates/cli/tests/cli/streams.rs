//! `carbon index --live` on streams that fall short, and on blocks with parts missing.

use std::{fs, iter::repeat_n};

use carbon_core::datasource::TransactionUpdate;
use carbon_store::SqlStore;
use carbon_test_utils::{
    Fault, Invocation, MockNode, Quirk, TestDatabase, key,
    sample::{self, DEX},
    transaction,
};
use solana_account::Account;

use crate::{Project, Running, runs::*};

#[tokio::test(flavor = "multi_thread")]
async fn early_headers_give_a_crawls_tables_with_most_blocks_from_the_stream() {
    const BLOCKS: u64 = 100;
    for quirks in
        [Quirk::RICHAT, Quirk::OLD_YELLOWSTONE, &[Quirk::EarlyHeaders, Quirk::NoBlocksFilter]]
    {
        let project = Project::new();
        let db = TestDatabase::sqlite();
        let node = MockNode::start();
        let stream = MockNode::start();
        stream.set_quirks(quirks);
        let mut running = start(
            &project,
            &index(&node, &db.target(), &format!("--from-slot 1 {}", grpc(&stream))),
        );
        stream
            .requested("geyserSubscribe", 1 + usize::from(quirks.contains(&Quirk::NoBlocksFilter)))
            .await;
        for slot in 1..=BLOCKS {
            // As in life, the node has each block a little later than the stream.
            stream.produce(slot, swaps(slot, slot));
            if slot > 3 {
                node.produce(slot - 3, swaps(slot - 3, slot - 3));
                eventually(&mut running, || {
                    last_slot(&db) >= Some(slot - 3).filter(|it| it % 10 == 0)
                });
            }
        }
        (BLOCKS - 2..=BLOCKS).for_each(|slot| node.produce(slot, swaps(slot, slot)));
        eventually(&mut running, || last_slot(&db) == Some(BLOCKS));
        drop(running);
        let by_rpc = node.requests("getBlock").len() as u64;
        assert!(by_rpc < BLOCKS / 4, "{by_rpc} with {quirks:?}");
        check_against_an_unbroken_run(&project, &node, &db, BLOCKS);
    }
}

/// A run with `--accounts`, on a node that has the pools `a` to `e`, each with the value 1.
struct AccountsRun {
    running: Running,
    project: Project,
    node: MockNode,
    db: TestDatabase,
    slot: u64,
}

impl AccountsRun {
    fn start(prepare: impl FnOnce(&MockNode)) -> Self {
        let project = Project::new();
        write_idl_with_pools(&project);
        let db = TestDatabase::sqlite();
        let node = MockNode::start();
        prepare(&node);
        node.produce_with_writes(1, [], ["a", "b", "c", "d", "e"].map(|name| (key(name), pool(1))));
        let args = index(&node, &db.target(), &format!("--from-slot 1 --accounts {}", grpc(&node)));
        let log = fs::File::create(project.path("log")).unwrap();
        let running = Running(project.command(args.split(' ')).stderr(log).spawn().unwrap());
        let mut this = Self { running, project, node, db, slot: 1 };
        this.grow_until(|this| pools(&this.db) == [1; 5]);
        this
    }

    /// Adds a block with one call of the program for each write.
    fn write(&mut self, writes: &[(&str, Account)]) {
        self.slot += 1;
        let call = |((name, account), index): (&(&str, Account), u64)| {
            let mut update: TransactionUpdate =
                transaction(self.slot, index, [Invocation::new(DEX, []).accounts([key(name)])]);
            update.meta.pre_balances[2] = 1;
            update.meta.post_balances[2] = account.lamports;
            update
        };
        let states = writes.iter().map(|(name, account)| (key(name), account.clone()));
        self.node.produce_with_writes(self.slot, writes.iter().zip(0..).map(call), states);
    }

    fn grow_until(&mut self, mut is_so: impl FnMut(&Self) -> bool) {
        let started = std::time::Instant::now();
        while !is_so(self) {
            assert!(
                self.running.0.try_wait().unwrap().is_none() && started.elapsed().as_secs() < 90,
                "{}",
                self.log()
            );
            self.write(&[]);
            std::thread::sleep(30 * MS);
        }
    }

    fn is_stale(&self) -> bool {
        SqlStore::status(self.db.target()).unwrap().accounts[&DEX.to_string()].stale_up_to.is_some()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.project.path("log")).unwrap()
    }
}

#[test]
fn an_account_leaves_when_it_is_closed_reassigned_or_funded_again_with_no_snapshot() {
    let mut run = AccountsRun::start(|node| node.set_quirks(&[Quirk::ReversedWrites]));
    run.grow_until(|run| run.slot > 30 && !run.is_stale());
    run.node.fail("getProgramAccounts", repeat_n(Fault::Stall, 100));
    let wallet = Account { lamports: 500, ..Account::default() };
    run.write(&[
        ("a", pool(2)),
        ("a", Account::default()),
        ("b", Account { owner: key("other"), ..pool(1) }),
        ("c", wallet),
        ("d", pool(2)),
        ("d", pool(3)),
        ("e", Account::default()),
        ("e", pool(4)),
    ]);
    run.grow_until(|run| pools(&run.db) == [3, 4]);
}

#[test]
fn with_a_stream_that_is_never_live_the_tables_are_called_stale_and_refreshed() {
    let mut run = AccountsRun::start(|node| {
        node.fail("geyserSubscribe", repeat_n(Fault::Stall, 100));
        node.set_quirks(&[Quirk::TooManyAccounts]);
    });
    // A later snapshot that fails does not end the run.
    run.node.fail("getProgramAccountsV2", [Fault::Error(-32010)]);
    run.node.set_account(key("a"), pool(2));
    run.grow_until(|run| run.is_stale() && run.log().contains("account tables are stale"));
    assert!(
        run.project
            .ok(&format!("status --db {}", run.db.target()))
            .contains("stale, with writes missed")
    );
    run.grow_until(|run| pools(&run.db) == [1, 1, 1, 1, 2]);
    assert!(run.log().contains("a snapshot of the accounts failed"), "{}", run.log());
    eventually(&mut run.running, || {
        SqlStore::status(run.db.target()).unwrap().accounts[&DEX.to_string()].stale_up_to.is_none()
    });
}

#[test]
fn a_transaction_that_no_node_has_the_meta_of_is_listed() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = MockNode::start();
    let routed = Invocation::new(key("router"), []).calls(sample::swap("pool", 5, None));
    node.produce(1, [transaction(1, 0, [routed])]);
    node.fail("getBlock", repeat_n(Fault::NoMeta, 100));
    project.ok(&index(&node, &db.target(), "--from-slot 1 --to-slot 1"));
    let tables = contents(&db.target());
    assert_eq!((tables["sample_dex_ix_swap"].len(), tables["carbon_truncated_logs"].len()), (0, 1));
}
