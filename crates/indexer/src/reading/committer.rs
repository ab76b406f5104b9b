//! Committing a stretch's blocks in order, while later ones are being extracted.

use std::{
    convert::Infallible,
    time::{Duration, SystemTime},
};

use carbon_core::{checkpoint::Checkpoint, pipeline::PipelineHandle};
use carbon_table::{Batch, Sink, SinkPolicy, coverage::CommitNote};
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    task::JoinHandle,
    time::{Instant, timeout_at},
};

use super::{
    output::Output,
    pending::{Extracted, Pending},
};
use crate::error::{IndexError, refuse};

/// With nothing queued, it rests this many times as long as its last commit took before it makes the
/// next. So a backfill that waits for its source does not commit each block alone.
const REST_AFTER_COMMIT: u32 = 15;
/// Below the time between live blocks, which are therefore committed at once.
const LONGEST_REST: Duration = Duration::from_millis(200);

/// What the committer is to do next.
pub(crate) enum Task {
    Add(JoinHandle<Result<Extracted, IndexError>>),
    Undo(Checkpoint),
    /// Answered once all before it is committed.
    Flush(oneshot::Sender<()>),
}

pub(crate) struct Committer<'a, S> {
    output: &'a Mutex<Output<S>>,
    policy: SinkPolicy,
    pending: Pending,
    pipeline: PipelineHandle,
    /// When the pending blocks must be committed, however busy the source.
    deadline: Option<Instant>,
    rests_until: Instant,
}

impl<'a, S: Sink> Committer<'a, S> {
    pub(crate) fn new(
        output: &'a Mutex<Output<S>>,
        policy: SinkPolicy,
        pending: Pending,
        pipeline: PipelineHandle,
    ) -> Self {
        Self { output, policy, pending, pipeline, deadline: None, rests_until: Instant::now() }
    }

    /// Works until it fails or is dropped.
    pub(crate) async fn run(
        &mut self,
        mut tasks: mpsc::Receiver<Task>,
    ) -> Result<Infallible, IndexError> {
        loop {
            let next = match self.due_when_idle() {
                Some(due) => timeout_at(due, tasks.recv()).await.ok(),
                None => Some(tasks.recv().await),
            };
            match next {
                Some(Some(task)) => self.perform(task).await?,
                Some(None) => return std::future::pending().await,
                None => self.commit_pending().await?,
            }
        }
    }

    /// Records that the slots after the last block were skipped. The source must have proven that.
    pub(crate) async fn finish(&mut self) -> Result<(), IndexError> {
        match self.pending.take_skipped_end() {
            Some(batch) => self.commit(batch).await,
            None => Ok(()),
        }
    }

    fn due_when_idle(&self) -> Option<Instant> {
        let deadline = self.deadline?;
        Some(if self.policy.commits_when_idle { deadline.min(self.rests_until) } else { deadline })
    }

    async fn perform(&mut self, task: Task) -> Result<(), IndexError> {
        match task {
            Task::Add(work) => {
                let outcome = work.await.map_err(|error| IndexError::Reading(error.to_string()));
                if let Err(error) = outcome.flatten().and_then(|block| self.add(block)) {
                    return self.commit_pending().await.and(Err(error));
                }
                let is_late = self.deadline.is_some_and(|deadline| deadline <= Instant::now());
                if is_late || self.pending.row_count() >= self.policy.batch_rows {
                    self.commit_pending().await?;
                }
            }
            Task::Undo(checkpoint) => {
                self.commit_pending().await?;
                self.output.lock().await.undo(&checkpoint).await?;
                self.pending.undo(&checkpoint);
            }
            Task::Flush(done) => {
                self.commit_pending().await?;
                // The pipeline may have been aborted since it asked.
                let _ = done.send(());
            }
        }
        Ok(())
    }

    fn add(&mut self, block: Extracted) -> Result<(), IndexError> {
        if !(block.is_final() || self.policy.can_undo) {
            return refuse(
                "the source gave a block that is not final, and the sink cannot undo one",
            );
        }
        self.pending.add(block);
        self.deadline.get_or_insert_with(|| Instant::now() + self.policy.longest_delay);
        Ok(())
    }

    async fn commit_pending(&mut self) -> Result<(), IndexError> {
        self.deadline = None;
        match self.pending.take() {
            Some(batch) => self.commit(batch).await,
            None => Ok(()),
        }
    }

    async fn commit(&mut self, mut batch: Batch) -> Result<(), IndexError> {
        if batch.extent.cursor.is_some() {
            let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            batch.extent.commit = Some(CommitNote { time, chain_tip: self.pipeline.chain_tip() });
        }
        let mut output = self.output.lock().await;
        let started = Instant::now();
        output.commit(&batch).await?;
        let took = started.elapsed();
        self.pipeline.note_commit(batch.extent.slots.last, took);
        self.rests_until = Instant::now() + LONGEST_REST.min(took * REST_AFTER_COMMIT);
        Ok(())
    }
}
