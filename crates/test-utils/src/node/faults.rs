//! Which requests fail, and how.

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

/// One way for a request to go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fault {
    /// It is answered as usual, so that a later fault falls on a later request.
    None,
    /// This HTTP status.
    Status(u16),
    /// HTTP 429, with a `Retry-After` of these whole seconds.
    Throttle(Duration),
    /// This JSON-RPC error code. The message repeats the key, as some providers' do.
    Error(i64),
    /// A `null` result, or a notification with a `null` block.
    Null,
    /// An empty list, as from a lagging node.
    Empty,
    /// Half of the reply. A subscription is accepted and closed at once.
    Cut,
    /// No reply. A subscription is accepted, and then gets only pings.
    Stall,
    /// A reply that never ends, and comes a byte at a time.
    Drip,
    /// This HTTP status, with a JSON-RPC error about the plan in its body.
    Explained(u16),
    /// A block or transaction whose `meta` is `null`.
    NoMeta,
    /// A block or transaction with `null` for its inner instructions and its logs.
    NoCallsOrLogs,
}

const PASSING: [Fault; 8] = [
    Fault::Status(429),
    Fault::Status(500),
    Fault::Status(502),
    Fault::Status(503),
    Fault::Error(-32004),
    Fault::Error(-32014),
    Fault::Null,
    Fault::Cut,
];

#[derive(Debug, Default)]
pub(super) struct Faults {
    scripts: HashMap<String, VecDeque<Fault>>,
    random: Option<(f64, fastrand::Rng)>,
}

impl Faults {
    pub(super) fn script(&mut self, method: &str, faults: impl IntoIterator<Item = Fault>) {
        self.scripts.entry(method.into()).or_default().extend(faults);
    }

    pub(super) fn randomize(&mut self, share: f64, seed: u64) {
        self.random = Some((share, fastrand::Rng::with_seed(seed)));
    }

    pub(super) fn next(&mut self, method: &str) -> Option<Fault> {
        let scripted = self.scripts.get_mut(method).and_then(VecDeque::pop_front);
        let fault = scripted.or_else(|| {
            let (share, random) = self.random.as_mut().filter(|_| method.starts_with("get"))?;
            (random.f64() < *share).then(|| PASSING[random.usize(..PASSING.len())])
        });
        fault.filter(|&fault| fault != Fault::None)
    }
}
