//! Webhooks, on both SQL stores.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader},
    path::Path,
    process::{Command, Stdio},
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Router,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use carbon_store::reader::Reader;
use carbon_test_utils::{MockNode, TestDatabase, TestNats};
use futures::StreamExt;
use serde_json::{Map, Value};

use crate::{Project, REPOSITORY, Running, runs::*};

const SWAPS: &str = "sample_dex_ix_swap";
const SECRET: &str = "whsec_c2l4dGVlbiBieXRlIGtleQ==";

/// A receiver that drops repeats by their ids.
#[derive(Clone)]
struct Receiver(Arc<Mutex<Received>>);

struct Received {
    url: String,
    random: fastrand::Rng,
    share_that_fails: f64,
    /// By id.
    bodies: HashMap<String, String>,
    /// Any id that came with two bodies.
    reused_ids: Vec<String>,
    messages: Vec<Value>,
}

impl Receiver {
    fn start(share_that_fails: f64) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let this = Self(Arc::new(Mutex::new(Received {
            url: format!("http://{}/hook?key=KEY", listener.local_addr().unwrap()),
            random: fastrand::Rng::with_seed(1),
            share_that_fails,
            bodies: HashMap::new(),
            reused_ids: Vec::new(),
            messages: Vec::new(),
        })));
        let receiver = this.clone();
        let take = async move |headers: HeaderMap, body: String| receiver.take(&headers, body);
        std::thread::spawn(move || {
            let runtime =
                tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                axum::serve(listener, Router::new().route("/hook", post(take))).await
            })
        });
        this
    }

    /// Half of its failures come after it has taken the message.
    fn take(&self, headers: &HeaderMap, body: String) -> StatusCode {
        let mut received = self.0.lock().unwrap();
        let fails = received.random.f64() < received.share_that_fails;
        if fails && (received.share_that_fails == 1.0 || received.random.bool()) {
            return StatusCode::INTERNAL_SERVER_ERROR;
        }
        let id = headers["webhook-id"].to_str().unwrap().to_owned();
        match received.bodies.insert(id.clone(), body.clone()) {
            None => received.messages.push(serde_json::from_str(&body).unwrap()),
            Some(earlier) => received.reused_ids.extend((earlier != body).then_some(id)),
        }
        if fails { StatusCode::BAD_GATEWAY } else { StatusCode::OK }
    }

    fn configure(&self, project: &Project, more: &str) {
        configure(project, &self.0.lock().unwrap().url, more);
    }

    fn slots_of(&self, kind: &str) -> Vec<u64> {
        let messages = &self.0.lock().unwrap().messages;
        messages
            .iter()
            .filter(|it| it["kind"] == kind)
            .map(|it| it["slot"].as_u64().unwrap())
            .collect()
    }

    /// It only appends, so a row that is sent twice under two ids would show.
    fn table(&self) -> Vec<Value> {
        let received = self.0.lock().unwrap();
        assert_eq!(received.reused_ids, [""; 0]);
        let mut rows = Vec::<Value>::new();
        for message in &received.messages {
            match message["rows"].as_array() {
                Some(new) => rows.extend(new.clone()),
                None => {
                    rows.retain(|row| row["slot"].as_str() != Some(&message["slot"].to_string()))
                }
            }
        }
        rows.sort_by_key(Value::to_string);
        rows
    }
}

fn configure(project: &Project, url: &str, more: &str) {
    project.write("hook.toml", format!("[[webhook]]\nurl = '{url}'\ntables = ['{SWAPS}']\n{more}"));
}

fn stored(db: &TestDatabase) -> Vec<Value> {
    let tables = Reader::new(db.target(), Duration::from_secs(60)).tables().unwrap();
    let columns = &tables.iter().find(|table| table.name == SWAPS).unwrap().columns;
    let mut rows = Vec::new();
    for cells in &contents(&db.target())[SWAPS] {
        let values =
            columns.iter().zip(cells).map(|(it, cell)| (it.name.clone(), cell.to_json(it.ty)));
        let mut row = Map::from_iter(values);
        row.insert("table".into(), SWAPS.into());
        rows.push(Value::Object(row));
    }
    rows.sort_by_key(Value::to_string);
    rows
}

