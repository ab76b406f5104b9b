//! The commands that read from a node.

use std::{
    io::{BufRead, BufReader, Write},
    iter::repeat_n,
    process::{Command, Stdio},
    thread::sleep,
    time::Duration,
};

use carbon_test_utils::{
    Fault, Invocation, MockNode, key,
    sample::{self, DEX},
    transaction,
};
use flate2::{Compression, write::ZlibEncoder};
use serde_json::json;
use solana_account::Account;
use solana_pubkey::Pubkey;

use crate::{Project, dump, lines, stdout};

/// Every third slot is skipped, and each block has a swap and a stranger's call.
fn produce(node: &MockNode, slots: std::ops::RangeInclusive<u64>) {
    for slot in slots.filter(|slot| slot % 3 != 0) {
        let calls = [Invocation::new(key("other"), []), sample::swap("pool", slot, Some(1))];
        node.produce(slot, (0..).zip(calls).map(|(index, call)| transaction(slot, index, [call])));
    }
}

fn node_up_to(slot: u64) -> MockNode {
    let node = MockNode::start();
    produce(&node, 1..=slot);
    node
}

fn index(node: &MockNode, flags: &str) -> String {
    format!("index --idl sample_dex.json --source {} {flags}", node.url())
}

fn swaps(project: &Project) -> u64 {
    project.status()["tables"]["sample_dex_ix_swap"]["rows"].as_u64().unwrap()
}

#[test]
fn blocks_and_addresses_give_the_same_rows_and_each_resumes() {
    let (project, node) = (Project::new(), node_up_to(31));
    node.fail_randomly(0.05, 1);
    project.ok(&index(&node, "--from-slot 4 --to-slot 30 --db whole.db"));
    let whole = dump(&project.path("whole.db"));
    assert_eq!(whole["sample_dex_ix_swap"].len(), 18);

    for (flags, method, fetches, proof) in [
        ("--db blocks.db", "getBlock", 8, "complete, proven by hashes"),
        ("--db address.db --by-address", "getTransaction", 7, "complete on the node's word"),
    ] {
        let (node, db) = (node_up_to(31), flags.split(' ').nth(1).unwrap());
        project.ok(&index(&node, &format!("--from-slot 4 --to-slot 19 {flags}")));
        let before = node.requests(method).len();
        project.ok(&index(&node, &format!("--to-slot 30 {flags}")));
        assert_eq!(node.requests(method).len() - before, fetches);
        let again = project.ok(&index(&node, &format!("--from-slot 10 --to-slot 29 {flags}")));
        assert!(again.contains("0 rows, 0 new"), "{again}");
        assert_eq!(dump(&project.path(db)), whole);
        let status = project.ok(&format!("status --db {db}"));
        assert!(status.contains(&format!("Slots 4 to 30: {proof}\n")), "{status}");
    }
}

#[test]
fn an_earlier_or_later_range_gets_a_cursor_of_its_own() {
    let (project, node) = (Project::new(), node_up_to(31));
    for range in ["10 --to-slot 14", "1 --to-slot 2", "22 --to-slot 23", "15 --to-slot 17"] {
        project.ok(&index(&node, &format!("--from-slot {range}")));
    }
    let status = project.status();
    let ranges = status["cursors"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["first_slot"], it["last_slot"]]));
    assert_eq!(ranges.collect::<serde_json::Value>(), json!([[1, 2], [10, 17], [22, 23]]));
}

#[test]
fn with_no_end_it_follows_the_tip_until_a_signal() {
    for flag in ["--commitment=confirmed", "--by-address"] {
        let (project, node) = (Project::new(), node_up_to(5));
        project.ok(&index(&node, &format!("--from-slot 1 --to-slot 2 {flag}")));
        let mut command = project.command(index(&node, flag).split(' '));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        for (rows, new) in [(4, 6..=8), (6, 9..=9)] {
            while swaps(&project) < rows {
                assert!(child.try_wait().unwrap().is_none());
                sleep(Duration::from_millis(20));
            }
            produce(&node, new);
        }
        Command::new("sh").args(["-c", &format!("kill {}", child.id())]).status().unwrap();
        let report = stdout(child.wait_with_output().unwrap());
        assert!(report.contains("Stopped by a signal while reading up to slot 8"), "{report}");
    }
}

