//! The structs and enums found so far, with the checks that every dialect needs.

use std::collections::HashMap;

use super::{
    Fault, IdlError, MAX_TYPE_DEPTH,
    json::{Node, Result},
    make_unique,
};
use crate::model::{
    Body, Count, Field, Fields, Kind, Layout, Name, Program, Type, TypeDef, Unreadable, Variant,
};

/// Bounds what generics and aliases can multiply into. The largest known IDL takes 10,000.
const MAX_TYPE_PARTS: usize = 500_000;

#[derive(Default)]
pub(super) struct TypeTable<'a> {
    definitions: Vec<TypeDef>,
    facts: Vec<Facts<'a>>,
    by_key: HashMap<String, usize>,
    nesting: usize,
    parts: usize,
    left_out: Vec<String>,
    unreadable: Vec<Unreadable>,
    /// The first layout that was malformed.
    first_fault: Option<IdlError>,
}

struct Facts<'a> {
    origin: Node<'a>,
    align: usize,
    depth: usize,
    /// Whether it is known to have a value of finite size.
    is_finite: bool,
}

impl<'a> TypeTable<'a> {
    /// Counts one more level of nesting, until [`leave`](Self::leave).
    pub(super) fn enter(&mut self, at: &Node) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_TYPE_DEPTH { Err(too_deep(at)) } else { self.spend(1, at) }
    }

    pub(super) fn leave(&mut self) {
        self.nesting -= 1;
    }

    /// A copy of `ty`, paid for.
    pub(super) fn copy(&mut self, ty: &Type, at: &Node) -> Result<Type> {
        fn count(ty: &Type) -> usize {
            1 + ty.parts().iter().map(count).sum::<usize>()
        }
        self.spend(count(ty), at).map(|()| ty.clone())
    }

    pub(super) fn spend(&mut self, parts: usize, at: &Node) -> Result<()> {
        self.parts += parts;
        if self.parts > MAX_TYPE_PARTS {
            let cause = format!("the types expand to over {MAX_TYPE_PARTS} parts");
            return Err(at.over_limit(cause));
        }
        Ok(())
    }

    /// A point to which [`forgive`](Self::forgive) can go back.
    pub(super) fn mark(&self) -> usize {
        self.definitions.len()
    }

    /// Leaves out `what`, with the types found since `mark`, if it could not be read. It is a layout
    /// of this `kind`, or else a type that none uses.
    pub(super) fn forgive<T>(
        &mut self,
        mark: usize,
        kind: Option<Kind>,
        what: &Node,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        let error = match outcome.and_then(|read| self.check_finite(mark).map(|()| read)) {
            Ok(read) => return Ok(Some(read)),
            Err(error) if error.fault == Fault::OverLimit => return Err(error),
            Err(error) => error,
        };
        if self.definitions.len() > mark {
            // Paid for, since forgetting them looks at every other.
            self.spend(self.by_key.len() / 64, what)?;
            self.definitions.truncate(mark);
            self.facts.truncate(mark);
            self.by_key.retain(|_, id| *id < mark);
        }
        self.nesting = 0;
        let name = what.name().unwrap_or_default();
        let warning = format!("{name:?} is left out, {error}");
        self.left_out.push(warning.clone());
        if let Some(kind) = kind {
            self.unreadable.push(Unreadable { kind, name, warning });
            if error.fault == Fault::Malformed {
                self.first_fault.get_or_insert(error);
            }
        }
        Ok(None)
    }

    pub(super) fn find(&self, key: &str) -> Option<Type> {
        self.by_key.get(key).copied().map(Type::Defined)
    }

    /// Reserves a place before the body is read, so that the body can refer to it.
    pub(super) fn begin(&mut self, key: Option<String>, name: Name, origin: &Node<'a>) -> usize {
        let id = self.definitions.len();
        let body = Body::Struct(Fields::default());
        self.definitions.push(TypeDef { name, docs: origin.docs(), body, size: None });
        self.facts.push(Facts { origin: origin.clone(), align: 1, depth: 0, is_finite: false });
        self.by_key.extend(key.map(|key| (key, id)));
        id
    }

    pub(super) fn complete(&mut self, id: usize, mut body: Body, align: usize) -> Result<Type> {
        let size = match &mut body {
            Body::Struct(fields) => {
                make_unique(fields.list.iter_mut().map(|field| &mut field.name));
                Type::total_size(fields.list.iter().map(|field| &field.ty), &self.definitions)
            }
            Body::Enum(tag, variants) => {
                for variant in variants.iter_mut() {
                    make_unique(variant.fields.list.iter_mut().map(|field| &mut field.name));
                }
                let payload = |variant: &Variant| match variant.window {
                    Some(Count::Fixed(size)) => Some(size),
                    None if variant.fields.list.is_empty() => Some(0),
                    _ => None,
                };
                let first = variants.first().map_or(Some(0), payload);
                let shared =
                    first.filter(|_| variants.iter().all(|variant| payload(variant) == first));
                shared.zip(Type::Int(*tag).size(&[])).map(|(payload, tag)| payload + tag)
            }
        };
        let depth = 1 + body.field_types().map(|ty| self.depth(ty)).max().unwrap_or(0);
        if depth > MAX_TYPE_DEPTH {
            return Err(too_deep(&self.facts[id].origin));
        }
        let facts = &mut self.facts[id];
        (facts.align, facts.depth) = (align, depth);
        let definition = &mut self.definitions[id];
        (definition.body, definition.size) = (body, size);
        Ok(Type::Defined(id))
    }

    pub(super) fn get(&self, ty: &Type) -> Option<&TypeDef> {
        let Type::Defined(id) = ty else { return None };
        self.definitions.get(*id)
    }

    /// The fields of an event or account of type `ty`. Anything but a struct is one field.
    pub(super) fn top_level_fields(&self, ty: Type) -> Vec<Field> {
        match self.get(&ty).map(|definition| &definition.body) {
            Some(Body::Struct(fields)) if !fields.is_tuple => fields.list.clone(),
            _ => vec![Field::new("value", ty)],
        }
    }

    /// Programs with no discriminators often start each account with an enum that has a variant
    /// named after it, such as `Key::MetadataV1` for `Metadata`.
    pub(super) fn key_marker(&self, account: &Layout) -> Option<(usize, Vec<u8>)> {
        let Body::Enum(tag, variants) = &self.get(&account.fields.first()?.ty)?.body else {
            return None;
        };
        let named = |name: &str| variants.iter().find(|key| key.name.eq_ignore_ascii_case(name));
        let key = named(&account.name).or_else(|| named(&format!("{}V1", account.name)))?;
        Some((0, tag.encode(key.tag)?))
    }

    pub(super) fn size(&self, ty: &Type) -> Option<usize> {
        ty.size(&self.definitions)
    }

    /// The size of a type that must have one, small enough to pad or to compare with.
    pub(super) fn fixed_size(&self, ty: &Type, at: &Node) -> Result<usize> {
        (self.size(ty).filter(|&size| size <= 10 << 20))
            .ok_or_else(|| at.error("this needs a type of a fixed size, of at most 10 MiB"))
    }

    /// The alignment of `ty` in a program's memory, where 128-bit integers align to 8.
    pub(super) fn align(&self, ty: &Type) -> usize {
        match ty {
            Type::Int(int) => usize::from(int.bytes).min(8),
            Type::F32 => 4,
            Type::F64 => 8,
            Type::Defined(id) => self.facts[*id].align,
            _ => ty.parts().iter().map(|part| self.align(part)).max().unwrap_or(1),
        }
    }

    fn depth(&self, ty: &Type) -> usize {
        match ty {
            Type::Defined(id) => self.facts[*id].depth,
            _ => ty.parts().iter().map(|part| 1 + self.depth(part)).max().unwrap_or(0),
        }
    }

    /// Fails unless each type since `mark` has a value of finite size.
    pub(super) fn check_finite(&mut self, mark: usize) -> Result<()> {
        for _ in 0..=MAX_TYPE_DEPTH {
            if self.facts[mark..].iter().all(|facts| facts.is_finite) {
                return Ok(());
            }
            for id in (mark..self.definitions.len()).rev() {
                let all_end = |fields: &Fields| fields.list.iter().all(|it| self.ends(&it.ty));
                self.facts[id].is_finite = match &self.definitions[id].body {
                    Body::Struct(fields) => all_end(fields),
                    Body::Enum(_, cases) => {
                        cases.is_empty() || cases.iter().any(|case| all_end(&case.fields))
                    }
                };
            }
        }
        match self.facts.iter().rposition(|facts| !facts.is_finite) {
            Some(id) => {
                let name = &self.definitions[id].name;
                Err(self.facts[id].origin.error(format_args!("the type {name:?} contains itself")))
            }
            None => Ok(()),
        }
    }

    fn ends(&self, ty: &Type) -> bool {
        match ty {
            Type::Defined(id) => self.facts[*id].is_finite,
            Type::Option(..) | Type::List(_, Count::Prefixed(_) | Count::Rest) => true,
            _ => ty.parts().iter().all(|part| self.ends(part)),
        }
    }

    /// The program of these layouts, which names no address yet.
    pub(super) fn finish(
        self,
        name: Name,
        layouts: Vec<Layout>,
        aliases: Vec<Field>,
    ) -> Result<Program> {
        if let Some(fault) = self.first_fault.filter(|_| layouts.is_empty()) {
            return Err(fault);
        }
        let Self { definitions: types, left_out, unreadable, .. } = self;
        Ok(Program { name, address: None, layouts, types, aliases, left_out, unreadable })
    }
}

fn too_deep(at: &Node) -> IdlError {
    at.over_limit(format_args!(
        "types nest over {MAX_TYPE_DEPTH} deep here, or one contains itself"
    ))
}
