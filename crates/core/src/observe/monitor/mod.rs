//! What operators watch: series labelled by pipeline, source and pipe, and readiness.
//!
//! Both are read from the live pipelines when they are asked for, so they stay true while a
//! processor hangs. A pipeline is listed from its first run until it and its handles are dropped.

mod pipeline;
mod queue;
mod source;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

pub use self::source::SourceMonitor;
pub(crate) use self::{pipeline::PipelineMonitor, queue::Queue};
use crate::metrics::HistogramSnapshot;

static PIPELINES: Mutex<Vec<Weak<PipelineMonitor>>> = Mutex::new(Vec::new());

/// One labelled measure, at one moment.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Series {
    /// The metric's name.
    pub name: &'static str,
    /// One line on what it measures.
    pub help: &'static str,
    /// What it is a measure of.
    pub labels: Vec<(&'static str, String)>,
    /// The measure.
    pub reading: Reading,
}

/// The value of a [`Series`].
#[derive(Debug, Clone, PartialEq)]
pub enum Reading {
    /// A count that only grows.
    Counter(u64),
    /// A value that goes up and down.
    Gauge(f64),
    /// How often values fell into each of a set of buckets.
    Histogram(HistogramSnapshot),
}

/// The series of every pipeline of the process.
pub fn series() -> Vec<Series> {
    live(&lock(&PIPELINES)).iter().flat_map(|pipeline| pipeline.series()).collect()
}

/// Why the process is not ready, a line for each reason. It is ready when a pipeline is running,
/// none has failed or is draining, and no source has failed or stalled.
pub fn problems() -> Vec<String> {
    let pipelines = live(&lock(&PIPELINES));
    let mut problems: Vec<_> = pipelines.iter().flat_map(|pipeline| pipeline.problems()).collect();
    if problems.is_empty() && !pipelines.iter().any(|pipeline| pipeline.is_running()) {
        problems.push("no pipeline is running".into());
    }
    problems
}

/// Lists `monitor`, under a label that no other has.
fn enlist(monitor: &Arc<PipelineMonitor>, wanted: &str) {
    let mut listed = lock(&PIPELINES);
    listed.retain(|other| other.strong_count() > 0);
    monitor.label.get_or_init(|| {
        let others = live(&listed);
        listed.push(Arc::downgrade(monitor));
        distinct(wanted, |label| others.iter().any(|other| other.label() == label))
    });
}

/// `wanted`, with a number after it if it is taken.
fn distinct(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    let mut candidates = std::iter::once(wanted.to_owned()).chain(numbered);
    candidates.find(|label| !is_taken(label)).expect("the numbers have no end")
}

fn live(listed: &[Weak<PipelineMonitor>]) -> Vec<Arc<PipelineMonitor>> {
    listed.iter().filter_map(Weak::upgrade).collect()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
