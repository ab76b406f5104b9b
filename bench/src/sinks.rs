//! The four stores beside each other: rows a second, bytes a row, and memory.

use std::{fs, path::Path, process::Command};

use anyhow::{Context, ensure};
use carbon_test_utils::{TestDatabase, TestWarehouse, WarehouseKind};
use serde_json::Value;

use crate::{
    builds::Build,
    chain::FIRST_SLOT,
    measure::{Cost, in_turn, once},
    works::{Bench, line},
};

pub(crate) const DATASETS: &str = "--dataset=blocks,transactions,balances,transfers,swaps";

#[derive(Debug, Clone, Copy)]
enum Store {
    Sqlite,
    Postgres,
    Parquet,
    ClickHouse,
}

const STORES: [Store; 4] = [Store::Sqlite, Store::Postgres, Store::Parquet, Store::ClickHouse];

impl Bench {
    pub(crate) fn sinks(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let from_the_node = |store, length| self.fill_from_the_node(&carbon, store, length);
        let sides = STORES.map(|store| move || from_the_node(store, self.length));
        let [a, b, c, d] = &sides;
        let timed = in_turn(self.rounds, [a, b, c, d])?;
        ensure!(
            timed.iter().all(|it| it.decoded == timed[0].decoded),
            "the stores hold different rows"
        );
        println!(
            "the five chain datasets, {} rows; each store against PostgreSQL",
            timed[0].decoded[0]
        );
        let rate = |cost: &Cost| cost.decoded[0] as f64 / cost.wall / 1e3;
        for (store, cost) in STORES.iter().zip(&timed) {
            line(&format!("{store:?}, 1,000 rows/s"), rate(cost), rate(&timed[1]));
        }

        // The chain repeats its blocks, which would flatter any store that compresses.
        let source = format!("--source={}", self.blocks.display());
        let mut bytes = Vec::new();
        for store in STORES {
            let cost = store.fill(&carbon, [source.as_str()])?;
            bytes.push(cost.stored_bytes / cost.decoded[0] as f64);
        }
        println!("the real blocks, once each; each store against PostgreSQL");
        for (store, each) in STORES.iter().zip(&bytes) {
            line(&format!("{store:?}, bytes/row"), *each, bytes[1]);
        }

        for (store, short) in STORES.into_iter().zip(&timed).skip(2) {
            let long = from_the_node(store, self.length * 10)?;
            println!("{store:?}, against ten times the range");
            line("peak memory, MiB", short.peak_mib, long.peak_mib);
        }
        Ok(())
    }

    pub(crate) fn parquet(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let [peer, ours] = in_turn(
            self.rounds,
            [&self.plain_indexer(Build::Peer, "crawl-five")?, &|| {
                self.fill_from_the_node(&carbon, Store::Parquet, self.length)
            }],
        )?;
        self.compare("the five chain datasets into Parquet, against crawl-five", &ours, &peer);
        Ok(())
    }

    fn fill_from_the_node(&self, carbon: &Path, store: Store, length: u64) -> anyhow::Result<Cost> {
        let last = FIRST_SLOT + length - 1;
        let flags = format!("--source={} --from-slot={FIRST_SLOT} --to-slot={last}", self.node.url);
        store.fill(carbon, flags.split(' '))
    }
}

impl Store {
    /// Indexes into a new one. `decoded` has its rows.
    fn fill<'a>(
        self,
        carbon: &Path,
        flags: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<Cost> {
        let index = |db: &str| {
            let cost =
                once(Command::new(carbon).args(["index", DATASETS, "--db", db]).args(flags))?;
            anyhow::Ok(Cost { decoded: vec![rows(carbon, db)?], ..cost })
        };
        Ok(match self {
            Self::Sqlite => {
                let database = TestDatabase::sqlite();
                let cost = index(&database.target())?;
                Cost { stored_bytes: fs::metadata(database.target())?.len() as f64, ..cost }
            }
            Self::Postgres => {
                let database = TestDatabase::postgres();
                let cost = index(&database.target())?;
                let size = "SELECT sum(pg_total_relation_size(name::regclass)) FROM carbon_tables";
                Cost { stored_bytes: database.lines(size).concat().parse()?, ..cost }
            }
            Self::Parquet => {
                let warehouse = TestWarehouse::start(WarehouseKind::Folder);
                let cost = index(&warehouse.url())?;
                Cost { stored_bytes: bytes_in(&warehouse.data())? as f64, ..cost }
            }
            Self::ClickHouse => {
                let warehouse = TestWarehouse::start(WarehouseKind::ClickHouse);
                let cost = index(&warehouse.url())?;
                let size = "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'solana'";
                Cost { stored_bytes: warehouse.execute(size).trim().parse()?, ..cost }
            }
        })
    }
}

fn rows(carbon: &Path, db: &str) -> anyhow::Result<u64> {
    let status = Command::new(carbon).args(["status", "--json", "--db", db]).output()?.stdout;
    let status: Value = serde_json::from_slice(&status)?;
    let tables = status["tables"].as_object().context("a status lists its tables")?;
    Ok(tables.values().filter_map(|table| table["rows"].as_u64()).sum())
}

fn bytes_in(path: &Path) -> anyhow::Result<u64> {
    if path.is_file() {
        return Ok(fs::metadata(path)?.len());
    }
    fs::read_dir(path)?.map(|entry| bytes_in(&entry?.path())).sum()
}
