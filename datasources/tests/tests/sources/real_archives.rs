//! Real epoch files and snapshots, against what a separate reader found in them.

use std::{collections::BTreeMap, fs};

use carbon_archive_datasource::{Archive, ArchiveBlocks, read_meta};
use carbon_core::{
    block::BlockRequest,
    datasource::{AccountUpdate, Update},
    follow::OpenSource,
    interest::{Interest, Wanted},
};
use carbon_test_utils::real_data;
use carbon_validator_snapshot_datasource::{AccountFilter, Snapshot};
use serde_json::{Value, json};

fn json_of(relative: &str) -> Value {
    serde_json::from_slice(&fs::read(real_data::path(relative)).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "needs the real data"]
async fn the_real_car_file_gives_its_expected_block() {
    let expected = json_of("archives/epoch-157-biggest.expected.json");
    let source =
        ArchiveBlocks::new(Archive::files([real_data::path("archives/epoch-157-biggest.car")]));
    let everything = Interest::all().with_failed(Wanted::Yes).with_votes(Wanted::Yes);
    let mut blocks = OpenSource::new(&source, BlockRequest::new(everything));
    let block = blocks.next().await.unwrap().unwrap();
    assert!(blocks.next().await.unwrap().is_none());

    let [Update::BlockDetails(details), rest @ ..] = block.updates() else { panic!("no details") };
    let transactions = Vec::from_iter(rest.iter().map(|update| match update {
        Update::Transaction(it) => it,
        other => panic!("{other:?}"),
    }));
    let of_the_block = json!({
        "slot": details.slot,
        "meta": [block.parent_slot(), details.block_time, details.block_height],
        "transactions": transactions.len(),
        "blockhash": details.block_hash.unwrap().to_string(),
        "rewards": { "1": details.rewards.as_ref().unwrap().len() },
        "first": transactions[0].signature.to_string(),
        "last": transactions.last().unwrap().signature.to_string(),
    });
    for (name, value) in of_the_block.as_object().unwrap() {
        assert_eq!(*value, expected["blocks"][0][name], "{name}");
    }
    let all = || transactions.iter();
    let token_balances =
        all().flat_map(|it| [&it.meta.pre_token_balances, &it.meta.post_token_balances]);
    let counts = json!({
        "instructions": all().map(|it| it.transaction.message.instructions().len()).sum::<usize>(),
        "votes": all().filter(|it| it.is_vote).count(),
        "failed": all().filter(|it| it.meta.status.is_err()).count(),
        "fees": all().map(|it| it.meta.fee).sum::<u64>(),
        "token balances": token_balances.flatten().flatten().count(),
    });
    for (name, value) in counts.as_object().unwrap() {
        assert_eq!(*value, expected["counts"][name], "{name}");
    }
    assert!(all().map(|it| it.index.unwrap()).eq(0..4_208));
}

#[test]
#[ignore = "needs the real data"]
fn real_metadata_of_each_era_conserves_lamports() {
    let files = real_data::files("archives");
    let files = Vec::from_iter(files.iter().filter(|it| it.to_string_lossy().contains("/meta-")));
    assert_eq!(files.len(), 4);
    for file in files {
        let meta = read_meta(&fs::read(file).unwrap(), 0).unwrap();
        let sum = |balances: &[u64]| balances.iter().sum::<u64>();
        assert!(meta.fee > 0, "{}", file.display());
        assert_eq!(
            sum(&meta.pre_balances),
            sum(&meta.post_balances) + meta.fee,
            "{}",
            file.display()
        );
    }
}

async fn accounts_of(files: &[Value], filter: AccountFilter) -> Vec<AccountUpdate> {
    let path = |it: &Value| real_data::path(&format!("snapshots/{}", it["file"].as_str().unwrap()));
    let snapshot = Snapshot::new(files.iter().rev().map(path)).unwrap().open().await.unwrap();
    let mut accounts = snapshot.read(filter).await.unwrap();
    let mut all = Vec::new();
    while let Some(account) = accounts.next().await.unwrap() {
        all.push(account);
    }
    all
}

#[tokio::test]
#[ignore = "needs the real data"]
async fn real_snapshots_give_their_expected_accounts_alone_and_merged() {
    let mut checked = 0;
    for name in ["pair-10", "pair-1-5pgM", "pair-1-EBe8", "test-snapshot-v4.2.0-beta.1"] {
        let archives = json_of(&format!("snapshots/{name}.expected.json"));
        let archives = archives.as_array().unwrap();
        for (last, expected) in archives.iter().enumerate() {
            let owners =
                expected["owners"].as_object().unwrap().keys().map(|it| it.parse().unwrap());
            let accounts = accounts_of(&archives[..=last], AccountFilter::owners(owners)).await;
            let mut by_owner = BTreeMap::<String, u64>::new();
            for update in &accounts {
                assert_eq!(update.slot, expected["manifest"]["slot"]);
                *by_owner.entry(update.account.owner.to_string()).or_default() += 1;
            }
            assert_eq!(json!(by_owner), expected["owners"]);
            assert_eq!(accounts.len(), expected["live"]);
            let data_bytes: usize = accounts.iter().map(|it| it.account.data.len()).sum();
            assert_eq!(data_bytes, expected["data_len"]);
            let lamports: u64 = accounts.iter().map(|it| it.account.lamports).sum();
            assert_eq!(lamports, expected["manifest"]["capitalization"]);
            checked += 1;
        }
    }
    assert_eq!(checked, 7);
}
