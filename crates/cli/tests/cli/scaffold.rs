//! Projects from `carbon scaffold`, and the crates in the manual, built and run.

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::LazyLock,
};

use carbon_test_utils::{MockNode, key, sample};
use solana_account::Account;

use crate::{
    Project, REPOSITORY, Running,
    manual::{
        page::{Page, Step},
        stand_ins::StandIns,
    },
    outside::Outside,
    runs::{contents, eventually, idl_with_pools, index, swaps},
    stdout,
};

const PROJECTS: [(&str, &str); 7] = [
    ("crawler", ""),
    ("websocket", "-s rpc-block-subscribe -m prometheus"),
    ("yellowstone", "-s yellowstone-grpc --with-graphql false"),
    ("laserstream", "-s helius-laserstream --version-name v2"),
    ("address", "-s rpc-transaction-crawler --idl sample_dex.json"),
    ("accounts", "-s rpc-program-subscribe"),
    ("bare", "--with-postgres false --with-graphql false"),
];

/// Makes them members of one workspace, so that one build serves all.
fn scaffold_all(workspace: &Outside) {
    let mut members = vec!["my-datasource".to_owned(), "pump-trades".to_owned()];
    for (name, flags) in PROJECTS {
        let line = format!("scaffold -n {name} -d {name} --idl sample_dex.json {flags}");
        stdout(workspace.carbon(&line.split_whitespace().collect::<Vec<_>>()));
        fs::rename(
            workspace.path(&format!("{name}/Cargo.toml")),
            workspace.path(&format!("{name}.toml")),
        )
        .unwrap();
        members.extend(["decoder", "indexer"].map(|part| format!("{name}/{part}")));
    }
    let root = fs::read_to_string(workspace.path("crawler.toml")).unwrap();
    let mut root: toml::Table = root.parse().unwrap();
    root["workspace"]["members"] = members.clone().into();
    root["workspace"]["default-members"] = members.into();
    workspace.write("Cargo.toml", format!("{root}\n[profile.dev]\ndebug = false\n"));
}

/// Saves the files that a page of the manual tells its reader to.
fn save_files_of(page: &str, workspace: &Outside) {
    let repository = Path::new(REPOSITORY).canonicalize().unwrap();
    for step in Page::read(page).steps {
        if let Step::Save { file, contents } = step {
            workspace.write(&file, contents.replace("../carbon", repository.to_str().unwrap()));
        }
    }
}

/// Every project, built.
static WORKSPACE: LazyLock<Outside> = LazyLock::new(|| {
    let workspace = Outside::new("scaffolds").linted();
    workspace.write("sample_dex.json", idl_with_pools("fee"));
    scaffold_all(&workspace);
    save_files_of("docs/custom-datasources.md", &workspace);
    save_files_of("docs/rust.md", &workspace);
    let (_, messages) = workspace.cargo(&["build", "--bins", "--test", "contract"]);
    assert!(!messages.contains("warning"), "{messages}");
    workspace
});

/// Starts an indexer with the settings of its `.env.example`, but on `node`.
fn start(workspace: &Outside, name: &str, node: &MockNode) -> Running {
    let example = dotenvy::from_path_iter(workspace.path(&format!("{name}/.env.example"))).unwrap();
    let line = |(key, value): (String, String)| {
        let value = match key.as_str() {
            "RPC_URL" => node.url(),
            "WEBSOCKET_URL" => node.ws_url(),
            "GRPC_URL" => node.grpc_url(),
            "GRPC_TOKEN" => MockNode::KEY.into(),
            "FIRST_SLOT" => "1".into(),
            "METRICS_ADDR" | "GRAPHQL_ADDR" => "127.0.0.1:0".into(),
            _ => value,
        };
        format!("{key}={value}\n")
    };
    workspace
        .write(&format!("{name}/.env"), example.map(Result::unwrap).map(line).collect::<String>());
    let log = fs::File::create(workspace.path(&format!("{name}/log"))).unwrap();
    let mut command = Command::new(Outside::binary(&format!("{name}-indexer")));
    command.current_dir(workspace.path(name)).env_clear().stdout(Stdio::null()).stderr(log);
    Running(command.spawn().unwrap())
}

