//! Whether bytes written with one type read rightly with another.

use std::collections::HashSet;

use super::Effect;
use crate::model::{Body, Count, Field, Int, Name, Type, TypeDef, spelling_free};

pub(super) struct Comparison<'a> {
    old: &'a [TypeDef],
    new: &'a [TypeDef],
    /// Each pair of definitions is compared once, which also ends recursion.
    visited: HashSet<(usize, usize)>,
    pub(super) notes: Vec<(Effect, String)>,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(old: &'a [TypeDef], new: &'a [TypeDef]) -> Self {
        Self { old, new, visited: HashSet::new(), notes: Vec::new() }
    }

    pub(super) fn note(&mut self, effect: Effect, what: String) {
        self.notes.push((effect, what));
    }

    pub(super) fn tail(&mut self, effect: Effect, verb: &str, names: &[Name]) {
        if !names.is_empty() {
            self.note(effect, format!("{verb} {}", names.join(", ")));
        }
    }

    /// Whether `now` stands where `was` did. It does not if either name is found elsewhere.
    pub(super) fn same_place(
        &mut self,
        noun: &str,
        was: &str,
        now: &str,
        old: &[Name],
        new: &[Name],
    ) -> bool {
        let among = |name: &str, names: &[Name]| {
            names.iter().any(|other| spelling_free(other) == spelling_free(name))
        };
        if spelling_free(was) == spelling_free(now) {
            return true;
        }
        let moved = among(was, new) || among(now, old);
        let effect = if moved { Effect::Misread } else { Effect::Renamed };
        self.note(effect, format!("{noun} {now} stands where {was} did"));
        !moved
    }

    /// Compares a layout's own fields, and returns how many of the new ones old bytes hold.
    pub(super) fn top_level(&mut self, old: &[Field], new: &[Field]) -> usize {
        let Some((dropped, appended)) = self.fields("", old, new) else { return new.len() };
        self.tail(Effect::Short, "appends the fields", &names(appended));
        self.tail(Effect::Long, "drops the fields", &names(dropped));
        new.len() - appended.len()
    }

    /// What is left of each list where the other ends, or `None` once they are out of step.
    fn fields<'f>(
        &mut self,
        owner: &str,
        mut old: &'f [Field],
        mut new: &'f [Field],
    ) -> Option<(&'f [Field], &'f [Field])> {
        let (old_names, new_names) = (names(old), names(new));
        while let ([was, ..], [now, ..]) = (old, new) {
            if let Some((spare, taken)) = self.reused_padding(old, new) {
                let reused = names(&new[..taken]).join(", ");
                self.note(Effect::Harmless, format!("{owner}{} is now {reused}", was.name));
                (old, new) = (&old[spare..], &new[taken..]);
                continue;
            }
            let place = format!("{owner}{}", now.name);
            let noun = if owner.is_empty() {
                "field".into()
            } else {
                format!("in {}, field", owner.trim_end_matches('.'))
            };
            if !self.same_place(&noun, &was.name, &now.name, &old_names, &new_names)
                || !self.ty(&place, &was.ty, &now.ty)
            {
                return None;
            }
            (old, new) = (&old[1..], &new[1..]);
        }
        Some((old, new))
    }

    /// How many fields of each list cover the same bytes, where the old ones were spare.
    fn reused_padding(&self, old: &[Field], new: &[Field]) -> Option<(usize, usize)> {
        let is_spare = |field: &Field| {
            let name = field.name.to_lowercase();
            ["pad", "reserved", "unused"]
                .iter()
                .any(|word| name.trim_start_matches('_').starts_with(word))
        };
        let unchanged = old[0].ty.size(self.old) == new[0].ty.size(self.new) && is_spare(&new[0]);
        (1..=old.iter().take_while(|field| is_spare(field) && !unchanged).count()).find_map(
            |spare| {
                let room = Type::total_size(old[..spare].iter().map(|field| &field.ty), self.old)?;
                let mut sizes = new.iter().scan(0_usize, |total, field| {
                    *total = total
                        .checked_add(field.ty.size(self.new)?)
                        .filter(|total| *total <= room)?;
                    Some(*total)
                });
                Some((spare, sizes.position(|total| total == room)? + 1))
            },
        )
    }

    fn ty(&mut self, place: &str, old: &Type, new: &Type) -> bool {
        let same_shell = match (old, new) {
            (Type::Defined(old), Type::Defined(new)) => return self.defined(*old, *new),
            (Type::List(item, a), Type::Bytes(b)) | (Type::Bytes(a), Type::List(item, b))
                if **item == Type::Int(Int::U8) && a == b =>
            {
                return true;
            }
            (Type::List(_, a), Type::List(_, b)) | (Type::Window(_, a), Type::Window(_, b)) => {
                a == b
            }
            (Type::Option(_, a), Type::Option(_, b)) => a == b,
            (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
            (Type::Framed(a, _, b), Type::Framed(c, _, d)) => (a, b) == (c, d),
            _ => old == new,
        };
        if !same_shell {
            let (was, now) = (describe(old, self.old), describe(new, self.new));
            let effect =
                if self.is_relabelled(old, new) { Effect::Renamed } else { Effect::Misread };
            self.note(effect, format!("{place} was {was} and is {now}"));
            return effect == Effect::Renamed;
        }
        old.parts().iter().zip(new.parts()).all(|(old, new)| self.ty(place, old, new))
    }

    /// Whether `new` is just the plain bytes of `old`, or the number of an enum with no fields.
    fn is_relabelled(&self, old: &Type, new: &Type) -> bool {
        match (old, new) {
            (_, Type::Bytes(Count::Fixed(_))) => old.size(self.old) == new.size(self.new),
            (_, Type::List(item, Count::Fixed(_))) if **item == Type::Int(Int::U8) => {
                old.size(self.old) == new.size(self.new)
            }
            (Type::Defined(id), Type::Int(int)) => {
                let body = &self.old[*id].body;
                matches!(body, Body::Enum(tag, _) if tag == int)
                    && body.field_types().next().is_none()
            }
            _ => false,
        }
    }

    fn defined(&mut self, old: usize, new: usize) -> bool {
        if !self.visited.insert((old, new)) {
            return true;
        }
        let (was, TypeDef { name, body, .. }) = (&self.old[old].body, &self.new[new]);
        match (was, body) {
            (Body::Struct(old), Body::Struct(new)) => self.nested(name, &old.list, &new.list),
            (Body::Enum(old_tag, old), Body::Enum(new_tag, new)) if old_tag == new_tag => {
                let [old_names, new_names] =
                    [old, new].map(|all| all.iter().map(|v| v.name.clone()).collect::<Vec<_>>());
                let added = new.iter().filter(|now| old.iter().all(|was| was.tag != now.tag));
                let added: Vec<_> = added.map(|variant| variant.name.clone()).collect();
                self.tail(Effect::Harmless, &format!("{name} gains"), &added);
                for was in old {
                    match new.iter().find(|now| (now.tag, now.window) == (was.tag, was.window)) {
                        None => self.note(Effect::Misread, format!("{name} loses {}", was.name)),
                        Some(now)
                            if self.same_place(
                                &format!("in {name}, variant"),
                                &was.name,
                                &now.name,
                                &old_names,
                                &new_names,
                            ) =>
                        {
                            self.nested(
                                &format!("{name}::{}", now.name),
                                &was.fields.list,
                                &now.fields.list,
                            );
                        }
                        Some(_) => return false,
                    }
                }
                // Values of the other variants still leave the fields after them in step.
                true
            }
            _ => {
                self.note(Effect::Misread, format!("{name} is another kind of type"));
                false
            }
        }
    }

    /// Below the top level, nothing marks where old bytes stop.
    fn nested(&mut self, owner: &str, old: &[Field], new: &[Field]) -> bool {
        let Some((dropped, appended)) = self.fields(&format!("{owner}."), old, new) else {
            return false;
        };
        self.tail(Effect::Misread, &format!("{owner} gains"), &names(appended));
        self.tail(Effect::Misread, &format!("{owner} loses"), &names(dropped));
        dropped.is_empty() && appended.is_empty()
    }
}

fn names(fields: &[Field]) -> Vec<Name> {
    fields.iter().map(|field| field.name.clone()).collect()
}

fn describe(ty: &Type, types: &[TypeDef]) -> String {
    let parts = ty.parts().iter().map(|part| describe(part, types)).collect::<Vec<_>>().join(", ");
    match ty {
        Type::Bool(_) => "bool".into(),
        Type::Int(int) => int.to_string(),
        Type::F32 => "f32".into(),
        Type::F64 => "f64".into(),
        Type::Pubkey => "pubkey".into(),
        Type::Text(_) => "string".into(),
        Type::Bytes(Count::Fixed(size)) => format!("[u8; {size}]"),
        Type::Bytes(_) => "bytes".into(),
        Type::List(_, Count::Fixed(count)) => format!("[{parts}; {count}]"),
        Type::List(..) => format!("Vec<{parts}>"),
        Type::Option(..) => format!("Option<{parts}>"),
        Type::Tuple(_) => format!("({parts})"),
        Type::Window(..) | Type::Framed(..) => format!("padded {parts}"),
        Type::Defined(id) => types[*id].name.to_string(),
    }
}
