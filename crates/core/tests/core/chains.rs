//! Block sources in a pipeline: gaps, forks, and what the store is told.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use carbon_core::{
    block::{Block, Chain},
    checkpoint::Checkpoint,
    datasource::{BlockDetails, Update},
    error::CarbonResult,
    filter::DeduplicationFilter,
    pipeline::Pipeline,
    processor::Processor,
    store::{Cursor, Progress, Store},
};
use carbon_test_utils::{AnyData, Recorder, ScriptedBlocks, block_details, transaction};

use crate::{call, checkpoint::lineage, run};

fn blocks(script: &str) -> Vec<Block> {
    script
        .split(' ')
        .map(lineage)
        .map(|at| Block::linked(at, vec![block_details(at.id.slot)]))
        .collect()
}

/// A store and a processor in one, whose rows are slots. Rows are staged only by `flush`.
#[derive(Clone, Default)]
struct Memory(Arc<Mutex<Contents>>);

#[derive(Default)]
struct Contents {
    buffered: Vec<u64>,
    staged: Vec<u64>,
    rows: Vec<u64>,
    checkpoint: Checkpoint,
}

impl Memory {
    fn rows(&self) -> Vec<u64> {
        self.0.lock().unwrap().rows.clone()
    }

    async fn index(&self, source: &ScriptedBlocks, then: Recorder) -> Result<(), String> {
        let builder = Pipeline::builder().datasource(source.clone()).store(self.clone());
        run(builder.block_details(self.clone()).block_details(then)).await
    }
}

impl Processor<BlockDetails> for Memory {
    async fn process(&mut self, block: &BlockDetails) -> CarbonResult<()> {
        self.0.lock().unwrap().buffered.push(block.slot);
        Ok(())
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        let contents = &mut *self.0.lock().unwrap();
        contents.staged.append(&mut contents.buffered);
        Ok(())
    }
}

#[async_trait]
impl Store for Memory {
    async fn open(&mut self, _: Option<&Cursor>) -> CarbonResult<Checkpoint> {
        Ok(self.0.lock().unwrap().checkpoint.clone())
    }

    fn staged(&self) -> usize {
        self.0.lock().unwrap().staged.len()
    }

    fn discard(&mut self, slot: u64) {
        self.0.lock().unwrap().staged.retain(|&row| row != slot);
    }

    async fn commit(&mut self, progress: &Progress) -> CarbonResult<()> {
        let contents = &mut *self.0.lock().unwrap();
        contents.rows.append(&mut contents.staged);
        contents.checkpoint = progress.checkpoint.clone().unwrap();
        assert_eq!(contents.rows.last().copied(), contents.checkpoint.tip().map(|tip| tip.slot));
        Ok(())
    }

    async fn rollback(&mut self, checkpoint: &Checkpoint) -> CarbonResult<()> {
        let contents = &mut *self.0.lock().unwrap();
        contents.rows.retain(|&row| checkpoint.tip().is_some_and(|tip| row <= tip.slot));
        contents.checkpoint = checkpoint.clone();
        Ok(())
    }
}

fn source(scripts: &[&str]) -> ScriptedBlocks {
    ScriptedBlocks::new(Chain::FromSlot(10), scripts.iter().map(|script| blocks(script)))
}

fn opened_at(source: &ScriptedBlocks) -> Vec<u64> {
    source.requests().iter().map(|request| request.from_slot.unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_gap_reopens_the_source_above_the_root() {
    let (store, source) =
        (Memory::default(), source(&["10<9!10 11<10 14<13", "11<10 13<11 14<13"]));
    store.index(&source, Recorder::default()).await.unwrap();
    assert_eq!(store.rows(), [10, 11, 13, 14]);
    assert_eq!(opened_at(&source), [10, 11]);
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_stays_fails_the_run_and_names_the_slot() {
    let store = Memory::default();
    let error = store.index(&source(&["10<9!10 14<13"]), Recorder::default()).await.unwrap_err();
    assert!(error.contains("block 14 builds on block 13"), "{error}");
    assert_eq!(store.rows(), [10]);
}

#[tokio::test]
async fn a_lost_fork_is_undone() {
    let store = Memory::default();
    store.index(&source(&["10<9!10 11<10 12<11 13<10"]), Recorder::default()).await.unwrap();
    assert_eq!(store.rows(), [10, 13]);
}

#[tokio::test]
async fn a_failure_at_any_block_stores_none_of_it_and_resumes_exactly() {
    for failing in 10..=13 {
        let (store, source) = (Memory::default(), source(&["10<9!10 11<10!11 12<11!12 13<12!13"]));
        let halting = Recorder::default().failing_on(&failing.to_string());
        let error = store.index(&source, halting).await.unwrap_err();
        assert!(error.contains(&format!("slot {failing}")), "{error}");
        assert_eq!(store.rows(), (10..failing).collect::<Vec<_>>());

        store.index(&source, Recorder::default()).await.unwrap();
        assert_eq!(store.rows(), [10, 11, 12, 13]);
        assert_eq!(opened_at(&source), [10, failing]);
    }
}

#[tokio::test]
async fn an_earlier_start_on_an_old_cursor_is_refused() {
    let store = Memory::default();
    store.index(&source(&["10<9!10"]), Recorder::default()).await.unwrap();
    let earlier = ScriptedBlocks::new(Chain::FromSlot(5), [blocks("5<4")]);
    let error = store.index(&earlier, Recorder::default()).await.unwrap_err();
    assert!(error.contains("skip slots 5 to 9"), "{error}");
}

#[test]
fn a_store_takes_one_linked_source() {
    let two = Pipeline::builder().datasource(source(&[])).datasource(source(&[]));
    assert!(two.store(Memory::default()).build().is_err());
}

#[tokio::test]
async fn a_transaction_that_lands_again_after_a_fork_is_no_duplicate() {
    let landing = |at: &str| {
        let mut update = transaction(11, 0, [call("dex")]);
        update.slot = lineage(at).id.slot;
        Block::linked(lineage(at), vec![Update::Transaction(update.into())])
    };
    let script =
        vec![blocks("10<9").remove(0), landing("11<10"), landing("12<10"), landing("13<12")];
    let seen = Recorder::default();
    let filter = Box::new(DeduplicationFilter::new(Duration::from_secs(600)));
    let builder = Pipeline::builder().datasource(ScriptedBlocks::new(Chain::FromTip, [script]));
    run(builder.instruction_with_filters(AnyData(None), seen.clone(), vec![filter])).await.unwrap();
    assert_eq!(seen.notes(), ["11:0", "12:0"]);
}
