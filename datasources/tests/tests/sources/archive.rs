//! Old Faithful's epochs, on disk and behind a host that fails.

use std::{fs, iter::repeat_n, ops::RangeInclusive, path::PathBuf};

use carbon_archive_datasource::{Archive, ArchiveBlocks, Opener, SLOTS_PER_EPOCH, read_sections};
use carbon_core::{
    block::{Block, BlockRequest, BlockSource},
    datasource::{TransactionUpdate, Update},
    follow::OpenSource,
    interest::{Interest, Wanted},
};
use carbon_rpc::RpcBlocks;
use carbon_test_utils::{
    Contract, Invocation, MockNode,
    archives::{CarWriter, EpochWriter, FileFault, FileServer},
    block_id, key, sample, transaction,
};
use solana_message::{VersionedMessage, v0};
use solana_pubkey::Pubkey;
use tempfile::TempDir;

use crate::{MS, PROGRAM, QUICK, Running, all, call, fails, rpc, slots, updates_of};

/// The first slot of epoch 1.
const TURN: u64 = SLOTS_PER_EPOCH;

/// One chain, on a node and in a served folder of epochs.
struct Published {
    node: MockNode,
    folder: TempDir,
    server: FileServer,
}

impl Published {
    /// Each block has one transaction, with `bytes` of random data.
    fn new(slots: impl IntoIterator<Item = u64>, bytes: usize) -> Self {
        let node = MockNode::start();
        let folder = tempfile::tempdir().unwrap();
        let mut epochs = EpochWriter::new(folder.path(), 0);
        let mut random = fastrand::Rng::with_seed(1);
        for slot in slots {
            let mut data = vec![0; bytes];
            random.fill(&mut data);
            let transactions = [transaction(slot, 0, [Invocation::new(PROGRAM, data)])];
            epochs.add(slot, &transactions).unwrap();
            node.produce(slot, transactions);
        }
        epochs.finish().unwrap();
        Self { node, server: FileServer::start(folder.path()), folder }
    }

    /// Blocks on both sides of an epoch's turn, whose own slots are skipped.
    fn across_a_turn() -> Self {
        Self::new((TURN - 40..TURN + 40).filter(|slot| slot.abs_diff(TURN) > 1), 20_000)
    }

    fn blocks(&self, slots: RangeInclusive<u64>) -> ArchiveBlocks {
        let opener = Opener { retry: QUICK, timeout: 2_000 * MS, ..Opener::default() };
        let archive = Archive::at(self.server.url("")).unwrap().opened_by(opener);
        ArchiveBlocks::new(archive).from_slot(*slots.start()).to_slot(*slots.end())
    }

    fn or_the_node(&self, slots: RangeInclusive<u64>) -> ArchiveBlocks {
        let node = RpcBlocks::new(rpc(&self.node)).to_slot(*slots.end()).concurrency(1);
        self.blocks(slots).or_else(node)
    }

    fn expected(&self, slots: RangeInclusive<u64>) -> Vec<Update> {
        updates_of(&self.node).into_iter().filter(|it| slots.contains(&it.slot())).collect()
    }

    fn file(&self, epoch: u64, ending: &str) -> PathBuf {
        self.folder.path().join(format!("{epoch}/epoch-{epoch}{ending}"))
    }

    fn edit(&self, epoch: u64, ending: &str, edit: impl FnOnce(&mut Vec<u8>)) {
        let mut bytes = fs::read(self.file(epoch, ending)).unwrap();
        edit(&mut bytes);
        fs::write(self.file(epoch, ending), bytes).unwrap();
    }
}

async fn whole_blocks(source: impl BlockSource) -> Vec<Block> {
    let mut open = OpenSource::new(&source, BlockRequest::new(Interest::all()));
    let mut blocks = Vec::new();
    while let Some(block) = open.next().await.unwrap() {
        blocks.push(block);
    }
    blocks
}

fn indexes_read(sections: Vec<u8>, interest: Interest) -> Vec<u64> {
    let index = |update| if let Update::Transaction(it) = update { it.index } else { None };
    read_sections(sections, interest).unwrap().into_iter().filter_map(index).collect()
}

