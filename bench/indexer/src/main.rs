//! One program for both sides of the comparison. It uses only the API of Carbon 2.0.0.
//!
//! `indexer WORK URL FIRST_SLOT LAST_SLOT` prints one line of JSON.

use std::{
    collections::HashMap,
    env,
    error::Error,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use async_trait::async_trait;
use carbon_core::{
    datasource::{BlockDetails, Datasource, DatasourceId, Update, UpdateType},
    error::CarbonResult,
    instruction::InstructionProcessorInputType,
    pipeline::{Pipeline, PipelineBuilder},
    processor::Processor,
};
use carbon_jupiter_swap_decoder as jupiter;
use carbon_meteora_dlmm_decoder as dlmm;
use carbon_orca_whirlpool_decoder as whirlpool;
use carbon_pumpfun_decoder as pumpfun;
use carbon_rpc_block_crawler_datasource::{RpcBlockConfig, RpcBlockCrawler};
use carbon_token_program_decoder as token;
use carbon_yellowstone_grpc_datasource::YellowstoneGrpcGeyserClient;
use cpu_time::ProcessTime;
use serde_json::json;
use solana_transaction_status::UiTransactionEncoding;
use tokio::sync::mpsc::{self, Sender};
use tokio_util::sync::CancellationToken;
use yellowstone_grpc_proto::geyser::{CommitmentLevel, SubscribeRequestFilterTransactions};

/// Carbon 2.0.0's sources drop what does not fit.
const LOSSLESS_CHANNEL: usize = 10_000_000;
const LATENCY_SAMPLES: usize = 2_000;

static DECODED: [AtomicU64; 5] = [const { AtomicU64::new(0) }; 5];

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

#[tokio::main]
async fn main() -> Outcome {
    let [_, work, url, first, last] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: indexer WORK URL FIRST_SLOT LAST_SLOT".into());
    };
    let last_slot = last.parse()?;
    let crawler = crawler(url, first.parse()?, last_slot);
    let lossless = Pipeline::builder().channel_buffer_size(LOSSLESS_CHANNEL);
    match work.as_str() {
        "crawl-one" => run(one_decoder(lossless.datasource(crawler), last_slot)).await?,
        "crawl-five" => run(five_decoders(lossless.datasource(crawler), last_slot)).await?,
        "stream" => {
            let programs = [
                dlmm::PROGRAM_ID,
                whirlpool::PROGRAM_ID,
                jupiter::PROGRAM_ID,
                pumpfun::PROGRAM_ID,
                token::PROGRAM_ID,
            ];
            run(five_decoders(lossless.datasource(geyser(url, &programs)), last_slot)).await?;
        }
        "stream-token" => {
            let source = geyser(url, &[token::PROGRAM_ID]);
            run(token_decoder(lossless.datasource(source), last_slot)).await?;
        }
        "pipeline" => {
            let held = Held(Mutex::new(fetch(crawler).await?));
            return timed(run(five_decoders(Pipeline::builder().datasource(held), last_slot)))
                .await;
        }
        "free" => {
            let updates = fetch(crawler).await?;
            return timed(async {
                drop(updates);
                Ok(())
            })
            .await;
        }
        "latency" => return latency().await,
        _ => return Err(format!("{work} is no kind of work").into()),
    }
    println!("{}", json!({ "decoded": decoded() }));
    Ok(())
}

async fn run(builder: PipelineBuilder) -> Outcome {
    Ok(builder.build()?.run().await?)
}

/// Reports the time of `work` alone, without that of fetching its input.
async fn timed(work: impl Future<Output = Outcome>) -> Outcome {
    let (cpu, wall) = (ProcessTime::now(), Instant::now());
    work.await?;
    let (cpu, wall) = (cpu.elapsed().as_secs_f64(), wall.elapsed().as_secs_f64());
    println!("{}", json!({ "decoded": decoded(), "cpu": cpu, "wall": wall }));
    Ok(())
}

fn decoded() -> [u64; 5] {
    DECODED.each_ref().map(|count| count.load(Relaxed))
}

fn one_decoder(builder: PipelineBuilder, last_slot: u64) -> PipelineBuilder {
    builder.instruction(dlmm::MeteoraDlmmDecoder, Count { decoder: 0, last_slot })
}

fn five_decoders(builder: PipelineBuilder, last_slot: u64) -> PipelineBuilder {
    let builder = one_decoder(builder, last_slot)
        .instruction(whirlpool::OrcaWhirlpoolDecoder, Count { decoder: 1, last_slot })
        .instruction(jupiter::JupiterSwapDecoder, Count { decoder: 2, last_slot })
        .instruction(pumpfun::PumpfunDecoder, Count { decoder: 3, last_slot });
    token_decoder(builder, last_slot)
}

