//! The peak memory of a source behind a slow processor, at one length and at ten times it.
//!
//! The node runs here and each source in a child process, so that only the source is measured.

use std::{env, fs, iter::repeat_n, process::Command, time::Duration};

use carbon_core::{
    datasource::Update,
    error::CarbonResult,
    pipeline::{Pipeline, PipelineHandle},
    processor::Processor,
};
use carbon_rpc::{Endpoints, Retry, Rpc, RpcBlocks};
use carbon_test_utils::{Contract, Fault, Invocation, MockNode, transaction};
use carbon_yellowstone_grpc_datasource::{CommitmentLevel, Geyser, GeyserBlocks, GeyserUpdates};

const SHORT: u64 = 1_000;
const PER_BLOCK: u64 = 20;
const PAUSE: Duration = Duration::from_millis(2);

/// Checks that each transaction comes once and in order, sleeps once a block, and stops at the end.
struct Slow {
    seen: u64,
    blocks: u64,
    handle: PipelineHandle,
}

impl Processor<Update> for Slow {
    async fn process(&mut self, update: &Update) -> CarbonResult<()> {
        let Update::Transaction(update) = update else { return Ok(()) };
        assert_eq!(
            (update.slot, update.index),
            (self.seen / PER_BLOCK + 1, Some(self.seen % PER_BLOCK))
        );
        self.seen += 1;
        if self.seen == self.blocks * PER_BLOCK {
            self.handle.request_shutdown();
        } else if self.seen.is_multiple_of(PER_BLOCK) {
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() {
    if let [_, kind, url, blocks] = &env::args().collect::<Vec<_>>()[..] {
        return read(kind, url, blocks.parse().expect("a count")).await;
    }
    let node = MockNode::start();
    for slot in 1..=SHORT * 10 {
        let call = Invocation::new(Contract::PROGRAM, [1; 200]).line("x".repeat(2_000));
        node.produce(slot, (0..PER_BLOCK).map(|index| transaction(slot, index, [call.clone()])));
    }
    node.fail_randomly(0.1, 1);
    for (kind, url) in [
        ("RpcBlocks", node.url()),
        ("GeyserUpdates", node.grpc_url()),
        ("GeyserBlocks", node.grpc_url()),
    ] {
        let [short, long] = [SHORT, SHORT * 10].map(|blocks| {
            let cut = repeat_n(Fault::None, (blocks * PER_BLOCK / 50) as usize).chain([Fault::Cut]);
            node.fail(
                "grpcMessage",
                repeat_n(cut, if kind == "RpcBlocks" { 0 } else { 50 }).flatten(),
            );
            let mut child = Command::new(env::current_exe().expect("this program has a path"));
            let output = child.args([kind, &url, &blocks.to_string()]).output().expect("it starts");
            String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().expect("it ends well")
                / 1024.0
        });
        println!(
            "{kind}: {short:.1} MiB, and {long:.1} at ten times the length: a ratio of {:.2}",
            long / short
        );
    }
}

/// Prints the peak in KiB, as Linux reports it.
async fn read(kind: &str, url: &str, blocks: u64) {
    let (builder, retry) = (Pipeline::builder(), Retry::new(14, PAUSE, PAUSE * 8));
    let (geyser, handle) = (Geyser::new(url).token(MockNode::KEY).retry(retry), builder.handle());
    let builder = match kind {
        "GeyserBlocks" => builder.datasource(GeyserBlocks::new(geyser).from_slot(1)),
        "GeyserUpdates" => {
            let updates = GeyserUpdates::new(geyser).commitment(CommitmentLevel::Confirmed);
            builder.datasource(updates.transactions_of([Contract::PROGRAM]).from_slot(1))
        }
        _ => builder.datasource(
            RpcBlocks::new(Rpc::new(Endpoints::new(url).retry(retry)).expect("a URL")).from_slot(1),
        ),
    };
    builder
        .updates(Slow { seen: 0, blocks, handle })
        .build()
        .expect("it is valid")
        .run()
        .await
        .expect("it ends well");
    let status = fs::read_to_string("/proc/self/status").expect("this is Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    println!("{}", peak.expect("the peak is listed"));
}
