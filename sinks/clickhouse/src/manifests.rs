//! The table of manifests.
//!
//! ClickHouse has no conditional insert, but it drops one whose *token* it has seen. So of all writers
//! of one version, the first wins.

use carbon_bulk::Failure;
use serde::Deserialize;

use crate::{
    columns::write_string,
    server::{Server, if_present, quoted},
};

const TABLE: &str = "carbon_manifests";
/// A server that dies in mid-insert may remember a token and lose its row. The next token is then tried.
const MOST_TOKENS: u32 = 10;

#[derive(Deserialize)]
struct Newest {
    json: String,
}

#[derive(Deserialize)]
struct Highest {
    number: u64,
}

pub(crate) async fn read(server: &Server) -> Result<Option<Vec<u8>>, Failure> {
    let select = format!("SELECT json FROM {} ORDER BY version DESC LIMIT 1", server.table(TABLE));
    let newest = if_present(server.select::<Newest>(&select).await)?;
    Ok(newest.into_iter().flatten().next().map(|newest| newest.json.into_bytes()))
}

pub(crate) async fn write(server: &Server, version: u64, json: &[u8]) -> Result<(), Failure> {
    let table = server.table(TABLE);
    if version == 1 {
        make_table(server).await?;
    }
    let mut row = version.to_le_bytes().to_vec();
    write_string(json, &mut row);
    for attempt in 0..MOST_TOKENS {
        let insert = format!(
            "INSERT INTO {table} (version, json)
             SETTINGS insert_deduplicate = 1, insert_deduplication_token = '{version} {attempt}' FORMAT RowBinary"
        );
        server.insert(&insert, row.clone().into()).await?;
        let highest = server
            .select::<Highest>(&format!("SELECT max(version) AS number FROM {table}"))
            .await?;
        if highest.iter().any(|highest| highest.number >= version) {
            return Ok(());
        }
    }
    Err(Failure::Lasting(format!("the server drops every insert into {TABLE}")))
}

async fn make_table(server: &Server) -> Result<(), Failure> {
    // A user may have a database, and no right to make one.
    let any_table = format!("SHOW TABLES FROM {} LIMIT 1", quoted(&server.database));
    if if_present(server.select::<serde::de::IgnoredAny>(&any_table).await)?.is_none() {
        server
            .execute(&format!("CREATE DATABASE IF NOT EXISTS {}", quoted(&server.database)))
            .await?;
    }
    // Merges keep only the newest.
    let create = format!(
        "CREATE TABLE IF NOT EXISTS {} (one UInt8, version UInt64, json String CODEC(ZSTD(1)))
         ENGINE = ReplacingMergeTree(version) ORDER BY one
         SETTINGS non_replicated_deduplication_window = 1000, fsync_after_insert = 1, fsync_part_directory = 1",
        server.table(TABLE)
    );
    server.execute(&create).await
}
