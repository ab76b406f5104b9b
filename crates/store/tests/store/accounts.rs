//! Account tables, in both stores.

use carbon_core::{
    datasource::{AccountUpdate, Datasource, Update},
    pipeline::Pipeline,
};
use carbon_store::{AccountWriter, SqlStore};
use carbon_test_utils::{Invocation, Replay, key, sample::DEX, transaction};
use serde_json::json;
use solana_account::Account;

use crate::{Database, contract::blocks, decoder};

/// The first byte is 1 for a pool and 2 for a vault, and the second is the value.
fn write(name: &str, slot: u64, data: [u8; 2]) -> Update {
    let account =
        Account { lamports: u64::MAX, data: data.into(), owner: DEX, ..Account::default() };
    Update::Account(AccountUpdate { pubkey: key(name), account, slot, transaction_signature: None })
}

fn close(name: &str, slot: u64) -> Update {
    let mut update = transaction(slot, 0, [Invocation::new(DEX, []).accounts([key(name)])]);
    update.meta.pre_balances[2] = 1;
    Update::Transaction(update.into())
}

async fn index(db: &Database, source: impl Datasource + 'static, snapshot_at: Option<u64>) {
    let ty = |name| json!({ "name": name, "type": { "kind": "struct", "fields": [{ "name": "value", "type": "u8" }] } });
    let idl = json!({
        "metadata": { "name": "p", "spec": "0.1.0" },
        "instructions": [],
        "accounts": [{ "name": "Pool", "discriminator": [1] }, { "name": "Vault", "discriminator": [2] }],
        "types": [ty("Pool"), ty("Vault")],
    });
    let store = SqlStore::new(db.path());
    let accounts = AccountWriter::new(decoder(&idl), store.writer());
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

carbon_test_utils::in_both_stores!(
    a_late_snapshot_replaces_no_newer_write_revives_no_close_and_closes_what_it_lacks,
    a_lost_fork_restores_changed_closed_and_retyped_accounts,
);
