//! The connection to the server, and the deadline on each answer.

use std::{sync::LazyLock, time::Duration};

use futures::executor::block_on;
use tokio::{
    runtime::{Builder, Runtime},
    task::{AbortHandle, coop::unconstrained},
    time::timeout,
};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{db::Patience, error::Cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(5);

/// Drives the sockets and timers, so that a connection can be used from any thread, in a runtime or not.
static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("carbon-postgres")
        .enable_all()
        .build()
});

pub(super) struct Socket {
    pub(super) client: Client,
    runtime: &'static Runtime,
    task: AbortHandle,
    tls: MakeRustlsConnect,
    was_given_up: std::cell::Cell<bool>,
}

impl Socket {
    pub(super) fn open(config: Config, tls: MakeRustlsConnect) -> Result<Self, Cause> {
        let runtime = RUNTIME.as_ref().map_err(|error| Cause::Refused(error.to_string()))?;
        let connected = within(runtime, CONNECT_TIMEOUT, config.connect(tls.clone()));
        let (client, connection) =
            connected.ok_or_else(|| Cause::Passing("connecting timed out".into()))??;
        // The client sees for itself when this fails.
        let task = runtime.spawn(connection).abort_handle();
        Ok(Self { client, runtime, task, tls, was_given_up: false.into() })
    }

    pub(super) fn is_closed(&self) -> bool {
        self.was_given_up.get() || self.client.is_closed()
    }

    /// Blocks until `answer` is ready. If patience runs out first, the connection is given up.
    pub(super) fn wait<T, E: Into<Cause>>(
        &self,
        patience: &Patience,
        answer: impl Future<Output = Result<T, E>>,
    ) -> Result<T, Cause> {
        if self.was_given_up.get() {
            return Err(Cause::Passing("the connection was given up".into()));
        }
        let answer = patience.abandoned.run_until_cancelled(answer);
        let cause = match within(self.runtime, patience.statement, answer) {
            Some(Some(answer)) => return answer.map_err(Into::into),
            Some(None) => Cause::Refused("the statement was abandoned".into()),
            None => Cause::TimedOut(patience.statement),
        };
        self.give_up();
        Err(cause)
    }

    /// A server does not notice a closed socket until its statement ends, and holds its locks.
    fn give_up(&self) {
        self.was_given_up.set(true);
        let token = self.client.cancel_token();
        // A server that is frozen does not take this either.
        let _ = within(self.runtime, CANCEL_TIMEOUT, token.cancel_query(self.tls.clone()));
        self.task.abort();
    }
}

/// Blocks until `future` is ready, or for `limit`.
fn within<T>(runtime: &Runtime, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let _timers = runtime.enter();
    // If the caller is an async task, its turn must not run out while it blocks.
    block_on(unconstrained(timeout(limit, future))).ok()
}