#[test]
fn a_dead_endpoint_a_pruned_range_or_a_hole_fails_with_the_cause_and_no_key() {
    let (project, mut node) = (Project::new(), node_up_to(31));
    let refuses = |node: &MockNode, flags: &str, expected: &[&str]| {
        let message = project.refuses(&index(node, flags), expected);
        assert!(!message.contains(MockNode::KEY), "{message}");
    };
    node.prune_below(10);
    refuses(&node, "--from-slot 1 --to-slot 20", &["pruned", "first kept is 10"]);
    refuses(&node, "--from-slot 1 --to-slot 20 --by-address", &["first block, 10", "archive"]);
    node.lose(16);
    refuses(&node, "--from-slot 10 --to-slot 20", &["block 16 exists"]);
    assert_eq!(project.status()["cursors"][0]["last_slot"], 14);

    let archive = node_up_to(31);
    project.ok(&index(&node, &format!("--from-slot 10 --to-slot 20 --source {}", archive.url())));
    assert_eq!(swaps(&project), 8);
    node.fail("getSlot", repeat_n(Fault::Error(-32005), 2));
    refuses(&node, "--retries 1", &["-32005"]);
    node.refuse_connections();
    refuses(&node, "--retries 1", &["http://127.0.0.1:", "refused"]);
}

#[test]
fn a_config_holds_the_same_settings_and_no_log_level_shows_a_key() {
    let (project, node) = (Project::new(), node_up_to(5));
    project.write(
        "carbon.toml",
        "idl = 'sample_dex.json'\nsource = '${NODE}'\nheader = 'x-token: ${TOKEN}'\nfrom_slot = 1\n\
         to_slot = 5\nconcurrency = 2\ncommitment = 'confirmed'\nrequests_per_second = 500\ncursor = 'mine'",
    );
    node.fail("getBlock", repeat_n(Fault::Error(-32014), 2));
    let mut command = project.command(["index"]);
    let output = command
        .envs([("NODE", &*node.url()), ("TOKEN", "hunter22"), ("RUST_LOG", "trace")])
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr).into_owned() + stdout(output).as_str();
    assert!(
        log.contains("info: ") && !log.contains("hunter22") && !log.contains(MockNode::KEY),
        "{log}"
    );
    let request = &node.requests("getBlock")[0];
    assert!(request.headers.contains(&"x-token: hunter22".into()));
    assert!(node.requests("getSlot").iter().any(|it| it.params[0]["commitment"] == "confirmed"));
    assert_eq!(project.status()["cursors"][0]["name"], "mine");
}

#[test]
fn decode_fetches_a_transaction_by_its_signature() {
    let (project, node) = (Project::new(), node_up_to(2));
    let decode = format!("decode --idl sample_dex.json --retries 1 --source {}", node.url());
    let signature = node.transactions()[3].signature;
    let first = &lines(&project.ok(&format!("{decode} {signature}")))[0];
    assert_eq!((&first["slot"], &first["data"]["amount_in"]), (&json!(2), &json!("2")));
    let unknown = transaction(9, 9, []).signature.to_string();
    project.refuses(&format!("{decode} {unknown}"), &[&unknown, "null"]);
    project.refuses(&format!("{decode} blocks"), &["not a signature"]);
}

fn account(owner: Pubkey, parts: &[&[u8]]) -> Account {
    Account { lamports: 1, data: parts.concat(), owner, ..Account::default() }
}

#[test]
fn every_command_takes_an_idl_from_either_home_on_chain() {
    // The addresses of the Whirlpool program's two homes are published, so they check ours.
    let [program, anchor, metadata, metadata_program] = [
        "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc",
        "2KFqE4RWoPVbvodo8vbggCFeHPS8TDvgpwp79ALMrcyn",
        "9fQgUeE2BpGXLHopvZhDKTskXV2druezgX6hpmscbya5",
        "ProgM6JCCvbYkfKqJYHePx4xxSUSqJp7rh8Lyv7nk7S",
    ]
    .map(Pubkey::from_str_const);
    let mut packed = ZlibEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(sample::idl().to_string().as_bytes()).unwrap();
    let packed = packed.finish().unwrap();
    let length = (packed.len() as u32).to_le_bytes();
    for (home, entry) in [
        (anchor, account(program, &[&[0; 40], &length, &packed, &[0; 9]])),
        (
            metadata,
            account(metadata_program, &[&[2; 83], &[1, 2, 1, 0], &length, &[0; 5], &packed]),
        ),
    ] {
        let (project, node) = (Project::new(), node_up_to(2));
        let (url, idl) = (node.url(), format!("--idl {DEX}={program}"));
        project.refuses(&format!("decode {idl} blocks"), &["--url"]);
        project.refuses(&format!("decode {idl} -u {url} blocks"), &["has no IDL on chain"]);
        node.set_account(home, Account { data: entry.data[..120].to_vec(), ..entry.clone() });
        project.refuses(&format!("decode {idl} -u {url} blocks"), &["cut short"]);

        node.set_account(home, entry);
        assert_eq!(
            project.ok(&format!("decode {idl} -u {url} blocks")),
            project.ok("decode --idl sample_dex.json blocks")
        );
        project.ok(&format!("index {idl} --source {url} --from-slot 1 --to-slot 2"));
        assert_eq!(swaps(&project), 2);
        project.ok(&format!("redecode {idl} -u {url}"));
        assert_eq!(
            project.ok(&format!("idl diff sample_dex.json {program} -u {url}")),
            "No layout changed.\n"
        );
        project.ok(&format!("parse --idl {program} -u {url} --header k:{} -o made", MockNode::KEY));
        let root = std::fs::read_to_string(project.path("made/src/lib.rs")).unwrap();
        assert!(
            root.contains(&format!("\"{program}\"")) && !root.contains(MockNode::KEY),
            "{root}"
        );

        project
            .ok(&format!("init {DEX}={program} -u {url} --source blocks --db pinned.db --force"));
        drop(node);
        assert!(project.ok("index").contains("sample_dex_ix_swap"));
    }
}

