//! `carbon dev`, in an Anchor workspace whose one program is the System program.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use carbon_test_utils::key;
use serde_json::{Value, json};
use solana_signer::Signer;
use solana_system_interface::{instruction::transfer, program::ID as SYSTEM};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

use super::surfnet::Surfnet;
use crate::{Project, server::Server};

const IDL: &str = "target/idl/bank.json";

/// One port for every node, since each Surfnet picks its own.
struct FixedPort {
    port: u16,
    node: Arc<Mutex<String>>,
    _task: JoinSet<()>,
}

impl FixedPort {
    async fn open() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let node = Arc::<Mutex<String>>::default();
        let target = Arc::clone(&node);
        let mut task = JoinSet::new();
        task.spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let address = target.lock().unwrap().clone();
                tokio::spawn(async move {
                    copy_bidirectional(&mut client, &mut TcpStream::connect(address).await?).await
                });
            }
        });
        Self { port, node, _task: task }
    }

    fn start_a_node(&self) -> Surfnet {
        let node = Surfnet::start();
        *self.node.lock().unwrap() = node.url.replace("http://", "");
        node
    }
}

fn workspace(port: u16) -> Project {
    let project = Project::new();
    let manifest =
        format!("[programs.localnet]\nbank = \"{SYSTEM}\"\n[test.validator]\nrpc_port = {port}\n");
    project.write("Anchor.toml", manifest);
    project
}

fn idl(name_of_the_amount: &str) -> String {
    let pay = json!({
        "name": "pay",
        "discriminator": [2, 0, 0, 0],
        "accounts": [{ "name": "sender" }, { "name": "receiver" }],
        "args": [{ "name": name_of_the_amount, "type": "u64" }],
    });
    let metadata = json!({ "name": "bank", "spec": "0.1.0" });
    json!({ "address": SYSTEM.to_string(), "metadata": metadata, "instructions": [pay] })
        .to_string()
}

async fn pay(node: &Surfnet, lamports: u64) {
    node.send(&[transfer(&node.payer.pubkey(), &key("shop"), lamports)], None).await;
}

async fn has_payments(server: &Server, column: &str, expected: &[u64]) {
    let to_the_shop = format!(r#"where: {{ receiver: {{ eq: "{}" }} }}"#, key("shop"));
    let query = format!(
        r#"{{ it: bank_ix_pay({to_the_shop}, orderBy: "{column}") {{ rows {{ paid: {column} }} }} }}"#
    );
    let rows: Value = expected.iter().map(|it| json!({ "paid": it.to_string() })).collect();
    server.comes_to(&query, json!({ "it": { "rows": rows } })).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Surfpool"]
async fn it_goes_through_a_changed_idl_and_a_restarted_node() {
    let port = FixedPort::open().await;
    let project = workspace(port.port);
    let server = Server::run(&project, "dev");
    server.says("no node answers");
    let node = port.start_a_node();
    server.says("run `anchor build`");

    pay(&node, 1_000_000).await;
    project.write(IDL, idl("lamports"));
    pay(&node, 2_000_000).await;
    has_payments(&server, "lamports", &[1_000_000, 2_000_000]).await;

    project.write(IDL, idl("amount"));
    server.says("An IDL or the config has changed");
    has_payments(&server, "amount", &[1_000_000, 2_000_000]).await;

    drop(node);
    let node = port.start_a_node();
    server.says("The node has stopped or restarted");
    pay(&node, 3_000_000).await;
    has_payments(&server, "amount", &[3_000_000]).await;
    assert!(server.page(&format!("?address={}", key("shop"))).await.contains("0.003"));
}

#[tokio::test]
async fn it_touches_no_database_that_it_did_not_make() {
    let port = FixedPort::open().await;
    let project = workspace(port.port);
    project.write("carbon.toml", "db = 'carbon.db'");
    drop(Server::run(&project, "dev"));
    assert!(!project.path("carbon.db").exists());

    let own = project.path("target/carbon/dev.db");
    project.ok("index --idl sample_dex.json --source blocks");
    for leftover in ["dev.db-wal", "dev.db-shm"] {
        fs::remove_file(own.with_file_name(leftover)).ok();
    }
    fs::copy(project.path("carbon.db"), &own).unwrap();
    project.refuses("dev --listen 127.0.0.1:0", &["was not made by `carbon dev`"]);
    assert!(fs::read(own).unwrap() == fs::read(project.path("carbon.db")).unwrap());
}
