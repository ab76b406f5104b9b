//! The published decoders and sources.

use std::{collections::BTreeSet, path::Path, process::Command};

use carbon_core::datasource::TransactionUpdate;
use carbon_test_utils::{MockNode, real_data};

use super::BUILDS;
use crate::{runs::transactions_in, stdout};

const SOURCES: [&str; 3] = ["crawler", "messages", "yellowstone"];

/// The sorted lines that `program` prints.
fn read(program: &Path, source: &str, blocks: &[Vec<TransactionUpdate>]) -> Vec<String> {
    let node = MockNode::start();
    // The one past the end stops a stream.
    let produce = || {
        let all = blocks.iter().chain(blocks.first());
        (1..).zip(all).for_each(|(slot, block)| node.produce(slot, block.clone()));
    };
    let is_stream = source == "yellowstone";
    let url = if is_stream { node.grpc_url() } else { node.url() };
    let mut command = Command::new(program);
    command.args([source, &url, &blocks.len().to_string()]).env("GRPC_TOKEN", MockNode::KEY);
    if !is_stream {
        produce();
    }
    let run = std::thread::spawn(move || command.output().unwrap());
    if is_stream {
        while node.requests("geyserSubscribe").is_empty() && !run.is_finished() {
            std::thread::sleep(crate::runs::MS);
        }
        produce();
    }
    let mut lines: Vec<_> = stdout(run.join().unwrap()).lines().map(str::to_owned).collect();
    lines.sort();
    lines
}

#[test]
#[ignore = "needs the real data"]
fn published_decoders_and_sources_read_real_blocks_alike_on_their_core_and_on_ours() {
    let blocks: Vec<_> =
        real_data::raw_files("blocks").iter().map(|it| transactions_in(it)).collect();

    // The one difference: Carbon 2.0.0 leaves out inner calls that have no stack height.
    let lacks_heights = |it: &&TransactionUpdate| {
        let groups = it.meta.inner_instructions.iter().flatten();
        groups.flat_map(|group| &group.instructions).any(|call| call.stack_height.is_none())
    };
    let old: Vec<_> =
        blocks.iter().flatten().filter(lacks_heights).map(|it| it.signature.to_string()).collect();
    let is_left_out = |line: &String| {
        let words: Vec<_> = line.splitn(6, ' ').collect();
        old.iter().any(|signature| signature == words[2]) && words[4].ends_with(',')
    };
    for source in SOURCES {
        let theirs = read(&BUILDS.theirs.sources, source, &blocks);
        let (only_ours, ours): (Vec<_>, Vec<_>) =
            read(&BUILDS.ours.sources, source, &blocks).into_iter().partition(is_left_out);
        assert!(!only_ours.is_empty());
        let decoders: BTreeSet<_> = ours.iter().filter_map(|it| it.split(' ').next()).collect();
        println!("{source}: {} instructions, by {decoders:?}", ours.len());
        assert!(ours.len() > 1_000 && decoders.len() >= 8, "{source}: {decoders:?}");
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{source}"));
        assert_eq!(ours.len(), theirs.len(), "{source}");
    }
}
