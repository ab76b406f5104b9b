//! Whatever runs came before, the coverage tells the truth.

mod chain;
mod counts;
mod eventful_sink;
mod rollups;
mod wallets;

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use carbon_indexer::Indexer;
use carbon_store::SqlStore;
use carbon_table::{
    Claim, Coverage, Dataset, Sink, Slots,
    coverage::{Part, Proof, Scope, Span, TableSet, Version},
};
use carbon_test_utils::{TestDatabase, key};
use fastrand::Rng;

use self::{
    chain::{Chain, PROGRAMS},
    eventful_sink::{EventfulSink, KILLED},
};
use crate::programs::{Idl, StoredRow, sources, stored_rows};

const SEEDS: u64 = 6;
const STEPS: usize = 14;
/// The mock node's time of slot 0.
const GENESIS_TIME: u64 = 1_750_000_000;

/// How a fresh index reads one program.
#[derive(PartialEq, Eq, Hash)]
struct Reading {
    program: &'static str,
    version: String,
    includes_failed: bool,
}

struct Trial {
    rng: Rng,
    chain: Arc<Chain>,
    db: TestDatabase,
    fresh: HashMap<Reading, Vec<StoredRow>>,
}

#[derive(Debug)]
struct RandomRun {
    idls: Vec<Idl>,
    slots: Slots,
    includes_failed: bool,
    is_reindex: bool,
    keeps_only_sales: bool,
    keeps_from_slot: Option<u64>,
    killed_after_commits: Option<usize>,
    forks_meanwhile: bool,
}

#[tokio::test(flavor = "multi_thread")]
async fn every_claimed_range_equals_a_fresh_index_after_any_runs() {
    let seeds = std::env::var("CARBON_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut rows_compared = 0;
    for seed in 0..seeds {
        println!("seed {seed}");
        let mut trial = Trial::new(seed).await;
        for _ in 0..STEPS {
            trial.run().await;
            trial.meddle();
            let coverage = trial.coverage().await;
            for program in PROGRAMS {
                rows_compared += trial.check(&coverage, program);
            }
        }
    }
    assert!(rows_compared > 1_000, "only {rows_compared} rows were compared");
}

impl Trial {
    async fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let chain = Arc::new(Chain::new(rng.fork()));
        let fresh = fresh_indexes(&chain).await;
        Self { rng, chain, db: TestDatabase::sqlite(), fresh }
    }

    async fn run(&mut self) {
        let run = RandomRun::new(&mut self.rng, &self.chain);
        let finalized_slot = self.chain.finalized_slot();
        println!("final up to {finalized_slot}, tip {}: {run:?}", self.chain.tip());
        let sink = EventfulSink {
            store: SqlStore::new(self.db.target()),
            commits_left: run.killed_after_commits.unwrap_or(usize::MAX),
            growing: run.forks_meanwhile.then(|| Arc::clone(&self.chain)),
        };
        let indexer = run.indexer(&self.chain);
        let outcome = tokio::time::timeout(Duration::from_secs(120), indexer.run(sink)).await;
        match outcome.expect("the run hangs") {
            Err(error) => assert!(error.to_string().contains(KILLED), "{error}"),
            // A failure to settle others' blocks is only a warning.
            Ok(_) if run.killed_after_commits.is_some() => {}
            Ok(_) => run.check_that_it_is_done(&self.coverage().await, finalized_slot),
        }
    }

    /// What happens between runs.
    fn meddle(&mut self) {
        if self.rng.bool() {
            self.chain.grow();
        }
        let tables = self
            .db
            .lines("SELECT name FROM sqlite_master WHERE name GLOB '*_ix_*' AND type = 'table'");
        if let Some(table) = self.rng.choice(tables).filter(|_| chance(&mut self.rng, 5)) {
            let loses_a_column = self.rng.bool();
            println!("{table} is dropped, or a column of it: {loses_a_column}");
            let has_amount =
                format!("SELECT 1 FROM pragma_table_info('{table}') WHERE name = 'amount'");
            if loses_a_column && !self.db.lines(&has_amount).is_empty() {
                self.db.lines(&format!("ALTER TABLE {table} DROP COLUMN amount"));
            } else {
                self.db.lines(&format!("DROP TABLE {table}"));
            }
        }
    }

    async fn coverage(&self) -> Coverage {
        SqlStore::new(self.db.target()).open(&Claim::default()).await.unwrap()
    }

    /// Returns how many rows it compared.
    fn check(&self, coverage: &Coverage, program: &'static str) -> usize {
        let spans = coverage.spans(&key(program).to_string());
        let stored = stored_rows(&self.db, program);
        for row in &stored {
            let holds = |span: &Span| span.proof != Proof::Pruned && span.slots.contains(row.slot);
            assert!(spans.iter().any(holds), "{program}: no span has {row:?}: {spans:#?}");
        }
        let mut compared = 0;
        for span in spans.iter().filter(|span| span.is_final && span.proof != Proof::Pruned) {
            let Version::Known(version) = span.version.clone() else { panic!("{span:?}") };
            let includes_failed = span.scope.includes_failed;
            let fresh = &self.fresh[&Reading { program, version, includes_failed }];
            let is_claimed = |row: &&StoredRow| {
                span.slots.contains(row.slot) && span.scope.tables.contains(&row.table)
            };
            let expected = Vec::from_iter(fresh.iter().filter(is_claimed));
            let found = Vec::from_iter(stored.iter().filter(is_claimed));
            assert_eq!(found, expected, "{program}: {span:?}");
            compared += found.len();
        }
        compared
    }
}

