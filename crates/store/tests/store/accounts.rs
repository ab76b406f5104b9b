//! Account tables, in both stores.

use std::collections::BTreeSet;

use carbon_core::{
    datasource::{AccountUpdate, Datasource, TransactionUpdate, Update},
    pipeline::Pipeline,
    store::{Progress, Store},
};
use carbon_store::{AccountWriter, SqlStore};
use carbon_test_utils::{Invocation, Replay, key, sample::DEX, transaction};
use serde_json::json;
use solana_account::Account;

use crate::{Database, contract::blocks, decoder};

/// The first byte is 1 for a pool and 2 for a vault, and the second is the value.
pub(crate) fn write(name: &str, slot: u64, data: [u8; 2]) -> Update {
    let account =
        Account { lamports: u64::MAX, data: data.into(), owner: DEX, ..Account::default() };
    Update::Account(AccountUpdate { pubkey: key(name), account, slot, transaction_signature: None })
}

pub(crate) fn close(name: &str, slot: u64) -> Update {
    let mut update = transaction(slot, 0, [Invocation::new(DEX, []).accounts([key(name)])]);
    update.meta.pre_balances[2] = 1;
    Update::Transaction(update.into())
}

pub(crate) fn writer(store: &SqlStore) -> AccountWriter {
    let ty = |name| json!({ "name": name, "type": { "kind": "struct", "fields": [{ "name": "value", "type": "u8" }] } });
    let idl = json!({
        "metadata": { "name": "p", "spec": "0.1.0" },
        "instructions": [],
        "accounts": [{ "name": "Pool", "discriminator": [1] }, { "name": "Vault", "discriminator": [2] }],
        "types": [ty("Pool"), ty("Vault")],
    });
    AccountWriter::new(decoder(&idl), store.writer())
}

async fn index(db: &Database, source: impl Datasource + 'static, snapshot_at: Option<u64>) {
    let store = SqlStore::new(db.path());
    run(writer(&store), store, source, snapshot_at).await;
}

/// With `snapshot_at`, what `source` gives is a whole snapshot of that slot.
pub(crate) async fn run(
    accounts: AccountWriter,
    store: SqlStore,
    source: impl Datasource + 'static,
    snapshot_at: Option<u64>,
) {
    let mut pipeline =
        accounts.add_pipes(Pipeline::builder().datasource(source)).store(store).build().unwrap();
    pipeline.run().await.unwrap();
    if let Some(slot) = snapshot_at {
        accounts.snapshot_ended(&DEX, slot);
        pipeline.datasources.clear();
        pipeline.run().await.unwrap();
    }
}

#[track_caller]
fn check(db: &Database, expected: &str) {
    let all = "SELECT pubkey, 'pool', value, slot FROM p_account_pool UNION ALL SELECT pubkey, 'vault', value, slot FROM p_account_vault
        UNION ALL SELECT pubkey, reason, 0, slot FROM carbon_undecoded_accounts";
    let named = ["a", "b", "c", "d"]
        .iter()
        .fold(db.query(all), |text, name| text.replace(&key(name).to_string(), name));
    let mut rows: Vec<_> = named.split("; ").collect();
    rows.sort_unstable();
    assert_eq!(rows.join(" "), expected);
}

async fn a_late_snapshot_replaces_no_newer_write_revives_no_close_and_closes_what_it_lacks(
    db: Database,
) {
    index(&db, Replay::new([write("a", 9, [1, 9]), close("b", 9), write("c", 2, [2, 2])]), None)
        .await;
    check(&db, "a|pool|9|9 c|vault|2|2");
    index(&db, Replay::new(["a", "b", "d"].map(|name| write(name, 5, [1, 5]))), Some(5)).await;
    check(&db, "a|pool|9|9 d|pool|5|5");

    let older_then_newer = [
        write("c", 4, [2, 4]),
        write("unknown", 4, [1, 4]),
        write("d", 7, [9, 9]),
        write("d", 6, [1, 6]),
    ];
    index(&db, Replay::new(older_then_newer), None).await;
    check(&db, "a|pool|9|9 d|unknown_discriminator|0|7");
    // Closed and made again within slot 9, in one commit or in two.
    index(&db, Replay::new([close("a", 9), write("b", 9, [1, 8]), close("b", 9)]), None).await;
    check(&db, "a|pool|9|9 b|pool|8|9 d|unknown_discriminator|0|7");
    assert!(SqlStore::status(db.path()).unwrap().loose_slots.iter().all(|run| run.first_slot == 9));
}

