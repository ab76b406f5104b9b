//! Crates from `carbon parse`, compiled and run.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use carbon_idl::model::Program;
use carbon_test_utils::{real_data, sample};

use crate::{Project, REPOSITORY, outside::Outside, stdout};

fn own_idl(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/idls/{name}.json"))
}

/// Generates a crate from each IDL, and runs `check` on it beside the run-time decoder.
fn compile_and_compare(project: &str, idls: &[(PathBuf, String)], check: &str) -> String {
    // The projects share a build cache, so their decoders need names of their own.
    let (initial, project) = (&project[..1], Outside::new(project));
    let mut dependencies =
        "carbon-decoder-tests.path = '$/decoders/tests'\ncarbon-idl.path = '$/crates/idl'\n"
            .to_owned();
    let mut main = String::new();
    for (number, (idl, address)) in idls.iter().enumerate() {
        let (folder, name) = (format!("decoders/{number}"), format!("{initial}{number}"));
        let (idl, upper) = (idl.to_str().unwrap(), name.to_uppercase());
        stdout(project.carbon(&[
            "parse",
            "-i",
            idl,
            "-o",
            &folder,
            "-n",
            &name,
            "--program-id",
            address,
        ]));
        dependencies += &format!(
            "{name} = {{ package = 'carbon-{name}-decoder', path = '{folder}', features = ['base58'] }}\n"
        );
        main += &format!(
            "{{ let program = carbon_idl::model::Program::from_file({idl:?}).unwrap();
               let pair = carbon_decoder_tests::Pair::new(&{name}::{upper}Decoder, {name}::PROGRAM_ID, program);
               print!(\"{{}}: \", {idl:?}); println!(\"{{:?}}\", {check}); }}\n"
        );
    }
    project.depend_on(&dependencies);
    let name = project.path("").file_name().unwrap().to_string_lossy().into_owned();
    project.write("src/main.rs", format!("fn main() {{\n{main}}}\n"));
    project.run(&name).0
}

#[test]
fn awkward_names_and_every_encoding_compile_and_agree_on_random_bytes() {
    let idls = ["awkward_anchor", "encodings_codama", "keyed_shank", "old_anchor"];
    let idls = idls.map(|name| (own_idl(name), sample::DEX.to_string()));
    let report = compile_and_compare("own-idls", &idls, "pair.check_random(2_000)");
    let agreed =
        report.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap());
    assert_eq!(agreed.filter(|&count| count > 500).count(), 4, "{report}");
}

/// Some of each dialect, with the address of any that names none. With the shipped decoders, they
/// cover every real account that has an IDL.
const COMPILED_IN_CI: [(&str, &str); 14] = [
    ("anchor/kamino-lend", ""),
    ("anchor/marginfi", ""),
    ("anchor/meteora-damm-v2", ""),
    ("anchor/raydium-launchpad", ""),
    ("anchor-legacy/marinade", "MarBmsSgKXdrN1egZf5sqe1TMai9K1rChYNDJgjq7aD"),
    ("anchor-legacy/meteora-damm-v1", "Eo7WjKq67rjJQSZxS6z3YkapzY3eMj6Xy8X5EQVn5UaB"),
    ("anchor-legacy/orca-whirlpool", "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc"),
    ("anchor-legacy/pyth-receiver", "rec5EKMGg6MxZYaMdyBfgwp4d5rB9T1VQH5pJv5LtFJ"),
    ("anchor-tests/generics", ""),
    ("codama/address-lookup-table", ""),
    ("codama/meteora-dbc", ""),
    ("codama/stake", ""),
    ("shank/mpl-token-metadata", ""),
    ("shank/phoenix-v1", ""),
];

/// Every IDL is generated. Set `COMPILE_ALL_IDLS` to compile them all, which takes some minutes.
#[test]
#[ignore = "needs the real data"]
fn real_idls_generate_crates_that_compile_and_agree_on_real_data() {
    let (project, mut idls) = (Project::new(), Vec::new());
    for idl in real_data::files("idls") {
        let listed = COMPILED_IN_CI.iter().find(|(name, _)| idl.ends_with(format!("{name}.json")));
        let own = Program::from_file(&idl).ok().and_then(|program| program.address);
        let given = listed.and_then(|(_, address)| address.parse().ok());
        let address = own.or(given).unwrap_or(sample::DEX).to_string();
        let parse = format!("parse -i {} -o out --program-id {address}", idl.display());
        project.ok(&parse);
        if listed.is_some() || env::var_os("COMPILE_ALL_IDLS").is_some() {
            idls.push((idl, address));
        }
    }
    let report =
        compile_and_compare("real-idls", &idls, "(pair.check_real(), pair.check_random(5))");
    println!("{report}");
    assert_eq!(report.lines().count(), idls.len());
    for (idl, accounts) in
        [("anchor/marginfi", 9), ("anchor/kamino-lend", 3), ("anchor-legacy/marinade", 2)]
    {
        let line = report.lines().find(|line| line.contains(&format!("{idl}.json"))).unwrap();
        assert!(line.contains(&format!(", {accounts}), ")), "{line}");
    }
}

#[test]
#[ignore = "needs the real data"]
fn the_shipped_decoders_are_what_the_catalogue_generates() {
    let (fresh, repository) = (tempfile::tempdir().unwrap(), Path::new(REPOSITORY));
    let mut script = Command::new(repository.join("scripts/decoders"));
    script
        .arg(fresh.path())
        .env("CARBON", env!("CARGO_BIN_EXE_carbon"))
        .env("CARBON_REAL_DATA", real_data::path(""));
    stdout(script.output().unwrap());
    let mut diff = Command::new("diff");
    diff.args(["-r", "-x", "tests"]).arg(fresh.path()).arg(repository.join("decoders"));
    assert_eq!(String::from_utf8_lossy(&diff.output().unwrap().stdout), "", "run scripts/decoders");
    assert_eq!(fs::read_dir(fresh.path()).unwrap().count(), 16);
}

