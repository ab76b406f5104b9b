//! The `[[rollup]]` tables of a config.

use std::thread::sleep;

use carbon_test_utils::{TestDatabase, real_data};

use crate::{
    Project,
    runs::{Chain, MS, index, start},
};

const SOURCE: &str = "idl = 'sample_dex.json'\nsource = 'blocks'\n";

fn rollup(from: &str, by: &str, columns: &str) -> String {
    format!(
        "[[rollup]]\nname = 'totals'\nfrom = '{from}'\nby = [{by}]\ncolumns = {{ {columns} }}\n"
    )
}

async fn through_kills_and_forks_a_rollup_equals_a_fresh_group_by(db: TestDatabase) {
    let project = Project::new();
    let mut chain = Chain::new();
    let columns = "a = 'count()', b = 'sum(amount_in)', c = 'min(amount_in)', d = 'max(amount_in)', \
        e = 'first(amount_in)', f = 'last(amount_in)'";
    project.write(
        "rollup.toml",
        rollup("sample_dex_event_trade", "'second(block_time, 10)'", columns),
    );
    let follow =
        index(&chain.node, &db.target(), "rollup.toml --from-slot 1 --commitment confirmed");
    let mut last = 0;
    for _ in 0..15 {
        let _running = start(&project, &follow);
        let blocks = chain.random.usize(5..30);
        last = chain.grow(blocks);
        sleep(chain.random.u32(..300) * MS);
    }
    chain.node.finalize(last);
    project.ok(&format!("{follow} --to-slot {last}"));

    // Each block's amount is above the last one's.
    let fresh = db.lines(
        "SELECT block_time / 10 * 10, count(*), sum(amount_in), min(amount_in), max(amount_in),
        min(amount_in), max(amount_in) FROM sample_dex_event_trade_once GROUP BY 1 ORDER BY 1",
    );
    assert!(fresh.len() > 10, "{fresh:?}");
    assert_eq!(db.lines("SELECT second, a, b, c, d, e, f FROM totals ORDER BY 1"), fresh);
}

async fn a_changed_definition_is_computed_again_and_a_run_without_it_keeps_it(db: TestDatabase) {
    let project = Project::new();
    let config = |columns| format!("{SOURCE}{}", rollup("sample_dex_ix_swap", "", columns));
    project.write("carbon.toml", config("it = 'count()'"));
    project.ok(&format!("index --to-slot 101 --db {}", db.target()));
    assert_eq!(db.lines("SELECT it FROM totals"), ["3"]);

    project.write("carbon.toml", config("it = 'sum(amount_in)'"));
    project.ok(&format!("index --to-slot 101 --db {}", db.target()));
    assert_eq!(db.lines("SELECT it FROM totals"), ["4980000"]);

    project.write("carbon.toml", SOURCE);
    project.ok(&format!("index --db {}", db.target()));
    let sum = db.lines("SELECT it FROM totals").remove(0);
    assert_eq!(sum.parse(), Ok(u128::from(u64::MAX) + 5_980_000));
}

#[test]
fn a_mistake_is_refused_by_name_before_any_block_is_read() {
    let swaps = "sample_dex_ix_swap";
    for (rollup, cause) in [
        (rollup("swaps", "", "n = 'count()'"), "no table \"swaps\""),
        (rollup("sample_dex_swap", "", "n = 'count()'"), "names are [\"sample_dex_ix_swap\""),
        (rollup(swaps, "'pol'", "n = 'count()'"), "no column \"pol\""),
        (rollup(swaps, "'week(block_time)'", "n = 'count()'"), "week(block_time)"),
        (rollup(swaps, "'minute(pool)'", "n = 'count()'"), "no Unix time"),
        (rollup(swaps, "", "n = 'avg(amount_in)'"), "avg(amount_in)"),
        (rollup(swaps, "", "n = 'sum(pool)'"), "no integers"),
        (rollup(swaps, "'pool'", "pool = 'count()'"), "two of its columns"),
        (rollup(swaps, "", "'n; DROP' = 'count()'"), "cannot be a name"),
        (rollup(swaps, "", ""), "no columns"),
        (rollup(swaps, "", "n = 'count()'") + "where = 1", "unknown field `where`"),
        (rollup(swaps, "", "n = 'count()'").repeat(2), "defined twice"),
    ] {
        let project = Project::new();
        project.write("carbon.toml", format!("{SOURCE}{rollup}"));
        project.refuses("index", &["the rollup \"totals\"", cause]);
        if project.path("carbon.db").exists() {
            assert_eq!(project.status()["tables"][swaps]["rows"], 0);
        }
    }
}

#[test]
fn parquet_refuses_a_rollup() {
    let project = Project::new();
    project.write(
        "carbon.toml",
        format!("{SOURCE}{}", rollup("sample_dex_ix_swap", "", "n = 'count()'")),
    );
    project.refuses("index --db parquet://lake", &["a rollup", "PostgreSQL"]);
}

#[test]
#[ignore = "needs the real data"]
fn five_lines_give_candles_of_real_swaps() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let candles = r#"[[rollup]]
        name = "candles"
        from = "solana_swaps"
        by = ["pool", "input_mint", "minute(block_time)"]
        columns = { trades = "count()", volume = "sum(input_amount)", open = "first(output_amount)", close = "last(output_amount)" }"#;
    project.write("carbon.toml", candles);
    let blocks = real_data::path("blocks");
    project.ok(&format!(
        "index --dataset swaps --source {} --db {}",
        blocks.display(),
        db.target()
    ));

    let fresh = db.lines(
        "SELECT DISTINCT pool, input_mint, block_time / 60 * 60, count(*) OVER candle, sum(input_amount) OVER candle,
            first_value(output_amount) OVER candle, last_value(output_amount) OVER candle
        FROM solana_swaps
        WINDOW candle AS (PARTITION BY pool, input_mint, block_time / 60 ORDER BY slot, tx_index, call_index, ordinal
            ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        ORDER BY 1, 2, 3",
    );
    assert!(fresh.len() > 50, "{}", fresh.len());
    let kept = "SELECT pool, input_mint, minute, trades, volume, open, close FROM candles ORDER BY 1, 2, 3";
    assert_eq!(db.lines(kept), fresh);
}

carbon_test_utils::in_both_stores!(
    through_kills_and_forks_a_rollup_equals_a_fresh_group_by,
    a_changed_definition_is_computed_again_and_a_run_without_it_keeps_it,
);
