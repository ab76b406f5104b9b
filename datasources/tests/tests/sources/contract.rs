//! The one suite, run by every source. Carbon's types run it with their default settings.

use std::{fs, sync::Mutex};

use carbon_core::follow::Follow;
use carbon_file_datasource::FileDatasource;
use carbon_helius_atlas_ws_datasource::{self as atlas, AtlasStream};
use carbon_helius_gpa_v2_datasource::{HeliusGpaV2Config, HeliusGpaV2Datasource};
use carbon_helius_gtfa_datasource::{
    HeliusGtfaConfig, HeliusGtfaDatasource, HeliusHistory, SortOrder,
};
use carbon_helius_laserstream_datasource::{LaserStreamClientConfig, LaserStreamGeyserClient};
use carbon_jito_shredstream_grpc_datasource::JitoShredstreamGrpcClient;
use carbon_rpc::{AddressHistory, RpcBlocks};
use carbon_rpc_block_crawler_datasource::RpcBlockCrawler;
use carbon_rpc_block_subscribe_datasource::{self as block_subscribe, RpcBlockSubscribe};
use carbon_rpc_gpa_datasource::GpaDatasource;
use carbon_rpc_program_subscribe_datasource::{self as program_subscribe, RpcProgramSubscribe};
use carbon_rpc_transaction_crawler_datasource::{
    ConnectionConfig, Filters, RpcTransactionCrawler, TransactionCrawl,
};
use carbon_stream_message_datasource::{StreamMessageClient, UnifiedMessage};
use carbon_test_utils::{Contract, MockNode, Quirk, transaction_json};
use carbon_yellowstone_grpc_datasource::{
    BlockFilters, GeyserBlocks, GeyserUpdates, YellowstoneGrpcGeyserClient,
};
use solana_rpc_client_types::config::RpcBlockSubscribeFilter;
use solana_transaction_status::UiTransactionEncoding::Base64;
use tokio::sync::mpsc;

use crate::{PROGRAM, geyser, providers::atlas_transactions, rpc, websocket};

const FIRST: u64 = *Contract::SLOTS.start();
const LAST: u64 = *Contract::SLOTS.end();

#[tokio::test]
async fn files() {
    let folders = Mutex::new(Vec::new());
    let make = |node: &MockNode| {
        let lines: Vec<_> =
            node.transactions().iter().map(|it| transaction_json(it, Base64).to_string()).collect();
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("all.jsonl"), lines.join("\n")).unwrap();
        let source = FileDatasource::new([folder.path()]);
        folders.lock().unwrap().push(folder);
        source
    };
    Contract::transactions().offline().check(make).await;
}

#[tokio::test]
async fn stream_message() {
    let make = |node: &MockNode| {
        let (sender, receiver) = mpsc::channel(1_000);
        for update in node.transactions() {
            sender.try_send(UnifiedMessage::Transaction(update.into())).unwrap();
        }
        StreamMessageClient::new(receiver)
    };
    Contract::transactions().offline().check(make).await;
}

#[tokio::test]
async fn rpc_blocks() {
    Contract::transactions()
        .check(|node| RpcBlocks::new(rpc(node)).from_slot(FIRST).to_slot(LAST))
        .await;
}

#[tokio::test]
async fn block_crawler() {
    let make = |node: &MockNode| {
        RpcBlockCrawler::new(node.url(), FIRST, Some(LAST), None, Default::default(), None, None)
    };
    Contract::transactions().check(make).await;
}

#[tokio::test]
async fn address_history() {
    Contract::transactions()
        .check(|node| AddressHistory::new(rpc(node), [PROGRAM]).to_slot(LAST))
        .await;
}

#[tokio::test]
async fn transaction_crawler() {
    let make = |node: &MockNode| {
        let (config, filters) = (ConnectionConfig::default(), Filters::new(None, None, None));
        RpcTransactionCrawler::new(node.url(), PROGRAM, config, filters, None)
    };
    Contract::transactions().newest_first().endless().check(make).await;
}

#[tokio::test]
async fn transaction_crawler_oldest_first() {
    let make =
        |node: &MockNode| TransactionCrawl::new(rpc(node), PROGRAM).page_size(7).oldest_first();
    Contract::transactions().endless().check(make).await;
}

#[tokio::test]
async fn gpa() {
    Contract::accounts().check(|node| GpaDatasource::new(node.url(), PROGRAM)).await;
}

#[tokio::test]
async fn block_subscribe() {
    let mentions = RpcBlockSubscribeFilter::MentionsAccountOrProgram(PROGRAM.to_string());
    for filter in [RpcBlockSubscribeFilter::All, mentions] {
        let filters = block_subscribe::Filters::new(filter, None);
        let make = |node: &MockNode| RpcBlockSubscribe::new(node.ws_url(), filters.clone());
        Contract::transactions().live("blockSubscribe").check(make).await;
    }
}

#[tokio::test]
async fn program_subscribe() {
    let make = |node: &MockNode| {
        RpcProgramSubscribe::new(node.ws_url(), program_subscribe::Filters::new(PROGRAM, None))
    };
    Contract::accounts().live("programSubscribe").check(make).await;
}

