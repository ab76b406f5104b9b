//! The comparisons, and their lines of output.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::ensure;
use carbon_store::SqlStore;
use carbon_test_utils::TestDatabase;

use crate::{
    builds::Build,
    chain::FIRST_SLOT,
    measure::{Cost, in_turn, once},
    node::Node,
    stores,
};

#[derive(Debug, Clone, Copy, clap::ValueEnum)]
pub(crate) enum Work {
    CrawlOne,
    CrawlFive,
    Index,
    Stream,
    Shipstern,
    Pipeline,
    Latency,
    LongCrawl,
    Cores,
    Stores,
    Workers,
    FanOut,
    Wallets,
    Catalogue,
    Sinks,
    Parquet,
    Archive,
    Snapshot,
    Views,
}

pub(crate) struct Bench {
    pub(crate) node: Node,
    pub(crate) blocks: PathBuf,
    pub(crate) idls: Vec<PathBuf>,
    pub(crate) length: u64,
    pub(crate) rounds: usize,
}

impl Bench {
    pub(crate) fn run(&self, work: Work) -> anyhow::Result<()> {
        match work {
            Work::Index | Work::Cores | Work::Workers | Work::FanOut if self.idls.is_empty() => {
                println!("{work:?}: not measured, since no IDL was given");
                Ok(())
            }
            Work::CrawlOne => self.crawl("crawl-one"),
            Work::CrawlFive => self.crawl("crawl-five"),
            Work::Stream => self.stream(),
            Work::Shipstern => self.shipstern(),
            Work::Index => self.index(),
            Work::Pipeline => self.pipeline(),
            Work::Latency => self.latency(),
            Work::LongCrawl => self.long_runs(),
            Work::Cores => self.cores(),
            Work::Stores => self.stores(),
            Work::Workers => self.workers(),
            Work::FanOut => self.fan_out(),
            Work::Wallets => self.wallets(),
            Work::Catalogue => self.catalogue(),
            Work::Sinks => self.sinks(),
            Work::Parquet => self.parquet(),
            Work::Archive => self.archive(),
            Work::Snapshot => self.snapshot(),
            Work::Views => self.views(),
        }
    }

    /// This program with `flag`. A child's peak memory starts at its parent's, so whatever takes much
    /// is done in a process of its own.
    pub(crate) fn child(&self, flag: &str) -> anyhow::Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(&self.blocks).arg(format!("--length={}", self.length)).arg(flag);
        Ok(command)
    }

    /// The arguments of `carbon` that name the IDLs, `source` and `database`.
    pub(crate) fn selection(&self, source: &str, database: &TestDatabase) -> Vec<String> {
        let idls = self.idls.iter().map(|idl| format!("--idl={}", idl.display()));
        idls.chain([format!("--source={source}"), format!("--db={}", database.target())]).collect()
    }

    pub(crate) fn range(&self) -> [String; 2] {
        [format!("--from-slot={FIRST_SLOT}"), format!("--to-slot={}", FIRST_SLOT + self.length - 1)]
    }

    fn index(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let into = |database: TestDatabase| {
            let selection = self.selection(&self.node.url, &database);
            let cost = once(Command::new(&carbon).arg("index").args(selection).args(self.range()))?;
            Ok(Cost { decoded: vec![rows(&database)?], ..cost })
        };
        let [peer, sqlite, postgres] = in_turn(
            self.rounds,
            [
                &self.plain_indexer(Build::Peer, "crawl-five")?,
                &|| into(TestDatabase::sqlite()),
                &|| into(TestDatabase::postgres()),
            ],
        )?;
        ensure!(sqlite.decoded == postgres.decoded, "the stores hold different rows");
        self.compare("carbon index into SQLite, against crawl-five", &sqlite, &peer);
        self.compare("carbon index into PostgreSQL, against crawl-five", &postgres, &peer);
        Ok(())
    }

    fn cores(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let folder = tempfile::tempdir()?;
        once(self.child("--save")?.arg(folder.path()))?;
        let on = |cores: &str, folder: &Path| {
            let database = TestDatabase::sqlite();
            let selection = self.selection(&folder.to_string_lossy(), &database);
            once(
                Command::new("taskset")
                    .args(["-c", cores])
                    .arg(&carbon)
                    .arg("index")
                    .args(selection),
            )
        };
        let [one, two] =
            in_turn(self.rounds, [&|| on("0", folder.path()), &|| on("0,1", folder.path())])?;
        self.compare("carbon index from files on two cores, against one", &two, &one);
        // By Amdahl's law, two cores take `serial + (1 - serial) / 2` of one's time.
        println!("  serial share {:.2}", 2.0 * two.wall / one.wall - 1.0);
        Ok(())
    }

    fn stores(&self) -> anyhow::Result<()> {
        let [sqlite, inserts, postgres, copy] = in_turn(
            self.rounds,
            [
                &|| stores::through_the_store(TestDatabase::sqlite()),
                &stores::prepared_inserts,
                &|| stores::through_the_store(TestDatabase::postgres()),
                &stores::bare_copy,
            ],
        )?;
        let each = 1e6 / stores::ROWS as f64;
        println!("the store, against bare prepared inserts and bare COPY");
        line("SQLite, µs a row", sqlite.wall * each, inserts.wall * each);
        line("PostgreSQL, µs a row", postgres.wall * each, copy.wall * each);
        Ok(())
    }

    pub(crate) fn compare(&self, title: &str, ours: &Cost, other: &Cost) {
        let each = 1e3 / self.length as f64;
        println!("{title}: {:?} against {:?}", ours.decoded, other.decoded);
        line("CPU, ms a block", ours.cpu * each, other.cpu * each);
        line("wall, ms a block", ours.wall * each, other.wall * each);
        if ours.peak_mib > 0.0 {
            line("peak memory, MiB", ours.peak_mib, other.peak_mib);
        }
    }
}

pub(crate) fn line(figure: &str, ours: f64, other: f64) {
    println!("  {figure:22}{ours:9.2} against {other:9.2}   ratio {:.2}", other / ours);
}

pub(crate) fn rows(database: &TestDatabase) -> anyhow::Result<u64> {
    Ok(SqlStore::status(database.target())?.tables.values().map(|table| table.rows).sum())
}
