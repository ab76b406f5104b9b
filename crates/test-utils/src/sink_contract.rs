//! The promises that every sink keeps, as one suite.

use std::sync::Arc;

use carbon_core::block::BlockId;
use carbon_table::{
    Batch, Checkpoint, Claim, ColumnType, Coverage, DatasetId, Row, Selection, Sink, Slots,
    TableRows, TableSchema,
    coverage::{Branch, Extent, Part, Proof},
};

use crate::{block_id, key};

/// Checks a sink, which must:
///
/// - keep each commit's rows and coverage together, and text as it is;
/// - take a commit twice as if once;
/// - replace a dataset's rows when slots are read again, and leave other datasets alone;
/// - replace by key the rows that files give again;
/// - add a wallet's rows to those that are held, and keep the list of wallets;
/// - remove pruned rows;
/// - refuse another chain, and keep nothing of it;
/// - if it can undo, remove the rows of a lost fork, whichever run finds that out.
///
/// Each table that it writes has the columns `slot`, `position` and `note`.
pub struct SinkContract<Connect, Read> {
    connect: Connect,
    read_notes: Read,
    is_shared: bool,
}

/// A dataset of one table, both of this name.
#[derive(Clone, Copy)]
struct Notes(&'static str);

/// One row: the slot of its block, its place in that block, and its text.
#[derive(Clone, Copy)]
struct Note {
    slot: u64,
    position: u64,
    text: &'static str,
}

impl<S: Sink, Connect: Fn() -> S, Read: Fn(&str) -> Vec<String>> SinkContract<Connect, Read> {
    /// `connect` makes a new sink for one place, which starts empty. `read_notes` gives the `note` of
    /// each row that a table has there, in any order.
    pub fn new(connect: Connect, read_notes: Read) -> Self {
        Self { connect, read_notes, is_shared: false }
    }

    /// For a sink that processes can share. It must also fence a writer whose slots another claims.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// Runs the suite.
    ///
    /// # Panics
    ///
    /// If the sink breaks a promise.
    pub async fn check(&self) {
        self.commits_last_and_can_be_repeated().await;
        self.slots_that_are_read_again_are_replaced().await;
        self.files_replace_rows_by_key().await;
        self.an_added_wallet_joins_the_others().await;
        self.pruned_rows_go().await;
        self.another_chain_is_refused().await;
        if (self.connect)().policy().can_undo {
            self.an_undo_removes_the_blocks_above().await;
            self.any_run_settles_unfinished_blocks().await;
        }
        if self.is_shared {
            self.only_overlapping_claims_fence().await;
        }
    }

    async fn commits_last_and_can_be_repeated(&self) {
        let notes = Notes("kept");
        let awkward = "it's \"é\", \\; --";
        let mut sink = self.open(notes, slots(10, 19)).await;
        let batch = notes.batch(slots(10, 12), &[note(10, 0, "a"), note(12, 0, awkward)]);
        sink.commit(&batch).await.expect("a commit succeeds");
        sink.commit(&batch).await.expect("a commit can be repeated");
        sink.commit(&notes.batch(slots(13, 14), &[])).await.expect("a batch may have no rows");
        drop(sink);
        self.expect(notes, &["a", awkward], &[slots(10, 14)]).await;
    }

    async fn slots_that_are_read_again_are_replaced(&self) {
        let notes = Notes("replaced");
        let others = Notes("beside");
        let old = [note(10, 0, "a"), note(11, 0, "old"), note(11, 1, "gone"), note(12, 0, "c")];
        self.commit(notes, notes.batch(slots(10, 12), &old)).await;
        self.commit(others, others.batch(slots(10, 12), &[note(11, 0, "theirs")])).await;
        self.commit(notes, notes.batch(slots(11, 11), &[note(11, 0, "new")])).await;
        self.expect(notes, &["a", "c", "new"], &[slots(10, 12)]).await;
        self.expect(others, &["theirs"], &[slots(10, 12)]).await;
    }

    async fn files_replace_rows_by_key(&self) {
        let notes = Notes("from_files");
        for file in [&[note(10, 0, "a"), note(10, 1, "old")][..], &[note(10, 1, "new")]] {
            let mut batch = notes.batch(slots(10, 10), file);
            batch.extent.proof = Proof::Unlinked;
            batch.extent.finalized = None;
            self.commit(notes, batch).await;
        }
        self.expect(notes, &["a", "new"], &[slots(10, 10)]).await;
    }

    async fn an_added_wallet_joins_the_others(&self) {
        let notes = Notes("selected");
        let wallets = |names: &[&str]| {
            Selection::default().with_wallets(names.iter().map(|name| key(name))).into()
        };
        let mut part = notes.part();
        part.selections = wallets(&["alice"]);
        let mut batch = notes.batch(slots(10, 10), &[note(10, 0, "alice")]);
        batch.extent.parts = vec![part.clone()];
        self.commit(notes, batch).await;

        part.selections = wallets(&["alice", "bob"]);
        part.added = Some(wallets(&["bob"]));
        let mut batch = notes.batch(slots(10, 10), &[note(10, 1, "bob")]);
        batch.extent.parts = vec![part.clone()];
        self.commit(notes, batch).await;

        self.expect(notes, &["alice", "bob"], &[slots(10, 10)]).await;
        let missing = self.coverage(notes).await.missing(&part, slots(10, 10));
        assert_eq!(missing, [], "the coverage must keep its selections");
    }

    async fn pruned_rows_go(&self) {
        let notes = Notes("pruned");
        self.commit(notes, notes.batch(slots(10, 12), &[note(10, 0, "a"), note(12, 0, "b")])).await;
        let pruning = Extent::new(slots(0, 11), Proof::Pruned, vec![notes.part()]);
        self.commit(notes, Batch::new(pruning, Vec::new())).await;
        self.expect(notes, &["b"], &[slots(10, 11), slots(12, 12)]).await;
    }

    async fn another_chain_is_refused(&self) {
        let notes = Notes("one_chain");
        self.commit(notes, notes.batch(slots(10, 10), &[note(10, 0, "a")])).await;
        let mut foreign = notes.batch(slots(11, 11), &[note(11, 0, "foreign")]);
        foreign.extent.genesis = Some(block_id(0, 1).hash);
        let outcome = self.open(notes, slots(11, 11)).await.commit(&foreign).await;
        assert!(outcome.is_err(), "a batch of another chain must be refused");
        self.expect(notes, &["a"], &[slots(10, 10)]).await;
    }

    async fn an_undo_removes_the_blocks_above(&self) {
        let notes = Notes("undone");
        let mut sink = self.open(notes, slots(20, 29)).await;
        let mut batch = notes.batch(slots(20, 21), &[note(20, 0, "a"), note(21, 0, "lost")]);
        batch.extent.finalized = None;
        sink.commit(&batch).await.expect("it takes blocks that are not final");
        let above = Checkpoint::restore(20, Some(block_id(19, 0)), vec![block_id(20, 0)]);
        sink.undo(&above).await.expect("an undo succeeds");
        drop(sink);
        self.expect(notes, &["a"], &[slots(20, 20)]).await;
    }

    async fn any_run_settles_unfinished_blocks(&self) {
        let notes = Notes("unfinished");
        let later = Notes("later");
        let mut batch = notes.batch(slots(30, 31), &[note(30, 0, "a"), note(31, 0, "lost")]);
        batch.extent.finalized = None;
        self.commit(notes, batch).await;
        self.commit(later, later.batch(slots(30, 32), &[note(30, 0, "b"), note(32, 0, "c")])).await;
        self.expect(notes, &["a"], &[slots(30, 30)]).await;
    }

    async fn only_overlapping_claims_fence(&self) {
        let notes = Notes("fenced");
        let mut first = self.open(notes, slots(10, 19)).await;
        let _beside = self.open(notes, slots(20, 29)).await;
        let _other_dataset = self.open(Notes("unrelated"), slots(10, 19)).await;
        let batch = notes.batch(slots(10, 10), &[note(10, 0, "a")]);
        first.commit(&batch).await.expect("claims that do not overlap fence no one");

        let _overlapping = self.open(notes, slots(15, 16)).await;
        let late = first.commit(&notes.batch(slots(11, 11), &[note(11, 0, "late")])).await;
        assert!(late.is_err(), "a writer must be refused once another has claimed its slots");
        self.expect(notes, &["a"], &[slots(10, 10)]).await;
    }

    async fn open(&self, notes: Notes, claimed: Slots) -> S {
        let mut sink = (self.connect)();
        sink.open(&notes.claim(vec![claimed])).await.expect("it opens");
        sink
    }

    /// Commits `batch` through a sink of its own.
    async fn commit(&self, notes: Notes, batch: Batch) {
        let mut sink = self.open(notes, batch.extent.slots).await;
        sink.commit(&batch).await.expect("a commit succeeds");
    }

    async fn coverage(&self, notes: Notes) -> Coverage {
        (self.connect)().open(&notes.claim(Vec::new())).await.expect("it opens again")
    }

    async fn expect(&self, notes: Notes, sorted_texts: &[&str], spans: &[Slots]) {
        let Notes(name) = notes;
        let coverage = self.coverage(notes).await;
        let held = Vec::from_iter(coverage.spans(name).iter().map(|span| span.slots));
        assert_eq!(held, spans, "the spans of {name:?}");
        let mut stored = (self.read_notes)(name);
        stored.sort();
        assert_eq!(stored, sorted_texts, "the rows of {name:?}");
    }
}

impl Notes {
    fn schema(self) -> Arc<TableSchema> {
        let key = [("position", ColumnType::Integer)];
        TableSchema::new(self.0, &key, &[("note", ColumnType::Text)]).into()
    }

    fn part(self) -> Part {
        Part::new(DatasetId::new(self.0, "1"))
    }

    fn claim(self, claimed: Vec<Slots>) -> Claim {
        Claim::default().with(self.part().id, vec![self.schema()], claimed)
    }

    /// Final and proven, with a block in each slot that has a note.
    fn batch(self, slots: Slots, notes: &[Note]) -> Batch {
        let mut blocks: Vec<BlockId> = notes.iter().map(|note| block_id(note.slot, 0)).collect();
        blocks.dedup();
        let mut extent = Extent::new(slots, Proof::Proven, vec![self.part()]);
        extent.genesis = Some(block_id(0, 0).hash);
        extent.finalized = Some(Branch { slots, blocks: blocks.clone() });
        extent.blocks = blocks;

        let row =
            |note: &Note| Row::after_slot(note.slot, [note.position.into(), note.text.into()]);
        let mut tables =
            vec![TableRows::new(self.0, self.schema(), notes.iter().map(row).collect())];
        tables.retain(|table| !table.rows.is_empty());
        Batch::new(extent, tables)
    }
}

fn note(slot: u64, position: u64, text: &'static str) -> Note {
    Note { slot, position, text }
}

fn slots(first: u64, last: u64) -> Slots {
    Slots::new(first, last).expect("each range above is in order")
}
