//! The archive source, beside `of-car-reader` and beside our own crawl.

use std::{fs, path::Path, process::Command};

use anyhow::ensure;
use carbon_archive_datasource::SLOTS_PER_EPOCH;
use carbon_test_utils::{TestDatabase, archives::FileServer};

use crate::{
    builds::Build,
    chain::FIRST_SLOT,
    measure::{Cost, in_turn, once},
    sinks::DATASETS,
    works::{Bench, rows},
};

const EPOCH: u64 = FIRST_SLOT / SLOTS_PER_EPOCH;
const DLMM: &str = "--program=LBUZKhRxPF3XUpBCjp4YzTKgLccjZhTSDM9YuVaPwxo";

impl Bench {
    pub(crate) fn archive(&self) -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        once(self.child("--save-epoch")?.arg(folder.path()))?;
        let car = folder.path().join(format!("{EPOCH}/epoch-{EPOCH}.car"));
        println!("an epoch of {} kB a block", fs::metadata(&car)?.len() / self.length / 1_000);
        self.beside_the_peer("one program", &car, &[DLMM])?;
        self.beside_the_peer("all transactions", &car, &[])?;

        fs::remove_file(folder.path().join(format!("{EPOCH}/epoch-{EPOCH}-slot-ranges.raw")))?;
        let server = FileServer::start(folder.path());
        server.cut_every(5);
        self.beside_a_crawl("one program", &server, DLMM)?;
        self.beside_a_crawl("the chain datasets", &server, DATASETS)
    }

    fn beside_the_peer(&self, title: &str, car: &Path, flags: &[&str]) -> anyhow::Result<()> {
        let by = |reader| {
            once(self.child("--read-car")?.arg(car).args(["--reader", reader]).args(flags))
        };
        let [ours, peer, borrowing] =
            in_turn(self.rounds, [&|| by("ours"), &|| by("peer"), &|| by("peer-borrowing")])?;
        self.compare(&format!("{title}, against of-car-reader"), &ours, &peer);
        self.compare(&format!("{title}, against its borrowed metadata"), &ours, &borrowing);
        ensure!(
            ours.decoded == peer.decoded && ours.decoded == borrowing.decoded,
            "the counts differ"
        );
        Ok(())
    }

    fn beside_a_crawl(&self, title: &str, server: &FileServer, wanted: &str) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let from = |flag: &str, url: &str| {
            let database = TestDatabase::sqlite();
            let flags = ["index", wanted, flag, url, "--db", &database.target()];
            let cost = once(Command::new(&carbon).args(flags).args(self.range()))?;
            Ok(Cost { decoded: vec![rows(&database)?], ..cost })
        };
        let [archive, crawl] = in_turn(
            self.rounds,
            [&|| from("--archive", &server.url("")), &|| from("--source", &self.node.url)],
        )?;
        self.compare(&format!("carbon index of {title}, against a crawl"), &archive, &crawl);
        ensure!(archive.decoded == crawl.decoded, "the rows differ");
        Ok(())
    }
}