#[test]
fn the_guides_datasource_keeps_the_contract() {
    let (report, _) = WORKSPACE.cargo(&["test", "--test", "contract"]);
    assert!(report.contains("1 passed"), "{report}");
}

#[test]
#[ignore = "needs the real data"]
fn the_manuals_first_program_prints_what_its_page_shows() {
    let page = Page::read("docs/rust.md");
    let run = page.examples().find(|it| it.code.contains("cargo run")).unwrap();
    let stand_ins = StandIns::start(&page.text, &WORKSPACE.path(""));
    let mut program = Command::new(Outside::binary("pump-trades"));
    let printed = stdout(program.envs(stand_ins.variables.clone()).output().unwrap());
    assert!(run.output.as_ref().unwrap().matches(&printed), "{printed}");
}

#[test]
fn every_scaffold_indexes_a_node() {
    let workspace = &*WORKSPACE;
    let node = MockNode::start();
    (1..=3).for_each(|slot| node.produce(slot, swaps(slot, slot * 100)));
    node.set_account(
        key("pool"),
        Account { lamports: 1, data: vec![1, 30], owner: sample::DEX, ..Account::default() },
    );
    let line = index(&node, "expected.db", "--from-slot 1 --to-slot 3");
    stdout(workspace.carbon(&line.split(' ').collect::<Vec<_>>()));
    let tables = |name: &str| contents(workspace.path(name).to_str().unwrap());
    let expected = tables("expected.db");
    assert_eq!(expected["sample_dex_ix_swap"].len(), 3);

    for (name, _) in PROJECTS {
        println!("{name}");
        let stored = || tables(&format!("{name}/carbon.db"));
        let log = || fs::read_to_string(workspace.path(&format!("{name}/log"))).unwrap();
        eventually(&mut start(workspace, name, &node), || match name {
            "accounts" => {
                log().contains("fee: 30")
                    && stored().get("sample_dex_account_pool").is_some_and(|it| it.len() == 1)
            }
            _ => log().contains("amount_in: 300") && (name == "bare" || stored() == expected),
        });
        assert!(!log().contains(MockNode::KEY));
    }
}

#[test]
fn scaffold_takes_carbon_by_path_or_url_and_overwrites_only_by_force() {
    let (project, scaffold) = (Project::new(), "scaffold --idl sample_dex.json -o out");
    project.refuses(&format!("{scaffold} -n ../up"), &["cannot name a project"]);
    project.refuses(&format!("{scaffold} -n dex --carbon blocks"), &["not a checkout"]);
    project.refuses(
        &format!("{scaffold} -n dex --carbon https://me:SECRET@127.0.0.1/c"),
        &["a login"],
    );
    project.refuses(&format!("{scaffold} -n dex -s rpc-program-subscribe"), &["no accounts"]);
    assert!(!project.path("out").exists());

    project.write("out/dex/.env", "mine");
    project.refuses(&format!("{scaffold} -n dex"), &["not empty", "--force"]);
    project
        .ok(&format!("{scaffold} -n dex --force --carbon file:///carbon.git -s yellowstone-grpc"));
    let read = |name: &str| fs::read_to_string(project.path(&format!("out/dex/{name}"))).unwrap();
    assert_eq!(read(".env"), "mine");
    let manifests =
        ["", "indexer/", "decoder/"].map(|it| read(&format!("{it}Cargo.toml"))).concat();
    let ours: Vec<_> = manifests.lines().filter(|line| line.starts_with("carbon-")).collect();
    let is_pinned = |line: &&str| {
        line.contains("git = \"file:///carbon.git\"") || line.contains("workspace = true")
    };
    assert!(ours.len() > 8 && ours.iter().all(is_pinned), "{manifests}");

    let (readme, before) = (read("README.md"), read("decoder/Cargo.toml"));
    let line = readme.lines().find_map(|line| line.strip_prefix("carbon parse ")).unwrap();
    let line = line.replace("OLD", "../../sample_dex").replace("NEW", "../../sample_dex");
    let mut parse = project.command(["parse"]);
    stdout(parse.args(line.split(' ')).current_dir(project.path("out/dex")).output().unwrap());
    assert_eq!(read("decoder/Cargo.toml"), before);
}
