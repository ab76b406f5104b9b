//! `parse`, `idl diff`, `redecode` and overrides.

use std::fs;

use carbon_test_utils::{real_data, sample};
use serde_json::{Value, json};

use crate::{Project, dump, lines, real_blocks, stdout};

/// The sample project, with `name` holding an edited copy of its IDL.
fn with_idl(name: &str, edit: impl FnOnce(&mut Value)) -> Project {
    let (project, mut idl) = (Project::new(), sample::idl());
    edit(&mut idl);
    project.write(name, idl.to_string());
    project
}

fn without_fee_tier(idl: &mut Value) {
    idl["instructions"][1]["args"].as_array_mut().unwrap().pop();
}

fn swapped_amounts(idl: &mut Value) {
    idl["instructions"][1]["args"].as_array_mut().unwrap().swap(0, 1);
}

fn swap_fits(project: &Project) -> Value {
    project.status()["tables"]["sample_dex_ix_swap"]["by_fit"].clone()
}

#[test]
fn versions_are_chosen_by_slot_or_by_fit() {
    for (idls, fits) in [
        ("v1.json", json!({ "exact": 1, "long": 5 })),
        ("v1.json --idl sample_dex.json", json!({ "exact": 6 })),
        ("v1.json --idl sample_dex.json@103", json!({ "exact": 4, "long": 2 })),
    ] {
        let project = with_idl("v1.json", without_fee_tier);
        project.ok(&format!("index --source blocks --idl {idls}"));
        assert_eq!(swap_fits(&project), fits, "{idls}");
    }
}

#[test]
fn redecode_leaves_what_a_run_with_the_right_idls_would() {
    let project = with_idl("bad.json", |idl| {
        without_fee_tier(idl);
        idl["instructions"][0]["discriminator"] = json!([0]);
        idl["types"][0]["type"]["fields"][2]["type"] = "u128".into();
    });
    project.ok("index --source blocks --idl bad.json --include-failed");
    assert_eq!(project.status()["tables"]["carbon_undecoded"]["rows"], 16);
    project.ok(
        "index --source blocks --idl bad.json --idl sample_dex.json --include-failed --db right.db",
    );
    fs::remove_dir_all(project.path("blocks")).unwrap();

    assert!(
        project
            .ok("redecode --idl sample_dex.json")
            .ends_with("Repaired 22 of the 22 rows that did not fit exactly\n")
    );
    assert!(project.ok("redecode --idl bad.json").contains("Repaired 0 of the 0 rows"));
    let count = |db: &str, sql: &str| -> (u64, String) {
        rusqlite::Connection::open(project.path(db))
            .unwrap()
            .query_row(sql, [], |row| row.try_into())
            .unwrap()
    };
    for sql in [
        "SELECT count(*), group_concat(amount_in || failed || fit || ifnull(fee_tier, '-') ORDER BY slot, tx_index, path) FROM sample_dex_ix_swap",
        "SELECT count(*), group_concat(amount_in || via || block_time ORDER BY slot, tx_index, path) FROM sample_dex_event_trade_once",
        "SELECT count(*), group_concat(name || pool || fee_payer ORDER BY path) FROM sample_dex_ix_create_pool",
    ] {
        assert_eq!(count("carbon.db", sql), count("right.db", sql));
    }
    project.refuses("redecode --idl sample_dex.json --db absent.db", &["no such database"]);
}

#[test]
#[ignore = "needs the real data"]
fn redecode_repairs_real_short_rows_with_the_idl_of_their_time() {
    let project = Project::new();
    let blocks = real_data::path("blocks").display().to_string();
    stdout(
        project
            .command(
                [vec!["index".into(), "--source".into(), blocks], real_blocks::six_idls()].concat(),
            )
            .output()
            .unwrap(),
    );
    let rows =
        |project: &Project| dump(&project.path("carbon.db")).values().map(Vec::len).sum::<usize>();
    let older = real_data::path("idls/versions/pumpfun@2025-08-29.json");
    project.ok(&format!("redecode --idl {}", older.display()));
    assert_eq!(
        project.status()["tables"]["pump_event_trade_event"]["by_fit"],
        json!({ "exact": 34 })
    );
    assert_eq!(rows(&project), 529);
}

