//! What changed between two versions of an IDL, and what the new one makes of the old one's bytes.

mod types;

use std::fmt;

use self::types::Comparison;
use crate::model::{Kind, Layout, Name, Presence, Program, spelling_free};

/// One difference in one instruction, event or account.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// What kind of layout changed.
    pub kind: Kind,
    /// Its name, in the new IDL if it has it.
    pub name: Name,
    /// The change, in words.
    pub what: String,
    /// What it does to old bytes.
    pub effect: Effect,
}

/// What happens to bytes of the old layout when they are read with the new one, worst last.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Effect {
    /// They give the same values.
    Harmless,
    /// They give the same values under another name, which may or may not mean the same.
    Renamed,
    /// They give the same values, and lack the last ones.
    Short,
    /// Their last values are not read.
    Long,
    /// They are not recognised.
    Undecoded,
    /// They give wrong values, or fail within a value.
    Misread,
}

impl Effect {
    /// The effect in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Harmless => "harmless",
            Self::Renamed => "renamed",
            Self::Short => "short",
            Self::Long => "long",
            Self::Undecoded => "undecoded",
            Self::Misread => "misread",
        }
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{} {}: {}", self.kind.as_str(), self.name, self.what);
        f.write_str(&text.replace(char::is_control, "\u{fffd}"))
    }
}

/// Every change from `old` to `new`, in the order of their layouts.
pub fn diff(old: &Program, new: &Program) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut is_new = vec![true; new.layouts.len()];
    for layout in &old.layouts {
        let pairing = Pairing::of(layout, old, new);
        if let Some(position) = pairing.successor {
            is_new[position] = false;
        }
        changes.extend(pairing.changes);
    }
    for (layout, _) in new.layouts.iter().zip(is_new).filter(|(_, is_new)| *is_new) {
        changes.push(change(layout, Effect::Harmless, "added".into()));
    }
    changes
}

/// One old layout beside the new layout that takes its place.
pub(crate) struct Pairing {
    pub(crate) successor: Option<usize>,
    pub(crate) changes: Vec<Change>,
    /// How many of the successor's fields the old bytes hold.
    pub(crate) fields_held: usize,
}

impl Pairing {
    pub(crate) fn of(layout: &Layout, old: &Program, new: &Program) -> Self {
        let same_name = |other: &Layout| spelling_free(&other.name) == spelling_free(&layout.name);
        let shares_prefix = |other: &Layout| {
            other.markers == layout.markers
                && other.discriminators.iter().any(|d| layout.discriminators.contains(d))
        };
        let is_announced = layout.discriminators.iter().any(|prefix| !prefix.is_empty());
        let find = |is_it: &dyn Fn(&Layout) -> bool| {
            new.layouts.iter().position(|other| other.kind == layout.kind && is_it(other))
        };
        let by_name = find(&same_name);
        let by_bytes = find(&|other| same_name(other) && shares_prefix(other))
            .or_else(|| find(&|other| is_announced && shares_prefix(other)));

        let alone = |successor, effect, what: &str| Self {
            successor,
            changes: vec![change(layout, effect, what.into())],
            fields_held: usize::MAX,
        };
        match (by_bytes, by_name) {
            (None, None) => alone(None, Effect::Undecoded, "removed"),
            (None, Some(_)) => alone(by_name, Effect::Undecoded, "its discriminator changed"),
            (Some(bytes), Some(name)) if bytes != name => alone(
                by_name,
                Effect::Misread,
                &format!("its discriminator is now {}'s", new.layouts[bytes].name),
            ),
            (Some(position), _) => {
                let successor = &new.layouts[position];
                let mut comparison = Comparison::new(&old.types, &new.types);
                if by_name.is_none() {
                    comparison.note(Effect::Renamed, format!("was named {}", layout.name));
                }
                let fields_held = comparison.top_level(&layout.fields, &successor.fields);
                compare_accounts(layout, successor, &mut comparison);
                let changes = comparison
                    .notes
                    .into_iter()
                    .map(|(effect, what)| change(successor, effect, what));
                Self { successor: Some(position), changes: changes.collect(), fields_held }
            }
        }
    }
}

fn compare_accounts(old: &Layout, new: &Layout, comparison: &mut Comparison) {
    let names =
        |layout: &Layout| layout.accounts.iter().map(|role| role.name.clone()).collect::<Vec<_>>();
    let (old_names, new_names) = (names(old), names(new));
    for (was, now) in old.accounts.iter().zip(&new.accounts) {
        if !comparison.same_place("account", &was.name, &now.name, &old_names, &new_names) {
            return;
        }
        if (was.presence == Presence::Omitted) != (now.presence == Presence::Omitted) {
            let effect =
                if was.presence == Presence::Omitted { Effect::Misread } else { Effect::Harmless };
            comparison
                .note(effect, format!("whether account {} can be left out changed", now.name));
        }
    }
    let shared = old_names.len().min(new_names.len());
    comparison.tail(Effect::Short, "appends the accounts", &new_names[shared..]);
    comparison.tail(Effect::Long, "drops the accounts", &old_names[shared..]);
}

fn change(layout: &Layout, effect: Effect, what: String) -> Change {
    Change { kind: layout.kind, name: Name::clone(&layout.name), what, effect }
}
