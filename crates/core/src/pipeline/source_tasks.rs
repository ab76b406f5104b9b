//! The tasks that run a pipeline's datasources, and what their failures mean for the run.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use tokio::task::{self, JoinSet};
use tokio_util::sync::CancellationToken;

use super::shutdown::Shutdown;
use crate::{
    datasource::DatasourceId,
    error::{CarbonResult, Error},
    monitor::{PipelineMonitor, SourceMonitor},
};

/// How long a source that has no backlog may go on sending after it was told to stop.
pub(super) const GRACE: Duration = Duration::from_secs(1);

pub(super) struct SourceTasks {
    supervisor: Supervisor,
    tasks: JoinSet<CarbonResult<()>>,
    ids: HashMap<task::Id, DatasourceId>,
}

/// Watches one source run.
#[derive(Clone)]
pub(super) struct Supervisor {
    pub(super) pipeline: Arc<PipelineMonitor>,
    pub(super) shutdown: Shutdown,
    /// Cancelled when sources have had their time to finish sending.
    pub(super) closing: CancellationToken,
    pub(super) after_failure: AfterFailure,
}

/// What becomes of the run when a source fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AfterFailure {
    /// It ends, since there is no other source.
    NothingIsLeft,
    OthersAreStopped,
    OthersGoOn,
}

impl SourceTasks {
    pub(super) fn new(supervisor: Supervisor) -> Self {
        Self { supervisor, tasks: JoinSet::new(), ids: HashMap::new() }
    }

    pub(super) fn start(
        &mut self,
        id: &DatasourceId,
        source: impl Future<Output = CarbonResult<()>> + Send + 'static,
    ) -> SourceMonitor {
        let monitor = self.supervisor.pipeline.add_source(id);
        let run = self.supervisor.clone().run(id.clone(), monitor.clone(), source);
        self.ids.insert(self.tasks.spawn(run).id(), id.clone());
        monitor
    }

    /// Ends every source's task, and names those that failed.
    pub(super) async fn join(mut self) -> CarbonResult<()> {
        let mut failures = Vec::new();
        let mut patience = std::pin::pin!(tokio::time::sleep(GRACE));
        loop {
            let joined = tokio::select! {
                biased;
                joined = self.tasks.join_next_with_id() => joined,
                () = &mut patience => break,
            };
            let (task, cause) = match joined {
                None => break,
                Some(Ok((_, Ok(())))) => continue,
                Some(Ok((task, Err(error)))) => (task, error.cause_text()),
                Some(Err(panic)) => (panic.id(), panic.to_string()),
            };
            failures.push(format!("{}: {cause}", self.ids[&task]));
        }
        if !self.tasks.is_empty() {
            log::warn!(
                "{}{} datasource(s) had ended but not returned, and were aborted",
                self.supervisor.pipeline.prefix(),
                self.tasks.len()
            );
        }
        // A source stuck in blocking code would hold the run for ever.
        let _ = tokio::time::timeout(GRACE, self.tasks.shutdown()).await;
        if failures.is_empty() {
            Ok(())
        } else {
            Err(Error::FailedToConsumeDatasource(failures.join("; ")))
        }
    }
}

impl Supervisor {
    async fn run(
        self,
        id: DatasourceId,
        monitor: SourceMonitor,
        source: impl Future<Output = CarbonResult<()>> + Send + 'static,
    ) -> CarbonResult<()> {
        let error = match AssertUnwindSafe(monitor.clone().scope(source)).catch_unwind().await {
            Ok(Ok(())) => {
                monitor.finished();
                return Ok(());
            }
            Ok(Err(error)) => error,
            Err(panic) => {
                self.note_failure(&monitor);
                std::panic::resume_unwind(panic)
            }
        };
        let tag = self.pipeline.prefix();
        // Sources commonly report the shutdown itself as an error.
        if self.shutdown.is_requested() || self.closing.is_cancelled() {
            log::warn!("{tag}datasource {id} stopped with: {}", error.cause_text());
            return Ok(());
        }
        self.note_failure(&monitor);
        // The other sources may run for days before the pipeline can return this.
        if self.after_failure == AfterFailure::OthersGoOn {
            log::error!("{tag}datasource {id} failed: {}", error.cause_text());
        }
        Err(error)
    }

    fn note_failure(&self, monitor: &SourceMonitor) {
        monitor.failed();
        if self.after_failure == AfterFailure::OthersAreStopped {
            self.shutdown.stopping.cancel();
        }
    }
}
