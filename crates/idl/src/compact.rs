//! Writing a program in the compact form, which `load/compact.rs` reads back.
//!
//! `docs/catalogue.md` describes the form.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::model::{
    Absence, Body, Coding, Count, Field, Fields, Filler, Int, Kind, Layout, Presence, Program,
    Role, Type, TypeDef, Variant,
};

/// What the form is told by.
pub(crate) const KIND: &str = "carbonLayouts";

impl Program {
    /// Its layouts with no doc text, one to a line, as [`from_json`](Self::from_json) reads them back.
    ///
    /// ```
    /// use carbon_idl::model::Program;
    ///
    /// let program = Program::from_json(&carbon_test_utils::sample::idl().to_string())?;
    /// let compact = program.to_compact_json();
    /// assert_eq!(Program::from_json(&compact)?.to_compact_json(), compact);
    /// # Ok::<(), carbon_idl::IdlError>(())
    /// ```
    pub fn to_compact_json(&self) -> String {
        let writer = Writer::new(self);
        let layouts = |kind| self.layouts_of(kind).map(|it| writer.layout(it)).collect();
        let sections: [(_, Vec<_>); 5] = [
            ("instructions", layouts(Kind::Instruction)),
            ("events", layouts(Kind::Event)),
            ("accounts", layouts(Kind::Account)),
            (
                "types",
                self.types
                    .iter()
                    .zip(&writer.keys)
                    .map(|(it, key)| writer.definition(it, key))
                    .collect(),
            ),
            ("aliases", self.aliases.iter().map(|it| writer.field(it)).collect()),
        ];
        let mut program = Object::of("kind", json!(KIND)).with("name", json!(*self.name));
        if let Some(address) = self.address {
            program = program.with("address", json!(address.to_string()));
        }
        let mut text = format!("{{{}", program.0.join(","));
        for (key, lines) in sections.iter().filter(|(_, lines)| !lines.is_empty()) {
            text += &format!(",\n\"{key}\":[\n{}\n]", lines.join(",\n"));
        }
        text + "}\n"
    }
}

struct Writer<'a> {
    types: &'a [TypeDef],
    /// What each type is referred to by: its name, with its position if an earlier one has that.
    keys: Vec<String>,
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program) -> Self {
        let mut taken = HashSet::new();
        let mut keys = Vec::new();
        for (position, definition) in program.types.iter().enumerate() {
            let mut key = definition.name.to_string();
            while !taken.insert(key.clone()) {
                key = format!("{key} {position}");
            }
            keys.push(key);
        }
        Self { types: &program.types, keys }
    }

    fn layout(&self, layout: &Layout) -> String {
        let mut object = Object::of("name", json!(*layout.name));
        if layout.discriminators != [Vec::<u8>::new()] {
            object = object
                .with("tags", Value::from_iter(layout.discriminators.iter().map(hex::encode)));
        }
        let marker =
            |(at, bytes): &(usize, Vec<u8>)| json!({ "at": at, "bytes": hex::encode(bytes) });
        object = object
            .with_list("markers", layout.markers.iter().map(marker))
            .with_any("size", layout.size)
            .with_any("anchor", layout.has_custom_anchor_tag.then_some(true))
            .with_any("envelope", layout.envelope.as_ref().map(|it| json!(hex::encode(it))));
        object = match self.struct_of(layout) {
            Some(key) => object.with("fields_of", json!(key)),
            None => object.with_list("fields", layout.fields.iter().map(|it| self.field(it))),
        };
        object.with_list("accounts", layout.accounts.iter().map(role)).end()
    }

    /// The key of the struct that has the layout's name and fields, as Anchor's IDLs have one.
    fn struct_of(&self, layout: &Layout) -> Option<&str> {
        let is_it = |definition: &TypeDef| {
            definition.name == layout.name
                && matches!(&definition.body, Body::Struct(it) if it.list == layout.fields)
        };
        self.types.iter().position(is_it).map(|position| self.keys[position].as_str())
    }

    fn definition(&self, definition: &TypeDef, key: &str) -> String {
        let object = Object::of("name", json!(*definition.name))
            .with_any("key", (*definition.name != *key).then(|| json!(key)));
        match &definition.body {
            Body::Struct(fields) => self.with_fields(object, fields).end(),
            Body::Enum(tag, variants) => {
                let variants = (0..).zip(variants).map(|(position, it)| self.variant(it, position));
                object.with("tag", int(*tag)).with_list("variants", variants).end()
            }
        }
    }

    fn variant(&self, variant: &Variant, position: u64) -> String {
        let object = Object::of("name", json!(*variant.name))
            .with_any("tag", (variant.tag != position).then_some(variant.tag))
            .with_any("count", variant.window.map(count));
        let object = self.with_fields(object, &variant.fields);
        if object.0.len() == 1 { json!(*variant.name).to_string() } else { object.end() }
    }

    fn with_fields(&self, object: Object, fields: &Fields) -> Object {
        if fields.is_tuple {
            return object.with("items", array(fields.list.iter().map(|it| self.ty(&it.ty))));
        }
        object.with_list("fields", fields.list.iter().map(|it| self.field(it)))
    }

    fn field(&self, field: &Field) -> String {
        Object::of(&field.name, self.ty(&field.ty)).end()
    }

    fn ty(&self, ty: &Type) -> String {
        let object = match ty {
            Type::Bool(Int::U8) => return json!("bool").to_string(),
            Type::Int(number) => return int(*number).to_string(),
            Type::F32 => return json!("f32").to_string(),
            Type::F64 => return json!("f64").to_string(),
            Type::Pubkey => return json!("pubkey").to_string(),
            Type::Text(Count::BORSH) => return json!("string").to_string(),
            Type::Bytes(Count::BORSH) => return json!("bytes").to_string(),
            Type::Bool(flag) => Object::of("bool", int(*flag)),
            Type::Text(size) => Object::of("text", count(*size)),
            Type::Bytes(size) => Object::of("bytes", count(*size)),
            Type::List(item, size) => Object::of("list", self.ty(item))
                .with_any("count", (*size != Count::BORSH).then(|| count(*size))),
            Type::Option(inner, absence) => {
                with_absence(Object::of("option", self.ty(inner)), absence)
            }
            Type::Tuple(items) => Object::of("tuple", array(items.iter().map(|it| self.ty(it)))),
            Type::Window(inner, size) => {
                Object::of("window", self.ty(inner)).with("count", count(*size))
            }
            Type::Framed(before, inner, after) => Object::of("framed", self.ty(inner))
                .with_any("before", filler(before))
                .with_any("after", filler(after)),
            Type::Defined(position) => Object::of("defined", json!(self.keys.get(*position))),
        };
        object.end()
    }
}

