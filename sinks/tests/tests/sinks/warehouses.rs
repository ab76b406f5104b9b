//! What every bulk sink must do.

use std::sync::Arc;

use carbon_bulk::BulkSink;
use carbon_table::{
    Cell,
    ColumnType::{Bool, Bytes, Decimal, Float, Integer, Json, Text},
    Row, SharedSink, Sink, TableSchema,
};
use carbon_test_utils::{
    SinkContract, TestWarehouse,
    WarehouseKind::{self, ClickHouse, Folder, Minio},
};

use crate::{
    NOTES, batch, claim,
    interrupted::{Control, Interrupted},
    notes, rows, schema, slots, storage,
};

macro_rules! on_each {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            #[ignore = "needs DuckDB"]
            async fn folder() {
                super::$test(super::Folder).await;
            }

            #[tokio::test]
            #[ignore = "needs MinIO and DuckDB"]
            async fn minio() {
                super::$test(super::Minio).await;
            }

            #[tokio::test]
            #[ignore = "needs ClickHouse"]
            async fn clickhouse() {
                super::$test(super::ClickHouse).await;
            }
        }
    )*};
}

on_each! {
    the_sink_contract_is_kept,
    a_writer_that_freezes_at_any_step_harms_nothing_when_it_wakes,
    writers_side_by_side_lose_nothing,
    every_type_is_exact_and_a_newer_versions_columns_join,
}

fn sink(warehouse: &TestWarehouse) -> BulkSink {
    Interrupted::sink(storage(warehouse), &Arc::default())
}

async fn the_sink_contract_is_kept(kind: WarehouseKind) {
    let warehouse = TestWarehouse::start(kind);
    SinkContract::new(|| sink(&warehouse), |table: &str| rows(&warehouse, table, "note"))
        .shared()
        .check()
        .await;
}

/// It is replacing the middle of some rows. To the next writer it is as good as killed.
async fn a_writer_that_freezes_at_any_step_harms_nothing_when_it_wakes(kind: WarehouseKind) {
    let warehouse = TestWarehouse::start(kind);
    let mut outcomes = Vec::new();
    for step in 1.. {
        let table = &format!("step{step}");
        let control = Arc::new(Control::default());
        let mut first = Interrupted::sink(storage(&warehouse), &control);
        first.open(&claim(&schema(table), vec![slots(1, 3)])).await.unwrap();
        first.commit(&notes(table, slots(1, 3), "old")).await.unwrap();
        first.open(&claim(&schema(table), vec![slots(2, 2)])).await.unwrap();

        control.freeze_before_step(step);
        let replacement = notes(table, slots(2, 2), "new");
        let mut committing = std::pin::pin!(first.commit(&replacement));
        tokio::select! {
            done = &mut committing => {
                done.unwrap();
                break;
            }
            () = control.frozen.notified() => {}
        }
        let mut second = sink(&warehouse);
        second.open(&claim(&schema(table), vec![slots(2, 2)])).await.unwrap();
        let found = rows(&warehouse, table, "slot note");
        assert!(
            found == ["1 old", "2 old", "3 old"] || found == ["1 old", "2 new", "3 old"],
            "{found:?}"
        );
        second.commit(&notes(table, slots(2, 2), "newest")).await.unwrap();

        control.thaw.notify_one();
        let outcome = committing.await;
        assert!(outcome.as_ref().err().is_none_or(BulkSink::is_fenced), "{outcome:?}");
        assert_eq!(outcome.is_ok(), found[1] == "2 new");
        assert_eq!(rows(&warehouse, table, "slot note"), ["1 old", "2 newest", "3 old"]);
        assert_eq!(storage(&warehouse).staged().await.unwrap().len(), 0);
        outcomes.push(outcome.is_ok());
    }
    assert_eq!(outcomes, [false, false, true, true, true]);
}

async fn writers_side_by_side_lose_nothing(kind: WarehouseKind) {
    let warehouse = TestWarehouse::start(kind);
    let write = async |first: u64| {
        let mut sink = sink(&warehouse);
        sink.open(&claim(&schema(NOTES), vec![slots(first, first + 9)])).await.unwrap();
        for slot in first..first + 10 {
            sink.commit(&notes(NOTES, slots(slot, slot), "x")).await.unwrap();
        }
    };
    futures::future::join_all([10, 20, 30, 40].map(write)).await;

    let expected = Vec::from_iter((10..50).map(|slot| slot.to_string()));
    assert_eq!(rows(&warehouse, NOTES, "slot"), expected);
    let status = sink(&warehouse).status().await.unwrap();
    let ranges = Vec::from_iter(
        status.datasets[0].ranges.iter().map(|it| slots(it.first_slot, it.last_slot)),
    );
    assert_eq!((status.tables[NOTES].rows, ranges), (40, vec![slots(10, 49)]));
}