#[test]
#[ignore = "needs the real data"]
fn the_programs_of_carbons_manual_build_unchanged_and_print_what_it_shows() {
    let project = Outside::new("manual");
    let copy = |from: &str, to: &str| {
        project.write(to, fs::read(real_data::path(&format!("../compat/{from}"))).unwrap())
    };
    for version in ["v1", "v2"] {
        copy(&format!("simple_dex_{version}.json"), &format!("idls/simple_dex_{version}.json"));
        let line = format!(
            "parse --idl idls/simple_dex_{version}.json --out-dir decoders/simple-dex-{version} --name simple-dex \
             --version-name {version} --with-postgres false --with-graphql false"
        );
        stdout(project.carbon(&line.split(' ').collect::<Vec<_>>()));
    }
    for program in ["stream-message", "idl-upgrade", "crawler"] {
        copy(&format!("{program}.rs"), &format!("src/bin/{program}.rs"));
    }
    project.depend_on(
        "carbon-core = '2.0.0'
         carbon-log-metrics = '2.0.0'
         carbon-meteora-dlmm-decoder = '2.0.0'
         carbon-orca-whirlpool-decoder = '2.0.0'
         carbon-rpc-transaction-crawler-datasource = '2.0.0'
         carbon-stream-message-datasource = '2.0.0'
         carbon-simple-dex-decoder-v1.path = 'decoders/simple-dex-v1'
         carbon-simple-dex-decoder-v2.path = 'decoders/simple-dex-v2'
         async-trait = '0.1'
         env_logger = '0.11'
         log = '0.4'
         solana-account = '4.3.2'
         solana-hash = '4.5.0'
         solana-message = '4.4.1'
         solana-pubkey = '4.2.1'
         solana-signature = '3.4.1'
         solana-transaction = '4.1.6'
         solana-transaction-status = '=4.2.2'
         tokio = { version = '1', features = ['rt-multi-thread'] }
         tokio-util = '0.7'
         [patch.crates-io]
         carbon-core.path = '$/crates/core'
         carbon-log-metrics.path = '$/metrics/log-metrics'
         carbon-meteora-dlmm-decoder.path = '$/decoders/meteora-dlmm-decoder'
         carbon-rpc-transaction-crawler-datasource.path = '$/datasources/rpc-transaction-crawler-datasource'
         carbon-orca-whirlpool-decoder.path = '$/decoders/orca-whirlpool-decoder'
         carbon-stream-message-datasource.path = '$/datasources/stream-message-datasource'",
    );

    // It reads mainnet, so it is not run.
    project.build("crawler");

    let tier = |(slot, spacing)| {
        format!("slot {slot} fee tier: tick_spacing={spacing} default_fee_rate=3000\n")
    };
    assert_eq!(project.run("stream-message").0, [(1, 1), (2, 64), (3, 128)].map(tier).concat());

    let log = project.run("idl-upgrade").1;
    let lines: Vec<_> = log.lines().map(|line| line.split_once("] ").unwrap().1).collect();
    assert!(
        lines[0].starts_with("starting pipeline. num_datasources: 1, num_exporters: 0,"),
        "{log}"
    );
    for (n, tier) in (1..).zip(["None", "None", "Some(5)", "Some(10)"]) {
        let end = format!("amount_in={} min_out={} fee_tier={tier}", n * 1_000_000, n * 990_000);
        assert!(
            lines[n].starts_with(&format!("slot={} ", 498 + n)) && lines[n].ends_with(&end),
            "{log}"
        );
    }
    assert_eq!(
        lines[5..],
        ["update_receiver closed, shutting down.", "pipeline shutdown complete."]
    );
}

#[test]
fn the_store_glue_fills_the_tables_of_carbon_index() {
    let project = Outside::new("glue");
    sample::write(&project.path("")).unwrap();
    project.write(
        "decoders/dex/overrides.toml",
        "[instructions.swap]\nfields_added_from = 'fee_tier'",
    );
    stdout(project.carbon(&["parse", "-i", "sample_dex.json", "-o", "decoders/dex"]));
    project.depend_on(
        "carbon-core.path = '$/crates/core'
         carbon-file-datasource.path = '$/datasources/file-datasource'
         carbon-store.path = '$/crates/store'
         dex = { package = 'carbon-sample-dex-decoder', path = 'decoders/dex', features = ['graphql'] }
         tokio = { version = '1', features = ['rt-multi-thread'] }",
    );
    project.write(
        "src/main.rs",
        r#"#[tokio::main]
        async fn main() -> carbon_core::error::CarbonResult<()> {
            let store = carbon_store::SqlStore::new("typed.db");
            let _api = dex::graphql::router("typed.db", Default::default());
            carbon_core::pipeline::Pipeline::builder()
                .datasource(carbon_file_datasource::FileDatasource::new(["blocks"]))
                .instruction(dex::history::SampleDexDecoder, dex::postgres::processor(store.writer())?)
                .store(store)
                .build()?
                .run()
                .await
        }"#,
    );
    project.run("glue");
    stdout(project.carbon(&["index", "--idl", "sample_dex.json", "--source", "blocks"]));
    let typed = crate::dump(&project.path("typed.db"));
    assert_eq!(typed["sample_dex_event_trade"].len(), 12);
    assert_eq!(typed, crate::dump(&project.path("carbon.db")));
}
