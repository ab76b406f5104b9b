//! Whatever runs came before, a rollup equals a fresh `GROUP BY`.

use std::sync::Arc;

use carbon_indexer::Indexer;
use carbon_store::{Rollup, SqlStore};
use carbon_table::Slots;
use carbon_test_utils::TestDatabase;
use fastrand::Rng;

use super::{
    RandomRun,
    chain::Chain,
    eventful_sink::{EventfulSink, KILLED},
};
use crate::programs::{Idl, sources};

const SEEDS: u64 = 3;
const STEPS: usize = 12;
const SOURCE: &str = "amm_ix_buy";
const COLUMNS: [(&str, &str); 6] = [
    ("calls", "count()"),
    ("total", "sum(amount)"),
    ("low", "min(amount)"),
    ("high", "max(amount)"),
    ("opening", "first(amount)"),
    ("closing", "last(amount)"),
];

/// What a rollup groups by, in its own words and in SQL.
#[derive(Clone, Copy)]
struct Grouping {
    by: &'static str,
    column: &'static str,
    sql: &'static str,
}

const BY_HOUR: Grouping =
    Grouping { by: "hour(block_time)", column: "hour", sql: "block_time - block_time % 3600" };
const BY_TWO_HOURS: Grouping = Grouping {
    by: "minute(block_time, 120)",
    column: "minute",
    sql: "block_time - block_time % 7200",
};
const BY_OUTCOME: Grouping = Grouping { by: "failed", column: "failed", sql: "failed" };

impl Grouping {
    fn rollup(self, name: &str) -> Rollup {
        let rollup = Rollup::new(name, SOURCE).by(self.by.parse().unwrap());
        COLUMNS
            .iter()
            .fold(rollup, |rollup, (name, text)| rollup.column(*name, text.parse().unwrap()))
    }

    fn kept(self, db: &TestDatabase, name: &str) -> Vec<String> {
        let totals = COLUMNS.map(|(name, _)| name).join(", ");
        db.lines(&format!("SELECT {}, {totals} FROM {name} ORDER BY 1", self.column))
    }

    fn fresh(self, db: &TestDatabase) -> Vec<String> {
        let group = self.sql;
        let end = |way| {
            format!(
                "first_value(amount) OVER (PARTITION BY {group} ORDER BY slot {way}, tx_index {way}, call_index {way})"
            )
        };
        db.lines(&format!(
            "SELECT g, count(*), sum(amount), min(amount), max(amount), min(opening), min(closing) FROM (
                SELECT {group} AS g, amount, {} AS opening, {} AS closing FROM {SOURCE}
             ) AS numbered GROUP BY g ORDER BY 1",
            end("ASC"),
            end("DESC")
        ))
    }
}

async fn define(db: &TestDatabase, chain: &Chain, rollup: &Rollup) -> Result<(), String> {
    let mut store = SqlStore::new(db.target());
    let indexer = Indexer::new(sources(&chain.node)).dataset(Idl::of("amm").dataset());
    indexer.create_tables(&mut store).await.unwrap();
    store.define_rollup(rollup).await.map_err(|error| error.cause_text())
}

/// The whole chain so far, with nothing out of the ordinary.
fn plain_run(chain: &Chain) -> RandomRun {
    RandomRun {
        idls: vec![Idl::of("amm")],
        slots: Slots::new(1, chain.tip()).unwrap(),
        includes_failed: true,
        is_reindex: false,
        keeps_only_sales: false,
        keeps_from_slot: None,
        killed_after_commits: None,
        forks_meanwhile: false,
    }
}

/// Runs `indexer` as `run` says, which may end in a kill.
pub(super) async fn carry_out(
    run: &RandomRun,
    indexer: Indexer,
    db: &TestDatabase,
    chain: &Arc<Chain>,
) {
    let sink = EventfulSink {
        store: SqlStore::new(db.target()),
        commits_left: run.killed_after_commits.unwrap_or(usize::MAX),
        growing: run.forks_meanwhile.then(|| Arc::clone(chain)),
    };
    if let Err(error) = indexer.run(sink).await {
        assert!(error.to_string().contains(KILLED), "{error}");
    }
}

fn empty(db: &TestDatabase) -> TestDatabase {
    if db.target().contains("://") { TestDatabase::postgres() } else { TestDatabase::sqlite() }
}

