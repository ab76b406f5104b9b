//! Long runs of `carbon` on a growing chain, and what they leave.

use std::{
    collections::BTreeMap,
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    thread::sleep,
    time::{Duration, Instant},
};

use carbon_core::{
    datasource::{TransactionUpdate, Update},
    interest::{Interest, Wanted},
};
use carbon_rpc::reader::Reply;
use carbon_store::{
    Cell, SqlStore,
    reader::{Reader, Select},
};
use carbon_test_utils::{
    Invocation, MockNode, ReplayWindow, TestDatabase, key, real_data,
    sample::{self, DEX},
    transaction,
};
use serde_json::json;
use solana_account::Account;

use crate::{Project, Running};

pub(crate) const MS: Duration = Duration::from_millis(1);

pub(crate) fn contents(database: &str) -> BTreeMap<String, Vec<Vec<Cell>>> {
    let reader = Reader::new(database, Duration::from_secs(60));
    let tables = reader.tables().unwrap_or_default().into_iter().map(Arc::new);
    tables
        .map(|table| {
            (table.name.clone(), reader.select(&Select::new(table, 1 << 20)).unwrap().rows)
        })
        .collect()
}

pub(crate) fn swaps(slot: u64, amount: u64) -> Vec<TransactionUpdate> {
    let calls = [
        sample::swap("pool", amount, Some(1)),
        Invocation::new(DEX, *b"unknown!"),
        Invocation::new(key("other"), [1]),
    ];
    (0..).zip(calls).map(|(index, call)| transaction(slot, amount * 3 + index, [call])).collect()
}

/// Gives the sample's IDL the account `Pool`, which [`pool`] makes.
pub(crate) fn write_idl_with_pools(project: &Project) {
    project.write("sample_dex.json", idl_with_pools("value"));
}

/// The sample's IDL, with an account `Pool` whose one field is a `u8`.
pub(crate) fn idl_with_pools(field: &str) -> String {
    let mut idl = sample::idl();
    idl["accounts"] = json!([{ "name": "Pool", "discriminator": [1] }]);
    let fields = json!([{ "name": field, "type": "u8" }]);
    let pool = json!({ "name": "Pool", "type": { "kind": "struct", "fields": fields } });
    idl["types"].as_array_mut().unwrap().push(pool);
    idl.to_string()
}

pub(crate) fn pool(value: u8) -> Account {
    Account { lamports: 1, data: vec![1, value], owner: DEX, ..Account::default() }
}

/// Each stored pool's value, in ascending order.
pub(crate) fn pools(db: &TestDatabase) -> Vec<i64> {
    let rows = contents(&db.target()).remove("sample_dex_account_pool").unwrap_or_default();
    let value = |row: &Vec<Cell>| match row.last() {
        Some(&Cell::Integer(value)) => value,
        other => panic!("{other:?}"),
    };
    let mut values: Vec<_> = rows.iter().map(value).collect();
    values.sort_unstable();
    values
}

pub(crate) fn index(node: &MockNode, db: &str, flags: &str) -> String {
    format!("index --idl sample_dex.json --source {} --db {db} {flags}", node.url())
}

pub(crate) fn grpc(node: &MockNode) -> String {
    format!("--live {} --live-token {}", node.grpc_url().replace("http", "grpc"), MockNode::KEY)
}

pub(crate) fn start(project: &Project, args: &str) -> Running {
    Running(
        project
            .command(args.split(' '))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    )
}

pub(crate) fn signal(running: &Running, name: &str) {
    let sent =
        Command::new("sh").args(["-c", &format!("kill -{name} {}", running.0.id())]).status();
    assert!(sent.unwrap().success());
}

#[track_caller]
pub(crate) fn eventually(running: &mut Running, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(
            running.0.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(90)
        );
        sleep(30 * MS);
    }
}

pub(crate) fn last_slot(db: &TestDatabase) -> Option<u64> {
    SqlStore::new(db.target()).cursors().ok()?.first().map(|cursor| cursor.last_slot)
}

/// Compares with one run over the finished chain, into a new database of the same kind.
pub(crate) fn check_against_an_unbroken_run(
    project: &Project,
    node: &MockNode,
    db: &TestDatabase,
    last: u64,
) {
    let clean =
        if db.target().contains("://") { TestDatabase::postgres() } else { TestDatabase::sqlite() };
    node.finalize(last);
    project.ok(&index(node, &clean.target(), &format!("--from-slot 1 --to-slot {last}")));
    let expected = contents(&clean.target());
    assert_eq!(expected["sample_dex_ix_swap"].len() * 3, node.transactions().len());
    assert!(contents(&db.target()) == expected);
}

/// A chain that skips slots, and often abandons its last blocks.
pub(crate) struct Chain {
    pub(crate) node: MockNode,
    pub(crate) random: fastrand::Rng,
    slots: Vec<u64>,
    blocks: u64,
}

impl Chain {
    pub(crate) fn new() -> Self {
        let node = MockNode::start();
        node.fail_randomly(0.05, 1);
        node.replay_window(ReplayWindow::Slots(6));
        node.finalize(0);
        Self { node, random: fastrand::Rng::with_seed(1), slots: vec![0], blocks: 0 }
    }

    pub(crate) fn grow(&mut self, blocks: usize) -> u64 {
        for _ in 0..blocks {
            let slot = self.slots[self.slots.len() - 1] + self.random.u64(1..=2);
            if self.slots.len() > 8 && self.random.u8(..8) == 0 {
                self.slots.truncate(self.slots.len() - self.random.usize(1..=2));
                self.node.fork_at(self.slots[self.slots.len() - 1]);
            }
            self.blocks += 1;
            self.node.produce(slot, swaps(slot, self.blocks));
            self.slots.push(slot);
            // Blocks that are long past stay final, whatever is abandoned later.
            if self.slots.len().is_multiple_of(8) {
                self.node.finalize(self.slots[self.slots.len().saturating_sub(16)]);
            }
            sleep(15 * MS);
        }
        self.slots[self.slots.len() - 1]
    }
}

/// Every transaction of the real block whose file is `NAME.json`.
pub(crate) fn real_transactions(name: &str) -> Vec<TransactionUpdate> {
    transactions_in(&real_data::path(&format!("blocks/{name}.json")))
}

/// Every transaction of a block's file, with votes and failed ones.
pub(crate) fn transactions_in(block: &Path) -> Vec<TransactionUpdate> {
    let everything = Interest::all().with_failed(Wanted::Yes).with_votes(Wanted::Yes);
    let updates = Reply::parse(&fs::read(block).unwrap()).unwrap().updates(1, &everything);
    let transaction = |update| if let Update::Transaction(it) = update { Some(*it) } else { None };
    updates.unwrap().into_iter().filter_map(transaction).collect()
}