#[tokio::test]
async fn yellowstone() {
    let client = |node: &MockNode| {
        let (token, none) = (Some(MockNode::KEY.into()), BlockFilters::default());
        YellowstoneGrpcGeyserClient::new(
            node.grpc_url(),
            token,
            None,
            [].into(),
            [].into(),
            none,
            Default::default(),
            None,
            None,
        )
    };
    let transactions = |node: &MockNode| YellowstoneGrpcGeyserClient {
        transaction_filters: [("all".into(), Default::default())].into(),
        ..client(node)
    };
    let blocks = |node: &MockNode| {
        let block_filters = BlockFilters {
            filters: [("all".into(), Default::default())].into(),
            failed_transactions: None,
        };
        YellowstoneGrpcGeyserClient { block_filters, ..client(node) }
    };
    let live = Contract::transactions().live("geyserSubscribe");
    let accounts = Contract::accounts().live("geyserSubscribe");
    tokio::join!(
        live.check(transactions),
        live.check(blocks),
        accounts.check(|node| GeyserUpdates::new(geyser(node)).accounts_of([PROGRAM]))
    );
}

#[tokio::test]
async fn yellowstone_blocks() {
    Contract::transactions()
        .endless()
        .check(|node| GeyserBlocks::new(geyser(node)).from_slot(FIRST))
        .await;
}

#[tokio::test]
async fn follow() {
    let make = |node: &MockNode| {
        Follow::new(
            RpcBlocks::new(rpc(node)).from_slot(FIRST),
            GeyserBlocks::new(geyser(node)).finalized(),
        )
    };
    Contract::transactions().endless().check(make).await;
}

#[tokio::test]
async fn laserstream() {
    let make = |node: &MockNode| {
        let (token, all) =
            (Some(MockNode::KEY.into()), [("all".into(), Default::default())].into());
        let config = LaserStreamClientConfig {
            from_slot: Some(FIRST),
            replay_enabled: false,
            ..Default::default()
        };
        LaserStreamGeyserClient::new(
            node.grpc_url(),
            token,
            None,
            [].into(),
            all,
            Default::default(),
            config,
        )
    };
    Contract::transactions().endless().check(make).await;
}

#[tokio::test]
async fn gtfa() {
    let contract = Contract::transactions();
    contract.check(|node| HeliusGtfaDatasource::new(node.url(), PROGRAM)).await;
    contract.check(|node| HeliusHistory::new(rpc(node), PROGRAM).to_slot(LAST)).await;
    let backwards = HeliusGtfaConfig::new(Some(SortOrder::Desc), Some(7), None, None, None);
    contract
        .newest_first()
        .check(|node| HeliusGtfaDatasource::new_with_config(node.url(), PROGRAM, backwards.clone()))
        .await;
}

#[tokio::test]
async fn gpa_v2() {
    let config = HeliusGpaV2Config::new(None, None, Some(7));
    Contract::accounts()
        .check(|node| HeliusGpaV2Datasource::new_with_config(node.url(), PROGRAM, config.clone()))
        .await;
}

#[tokio::test]
async fn atlas() {
    let make = |node: &MockNode| AtlasStream::new(websocket(node), atlas_transactions());
    Contract::transactions().live("transactionSubscribe").check(make).await;
    let filters =
        atlas::Filters::new((1..=40).map(|number| [number; 32].into()).collect(), None).unwrap();
    Contract::accounts()
        .live_after("accountSubscribe", 41)
        .check(|node| AtlasStream::new(websocket(node), filters.clone()))
        .await;
}

#[tokio::test]
async fn jito() {
    Contract::transactions()
        .live("shredSubscribe")
        .unexecuted()
        .check(|node| JitoShredstreamGrpcClient::new(node.grpc_url()))
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn rpc_sources_against_the_habits_of_real_nodes() {
    for quirks in [Quirk::OLD_FAITHFUL, Quirk::ARCHIVE] {
        let contract = Contract::transactions().with_quirks(quirks);
        let endless = contract.clone().endless();
        tokio::join!(
            contract.check(|node| RpcBlocks::new(rpc(node)).from_slot(FIRST).to_slot(LAST)),
            contract.check(|node| AddressHistory::new(rpc(node), [PROGRAM]).to_slot(LAST)),
            contract.check(|node| HeliusHistory::new(rpc(node), PROGRAM).to_slot(LAST)),
            endless.check(|node| TransactionCrawl::new(rpc(node), PROGRAM)
                .page_size(7)
                .oldest_first()),
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn yellowstone_sources_against_the_habits_of_real_servers() {
    let others = [&[Quirk::NoBlocksFilter, Quirk::EarlyHeaders][..], &[Quirk::EqualIndexes]];
    for quirks in [Quirk::RICHAT, Quirk::OLD_YELLOWSTONE].into_iter().chain(others) {
        let contract = Contract::transactions().with_quirks(quirks).endless();
        contract.check(|node| GeyserBlocks::new(geyser(node)).from_slot(FIRST)).await;
    }
    for quirks in [Quirk::RICHAT, Quirk::OLD_YELLOWSTONE] {
        let contract = Contract::transactions().with_quirks(quirks).live("geyserSubscribe");
        let updates = |node: &MockNode| GeyserUpdates::new(geyser(node));
        let blocks = BlockFilters {
            filters: [("all".into(), Default::default())].into(),
            failed_transactions: None,
        };
        contract.check(|node| updates(node).transactions_of([PROGRAM])).await;
        contract.check(|node| updates(node).block_filters(blocks.clone())).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn follow_against_a_stream_that_cannot_be_used_as_it_is() {
    for quirks in [&[Quirk::UnservedReplay][..], &[Quirk::NoHeaders], Quirk::RICHAT] {
        let make = |node: &MockNode| {
            let live = GeyserBlocks::new(geyser(node)).finalized().from_slot(FIRST);
            Follow::new(RpcBlocks::new(rpc(node)).from_slot(FIRST), live)
        };
        Contract::transactions().with_quirks(quirks).endless().check(make).await;
    }
}
