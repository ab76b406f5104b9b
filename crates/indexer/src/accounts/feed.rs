//! The way by which snapshots enter the pipeline, beside its source.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use carbon_core::{datasource::Update, error::CarbonResult, pipeline::PipelineLink};
use tokio::time::sleep;

const COMMIT_EVERY: Duration = Duration::from_secs(1);
/// Bounds the memory that a snapshot takes.
const UPDATES_IN_A_COMMIT: usize = 10_000;

pub(super) struct Feed {
    link: PipelineLink,
    sent: AtomicUsize,
}

impl Feed {
    pub(super) fn new(link: PipelineLink) -> Self {
        Self { link, sent: AtomicUsize::new(0) }
    }

    pub(super) async fn send(&self, update: Update) -> CarbonResult<()> {
        self.link.feed(update).await?;
        let sent = self.sent.fetch_add(1, Relaxed) + 1;
        if sent.is_multiple_of(UPDATES_IN_A_COMMIT) { self.commit().await } else { Ok(()) }
    }

    /// Returns once all that was sent or staged is stored.
    pub(super) async fn commit(&self) -> CarbonResult<()> {
        self.link.finish().await
    }

    /// Does `work`, and has what is staged committed even while no block comes.
    pub(super) async fn committing_during(
        &self,
        work: impl Future<Output = CarbonResult<()>>,
    ) -> CarbonResult<()> {
        let commit_often = async {
            loop {
                sleep(COMMIT_EVERY).await;
                self.commit().await?;
            }
        };
        tokio::select! {
            outcome = work => outcome,
            failure = commit_often => failure,
        }
    }
}
