//! Validators' snapshots, with the cases that the real samples lack.

use std::{collections::BTreeMap, fs, iter::repeat_n};

use carbon_core::datasource::Update;
use carbon_test_utils::{
    archives::{Compression, FileFault, FileServer, TestSnapshot},
    key,
};
use carbon_validator_snapshot_datasource::{
    AccountFilter, Snapshot, SnapshotDatasource, SnapshotSource, read_accounts,
};
use solana_account::Account;
use solana_pubkey::Pubkey;

use crate::{PROGRAM, all, fails};

/// An account whose data is as long as its lamports are many.
fn owned(name: &str, lamports: u64, owner: Pubkey) -> (Pubkey, Account) {
    let data = vec![lamports as u8; lamports as usize];
    (key(name), Account { lamports, data, owner, executable: false, rent_epoch: u64::MAX })
}

fn ours(name: &str, lamports: u64) -> (Pubkey, Account) {
    owned(name, lamports, PROGRAM)
}

fn theirs(name: &str, lamports: u64) -> (Pubkey, Account) {
    owned(name, lamports, key("other"))
}

/// Its storages come in no order of slot.
fn full() -> TestSnapshot {
    TestSnapshot::new(100, 1 + 3 + 5 + 7 + 9 + 11)
        .storage(50, [ours("repeated", 3), theirs("closed", 0), theirs("given away", 5)])
        .storage(
            10,
            [ours("kept", 1), ours("repeated", 2), ours("closed", 4), ours("given away", 5)],
        )
        .storage(
            20,
            [theirs("taken over", 6), ours("twice", 8), ours("twice", 9), ours("reopened", 0)],
        )
        .storage(90, [ours("taken over", 7), ours("reopened", 11)])
}

fn of_the_full() -> BTreeMap<Pubkey, Account> {
    [
        ours("kept", 1),
        ours("repeated", 3),
        ours("taken over", 7),
        ours("twice", 9),
        ours("reopened", 11),
    ]
    .into()
}

fn incremental() -> TestSnapshot {
    TestSnapshot::new(120, 5 + 7 + 9 + 12 + 13)
        .storage(110, [theirs("kept", 0), theirs("twice", 9), ours("repeated", 0), ours("new", 13)])
        .storage(105, [ours("reopened", 12)])
}

fn of_both() -> BTreeMap<Pubkey, Account> {
    [ours("taken over", 7), ours("reopened", 12), ours("new", 13)].into()
}

fn read(archives: &[&[u8]]) -> Result<BTreeMap<Pubkey, Account>, String> {
    let accounts = read_accounts(archives.iter().copied(), &AccountFilter::owners([PROGRAM]));
    let accounts = accounts.map_err(|error| error.to_string())?;
    let by_address = BTreeMap::from_iter(accounts.iter().map(|it| (it.pubkey, it.account.clone())));
    assert_eq!(by_address.len(), accounts.len());
    Ok(by_address)
}

async fn sent_at(slot: u64, source: SnapshotDatasource) -> BTreeMap<Pubkey, Account> {
    let entry = |update| match update {
        Update::Account(it) if it.slot == slot => (it.pubkey, it.account),
        other => panic!("{other:?}"),
    };
    all(source).await.into_iter().map(entry).collect()
}

#[test]
fn the_newest_version_is_chosen_before_the_owner_counts_in_every_packing() {
    for compression in [Compression::Zstd, Compression::ZstdFrames(100), Compression::Lz4] {
        assert_eq!(read(&[&full().unlisted().bytes(compression)]), Ok(of_the_full()));
        let full = full().bytes(compression);
        let incremental = incremental().bytes(compression);
        assert_eq!(read(&[&full]), Ok(of_the_full()));
        assert_eq!(read(&[&full, &incremental]), Ok(of_both()));
        assert_eq!(read(&[&incremental, &full]), Ok(of_both()));
    }
}

#[test]
fn accounts_that_do_not_add_up_are_not_given() {
    let too_rich = full().storage(95, [theirs("stray", 1)]).bytes(Compression::Zstd);
    assert!(read(&[&too_rich]).unwrap_err().contains("37 lamports, and its capitalization is 36"));
    let alone = incremental().bytes(Compression::Zstd);
    assert!(read(&[&alone]).unwrap_err().contains("lacks its own full one"));
}

#[test]
fn an_archive_that_is_cut_anywhere_gives_an_error_or_all_accounts() {
    for compression in [Compression::Zstd, Compression::ZstdFrames(512), Compression::Lz4] {
        let whole = full().unlisted().bytes(compression);
        let outcomes = (0..whole.len()).step_by(3).map(|length| read(&[&whole[..length]]));
        let given = Vec::from_iter(outcomes.filter_map(Result::ok));
        assert!(given.len() < 5 && given.iter().all(|it| *it == of_the_full()), "{compression:?}");
    }
}

#[tokio::test]
async fn a_ledger_gives_its_newest_pair_for_the_listed_owners_and_addresses() {
    let ledger = tempfile::tempdir().unwrap();
    fs::create_dir(ledger.path().join("snapshots")).unwrap();
    let write = |name: &str, snapshot: TestSnapshot| {
        let path = ledger.path().join("snapshots").join(name);
        fs::write(&path, snapshot.bytes(Compression::Zstd)).unwrap();
        path
    };
    let older = write("snapshot-50-a.tar.zst", TestSnapshot::new(50, 0));
    write("incremental-snapshot-50-130-b.tar.zst", TestSnapshot::new(130, 0));
    write("snapshot-100-c.tar.zst", full());
    let newest = write("incremental-snapshot-100-120-d.tar.zst", incremental());

    let local = || SnapshotSource::LocalPath(ledger.path().into());
    let source = |owners, accounts| SnapshotDatasource::new(local(), owners, accounts);
    assert_eq!(sent_at(120, source(vec![PROGRAM], vec![])).await, of_both());
    let listed = source(vec![], vec![key("twice"), key("kept")]);
    assert_eq!(sent_at(120, listed).await, [theirs("twice", 9)].into());
    assert_eq!(sent_at(120, source(vec![], vec![])).await, [].into());

    let error = Snapshot::new([older, newest]).unwrap().open().await.err().unwrap();
    assert!(error.to_string().contains("needs the full one of slot 100"), "{error}");
}

#[tokio::test]
async fn a_nodes_snapshot_outlives_cuts_with_and_without_ranges() {
    let folder = tempfile::tempdir().unwrap();
    let server = FileServer::start(folder.path());
    let remote = SnapshotSource::Remote { url: server.url("") };
    let source = SnapshotDatasource::new(remote, vec![PROGRAM], vec![]);
    fails(source.clone(), &["snapshot.tar.bz2", "there is no such snapshot"]).await;

    fs::write(folder.path().join("snapshot.tar.bz2"), full().bytes(Compression::Zstd)).unwrap();
    server.fail(repeat_n(FileFault::Cut, 5));
    assert_eq!(sent_at(100, source.clone()).await, of_the_full());
    server.ignore_ranges();
    server.fail(repeat_n(FileFault::Cut, 3));
    assert_eq!(sent_at(100, source).await, of_the_full());
}
