//! The explorer's views and `carbon status`, at one million rows and at ten.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::Path,
    process::{Child, Command, Stdio},
    time::Instant,
};

use anyhow::{Context, ensure};
use carbon_test_utils::TestDatabase;
use tokio::runtime::Runtime;

use crate::{
    builds::Build,
    chain::FIRST_SLOT,
    measure::{Cost, in_turn, once},
    works::{Bench, line, rows},
};

const FEW_ROWS: u64 = 1_000_000;
const MANY_ROWS: u64 = 10_000_000;
const BLOCKS_AT_FIRST: u64 = 30;
const REQUESTS_A_ROUND: usize = 7;
const CONFIG: &str = r#"
program = ["jupiter-swap"]
dataset = ["blocks", "transactions", "balances", "transfers", "swaps"]
all_transactions = true

[[rollup]]
name = "candles"
from = "solana_swaps"
by = ["pool", "input_mint", "minute(block_time)"]
columns = { trades = "count()", volume = "sum(input_amount)", close = "last(output_amount)" }
"#;

/// A filled database, and the `carbon serve` of it.
struct Served {
    database: TestDatabase,
    process: Child,
    url: String,
}

struct View {
    name: &'static str,
    query: String,
}

impl Bench {
    pub(crate) fn views(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        self.views_of("SQLite", &carbon, TestDatabase::sqlite)?;
        self.views_of("PostgreSQL", &carbon, TestDatabase::postgres)
    }

    fn views_of(
        &self,
        store: &str,
        carbon: &Path,
        new: fn() -> TestDatabase,
    ) -> anyhow::Result<()> {
        let few = Served::start(carbon, self.fill(carbon, new(), FEW_ROWS)?)?;
        let many = Served::start(carbon, self.fill(carbon, new(), MANY_ROWS)?)?;
        let sizes = [rows(&few.database)?, rows(&many.database)?];
        println!("{store}: wall, ms, at {} rows and at {}", sizes[0], sizes[1]);
        let compare = |name: &str, time: &dyn Fn(&Served) -> anyhow::Result<Cost>| {
            let [few, many] =
                in_turn(self.rounds * REQUESTS_A_ROUND, [&|| time(&few), &|| time(&many)])?;
            line(name, few.wall * 1e3, many.wall * 1e3);
            anyhow::Ok(())
        };

        let runtime = Runtime::new()?;
        let client = reqwest::Client::new();
        for View { name, query } in views(&few.database)? {
            compare(name, &|served| runtime.block_on(served.show(&client, &query)))?;
        }
        compare("status", &|served| {
            once(Command::new(carbon).args(["status", "--db", &served.database.target()]))
        })
    }

    /// The first blocks show how many give `wanted` rows.
    fn fill(
        &self,
        carbon: &Path,
        database: TestDatabase,
        wanted: u64,
    ) -> anyhow::Result<TestDatabase> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("carbon.toml"), CONFIG)?;
        let index = |blocks: u64, flags: &[&str]| {
            let mut command = Command::new(carbon);
            command.current_dir(folder.path()).arg("index").args(flags);
            command.args(["--source", &self.node.url, "--db", &database.target()]);
            command.arg(format!("--from-slot={FIRST_SLOT}"));
            once(command.arg(format!("--to-slot={}", FIRST_SLOT + blocks - 1)))
        };
        index(BLOCKS_AT_FIRST, &[])?;
        index((wanted * BLOCKS_AT_FIRST).div_ceil(rows(&database)?), &["--lookups"])?;
        Ok(database)
    }
}

/// They name a swap that both databases hold. Blocks repeat, so its pool and trader are in every one.
fn views(database: &TestDatabase) -> anyhow::Result<Vec<View>> {
    let of_a_swap = |column: &str| {
        let select = format!(
            "SELECT {column} FROM solana_swaps WHERE slot > {} ORDER BY slot, signature, path LIMIT 1",
            FIRST_SLOT + BLOCKS_AT_FIRST
        );
        database.lines(&select).pop().context("these blocks have no swap")
    };
    let of_its_pool = format!("column=pool&test=eq&value={}", of_a_swap("pool")?);
    let slot = of_a_swap("slot")?;
    let view = |name, query: &str| View { name, query: query.into() };
    Ok(vec![
        view("overview", ""),
        view("table", "table=solana_transfers"),
        view("filtered", &format!("table=solana_swaps&{of_its_pool}")),
        view("csv", &format!("table=solana_transfers&column=slot&test=eq&value={slot}&format=csv")),
        view("rollup", "table=candles"),
        view("one pool's", &format!("table=candles&{of_its_pool}")),
        view("transaction", &format!("tx={}", of_a_swap("signature")?)),
        view("address", &format!("address={}", of_a_swap("trader")?)),
        view("slot", &format!("slot={slot}")),
        view("playground", "playground"),
    ])
}

impl Served {
    fn start(carbon: &Path, database: TestDatabase) -> anyhow::Result<Self> {
        let mut command = Command::new(carbon);
        command.args(["serve", "--listen=127.0.0.1:0", "--db", &database.target()]);
        let process = command.stderr(Stdio::piped()).spawn()?;
        let mut served = Self { database, process, url: String::new() };
        let log = served.process.stderr.as_mut().context("it has no log")?;
        let line = BufReader::new(log).lines().next().context("it said nothing")??;
        served.url = line.strip_prefix("Serving at ").with_context(|| line.clone())?.into();
        Ok(served)
    }

    async fn show(&self, client: &reqwest::Client, query: &str) -> anyhow::Result<Cost> {
        let started = Instant::now();
        let response = client.get(format!("{}?{query}", self.url)).send().await?;
        ensure!(response.status().is_success(), "?{query} gave {}", response.status());
        response.bytes().await?;
        Ok(Cost { wall: started.elapsed().as_secs_f64(), ..Cost::default() })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