fn produce(node: &MockNode, slots: std::ops::RangeInclusive<u64>) {
    slots.for_each(|slot| node.produce(slot, swaps(slot, slot)));
}

fn check_rebuilt(db: TestDatabase) {
    let project = Project::new();
    let mut chain = Chain::new();
    let receiver = Receiver::start(0.2);
    receiver.configure(&project, "");
    let flags = format!("hook.toml --from-slot 1 --commitment confirmed {}", grpc(&chain.node));
    let run = index(&chain.node, &db.target(), &flags);
    for round in 0..16 {
        let mut running = start(&project, &run);
        if round % 2 == 0 {
            let before = last_slot(&db);
            eventually(&mut running, || chain.grow(1) > 0 && last_slot(&db) != before);
        }
        let blocks = chain.random.usize(..16);
        chain.grow(blocks);
    }
    let last = chain.grow(1);
    chain.node.finalize(last);
    project.ok(&index(&chain.node, &db.target(), &format!("hook.toml --to-slot {last}")));

    check_against_an_unbroken_run(&project, &chain.node, &db, last);
    assert_eq!(receiver.table(), stored(&db));
    let canonical = Vec::from_iter(
        stored(&db).iter().map(|row| row["slot"].as_str().unwrap().parse().unwrap()),
    );
    let undone = receiver.slots_of("undo");
    assert!(
        !undone.is_empty() && undone.iter().all(|slot| !canonical.contains(slot)),
        "{undone:?}"
    );
}

