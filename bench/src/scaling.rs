//! What NATS adds: more workers, and a published stream.

use std::{
    process::{Child, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use anyhow::{Context, ensure};
use carbon_nats::{Jet, Nats};
use carbon_test_utils::{TestDatabase, TestNats};

use crate::{
    builds::Build,
    measure::{Cost, in_turn, once},
    node::LIMITED_BLOCKS_A_SECOND,
    works::{Bench, line, rows},
};

const SHARDS: u64 = 12;
/// For the workers to load their IDLs, which is no part of a backfill's time.
const HEAD_START: Duration = Duration::from_secs(1);

struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have failed already, and said why.
        let _ = (self.0.kill(), self.0.wait());
    }
}

impl Bench {
    pub(crate) fn workers(&self) -> anyhow::Result<()> {
        let carbon = Build::Cli.make()?;
        let with = |workers: usize| {
            let (database, nats) = (TestDatabase::postgres(), TestNats::start(1, ""));
            let command = |name: &str, client: usize| {
                let mut command = Command::new(&carbon);
                let source = format!("{}/?client={client}", self.node.url);
                command
                    .args([name, "--queue", &nats.url()])
                    .args(self.selection(&source, &database));
                command
            };
            let start = |client| {
                command("worker", client)
                    .env("RUST_LOG", "error")
                    .stdout(Stdio::null())
                    .spawn()
                    .map(Worker)
            };
            let _workers = (0..workers).map(start).collect::<Result<Vec<_>, _>>()?;
            sleep(HEAD_START);
            let size = format!("--shard-slots={}", self.length.div_ceil(SHARDS));
            let cost = once(command("backfill", workers).args(self.range()).arg(size))?;
            Ok(Cost { decoded: vec![rows(&database)?], ..cost })
        };
        let [one, four] = in_turn(self.rounds.min(3), [&|| with(1), &|| with(4)])?;
        ensure!(one.decoded == four.decoded, "one worker and four stored different rows");
        println!(
            "four workers against one, each allowed {LIMITED_BLOCKS_A_SECOND} blocks a second: {:?} rows",
            one.decoded
        );
        line("wall, s", four.wall, one.wall);
        Ok(())
    }

    pub(crate) fn fan_out(&self) -> anyhow::Result<()> {
        let (carbon, nats) = (Build::Cli.make()?, TestNats::start(1, ""));
        let mut publish = Command::new(&carbon);
        let published = once(
            publish
                .args(["publish", "--source", &self.node.url, "--queue", &nats.url()])
                .args(self.range()),
        )?;
        let from = |source: &str| {
            let database = TestDatabase::postgres();
            let cost = once(
                Command::new(&carbon)
                    .arg("index")
                    .args(self.selection(source, &database))
                    .args(self.range()),
            )?;
            let bytes = database
                .psql("SELECT sum(pg_total_relation_size(name)) FROM carbon_tables")
                .parse::<f64>()?;
            Ok(Cost { decoded: vec![rows(&database)?], stored_bytes: bytes, ..cost })
        };
        let [stream, node] =
            in_turn(self.rounds, [&|| from(&nats.url()), &|| from(&self.node.url)])?;
        ensure!(stream.decoded == node.decoded, "the stream and the node gave different rows");
        self.compare("carbon index from a published stream, against from the node", &stream, &node);
        let blocks = self.length as f64;
        println!(
            "  publishing: {:.1} ms of CPU and {:.2} MB a block",
            published.cpu * 1e3 / blocks,
            stream_bytes(&nats)? as f64 / 1e6 / blocks
        );
        println!("  PostgreSQL: {:.0} bytes a row", node.stored_bytes / node.decoded[0] as f64);
        Ok(())
    }
}

#[tokio::main(flavor = "current_thread")]
async fn stream_bytes(nats: &TestNats) -> anyhow::Result<u64> {
    let stream = Jet::connect(&Nats::new(&nats.url())?).await?.stream("blocks").await?;
    Ok(stream.context("nothing was published")?.cached_info().state.bytes)
}