#[tokio::test]
async fn it_keeps_the_contract() {
    let folder = tempfile::tempdir().unwrap();
    let source = |node: &MockNode| {
        let folder = tempfile::tempdir_in(&folder).unwrap().keep();
        let mut epochs = EpochWriter::new(&folder, 0);
        for block in node.transactions().chunk_by(|a, b| a.slot == b.slot) {
            epochs.add(block[0].slot, block).unwrap();
        }
        ArchiveBlocks::new(Archive::files([folder.join("0/epoch-0.car")]))
    };
    Contract::transactions().offline().check(source).await;
}

#[tokio::test]
async fn any_range_is_found_and_linked_with_a_true_a_false_or_no_index() {
    let published = Published::across_a_turn();
    published.server.cut_every(3);
    let check = async || {
        for first in [TURN - 39, TURN - 17, TURN - 1, TURN, TURN + 2, TURN + 3, TURN + 30] {
            let slots = first..=first + 8;
            assert!(
                all(published.blocks(slots.clone())).await == published.expected(slots.clone())
            );
            for block in whole_blocks(published.blocks(slots)).await {
                let parent = if block.slot() == TURN + 2 { TURN - 2 } else { block.slot() - 1 };
                assert_eq!(block.lineage().unwrap().parent, block_id(parent, 0));
            }
        }
    };
    check().await;
    published.edit(0, "-slot-ranges.raw", |rows| rows.rotate_left(12 * 5));
    published.edit(1, "-slot-ranges.raw", |rows| rows.rotate_right(12 * 5));
    check().await;
    for epoch in [0, 1] {
        fs::remove_file(published.file(epoch, "-slot-ranges.raw")).unwrap();
    }
    check().await;
}

#[tokio::test]
async fn a_seek_does_not_download_what_lies_before_it() {
    let published = Published::new(1..=400, 20_000);
    let size = fs::metadata(published.file(0, ".car")).unwrap().len();
    assert_eq!(slots(&all(published.blocks(398..=400)).await), [398, 399, 400]);
    let with_the_index = published.server.bytes_asked_for();
    fs::remove_file(published.file(0, "-slot-ranges.raw")).unwrap();
    assert_eq!(slots(&all(published.blocks(398..=400)).await), [398, 399, 400]);
    let by_bisection = published.server.bytes_asked_for() - with_the_index;
    assert!(
        with_the_index < by_bisection && by_bisection < size / 8,
        "{with_the_index} {by_bisection}"
    );
}

#[tokio::test]
async fn a_stalled_or_refused_request_is_made_again_until_the_retries_end() {
    let published = Published::new(1..=30, 20_000);
    let trouble =
        [FileFault::Status(429), FileFault::Status(503), FileFault::Cut, FileFault::Stall];
    published.server.fail(trouble);
    assert!(all(published.blocks(1..=30)).await == published.expected(1..=30));
    published.server.fail(repeat_n(FileFault::Status(503), 15));
    fails(published.blocks(1..=30), &["0/epoch-0.car", "503"]).await;
    published.server.ignore_ranges();
    fails(published.blocks(1..=30), &["does not serve ranges"]).await;
}

#[tokio::test]
async fn a_file_that_changes_in_mid_run_fails_by_name() {
    let published = Published::new(1..=340, 60_000);
    let mut running = Running::start(published.blocks(1..=340).concurrency(1));
    assert_eq!(running.slots(1).await, [1]);
    published.server.republish();
    let (updates, error) = running.end().await;
    assert!(error.unwrap().contains("has changed while it was being read"));
    assert!(slots(&updates).into_iter().eq(2..2 + updates.len() as u64));
}

