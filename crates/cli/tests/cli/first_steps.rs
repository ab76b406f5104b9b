//! `init`, `--help`, completions, and what a user of one source has to compile.

use std::{fs, process::Command};

use crate::{Project, REPOSITORY, stdout};

#[test]
fn init_writes_a_config_that_index_runs_and_keeps_one_that_is_there() {
    let project = Project::new();
    fs::rename(project.path("sample_dex.json"), project.path("$my\"dex.json")).unwrap();
    project.write("carbon.toml", "# mine");
    project.refuses("init $my\"dex.json", &["carbon.toml exists", "--force"]);
    project.refuses("init absent.json --force", &["absent.json"]);
    assert_eq!(fs::read_to_string(project.path("carbon.toml")).unwrap(), "# mine");

    project.ok("init $my\"dex.json --force");
    let without = project.command(["index"]).env_remove("RPC_URL").output().unwrap();
    assert!(String::from_utf8_lossy(&without.stderr).contains("RPC_URL is not set"));
    // Neither of these needs the variable.
    project.ok("index --source blocks --to-slot 100");
    project.ok("redecode");

    project.ok("init --idl $my\"dex.json --source ${LEDGER} --db dex.db --force");
    project.ok("index");
    assert_eq!(project.status()["tables"]["sample_dex_ix_swap"]["rows"], 6);
}

/// The command lines below `command`, itself included, each with its help.
fn helps(project: &Project, command: &str) -> Vec<(String, String)> {
    let help = project.ok(format!("{command} --help").trim_start());
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    let below: Vec<_> =
        names.flat_map(|name| helps(project, &format!("{command} {name}"))).collect();
    [(format!("carbon{command}"), help)].into_iter().chain(below).collect()
}

#[test]
fn every_command_has_an_example_a_line_in_the_manual_and_completions() {
    let project = Project::new();
    let (helps, script) = (helps(&project, ""), project.ok("completions bash"));
    let manual = fs::read_to_string(format!("{REPOSITORY}/docs/cli.md")).unwrap();
    assert!(helps.len() > 12);
    for (command, help) in helps {
        let examples = help.split_once("\nExample").unwrap_or_default().1;
        assert!(examples.contains(&command), "{command}");
        assert!(manual.contains(&command), "{command}");
        assert!(script.contains(command.rsplit(' ').next().unwrap()), "{command}");
    }
    project.write("carbon.bash", script);
    stdout(Command::new("bash").arg("-n").arg(project.path("carbon.bash")).output().unwrap());
}

#[test]
fn core_and_an_rpc_source_pull_no_database_grpc_or_generator() {
    let heavy = [
        "rusqlite",
        "tokio-postgres",
        "tonic",
        "prost",
        "async-nats",
        "carbon-codegen",
        "parquet",
        "object_store",
        "clickhouse",
        "carbon-bulk",
        "carbon-webhook-sink",
    ];
    let only_by_a_feature = ["sqlx", "juniper", "solana-rpc-client"];
    let pulled = |package: &str| {
        let mut tree = Command::new(env!("CARGO"));
        tree.current_dir(REPOSITORY).args(["tree", "--frozen", "-e", "no-dev", "--prefix", "none"]);
        let tree = stdout(tree.args(["-p", package]).output().unwrap());
        let names = heavy.into_iter().chain(only_by_a_feature);
        names.filter(|name| tree.contains(&format!("\n{name} v"))).collect::<Vec<_>>()
    };
    assert_eq!(pulled("carbon-cli"), heavy);
    for source in
        ["block-crawler", "block-subscribe", "gpa", "program-subscribe", "transaction-crawler"]
    {
        assert_eq!(pulled(&format!("carbon-rpc-{source}-datasource")), [""; 0], "{source}");
    }
}

#[test]
fn a_run_says_when_a_config_or_a_program_narrows_its_datasets() {
    let project = Project::new();
    let log_of = |flags: &str| {
        let args = format!("index --dataset transactions --source blocks {flags}");
        let output = project.command(args.split_whitespace()).output().unwrap();
        assert!(output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert_eq!(log_of(""), "");

    project.ok("init sample_dex.json");
    let log = log_of("");
    assert!(log.contains("./carbon.toml") && log.contains("--all-transactions"), "{log}");
    assert_eq!(log_of("--idl sample_dex.json --all-transactions"), "");
}
