//! Counts each instruction's calls over a range of slots that many machines share. A count does
//! not depend on the order of the blocks, so it suits shards.
//!
//! Usage: `sharded-backfill NATS_URL DATABASE plan FIRST_SLOT LAST_SLOT`, once, and
//! `sharded-backfill NATS_URL DATABASE work IDL RPC_URL` on each machine.

use std::error::Error;

use carbon_core::{
    error::CarbonResult,
    pipeline::{Pipeline, cancel_on_signal},
    processor::Processor,
    record::RecordProcessorInputType,
};
use carbon_idl::{Content, Decoder, IdlSpec, Record};
use carbon_nats::{Backfill, Nats, Worker};
use carbon_rpc::{Rpc, RpcBlocks};
use carbon_store::{Statement, Writer};
use tokio_util::sync::CancellationToken;

/// Change it with the processor, so that old workers are refused.
const FINGERPRINT: &str = "call counts, version 1";
// With the slot in the key, no two workers wait for one row.
const CREATE: &str = "CREATE TABLE IF NOT EXISTS calls
    (slot BIGINT, name TEXT, total BIGINT, PRIMARY KEY (slot, name))";
const ADD: &str = "INSERT INTO calls VALUES ($1, $2, 1)
    ON CONFLICT (slot, name) DO UPDATE SET total = calls.total + 1";

type Input<'a> = RecordProcessorInputType<'a, Record>;

struct Calls(Writer);

impl Processor<Input<'_>> for Calls {
    async fn process(&mut self, input: &Input<'_>) -> CarbonResult<()> {
        let slot = input.metadata.slot;
        for record in input.records {
            if let Content::Decoded(call) = &record.content {
                let name = call.layout.name.to_string();
                self.0.execute(slot, Statement::new(ADD, [slot.into(), name.into()]));
            }
        }
        Ok(())
    }
}

async fn work(worker: Worker, idl: &str, url: &str) -> Result<(), Box<dyn Error>> {
    let (address, program) = IdlSpec::from(idl).load()?;
    let (decoder, rpc) = (Decoder::new().with_program(address, program), Rpc::new(url)?);
    let stop = CancellationToken::new();
    cancel_on_signal(&stop)?;
    let shards = worker.run(&stop, |slots, store| {
        store.writer().setup(CREATE);
        let blocks = RpcBlocks::new(rpc.clone()).from_slot(*slots.start()).to_slot(*slots.end());
        Ok(Pipeline::builder().datasource(blocks).records(decoder.clone(), Calls(store.writer())))
    });
    println!("stored {} shards", shards.await?);
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [queue, database, role, first, last] if role == "plan" => {
            let slots = first.parse()?..=last.parse()?;
            Backfill::new(Nats::new(queue)?, database, slots, FINGERPRINT).run().await?;
            println!("every shard is stored");
            Ok(())
        }
        [queue, database, role, idl, url] if role == "work" => {
            work(Worker::new(Nats::new(queue)?, database, FINGERPRINT), idl, url).await
        }
        _ => {
            Err("usage: sharded-backfill NATS_URL DATABASE (plan FIRST LAST | work IDL URL)".into())
        }
    }
}
