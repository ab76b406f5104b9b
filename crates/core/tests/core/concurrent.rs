//! Jobs that run many at a time.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use carbon_core::{
    concurrent::Concurrent,
    datasource::BlockDetails,
    error::Error,
    failure::{Halt, Retry},
};
use proptest::prelude::*;
use tokio::time::sleep;

use crate::{blocks, noting, run, seeded};

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn jobs_keep_their_keys_order_and_fill_but_never_pass_the_limit() {
    proptest!(seeded(), |(jobs in prop::collection::vec((0..6_u8, 1..9_u32), 1..120), limit in 1..5_usize)| {
        let log = Arc::new(Mutex::new(Vec::new()));
        let (specs, writer) = (jobs.clone(), Arc::clone(&log));
        let slow = Concurrent::new(limit, move |block: &BlockDetails| {
            let (at, log) = (block.slot as usize, Arc::clone(&writer));
            let (key, seconds) = specs[at];
            (key, async move {
                log.lock().unwrap().push((at, true));
                sleep(seconds * SECOND).await;
                log.lock().unwrap().push((at, false));
                Ok(())
            })
        });
        crate::lifecycle::paused(run(blocks(0..jobs.len() as u64).block_details(slow))).unwrap();

        let log = log.lock().unwrap();
        for key in 0..6 {
            let own = (0..jobs.len()).filter(|&at| jobs[at].0 == key).flat_map(|at| [(at, true), (at, false)]);
            prop_assert!(log.iter().copied().filter(|&(at, _)| jobs[at].0 == key).eq(own));
        }
        let running = log.iter().scan(0, |now, &(_, starts)| {
            *now = if starts { *now + 1 } else { *now - 1 };
            Some(*now)
        });
        let first_keys: std::collections::HashSet<_> = jobs.iter().take(8 * limit).map(|job| job.0).collect();
        prop_assert!((first_keys.len().min(limit)..=limit).contains(&running.max().unwrap()));
    });
}

#[tokio::test(start_paused = true)]
async fn a_jobs_failure_goes_to_the_switch_with_its_own_update() {
    let failing = || {
        Concurrent::new(4, |block: &BlockDetails| {
            let slot = block.slot;
            (slot, async move {
                sleep(SECOND * slot as u32).await;
                assert!(slot != 3, "three");
                if slot == 2 { Err(Error::Custom("two".into())) } else { Ok(()) }
            })
        })
    };
    let (noted, notes) = noting();
    run(blocks(1..=9).block_details(failing()).on_failure(Retry::new(3, SECOND).then(noted)))
        .await
        .unwrap();
    let expected = ["2 block-0 block details: two", "3 block-0 block details: panicked: three"];
    assert_eq!(notes.try_iter().collect::<Vec<_>>(), expected);

    // The feeder keeps the pipeline open and idle.
    let (mut pipeline, _feeder) =
        blocks(1..=2).block_details(failing()).on_failure(Halt).build_with_feeder().unwrap();
    let error = pipeline.run().await.unwrap_err().to_string();
    assert!(error.contains("halted at slot 2"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn an_abort_stops_the_jobs_and_counts_them() {
    let stuck = Concurrent::new(2, |block: &BlockDetails| (block.slot, std::future::pending()));
    let mut pipeline = blocks(1..=20).block_details(stuck).build().unwrap();
    let handle = pipeline.handle();
    let abort = async {
        sleep(SECOND).await;
        handle.abort();
    };
    let error = tokio::join!(pipeline.run(), abort).0.unwrap_err().to_string();
    assert!(error.contains("4 updates left unprocessed and 16 jobs unfinished"), "{error}");
    assert_eq!(tokio::runtime::Handle::current().metrics().num_alive_tasks(), 0);
    assert_eq!(handle.progress().committed_slot, None);
}
