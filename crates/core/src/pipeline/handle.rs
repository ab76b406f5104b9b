//! Stopping and watching a pipeline from outside.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    error::{CarbonResult, Error},
    monitor::PipelineMonitor,
};

/// Controls one pipeline, before, during and after its run. Clones control the same one.
///
/// ```
/// use carbon_core::pipeline::{Pipeline, Stage};
/// use carbon_test_utils::{Recorder, block_details};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let builder = Pipeline::builder().tag("blocks").block_details(Recorder::default());
/// let (mut pipeline, feeder) = builder.build_with_feeder()?;
/// let handle = pipeline.handle();
/// tokio::spawn(async move { pipeline.run().await });
///
/// feeder.feed(block_details(7)).await?;
/// handle.watch().wait_for(|progress| progress.slot == Some(7)).await?;
/// handle.request_shutdown();
/// handle.wait().await?;
/// assert_eq!(handle.progress().stage, Stage::Finished);
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
pub struct PipelineHandle(pub(super) Arc<Control>);

#[derive(Debug)]
pub(super) struct Control {
    pub(super) stop: CancellationToken,
    pub(super) abort: CancellationToken,
    /// Cancelled when any kind of shutdown starts.
    pub(super) draining: CancellationToken,
    pub(super) monitor: Arc<PipelineMonitor>,
    /// The run's error, after its place in the order in which the process's runs went wrong.
    failure: Mutex<Option<(u64, String)>>,
}

/// How far a pipeline has come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipelineProgress {
    /// Where it is in its life.
    pub stage: Stage,
    /// How many updates have been through the pipes.
    pub processed: u64,
    /// The slot of the last of them. Jobs and linked pipelines may still be working on it.
    pub slot: Option<u64>,
    /// That slot as of the last commit, when all such work had finished. With no store, the only
    /// commit is at the end, so there this cannot be an ingestion's watermark.
    pub committed_slot: Option<u64>,
}

/// A part of a pipeline's life.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// `run` has not been called.
    #[default]
    NotStarted,
    /// It is reading its sources.
    Running,
    /// It was told to stop, and is finishing what is queued.
    Draining,
    /// `run` returned `Ok`.
    Finished,
    /// `run` returned `Err` or panicked, or the pipeline was dropped before it finished.
    Failed,
}

impl PipelineHandle {
    pub(super) fn new() -> Self {
        let stop = CancellationToken::new();
        Self(Arc::new(Control {
            draining: stop.child_token(),
            stop,
            abort: CancellationToken::new(),
            monitor: Arc::new(PipelineMonitor::new()),
            failure: Mutex::default(),
        }))
    }

    /// Starts a shutdown, of this run and of any later one. Other pipelines on its token go on.
    pub fn request_shutdown(&self) {
        self.0.stop.cancel();
    }

    /// Stops it at once, in mid-call if need be. Nothing more is committed, and `run` returns `Err`
    /// with the count of updates left.
    pub fn abort(&self) {
        self.0.abort.cancel();
        self.request_shutdown();
    }

    /// Waits until the run is over.
    ///
    /// # Errors
    ///
    /// Fails as `run` did, or if the pipeline was dropped before it finished.
    pub async fn wait(&self) -> CarbonResult<()> {
        let is_over =
            |progress: &PipelineProgress| matches!(progress.stage, Stage::Finished | Stage::Failed);
        drop(self.watch().wait_for(is_over).await);
        self.0.failure().map_or(Ok(()), |(_, cause)| Err(Error::Custom(cause)))
    }

    /// How far it has come.
    pub fn progress(&self) -> PipelineProgress {
        *self.0.monitor.progress.borrow()
    }

    /// The same, as it changes: after each block, and each update of a source with no blocks.
    pub fn watch(&self) -> watch::Receiver<PipelineProgress> {
        self.0.monitor.progress.subscribe()
    }

    /// The chain's newest slot, if a source knows it.
    pub fn chain_tip(&self) -> Option<u64> {
        self.0.monitor.chain_tip()
    }

    /// Tells its progress and its metrics that its [block handler](super::BlockHandler) has committed
    /// up to `slot`, which `took` that long.
    pub fn note_commit(&self, slot: u64, took: std::time::Duration) {
        self.0.monitor.commit_time.record(took.as_secs_f64());
        self.0.monitor.progress.send_modify(|progress| progress.committed_slot = Some(slot));
    }

    /// Why it is not ready, a line for each reason: it has failed or is draining, or a source has
    /// failed or stalled.
    pub fn problems(&self) -> Vec<String> {
        self.0.monitor.problems()
    }

    /// Its tag.
    pub fn tag(&self) -> Option<String> {
        self.0.monitor.tag()
    }
}

impl Control {
    pub(super) fn enter(&self, stage: Stage) {
        if stage == Stage::Running {
            *self.failure.lock().unwrap_or_else(PoisonError::into_inner) = None;
        }
        self.monitor.progress.send_modify(|progress| progress.stage = stage);
    }

    pub(super) fn note_failure(&self, cause: String) {
        static FAILURES: AtomicU64 = AtomicU64::new(0);
        let mut failure = self.failure.lock().unwrap_or_else(PoisonError::into_inner);
        *failure = Some((
            failure.take().map_or_else(|| FAILURES.fetch_add(1, Relaxed), |first| first.0),
            cause,
        ));
    }

    pub(super) fn failure(&self) -> Option<(u64, String)> {
        self.failure.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

/// Held by a pipeline and by its run, so that no handle waits for one that is gone.
pub(super) struct Owner(pub(super) PipelineHandle);

impl Drop for Owner {
    fn drop(&mut self) {
        let Self(handle) = self;
        if !matches!(handle.progress().stage, Stage::Finished | Stage::Failed) {
            handle
                .0
                .note_failure("the pipeline panicked, or was dropped before it finished".into());
            handle.0.enter(Stage::Failed);
        }
    }
}
