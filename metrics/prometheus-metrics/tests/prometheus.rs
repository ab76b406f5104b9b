//! The text, the server and the alert rules. Metrics belong to the process, so tests take turns.
#![cfg(feature = "http-server")]

use std::{
    io::Write,
    net::{SocketAddr, TcpListener},
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use carbon_core::{
    datasource::DatasourceId,
    instruction::InstructionDecoder,
    interest::Interest,
    metrics::{HistogramSnapshot, MetricsSnapshot},
    pipeline::{Pipeline, PipelineBuilder, PipelineHandle},
};
use carbon_prometheus_metrics::{PrometheusMetrics, PrometheusServerConfig};
use carbon_rpc::{Rpc, RpcBlocks};
use carbon_test_utils::{
    Contract, Fault, Invocation, MockNode, Recorder, Replay, block_details, transaction,
};
use tokio::{sync::Mutex, time::sleep};

static TURN: Mutex<()> = Mutex::const_new(());
const RULES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/alerts.yml");

struct Declines;

impl InstructionDecoder<'_> for Declines {
    type InstructionType = ();

    fn decode_instruction(&self, _: &solana_instruction::Instruction) -> Option<()> {
        None
    }

    fn interest(&self) -> Option<Interest> {
        Some(Interest::program(Contract::PROGRAM))
    }
}

struct Server(SocketAddr);

impl Server {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
    }

    fn exporter(&self) -> Arc<PrometheusMetrics> {
        Arc::new(PrometheusMetrics::with_server(PrometheusServerConfig::new().listen_addr(self.0)))
    }

    fn run(&self, builder: PipelineBuilder) -> PipelineHandle {
        let mut pipeline = builder.metrics(self.exporter()).build().unwrap();
        let handle = pipeline.handle();
        tokio::spawn(async move { pipeline.run().await });
        handle
    }

    /// Waits until the status and text of `path` hold all of `expected`, and returns the text.
    async fn shows(&self, path: &str, expected: &[&str]) -> String {
        let mut page = String::new();
        for _ in 0..3_000 {
            if let Ok(response) = reqwest::get(format!("http://{}{path}", self.0)).await {
                let (status, text) = (response.status(), response.text().await.unwrap());
                page = format!("{status}\n{text}");
                if expected.iter().all(|part| page.contains(part)) {
                    return text;
                }
            }
            sleep(Duration::from_millis(10)).await;
        }
        panic!("{expected:#?} never came: {page}");
    }
}

fn node() -> MockNode {
    let node = MockNode::start();
    for slot in 1..=9 {
        node.produce(slot, [transaction(slot, 0, [Invocation::new(Contract::PROGRAM, [])])]);
    }
    node
}

fn blocks(node: &MockNode) -> RpcBlocks {
    let rpc = Rpc::new(node.url()).unwrap();
    RpcBlocks::new(rpc).from_slot(1).poll_every(Duration::from_millis(10))
}

async fn stop(handles: &[PipelineHandle]) {
    for handle in handles {
        handle.abort();
        assert!(handle.wait().await.is_err());
    }
}

