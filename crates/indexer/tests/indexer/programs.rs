//! Made-up programs, and reading back their rows.

use carbon_core::datasource::TransactionUpdate;
use carbon_datasets::ProgramDataset;
use carbon_idl::{Decoder, model::Program};
use carbon_indexer::Sources;
use carbon_rpc::Rpc;
use carbon_test_utils::{Invocation, MockNode, TestDatabase, key, transaction};
use serde_json::json;

pub(crate) const BUY: u8 = 1;
pub(crate) const SELL: u8 = 2;
/// No IDL knows it.
pub(crate) const UNKNOWN: u8 = 3;

/// A program, and one of the IDLs that it has had.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Idl {
    pub(crate) program: &'static str,
    /// If so, the program and its `buy` have other names.
    pub(crate) is_renamed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct StoredRow {
    pub(crate) slot: u64,
    /// The table's identity.
    pub(crate) table: String,
    pub(crate) cells: String,
}

impl Idl {
    pub(crate) fn of(program: &'static str) -> Self {
        Self { program, is_renamed: false }
    }

    pub(crate) fn dataset(self) -> ProgramDataset {
        let name =
            if self.is_renamed { format!("new_{}", self.program) } else { self.program.into() };
        let buy = if self.is_renamed { "purchase" } else { "buy" };
        let args = json!([{ "name": "amount", "type": "u32" }]);
        let idl = json!({
            "metadata": { "name": name, "spec": "0.1.0" },
            "instructions": [
                { "name": buy, "discriminator": [BUY], "accounts": [], "args": args },
                { "name": "sell", "discriminator": [SELL], "accounts": [], "args": args },
            ],
        });
        let address = key(self.program);
        let program = Program::from_json(&idl.to_string()).unwrap();
        ProgramDataset::new(&Decoder::new().with_program(address, program), address)
    }
}

pub(crate) fn call(program: &str, tag: u8, amount: u32) -> Invocation {
    Invocation::new(key(program), [&[tag][..], &amount.to_le_bytes()].concat())
}

pub(crate) fn buy(slot: u64, program: &str) -> TransactionUpdate {
    transaction(slot, 0, [call(program, BUY, 1)])
}

pub(crate) fn sources(node: &MockNode) -> Sources {
    Sources::node(Rpc::new(node.url()).unwrap())
}

/// All the rows that `program` has, in order. Tables that are gone have none.
pub(crate) fn stored_rows(db: &TestDatabase, program: &str) -> Vec<StoredRow> {
    let address = key(program);
    let tables = db.lines(&format!(
        "SELECT name, identity FROM carbon_tables
         WHERE (program = '{address}' OR name = 'carbon_undecoded')
         AND name IN (SELECT name FROM sqlite_master)"
    ));
    let mut rows = Vec::new();
    for table in tables {
        let (name, identity) = table.split_once('|').unwrap();
        let is_shared = name == "carbon_undecoded";
        let filter = if is_shared { format!("WHERE program = '{address}'") } else { String::new() };
        // A column that was dropped comes back last.
        let columns = format!("SELECT name FROM pragma_table_info('{name}') ORDER BY name");
        let columns = db.lines(&columns).join(", ");
        for line in db.lines(&format!("SELECT slot, {columns} FROM {name} {filter}")) {
            let (slot, cells) = line.split_once('|').unwrap();
            let slot = slot.parse().unwrap();
            rows.push(StoredRow { slot, table: identity.into(), cells: cells.into() });
        }
    }
    rows.sort();
    rows
}