#[test]
fn a_flaky_receiver_behind_kills_and_forks_rebuilds_the_table() {
    check_rebuilt(TestDatabase::sqlite());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn so_it_does_from_postgres() {
    check_rebuilt(TestDatabase::postgres());
}

#[test]
fn a_dead_receiver_stops_no_indexing_and_gets_everything_once_it_is_back() {
    let project = Project::new();
    let db = TestDatabase::sqlite();
    let node = MockNode::start();
    let receiver = Receiver::start(1.0);
    receiver.configure(&project, "");
    produce(&node, 1..=10);
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut running = start(
        &project,
        &index(&node, &db.target(), &format!("hook.toml --from-slot 1 --metrics {free}")),
    );
    eventually(&mut running, || last_slot(&db) == Some(10));
    let status = || project.ok(&format!("status --db {}", db.target()));
    eventually(&mut running, || {
        status().contains("10 messages behind; the last try failed: it answers 500")
    });
    assert!(!status().contains("KEY"));
    let metrics = || {
        Command::new("curl")
            .args(["-s", "--noproxy", "*", &format!("http://{free}/metrics")])
            .output()
            .unwrap()
    };
    eventually(&mut running, || {
        String::from_utf8_lossy(&metrics().stdout).contains("\ncarbon_webhook_lag 10")
    });
    drop(running);

    // A run with no webhook keeps its changes for those that the database knows.
    produce(&node, 11..=12);
    project.ok(&index(&node, &db.target(), "--to-slot 12"));
    receiver.0.lock().unwrap().share_that_fails = 0.0;
    project.ok(&index(&node, &db.target(), "hook.toml --to-slot 12"));
    assert_eq!(receiver.slots_of("rows"), Vec::from_iter(1..=12));

    project.ok(&index(&node, &db.target(), "hook.toml --reindex --from-slot 3 --to-slot 3"));
    assert_eq!((receiver.slots_of("undo"), receiver.table()), (vec![3], stored(&db)));
    assert!(status().contains(": 0 messages behind\n"));
}

#[test]
fn without_history_it_gets_what_came_after_its_first_start_even_while_it_was_stopped() {
    let project = Project::new();
    let node = MockNode::start();
    let receiver = Receiver::start(0.0);
    receiver.configure(&project, "history = false");
    produce(&node, 1..=5);
    project.ok(&index(&node, "carbon.db", "hook.toml --from-slot 1 --to-slot 5"));
    produce(&node, 6..=8);
    project.ok(&index(&node, "carbon.db", "hook.toml --to-slot 8"));
    assert_eq!(receiver.slots_of("rows"), [6, 7, 8]);
}

#[test]
fn a_mistake_in_a_webhook_is_named_and_no_secret_is() {
    let project = Project::new();
    for (keys, expected) in [
        ("url = 'ftp://x/SECRET'\ntables = ['x']", "http://, https:// or nats://"),
        ("url = 'http://127.0.0.1:1/SECRET'", "at least one table"),
        ("url = 'http://127.0.0.1:1/SECRET'\ntables = 'swaps'", "\"swaps\", which is no table"),
        ("url = 'http://127.0.0.1:1'\ntables = 'x'\nsecret = 'SECRET!'", "base64"),
        ("url = 'http://127.0.0.1:1'\ntable = 'x'", "\"table\" is no key"),
    ] {
        project.write("hook.toml", format!("[[webhook]]\n{keys}"));
        let message =
            project.refuses("index hook.toml --idl sample_dex.json --source blocks", &[expected]);
        assert!(!message.contains("SECRET"));
    }
}

#[test]
#[ignore = "needs Node and the standardwebhooks package"]
fn the_manuals_receiver_accepts_the_signatures_of_the_right_secret_only() {
    let project = Project::new();
    let library = std::env::var("CARBON_STANDARDWEBHOOKS").unwrap();
    let mut node = Command::new("node");
    node.arg(format!("{REPOSITORY}/examples/webhook-receiver.js")).stdout(Stdio::piped());
    node.env("NODE_PATH", Path::new(&library).parent().unwrap())
        .env("HOOK_SECRET", SECRET)
        .env("PORT", "0");
    let mut receiver = Running(node.spawn().unwrap());
    let mut lines = BufReader::new(receiver.0.stdout.take().unwrap()).lines().map(Result::unwrap);
    let url = lines.next().unwrap().replace("port ", "http://127.0.0.1:");
    let run = "index hook.toml --idl sample_dex.json --source blocks";

    configure(&project, &url, "secret = 'd3Jvbmc='");
    let mut running = start(&project, run);
    let status = || project.command(["status"]).output().unwrap().stdout;
    eventually(&mut running, || String::from_utf8_lossy(&status()).contains("it answers 400"));
    drop(running);

    configure(&project, &url, &format!("secret = '{SECRET}'"));
    project.ok(run);
    drop(receiver);
    let rows = lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap());
    assert_eq!(rows.sum::<u32>(), 6);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs NATS"]
async fn nats_gets_the_same_bodies_with_or_without_a_stream() {
    let nats = TestNats::start(1, "");
    let client = async_nats::connect(nats.url()).await.unwrap();
    let config = async_nats::jetstream::stream::Config {
        name: "kept".into(),
        subjects: vec!["kept.swaps".into()],
        ..Default::default()
    };
    let mut stream =
        async_nats::jetstream::new(client.clone()).create_stream(config).await.unwrap();
    let mut plain = client.subscribe("plain.swaps").await.unwrap();
    stream.info().await.unwrap();

    let project = Project::new();
    let receiver = Receiver::start(0.0);
    let hook =
        |subject| format!("[[webhook]]\nurl = '{}/{subject}'\ntables = '{SWAPS}'\n", nats.url());
    receiver.configure(&project, &[hook("plain.swaps"), hook("kept.swaps")].concat());
    project.ok("index hook.toml --idl sample_dex.json --source blocks");

    let posted = receiver.0.lock().unwrap().messages.clone();
    assert!(posted.len() > 1);
    for (sequence, expected) in (1..).zip(posted) {
        let kept = stream.get_raw_message(sequence).await.unwrap().payload;
        for body in [kept, plain.next().await.unwrap().payload] {
            assert_eq!(serde_json::from_slice::<Value>(&body).unwrap(), expected);
        }
    }
}