async fn every_type_is_exact_and_a_newer_versions_columns_join(kind: WarehouseKind) {
    let warehouse = TestWarehouse::start(kind);
    let columns = [
        ("amount", Decimal(20)),
        ("wide", Decimal(39)),
        ("widest", Decimal(78)),
        ("small", Integer),
        ("flag", Bool),
        ("real", Float),
        ("json", Json),
        ("raw", Bytes),
        ("added", Text),
    ];
    let widest = "9".repeat(77);
    let cells = [
        u64::MAX.into(),
        i128::MIN.into(),
        Cell::Decimal(widest.clone()),
        i64::MIN.into(),
        true.into(),
        0.25.into(),
        "[1]".into(),
        b"raw".to_vec().into(),
        "new".into(),
    ];
    // The last commit rewrites the files of the first two.
    for (first, last, width) in [(1, 2, 8), (3, 4, 9), (2, 3, 9)] {
        let schema = Arc::new(TableSchema::new("kinds", &[], &columns[..width]));
        let rows = (first..=last).map(|slot| Row::after_slot(slot, cells[..width].to_vec()));
        let mut sink = sink(&warehouse);
        sink.open(&claim(&schema, vec![slots(first, last)])).await.unwrap();
        sink.commit(&batch(&schema, slots(first, last), rows.collect())).await.unwrap();
    }
    let same = format!("{} {} {widest} {} true 0.25 [1] raw", u64::MAX, i128::MIN, i64::MIN);
    let expected = ["new", "new", "new", "null"].map(|added| format!("{same} {added}"));
    assert_eq!(
        rows(&warehouse, "kinds", "amount wide widest small flag real json raw added"),
        expected
    );
    // ClickHouse sums in the type of its argument.
    let sum = if kind == ClickHouse { "sum(toUInt128(amount))" } else { "sum(amount)" };
    assert_eq!(rows(&warehouse, "kinds", sum), [(u128::from(u64::MAX) * 4).to_string()]);
}

#[tokio::test]
#[ignore = "needs DuckDB"]
async fn small_files_are_merged_in_order_and_large_ones_are_copied() {
    let warehouse = TestWarehouse::start(Folder);
    let mut sink = sink(&warehouse);
    sink.open(&claim(&schema(NOTES), vec![slots(0, u64::MAX)])).await.unwrap();
    let mut next = 0;
    for commit in 0..16 {
        let count = if commit % 4 == 1 { 25_000 } else { 10 };
        sink.commit(&notes(NOTES, slots(next, next + count - 1), "x")).await.unwrap();
        next += count;
    }
    assert_eq!(warehouse.data().join(NOTES).read_dir().unwrap().count(), 1);
    let in_place = "count(*) count(distinct(slot)) bool_and(slot=file_row_number)";
    assert_eq!(rows(&warehouse, NOTES, in_place), [format!("{next} {next} true")]);
    assert_eq!(sink.status().await.unwrap().tables[NOTES].rows, next);
}

#[tokio::test]
#[ignore = "needs ClickHouse"]
async fn rows_that_no_commit_named_are_removed_and_a_strangers_table_is_left_alone() {
    let warehouse = TestWarehouse::start(ClickHouse);
    let mut sink = sink(&warehouse);
    sink.open(&claim(&schema(NOTES), vec![slots(1, 1)])).await.unwrap();
    sink.commit(&notes(NOTES, slots(1, 1), "ours")).await.unwrap();
    warehouse.execute("INSERT INTO notes VALUES (2, 'stray')");
    sink.open(&claim(&schema(NOTES), vec![slots(2, 5)])).await.unwrap();
    assert_eq!(rows(&warehouse, NOTES, "note"), ["ours"]);

    warehouse.execute("CREATE TABLE theirs (slot Int64) ORDER BY slot");
    let refusal = sink.open(&claim(&schema("theirs"), vec![slots(1, 1)])).await.unwrap_err();
    assert!(refusal.to_string().contains("theirs is someone else's"), "{refusal}");
}
