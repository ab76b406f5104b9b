//! What rows hold, and what indexing again does to them.

use carbon_store::SqliteStore;
use carbon_test_utils::{Invocation, key, sample, transaction};
use serde_json::json;

use crate::{Database, call, decoder, idl};

async fn two_swaps_under_one_router_are_two_rows_and_each_trade_counts_once(db: Database) {
    let swap = sample::swap("pool", 500, Some(1));
    let routed = Invocation::new(key("router"), []).calls(swap.clone()).calls(swap);
    db.index(decoder(&sample::idl()), [transaction(7, 3, [routed])]).await;
    let columns = "slot, path, ordinal, tx_index, CAST(failed AS INTEGER), fit, amount_in, remaining_accounts, raw_data";
    assert_eq!(
        db.query(&format!("SELECT {columns} FROM sample_dex_ix_swap")),
        "7|0.0|0|3|0|exact|500|[]|null; 7|0.1|0|3|0|exact|500|[]|null"
    );
    assert_eq!(
        db.query("SELECT DISTINCT pool, fee_payer FROM sample_dex_ix_swap"),
        format!("{}|{}", key("pool"), key("payer"))
    );
    assert_eq!(
        db.query("SELECT via, count(*) FROM sample_dex_event_trade GROUP BY via ORDER BY via"),
        "cpi|2; log|2"
    );
    assert_eq!(
        db.query("SELECT count(*), sum(amount_in) FROM sample_dex_event_trade_once"),
        "2|1000"
    );
}

#[tokio::test]
async fn no_integer_loses_a_digit_and_unsigned_ones_sort() {
    let db = Database::new();
    let values =
        [(u64::MAX, u128::MAX, i128::MIN), (1 << 63, 1 << 64, -1), (u64::MAX >> 1, 9, i128::MAX)];
    let body = |(a, b, c): (u64, u128, i128)| {
        [&a.to_le_bytes()[..], &b.to_le_bytes(), &c.to_le_bytes()].concat()
    };
    let idl = idl(&[("a", json!("u64")), ("b", json!("u128")), ("c", json!("i128"))], &[]);
    db.index(decoder(&idl), (1..).zip(values).map(|(slot, value)| call(slot, &body(value)))).await;

    let sorted =
        |order: &str| db.query(&format!("SELECT {} FROM p_ix_run ORDER BY {order}", &order[..1]));
    assert_eq!(sorted("a"), "9223372036854775807; 09223372036854775808; 18446744073709551615");
    assert_eq!(sorted("b"), format!("9; {:039}; {}", 1_u128 << 64, u128::MAX));
    assert_eq!(sorted("c + 0.0"), format!("{}; -1; {}", i128::MIN, i128::MAX));
}

#[tokio::test]
async fn on_chain_text_stays_text() {
    let (db, name) = (Database::new(), "a\0b'); DROP TABLE sample_dex_ix_swap; --\"<b>");
    db.index(
        decoder(&sample::idl()),
        [transaction(1, 0, [sample::create_pool(name), sample::create_pool("next")])],
    )
    .await;
    assert_eq!(db.query("SELECT name FROM sample_dex_ix_create_pool"), format!("{name}; next"));
    assert_eq!(db.query("SELECT count(*) FROM sample_dex_ix_swap"), "0");
}

#[tokio::test]
async fn nested_values_are_json_and_floats_keep_nan() {
    let db = Database::new();
    let args = [
        ("list", json!({ "array": ["u64", 1] })),
        ("maybe", json!({ "option": "bytes" })),
        ("f", json!("f64")),
    ];
    let body = [&7_u64.to_le_bytes()[..], &[1, 1, 0, 0, 0, 0xab], &f64::NAN.to_le_bytes()].concat();
    db.index(decoder(&idl(&args, &[])), [call(1, &body)]).await;
    assert_eq!(db.query("SELECT list, maybe, f FROM p_ix_run"), r#"["7"]|ab|NaN"#);
}

async fn a_better_idl_repairs_rows_and_a_worse_one_spoils_none(db: Database) {
    let (right, wrong) =
        (idl(&[("a", json!("u8")), ("b", json!("u8"))], &[]), idl(&[("wide", json!("u16"))], &[]));
    let calls = || [call(2, &[5]), call(1, &[5, 6, 7])];
    db.index(decoder(&wrong), calls()).await;
    assert_eq!(
        db.query("SELECT slot, name, reason, raw_data FROM carbon_undecoded").replace("\\x", ""),
        "2|run|short_data|0105"
    );
    assert_eq!(
        db.query("SELECT slot, fit, wide, raw_data FROM p_ix_run").replace("\\x", ""),
        "1|long|1541|01050607"
    );

    db.index(decoder(&right), calls()).await;
    let repaired = "1|long|5|6|null; 2|short|5|null|null";
    assert_eq!(db.query("SELECT slot, fit, a, b, wide FROM p_ix_run ORDER BY slot"), repaired);
    assert_eq!(db.query("SELECT count(*) FROM carbon_undecoded"), "0");

    db.index(decoder(&idl(&[("a", json!("u8"))], &[])), [call(2, &[5])]).await;
    db.index(decoder(&right), [call(2, &[5])]).await;
    db.index(decoder(&wrong), [call(2, &[5])]).await;
    assert_eq!(db.query("SELECT fit, raw_data FROM p_ix_run WHERE slot = 2"), "exact|null");
    assert_eq!(db.query("SELECT count(*) FROM carbon_undecoded"), "0");
}

async fn status_counts_what_is_held(db: Database) {
    let absent = SqliteStore::status(db.path()).unwrap_err().to_string();
    assert!(absent.contains("no such database") || absent.contains("no Carbon tables"), "{absent}");
    let cut = transaction(9, 0, [Invocation::new(sample::DEX, [2]).line("Log truncated")]);
    db.index(decoder(&idl(&[("a", json!("u8"))], &[])), [call(4, &[1]), call(3, &[])]).await;
    db.index(decoder(&sample::idl()), [cut]).await;
    let status = json!(SqliteStore::status(db.path()).unwrap());
    assert_eq!(
        status["loose_slots"],
        json!([{ "first_slot": 3, "last_slot": 4 }, { "first_slot": 9, "last_slot": 9 }])
    );
    assert_eq!(
        status["tables"]["p_ix_run"],
        json!({ "rows": 2, "by_fit": { "exact": 1, "short": 1 } })
    );
    assert_eq!(status["tables"]["carbon_truncated_logs"]["rows"], 1);
    assert_eq!(status["undecoded"][0]["reason"], "unknown_discriminator");
}

async fn a_newer_format_is_left_alone(db: Database) {
    db.index(decoder(&sample::idl()), []).await;
    db.query("UPDATE carbon_format SET version = 99");
    let error = crate::run(db.builder(decoder(&idl(&[], &[])))).await.unwrap_err();
    assert!(error.contains("version 99"), "{error}");
    assert_eq!(db.query("SELECT name FROM carbon_tables WHERE name = 'p_ix_run'"), "");
}

carbon_test_utils::in_both_stores!(
    two_swaps_under_one_router_are_two_rows_and_each_trade_counts_once,
    a_better_idl_repairs_rows_and_a_worse_one_spoils_none,
    status_counts_what_is_held,
    a_newer_format_is_left_alone,
);
