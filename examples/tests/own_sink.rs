//! The example sink keeps the contract. This is a program of its own, since it changes folder.

#[expect(dead_code, reason = "its `main` is not called")]
#[path = "../src/bin/own-sink.rs"]
mod example;

use carbon_test_utils::SinkContract;
use example::JsonFile;

#[tokio::test]
async fn the_example_sink_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&folder).unwrap();
    let read_notes = |table: &str| {
        let file: JsonFile = serde_json::from_slice(&std::fs::read("index.json").unwrap()).unwrap();
        let rows = file.rows.values().filter(|row| row.table == table);
        rows.map(|row| row.cells["note"].as_str().to_owned()).collect()
    };
    SinkContract::new(JsonFile::default, read_notes).check().await;
}
