//! What is known of one pipeline while it runs.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use solana_pubkey::Pubkey;
use tokio::sync::watch;

use super::{Reading, Series, SourceMonitor, distinct, enlist, lock, queue::QueueView};
use crate::{
    call::PipeName,
    datasource::DatasourceId,
    metrics::Histogram,
    pipeline::{PipelineProgress, Stage},
};

const COMMIT_BUCKETS: [f64; 8] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];

#[derive(Debug)]
pub(crate) struct PipelineMonitor {
    pub(crate) progress: watch::Sender<PipelineProgress>,
    pub(crate) commit_time: Histogram,
    pub(super) label: OnceLock<String>,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    tag: Option<String>,
    stall_timeout: Duration,
    sources: Vec<(String, SourceMonitor)>,
    queues: Vec<QueueView>,
    rollbacks: u64,
    /// Failures, and retries.
    pipes: BTreeMap<PipeName, (u64, u64)>,
    undecoded: BTreeMap<(PipeName, Pubkey, &'static str), u64>,
}

impl PipelineMonitor {
    pub(crate) fn new() -> Self {
        Self {
            progress: watch::Sender::default(),
            commit_time: Histogram::new("", "", COMMIT_BUCKETS.to_vec()),
            label: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub(crate) fn tag(&self) -> Option<String> {
        lock(&self.state).tag.clone()
    }

    pub(crate) fn set_tag(&self, tag: String) {
        lock(&self.state).tag = Some(tag);
    }

    /// What its log lines start with.
    pub(crate) fn prefix(&self) -> String {
        self.tag().map_or_else(String::new, |tag| format!("[{tag}] "))
    }

    pub(super) fn label(&self) -> &str {
        self.label.get().map_or("", String::as_str)
    }

    /// Forgets any earlier run's sources and queues.
    pub(crate) fn start(
        self: &Arc<Self>,
        pipes: impl Iterator<Item = PipeName>,
        stall_timeout: Duration,
    ) {
        enlist(self, self.tag().as_deref().unwrap_or("main"));
        let mut state = lock(&self.state);
        (state.sources, state.queues, state.stall_timeout) =
            (Vec::new(), Vec::new(), stall_timeout);
        // A series that starts at 1 shows no increase.
        for pipe in pipes {
            state.pipes.entry(pipe).or_default();
        }
    }

    /// A source with no name goes by its position, since its id changes with every process.
    pub(crate) fn add_source(&self, id: &DatasourceId) -> SourceMonitor {
        let (mut state, id, monitor) = (lock(&self.state), id.to_string(), SourceMonitor::new());
        let wanted = if uuid::Uuid::try_parse(&id).is_ok() {
            format!("source-{}", state.sources.len())
        } else {
            id
        };
        let label = distinct(&wanted, |label| state.sources.iter().any(|source| source.0 == label));
        state.sources.push((label, monitor.clone()));
        monitor
    }

    pub(crate) fn add_queue(&self, queue: QueueView) {
        lock(&self.state).queues.push(queue);
    }

    pub(crate) fn chain_tip(&self) -> Option<u64> {
        lock(&self.state).sources.iter().filter_map(|source| source.1.tip()).max()
    }

    pub(crate) fn rolled_back(&self) {
        lock(&self.state).rollbacks += 1;
    }

    pub(crate) fn call_failed(&self, pipe: PipeName, is_retried: bool) {
        let mut state = lock(&self.state);
        let (failures, retries) = state.pipes.entry(pipe).or_default();
        *if is_retried { retries } else { failures } += 1;
    }

    pub(crate) fn undecoded(&self, pipe: PipeName, program: &Pubkey, reason: &'static str) {
        *lock(&self.state).undecoded.entry((pipe, *program, reason)).or_default() += 1;
    }

    pub(super) fn is_running(&self) -> bool {
        self.progress.borrow().stage == Stage::Running
    }

    /// No cause is given, since these are served to anyone who asks.
    pub(crate) fn problems(&self) -> Vec<String> {
        let (stage, label) = (self.progress.borrow().stage, self.label());
        match stage {
            Stage::Failed => vec![format!("pipeline {label:?} has failed")],
            Stage::Draining => vec![format!("pipeline {label:?} is shutting down")],
            Stage::NotStarted | Stage::Finished => Vec::new(),
            Stage::Running => {
                let state = lock(&self.state);
                let problem = |(source, monitor): &(String, SourceMonitor)| {
                    let problem = monitor.problem(state.stall_timeout)?;
                    Some(format!("source {source:?} of pipeline {label:?} {problem}"))
                };
                state.sources.iter().filter_map(problem).collect()
            }
        }
    }

    pub(super) fn series(&self) -> Vec<Series> {
        use Reading::{Counter, Gauge};
        let mut all = Vec::new();
        let mut add = |more: &[(&'static str, String)], name, help, reading| {
            let labels = [&[("pipeline", self.label().to_owned())], more].concat();
            all.push(Series { name, help, labels, reading });
        };
        let (progress, is_ready) = (*self.progress.borrow(), self.problems().is_empty());
        let state = lock(&self.state);
        add(
            &[],
            "carbon_pipeline_ready",
            "0 if it or a source has failed or stalled, or it is draining",
            Gauge(is_ready.into()),
        );
        add(&[], "carbon_pipeline_updates_total", "Updates processed", Counter(progress.processed));
        add(&[], "carbon_pipeline_rollbacks_total", "Forks undone", Counter(state.rollbacks));
        add(
            &[],
            "carbon_pipeline_commit_seconds",
            "Time for the store to commit",
            Reading::Histogram(self.commit_time.get()),
        );
        if let Some(slot) = progress.committed_slot {
            add(
                &[],
                "carbon_pipeline_committed_slot",
                "The slot of the last update committed",
                Gauge(slot as f64),
            );
        }
        for queue in &state.queues {
            let labels = [("queue", queue.name.to_owned())];
            add(
                &labels,
                "carbon_pipeline_queue_depth",
                "Items waiting for the pipes",
                Gauge((queue.depth)() as f64),
            );
            add(
                &labels,
                "carbon_pipeline_queue_capacity",
                "Items that can wait",
                Gauge(queue.capacity as f64),
            );
        }
        for (source, monitor) in &state.sources {
            monitor.read(|name, help, reading| {
                add(&[("source", source.clone())], name, help, reading)
            });
        }
        for (pipe, &(failures, retries)) in &state.pipes {
            let labels = [("pipe", pipe.to_string())];
            add(
                &labels,
                "carbon_pipe_failures_total",
                "Calls that failed for good",
                Counter(failures),
            );
            add(&labels, "carbon_pipe_retries_total", "Calls made again", Counter(retries));
        }
        for (&(pipe, program, reason), &count) in &state.undecoded {
            let labels = [
                ("pipe", pipe.to_string()),
                ("program", program.to_string()),
                ("reason", reason.into()),
            ];
            add(
                &labels,
                "carbon_pipe_undecoded_total",
                "Instructions and events not decoded",
                Counter(count),
            );
        }
        all
    }
}
