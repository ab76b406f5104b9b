//! Each version of an account, in both stores.

use carbon_core::datasource::Datasource;
use carbon_store::SqlStore;
use carbon_test_utils::{Replay, key};

use crate::{
    Database,
    accounts::{close, run, write, writer},
};

async fn index(db: &Database, source: impl Datasource + 'static, snapshot_at: Option<u64>) {
    let store = SqlStore::new(db.path());
    run(writer(&store).with_history(), store, source, snapshot_at).await;
}

/// `expected` has each version of the account as its slot, its table, and its value or fit.
#[track_caller]
fn check(db: &Database, name: &str, expected: &str) {
    let of = |table: &str| {
        format!(
            "SELECT slot, '{table}', coalesce(CAST(value AS TEXT), fit) FROM p_account_{table}_history WHERE pubkey = '{}'",
            key(name)
        )
    };
    assert_eq!(
        db.query(&format!("{} UNION ALL {} ORDER BY 1, 2", of("pool"), of("vault"))),
        expected
    );
}

async fn each_slot_that_changes_an_account_gives_one_version(db: Database) {
    let writes = [
        write("a", 1, [1, 1]),
        write("a", 2, [1, 7]),
        write("a", 2, [1, 2]),
        write("a", 3, [1, 2]),
        write("a", 4, [2, 4]),
        close("a", 5),
        write("a", 6, [1, 6]),
        write("b", 6, [1, 1]),
    ];
    index(&db, Replay::new(writes), None).await;
    let of_a = "1|pool|1; 2|pool|2; 4|pool|closed; 4|vault|4; 5|vault|closed; 6|pool|6";
    check(&db, "a", of_a);

    // A snapshot finds `a` as it was, and lacks `b`.
    index(&db, Replay::new([write("a", 9, [1, 6])]), Some(9)).await;
    check(&db, "a", of_a);
    check(&db, "b", "6|pool|1; 9|pool|closed");

    // Later commits say more of one slot, and the last leaves it unchanged.
    index(&db, Replay::new([write("a", 10, [2, 8])]), None).await;
    check(&db, "a", &format!("{of_a}; 10|pool|closed; 10|vault|8"));
    index(&db, Replay::new([write("a", 10, [1, 6])]), None).await;
    check(&db, "a", of_a);
}

carbon_test_utils::in_both_stores!(each_slot_that_changes_an_account_gives_one_version);
