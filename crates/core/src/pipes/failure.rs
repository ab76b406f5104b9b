//! The error switch: failures as values, and ready-made processors of them.
//!
//! ```
//! use carbon_core::{
//!     failure::{Failure, Halt, Log, Retry},
//!     pipeline::Pipeline,
//! };
//! use carbon_test_utils::{Recorder, Replay, block_details};
//! use std::time::Duration;
//!
//! # #[tokio::main] async fn main() -> carbon_core::error::CarbonResult<()> {
//! let seen = Recorder::default().failing_on("8");
//! Pipeline::builder()
//!     .datasource(Replay::new([7, 8, 9].map(block_details)))
//!     .block_details(seen.clone())
//!     .on_failure_if(Failure::is_panic, Halt)
//!     .on_failure(Retry::new(3, Duration::from_millis(1)).then(Log))
//!     .build()?
//!     .run()
//!     .await?;
//! assert_eq!(seen.notes(), ["7", "9"]);
//! # Ok(()) }
//! ```

use std::{
    fmt,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    time::Duration,
};

use crate::{
    backoff::Backoff,
    call::{Call, Fault},
    datasource::{DatasourceId, Update},
    error::{CarbonResult, Error},
    processor::Processor,
};

/// One call of a decoder or processor that returned an error or panicked. The rows that it staged
/// are already discarded.
///
/// A processor of failures returns `Ok` to let the run go on, and `Err` to halt it. With a store
/// the run halts either way, unless the processor calls [`retry`](Self::retry) or
/// [`mark_stored`](Self::mark_stored).
#[derive(Debug)]
pub struct Failure {
    pub(crate) call: Call,
    error: Error,
    is_panic: bool,
    /// How often the call was made before, or `None` if it cannot be made again.
    retries: Option<u32>,
    pub(crate) wants_retry: AtomicBool,
    pub(crate) is_stored: AtomicBool,
}

impl Failure {
    pub(crate) fn new(call: Call, fault: Fault, retries: Option<u32>) -> Self {
        let (error, is_panic) = match fault {
            Fault::Error(error) => (error, false),
            Fault::Panic(panic) => {
                let literal = panic.downcast_ref::<&str>().copied();
                let text = literal.or(panic.downcast_ref::<String>().map(String::as_str));
                (Error::Custom(format!("panicked: {}", text.unwrap_or("no message"))), true)
            }
        };
        Self { call, error, is_panic, retries, wants_retry: false.into(), is_stored: false.into() }
    }

    /// The whole update that the call was made for.
    pub fn update(&self) -> &Update {
        self.call.origin.update()
    }

    /// The source of the update.
    pub fn datasource_id(&self) -> &DatasourceId {
        &self.call.origin.source
    }

    /// What the call returned, or its panic's message.
    pub fn error(&self) -> &Error {
        &self.error
    }

    /// Whether the call panicked, which may have left its processor half way through a change.
    pub fn is_panic(&self) -> bool {
        self.is_panic
    }

    /// The pipe, by kind and position, as in `instruction-0`. It is `reader-0` for a transaction
    /// that is malformed.
    pub fn pipe(&self) -> String {
        self.call.pipe.to_string()
    }

    /// The instruction's path, if the call was for one.
    pub fn path(&self) -> Option<&[u8]> {
        Some(&self.call.path[..]).filter(|path| !path.is_empty())
    }

    /// How often this call has been retried so far. It is `None` if it cannot be: a malformed
    /// transaction stays so, and a [`Concurrent`](crate::concurrent::Concurrent) job is spent.
    pub fn retries(&self) -> Option<u32> {
        self.retries
    }

    /// Has this call alone made again, once the processor of failures has returned `Ok`. Returns
    /// whether it will be.
    #[must_use]
    pub fn retry(&self) -> bool {
        self.wants_retry.store(self.retries.is_some(), Relaxed);
        self.retries.is_some()
    }

    /// Says that a row of the next commit records this failure, so that the store may pass it.
    pub fn mark_stored(&self) {
        self.is_stored.store(true, Relaxed);
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.update(), self.path()) {
            (Update::Transaction(it), Some(path)) => {
                write!(f, "instruction {path:?} of {}", it.signature)
            }
            (Update::Transaction(it), None) => write!(f, "transaction {}", it.signature),
            (Update::Account(it), _) => write!(f, "account {}", it.pubkey),
            (Update::AccountDeletion(it), _) => write!(f, "deletion of {}", it.pubkey),
            (Update::BlockDetails(_), _) => f.write_str("block details"),
        }?;
        write!(f, ": {}", self.error.cause_text())
    }
}

/// Logs each failure as an error.
#[derive(Debug, Clone, Copy)]
pub struct Log;

impl Processor<Failure> for Log {
    async fn process(&mut self, failure: &Failure) -> CarbonResult<()> {
        let (tag, slot) = (failure.call.origin.run.monitor.prefix(), failure.update().slot());
        log::error!("{tag}error processing update (slot {slot}): {failure}");
        Ok(())
    }
}

/// Fails the run.
#[derive(Debug, Clone, Copy)]
pub struct Halt;

impl Processor<Failure> for Halt {
    async fn process(&mut self, _: &Failure) -> CarbonResult<()> {
        Err(Error::Custom("the error switch halts on it".into()))
    }
}

/// Makes a failed call again, after waits that double. The pipeline waits meanwhile, so order holds.
#[derive(Debug, Clone)]
pub struct Retry<P = Halt> {
    max_retries: u32,
    first_delay: Duration,
    max_delay: Duration,
    otherwise: P,
}

impl Retry {
    /// Up to `max_retries` times, waiting at most 10 s at a time. After that the run halts.
    pub fn new(max_retries: u32, first_delay: Duration) -> Self {
        let max_delay = first_delay.max(Duration::from_secs(10));
        Self { max_retries, first_delay, max_delay, otherwise: Halt }
    }
}

impl<P> Retry<P> {
    /// Sets the longest wait.
    #[must_use]
    pub fn max_delay(self, max_delay: Duration) -> Self {
        Self { max_delay, ..self }
    }

    /// Gives a failure to `processor` when the retries are spent, or if it cannot be retried.
    pub fn then<Q: Processor<Failure>>(self, processor: Q) -> Retry<Q> {
        let Self { max_retries, first_delay, max_delay, .. } = self;
        Retry { max_retries, first_delay, max_delay, otherwise: processor }
    }
}

impl<P: Processor<Failure> + Send> Processor<Failure> for Retry<P> {
    async fn process(&mut self, failure: &Failure) -> CarbonResult<()> {
        match failure.retries() {
            Some(made) if made < self.max_retries && failure.retry() => {
                let backoff = Backoff::new(self.max_retries, self.first_delay, self.max_delay);
                tokio::time::sleep(backoff.without_jitter().delay(made)).await;
                Ok(())
            }
            _ => self.otherwise.process(failure).await,
        }
    }

    async fn flush(&mut self) -> CarbonResult<()> {
        self.otherwise.flush().await
    }
}