#[test]
fn index_and_decode_read_overrides() {
    let project =
        with_idl("wrong.json", |idl| idl["instructions"][1]["discriminator"] = json!([0]));
    project.write("fix.toml", format!("[instructions.swap]\ndiscriminator = {:?}", b"swap____"));
    project.write("carbon.toml", "idl = 'wrong.json'\noverrides = 'fix.toml'\nsource = 'blocks'");
    project.ok("index");
    assert_eq!(swap_fits(&project), json!({ "exact": 5, "short": 1 }));
    assert_eq!(
        lines(&project.ok("decode --idl wrong.json --overrides fix.toml blocks/100.json"))[2]["name"],
        "swap"
    );

    for (overrides, expected) in [
        ("[instructions.swop]\nskip = true", "instruction \"swop\": no IDL has this name"),
        ("[instructions.swap]\nomitted_accounts = ['pol']", "no account \"pol\""),
        ("[instructions.swap]\nempty_data = true", "no arguments"),
        ("[events.Trade]\n\nskp = true", "line 3: unknown field `skp`"),
        ("program = '11111111111111111111111111111111'", "no IDL of 1111"),
    ] {
        project.write("fix.toml", overrides);
        project.refuses("index", &["fix.toml: ", expected]);
    }
}

#[test]
fn diff_says_what_changed_and_whether_old_bytes_are_misread() {
    let appended = with_idl("old.json", without_fee_tier).ok("idl diff old.json sample_dex.json");
    assert!(
        appended.starts_with(
            "short      instruction swap: appends the fields fee_tier\n\nThe new IDL gives no wrong"
        ),
        "{appended}"
    );
    let moved = with_idl("old.json", swapped_amounts).ok("idl diff old.json sample_dex.json");
    assert!(
        moved.starts_with(
            "misread    instruction swap: field amount_in stands where min_amount_out did\n"
        ),
        "{moved}"
    );
    assert!(moved.contains("NEW@FIRST_SLOT"));
    assert_eq!(
        Project::new().ok("idl diff sample_dex.json sample_dex.json"),
        "No layout changed.\n"
    );
}

#[test]
fn parse_reports_what_history_cannot_merge() {
    let project = with_idl("old.json", swapped_amounts);
    let output =
        project.command("parse -i old.json -i sample_dex.json -o out".split(' ')).output().unwrap();
    let warnings = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(
        warnings.contains("cannot be merged: old.json: instruction swap")
            && warnings.contains("slot range"),
        "{warnings}"
    );
    assert!(
        fs::read_to_string(project.path("out/src/history/mod.rs"))
            .unwrap()
            .contains("instruction swap")
    );
}

#[test]
fn parse_replaces_and_removes_only_its_own_files() {
    let project = with_idl("v1.json", without_fee_tier);
    project.write("out/notes.txt", "mine");
    project.write("out/README.md", "mine");
    project.write("out/src/history/types.rs", "// mine");
    project.ok("parse -i v1.json -i sample_dex.json -o out");
    project.ok("parse -i sample_dex.json -o out --no-clean");
    assert!(project.path("out/src/history/mod.rs").exists());
    project.ok("parse -i sample_dex.json -o out");
    assert!(!project.path("out/src/history/mod.rs").exists());
    assert!(
        project.path("out/notes.txt").exists() && project.path("out/src/history/types.rs").exists()
    );
    assert_eq!(fs::read_to_string(project.path("out/README.md")).unwrap(), "mine");

    project.write("app/src/lib.rs", "// mine");
    project.refuses("parse -i sample_dex.json -o app", &["app/src/lib.rs was not generated"]);
    assert_eq!(fs::read_to_string(project.path("app/src/lib.rs")).unwrap(), "// mine");
    assert!(!project.path("app/Cargo.toml").exists());
}

#[test]
fn parse_takes_carbons_flags() {
    let project =
        with_idl("bare.json", |idl| (idl["address"], idl["events"]) = (Value::Null, json!([])));
    project.refuses("parse -i bare.json -o out", &["--program-id"]);
    project.ok(&format!(
        "parse -i bare.json -o out -n my-dex -s anchor -c --standalone false --description a\"b --keywords a,b \
         --categories c --version-name v2 --with-postgres true --with-graphql false --with-serde true \
         --with-base58 true --postgres-mode typed --program-id {} --event-hints trade --package-version 3.0.0",
        sample::DEX
    ));
    let manifest: toml::Table =
        fs::read_to_string(project.path("out/Cargo.toml")).unwrap().parse().unwrap();
    let manifest = json!(manifest);
    let package =
        ["name", "version", "description", "keywords"].map(|key| &manifest["package"][key]);
    assert_eq!(json!(package), json!(["carbon-my-dex-decoder-v2", "3.0.0", "a\"b", ["a", "b"]]));
    assert_eq!(manifest["dependencies"]["carbon-core"], json!({ "workspace": true }));
    assert!(manifest["workspace"].is_null() && manifest["features"]["graphql"].is_null());
    assert!(
        fs::read_to_string(project.path("out/src/events.rs"))
            .unwrap()
            .contains("pub struct TradeEvent")
    );
}