fn role(role: &Role) -> String {
    let absent = match role.presence {
        Presence::Required => None,
        Presence::Placeholder => Some(json!("placeholder")),
        Presence::Omitted => Some(json!("omitted")),
    };
    let object = Object::of("name", json!(*role.name))
        .with_any("absent", absent)
        .with_any("address", role.address.map(|it| json!(it.to_string())));
    if object.0.len() == 1 { json!(*role.name).to_string() } else { object.end() }
}

fn with_absence(option: Object, absence: &Absence) -> Object {
    match absence {
        Absence::Flag(Int::U8) => option,
        Absence::Flag(flag) => option.with("flag", int(*flag)),
        Absence::PaddedFlag(flag, size) => option.with("flag", int(*flag)).with("padding", size),
        Absence::Sentinel(bytes) => option.with("sentinel", json!(hex::encode(bytes))),
        Absence::EndOfData => option.with("at_end", true),
    }
}

fn int(int: Int) -> Value {
    match int.coding {
        Coding::LittleEndian => int.to_string().into(),
        Coding::BigEndian => format!("{int}be").into(),
        Coding::ShortU16 => "short_u16".into(),
    }
}

fn count(count: Count) -> Value {
    match count {
        Count::Fixed(count) => count.into(),
        Count::Prefixed(prefix) => int(prefix),
        Count::Rest => "rest".into(),
    }
}

fn filler(filler: &Filler) -> Option<Value> {
    match filler {
        Filler::Padding(0) => None,
        Filler::Padding(size) => Some((*size).into()),
        Filler::Constant(bytes) => Some(hex::encode(bytes).into()),
    }
}

/// A JSON object that keeps its keys in the order given. Each value must display as JSON.
struct Object(Vec<String>);

impl Object {
    fn of(key: &str, value: impl ToString) -> Self {
        Self(Vec::new()).with(key, value)
    }

    fn with(mut self, key: &str, value: impl ToString) -> Self {
        self.0.push(format!("{}:{}", json!(key), value.to_string()));
        self
    }

    fn with_any(self, key: &str, value: Option<impl ToString>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    /// An empty list is left out.
    fn with_list(self, key: &str, items: impl Iterator<Item = impl ToString>) -> Self {
        self.with_any(key, Some(array(items)).filter(|list| list != "[]"))
    }

    fn end(self) -> String {
        format!("{{{}}}", self.0.join(","))
    }
}

fn array(items: impl Iterator<Item = impl ToString>) -> String {
    format!("[{}]", Vec::from_iter(items.map(|item| item.to_string())).join(","))
}