fn chance(rng: &mut Rng, one_in: u8) -> bool {
    rng.u8(0..one_in) == 0
}

impl RandomRun {
    fn new(rng: &mut Rng, chain: &Chain) -> Self {
        let mut idls =
            Vec::from(PROGRAMS.map(|it| Idl { program: it, is_renamed: chance(rng, 3) }));
        rng.shuffle(&mut idls);
        idls.truncate(rng.usize(1..=PROGRAMS.len()));

        let finalized_slot = chain.finalized_slot();
        let forks_meanwhile = chain.tip() > finalized_slot && chance(rng, 6);
        let first = rng.u64(1..=finalized_slot);
        let last = match rng.bool() {
            _ if forks_meanwhile => chain.coming_slot().max(chain.tip()),
            true => chain.tip(),
            false => rng.u64(first..=finalized_slot),
        };
        Self {
            idls,
            slots: Slots::new(first, last).unwrap(),
            includes_failed: chance(rng, 4),
            is_reindex: chance(rng, 6),
            keeps_only_sales: chance(rng, 6),
            keeps_from_slot: chance(rng, 6).then(|| rng.u64(0..=finalized_slot / 2)),
            killed_after_commits: chance(rng, 3).then(|| rng.usize(0..4)),
            forks_meanwhile,
        }
    }

    fn indexer(&self, chain: &Chain) -> Indexer {
        let mut indexer = Indexer::new(sources(&chain.node).confirmed())
            .from_slot(self.slots.first)
            .to_slot(self.slots.last);
        for idl in &self.idls {
            indexer = indexer.dataset(idl.dataset());
            if self.keeps_only_sales {
                let dataset = idl.dataset();
                let sales = dataset.tables().iter().find(|table| table.name.ends_with("sell"));
                indexer = indexer.only(&sales.unwrap().name);
            }
        }
        if self.includes_failed {
            indexer = indexer.include_failed();
        }
        if self.is_reindex {
            indexer = indexer.reindex();
        }
        if let Some(slot) = self.keeps_from_slot {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
            indexer = indexer.keep(now - Duration::from_secs(GENESIS_TIME + slot));
        }
        indexer
    }

    /// What it asked for is held, and no dataset has an unsettled block in a slot that was final.
    fn check_that_it_is_done(&self, coverage: &Coverage, finalized_slot: u64) {
        let mut scope = Scope::default();
        scope.includes_failed = self.includes_failed;
        if self.keeps_only_sales {
            scope.tables = TableSet::Only([].into());
        }
        let first = self.slots.first.max(self.keeps_from_slot.map_or(0, |slot| slot + 200));
        let wanted = Slots::new(first, self.slots.last.min(finalized_slot));
        for idl in &self.idls {
            let dataset = key(idl.program).to_string();
            let mut part = Part::new(idl.dataset().id());
            part.scope = scope.clone();
            let missing = wanted.map(|wanted| coverage.missing(&part, wanted));
            assert_eq!(missing.unwrap_or_default(), [], "{idl:?}: {:#?}", coverage.spans(&dataset));
        }
        for span in coverage.datasets().flat_map(|dataset| coverage.spans(dataset)) {
            assert!(span.is_final || span.slots.last > finalized_slot, "unsettled: {span:?}");
        }
    }
}

/// The rows of the whole winning chain, in each way that it can be read.
async fn fresh_indexes(chain: &Chain) -> HashMap<Reading, Vec<StoredRow>> {
    let (node, last_slot) = chain.in_the_end();
    let mut fresh = HashMap::new();
    for is_renamed in [false, true] {
        for includes_failed in [false, true] {
            let idls = PROGRAMS.map(|program| Idl { program, is_renamed });
            let mut indexer = Indexer::new(sources(&node)).from_slot(1).to_slot(last_slot);
            if includes_failed {
                indexer = indexer.include_failed();
            }
            for idl in idls {
                indexer = indexer.dataset(idl.dataset());
            }
            let db = TestDatabase::sqlite();
            indexer.run(SqlStore::new(db.target())).await.unwrap();
            for idl @ Idl { program, .. } in idls {
                let version = idl.dataset().id().version;
                let reading = Reading { program, version, includes_failed };
                fresh.insert(reading, stored_rows(&db, program));
            }
        }
    }
    fresh
}
