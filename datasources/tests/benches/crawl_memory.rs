//! The peak memory of a crawl behind a slow processor, at one length and at ten times it.
//!
//! The node runs here and each crawl in a child process, so that only the crawl is measured.

use std::{env, fs, process::Command, time::Duration};

use carbon_core::pipeline::Pipeline;
use carbon_rpc::{Endpoints, Retry, Rpc, RpcBlocks};
use carbon_test_utils::{Contract, Invocation, MockNode, Recorder, transaction};

const SHORT: u64 = 1_000;

#[tokio::main]
async fn main() {
    if let [_, url, blocks] = &env::args().collect::<Vec<_>>()[..] {
        return crawl(url, blocks.parse().expect("a count")).await;
    }
    let node = MockNode::start();
    for slot in 1..=SHORT * 10 {
        let call = Invocation::new(Contract::PROGRAM, [1; 200]).line("x".repeat(2_000));
        node.produce(slot, (0..20).map(|index| transaction(slot, index, [call.clone()])));
    }
    node.fail_randomly(0.1, 1);
    let [short, long] = [SHORT, SHORT * 10].map(|blocks| {
        let mut child = Command::new(env::current_exe().expect("this program has a path"));
        let output = child.args([node.url(), blocks.to_string()]).output().expect("it starts");
        let peak: f64 =
            String::from_utf8_lossy(&output.stdout).trim().parse().expect("the crawl ends well");
        println!("{blocks:>6} blocks: {:.1} MiB at the peak", peak / 1024.0);
        peak
    });
    println!("ratio: {:.2}", long / short);
}

/// Prints the peak in KiB, as Linux reports it.
async fn crawl(url: &str, blocks: u64) {
    let pause = Duration::from_millis(2);
    let rpc = Rpc::new(Endpoints::new(url).retry(Retry::new(14, pause, pause * 8))).expect("a URL");
    let seen = Recorder::default().slow(pause);
    let source = RpcBlocks::new(rpc).from_slot(1).to_slot(blocks);
    let builder = Pipeline::builder().datasource(source).block_details(seen.clone());
    let builder = builder.instruction(Nothing, seen.clone());
    builder.build().expect("it is valid").run().await.expect("it ends well");
    let status = fs::read_to_string("/proc/self/status").expect("this is Linux");
    assert_eq!(seen.notes().len() as u64, blocks);
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    println!("{}", peak.expect("the peak is listed"));
}

/// Has every transaction converted, and keeps none.
struct Nothing;

impl carbon_core::instruction::InstructionDecoder<'_> for Nothing {
    type InstructionType = ();

    fn decode_instruction(&self, _: &solana_instruction::Instruction) -> Option<()> {
        None
    }
}
