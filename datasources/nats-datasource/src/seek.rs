//! Finding one's place in the stream.

use async_nats::jetstream::stream::Stream;
use carbon_core::error::{CarbonResult, Error};
use carbon_nats::Jet;

use crate::part::Label;

/// The label of message `number`, unless that has expired.
pub(crate) async fn label(jet: &Jet, stream: &Stream, number: u64) -> CarbonResult<Option<Label>> {
    let message = jet.message(|| stream.get_raw_message(number)).await?;
    let label = message.map(|it| Label::read(&it.payload).map(|(label, _)| label));
    label.transpose().map_err(|error| unreadable(jet, number, &error))
}

/// The label of the newest message, if there is any.
pub(crate) async fn last_label(jet: &Jet, stream: &Stream) -> CarbonResult<Option<Label>> {
    match &stream.cached_info().state {
        state if state.messages == 0 => Ok(None),
        state => label(jet, stream, state.last_sequence).await,
    }
}

/// The number of the message after the last one below `slot`.
///
/// Slots go back at a fork, so the first message above `slot` may be of a branch that lost. Roots only
/// rise, though, and once one has reached `slot`, nothing lower can follow.
pub(crate) async fn first_from(jet: &Jet, stream: &Stream, slot: u64) -> CarbonResult<u64> {
    let state = &stream.cached_info().state;
    let oldest = state.first_sequence.max(1);
    let (mut low, mut high) = (oldest, state.last_sequence + 1);
    while low < high {
        let middle = low.midpoint(high);
        let root = label(jet, stream, middle).await?.and_then(|it| it.checkpoint().root());
        if root.is_some_and(|root| root.slot >= slot) { high = middle } else { low = middle + 1 }
    }
    while high > oldest && label(jet, stream, high - 1).await?.is_some_and(|it| it.slot() >= slot) {
        high -= 1;
    }
    Ok(high)
}

pub(crate) fn unreadable(jet: &Jet, number: u64, cause: &std::io::Error) -> Error {
    jet.failure(format_args!(
        "cannot use message {number} of {}: {cause}",
        jet.stream_name(crate::STREAM)
    ))
}
