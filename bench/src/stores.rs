//! The store beside the least that its database needs for the same rows.

use std::time::Instant;

use anyhow::ensure;
use carbon_core::store::{Progress, Store};
use carbon_store::{Cell, ColumnType, OwnTable, SqlStore};
use carbon_test_utils::{TestDatabase, key};
use rusqlite::{Connection, params_from_iter};
use tokio_postgres::{
    NoTls,
    binary_copy::BinaryCopyInWriter,
    types::{ToSql, Type},
};

use crate::measure::Cost;

pub(crate) const ROWS: usize = 200_000;
const ROWS_A_COMMIT: usize = 5_000;
const ROWS_A_SLOT: usize = 250;
const TEXTS: [&str; 6] = ["signature", "pool", "owner", "mint", "source", "target"];
const NUMBERS: [&str; 5] = ["position", "time", "amount", "limit_", "fee"];

/// A slot, six texts and five numbers. The first two are the key.
struct Row(i64, [String; 6], [i64; 5]);

fn rows() -> Vec<Row> {
    let row = |at: usize| {
        let texts = TEXTS.map(|column| key(&format!("{column} {at}")).to_string());
        Row((at / ROWS_A_SLOT) as i64, texts, [1, 7, 1_009, 65_537, 3].map(|it| it * at as i64))
    };
    (0..ROWS).map(row).collect()
}

fn create_table(text: &str) -> String {
    let texts = TEXTS.map(|name| format!("{name} {text}")).join(", ");
    let numbers = NUMBERS.map(|name| format!("{name} BIGINT")).join(", ");
    format!("CREATE TABLE swaps (slot BIGINT, {texts}, {numbers}, PRIMARY KEY (slot, signature))")
}

fn since(started: Instant) -> Cost {
    Cost { wall: started.elapsed().as_secs_f64(), ..Cost::default() }
}

#[tokio::main]
pub(crate) async fn through_the_store(database: TestDatabase) -> anyhow::Result<Cost> {
    let (mut store, rows) = (SqlStore::new(database.target()), rows());
    let columns = TEXTS.map(|name| (name, ColumnType::Text)).into_iter();
    let columns: Vec<_> = columns.chain(NUMBERS.map(|name| (name, ColumnType::Integer))).collect();
    let table = OwnTable::new(store.writer(), "swaps", &columns[..1], &columns[1..]);
    store.open(None).await?;
    let started = Instant::now();
    for batch in rows.chunks(ROWS_A_COMMIT) {
        for Row(slot, texts, numbers) in batch {
            let cells = texts.iter().map(Cell::from).chain(numbers.map(Cell::from));
            table.insert(*slot as u64, cells.collect::<Vec<_>>())?;
        }
        store.commit(&Progress::default()).await?;
    }
    ensure!(store.writer().tally().written == ROWS as u64, "the store lost rows");
    Ok(since(started))
}

pub(crate) fn prepared_inserts() -> anyhow::Result<Cost> {
    let (database, rows) = (TestDatabase::sqlite(), rows());
    let mut db = Connection::open(database.target())?;
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    db.execute_batch(&create_table("TEXT"))?;
    let started = Instant::now();
    for batch in rows.chunks(ROWS_A_COMMIT) {
        let commit = db.transaction()?;
        let mut insert = commit.prepare("INSERT INTO swaps VALUES (?,?,?,?,?,?,?,?,?,?,?,?)")?;
        for Row(slot, texts, numbers) in batch {
            let values = [slot as &dyn rusqlite::ToSql].into_iter();
            let values = values.chain(texts.iter().map(|it| it as _));
            insert.execute(params_from_iter(values.chain(numbers.iter().map(|it| it as _))))?;
        }
        drop(insert);
        commit.commit()?;
    }
    Ok(since(started))
}

#[tokio::main]
pub(crate) async fn bare_copy() -> anyhow::Result<Cost> {
    let (database, rows) = (TestDatabase::postgres(), rows());
    let (client, connection) = tokio_postgres::connect(&database.target(), NoTls).await?;
    tokio::spawn(connection);
    client.batch_execute(&create_table("TEXT COLLATE \"C\"")).await?;
    let types = [vec![Type::INT8], vec![Type::TEXT; 6], vec![Type::INT8; 5]].concat();
    let started = Instant::now();
    for batch in rows.chunks(ROWS_A_COMMIT) {
        let sink = client.copy_in("COPY swaps FROM STDIN BINARY").await?;
        let mut copy = std::pin::pin!(BinaryCopyInWriter::new(sink, &types));
        for Row(slot, texts, numbers) in batch {
            let mut values: Vec<&(dyn ToSql + Sync)> = vec![slot];
            values.extend(texts.iter().map(|it| it as &(dyn ToSql + Sync)));
            values.extend(numbers.iter().map(|it| it as &(dyn ToSql + Sync)));
            copy.as_mut().write(&values).await?;
        }
        copy.finish().await?;
    }
    Ok(since(started))
}
