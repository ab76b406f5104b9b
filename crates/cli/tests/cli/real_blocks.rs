//! The main job on real mainnet blocks.

use std::{collections::HashMap, fs};

use carbon_core::{
    datasource::Update, interest::Interest, trace, transaction::TransactionMetadata,
};
use carbon_rpc::reader::Reply;
use carbon_test_utils::real_data::{self, SIX_IDLS};
use serde_json::{Value, json};

use crate::{Project, lines, stdout};

const WHIRLPOOL: &str = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc";

fn path(relative: &str) -> String {
    real_data::path(relative).display().to_string()
}

pub(crate) fn six_idls() -> Vec<String> {
    SIX_IDLS.map(|name| format!("--idl={}", path(&format!("idls/anchor/{name}.json")))).into()
}

pub(crate) fn decode(idls: Vec<String>) -> Vec<Value> {
    let args = [vec!["decode".into(), path("blocks")], idls].concat();
    lines(&stdout(Project::new().command(args).output().unwrap()))
}

#[test]
#[ignore = "needs the real data"]
fn decode_agrees_with_anchors_coder_and_reads_what_it_cannot() {
    let files = real_data::files("expected");
    let expected: Vec<_> =
        files.iter().flat_map(|file| lines(&fs::read_to_string(file).unwrap())).collect();
    let ours = decode(six_idls());
    let strict = decode([six_idls(), vec!["--strict".into()]].concat());
    assert_eq!([expected.len(), ours.len(), strict.len()], [529; 3]);

    for ((expected, ours), strict) in expected.iter().zip(&ours).zip(&strict) {
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&strict[key], value, "{key} of {strict}");
            if expected["kind"] != "undecoded" || !["kind", "reason"].contains(&key.as_str()) {
                assert_eq!(&ours[key], value, "{key} of {ours}");
            }
        }
    }
    let undecoded = ours.iter().filter(|line| line["kind"] == "undecoded");
    assert_eq!(undecoded.map(|line| &line["name"]).collect::<Vec<_>>(), ["SwapsEvent"; 4]);
}

#[test]
#[ignore = "needs the real data"]
fn index_stores_one_row_per_line_and_a_second_run_changes_nothing() {
    let project = Project::new();
    let args = [vec!["index".into(), "--source".into(), path("blocks")], six_idls()].concat();
    stdout(project.command(&args).output().unwrap());
    let before = fs::read(project.path("carbon.db")).unwrap();
    assert!(
        stdout(project.command(&args).output().unwrap()).contains("529 rows, 0 new or changed")
    );
    assert!(before == fs::read(project.path("carbon.db")).unwrap());

    let db = rusqlite::Connection::open(project.path("carbon.db")).unwrap();
    let mut stored: Vec<(u64, String, String)> = Vec::new();
    for table in project.status()["tables"].as_object().unwrap().keys() {
        let mut rows = db.prepare(&format!("SELECT slot, signature, path FROM {table}")).unwrap();
        stored.extend(rows.query_map([], |row| row.try_into()).unwrap().map(Result::unwrap));
    }
    let key = |line: &Value| {
        let path = line["path"].to_string().trim_matches(['[', ']']).replace(',', ".");
        (line["slot"].as_u64().unwrap(), line["signature"].as_str().unwrap().to_owned(), path)
    };
    let mut printed: Vec<_> = decode(six_idls()).iter().map(key).collect();
    stored.sort();
    printed.sort();
    assert_eq!(stored, printed);
    let count = |table| {
        db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, u64>(0))
            .unwrap()
    };
    assert_eq!([count("pump_event_trade_event"), count("pump_event_trade_event_once")], [34, 17]);
}

fn short_fits() -> Vec<Value> {
    let short: Vec<_> =
        decode(six_idls()).into_iter().filter(|line| line.get("missing").is_some()).collect();
    assert_eq!(short.len(), 243);
    short
}

#[test]
#[ignore = "needs the real data"]
fn short_fits_agree_with_the_idls_of_their_time() {
    let older =
        ["pumpfun@2025-05-12", "pumpswap@2025-05-12", "pumpfun@2025-08-29", "pumpswap@2025-08-29"];
    let mut specs = older.map(|name| path(&format!("idls/versions/{name}.json"))).to_vec();
    specs.push(format!("{WHIRLPOOL}={}", path("idls/versions/orca-whirlpool@2024-07-03.json")));
    let readings: Vec<_> =
        specs.iter().flat_map(|spec| decode(vec![format!("--idl={spec}")])).collect();

    let plain = |object: &Value| -> HashMap<String, Value> {
        let entries = object.as_object().into_iter().flatten();
        entries.map(|(name, value)| (name.replace('_', "").to_lowercase(), value.clone())).collect()
    };
    // No older IDL has this instruction.
    for line in short_fits().iter().filter(|line| line["name"] != "buy_exact_quote_in") {
        let same = |old: &&Value| {
            ["signature", "path", "kind", "via"].iter().all(|&key| old[key] == line[key])
        };
        let mut compared = 0;
        for (old, part) in
            readings.iter().filter(same).flat_map(|old| [(old, "data"), (old, "accounts")])
        {
            let ours = plain(&line[part]);
            for (name, value) in
                plain(&old[part]).into_iter().filter(|(name, _)| ours.contains_key(name))
            {
                assert_eq!(ours[&name], value, "{name} of {line}");
                compared += 1;
            }
        }
        assert!(compared >= 8, "only {compared} values of {line} were compared");
    }
}

