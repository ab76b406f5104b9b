//! Making calls, and deciding what becomes of those that fail.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use async_trait::async_trait;

use crate::{
    call::{Call, Fault, Origin, PipeName},
    error::{CarbonResult, Error},
    failure::{Failure, Log},
    processor::Processor,
    store::Store,
};

/// Stands for the pipe when a transaction cannot be read at all.
pub(super) const READER: PipeName = PipeName("reader", 0);

/// A processor of `T`, whatever its type.
#[async_trait]
pub(super) trait AnyProcessor<T>: Send + Sync {
    async fn run(&mut self, data: &T) -> CarbonResult<()>;
    async fn finish(&mut self) -> CarbonResult<()>;
    async fn undo(&mut self, last_kept_slot: u64) -> CarbonResult<()>;
}

#[async_trait]
impl<T: Sync, P: Processor<T> + Send + Sync> AnyProcessor<T> for P {
    async fn run(&mut self, data: &T) -> CarbonResult<()> {
        self.process(data).await
    }

    async fn finish(&mut self) -> CarbonResult<()> {
        self.flush().await
    }

    async fn undo(&mut self, last_kept_slot: u64) -> CarbonResult<()> {
        self.rollback(last_kept_slot).await
    }
}

pub(super) struct Route {
    pub(super) takes: Box<dyn Fn(&Failure) -> bool + Send + Sync>,
    pub(super) processor: Box<dyn AnyProcessor<Failure>>,
}

/// The calls for one update, or the late failures of earlier ones.
pub(super) struct Switch<'a> {
    routes: &'a mut [Route],
    store: &'a mut Option<Box<dyn Store>>,
    retries: u32,
    outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) has_failed: bool,
    /// The failures that halt the run.
    fatal: Vec<String>,
    first_fatal_slot: u64,
}

impl<'a> Switch<'a> {
    pub(super) fn new(routes: &'a mut [Route], store: &'a mut Option<Box<dyn Store>>) -> Self {
        Self { routes, store, retries: 0, outcome: Outcome::default() }
    }

    /// Makes `call` by awaiting `work`, and says whether to make it again.
    pub(super) async fn again(
        &mut self,
        call: Call,
        work: impl Future<Output = CarbonResult<()>>,
    ) -> bool {
        let is_retried = match call.make(work).await {
            Ok(()) => false,
            // With no switch, a panic is the program's own affair.
            Err((_, Fault::Panic(panic))) if self.routes.is_empty() => {
                std::panic::resume_unwind(panic)
            }
            Err((call, fault)) => {
                Box::pin(self.settle(Failure::new(call, fault, Some(self.retries)))).await
            }
        };
        self.retries = if is_retried { self.retries.saturating_add(1) } else { 0 };
        is_retried
    }

    pub(super) async fn malformed(&mut self, origin: &Arc<Origin>, path: &[u8], error: Error) {
        let failure = Failure::new(Call::new(origin, READER, path), Fault::Error(error), None);
        Box::pin(self.settle(failure)).await;
    }

    /// Says whether the call is to be made again.
    pub(super) async fn settle(&mut self, failure: Failure) -> bool {
        let routed = self.route(&failure).await;
        let is_retried = routed.is_ok() && failure.wants_retry.load(Relaxed);
        failure.call.origin.run.monitor.call_failed(failure.call.pipe, is_retried);
        self.outcome.has_failed |= !is_retried;
        let leaves_a_hole = self.store.is_some() && !is_retried && !failure.is_stored.load(Relaxed);
        let reason = match routed {
            Err(reason) => reason.map(|error| format!(" ({})", error.cause_text())),
            Ok(()) if leaves_a_hole => Some(" (with a store, it must be retried or stored)".into()),
            Ok(()) => return is_retried,
        };
        if self.outcome.fatal.is_empty() {
            self.outcome.first_fatal_slot = failure.update().slot();
        }
        self.outcome.fatal.push(format!("{failure}{}", reason.unwrap_or_default()));
        false
    }

    /// An error halts the run. It holds a reason if there is more to say than the failure.
    async fn route(&mut self, failure: &Failure) -> Result<(), Option<Error>> {
        let is_halting = !self.outcome.fatal.is_empty();
        let Some(route) =
            self.routes.iter_mut().find(|route| !is_halting && (route.takes)(failure))
        else {
            if is_halting || self.store.is_some() || failure.is_panic() {
                return Err(None);
            }
            return Ok(Log.process(failure).await?);
        };
        if let Some(store) = self.store {
            store.discard_call(failure.call.id)?;
        }
        Ok(route.processor.run(failure).await?)
    }

    pub(super) fn finish(self) -> Outcome {
        self.outcome
    }
}

impl Outcome {
    pub(super) fn into_result(self, has_store: bool) -> CarbonResult<()> {
        if self.fatal.is_empty() {
            return Ok(());
        }
        let (place, slot) =
            (if has_store { "before storing" } else { "at" }, self.first_fatal_slot);
        Err(Error::Custom(format!("halted {place} slot {slot}: {}", self.fatal.join("; "))))
    }
}
