//! Files as users save them.

mod skipping;

use std::{fs, io::Write, path::Path};

use carbon_core::pipeline::Pipeline;
use carbon_file_datasource::{FileDatasource, MAX_RESULT_BYTES};
use carbon_test_utils::{
    AnyData, Invocation, Recorder, block_id, block_json, key, sample, transaction, transaction_json,
};
use serde_json::{Value, json};
use solana_transaction_status::UiTransactionEncoding::{Base64, Json, JsonParsed};

fn call() -> [Invocation; 1] {
    [Invocation::new(key("dex"), [1])]
}

fn block(slot: u64) -> Value {
    let transactions = [transaction(slot, 0, call()), sample::fail(transaction(slot, 1, call()))];
    block_json(block_id(slot, 0), block_id(slot - 1, 0), &transactions, Base64)
}

fn keyed(slot: u64) -> Value {
    let mut block = block(slot);
    block["slot"] = slot.into();
    block
}

fn lone(slot: u64) -> Value {
    transaction_json(&transaction(slot, 0, call()), Json)
}

fn text(json: Value) -> Vec<u8> {
    json.to_string().into()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The slots of the instructions read from a folder of `files`, or the error.
async fn read_with(
    files: &[(&str, Vec<u8>)],
    tune: fn(FileDatasource) -> FileDatasource,
) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        fs::create_dir_all(folder.path().join(Path::new(name).parent().unwrap())).unwrap();
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let seen = Recorder::default();
    let builder = Pipeline::builder().datasource(tune(FileDatasource::new([folder.path()])));
    match builder.instruction(AnyData(None), seen.clone()).build().unwrap().run().await {
        Ok(()) => seen.notes().join(" ").replace(":0", ""),
        Err(error) => error.to_string(),
    }
}

async fn read(files: &[(&str, Vec<u8>)]) -> String {
    read_with(files, |source| source).await
}

async fn check_refused(name: &str, bytes: Vec<u8>, expected: &str) {
    let error = read(&[(name, bytes)]).await;
    assert!(error.contains(&format!("{name}: ")) && error.contains(expected), "{error}");
}

#[tokio::test]
async fn results_come_in_slot_order_however_they_are_saved() {
    let lines = format!("{}\r\n\r\n{}\n{:#}", keyed(300), lone(15), json!({ "result": keyed(8) }));
    let files = [
        ("100.json", text(block(100))),
        ("9.base64.json", text(json!({ "result": block(9) }))),
        ("2025-01-01.json", text(keyed(20))),
        ("many.jsonl.gz", [gzip(lines.as_bytes()), gzip(&text(lone(16)))].concat()),
        ("50.JSON.ZST", zstd::encode_all(text(block(50)).as_slice(), 1).unwrap()),
        ("60.json", format!("\u{feff}{}", block(60)).into()),
        (
            "70.json",
            format!("\u{feff}{}", block(70)).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ),
        ("below/80.json", text(block(80))),
        (".90.json.swp", vec![0]),
        ("README.md", vec![0]),
    ];
    assert_eq!(read(&files).await, "8 9 15 16 20 50 60 70 100 300");
    assert_eq!(read_with(&files, |source| source.slots(9..=16)).await, "9 15 16");
}

#[tokio::test]
async fn a_result_across_the_read_buffers_edge_is_whole() {
    let mut padded = keyed(3);
    padded["padding"] = "é".repeat(9 << 20).into();
    let lines = format!("{}\n{padded}\n{}\n", keyed(4), keyed(2));
    assert_eq!(read(&[("a.jsonl", lines.into())]).await, "2 3 4");
}

#[tokio::test]
async fn a_slot_is_never_guessed() {
    check_refused("block.json", text(block(5)), "no `slot`").await;
    check_refused(
        "5.jsonl",
        format!("{}\n{}", block(5), block(6)).into(),
        "line 2: this result has no `slot`",
    )
    .await;
    check_refused("2025-01-01.json", text(block(9_000)), "slot 2025 is not above").await;
    check_refused("4.json", text(block(5)), "slot 4 is not above").await;

    let mut slotless = lone(5);
    slotless["slot"] = Value::Null;
    check_refused("3mpAjSP.json", text(slotless.clone()), "no `slot`").await;
    assert_eq!(read(&[("3.json", text(slotless.clone()))]).await, "3");
    assert_eq!(
        read_with(&[("3mp.json", text(slotless))], |source| source.default_transaction_slot(0))
            .await,
        "0"
    );
}

#[tokio::test]
async fn a_bad_file_is_named_with_the_place() {
    let parsed = transaction_json(&transaction(5, 0, call()), JsonParsed);
    check_refused(
        "5.json",
        text(block(5))[..200].into(),
        "line 1, column 200: the JSON is cut short",
    )
    .await;
    check_refused("a.jsonl", format!("{}\n\n{{oops", lone(5)).into(), "line 3, column 2").await;
    check_refused("a.jsonl", format!("{}\n\n{parsed}", lone(5)).into(), "line 3, ").await;
    check_refused("5.json", text(parsed), "jsonParsed").await;
    check_refused("5.json", b" \n".into(), "empty").await;
    check_refused("5.json.gz", gzip(&text(block(5)))[..100].into(), "").await;
    assert!(read(&[]).await.contains("no block or transaction files"));
}

#[tokio::test]
async fn a_result_over_the_limit_is_refused() {
    let mebibyte = zstd::encode_all(vec![b'x'; 1 << 20].as_slice(), 1).unwrap();
    let opening = zstd::encode_all(&b"{\"padding\":\""[..], 1).unwrap();
    let bomb = [opening, mebibyte.repeat((MAX_RESULT_BYTES >> 20) * 100)].concat();
    check_refused("5.json.zst", bomb, "over the limit of 256 MiB").await;
}
