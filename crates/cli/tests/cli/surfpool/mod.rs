//! Real token transfers on a real node.

mod dev;
mod surfnet;
mod transfers;

use std::{collections::BTreeMap, time::Duration};

use carbon_core::datasource::{Datasource, DatasourceId, Update};
use carbon_rpc_gpa_datasource::GpaDatasource;
use carbon_rpc_program_subscribe_datasource::{Filters, RpcProgramSubscribe};
use serde_json::json;
use solana_commitment_config::CommitmentConfig;
use solana_pubkey::Pubkey;
use solana_rpc_client_types::{config::RpcProgramAccountsConfig, filter::RpcFilterType};
use solana_signer::Signer;
use spl_token_interface::{ID as TOKEN, instruction as token};
use tokio::{sync::mpsc, time::sleep};
use tokio_util::sync::CancellationToken;

use self::surfnet::Surfnet;
use crate::Project;

const TOKEN_ACCOUNT_BYTES: u64 = 165;

fn start(source: impl Datasource + 'static) -> mpsc::Receiver<(Update, DatasourceId)> {
    let (sender, receiver) = mpsc::channel(100);
    let (id, token) = (DatasourceId::new_unique(), CancellationToken::new());
    tokio::spawn(async move { source.consume(id, sender, token).await.unwrap() });
    receiver
}

async fn next_balance(
    updates: &mut mpsc::Receiver<(Update, DatasourceId)>,
) -> Option<(Pubkey, u64)> {
    let next = tokio::time::timeout(Duration::from_secs(60), updates.recv()).await.unwrap()?;
    let Update::Account(update) = next.0 else { panic!("{next:?}") };
    Some((update.pubkey, u64::from_le_bytes(update.account.data[64..72].try_into().unwrap())))
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs Surfpool"]
async fn every_way_of_reading_a_real_node_gives_exactly_the_transfers_sent() {
    let node = Surfnet::start();
    let owner = node.payer.pubkey();
    let (_, first_slot) =
        node.send(&[solana_system_interface::instruction::transfer(&owner, &owner, 1)], None).await;
    let mint =
        node.create(82, |it| token::initialize_mint2(&TOKEN, it, &owner, None, 0).unwrap()).await;
    let open = |it: &Pubkey| token::initialize_account3(&TOKEN, it, &mint, &owner).unwrap();
    let (from, to) = (
        node.create(TOKEN_ACCOUNT_BYTES, open).await,
        node.create(TOKEN_ACCOUNT_BYTES, open).await,
    );

    let filters = Some(vec![RpcFilterType::DataSize(TOKEN_ACCOUNT_BYTES)]);
    let mut config = RpcProgramAccountsConfig { filters, ..Default::default() };
    config.account_config.commitment = Some(CommitmentConfig::confirmed());
    let mut live = start(RpcProgramSubscribe::new(
        node.ws_url.clone(),
        Filters::new(TOKEN, Some(config.clone())),
    ));
    // Minting until it shows proves that the subscription is live.
    let mut supply = 0;
    for amount in 1_000.. {
        node.send(&[token::mint_to(&TOKEN, &mint, &from, &owner, &[], amount).unwrap()], None)
            .await;
        supply += amount;
        sleep(Duration::from_millis(200)).await;
        if !live.is_empty() {
            break;
        }
        assert!(amount < 1_100, "the subscription never came up");
    }
    while next_balance(&mut live).await != Some((from, supply)) {}

    let (mut sent, mut moved, mut last_slot) = (Vec::new(), 0, 0);
    // The third is more than the balance, and fails.
    for amount in [1, 20, u64::MAX, 300] {
        let transfer = token::transfer(&TOKEN, &from, &to, &owner, &[], amount).unwrap();
        let (signature, slot) = node.send(&[transfer], None).await;
        last_slot = slot;
        if amount < supply {
            sent.push((signature, amount));
            moved += amount;
            let seen =
                [next_balance(&mut live).await.unwrap(), next_balance(&mut live).await.unwrap()];
            assert_eq!(BTreeMap::from(seen), BTreeMap::from([(from, supply - moved), (to, moved)]));
        }
    }

    let (mut snapshot, mut balances) =
        (start(GpaDatasource::new_with_config(node.url.clone(), TOKEN, config)), Vec::new());
    while let Some(balance) = next_balance(&mut snapshot).await {
        balances.push(balance);
    }
    balances.sort_by_key(|it| it.1);
    assert_eq!(balances, [(to, 321), (from, supply - 321)]);

    let project = Project::new();
    let transfer = json!({
        "name": "transfer",
        "discriminator": [3],
        "accounts": [{ "name": "source" }, { "name": "destination" }, { "name": "authority" }],
        "args": [{ "name": "amount", "type": "u64" }],
    });
    let metadata = json!({ "name": "token", "spec": "0.1.0" });
    let idl =
        json!({ "address": TOKEN.to_string(), "metadata": metadata, "instructions": [transfer] });
    project.write("token.json", idl.to_string());
    let index = format!(
        "index --idl token.json --source {} --from-slot {first_slot} --to-slot {last_slot}",
        node.url
    );
    let refused = project.command(index.split(' ')).output().unwrap();
    let message = String::from_utf8_lossy(&refused.stderr);
    assert!(!refused.status.success() && message.contains("--trust-node"), "{message}");
    for (flag, db) in [("--trust-node", "blocks.db"), ("--by-address", "address.db")] {
        project.ok(&format!("{index} {flag} --db {db}"));
        let db = rusqlite::Connection::open(project.path(db)).unwrap();
        let mut query = db
            .prepare("SELECT signature, amount FROM token_ix_transfer ORDER BY slot, amount")
            .unwrap();
        let rows = query.query_map([], |row| <(String, u64)>::try_from(row)).unwrap();
        assert_eq!(rows.map(Result::unwrap).collect::<Vec<_>>(), sent, "{flag}");
    }
    assert!(live.is_empty());
}
