//! Prints what Carbon 2.0.0's published decoders read from its published sources.
//!
//! Usage: `drop-in (crawler | messages | yellowstone) URL LAST_SLOT`. It starts at slot 1.

use std::{collections::HashMap, env, error::Error, fmt::Debug, sync::Arc};

use carbon_core::{
    datasource::{Datasource, DatasourceId, Update},
    error::CarbonResult,
    instruction::InstructionProcessorInputType,
    pipeline::Pipeline,
    processor::Processor,
};
use carbon_log_metrics::LogMetrics;
use carbon_rpc_block_crawler_datasource::RpcBlockCrawler;
use carbon_stream_message_datasource::{StreamMessageClient, UnifiedMessage};
use carbon_yellowstone_grpc_datasource::YellowstoneGrpcGeyserClient;
use drop_in::crawler;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;
use yellowstone_grpc_proto::geyser::{CommitmentLevel, SubscribeRequestFilterTransactions};

/// The published sources drop what does not fit.
const LOSSLESS_CHANNEL: usize = 1_000_000;

type Input<'a, T> = InstructionProcessorInputType<'a, T>;

struct Print(&'static str, u64);

impl<T: Debug + Sync> Processor<Input<'_, T>> for Print {
    async fn process(&mut self, input: &Input<'_, T>) -> CarbonResult<()> {
        let (Self(decoder, last_slot), call) = (self, input.metadata);
        let transaction = &call.transaction_metadata;
        // A stream has no end of its own.
        if transaction.slot > *last_slot {
            std::process::exit(0);
        }
        println!(
            "{decoder} {} {} {} {:?} {} {:?}",
            transaction.slot,
            transaction.signature,
            transaction.fee_payer,
            call.absolute_path,
            call.stack_height,
            input.decoded_instruction,
        );
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let [_, source, url, last_slot] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: drop-in SOURCE URL LAST_SLOT".into());
    };
    let last_slot = last_slot.parse()?;
    let builder = Pipeline::builder().channel_buffer_size(LOSSLESS_CHANNEL);
    let builder = match source.as_str() {
        "crawler" => builder.datasource(crawler(url, last_slot)),
        "messages" => builder.datasource(messages(crawler(url, last_slot)).await?),
        "yellowstone" => builder.datasource(yellowstone(url)),
        _ => return Err(format!("{source} is no source").into()),
    };
    let print = |decoder| Print(decoder, last_slot);
    let mut pipeline = builder
        .metrics(Arc::new(LogMetrics::new()))
        .instruction(
            carbon_address_lookup_table_decoder::AddressLookupTableDecoder,
            print("tables"),
        )
        .instruction(carbon_jupiter_swap_decoder::JupiterSwapDecoder, print("jupiter"))
        .instruction(carbon_meteora_damm_v2_decoder::MeteoraDammV2Decoder, print("damm"))
        .instruction(carbon_meteora_dlmm_decoder::MeteoraDlmmDecoder, print("dlmm"))
        .instruction(carbon_orca_whirlpool_decoder::OrcaWhirlpoolDecoder, print("whirlpool"))
        .instruction(carbon_phoenix_v1_decoder::PhoenixV1Decoder, print("phoenix"))
        .instruction(carbon_pump_fees_decoder::PumpFeesDecoder, print("fees"))
        .instruction(carbon_pumpfun_decoder::PumpfunDecoder, print("pumpfun"))
        .instruction(carbon_token_program_decoder::TokenProgramDecoder, print("token"))
        .build()?;
    Ok(pipeline.run().await?)
}

async fn messages(crawler: RpcBlockCrawler) -> Result<StreamMessageClient, Box<dyn Error>> {
    let (sender, mut updates) = mpsc::channel(LOSSLESS_CHANNEL);
    crawler.consume(DatasourceId::new_unique(), sender, CancellationToken::new()).await?;
    let (sender, messages) = mpsc::channel(LOSSLESS_CHANNEL);
    while let Some((update, _)) = updates.recv().await {
        if let Update::Transaction(transaction) = update {
            sender.send(UnifiedMessage::Transaction(transaction)).await?;
        }
    }
    Ok(StreamMessageClient::new(messages))
}

fn yellowstone(url: &str) -> YellowstoneGrpcGeyserClient {
    let filter = SubscribeRequestFilterTransactions { failed: Some(false), ..Default::default() };
    YellowstoneGrpcGeyserClient::new(
        url.into(),
        env::var("GRPC_TOKEN").ok(),
        Some(CommitmentLevel::Confirmed),
        HashMap::new(),
        [("all".into(), filter)].into(),
        Default::default(),
        Default::default(),
        None,
        None,
    )
}
