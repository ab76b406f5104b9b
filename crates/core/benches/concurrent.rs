//! A processor that sleeps 5 ms, run serially and at 32 keys at a time.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use carbon_core::{
    concurrent::Concurrent, datasource::BlockDetails, error::CarbonResult, pipeline::Pipeline,
    processor::Processor,
};
use carbon_test_utils::{Replay, block_details, key};

const UPDATES: u64 = 3_200;

type KeyOf = fn(u64) -> u64;

#[derive(Clone, Default)]
struct Slow(Arc<Mutex<Vec<u64>>>);

impl Slow {
    async fn handle(self, slot: u64) -> CarbonResult<()> {
        tokio::time::sleep(Duration::from_millis(5)).await;
        self.0.lock().expect("no holder panics").push(slot);
        Ok(())
    }

    /// Checks that all were handled, in order within each key.
    fn check(&self, key_of: KeyOf) {
        let (mut handled, mut sent) =
            (self.0.lock().expect("no holder panics"), Vec::from_iter(0..UPDATES));
        handled.sort_by_key(|&slot| key_of(slot));
        sent.sort_by_key(|&slot| key_of(slot));
        assert_eq!(*handled, sent);
    }
}

impl Processor<BlockDetails> for Slow {
    async fn process(&mut self, block: &BlockDetails) -> CarbonResult<()> {
        self.clone().handle(block.slot).await
    }
}

async fn seconds(
    processor: impl Processor<BlockDetails> + Send + Sync + 'static,
) -> CarbonResult<f64> {
    let source = Replay::new((0..UPDATES).map(block_details));
    let (mut pipeline, started) =
        (Pipeline::builder().datasource(source).block_details(processor).build()?, Instant::now());
    pipeline.run().await.map(|()| started.elapsed().as_secs_f64())
}

#[tokio::main]
async fn main() -> CarbonResult<()> {
    let serial = seconds(Slow::default()).await?;
    println!("serial: {serial:.2} s");
    let keyings: [(&str, KeyOf); 3] = [
        ("32 keys in turn", |slot| slot % 32),
        ("32 keys at random", |slot| u64::from(key(&slot.to_string()).to_bytes()[0] % 32)),
        ("256 keys at random", |slot| key(&slot.to_string()).to_bytes()[0].into()),
    ];
    for (name, key_of) in keyings {
        let slow = Slow::default();
        let worker = slow.clone();
        let job =
            move |block: &BlockDetails| (key_of(block.slot), worker.clone().handle(block.slot));
        let took = seconds(Concurrent::new(32, job)).await?;
        slow.check(key_of);
        println!("{name}: {took:.2} s, {:.1} times faster", serial / took);
    }
    Ok(())
}
