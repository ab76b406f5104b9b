//! Slow work, many at a time, in order within a key.

use std::{
    collections::HashMap,
    hash::{BuildHasher, Hash},
    sync::Arc,
};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::{
    call::Call,
    error::{CarbonResult, Error},
    failure::Failure,
    processor::Processor,
};

/// How many jobs may be started or waiting for each that may run. The slack lets other keys pass a
/// busy one.
const QUEUE_PER_RUNNER: usize = 8;

/// A processor for any pipe that turns each value into a key and a job, and runs the jobs as tasks.
///
/// Jobs of one key run one after another, in order. The pipeline waits for all jobs before each
/// commit and before it ends, so no checkpoint passes unfinished work. A job's failure goes to the
/// error switch with its update, but cannot be retried there: retry inside the job.
///
/// ```
/// use carbon_core::{concurrent::Concurrent, datasource::BlockDetails, pipeline::Pipeline};
/// use carbon_test_utils::{Replay, block_details};
/// use std::{sync::mpsc, time::Duration};
///
/// # #[tokio::main] async fn main() -> carbon_core::error::CarbonResult<()> {
/// let (sender, done) = mpsc::channel();
/// let slow = Concurrent::new(32, move |block: &BlockDetails| {
///     // The job outlives `block`, so it takes a copy of what it needs.
///     let (slot, sender) = (block.slot, sender.clone());
///     (slot % 2, async move {
///         tokio::time::sleep(Duration::from_millis(10 - slot)).await;
///         sender.send(slot).expect("the receiver outlives the run");
///         Ok(())
///     })
/// });
/// let source = Replay::new((1..=6).map(block_details));
/// Pipeline::builder().datasource(source).block_details(slow).build()?.run().await?;
///
/// let (even, odd): (Vec<_>, Vec<_>) = done.try_iter().partition(|slot| slot % 2 == 0);
/// assert_eq!((even, odd), (vec![2, 4, 6], vec![1, 3, 5]));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Concurrent<F> {
    make_job: F,
    runners: Arc<Semaphore>,
    queue: Arc<Semaphore>,
    queue_size: usize,
    /// By a key's hash, a token that its newest job cancels when it is over.
    newest: HashMap<u64, CancellationToken>,
}

impl<F> Concurrent<F> {
    /// Runs up to `limit` jobs at a time. The pipeline waits when eight times as many are unfinished.
    pub fn new(limit: usize, make_job: F) -> Self {
        let limit = limit.clamp(1, 1 << 20);
        let queue_size = limit * QUEUE_PER_RUNNER;
        let [runners, queue] = [limit, queue_size].map(|permits| Arc::new(Semaphore::new(permits)));
        Self { make_job, runners, queue, queue_size, newest: HashMap::new() }
    }
}

impl<T, F, K, Job> Processor<T> for Concurrent<F>
where
    T: Sync,
    F: FnMut(&T) -> (K, Job) + Send,
    K: Hash,
    Job: Future<Output = CarbonResult<()>> + Send + 'static,
{
    async fn process(&mut self, data: &T) -> CarbonResult<()> {
        let outside = || Error::Custom("`Concurrent` runs only as part of a pipeline".into());
        let call = Call::sibling().ok_or_else(outside)?;
        let place = Arc::clone(&self.queue).acquire_owned().await;
        if self.newest.len() >= 2 * self.queue_size {
            self.newest.retain(|_, over| !over.is_cancelled());
        }
        let (key, job) = (self.make_job)(data);
        let over = CancellationToken::new();
        let earlier = self.newest.insert(self.newest.hasher().hash_one(key), over.clone());

        let (run, runners) = (Arc::clone(&call.origin.run), Arc::clone(&self.runners));
        let held = (place, over.drop_guard());
        run.jobs.spawn(run.ended.clone().run_until_cancelled_owned(async move {
            let _held = held;
            if let Some(earlier) = earlier {
                earlier.cancelled().await;
            }
            let _runner = runners.acquire().await;
            if let Err((call, fault)) = call.make(job).await {
                Arc::clone(&call.origin.run).report_late(Failure::new(call, fault, None));
            }
        }));
        Ok(())
    }
}
