//! Making calls, and deciding what becomes of those that fail.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use async_trait::async_trait;
use futures::future::BoxFuture;

use crate::{
    call::{Call, Fault, Origin, PipeKind, PipeName},
    error::{CarbonResult, Error},
    failure::{Failure, Log},
    processor::Processor,
    store::Store,
};

pub(super) const READER: PipeName = PipeKind::Reader.at(0);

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
    outcome: Outcome,
}

/// Which pipe is called, and for what.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) origin: &'a Arc<Origin>,
    pub(super) pipe: PipeName,
    /// Of the instruction, if the call is for one.
    pub(super) path: &'a [u8],
}

/// Why a failure halts the run.
enum Halted {
    NoRouteTakesIt,
    By(Error),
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
        Self { routes, store, outcome: Outcome::default() }
    }

    /// Calls `run` with `pipe` and `input`, and again for as long as a route asks for that.
    pub(super) async fn call<P: Send, I: Sync + ?Sized>(
        &mut self,
        place: Place<'_>,
        pipe: &mut P,
        input: &I,
        run: for<'c> fn(&'c mut P, &'c I) -> BoxFuture<'c, CarbonResult<()>>,
    ) {
        let mut retries = 0_u32;
        loop {
            let call = Call::new(place.origin, place.pipe, place.path);
            let failure = match call.make(run(pipe, input)).await {
                Ok(()) => return,
                // With no switch, a panic is the program's own affair.
                Err((_, Fault::Panic(panic))) if self.routes.is_empty() => {
                    std::panic::resume_unwind(panic)
                }
                Err((call, fault)) => Failure::new(call, fault, Some(retries)),
            };
            if !Box::pin(self.settle(failure)).await {
                return;
            }
            retries = retries.saturating_add(1);
        }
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
            Err(Halted::NoRouteTakesIt) => String::new(),
            Err(Halted::By(error)) => format!(" ({})", error.cause_text()),
            Ok(()) if leaves_a_hole => " (with a store, it must be retried or stored)".into(),
            Ok(()) => return is_retried,
        };
        if self.outcome.fatal.is_empty() {
            self.outcome.first_fatal_slot = failure.update().slot();
        }
        self.outcome.fatal.push(format!("{failure}{reason}"));
        false
    }

    async fn route(&mut self, failure: &Failure) -> Result<(), Halted> {
        let is_halting = !self.outcome.fatal.is_empty();
        let Some(route) =
            self.routes.iter_mut().find(|route| !is_halting && (route.takes)(failure))
        else {
            if is_halting || self.store.is_some() || failure.is_panic() {
                return Err(Halted::NoRouteTakesIt);
            }
            return Log.process(failure).await.map_err(Halted::By);
        };
        if let Some(store) = self.store {
            store.discard_call(failure.call.id).map_err(Halted::By)?;
        }
        route.processor.run(failure).await.map_err(Halted::By)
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
        let place = if has_store { "before storing" } else { "at" };
        let slot = self.first_fatal_slot;
        Err(Error::Custom(format!("halted {place} slot {slot}: {}", self.fatal.join("; "))))
    }
}