fn token_decoder(builder: PipelineBuilder, last_slot: u64) -> PipelineBuilder {
    builder.instruction(token::TokenProgramDecoder, Count { decoder: 4, last_slot })
}

struct Count {
    decoder: usize,
    last_slot: u64,
}

impl<T: Sync> Processor<InstructionProcessorInputType<'_, T>> for Count {
    async fn process(&mut self, input: &InstructionProcessorInputType<'_, T>) -> CarbonResult<()> {
        // A stream has no end of its own.
        if input.metadata.transaction_metadata.slot > self.last_slot {
            println!("{}", json!({ "decoded": decoded() }));
            std::process::exit(0);
        }
        std::hint::black_box(input.decoded_instruction);
        DECODED[self.decoder].fetch_add(1, Relaxed);
        Ok(())
    }
}

fn crawler(url: &str, first_slot: u64, last_slot: u64) -> RpcBlockCrawler {
    let config = RpcBlockConfig {
        encoding: Some(UiTransactionEncoding::Base64),
        max_supported_transaction_version: Some(1),
        ..Default::default()
    };
    RpcBlockCrawler::new(url.into(), first_slot, Some(last_slot), None, config, None, None)
}

fn geyser(url: &str, programs: &[impl ToString]) -> YellowstoneGrpcGeyserClient {
    let filter = SubscribeRequestFilterTransactions {
        vote: Some(false),
        failed: Some(false),
        account_include: programs.iter().map(ToString::to_string).collect(),
        ..Default::default()
    };
    YellowstoneGrpcGeyserClient::new(
        url.into(),
        None,
        Some(CommitmentLevel::Confirmed),
        HashMap::new(),
        [("programs".into(), filter)].into(),
        Default::default(),
        Default::default(),
        None,
        None,
    )
}

/// Copies what the crawler sends, so that it lies in memory alike on both sides.
async fn fetch(crawler: RpcBlockCrawler) -> Outcome<Vec<Update>> {
    let (sender, mut receiver) = mpsc::channel(LOSSLESS_CHANNEL);
    crawler.consume(DatasourceId::new_unique(), sender, CancellationToken::new()).await?;
    let mut fetched = Vec::new();
    while let Some((update, _)) = receiver.recv().await {
        fetched.push(update);
    }
    fetched.sort_by_key(|update| match update {
        Update::Transaction(transaction) => (transaction.slot, transaction.index),
        _ => (0, None),
    });
    Ok(fetched.leak().to_vec())
}

struct Held(Mutex<Vec<Update>>);

#[async_trait]
impl Datasource for Held {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        _: CancellationToken,
    ) -> CarbonResult<()> {
        let updates = std::mem::take(&mut *self.0.lock().expect("no holder panics"));
        for update in updates {
            sender.send((update, id.clone())).await.expect("the pipeline is running");
        }
        Ok(())
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::Transaction]
    }
}

/// Sends one update at a time to an idle pipeline, with the time of sending in place of its slot.
struct Drip(Instant);

#[async_trait]
impl Datasource for Drip {
    async fn consume(
        &self,
        id: DatasourceId,
        sender: Sender<(Update, DatasourceId)>,
        _: CancellationToken,
    ) -> CarbonResult<()> {
        for _ in 0..LATENCY_SAMPLES {
            tokio::time::sleep(Duration::from_millis(1)).await;
            let update = Update::BlockDetails(BlockDetails {
                slot: self.0.elapsed().as_nanos() as u64,
                block_hash: None,
                previous_block_hash: None,
                rewards: None,
                num_reward_partitions: None,
                block_time: None,
                block_height: None,
            });
            sender.send((update, id.clone())).await.expect("the pipeline is running");
        }
        Ok(())
    }

    fn update_types(&self) -> Vec<UpdateType> {
        vec![UpdateType::BlockDetails]
    }
}

struct Stopwatch(Instant, Arc<Mutex<Vec<u64>>>);

impl Processor<BlockDetails> for Stopwatch {
    async fn process(&mut self, details: &BlockDetails) -> CarbonResult<()> {
        let waited = self.0.elapsed().as_nanos() as u64 - details.slot;
        self.1.lock().expect("no holder panics").push(waited);
        Ok(())
    }
}

async fn latency() -> Outcome {
    let (start, waits) = (Instant::now(), Arc::default());
    let stopwatch = Stopwatch(start, Arc::clone(&waits));
    run(Pipeline::builder().datasource(Drip(start)).block_details(stopwatch)).await?;
    let mut waits = waits.lock().expect("no holder panics");
    waits.sort_unstable();
    let [p50, p99] = [50, 99].map(|percent| waits[waits.len() * percent / 100] as f64 / 1e3);
    println!("{}", json!({ "decoded": [waits.len()], "p50": p50, "p99": p99 }));
    Ok(())
}
