//! What comes back out, in both stores.

use std::{sync::Arc, time::Duration};

use carbon_core::store::Store;
use carbon_store::{
    Cell, SqlStore,
    reader::{Comparison, Reader, Select, TableInfo},
};
use carbon_test_utils::{key, sample};
use serde_json::json;

use crate::{Database, call, decoder, idl};

fn open(db: &Database, table: &str) -> (Reader, Arc<TableInfo>) {
    let reader = Reader::new(db.path(), Duration::from_secs(60));
    let table = reader.tables().unwrap().into_iter().find(|it| it.name == table).unwrap();
    (reader, table.into())
}

/// The column `at` of every page.
fn column(reader: &Reader, select: &Select, at: usize) -> Vec<Cell> {
    let (mut page, mut cells) = (reader.select(select).unwrap(), Vec::new());
    loop {
        cells.extend(page.rows.iter().map(|row| row[at].clone()));
        let Some(next) = page.next else { return cells };
        page = reader.select(&select.clone().after(&next)).unwrap();
    }
}

async fn wide_integers_come_back_whole_sorted_and_filtered(db: Database) {
    let values: [(u64, u128); 6] = [
        (0, 0),
        (9, 9),
        (10_000, 10_u128.pow(36)),
        (u64::MAX >> 1, u128::MAX - 1),
        (1 << 63, u128::MAX),
        (u64::MAX, u128::MAX),
    ];
    let body = |(a, b): &(u64, u128)| {
        [&a.to_le_bytes()[..], &b.to_le_bytes(), &i128::MIN.to_le_bytes()].concat()
    };
    let idl = idl(&[("a", json!("u64")), ("b", json!("u128")), ("c", json!("i128"))], &[]);
    db.index(
        decoder(&idl),
        (1..).zip(values.iter().rev()).map(|(slot, value)| call(slot, &body(value))),
    )
    .await;
    let (reader, table) = open(&db, "p_ix_run");
    let all = Select::new(table, 1);
    assert_eq!(column(&reader, &all.clone().order_by("a"), 9), values.map(|it| it.0.into()));
    assert_eq!(column(&reader, &all.clone().order_by("b"), 10), values.map(|it| it.1.into()));
    assert_eq!(
        column(&reader, &all.filter("a", Comparison::Gt((1_u64 << 63).into())), 11),
        [i128::MIN.into()]
    );
}

async fn pages_cover_every_row_once_in_any_order_nulls_included(db: Database) {
    let bodies: [&[u8]; 6] = [&[2], &[], &[1], &[2], &[], &[1]];
    db.index(
        decoder(&idl(&[("a", json!("u8"))], &[])),
        (1..).zip(bodies).map(|(slot, body)| call(slot, body)),
    )
    .await;
    let (reader, table) = open(&db, "p_ix_run");
    for size in 1..=3 {
        let by_a = Select::new(Arc::clone(&table), size).order_by("a");
        assert_eq!(column(&reader, &by_a, 0), [3, 6, 1, 4, 2, 5].map(Cell::Integer));
        assert_eq!(column(&reader, &by_a.descending(), 0), [5, 2, 4, 1, 6, 3].map(Cell::Integer));
    }
    assert!(
        reader
            .select(&Select::new(table, 1).after("00"))
            .unwrap_err()
            .to_string()
            .contains("`after`")
    );
}

async fn text_with_nul_quotes_or_sql_stays_text_beside_its_neighbours(db: Database) {
    let name = "a\0b'); DROP TABLE p_ix_run; --\"<b>\\u0000";
    let text = [&(name.len() as u32).to_le_bytes()[..], name.as_bytes()].concat();
    let idl = idl(
        &[
            ("name", json!("string")),
            ("names", json!({ "array": ["string", 1] })),
            ("f", json!("f64")),
        ],
        &[],
    );
    db.index(
        decoder(&idl),
        [call(1, &[&text[..], &text, &f64::INFINITY.to_le_bytes()].concat()), call(2, &[0; 16])],
    )
    .await;
    let (reader, table) = open(&db, "p_ix_run");
    let stored =
        if db.0.target().contains("://") { name.replace('\0', "␀") } else { name.into() };
    let rows = reader
        .select(&Select::new(Arc::clone(&table), 9).filter("name", Comparison::Eq(name.into())))
        .unwrap()
        .rows;
    let Cell::Text(names) = &rows[0][10] else { panic!("{rows:?}") };
    assert_eq!(serde_json::from_str::<[String; 1]>(names).unwrap(), [&*stored]);
    assert_eq!(rows[0][11], Cell::Float(f64::INFINITY));
    assert_eq!(column(&reader, &Select::new(table, 9), 9), [stored.into(), "".into()]);
}

