//! Named pipelines that run, stop and fail together.

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Pipeline, PipelineHandle};
use crate::error::{CarbonResult, Error};

/// Runs each pipeline as a task of its own. When one fails the rest are shut down, and each that is
/// fed through a [`PipelineLink`](super::PipelineLink) drains after those that feed it.
///
/// ```
/// use carbon_core::pipeline::{Pipeline, PipelineRegistry};
/// use carbon_test_utils::{Recorder, Replay, block_details};
///
/// # #[tokio::main] async fn main() -> carbon_core::error::CarbonResult<()> {
/// let rejected = Recorder::default();
/// let (errors, feeder) = Pipeline::builder().block_details(rejected.clone()).build_with_feeder()?;
/// let main = Pipeline::builder()
///     .datasource(Replay::new([7, 8, 9].map(block_details)))
///     .block_details(Recorder::default().failing_on("8"))
///     .on_failure(feeder.into_link())
///     .build()?;
///
/// let mut registry = PipelineRegistry::new();
/// registry.register("errors", errors)?;
/// registry.register("main", main)?;
/// registry.run().await?;
/// assert_eq!(rejected.notes(), ["8"]);
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct PipelineRegistry {
    pipelines: Vec<(String, Pipeline)>,
    stop: CancellationToken,
}

impl PipelineRegistry {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `pipeline`, and tags it `name` unless it has a tag.
    ///
    /// # Errors
    ///
    /// Fails if the name is taken.
    pub fn register(
        &mut self,
        name: impl Into<String>,
        pipeline: Pipeline,
    ) -> CarbonResult<PipelineHandle> {
        let (name, handle) = (name.into(), pipeline.handle());
        if self.get(&name).is_some() {
            return Err(Error::Custom(format!("two pipelines are named {name:?}")));
        }
        handle.0.monitor.set_tag(handle.tag().unwrap_or_else(|| name.clone()));
        self.pipelines.push((name, pipeline));
        Ok(handle)
    }

    /// The pipeline of that name.
    pub fn get(&self, name: &str) -> Option<&Pipeline> {
        self.pipelines.iter().find(|entry| entry.0 == name).map(|entry| &entry.1)
    }

    /// The same, to change it.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Pipeline> {
        self.pipelines.iter_mut().find(|entry| entry.0 == name).map(|entry| &mut entry.1)
    }

    /// Its handle.
    pub fn handle(&self, name: &str) -> Option<PipelineHandle> {
        self.get(name).map(Pipeline::handle)
    }

    /// A token that shuts all of them down.
    pub fn shutdown_token(&self) -> CancellationToken {
        self.stop.clone()
    }

    /// Runs until all have ended. Dropping the future aborts them.
    ///
    /// # Errors
    ///
    /// Returns the failure that happened first, with its pipeline's name. Later ones are logged.
    pub async fn run(self) -> CarbonResult<()> {
        let (mut tasks, mut handles) = (JoinSet::new(), Vec::new());
        for (name, mut pipeline) in self.pipelines {
            handles.push((name, pipeline.handle()));
            tasks.spawn(async move { pipeline.run().await });
        }
        let stop_all = || handles.iter().for_each(|(_, handle)| handle.request_shutdown());
        let mut stop = std::pin::pin!(futures::FutureExt::fuse(self.stop.cancelled()));
        loop {
            tokio::select! {
                biased;
                () = &mut stop => stop_all(),
                joined = tasks.join_next() => match joined {
                    Some(Ok(Ok(()))) => {}
                    Some(_) => stop_all(),
                    None => break,
                },
            }
        }
        // A fed pipeline's failure fails its feeders too, and they may well return before it.
        let mut failures: Vec<_> =
            handles.iter().filter_map(|(name, it)| Some((it.0.failure()?, name))).collect();
        failures.sort_by_key(|((when, _), _)| *when);
        let mut messages =
            failures.into_iter().map(|((_, cause), name)| format!("pipeline {name:?}: {cause}"));
        let first = messages.next();
        messages.for_each(|later| log::error!("{later}"));
        first.map_or(Ok(()), |message| Err(Error::Custom(message)))
    }
}
