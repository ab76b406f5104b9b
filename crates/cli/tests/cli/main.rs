//! Tests that run the `carbon` binary.

mod account_history;
mod api;
mod archives;
mod browser;
mod catalogue;
mod chain_tables;
mod commands;
mod coverage;
mod drop_in;
mod explorer;
mod first_steps;
mod following;
mod generated;
mod manual;
mod mistakes;
mod nats;
mod node;
mod outside;
mod pgbouncer;
mod real_blocks;
mod releases;
mod rollups;
mod runs;
mod scaffold;
mod server;
mod serving;
mod signals;
mod snapshots;
mod streams;
mod subscriptions;
mod surfpool;
mod upgrades;
mod wallets;
mod warehouses;
mod webhooks;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use carbon_test_utils::sample;
use serde_json::Value;

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// A folder that holds the sample ledger, and in which `carbon` runs.
struct Project {
    folder: tempfile::TempDir,
    binary: PathBuf,
}

impl Project {
    fn new() -> Self {
        Self::running(env!("CARGO_BIN_EXE_carbon"))
    }

    /// A project in which another build of `carbon` runs.
    fn running(binary: impl Into<PathBuf>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        sample::write(folder.path()).unwrap();
        Self { folder, binary: binary.into() }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .current_dir(self.folder.path())
            .env_remove("RUST_LOG")
            .env("LEDGER", "blocks")
            .args(args);
        command
    }

    /// The standard output of a run that succeeds.
    #[track_caller]
    fn ok(&self, args: &str) -> String {
        stdout(self.command(args.split(' ')).output().unwrap())
    }

    /// Checks that a run fails with one message, which holds every one of `expected`.
    #[track_caller]
    fn refuses(&self, args: &str, expected: &[&str]) -> String {
        let output = self.command(args.split(' ')).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{message}");
        assert!(expected.iter().all(|part| message.contains(part)), "{message}");
        message
    }

    fn status(&self) -> Value {
        serde_json::from_str(&self.ok("status --json")).unwrap()
    }
}

/// A `carbon` that is killed when this is dropped.
struct Running(std::process::Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The sorted rows of every table of instructions, events and undecoded bytes.
fn dump(db: &Path) -> BTreeMap<String, Vec<String>> {
    let db = rusqlite::Connection::open(db).unwrap();
    let rows = |query: &str| {
        let mut statement = db.prepare(query).unwrap();
        let text = |row: &rusqlite::Row| {
            (0..row.as_ref().column_count())
                .map(|at| row.get(at))
                .collect::<Result<Vec<rusqlite::types::Value>, _>>()
                .map(|cells| format!("{cells:?}"))
        };
        let mut rows: Vec<_> = statement.query_map([], text).unwrap().map(Result::unwrap).collect();
        rows.sort();
        rows
    };
    let mut tables = db.prepare("SELECT name FROM carbon_tables").unwrap();
    let names = tables.query_map([], |row| row.get::<_, String>(0)).unwrap().map(Result::unwrap);
    names.map(|name| (name.clone(), rows(&format!("SELECT * FROM {name}")))).collect()
}

fn lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
