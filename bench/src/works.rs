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
    Archive,
    Snapshot,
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
            Work::CrawlOne => self.side_by_side("crawl-one"),
            Work::CrawlFive => self.side_by_side("crawl-five"),
            Work::Stream => self.side_by_side("stream"),
            Work::Index => self.index(),
            Work::Pipeline => self.pipeline(),
            Work::Latency => self.latency(),
            Work::LongCrawl => self.long_crawl(),
            Work::Cores => self.cores(),
            Work::Stores => self.stores(),
            Work::Workers => self.workers(),
            Work::FanOut => self.fan_out(),
            Work::Wallets => self.wallets(),
            Work::Catalogue => self.catalogue(),
            Work::Sinks => self.sinks(),
            Work::Archive => self.archive(),
            Work::Snapshot => self.snapshot(),
        }
    }

    /// A run of the indexer on `length` blocks.
    fn indexer(
        &self,
        build: Build,
        work: &'static str,
        length: u64,
    ) -> anyhow::Result<impl Fn() -> anyhow::Result<Cost>> {
        let (program, url) = (build.make()?, &self.node.url);
        let slots = [FIRST_SLOT, FIRST_SLOT + length - 1].map(|slot| slot.to_string());
        Ok(move || once(Command::new(&program).args([work, url]).args(&slots)))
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

    fn side_by_side(&self, work: &'static str) -> anyhow::Result<()> {
        let side = |build| self.indexer(build, work, self.length);
        let [peer, ours] = in_turn(self.rounds, [&side(Build::Peer)?, &side(Build::Ours)?])?;
        self.compare(work, &ours, &peer);
        decodes_no_less(&ours, &peer)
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
                &self.indexer(Build::Peer, "crawl-five", self.length)?,
                &|| into(TestDatabase::sqlite()),
                &|| into(TestDatabase::postgres()),
            ],
        )?;
        ensure!(sqlite.decoded == postgres.decoded, "the stores hold different rows");
        self.compare("carbon index into SQLite, against crawl-five", &sqlite, &peer);
        self.compare("carbon index into PostgreSQL, against crawl-five", &postgres, &peer);
        Ok(())
    }

    fn pipeline(&self) -> anyhow::Result<()> {
        let side = |build, work| self.indexer(build, work, self.length);
        let [peer, ours, our_core, freeing] = in_turn(
            self.rounds,
            [
                &side(Build::Peer, "pipeline")?,
                &side(Build::Ours, "pipeline")?,
                &side(Build::OurCore, "pipeline")?,
                &side(Build::Ours, "free")?,
            ],
        )?;
        self.compare("pipeline", &ours, &peer);
        self.compare("pipeline, our core under the published decoders", &our_core, &peer);
        self.compare("merely freeing the updates", &freeing, &peer);
        decodes_no_less(&our_core, &peer).and(decodes_no_less(&ours, &peer))
    }

    fn latency(&self) -> anyhow::Result<()> {
        let side = |build| self.indexer(build, "latency", 1);
        let [peer, ours] = in_turn(self.rounds, [&side(Build::Peer)?, &side(Build::Ours)?])?;
        println!("latency");
        line("p50, µs", ours.p50, peer.p50);
        line("p99, µs", ours.p99, peer.p99);
        Ok(())
    }

    fn long_crawl(&self) -> anyhow::Result<()> {
        let side = |times| self.indexer(Build::Ours, "crawl-five", self.length * times);
        let [short, long] = in_turn(self.rounds.min(3), [&side(1)?, &side(10)?])?;
        println!("our crawl-five, against one of ten times the length");
        line("peak memory, MiB", short.peak_mib, long.peak_mib);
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

fn decodes_no_less(ours: &Cost, peer: &Cost) -> anyhow::Result<()> {
    let (ours, peer) = (&ours.decoded, &peer.decoded);
    ensure!(peer.iter().any(|&count| count > 0), "these blocks hold nothing to decode");
    ensure!(
        ours.iter().zip(peer).all(|(a, b)| a >= b),
        "we decode {ours:?}, and the peer {peer:?}"
    );
    Ok(())
}
