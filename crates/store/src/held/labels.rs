//! The two kinds of text in `carbon_cursors`, as types: labels of a fingerprint, and cursors' names.

use carbon_table::Slots;

/// One thing that a cursor indexes, as [`Cursor::new`](carbon_core::store::Cursor::new) spells it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Label<'a> {
    /// An address, or `*` for all.
    Program(&'a str),
    Owner,
    /// Only these. `None` if the label cannot be read.
    SomeSlots(Option<Slots>),
    FailedTransactions,
    Other,
}

/// What a cursor's name says about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CursorName<'a> {
    /// The cursor that it will be joined to, or else its whole name.
    pub(crate) whole: &'a str,
    /// Its slots, if it is a shard of that.
    pub(crate) shard: Option<Slots>,
}

impl<'a> Label<'a> {
    pub(crate) const ALL_PROGRAMS: &'static str = "*";

    pub(crate) fn of(text: &'a str) -> Self {
        match text.split_once(' ') {
            Some(("program", address)) => Self::Program(address),
            Some(("owner", _)) => Self::Owner,
            Some(("slots", slots)) if slots != "*" => Self::SomeSlots(parse_slots(slots, " to ")),
            Some(("failed", _)) => Self::FailedTransactions,
            _ => Self::Other,
        }
    }

    pub(crate) fn program(self) -> Option<&'a str> {
        if let Self::Program(address) = self { Some(address) } else { None }
    }
}

impl<'a> CursorName<'a> {
    pub(crate) fn of(name: &'a str) -> Self {
        let Some((whole, part)) = name.rsplit_once('+') else {
            return Self { whole: name, shard: None };
        };
        Self { whole, shard: part.strip_prefix("shard-").and_then(|it| parse_slots(it, "-")) }
    }

    /// Its slots, if it is a shard of `cursor`.
    pub(crate) fn shard_of(self, cursor: &str) -> Option<Slots> {
        self.shard.filter(|_| self.whole == cursor)
    }

    pub(crate) fn of_shard(cursor: &str, first: u64, last: u64) -> String {
        format!("{cursor}+shard-{first}-{last}")
    }
}

fn parse_slots(text: &str, separator: &str) -> Option<Slots> {
    let (first, last) = text.split_once(separator)?;
    Slots::new(first.parse().ok()?, last.parse().ok()?)
}
