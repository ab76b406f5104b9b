//! What a subscription asks for beyond its filters, and what it gives up when a server refuses.
//!
//! Servers word their refusals differently, so any error before a connection's first update counts
//! against the replay. It does no I/O.

use carbon_source::Break;
use tonic::{Code, Status};

/// A server also says that a replay failed when it only has nothing to replay yet.
const TRIES_BEFORE_ASKING_LESS: u32 = 5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Demands {
    pub(crate) replay: Replay,
    /// Whether to ask for [seals](crate::assembler).
    pub(crate) seals: bool,
    /// Errors in a row that may or may not have been refusals.
    failures: u32,
}

/// How much of the past the next connection asks for.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Replay {
    Whole,
    /// What the server has.
    Oldest,
    Nothing,
}

/// How far a connection had come when it ended.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Stage {
    AskedForTheTip,
    AskedForAReplay,
    Flowing,
}

impl Demands {
    pub(crate) fn new(seals: bool) -> Self {
        Self { replay: Replay::Whole, seals, failures: 0 }
    }

    /// The server has sent an update, so the next connection may ask for a whole replay again.
    pub(crate) fn were_met(&mut self) {
        *self = Self::new(self.seals);
    }

    /// Says what `status` means for the stream, and asks for less next time if that may help.
    pub(crate) fn judge(&mut self, status: &Status, stage: Stage) -> Break {
        let text = status.message();
        let code = status.code();
        let cause = format!("{text} ({code:?})");
        let is_refusal = matches!(code, Code::InvalidArgument | Code::Unimplemented);
        match code {
            Code::PermissionDenied | Code::InvalidArgument
                if self.seals && text.contains("block") =>
            {
                self.give_up_seals();
            }
            Code::Unauthenticated | Code::PermissionDenied => {
                return Break::Refused(format!("{cause}; check the token"));
            }
            Code::OutOfRange if text.contains("message length too large") => {
                return Break::Refused(format!("{cause}; raise `max_decoding_message_size`"));
            }
            _ if stage == Stage::AskedForAReplay
                && text.contains("from_slot")
                && code != Code::OutOfRange =>
            {
                self.replay = Replay::Nothing;
            }
            Code::Unavailable | Code::Unknown | Code::Cancelled => {
                return Break::Unreachable(cause);
            }
            _ if stage == Stage::Flowing && is_refusal => return Break::Refused(cause),
            _ if stage == Stage::Flowing => {}
            _ => {
                self.failures += 1;
                let is_certain = is_refusal
                    || code == Code::OutOfRange
                    || text.contains("not available")
                    || self.failures > TRIES_BEFORE_ASKING_LESS;
                if is_certain && !self.ask_less(stage) && is_refusal {
                    return Break::Refused(cause);
                }
            }
        }
        Break::Passing(cause)
    }

    /// Says whether there was anything to give up.
    fn ask_less(&mut self, stage: Stage) -> bool {
        self.failures = 0;
        match (stage, self.replay) {
            (Stage::AskedForAReplay, Replay::Whole) => self.replay = Replay::Oldest,
            (Stage::AskedForAReplay, _) => self.replay = Replay::Nothing,
            _ if self.seals => self.give_up_seals(),
            _ => return false,
        }
        true
    }

    /// The replay may not have been what the server minded, so it is asked for again.
    fn give_up_seals(&mut self) {
        *self = Self::new(false);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is asked for after a server has ended `times` connections with this error, each before
    /// its first update. `None` if the stream has failed by then.
    fn after(code: Code, text: &str, times: u32) -> Option<(Replay, bool)> {
        let mut demands = Demands::new(true);
        for _ in 0..times {
            let stage = match demands.replay {
                Replay::Nothing => Stage::AskedForTheTip,
                _ => Stage::AskedForAReplay,
            };
            if let Break::Refused(_) = demands.judge(&Status::new(code, text), stage) {
                return None;
            }
        }
        Some((demands.replay, demands.seals))
    }

    #[test]
    fn a_refused_replay_is_lowered_at_once_however_it_is_worded() {
        for (code, text) in [
            (Code::OutOfRange, "slot 5 is gone"),
            (Code::InvalidArgument, "failed to get replay position for slot 5"),
            (Code::Internal, "broadcast from 5 is not available, last available: 9"),
        ] {
            assert_eq!(after(code, text, 1), Some((Replay::Oldest, true)));
            assert_eq!(after(code, text, 2), Some((Replay::Nothing, true)));
        }
    }

    #[test]
    fn an_unknown_error_lowers_it_in_the_end_and_an_outage_never_does() {
        assert_eq!(after(Code::Internal, "?", 5), Some((Replay::Whole, true)));
        assert_eq!(after(Code::Internal, "?", 6), Some((Replay::Oldest, true)));
        assert_eq!(after(Code::Unavailable, "restarting", 100), Some((Replay::Whole, true)));
    }

    #[test]
    fn seals_are_given_up_before_the_stream_is() {
        let text = "blocks are not possible to replay";
        assert_eq!(after(Code::InvalidArgument, text, 1), Some((Replay::Whole, false)));
        assert_eq!(
            after(Code::InvalidArgument, "too many filters", 3),
            Some((Replay::Whole, false))
        );
        assert_eq!(after(Code::InvalidArgument, "too many filters", 6), None);
    }
}
