//! Which endpoint one request goes to next, and when it is given up. It does no I/O.

use std::time::Duration;

use super::{
    Class, Retry, RpcError,
    error::{PRUNED, of_all},
};

/// For failures that seldom pass, and for an endpoint that has never answered.
const FEW_RETRIES: u32 = 4;
/// Throttling is no failure, so it has a count of its own: some minutes at the slowest pace.
const MAX_THROTTLED: u32 = 100;
/// The retry at which a request is worth a warning.
const WARN_AT_RETRY: u32 = 5;

pub(super) struct Failover {
    retry: Retry,
    current: usize,
    /// Whether only the current endpoint may be asked.
    is_pinned: bool,
    endpoints: Vec<Tries>,
}

#[derive(Default, Clone)]
struct Tries {
    failed: u32,
    throttled: u32,
    /// Set once either count is spent. The endpoint is then asked no more.
    last_error: Option<RpcError>,
}

/// A failed attempt at the current endpoint.
pub(super) struct Attempt {
    pub(super) class: Class,
    pub(super) error: RpcError,
    pub(super) endpoint_has_answered: bool,
}

pub(super) enum Next {
    TryAgain { after: Duration },
    GiveUp,
}

impl Failover {
    pub(super) fn new(retry: Retry, endpoints: usize, first: usize, pinned: Option<usize>) -> Self {
        Self {
            retry,
            current: pinned.unwrap_or(first),
            is_pinned: pinned.is_some(),
            endpoints: vec![Tries::default(); endpoints],
        }
    }

    /// The endpoint to ask.
    pub(super) fn current(&self) -> usize {
        self.current
    }

    /// Whether an answer from the current endpoint should make it the first choice of other
    /// requests. One that needed no other endpoint must not undo another's choice.
    pub(super) fn has_chosen(&self) -> bool {
        self.is_pinned || self.endpoints.iter().any(|it| it.failed + it.throttled > 0)
    }

    pub(super) fn failed(&mut self, attempt: Attempt) -> Next {
        let is_throttled = matches!(attempt.class, Class::Throttled(_));
        let limit = self.limit_for(&attempt);
        let tries = &mut self.endpoints[self.current];
        let count = if is_throttled { &mut tries.throttled } else { &mut tries.failed };
        if *count >= limit {
            tries.last_error = Some(attempt.error);
        } else if *count == WARN_AT_RETRY {
            log::warn!("{}; still trying", attempt.error);
        }
        *count += 1;

        let Some(next) = self.next_endpoint() else { return Next::GiveUp };
        self.current = next;
        let after = match self.endpoints[next].failed.checked_sub(1) {
            // After a 429 the pacer does the waiting.
            Some(number) if !is_throttled => self.retry.delay(number),
            _ => Duration::ZERO,
        };
        Next::TryAgain { after }
    }

    fn limit_for(&self, attempt: &Attempt) -> u32 {
        let few = self.retry.max_retries().min(FEW_RETRIES);
        match attempt.class {
            Class::Throttled(_) => MAX_THROTTLED,
            Class::Refused => 0,
            Class::Doubtful => few,
            Class::Unreachable if !attempt.endpoint_has_answered => few,
            Class::Unreachable | Class::Passing => self.retry.max_retries(),
        }
    }

    fn next_endpoint(&self) -> Option<usize> {
        let count = self.endpoints.len();
        (1..=count)
            .map(|step| (self.current + step) % count)
            .filter(|&next| !self.is_pinned || next == self.current)
            .find(|&next| self.endpoints[next].last_error.is_none())
    }

    /// If one endpoint has pruned what was asked for, another that has not.
    pub(super) fn deeper_endpoint(&self) -> Option<usize> {
        let mut codes = self.endpoints.iter().map(|it| it.last_error.as_ref()?.code());
        let some_pruned = codes.clone().any(|code| code == Some(PRUNED));
        codes.position(|code| some_pruned && code.is_some_and(|code| code != PRUNED))
    }

    pub(super) fn into_error(self) -> RpcError {
        of_all(self.endpoints.into_iter().filter_map(|it| it.last_error).collect())
    }
}
