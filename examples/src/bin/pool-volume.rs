//! Keeps each pool's volume with its own SQL, exact after any crash or fork.
//!
//! Usage: `pool-volume IDL RPC_URL FIRST_SLOT DATABASE`

use std::error::Error;

use carbon_core::{
    error::CarbonResult, pipeline::Pipeline, processor::Processor, record::RecordProcessorInputType,
};
use carbon_idl::{Content, Decoder, IdlSpec, Record, Value};
use carbon_rpc::{Rpc, RpcBlocks};
use carbon_store::{SqlStore, Statement, Writer};
use solana_commitment_config::CommitmentConfig;

// SQLite's sums are exact up to 2^63, and PostgreSQL's at any size.
const CREATE: &str = "CREATE TABLE IF NOT EXISTS volume (pool TEXT PRIMARY KEY, total NUMERIC)";
const ADD: &str = "INSERT INTO volume VALUES ($1, $2)
    ON CONFLICT (pool) DO UPDATE SET total = volume.total + $2";
const SUBTRACT: &str = "UPDATE volume SET total = total - $2 WHERE pool = $1";

type Input<'a> = RecordProcessorInputType<'a, Record>;

struct Volume(Writer);

impl Processor<Input<'_>> for Volume {
    async fn process(&mut self, input: &Input<'_>) -> CarbonResult<()> {
        for record in input.records.iter().filter(|record| !record.is_duplicate) {
            if let Content::Decoded(event) = &record.content
                && &*event.layout.name == "Trade"
                && let Some(&Value::Pubkey(pool)) = event.field("pool")
                && let Some(&Value::Unsigned(amount)) = event.field("amount_in")
            {
                let trade = [pool.into(), amount.into()];
                let add = Statement::new(ADD, trade.clone()).undone_by(SUBTRACT, trade);
                // It runs in the same transaction as the checkpoint moves.
                self.0.execute(input.metadata.slot, add);
            }
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let [_, idl, url, first_slot, database] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: pool-volume IDL RPC_URL FIRST_SLOT DATABASE".into());
    };
    let (address, program) = IdlSpec::from(idl.as_str()).load()?;
    let blocks = RpcBlocks::new(Rpc::new(url.as_str())?).from_slot(first_slot.parse()?);
    let store = SqlStore::new(database);
    store.writer().setup(CREATE);
    let builder = Pipeline::builder()
        .datasource(blocks.commitment(CommitmentConfig::confirmed()))
        .records(Decoder::new().with_program(address, program), Volume(store.writer()));
    Ok(builder.store(store).build()?.run().await?)
}
