//! Which of the two sources each block is taken from. It does no I/O.

/// History is closed when this many blocks in a row have come live first.
const HANDOVER_BLOCKS: u32 = 8;
/// A probe asks history for the block this many slots after the live source's next.
const PROBE_AHEAD: u64 = 24;
/// If the live source moves this far before history has that block, it is not lagging.
const PROBE_LENGTH: u64 = 8;

#[derive(Debug)]
pub(super) struct Choice {
    /// The first slot that has not been sent. With none, any block may be the first.
    next: Option<u64>,
    state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum State {
    /// Both sources are read, and each block is taken from the first that has it.
    Racing { history_from: Option<u64>, live_wins: u32 },
    /// Only the live source is read.
    Live,
    /// History has been asked for a block well ahead, which it has only if the live source lags.
    Probing { live_from: u64 },
}

/// Something that happened to a source.
#[derive(Debug, Clone, Copy)]
pub(super) enum Event {
    LiveBlock {
        slot: u64,
        parent_slot: Option<u64>,
    },
    HistoryBlock {
        slot: u64,
    },
    /// The live source is silent, has ended, or gave a block with parts missing.
    LiveFellShort,
    ProbeIsDue,
}

/// What to do with an event's block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Send,
    /// Offer it again after the next block from history, which has yet to reach its parent.
    Hold,
    Skip,
}

/// How history is to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum History {
    Closed,
    Read { from_slot: Option<u64> },
    Probe { from_slot: u64 },
}

impl Choice {
    pub(super) fn new(first_slot: Option<u64>) -> Self {
        Self { next: first_slot, state: State::Racing { history_from: first_slot, live_wins: 0 } }
    }

    pub(super) fn history(&self) -> History {
        match self.state {
            State::Racing { history_from, .. } => History::Read { from_slot: history_from },
            State::Live => History::Closed,
            State::Probing { live_from } => {
                History::Probe { from_slot: live_from.saturating_add(PROBE_AHEAD) }
            }
        }
    }

    pub(super) fn step(&mut self, event: Event) -> Action {
        match event {
            // If it is of another fork, its child will show a gap, and the caller starts again.
            Event::LiveBlock { slot, .. } | Event::HistoryBlock { slot }
                if Some(slot) < self.next =>
            {
                Action::Skip
            }
            Event::LiveBlock { parent_slot, .. }
                if self.next.is_some() && parent_slot >= self.next =>
            {
                self.race();
                Action::Hold
            }
            Event::LiveBlock { slot, .. } => self.take_live(slot),
            Event::HistoryBlock { slot } => self.take_history(slot),
            Event::LiveFellShort => {
                self.race();
                Action::Skip
            }
            Event::ProbeIsDue => {
                if let (State::Live, Some(live_from)) = (self.state, self.next) {
                    self.state = State::Probing { live_from };
                }
                Action::Skip
            }
        }
    }

    fn take_live(&mut self, slot: u64) -> Action {
        self.next = Some(slot.saturating_add(1));
        self.state = match self.state {
            State::Racing { history_from, live_wins } if live_wins + 1 < HANDOVER_BLOCKS => {
                State::Racing { history_from, live_wins: live_wins + 1 }
            }
            State::Probing { live_from } if slot - live_from < PROBE_LENGTH => self.state,
            _ => State::Live,
        };
        Action::Send
    }

    fn take_history(&mut self, slot: u64) -> Action {
        let State::Racing { history_from, .. } = self.state else {
            self.race();
            return Action::Skip;
        };
        self.next = Some(slot.saturating_add(1));
        self.state = State::Racing { history_from, live_wins: 0 };
        Action::Send
    }

    fn race(&mut self) {
        if !matches!(self.state, State::Racing { .. }) {
            self.state = State::Racing { history_from: self.next, live_wins: 0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Eight live blocks, after which history is closed and slot 9 is next.
    const HANDED_OVER: &str = "L1 L2 L3 L4 L5 L6 L7 L8";

    /// `L5` is live block 5, `H5` is history's, `short` is a live source that falls short, and
    /// `probe` is the timer. Checks what is done with the last, and how history is then read.
    #[track_caller]
    fn check(events: &str, action: Action, history: History) {
        let mut choice = Choice::new(Some(1));
        let parse = |word: &str| match word.split_at(1) {
            ("L", slot) => {
                let slot = slot.parse().unwrap();
                Event::LiveBlock { slot, parent_slot: Some(slot - 1) }
            }
            ("H", slot) => Event::HistoryBlock { slot: slot.parse().unwrap() },
            ("s", _) => Event::LiveFellShort,
            _ => Event::ProbeIsDue,
        };
        let actions: Vec<_> = events.split(' ').map(|word| choice.step(parse(word))).collect();
        assert_eq!((actions.last(), choice.history()), (Some(&action), history));
    }

    fn read_from(slot: u64) -> History {
        History::Read { from_slot: Some(slot) }
    }

    #[test]
    fn a_live_block_waits_until_history_has_reached_its_parent() {
        check("L3", Action::Hold, read_from(1));
        check("L3 H1 L3", Action::Hold, read_from(1));
        check("L3 H1 H2 L3", Action::Send, read_from(1));
    }

    #[test]
    fn each_block_is_sent_once() {
        check("H1 L1", Action::Skip, read_from(1));
        check("L1 H1", Action::Skip, read_from(1));
    }

    #[test]
    fn history_is_closed_only_after_eight_live_blocks_in_a_row() {
        check(HANDED_OVER, Action::Send, History::Closed);
        check("L1 L2 L3 H4 L5 L6 L7 L8 L9", Action::Send, read_from(1));
    }

    #[test]
    fn a_gap_or_a_silence_opens_history_at_the_next_slot() {
        check(&format!("{HANDED_OVER} L12"), Action::Hold, read_from(9));
        check(&format!("{HANDED_OVER} short"), Action::Skip, read_from(9));
    }

    #[test]
    fn a_probe_ends_when_the_live_source_keeps_up() {
        check(&format!("{HANDED_OVER} probe L9"), Action::Send, History::Probe { from_slot: 33 });
        let kept_up = "probe L9 L10 L11 L12 L13 L14 L15 L16 L17";
        check(&format!("{HANDED_OVER} {kept_up}"), Action::Send, History::Closed);
    }

    #[test]
    fn a_probe_that_finds_its_block_turns_to_history_and_skips_nothing() {
        check(&format!("{HANDED_OVER} probe L9 H33"), Action::Skip, read_from(10));
    }
}
