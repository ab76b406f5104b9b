//! Loads the state of Pump.fun's bonding curves, then follows it until Ctrl-C.
//!
//! Usage: `account-state RPC_URL WEBSOCKET_URL`

use std::{collections::HashMap, error::Error};

use carbon_core::{
    account::AccountProcessorInputType, error::CarbonResult, pipeline::Pipeline,
    processor::Processor,
};
use carbon_pumpfun_decoder::history::{PROGRAM_ID, PumpfunDecoder, accounts::PumpfunAccount};
use carbon_rpc_program_subscribe_datasource::{Filters, LiveAccounts, Rpc, Websocket};
use solana_pubkey::Pubkey;

type Write<'a> = AccountProcessorInputType<'a, PumpfunAccount>;

/// The slot of the newest state of each curve.
#[derive(Default)]
struct Curves(HashMap<Pubkey, u64>);

impl Processor<Write<'_>> for Curves {
    async fn process(&mut self, input: &Write<'_>) -> CarbonResult<()> {
        let PumpfunAccount::BondingCurve(curve) = &input.decoded_account.data else {
            return Ok(());
        };
        let (address, slot) = (input.metadata.pubkey, input.metadata.slot);
        let newest = self.0.entry(address).or_default();
        // A write that waited while the snapshot loaded may be older than the snapshot.
        if slot >= *newest {
            *newest = slot;
            println!("slot {slot}: {address} has {} tokens left", curve.real_token_reserves);
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    env_logger::init();
    let [_, url, ws_url] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: account-state RPC_URL WEBSOCKET_URL".into());
    };
    // It subscribes first and loads afterwards, so no write falls between the two.
    let accounts = LiveAccounts::new(Websocket::new(ws_url), Filters::new(PROGRAM_ID, None))
        .with_snapshots(Rpc::new(url.as_str())?);
    Ok(Pipeline::builder()
        .datasource(accounts)
        .account(PumpfunDecoder, Curves::default())
        .build()?
        .run()
        .await?)
}