async fn a_pools_last_hour_comes_from_an_index_on_a_million_rows(db: Database) {
    db.index(decoder(&sample::idl()), []).await;
    db.query(&format!(
        "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 1000000)
         INSERT INTO sample_dex_event_trade (slot, signature, path, ordinal, block_time, pool, duplicate)
         SELECT n, 's', '0', 0, n, CASE WHEN n % 1000 = 0 THEN '{}' ELSE 'pool ' || n % 1000 END, FALSE FROM counted",
        key("pool")
    ));
    let (reader, table) = open(&db, "sample_dex_event_trade");
    let last_hour = Select::new(Arc::clone(&table), 100)
        .filter("pool", Comparison::Eq(key("pool").into()))
        .filter("block_time", Comparison::Gt((1_000_000 - 3_600).into()));
    assert!(!reader.explain(&last_hour).unwrap().contains("carbon_index_"));
    let hasty = Reader::new(db.path(), Duration::from_millis(1))
        .select(&Select::new(table, 1).order_by("pool"));
    assert!(hasty.is_err());

    let mut store = SqlStore::new(db.path());
    store.open(None).await.unwrap();
    assert!(store.check_index(&"sample_dex_event_trade(poll)".parse().unwrap()).await.is_err());
    store.build_index(&"sample_dex_event_trade(pool, block_time)".parse().unwrap()).await.unwrap();
    for select in [last_hour.clone(), last_hour.order_by("block_time")] {
        let plan = reader.explain(&select).unwrap();
        assert!(
            plan.contains("carbon_index_")
                && plan.contains("block_time")
                && !plan.contains("Seq Scan"),
            "{plan}"
        );
        assert_eq!(
            column(&reader, &select, 0),
            [997_000, 998_000, 999_000, 1_000_000].map(Cell::Integer)
        );
    }
}

async fn a_page_in_the_order_of_an_index_reads_no_whole_table(db: Database) {
    db.index(decoder(&idl(&[("a", json!("u64"))], &[])), []).await;
    db.query(
        "WITH RECURSIVE counted(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 50000)
         INSERT INTO p_ix_run (slot, signature, path, ordinal, a) SELECT n, 's', '0', 0, n * 7919 % 50021 FROM counted",
    );
    let mut store = SqlStore::new(db.path());
    store.open(None).await.unwrap();
    store.build_index(&"p_ix_run(a)".parse().unwrap()).await.unwrap();
    let (reader, table) = open(&db, "p_ix_run");
    let by_a = Select::new(table, 10).order_by("a");
    for first in [by_a.clone(), by_a.descending()] {
        let next = reader.select(&first).unwrap().next.unwrap();
        for page in [first.clone(), first.after(&next)] {
            let plan = reader.explain(&page).unwrap();
            let mut scans = plan.lines().filter(|step| step.contains("p_ix_run"));
            assert!(
                plan.contains("carbon_index_") && scans.all(|it| it.contains("carbon_index_")),
                "{plan}"
            );
        }
    }
}

async fn a_page_stops_at_its_limit_of_bytes_unless_the_large_column_is_left_out(db: Database) {
    let body = [&10_000_u32.to_le_bytes()[..], &[7; 10_000]].concat();
    db.index(
        decoder(&idl(&[("blob", json!("bytes"))], &[])),
        (1..=9).map(|slot| call(slot, &body)),
    )
    .await;
    let (reader, table) = open(&db, "p_ix_run");
    let select = Select::new(table, 100).max_bytes(50_000);
    assert!(reader.select(&select).unwrap_err().to_string().contains("over the limit"));
    assert_eq!(reader.select(&select.only(["fit"])).unwrap().rows.len(), 9);
}

carbon_test_utils::in_both_stores!(
    a_page_in_the_order_of_an_index_reads_no_whole_table,
    a_page_stops_at_its_limit_of_bytes_unless_the_large_column_is_left_out,
    wide_integers_come_back_whole_sorted_and_filtered,
    pages_cover_every_row_once_in_any_order_nulls_included,
    text_with_nul_quotes_or_sql_stays_text_beside_its_neighbours,
    a_pools_last_hour_comes_from_an_index_on_a_million_rows,
);
