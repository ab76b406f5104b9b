//! Counts Token instructions with Shipstern, in its default settings.
//!
//! It takes the arguments of `bench/indexer`, and prints the same line of JSON.

use std::{
    env,
    error::Error,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use shipstern::{Handler, HandlerResult, Pipeline, Runtime};
use shipstern_core::instruction::InstructionUpdate;
use shipstern_spl_token_parser::{InstructionParser, TokenProgram};
use shipstern_yellowstone_grpc_source::YellowstoneGrpcSource;

/// Handlers run out of order, so some of the last slot's may still be under way.
const TIME_TO_FINISH: Duration = Duration::from_millis(50);

static DECODED: AtomicU64 = AtomicU64::new(0);

fn main() -> Result<(), Box<dyn Error>> {
    let [_, _work, url, _first, last] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: on-shipstern WORK URL FIRST_SLOT LAST_SLOT".into());
    };
    // Shipstern sets up TLS even for `http://`, and leaves the choice of a provider to its program.
    #[expect(deprecated, reason = "ring needs no C++ toolchain")]
    rustls::crypto::ring::default_provider()
        .install_default()
        .map_err(|_| "TLS is set up twice")?;
    let config = format!("[source]\nendpoint = {url:?}\ntimeout = 60");
    let count = Count { last_slot: last.parse()? };
    Runtime::builder()
        .instruction(Pipeline::new(InstructionParser, [count]))
        .build::<YellowstoneGrpcSource>(toml::from_str(&config)?)
        .run();
    Ok(())
}

#[derive(Debug)]
struct Count {
    last_slot: u64,
}

impl Handler<TokenProgram, InstructionUpdate> for Count {
    async fn handle(&self, decoded: &TokenProgram, raw: &InstructionUpdate) -> HandlerResult<()> {
        // A stream has no end of its own.
        if raw.shared.slot > self.last_slot {
            tokio::time::sleep(TIME_TO_FINISH).await;
            let _only_once = std::io::stdout().lock();
            println!(r#"{{"decoded":[0,0,0,0,{}]}}"#, DECODED.load(Relaxed));
            std::process::exit(0);
        }
        std::hint::black_box(decoded);
        DECODED.fetch_add(1, Relaxed);
        Ok(())
    }
}
