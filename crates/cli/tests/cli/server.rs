//! A `carbon` that serves, and a client of it.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use carbon_test_utils::TestDatabase;
use serde_json::{Value, json};

use crate::{Project, Running};

pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

pub(crate) struct Server {
    _running: Running,
    /// Ends in a slash.
    pub(crate) url: String,
    log: Receiver<String>,
}

impl Server {
    pub(crate) fn start(project: &Project, db: &TestDatabase) -> Self {
        Self::of(project, &db.target())
    }

    /// `db` may be followed by more flags.
    pub(crate) fn of(project: &Project, db: &str) -> Self {
        Self::run(project, &format!("serve --db {db} --max-page-size 50"))
    }

    /// `args` are those of any command that takes `--listen`.
    pub(crate) fn run(project: &Project, args: &str) -> Self {
        let mut command = project.command(args.split_whitespace());
        command.arg("--listen=127.0.0.1:0").stdout(Stdio::null()).stderr(Stdio::piped());
        let mut running = Running(command.spawn().unwrap());
        let lines = BufReader::new(running.0.stderr.take().unwrap()).lines();
        let (sender, log) = mpsc::sync_channel(10_000);
        thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));

        let mut server = Self { _running: running, url: String::new(), log };
        server.url = server.says("Serving at ").replace("Serving at ", "");
        server
    }

    /// Waits for the next line of the log that holds `text`.
    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> String {
        let mut others = Vec::new();
        while let Ok(line) = self.log.recv_timeout(PATIENCE) {
            if line.contains(text) {
                return line;
            }
            others.push(line);
        }
        panic!("no line holds {text:?}: {others:#?}");
    }

    pub(crate) fn post(&self, body: &Value) -> reqwest::RequestBuilder {
        let request = reqwest::Client::new().post(format!("{}graphql", self.url));
        request.header("content-type", "application/json").body(body.to_string())
    }

    pub(crate) async fn ask(&self, query: &str, variables: Value) -> Value {
        let response = self.post(&json!({ "query": query, "variables": variables })).send().await;
        serde_json::from_str(&response.unwrap().text().await.unwrap()).unwrap()
    }

    /// The `data` of a query that succeeds.
    pub(crate) async fn data(&self, query: &str) -> Value {
        let mut answer = self.ask(query, json!({})).await;
        assert!(answer["errors"].is_null(), "{query}: {answer}");
        answer["data"].take()
    }

    /// Asks again and again, until the `data` is `expected`.
    pub(crate) async fn comes_to(&self, query: &str, expected: Value) {
        let started = Instant::now();
        loop {
            let answer = self.ask(query, json!({})).await;
            if answer["data"] == expected {
                return;
            }
            assert!(started.elapsed() < PATIENCE, "{query} gives {answer}, not {expected}");
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    pub(crate) async fn get(&self, path: &str) -> reqwest::Response {
        reqwest::get(format!("{}{path}", self.url)).await.unwrap()
    }

    pub(crate) async fn page(&self, path: &str) -> String {
        self.get(path).await.text().await.unwrap()
    }
}