async fn a_lost_fork_restores_changed_closed_and_retyped_accounts(db: Database) {
    let updates = |slot| match slot {
        1 => ["a", "b", "c"].map(|name| write(name, 1, [1, 1])).into(),
        2 => vec![write("a", 2, [1, 2])],
        3 => {
            vec![write("a", 3, [1, 3]), close("b", 3), write("c", 3, [2, 3]), write("d", 3, [1, 3])]
        }
        4 => vec![close("a", 4), write("b", 4, [2, 4])],
        _ => Vec::new(),
    };
    index(&db, blocks(&[(1, 0, 1), (2, 1, 1), (3, 2, 1), (4, 3, 1)], updates), None).await;
    check(&db, "b|vault|4|4 c|vault|3|3 d|pool|3|3");
    index(&db, blocks(&[(2, 1, 1), (5, 2, 1)], updates), None).await;
    check(&db, "a|pool|2|2 b|pool|1|1 c|pool|1|1");
    assert_eq!(db.query("SELECT DISTINCT lamports FROM p_account_pool"), u64::MAX.to_string());

    index(&db, Replay::new([write("b", 6, [1, 6])]), Some(6)).await;
    index(&db, blocks(&[(7, 1, 7)], updates), None).await;
    check(&db, "b|pool|6|6");
}

async fn a_deletion_closes_an_account_and_widens_no_subscription(db: Database) {
    let updates = |slot| match slot {
        1 => vec![write("a", 1, [1, 1]), write("b", 1, [1, 1])],
        _ => {
            let account = Account::default();
            let gone =
                AccountUpdate { pubkey: key("a"), account, slot, transaction_signature: None };
            vec![gone.into_update()]
        }
    };
    let source = blocks(&[(1, 0, 1), (2, 1, 2)], updates);
    index(&db, source.clone(), None).await;
    check(&db, "b|pool|1|1");
    assert_eq!(source.requests()[0].interest.owners(), Some(&[DEX].into()));
}

async fn a_fork_during_a_snapshot_closes_no_open_account(db: Database) {
    let updates = |slot| match slot {
        1 => vec![write("a", 1, [1, 1])],
        3 => vec![write("a", 3, [1, 3])],
        // The snapshot of slot 2 arrives here, and is older than the write of slot 3.
        4 => vec![write("a", 2, [1, 1])],
        _ => Vec::new(),
    };
    index(&db, blocks(&[(1, 0, 1), (2, 1, 2), (3, 2, 2)], updates), None).await;
    let forked = blocks(&[(3, 2, 2), (4, 3, 2), (5, 2, 2)], updates);
    let store = SqlStore::new(db.path());
    let accounts = writer(&store);
    let builder = accounts.add_pipes(Pipeline::builder().datasource(forked));
    crate::run(builder.store(store.clone())).await.unwrap();
    accounts.snapshot_ended(&DEX, 2);
    store.clone().commit(&Progress::default()).await.unwrap();
    check(&db, "a|pool|1|1");
}

async fn a_snapshot_ends_the_record_of_older_closes(db: Database) {
    let updates = [write("a", 1, [1, 1]), write("b", 1, [1, 1]), close("c", 2), close("d", 9)];
    index(&db, Replay::new(updates), None).await;
    index(&db, Replay::new([write("a", 5, [1, 5])]), Some(5)).await;
    assert_eq!(db.query("SELECT slot FROM carbon_accounts ORDER BY slot"), "5; 9");

    let late = [write("b", 4, [1, 4]), write("c", 1, [1, 1]), write("d", 8, [1, 8])];
    index(&db, Replay::new(late), None).await;
    check(&db, "a|pool|5|5");
}

