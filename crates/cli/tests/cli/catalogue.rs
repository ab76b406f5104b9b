//! Built-in programs, wherever an IDL can be named.

use std::fs;

use carbon_test_utils::{
    Invocation, TestDatabase, block_id, block_json, key,
    sample::{self, DEX},
    transaction,
};
use serde_json::{Value, json};
use solana_pubkey::Pubkey;
use solana_transaction_status::UiTransactionEncoding;

use crate::{Project, dump, lines};

/// Slot 7 has a System transfer, and three calls of a program that is not built in.
fn project() -> Project {
    let project = Project::new();
    let data = [&2_u32.to_le_bytes()[..], &700_u64.to_le_bytes()].concat();
    let transfer = Invocation::new(Pubkey::default(), data).accounts([key("ann"), key("bob")]);
    let unknown = || Invocation::new(DEX, vec![1]);
    let transactions =
        [transaction(7, 0, [transfer, unknown()]), transaction(7, 1, [unknown(), unknown()])];
    let block =
        block_json(block_id(7, 0), block_id(6, 0), &transactions, UiTransactionEncoding::Base64);
    project.write("ledger/7.json", block.to_string());
    project
}

#[test]
fn programs_lists_each_with_its_address_and_origin() {
    let project = Project::new();
    let listed: Vec<Value> = serde_json::from_str(&project.ok("programs --json")).unwrap();
    assert_eq!(project.ok("programs").lines().count(), listed.len());
    let system = listed.iter().find(|program| program["name"] == "system-program").unwrap();
    assert_eq!(system["address"], Pubkey::default().to_string());
    assert!(system["versions"][0]["origin"].as_str().unwrap().contains("solana-program/system"));
}

#[test]
fn a_name_works_wherever_an_idl_does() {
    let project = project();
    let by_name = project.ok("decode --program system-program ledger");
    assert_eq!(lines(&by_name)[0]["data"]["amount"], "700");
    assert_eq!(project.ok("decode --idl system-program ledger"), by_name);
    assert_eq!(project.ok(&format!("decode --program {} ledger", Pubkey::default())), by_name);

    project.ok("init system-program --source ledger");
    project.ok("index");
    assert_eq!(project.status()["tables"]["system_program_ix_transfer_sol"]["rows"], 1);
    project
        .write("deep/carbon.toml", "idl = 'system-program'\nsource = '../ledger'\ndb = 'deep.db'");
    project.ok("index deep/carbon.toml");
    assert_eq!(dump(&project.path("deep/deep.db")), dump(&project.path("carbon.db")));

    project.ok("scaffold --name pump --program pumpfun");
    let glue = fs::read_to_string(project.path("pump/decoder/src/postgres.rs")).unwrap();
    assert!(glue.contains("fields_added_from"), "the corrections come with it");
}

#[test]
fn a_near_miss_suggests_the_name_and_an_unknown_address_needs_a_node() {
    let project = project();
    for line in ["init pumpfn", "decode --program pumpfn ledger", "parse -i pumpfn -o out"] {
        project.refuses(line, &["did you mean pumpfun?"]);
    }
    project.refuses(&format!("decode --program {DEX} ledger"), &["fetch the IDL", "--url"]);
    project.refuses("parse --program all -o out", &["one program"]);
}

#[test]
fn a_users_idl_of_a_built_in_program_wins_and_keeps_its_name() {
    let project = project();
    let pay = json!({ "name": "pay", "discriminator": [2, 0, 0, 0], "args": [{ "name": "sum", "type": "u64" }] });
    let idl = json!({ "address": Pubkey::default().to_string(), "metadata": { "name": "mine", "spec": "0.1.0" }, "instructions": [pay] });
    project.write("mine.json", idl.to_string());
    project.ok("index --idl mine.json --program system-program --source ledger");
    assert_eq!(project.status()["tables"]["system_program_ix_pay"]["rows"], 1);
}

#[test]
fn a_layout_that_cannot_be_read_is_warned_of_and_its_calls_are_kept() {
    let project = Project::new();
    project.write("dex.json", sample::idl().to_string().replace("\"u8\"", "\"u9\""));
    let output =
        project.command(["index", "--idl", "dex.json", "--source", "blocks"]).output().unwrap();
    let warning = r#""swap" is left out, at $.instructions[1].args[2].type"#;
    assert!(String::from_utf8_lossy(&output.stderr).contains(warning));
    let tables = &project.status()["tables"];
    assert_eq!(
        [&tables["carbon_undecoded"]["rows"], &tables["sample_dex_ix_create_pool"]["rows"]],
        [6, 2]
    );
}

fn check_all(database: &TestDatabase) {
    let project = project();
    let index = format!("index --program all --source ledger --db {}", database.target());
    let report = project.ok(&index);
    assert!(report.contains("75.0% of calls are to 1 program with no IDL"), "{report}");
    assert!(report.lines().any(|line| line.starts_with(&DEX.to_string()) && line.contains(" 3 ")));
    let tables =
        || database.lines("SELECT name FROM carbon_tables WHERE program IS NOT NULL ORDER BY 1");
    assert_eq!(tables(), ["system_program_ix_transfer_sol"]);

    assert!(project.ok(&index).contains("1 row, 0 new or changed"));
    project.ok(&format!("{index} --index pumpfun_ix_buy(mint)"));
    assert_eq!(tables(), ["pumpfun_ix_buy", "system_program_ix_transfer_sol"]);
}

#[test]
fn all_makes_a_table_at_its_first_row_and_lists_what_it_could_not_read() {
    check_all(&TestDatabase::sqlite());
    let output = project().command(["decode", "--program", "all", "ledger"]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains(&DEX.to_string()));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn all_makes_its_tables_in_postgres_too() {
    check_all(&TestDatabase::postgres());
}