#[tokio::test]
async fn damage_fails_by_name_or_is_read_from_the_node() {
    let published = Published::new(1..=30, 20_000);
    published.edit(0, ".car", |car| {
        let middle = car.len() * 29 / 60;
        car[middle] ^= 1;
    });
    let named = ["epoch-0.car", "block 15", "does not match its CID"];
    assert!(fails(published.blocks(1..=30), &named).await.into_iter().eq(1..=14));

    // So far past that no epoch is unfinished.
    published.node.produce(3 * TURN, []);
    assert!(all(published.or_the_node(1..=30)).await == published.expected(1..=30));
    let asked = published.node.requests("getBlock").len();
    assert!((1..6).contains(&asked), "{asked}");
}

#[tokio::test]
async fn a_file_that_ends_early_is_not_taken_for_skipped_slots() {
    let published = Published::across_a_turn();
    let slots = TURN - 5..=TURN + 5;
    let index = fs::read(published.file(0, "-slot-ranges.raw")).unwrap();
    let last_block = u64::from_le_bytes(*index[(TURN - 2) as usize * 12..].first_chunk().unwrap());
    published.edit(0, ".car", |car| car.truncate(last_block as usize + 100));
    fails(published.blocks(slots.clone()), &["cut short"]).await;
    published.edit(0, ".car", |car| car.truncate(last_block as usize));
    fails(published.blocks(slots.clone()), &["builds on block 431998, which the archive lacks"])
        .await;
    assert!(all(published.or_the_node(slots.clone())).await == published.expected(slots));
}

#[tokio::test]
async fn an_unpublished_epoch_fails_by_name_or_is_read_from_the_node() {
    let published = Published::across_a_turn();
    let slots = TURN - 4..=TURN + 4;
    fs::remove_file(published.file(1, ".car")).unwrap();
    let named = ["epoch 1 is not in the archive", "from slot 431999"];
    assert_eq!(
        fails(published.blocks(slots.clone()), &named).await,
        [TURN - 4, TURN - 3, TURN - 2]
    );
    assert!(all(published.or_the_node(slots.clone())).await == published.expected(slots));
}

#[test]
fn a_transaction_with_no_metadata_is_never_a_success() {
    let bare = TransactionUpdate { meta: Default::default(), ..call(5, 1) };
    let other = transaction(5, 0, [Invocation::new(key("other"), [1])]);
    let sections = CarWriter::default().block(5, 4, &[other, bare.clone()]);
    let error = read_sections(sections.clone(), Interest::all()).unwrap_err().to_string();
    assert!(error.contains(&format!("{} has no metadata", bare.signature)), "{error}");
    assert_eq!(indexes_read(sections, Interest::program(key("other"))), [0]);
}

#[test]
fn bytes_in_several_frames_are_joined() {
    let transactions = [call(5, 0), sample::fail(call(5, 1))];
    let read = |mut writer: CarWriter| {
        let with_failed = Interest::all().with_failed(Wanted::Yes);
        read_sections(writer.block(5, 4, &transactions), with_failed).unwrap()
    };
    let whole = read(CarWriter::default());
    assert_eq!(whole.len(), 3);
    assert_eq!(read(CarWriter::default().frames_of(20)), whole);
}

#[test]
fn a_program_from_a_lookup_table_is_found_after_other_entries_were_skipped() {
    let loading = |index, entry, loaded: Pubkey| {
        let mut update = transaction(5, index, [Invocation::new(key("router"), [1])]);
        let message = &update.transaction.message;
        update.transaction.message = VersionedMessage::V0(v0::Message {
            header: *message.header(),
            account_keys: message.static_account_keys().into(),
            recent_blockhash: *message.recent_blockhash(),
            instructions: message.instructions().into(),
            address_table_lookups: vec![v0::MessageAddressTableLookup {
                account_key: key("table"),
                writable_indexes: Vec::new(),
                readonly_indexes: vec![entry],
            }],
        });
        update.meta.loaded_addresses.readonly = vec![loaded];
        update
    };
    let other = key("other");
    let block = [
        loading(0, 7, other),
        loading(1, 71, PROGRAM),
        loading(2, 7, other),
        loading(3, 71, PROGRAM),
    ];
    let sections = CarWriter::default().block(5, 4, &block);
    assert_eq!(indexes_read(sections, Interest::program(PROGRAM)), [1, 3]);
}
