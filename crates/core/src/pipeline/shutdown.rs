//! Turning signals, the token and the clock into requests to stop.

use std::{io, time::Duration};

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::{Pipeline, PipelineHandle, Stage};
use crate::error::{CarbonResult, Error};

/// What happens to queued updates when a signal or the token stops the run.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub enum ShutdownStrategy {
    /// Finish the current update and leave the rest, with a warning that counts them.
    Immediate,
    /// Process them all, within the shutdown timeout.
    #[default]
    ProcessPending,
}

/// Whether a run listens for Ctrl-C and SIGTERM.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Signals {
    /// The first signal starts a shutdown and the second aborts it. Tokio keeps the handlers for
    /// the life of the process, so neither signal kills it afterwards.
    #[default]
    Listen,
    /// Signals are left to the embedding program.
    Ignore,
}

/// Cancels `token` at the first Ctrl-C or SIGTERM, for a program that also works between pipelines.
///
/// # Errors
///
/// Fails if the handlers cannot be installed.
pub fn cancel_on_signal(token: &CancellationToken) -> CarbonResult<()> {
    let (mut listener, token) = (Listener::new().map_err(deaf)?, token.clone());
    tokio::spawn(async move {
        token.run_until_cancelled(listener.next()).await;
        token.cancel();
    });
    Ok(())
}

fn deaf(error: io::Error) -> Error {
    Error::Custom(format!("cannot listen for signals: {error}"))
}

/// The stages of stopping. Each token is cancelled once, and stays so.
#[derive(Clone)]
pub(super) struct Shutdown {
    /// The user's token: someone outside asked to stop.
    requested: CancellationToken,
    /// The sources' token, which a source may also cancel to stop the run.
    pub(super) stopping: CancellationToken,
    /// The time ran out, a second signal came, or the handle aborted.
    pub(super) aborted: CancellationToken,
    handle: PipelineHandle,
}

impl Shutdown {
    /// Starts the watcher in `tasks`. It is a task of its own so that a busy pipe cannot hide a
    /// signal from it.
    pub(super) fn watch(pipeline: &Pipeline, tasks: &mut JoinSet<()>) -> CarbonResult<Self> {
        let requested = pipeline.datasource_cancellation_token.clone().unwrap_or_default();
        let shutdown = Self {
            stopping: requested.child_token(),
            requested,
            aborted: pipeline.handle().0.abort.child_token(),
            handle: pipeline.handle(),
        };
        if shutdown.is_requested() {
            shutdown.stopping.cancel();
        }
        let listener = (pipeline.additions.signals == Signals::Listen)
            .then(Listener::new)
            .transpose()
            .map_err(deaf)?;
        tasks.spawn(shutdown.clone().escalate(listener, pipeline.additions.shutdown_timeout));
        Ok(shutdown)
    }

    /// Whether someone outside asked to stop.
    pub(super) fn is_requested(&self) -> bool {
        self.requested.is_cancelled() || self.handle.0.stop.is_cancelled()
    }

    async fn escalate(self, listener: Option<Listener>, timeout: Duration) {
        let two_signals = async {
            let Some(mut listener) = listener else { return std::future::pending().await };
            listener.next().await;
            log::info!("{}shutting down; a second signal aborts", self.handle.0.monitor.prefix());
            self.requested.cancel();
            listener.next().await;
        };
        let deadline = async {
            let control = &self.handle.0;
            self.stopping.run_until_cancelled(control.stop.cancelled()).await;
            self.stopping.cancel();
            control.draining.cancel();
            control.monitor.progress.send_modify(|progress| {
                if progress.stage == Stage::Running {
                    progress.stage = Stage::Draining;
                }
            });
            tokio::time::sleep(timeout).await;
        };
        tokio::select! {
            () = two_signals => {}
            () = deadline => {}
        }
        self.aborted.cancel();
    }
}

#[cfg(unix)]
struct Listener(tokio::signal::unix::Signal, tokio::signal::unix::Signal);
#[cfg(windows)]
struct Listener(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlClose);

impl Listener {
    #[cfg(unix)]
    fn new() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
    }

    #[cfg(windows)]
    fn new() -> io::Result<Self> {
        use tokio::signal::windows::{ctrl_c, ctrl_close};
        Ok(Self(ctrl_c()?, ctrl_close()?))
    }

    async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