/// The text of two pipelines that each have two sources of one kind.
async fn busy_process() -> String {
    let (_turn, server, [flaky, steady]) = (TURN.lock().await, Server::new(), [node(), node()]);
    // The first request is for the hash of the finalized block.
    flaky.fail("getBlock", [Fault::None, Fault::Status(502), Fault::Error(-32007)]);
    flaky.finalize(1);
    let confirmed = solana_commitment_config::CommitmentConfig::confirmed();
    let swaps = Pipeline::builder()
        .tag("sw\"aps\n")
        .datasource(blocks(&flaky).concurrency(1).commitment(confirmed))
        .datasource(blocks(&steady))
        .instruction(Declines, Recorder::default())
        .block_details(Recorder::default().failing_on("3"));
    let same = DatasourceId::new_named("node");
    let other = Pipeline::builder()
        .datasource_with_id(blocks(&steady), same.clone())
        .datasource_with_id(blocks(&steady), same);
    let handles = [server.run(swaps), server.run(other)];
    let of_swaps = |name: &str, rest: &str| format!("{name}{{pipeline=\"sw\\\"aps\\n\"{rest}\n");
    let undecoded =
        format!(r#",pipe="instruction-0",program="{}",reason="declined"}} 18"#, Contract::PROGRAM);
    let expected = [
        &*of_swaps("carbon_source_slot", r#",source="source-0"} 9"#),
        &of_swaps("carbon_source_retries_total", r#",source="source-0"} 1"#),
        &of_swaps("carbon_source_retries_total", r#",source="source-1"} 0"#),
        &of_swaps("carbon_source_gaps_repaired_total", r#",source="source-0"} 1"#),
        &of_swaps("carbon_pipe_failures_total", r#",pipe="block-0"} 2"#),
        &of_swaps("carbon_pipe_undecoded_total", &undecoded),
        r#"carbon_source_lag_slots{pipeline="main",source="node"} 0"#,
        r#"carbon_source_lag_slots{pipeline="main",source="node-2"} 0"#,
    ];
    server.shows("/metrics", &expected).await;
    flaky.fork_at(8);
    flaky.produce(10, []);
    let text =
        server.shows("/metrics", &[&of_swaps("carbon_pipeline_rollbacks_total", "} 1")]).await;
    server.shows("/ready", &["200 OK"]).await;
    stop(&handles).await;
    text
}

#[tokio::test]
async fn every_series_that_a_rule_names_is_served() {
    let (text, rules) = (busy_process().await, std::fs::read_to_string(RULES).unwrap());
    let words = rules.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let named: Vec<_> = words.filter(|word| word.starts_with("carbon_")).collect();
    assert!(
        named.len() > 8 && named.iter().all(|name| text.contains(&format!("\n{name}{{"))),
        "{text}"
    );
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn promtool_accepts_the_rules_and_the_text() {
    let rules = Command::new("promtool").args(["check", "rules", RULES]).output().unwrap();
    assert!(rules.status.success(), "{rules:?}");

    let text = busy_process().await;
    let mut command = Command::new("promtool");
    let mut check = command
        .args(["check", "metrics"])
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    check.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let complaints = String::from_utf8(check.wait_with_output().unwrap().stderr).unwrap();
    // Carbon's own names are not in base units, and that is all.
    let is_inherited = |line: &str| {
        line.contains("seconds use base unit")
            && !line.starts_with("carbon_pipe")
            && !line.starts_with("carbon_source")
    };
    assert!(!complaints.is_empty() && complaints.lines().all(is_inherited), "{complaints}");
}

#[tokio::test]
async fn a_hung_processor_shows_in_the_queue_and_the_lag_and_turns_readiness_off() {
    let (_turn, server, node) = (TURN.lock().await, Server::new(), node());
    let hangs = Recorder::default().slow(Duration::MAX);
    let plain = Pipeline::builder()
        .tag("plain")
        .datasource(Replay::new((0..40).map(block_details)))
        .block_details(hangs.clone());
    let from_5 = Interest::all().with_slots(5..=u64::MAX);
    let chain = Pipeline::builder()
        .tag("chain")
        .datasource(blocks(&node))
        .stall_timeout(Duration::from_millis(300));
    let handles = [
        server.run(plain),
        server.run(chain.block_details_with_filters(hangs, vec![Box::new(from_5)])),
    ];
    let expected = [
        r#"carbon_pipeline_queue_depth{pipeline="plain",queue="updates"} 39"#,
        r#"carbon_pipeline_queue_depth{pipeline="chain",queue="blocks"} 2"#,
        r#"carbon_source_lag_slots{pipeline="chain",source="source-0"} 5"#,
        r#"carbon_pipeline_ready{pipeline="chain"} 0"#,
    ];
    server.shows("/metrics", &expected).await;
    server
        .shows("/ready", &["503", r#"source "source-0" of pipeline "chain" has been stalled"#])
        .await;
    server.shows("/health", &["200 OK"]).await;
    stop(&handles).await;
    assert!(TcpListener::bind(server.0).is_ok());
}

#[tokio::test]
async fn a_failed_source_turns_readiness_off_while_the_others_go_on() {
    let (_turn, server, [good, bad]) = (TURN.lock().await, Server::new(), [node(), node()]);
    let handle = server.run(Pipeline::builder().datasource(blocks(&good)).datasource(blocks(&bad)));
    server.shows("/ready", &["200 OK"]).await;
    bad.fail("getSlot", [Fault::Status(401)]);
    let reasons = server.shows("/ready", &["503"]).await;
    assert_eq!(reasons, "source \"source-1\" of pipeline \"main\" has failed\n");
    stop(&[handle]).await;
}

#[tokio::test]
async fn an_address_in_use_fails_the_run() {
    let (_turn, taken) = (TURN.lock().await, TcpListener::bind("127.0.0.1:0").unwrap());
    let handle = Server(taken.local_addr().unwrap()).run(Pipeline::builder());
    assert!(
        handle.wait().await.unwrap_err().to_string().contains("cannot serve metrics at 127.0.0.1:")
    );
}

#[test]
fn buckets_are_cumulative_and_odd_names_cannot_break_the_page() {
    let histogram =
        HistogramSnapshot { counts: vec![1, 2, 4], boundaries: vec![0.5, 1.0], sum: 9.5 };
    let snapshot = MetricsSnapshot {
        counters: vec![("1 a.b", "two\nlines", u64::MAX), ("1 a.b", "again", 2)],
        gauges: vec![("g", "gauge", f64::INFINITY)],
        histograms: vec![("h", "times", histogram)],
    };
    let expected = [
        r"# HELP _1_a_b two\nlines",
        "# TYPE _1_a_b counter",
        "_1_a_b 18446744073709551615",
        "# HELP g gauge",
        "# TYPE g gauge",
        "g +Inf",
        "# HELP h times",
        "# TYPE h histogram",
        r#"h_bucket{le="0.5"} 1"#,
        r#"h_bucket{le="1"} 3"#,
        r#"h_bucket{le="+Inf"} 7"#,
        "h_sum 9.5",
        "h_count 7",
    ];
    assert_eq!(PrometheusMetrics::format_snapshot(&snapshot).lines().collect::<Vec<_>>(), expected);
}
