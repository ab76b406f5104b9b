//! A project on Carbon 2.0.0's published crates, on their core and on ours.

use std::{collections::BTreeSet, fs, path::Path, process::Command};

use carbon_core::{
    datasource::{TransactionUpdate, Update},
    interest::Interest,
};
use carbon_rpc::reader::Reply;
use carbon_test_utils::{MockNode, real_data};

use crate::{REPOSITORY, outside::Outside, stdout};

const SOURCES: [&str; 3] = ["crawler", "messages", "yellowstone"];

fn transactions_in(block: &Path) -> Vec<TransactionUpdate> {
    let updates = Reply::parse(&fs::read(block).unwrap()).unwrap().updates(1, &Interest::all());
    let transaction = |update| if let Update::Transaction(it) = update { Some(*it) } else { None };
    updates.unwrap().into_iter().filter_map(transaction).collect()
}

/// The sorted lines of the program, as it was last built.
fn read(source: &str, blocks: &[Vec<TransactionUpdate>]) -> Vec<String> {
    let node = MockNode::start();
    // The one past the end stops a stream.
    let produce = || {
        let all = blocks.iter().chain(blocks.first());
        (1..).zip(all).for_each(|(slot, block)| node.produce(slot, block.clone()));
    };
    let is_stream = source == "yellowstone";
    let url = if is_stream { node.grpc_url() } else { node.url() };
    let mut command = Command::new(Outside::binary("drop-in"));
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

/// Builds it, and lists the Carbon crates in it.
fn build(project: &Outside) -> BTreeSet<String> {
    project.cargo(&["build", "--ignore-rust-version"]);
    let tree = project.cargo(&["tree", "--prefix", "none", "--no-dedupe", "--depth", "2"]).0;
    tree.lines().filter(|line| line.starts_with("carbon-")).map(str::to_owned).collect()
}

#[test]
#[ignore = "needs the real data"]
fn published_decoders_and_sources_read_real_blocks_alike_on_their_core_and_on_ours() {
    let (project, repository) = (Outside::new("drop-in").linted(), Path::new(REPOSITORY));
    let original = |name: &str| fs::read_to_string(repository.join("drop-in").join(name)).unwrap();
    for name in ["Cargo.toml", "Cargo.lock", "src/main.rs"] {
        project.write(name, original(name));
    }
    let blocks: Vec<_> =
        real_data::raw_files("blocks").iter().map(|it| transactions_in(it)).collect();

    let crates = build(&project);
    assert!(
        crates.contains("carbon-core v2.0.0") && crates.iter().all(|it| it.contains(" v2.0.0")),
        "{crates:#?}"
    );
    let theirs = SOURCES.map(|source| read(source, &blocks));

    let core = repository.join("crates/core").canonicalize().unwrap();
    let patch = format!("[patch.crates-io]\ncarbon-core.path = {core:?}\n");
    project.write("Cargo.toml", original("Cargo.toml") + &patch);
    project.cargo(&["update", "-p", "carbon-core"]);
    let (published, ours): (Vec<_>, Vec<_>) =
        build(&project).into_iter().partition(|it| it.contains(" v2.0.0"));
    let names: Vec<_> = ours.iter().filter_map(|it| it.split(' ').next()).collect();
    assert_eq!(names, ["carbon-core", "carbon-proc-macros"]);
    assert!(ours[0].contains(core.to_str().unwrap()), "{ours:?}");
    assert!(
        published.len() == 13 && !published.iter().any(|it| it.starts_with("carbon-core")),
        "{published:#?}"
    );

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
    for (source, theirs) in SOURCES.into_iter().zip(theirs) {
        let (only_ours, ours): (Vec<_>, Vec<_>) =
            read(source, &blocks).into_iter().partition(is_left_out);
        assert!(!only_ours.is_empty());
        let decoders: BTreeSet<_> = ours.iter().filter_map(|it| it.split(' ').next()).collect();
        println!("{source}: {} instructions, by {decoders:?}", ours.len());
        assert!(ours.len() > 1_000 && decoders.len() >= 8, "{source}: {decoders:?}");
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{source}"));
        assert_eq!(ours.len(), theirs.len(), "{source}");
    }
}
