//! The names of tables and columns.

use carbon_idl::{Decoder, model::Program};
use carbon_test_utils::{Invocation, key, sample::DEX, transaction};
use serde_json::json;

use crate::{Database, call, decoder, idl};

fn columns(db: &Database, table: &str) -> String {
    db.query(&format!("SELECT name FROM pragma_table_info('{table}') WHERE cid >= 9"))
}

#[tokio::test]
async fn clashing_and_hostile_names_get_distinct_safe_columns() {
    let (db, long) = (Database::new(), "x".repeat(80));
    let names =
        ["slot", "select", "\"); DROP TABLE t; --", "poolId", "pool_id", "名", "raw_data", &long];
    let idl = idl(&names.map(|name| (name, json!("u8"))), &["fee_payer", "poolId"]);
    db.index(decoder(&idl), [call(1, &[1, 2, 3, 4, 5, 6, 7, 8])]).await;
    let cut = format!("{}_0a1b2c3d", &long[..54]);
    let found = columns(&db, "p_ix_run");
    let cut = found
        .split("; ")
        .find(|name| name.len() == cut.len() && name.starts_with(&cut[..55]))
        .unwrap();
    assert_eq!(
        found,
        format!(
            "slot_arg; select; drop_table_t; pool_id; pool_id_arg; unnamed; raw_data_arg; {cut}; \
             fee_payer_account; pool_id_account; remaining_accounts; raw_data; raw_accounts; call_index"
        )
    );
    assert_eq!(
        db.query(&format!("SELECT slot, slot_arg, pool_id, pool_id_arg, {cut} FROM p_ix_run")),
        "1|1|4|5|8"
    );
}

async fn programs_of_one_name_keep_their_own_tables_across_runs(db: Database) {
    let idl = idl(&[], &[]);
    let other =
        || Decoder::new().with_program(key("other"), Program::from_json(&idl.to_string()).unwrap());
    let others_call = |slot| transaction(slot, 0, [Invocation::new(key("other"), [1])]);
    db.index(decoder(&idl), [call(1, &[])]).await;
    db.index(other(), [others_call(2)]).await;
    db.index(other(), [others_call(3)]).await;
    let theirs =
        db.query(&format!("SELECT name FROM carbon_tables WHERE program = '{}'", key("other")));
    assert_eq!(db.query("SELECT slot FROM p_ix_run"), "1");
    assert_eq!(db.query(&format!("SELECT slot FROM {theirs}")), "2; 3");
}

async fn all_versions_share_a_table(db: Database) {
    let old = idl(&[("amountIn", json!("u8")), ("gone", json!("u8"))], &[]);
    let new = idl(&[("amount_in", json!("u8")), ("added", json!("bool"))], &[]);
    let both =
        decoder(&old).with_program_from(DEX, Program::from_json(&new.to_string()).unwrap(), 2);
    db.index(both, [call(1, &[5, 6]), call(2, &[7, 1])]).await;
    assert_eq!(
        db.query("SELECT amount_in, CAST(added AS INTEGER), gone FROM p_ix_run"),
        "5|null|6; 7|1|null"
    );
}

#[tokio::test]
async fn a_users_tables_and_columns_are_left_alone_and_a_dropped_table_comes_back() {
    let (db, idl) = (Database::new(), idl(&[], &[]));
    db.query("CREATE TABLE p_ix_run (mine)");
    db.index(decoder(&idl), [call(1, &[])]).await;
    assert_eq!(db.query("SELECT count(*) FROM p_ix_run"), "0");

    db.query("DROP TABLE p_ix_run");
    db.query(&format!(
        "DROP TABLE {}",
        db.query("SELECT name FROM carbon_tables WHERE program NOT NULL")
    ));
    db.index(decoder(&idl), [call(1, &[])]).await;
    db.query("ALTER TABLE p_ix_run ADD COLUMN note");
    db.query("UPDATE p_ix_run SET note = 'kept'");
    db.index(decoder(&crate::idl(&[("note", json!("u8"))], &[])), [call(1, &[9])]).await;
    assert_eq!(db.query("SELECT note, note_arg FROM p_ix_run"), "kept|9");
}

carbon_test_utils::in_both_stores!(
    programs_of_one_name_keep_their_own_tables_across_runs,
    all_versions_share_a_table,
);

#[tokio::test]
async fn two_instructions_of_one_idl_that_differ_only_in_spelling_get_a_table_each() {
    let instruction = |name: &str, tag: u8| json!({ "name": name, "discriminator": [tag], "accounts": [], "args": [] });
    let twins = json!({
        "metadata": { "name": "p", "spec": "0.1.0" },
        "instructions": [instruction("re_sign", 8), instruction("resign", 9)],
    });
    let call = |slot, tag| transaction(slot, 0, [Invocation::new(DEX, [tag])]);
    let db = Database::new();
    db.index(decoder(&twins), [call(1, 8), call(2, 9)]).await;
    assert_eq!(db.query("SELECT slot FROM p_ix_re_sign"), "1");
    assert_eq!(db.query("SELECT slot FROM p_ix_resign"), "2");
}