async fn through_kills_forks_and_shuffled_ranges_each_equals_a_fresh_group_by(kind: TestDatabase) {
    let seeds = std::env::var("CARBON_SEEDS").map_or(SEEDS, |count| count.parse().unwrap());
    let mut groups_compared = 0;
    for seed in 0..seeds {
        let db = empty(&kind);
        let mut rng = Rng::with_seed(seed);
        let chain = Arc::new(Chain::with_blocks_of(5..25, rng.fork()));
        let mut changing = BY_HOUR;
        for _ in 0..STEPS {
            if rng.u8(0..5) == 0 {
                changing = rng.choice([BY_HOUR, BY_TWO_HOURS]).unwrap();
            }
            define(&db, &chain, &changing.rollup("changing")).await.unwrap();
            define(&db, &chain, &BY_OUTCOME.rollup("lasting")).await.unwrap();
            let mut run = RandomRun { keeps_from_slot: None, ..RandomRun::new(&mut rng, &chain) };
            // A run of other programs matters too, since it settles blocks that are not final.
            if rng.bool() {
                run.idls = vec![Idl::of("amm")];
            }
            println!("seed {seed}: {run:?}");
            carry_out(&run, run.indexer(&chain), &db, &chain).await;

            for (name, grouping) in [("changing", changing), ("lasting", BY_OUTCOME)] {
                let fresh = grouping.fresh(&db);
                assert_eq!(grouping.kept(&db, name), fresh, "{name}");
                assert_eq!(
                    SqlStore::status(db.target()).unwrap().tables[name].rows,
                    fresh.len() as u64
                );
                groups_compared += fresh.len();
            }
            chain.grow();
            if rng.u8(0..8) == 0 {
                db.lines(&format!("DROP TABLE {}", rng.choice([SOURCE, "changing"]).unwrap()));
            }
        }
    }
    assert!(groups_compared > 100, "only {groups_compared} groups were compared");
}

async fn totals_outlive_pruning_and_what_would_spoil_them_is_refused(db: TestDatabase) {
    let unpruned = empty(&db);
    let chain = Arc::new(Chain::new(Rng::with_seed(7)));
    (0..8).for_each(|_| chain.grow());
    let half_way = chain.finalized_slot() / 2;
    define(&db, &chain, &BY_OUTCOME.rollup("lasting")).await.unwrap();
    let run_in_both = async |run: RandomRun| {
        carry_out(&run, run.indexer(&chain), &db, &chain).await;
        let run = RandomRun { keeps_from_slot: None, ..run };
        carry_out(&run, run.indexer(&chain), &unpruned, &chain).await;
        assert_eq!(BY_OUTCOME.kept(&db, "lasting"), BY_OUTCOME.fresh(&unpruned));
    };
    run_in_both(plain_run(&chain)).await;
    chain.grow();
    run_in_both(RandomRun { keeps_from_slot: Some(half_way), ..plain_run(&chain) }).await;
    assert_ne!(BY_OUTCOME.fresh(&db), BY_OUTCOME.fresh(&unpruned), "nothing was pruned");

    // The table is made again from the rows that are held.
    db.lines(&format!("DROP TABLE {SOURCE}"));
    chain.grow();
    run_in_both(plain_run(&chain)).await;

    let again = RandomRun { is_reindex: true, ..plain_run(&chain) };
    let refusal =
        again.indexer(&chain).run(SqlStore::new(db.target())).await.unwrap_err().to_string();
    assert!(refusal.contains("\"lasting\"") && refusal.contains("were pruned"), "{refusal}");
    let refusal = define(&db, &chain, &BY_HOUR.rollup("lasting")).await.unwrap_err();
    assert!(refusal.contains("another name"), "{refusal}");
    assert_eq!(BY_OUTCOME.kept(&db, "lasting"), BY_OUTCOME.fresh(&unpruned));
}

async fn writers_side_by_side_keep_a_rollup_that_is_defined_meanwhile(db: TestDatabase) {
    let chain = Arc::new(Chain::new(Rng::with_seed(3)));
    (0..20).for_each(|_| chain.grow());
    let half_way = chain.finalized_slot() / 2;
    let read = async |first, last| {
        let run = RandomRun { slots: Slots::new(first, last).unwrap(), ..plain_run(&chain) };
        carry_out(&run, run.indexer(&chain), &db, &chain).await;
    };
    read(1, 1).await;
    let rollup = BY_OUTCOME.rollup("lasting");
    let (defined, (), ()) = tokio::join!(
        define(&db, &chain, &rollup),
        read(2, half_way),
        read(half_way + 1, chain.tip())
    );
    defined.unwrap();
    assert_eq!(BY_OUTCOME.fresh(&db).len(), 2);
    assert_eq!(BY_OUTCOME.kept(&db, "lasting"), BY_OUTCOME.fresh(&db));
}

carbon_test_utils::in_both_stores!(
    through_kills_forks_and_shuffled_ranges_each_equals_a_fresh_group_by,
    totals_outlive_pruning_and_what_would_spoil_them_is_refused,
    writers_side_by_side_keep_a_rollup_that_is_defined_meanwhile,
);
