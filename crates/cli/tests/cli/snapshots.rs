//! Account tables that start from a validator's snapshot.

use std::{
    fs::{self, File},
    iter::repeat_n,
    process::Stdio,
};

use carbon_store::SqlStore;
use carbon_test_utils::{
    Fault, Invocation, MockNode, ReplayWindow, TestDatabase,
    archives::{Compression, TestSnapshot},
    key,
    sample::DEX,
    transaction,
};
use solana_account::Account;

use crate::{Project, Running, runs::*};

/// A snapshot of slot 10, and a node that has gone on to slot 30 and lists no accounts.
struct Behind {
    project: Project,
    db: TestDatabase,
    node: MockNode,
    tip: u64,
}

impl Behind {
    fn new() -> Self {
        let project = Project::new();
        write_idl_with_pools(&project);
        let pools = [(key("a"), pool(1)), (key("b"), pool(2)), (key("c"), pool(3))];
        let snapshot = TestSnapshot::new(10, 3).storage(7, pools.clone());
        project.write("full.tar.zst", snapshot.bytes(Compression::Zstd));

        let node = MockNode::start();
        node.fail("getProgramAccounts", repeat_n(Fault::Stall, 100));
        node.produce_with_writes(10, [], pools);
        let mut behind = Self { project, db: TestDatabase::sqlite(), node, tip: 10 };
        behind.write("a", pool(5));
        behind.write("b", Account::default());
        behind.write("d", pool(4));
        (behind.tip..30).for_each(|_| behind.write("c", pool(3)));
        behind
    }

    /// Adds a block whose one transaction leaves `name` as `account`.
    fn write(&mut self, name: &str, account: Account) {
        self.tip += 1;
        let mut update =
            transaction(self.tip, 0, [Invocation::new(DEX, *b"unknown!").accounts([key(name)])]);
        let keys = update.transaction.message.static_account_keys();
        let lamports = |it: &_| if *it == key(name) { account.lamports } else { 1 };
        update.meta.pre_balances = vec![1; keys.len()];
        update.meta.post_balances = keys.iter().map(lamports).collect();
        self.node.produce_with_writes(self.tip, [update], [(key(name), account)]);
    }

    fn follow(&self) -> Running {
        let flags = format!("--accounts --snapshot full.tar.zst {}", grpc(&self.node));
        let args = index(&self.node, &self.db.target(), &flags);
        let log = File::create(self.project.path("log")).unwrap();
        Running(
            self.project
                .command(args.split(' '))
                .stdout(Stdio::null())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    fn grow_until(&mut self, running: &mut Running, is_so: impl Fn(&Self) -> bool) {
        eventually(running, || {
            self.write("c", pool(3));
            is_so(self)
        });
    }

    fn accounts(&self) -> carbon_store::AccountsStatus {
        let status = SqlStore::status(self.db.target()).ok();
        status.and_then(|mut it| it.accounts.remove(&DEX.to_string())).unwrap_or_default()
    }

    fn log(&self) -> String {
        fs::read_to_string(self.project.path("log")).unwrap()
    }
}

#[test]
fn a_snapshot_alone_fills_the_tables_and_its_incremental_one_updates_them() {
    let behind = Behind::new();
    let index = format!("index --idl sample_dex.json --accounts --db {}", behind.db.target());
    behind.project.ok(&format!("{index} --snapshot full.tar.zst"));
    assert_eq!(pools(&behind.db), [1, 2, 3]);

    let changes = [(key("a"), pool(5)), (key("b"), Account { owner: key("other"), ..pool(2) })];
    behind.project.write(
        "later.tar.lz4",
        TestSnapshot::new(20, 3).storage(15, changes).bytes(Compression::Lz4),
    );
    behind.project.ok(&format!("{index} --snapshot later.tar.lz4 --snapshot full.tar.zst"));
    assert_eq!(pools(&behind.db), [3, 5]);

    behind.project.ok(&format!("{index} --snapshot full.tar.zst"));
    assert_eq!(pools(&behind.db), [3, 5]);
    assert_eq!(behind.accounts().snapshot_slot, Some(20));
}

#[test]
fn the_stream_goes_on_from_the_snapshots_slot_and_again_after_a_restart() {
    let mut behind = Behind::new();
    let mut running = behind.follow();
    behind.grow_until(&mut running, |it| it.accounts().snapshot_slot >= Some(30));
    assert_eq!(pools(&behind.db), [3, 4, 5]);
    assert!(!behind.log().contains("account tables"), "{}", behind.log());
    drop(running);

    behind.write("d", pool(6));
    let missed = behind.tip;
    let mut running = behind.follow();
    behind.grow_until(&mut running, |it| it.accounts().snapshot_slot >= Some(missed));
    assert_eq!(pools(&behind.db), [3, 5, 6]);
}

#[test]
fn a_gap_that_the_stream_cannot_replay_is_named() {
    for window in [ReplayWindow::Slots(5), ReplayWindow::SlotsSilently(5), ReplayWindow::Off] {
        let mut behind = Behind::new();
        behind.node.replay_window(window);
        let mut running = behind.follow();
        behind.grow_until(&mut running, |it| it.log().contains("lack the writes of slots 11 to"));
        behind.grow_until(&mut running, |it| it.accounts().stale_up_to >= Some(30));
        assert_eq!(behind.accounts().snapshot_slot, Some(10));
    }
}
