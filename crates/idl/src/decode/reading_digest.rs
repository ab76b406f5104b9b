//! A hash of how a decoder reads calls and events.
//!
//! Databases keep it as the version of a program's dataset. So it leaves out whatever changes no row:
//! doc text, the order of the IDL's lists, and accounts' layouts with the types that only they use.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use super::{Decoder, version::Version};
use crate::model::{Body, Field, Kind, Layout, Type, TypeDef};

impl Decoder {
    /// A hash that changes if some call or event may be read differently, and seldom otherwise.
    pub fn reading_digest(&self) -> String {
        let mut hash = Sha256::new_with_prefix(format!("{:?}", self.strictness));
        for version in self.programs.values().flatten() {
            hash.update(Description::of(version));
        }
        hex::encode(&hash.finalize()[..8])
    }
}

/// One version's layouts, as text.
#[derive(Default)]
struct Description {
    text: String,
    /// The defined types, by position in the IDL, in the order in which they were met.
    met: Vec<usize>,
    numbers: HashMap<usize, usize>,
}

impl Description {
    fn of(version: &Version) -> String {
        let mut description = Self::default();
        description.add(format!("from {}", version.first_slot));
        let mut layouts =
            Vec::from_iter(version.layouts.iter().filter(|it| it.kind != Kind::Account));
        layouts.sort_by_key(|layout| (layout.kind, &layout.name));
        layouts.into_iter().for_each(|layout| description.layout(layout));
        let mut described = 0;
        while let Some(&position) = description.met.get(described) {
            description.definition(&version.types[position]);
            described += 1;
        }
        description.text
    }

    fn add(&mut self, words: impl AsRef<str>) {
        self.text.push_str(words.as_ref());
        self.text.push(';');
    }

    fn layout(&mut self, layout: &Layout) {
        let Layout { kind, name, discriminators, markers, size, accepts_empty, .. } = layout;
        self.add(format!(
            "{kind:?} {name:?} {discriminators:?} {markers:?} {size:?} {accepts_empty}"
        ));
        self.add(format!("{:?} {:?}", layout.fields_added_from, layout.accounts_added_from));
        layout.envelope.iter().for_each(|envelope| self.add(format!("in {envelope:?}")));
        self.fields(&layout.fields);
        for role in &layout.accounts {
            self.add(format!("{:?} {:?} {:?}", role.name, role.presence, role.address));
        }
    }

    fn definition(&mut self, definition: &TypeDef) {
        match &definition.body {
            Body::Struct(fields) => {
                self.add(format!("struct {}", fields.is_tuple));
                self.fields(&fields.list);
            }
            Body::Enum(tag, variants) => {
                self.add(format!("enum {tag:?}"));
                for variant in variants {
                    self.add(format!("{:?} {} {:?}", variant.name, variant.tag, variant.window));
                    self.fields(&variant.fields.list);
                }
            }
        }
    }

    fn fields(&mut self, fields: &[Field]) {
        for field in fields {
            self.add(format!("field {:?}", field.name));
            self.ty(&field.ty);
        }
    }

    fn ty(&mut self, ty: &Type) {
        let (words, inner) = match ty {
            Type::List(inner, count) => (format!("list {count:?}"), std::slice::from_ref(&**inner)),
            Type::Option(inner, absence) => {
                (format!("{absence:?}"), std::slice::from_ref(&**inner))
            }
            Type::Window(inner, count) => (format!("in {count:?}"), std::slice::from_ref(&**inner)),
            Type::Framed(before, inner, after) => {
                (format!("{before:?} {after:?}"), std::slice::from_ref(&**inner))
            }
            Type::Tuple(parts) => (format!("tuple {}", parts.len()), &parts[..]),
            Type::Defined(position) => (format!("type {}", self.number_of(*position)), &[][..]),
            plain => (format!("{plain:?}"), &[][..]),
        };
        self.add(words);
        inner.iter().for_each(|ty| self.ty(ty));
    }

    fn number_of(&mut self, position: usize) -> usize {
        *self.numbers.entry(position).or_insert_with(|| {
            self.met.push(position);
            self.met.len()
        })
    }
}
