//! Tests of `carbon-store` through its public API.
#![cfg(feature = "sqlite")]

mod account_history;
mod accounts;
mod as_a_sink;
mod contract;
mod cursors;
mod failures;
mod interruptions;
mod naming;
#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "postgres")]
mod postgres_setups;
mod queries;
mod rows;

use std::path::PathBuf;

use carbon_core::{
    datasource::TransactionUpdate,
    pipeline::{Pipeline, PipelineBuilder},
};
use carbon_idl::{Decoder, model::Program};
use carbon_store::{RecordWriter, SqliteStore};
use carbon_test_utils::{Replay, TestDatabase, sample::DEX};
use rusqlite::Connection;
use serde_json::{Value, json};

struct Database(TestDatabase);

impl From<TestDatabase> for Database {
    fn from(database: TestDatabase) -> Self {
        Self(database)
    }
}

impl Database {
    fn new() -> Self {
        Self(TestDatabase::sqlite())
    }

    fn path(&self) -> PathBuf {
        self.0.target().into()
    }

    fn builder(&self, decoder: Decoder) -> PipelineBuilder {
        let store = SqliteStore::new(self.path());
        let rows = RecordWriter::new(&decoder, store.writer());
        Pipeline::builder().records(decoder, rows).store(store)
    }

    async fn index(
        &self,
        decoder: Decoder,
        transactions: impl IntoIterator<Item = TransactionUpdate>,
    ) {
        run(self.builder(decoder).datasource(Replay::transactions(transactions))).await.unwrap();
    }

    fn execute(&self, sql: &str) {
        if self.0.target().contains("://") {
            self.0.psql(sql);
        } else {
            Connection::open(self.path()).unwrap().execute_batch(sql).unwrap();
        }
    }

    /// Rows joined by `; `, and their columns by `|`.
    fn query(&self, sql: &str) -> String {
        self.0.lines(sql).join("; ")
    }
}

async fn run(builder: PipelineBuilder) -> Result<(), String> {
    builder.build().unwrap().run().await.map_err(|error| error.to_string())
}

fn decoder(idl: &Value) -> Decoder {
    Decoder::new().with_program(DEX, Program::from_json(&idl.to_string()).unwrap())
}

/// The program `p`, whose instruction `run` has the discriminator `[1]`.
fn idl(args: &[(&str, Value)], accounts: &[&str]) -> Value {
    let args: Value = args.iter().map(|(name, ty)| json!({ "name": name, "type": ty })).collect();
    let accounts: Value = accounts.iter().map(|name| json!({ "name": name })).collect();
    json!({
        "metadata": { "name": "p", "spec": "0.1.0" },
        "instructions": [{ "name": "run", "discriminator": [1], "accounts": accounts, "args": args }],
    })
}

fn call(slot: u64, body: &[u8]) -> TransactionUpdate {
    carbon_test_utils::transaction(
        slot,
        0,
        [carbon_test_utils::Invocation::new(DEX, [&[1], body].concat())],
    )
}