/// Transaction `index` of slot 2, which could write the account, and empties it or not.
fn touch(name: &str, index: u64, empties: bool) -> TransactionUpdate {
    let mut update = transaction(2, index, [Invocation::new(DEX, []).accounts([key(name)])]);
    update.meta.pre_balances[2] = 1;
    update.meta.post_balances[2] = (!empties).into();
    update
}

fn write_by(transaction: &TransactionUpdate, name: &str, value: u8) -> Update {
    let Update::Account(update) = write(name, 2, [1, value]) else { unreachable!() };
    Update::Account(AccountUpdate { transaction_signature: Some(transaction.signature), ..update })
}

async fn of_a_write_and_a_close_in_one_slot_the_later_on_chain_wins(db: Database) {
    let written_then_closed = [touch("a", 0, false), touch("a", 1, true)];
    let closed_then_made = [touch("b", 2, true), touch("b", 3, false)];
    for writes_come_first in [false, true] {
        let mut updates =
            vec![write_by(&written_then_closed[0], "a", 1), write_by(&closed_then_made[1], "b", 2)];
        let transactions = written_then_closed.iter().chain(&closed_then_made);
        updates.extend(transactions.map(|it| Update::Transaction(it.clone().into())));
        if !writes_come_first {
            updates.rotate_left(2);
        }
        let block = |_| updates.clone();
        index(&db, blocks(&[(2, 0, 2)], block), None).await;
        check(&db, "b|pool|2|2");
        db.execute(
            "DELETE FROM carbon_cursors; DELETE FROM carbon_accounts; DELETE FROM p_account_pool",
        );
    }
}

async fn a_stored_account_is_in_doubt_if_its_last_transaction_came_with_no_write(db: Database) {
    index(&db, Replay::new(["a", "b", "c"].map(|name| write(name, 1, [1, 1]))), None).await;
    let transactions = [
        touch("a", 0, false),
        touch("b", 1, false),
        touch("c", 2, false),
        touch("c", 3, false),
        touch("d", 4, false),
    ];
    let mut updates: Vec<_> =
        transactions.iter().map(|it| Update::Transaction(it.clone().into())).collect();
    updates.extend([write_by(&transactions[0], "a", 2), write_by(&transactions[2], "c", 2)]);

    let store = SqlStore::new(db.path());
    let accounts = writer(&store);
    let doubts = accounts.doubts();
    let builder = Pipeline::builder().datasource(blocks(&[(2, 0, 2)], |_| updates.clone()));
    crate::run(accounts.add_pipes(builder).store(store)).await.unwrap();
    assert_eq!(doubts.take_up_to(1), []);
    assert_eq!(BTreeSet::from_iter(doubts.take_up_to(2)), [key("b"), key("c")].into());
    assert!(doubts.is_empty());
}

async fn the_tables_are_stale_from_a_missed_write_until_a_snapshot_covers_it(db: Database) {
    let mut store = SqlStore::new(db.path());
    let accounts = writer(&store);
    store.open(None).await.unwrap();
    let mut stale_up_to = async || {
        store.commit(&Progress::default()).await.unwrap();
        SqlStore::status(db.path()).unwrap().accounts[&DEX.to_string()].stale_up_to
    };
    accounts.writes_missed(7);
    assert_eq!(stale_up_to().await, Some(7));
    accounts.snapshot_ended(&DEX, 6);
    assert_eq!(stale_up_to().await, Some(7));
    accounts.snapshot_ended(&DEX, 9);
    assert_eq!(stale_up_to().await, None);
    accounts.writes_missed(9);
    assert_eq!(stale_up_to().await, None);
}

carbon_test_utils::in_both_stores!(
    of_a_write_and_a_close_in_one_slot_the_later_on_chain_wins,
    a_stored_account_is_in_doubt_if_its_last_transaction_came_with_no_write,
    the_tables_are_stale_from_a_missed_write_until_a_snapshot_covers_it,
    a_deletion_closes_an_account_and_widens_no_subscription,
    a_fork_during_a_snapshot_closes_no_open_account,
    a_snapshot_ends_the_record_of_older_closes,
    a_late_snapshot_replaces_no_newer_write_revives_no_close_and_closes_what_it_lacks,
    a_lost_fork_restores_changed_closed_and_retyped_accounts,
);
