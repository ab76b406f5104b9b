//! Our indexer beside the peers', on crawls and streams.

use std::process::Command;

use anyhow::ensure;

use crate::{
    builds::Build,
    chain::FIRST_SLOT,
    measure::{Cost, in_turn, once},
    packing::Packing,
    works::{Bench, line},
};

impl Bench {
    /// A run of an indexer on `length` blocks from `url`.
    pub(crate) fn indexer(
        &self,
        build: Build,
        work: &'static str,
        url: String,
        length: u64,
    ) -> anyhow::Result<impl Fn() -> anyhow::Result<Cost>> {
        let program = build.make()?;
        let slots = [FIRST_SLOT, FIRST_SLOT + length - 1].map(|slot| slot.to_string());
        Ok(move || once(Command::new(&program).args([work, &url]).args(&slots)))
    }

    pub(crate) fn crawl(&self, work: &'static str) -> anyhow::Result<()> {
        let side =
            |build, packing| self.indexer(build, work, self.node.url_of(packing), self.length);
        // The peer does not ask for zstd, so that node gives it gzip.
        let [peer, ours, peer_gzip, ours_gzip, ours_zstd] = in_turn(
            self.rounds,
            [
                &side(Build::Peer, Packing::None)?,
                &side(Build::Ours, Packing::None)?,
                &side(Build::Peer, Packing::Gzip)?,
                &side(Build::Ours, Packing::Gzip)?,
                &side(Build::Ours, Packing::Zstd)?,
            ],
        )?;
        self.compare(&format!("{work}, uncompressed"), &ours, &peer);
        self.compare(&format!("{work}, gzip"), &ours_gzip, &peer_gzip);
        self.compare(&format!("{work}, zstd against gzip"), &ours_zstd, &peer_gzip);
        ensure!(
            ours.decoded == ours_gzip.decoded && ours.decoded == ours_zstd.decoded,
            "compression changes what we decode"
        );
        decodes_no_less(&ours, &peer)
    }

    pub(crate) fn stream(&self) -> anyhow::Result<()> {
        let side = |build| self.plain_indexer(build, "stream");
        let [peer, ours] = in_turn(self.rounds, [&side(Build::Peer)?, &side(Build::Ours)?])?;
        self.compare("stream", &ours, &peer);
        decodes_no_less(&ours, &peer)
    }

    pub(crate) fn shipstern(&self) -> anyhow::Result<()> {
        let side = |build| self.plain_indexer(build, "stream-token");
        let [peer, ours] = in_turn(self.rounds, [&side(Build::Shipstern)?, &side(Build::Ours)?])?;
        self.compare("stream-token, against Shipstern", &ours, &peer);
        ensure!(ours.decoded == peer.decoded, "the counts differ");
        decodes_no_less(&ours, &peer)
    }

    pub(crate) fn pipeline(&self) -> anyhow::Result<()> {
        let [peer, ours, our_core, freeing] = in_turn(
            self.rounds,
            [
                &self.plain_indexer(Build::Peer, "pipeline")?,
                &self.plain_indexer(Build::Ours, "pipeline")?,
                &self.plain_indexer(Build::OurCore, "pipeline")?,
                &self.plain_indexer(Build::Ours, "free")?,
            ],
        )?;
        self.compare("pipeline", &ours, &peer);
        self.compare("pipeline, our core under the published decoders", &our_core, &peer);
        self.compare("merely freeing the updates", &freeing, &peer);
        decodes_no_less(&our_core, &peer).and(decodes_no_less(&ours, &peer))
    }

    pub(crate) fn latency(&self) -> anyhow::Result<()> {
        let side = |build| self.plain_indexer(build, "latency");
        let [peer, ours] = in_turn(self.rounds, [&side(Build::Peer)?, &side(Build::Ours)?])?;
        println!("latency");
        line("p50, µs", ours.p50, peer.p50);
        line("p99, µs", ours.p99, peer.p99);
        Ok(())
    }

    pub(crate) fn long_runs(&self) -> anyhow::Result<()> {
        for work in ["crawl-five", "stream"] {
            let side =
                |times| self.indexer(Build::Ours, work, self.node.url.clone(), self.length * times);
            let [short, long] = in_turn(self.rounds.min(3), [&side(1)?, &side(10)?])?;
            println!("our {work}, against one of ten times the length");
            line("peak memory, MiB", short.peak_mib, long.peak_mib);
        }
        Ok(())
    }

    /// A run of an indexer on the whole chain, uncompressed.
    pub(crate) fn plain_indexer(
        &self,
        build: Build,
        work: &'static str,
    ) -> anyhow::Result<impl Fn() -> anyhow::Result<Cost>> {
        self.indexer(build, work, self.node.url.clone(), self.length)
    }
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
