//! What an indexer will not do, and how it says so.

use carbon_indexer::Indexer;
use carbon_store::SqlStore;
use carbon_table::{
    ColumnType, Dataset, DatasetError, DatasetId, Interest, PreparedBlock, Rows, TableSchema,
};
use carbon_test_utils::{Fault, MockNode, TestDatabase};

use crate::programs::{Idl, buy, sources, stored_rows};

/// Has a row for each block, until it meets slot 3.
struct Faulty {
    tables: [TableSchema; 1],
    at_slot_3: fn(&mut Rows) -> Result<(), DatasetError>,
}

impl Dataset for Faulty {
    fn id(&self) -> DatasetId {
        DatasetId::new("faulty", "1")
    }

    fn tables(&self) -> &[TableSchema] {
        &self.tables
    }

    fn interest(&self) -> Interest {
        Interest::all()
    }

    fn extract(&self, block: &PreparedBlock, rows: &mut Rows) -> Result<(), DatasetError> {
        if block.slot == 3 { (self.at_slot_3)(rows) } else { rows.push(0, [1_u8.into()]) }
    }
}

fn node() -> MockNode {
    let node = MockNode::start();
    (1..=5).for_each(|slot| node.produce(slot, [buy(slot, "amm")]));
    node
}

fn amm(node: &MockNode, first: u64, last: u64) -> Indexer {
    Indexer::new(sources(node)).dataset(Idl::of("amm").dataset()).from_slot(first).to_slot(last)
}

async fn check_refusal(indexer: Indexer, db: &TestDatabase, words: &str) {
    let error = indexer.run(SqlStore::new(db.target())).await.unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}

async fn check_fault(at_slot_3: fn(&mut Rows) -> Result<(), DatasetError>, words: &str) {
    let node = node();
    let db = TestDatabase::sqlite();
    let tables = [TableSchema::new("faulty", &[], &[("number", ColumnType::Integer)])];
    let indexer = Indexer::new(sources(&node)).dataset(Faulty { tables, at_slot_3 });
    check_refusal(indexer.from_slot(1).to_slot(5), &db, words).await;
    assert_eq!(db.lines("SELECT slot FROM faulty ORDER BY slot"), ["1", "2"]);
    assert_eq!(db.lines("SELECT first_slot, last_slot FROM carbon_coverage"), ["1|2"]);
}

#[tokio::test]
async fn a_dataset_that_fails_ends_the_run_before_that_block() {
    check_fault(|_| Err("no such luck".into()), "no such luck").await;
    check_fault(|_| panic!("on purpose"), "it panicked").await;
    check_fault(|rows| rows.push(0, ["text".into()]), "does not fit \"faulty\"").await;
}

#[tokio::test]
async fn a_second_chain_is_refused_even_far_from_what_is_held() {
    let db = TestDatabase::sqlite();
    amm(&node(), 1, 2).run(SqlStore::new(db.target())).await.unwrap();
    let other = node();
    other.name_chain("devnet");
    check_refusal(amm(&other, 5, 5), &db, "use another database").await;
    assert_eq!(stored_rows(&db, "amm").len(), 2);
}

#[tokio::test]
async fn a_node_that_gives_no_genesis_hash_is_known_by_a_stored_block() {
    let db = TestDatabase::sqlite();
    let same = node();
    amm(&same, 1, 2).run(SqlStore::new(db.target())).await.unwrap();
    for fault in [Fault::Null, Fault::Error(-32601)] {
        same.fail("getGenesisHash", [fault]);
        amm(&same, 1, 3).run(SqlStore::new(db.target())).await.unwrap();
    }
    let other = node();
    other.fork_at(0);
    (1..=5).for_each(|slot| other.produce(slot, []));
    other.fail("getGenesisHash", [Fault::Null]);
    check_refusal(amm(&other, 5, 5), &db, "another chain").await;
}

#[tokio::test]
async fn settings_that_are_at_odds_are_refused_before_any_block() {
    let node = node();
    let db = TestDatabase::sqlite();
    check_refusal(Indexer::new(sources(&node)), &db, "no dataset").await;
    check_refusal(amm(&node, 5, 1), &db, "is after the last").await;
    check_refusal(amm(&node, 1, 5).only("amm_ix_by"), &db, "\"amm_ix_by\"").await;
    let twice = amm(&node, 1, 5).dataset(Idl::of("amm").dataset());
    check_refusal(twice, &db, "two datasets are named").await;
    assert!(node.requests("getBlock").is_empty());
}
