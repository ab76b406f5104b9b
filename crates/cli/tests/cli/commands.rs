//! `index`, `decode` and `status` on the sample ledger.

use std::{fs, path::Path, process::Stdio};

use carbon_test_utils::{key, sample, transaction};
use serde_json::json;

use crate::{Project, REPOSITORY, lines, stdout};

const INDEX: &str = "index --idl sample_dex.json --source blocks";

fn swaps(project: &Project) -> u64 {
    project.status()["tables"]["sample_dex_ix_swap"]["rows"].as_u64().unwrap()
}

/// Set `UPDATE_SAMPLE` to write the committed copy anew.
#[test]
fn the_committed_sample_is_the_generated_one() {
    let (project, committed) = (Project::new(), Path::new(REPOSITORY).join("examples/sample"));
    if std::env::var_os("UPDATE_SAMPLE").is_some() {
        sample::write(&committed).unwrap();
    }
    for file in ["sample_dex.json", "blocks/100.json", "blocks/101.json", "blocks/103.json"] {
        let [ours, theirs] =
            [project.path(file), committed.join(file)].map(|f| fs::read_to_string(f).unwrap());
        assert_eq!(ours, theirs, "{file}");
    }
}

#[test]
fn decode_prints_one_line_per_record() {
    let printed = lines(&Project::new().ok("decode --idl sample_dex.json blocks/100.json"));
    let signature = transaction(100, 1, []).signature.to_string();
    let (pool, program) = (key("SOL-USDC").to_string(), sample::DEX.to_string());
    let swap = json!({
        "slot": 100, "signature": signature, "path": [0], "program": program,
        "kind": "instruction", "name": "swap",
        "data": { "amount_in": "1000000", "min_amount_out": "990000", "fee_tier": null },
        "accounts": { "pool": pool, "trader": key("payer").to_string() },
        "missing": ["fee_tier"],
    });
    let trade = json!({
        "slot": 100, "signature": signature, "path": [0, 0], "program": program,
        "kind": "event", "name": "Trade", "via": "cpi",
        "data": { "pool": pool, "amount_in": "1000000", "amount_out": "990000" },
    });
    assert_eq!((printed.len(), &printed[2], &printed[4]), (5, &swap, &trade));
}

#[test]
fn decode_reads_a_pipe_and_fails_when_it_cannot_write() {
    let project = Project::new();
    let mut block = lines(&fs::read_to_string(project.path("blocks/100.json")).unwrap()).remove(0);
    block["slot"] = 100.into();
    let mut command = project.command(["decode", "--idl", "sample_dex.json", "/dev/stdin"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    serde_json::to_writer(child.stdin.take().unwrap(), &block).unwrap();
    assert_eq!(lines(&stdout(child.wait_with_output().unwrap())).len(), 5);

    let mut command = project.command(["decode", "--idl", "sample_dex.json", "blocks"]);
    let full = command.stdout(fs::File::create("/dev/full").unwrap()).output().unwrap();
    assert_eq!(full.status.code(), Some(1));
}

#[test]
fn flags_choose_slots_failures_and_strictness() {
    for (flags, rows) in
        [("", 6), (" --include-failed", 7), (" --from-slot 101 --to-slot 101", 2), (" --strict", 5)]
    {
        let project = Project::new();
        project.ok(&format!("{INDEX}{flags}"));
        assert_eq!(swaps(&project), rows, "{flags}");
    }
}

#[test]
fn an_older_file_after_a_newer_one_is_stored_and_a_repeat_changes_nothing() {
    let project = Project::new();
    project.ok(&format!("{INDEX}/103.json"));
    project.ok(&format!("{INDEX}/100.json"));
    assert_eq!(swaps(&project), 4);
    let status = project.ok("status");
    assert!(status.contains("\n2 loose slots, with nothing proven about the rest: 100, 103\n"));
    assert!(!status.contains("complete"), "{status}");
    let before = fs::read(project.path("carbon.db")).unwrap();
    assert!(project.ok(&format!("{INDEX}/103.json")).contains("9 rows, 0 new or changed"));
    assert!(before == fs::read(project.path("carbon.db")).unwrap());
}

#[test]
fn a_config_is_relative_to_itself_reads_the_environment_and_yields_to_flags() {
    let project = Project::new();
    let config = "\u{feff}idl = ['../sample_dex.json']\r\nsource = '../${LEDGER}'\r\ndb = '../carbon.db'\r\n\
                  to-slot = 1_01\r\ninclude_failed = true\r\n";
    project.write("conf/carbon.toml", config);
    project.ok("index conf/carbon.toml --to-slot 100");
    assert_eq!(swaps(&project), 1);
    project.ok("index conf/carbon.toml --include-failed=false");
    assert_eq!(swaps(&project), 3);
    project.write("carbon.toml", config.replace("../", ""));
    project.ok("index");
    assert_eq!(swaps(&project), 4);
}

#[test]
fn a_bad_config_names_the_line_and_never_quotes_it() {
    let project = Project::new();
    for (config, expected) in [
        ("\nsorce = 'https://x/?key=SECRET'", "line 2: \"sorce\": unknown key"),
        ("source = 'https://x/?key=SECRET", "line 1: "),
        ("to_slot = 'SECRET'", "expected a slot number"),
        ("from_slot = -1", "expected a slot number"),
        ("db = '${CARBON_TEST_UNSET}'", "CARBON_TEST_UNSET is not set"),
    ] {
        project.write("bad.toml", config);
        assert!(!project.refuses("index bad.toml", &["bad.toml: ", expected]).contains("SECRET"));
    }
}

#[test]
fn bad_input_gives_one_message_and_leaves_the_database_whole() {
    let project = Project::new();
    project.ok(INDEX);
    let before = project.status();
    project.write("cut/104.json", &fs::read(project.path("blocks/103.json")).unwrap()[..999]);
    project.write("broken.json", sample::idl().to_string().replace("Samp1e", "Sample"));
    project.write("nameless.json", sample::idl().to_string().replace("\"address\"", "\"other\""));

    project
        .refuses("index --idl sample_dex.json --source cut", &["cut/104.json: line 1, column 999"]);
    project.refuses("index --idl sample_dex.json --source absent", &["absent: No such file"]);
    project.refuses("index --idl broken.json --source blocks", &["broken.json: at $.address"]);
    project
        .refuses("index --idl nameless.json --source blocks", &["nameless.json: ", "ADDRESS=FILE"]);
    project.refuses("index --source blocks", &["--idl"]);
    project.refuses("index --idl sample_dex.json", &["--source"]);
    project.refuses(&format!("{INDEX} --from-slot 2 --to-slot 1"), &["is after"]);
    project.refuses(
        &format!("{INDEX} --db sample_dex.json"),
        &["sample_dex.json: file is not a database"],
    );
    project.refuses("status --db absent.db", &["absent.db: "]);
    assert_eq!(project.status(), before);
    project.ok(&format!("index --idl {}=nameless.json --source blocks", sample::DEX));
}