/// Source, destination and amount.
type Transfer = (Value, Value, u64);

/// The token transfers directly beneath each call, by its signature and path.
fn transfers() -> HashMap<(Value, Value), Vec<Transfer>> {
    let mut beneath = HashMap::<_, Vec<_>>::new();
    for file in fs::read_dir(path("blocks"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|p| p.is_file())
    {
        let json = fs::read(file).unwrap();
        for update in Reply::parse(&json).unwrap().updates(0, &Interest::all()).unwrap() {
            let Update::Transaction(update) = update else { continue };
            let transaction = TransactionMetadata::try_from(*update).unwrap();
            let key = |index| transaction.account_key(index).unwrap().to_string();
            for call in trace::calls(&transaction) {
                let (data, accounts) = (&call.instruction.data, &call.instruction.accounts);
                let destination = match data
                    .first()
                    .filter(|_| key(call.instruction.program_id_index).starts_with("Token"))
                {
                    Some(3) => accounts[1],
                    Some(12) => accounts[2],
                    _ => continue,
                };
                let caller = (
                    json!(transaction.signature.to_string()),
                    json!(call.path[..call.path.len() - 1]),
                );
                let amount = u64::from_le_bytes(data[1..9].try_into().unwrap());
                beneath.entry(caller).or_default().push((
                    json!(key(accounts[0])),
                    json!(key(destination)),
                    amount,
                ));
            }
        }
    }
    beneath
}

#[test]
#[ignore = "needs the real data"]
fn short_fits_agree_with_the_token_transfers_beneath_them() {
    let beneath = transfers();
    for line in short_fits() {
        let mut caller = line["path"].as_array().unwrap().clone();
        caller.truncate(caller.len() - usize::from(line["via"] == "cpi"));
        let moved = &beneath[&(line["signature"].clone(), caller.into())];
        let number = |field: &str| line["data"][field].as_str().unwrap().parse::<u64>().unwrap();
        let through = |account: &Value| -> u64 {
            moved.iter().filter(|(from, to, _)| from == account || to == account).map(|t| t.2).sum()
        };
        let (data, accounts) = (&line["data"], &line["accounts"]);
        let agrees = match (&line["program"].as_str().unwrap()[..4], line["name"].as_str().unwrap())
        {
            ("6EF8", "TradeEvent") => {
                moved.iter().any(|transfer| transfer.2 == number("token_amount"))
            }
            ("6EF8", "buy" | "sell") => through(&accounts["associated_user"]) == number("amount"),
            ("pAMM", "BuyEvent") => {
                through(&data["user_base_token_account"]) == number("base_amount_out")
            }
            ("pAMM", "SellEvent") => {
                through(&data["user_base_token_account"]) == number("base_amount_in")
            }
            ("pAMM", "buy") => {
                through(&accounts["user_base_token_account"]) == number("base_amount_out")
            }
            ("pAMM", "sell") => {
                through(&accounts["user_base_token_account"]) == number("base_amount_in")
            }
            ("pAMM", "buy_exact_quote_in") => (1..=number("spendable_quote_in"))
                .contains(&through(&accounts["user_quote_token_account"])),
            ("whir", "swap" | "swap_v2") => {
                let side =
                    if data["a_to_b"] == data["amount_specified_is_input"] { "a" } else { "b" };
                let moved = through(&accounts[format!("token_vault_{side}")]);
                // A swap that sets a price limit may stop at it, part filled.
                let limit: u128 = data["sqrt_price_limit"].as_str().unwrap().parse().unwrap();
                let may_stop = (1 << 33..1 << 95).contains(&limit);
                moved == number("amount") || (may_stop && (1..number("amount")).contains(&moved))
            }
            _ => false,
        };
        assert!(agrees, "{line} against {moved:?}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn an_override_reads_the_jupiter_swaps_from_before_their_struct_grew() {
    let (project, idl) = (Project::new(), path("idls/anchor/jupiter-v6.json"));
    let decode = format!("decode --idl {idl} --overrides fixes.toml {}", path("blocks"));
    project.write("fixes.toml", "events.SwapsEvent.once_without = 'SwapEventV2.fee'");
    project.refuses(&decode, &["fixes.toml", "SwapEventV2.fee"]);

    project.write("fixes.toml", "events.SwapsEvent.once_without = 'SwapEventV2.amm'");
    let mut lines = lines(&project.ok(&decode));
    assert!(lines.iter().all(|line| line["kind"] != "undecoded"));
    lines.retain(|line| line["name"] == "SwapsEventWithoutAmm" && line["trailing"].is_null());
    assert_eq!(lines.len(), 4);
    let sol = "So11111111111111111111111111111111111111112";
    assert!(lines.iter().any(|line| line["data"]["swap_events"][0]["input_mint"] == sol));
}