#[test]
fn upgrades_lists_the_slot_after_each_deployment_that_took_effect() {
    let loader = Pubkey::from_str_const("BPFLoaderUpgradeab1e11111111111111111111111");
    let (project, node, code) = (Project::new(), MockNode::start(), key("code"));
    node.set_account(DEX, account(loader, &[&2_u32.to_le_bytes(), code.as_ref()]));
    let call = |tag: u32, accounts: [Pubkey; 2]| {
        Invocation::new(loader, tag.to_le_bytes()).accounts(accounts)
    };
    node.produce(10, [transaction(10, 0, [call(2, [key("payer"), code])])]);
    node.produce(20, [transaction(20, 0, [call(6, [code, DEX])])]);
    node.produce(30, [sample::fail(transaction(30, 0, [call(3, [code, DEX])]))]);
    let by_multisig = Invocation::new(key("multisig"), []).calls(call(3, [code, DEX]));
    node.produce(40, [transaction(40, 0, [by_multisig])]);

    let all = node.transactions();
    let expected = format!(
        "        11  deployed  {}\n        41  upgraded  {}\n",
        all[0].signature, all[3].signature
    );
    assert_eq!(project.ok(&format!("idl upgrades {DEX} -u {}", node.url())), expected);
    project.refuses(
        &format!("idl upgrades {code} -u {}", node.url()),
        &["not an upgradeable program"],
    );
}

#[tokio::test]
async fn metrics_are_served_while_it_follows() {
    let (project, node) = (Project::new(), node_up_to(5));
    node.produce(7, [transaction(7, 0, [Invocation::new(DEX, *b"unknown!")])]);
    let mut command =
        project.command(index(&node, "--from-slot 1 --metrics 127.0.0.1:0").split(' '));
    let mut child = command.env("RUST_LOG", "info").stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let url = log
        .find_map(|line| Some(line.unwrap().split_once("serving metrics at ")?.1.to_owned()))
        .unwrap();
    let text = loop {
        let text = reqwest::get(&url).await.unwrap().text().await.unwrap();
        if text.contains("carbon_pipeline_committed_slot{pipeline=\"main\"} 7") {
            break text;
        }
        sleep(Duration::from_millis(20));
    };
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        text.contains(&format!("program=\"{DEX}\",reason=\"unknown_discriminator\"}} 1")),
        "{text}"
    );
    assert!(
        text.contains("commit_seconds_count{")
            && !text.contains("commit_seconds_count{pipeline=\"main\"} 0")
    );
}

#[test]
fn a_named_cursor_is_resumed_and_each_part_keeps_its_own_proof() {
    let (project, node) = (Project::new(), node_up_to(20));
    project.ok(&index(&node, "--from-slot 1 --to-slot 5 --cursor mine"));
    project.ok(&index(&node, "--to-slot 8 --cursor mine --by-address"));
    let mixed =
        "Slots 1 to 5: complete, proven by hashes\n  Slots 6 to 8: complete on the node's word";
    assert!(project.ok("status").contains(mixed));
    assert_eq!(project.status()["cursors"][0]["proven"], false);

    project.ok(&index(&node, "--from-slot 1 --to-slot 8"));
    assert!(project.ok("status").contains("Slots 1 to 8: complete, proven by hashes"));
    assert_eq!((swaps(&project), project.status()["cursors"].as_array().unwrap().len()), (6, 1));
}

#[test]
fn a_url_in_the_wrong_place_is_not_repeated() {
    let project = Project::new();
    for args in [
        "index http://me:hunter22@127.0.0.1:1/hunter22",
        "index --idl http://127.0.0.1:1/?key=hunter22 --source blocks",
        "index --idl sample_dex.json --source 127.0.0.1:1/?key=hunter22",
    ] {
        assert!(!project.refuses(args, &["127.0.0.1:1/"]).contains("hunter22"));
    }
}

#[test]
fn a_dropped_table_is_backfilled() {
    let (project, node) = (Project::new(), node_up_to(20));
    project.ok(&index(&node, "--from-slot 1 --to-slot 5"));
    rusqlite::Connection::open(project.path("carbon.db"))
        .unwrap()
        .execute_batch("DROP TABLE sample_dex_ix_swap")
        .unwrap();
    project.ok(&index(&node, "--to-slot 8"));
    assert_eq!((swaps(&project), project.status()["cursors"].as_array().unwrap().len()), (6, 1));
}
