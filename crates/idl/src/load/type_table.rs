//! The structs and enums found so far, with the checks that every dialect needs.

use std::collections::HashMap;

use super::{
    MAX_TYPE_DEPTH,
    json::{Node, Result},
    make_unique,
};
use crate::model::{Body, Count, Field, Fields, Layout, Name, Type, TypeDef, Variant};

/// Bounds what generics and aliases can multiply into. The largest known IDL takes 10,000.
const MAX_TYPE_PARTS: usize = 500_000;

#[derive(Default)]
pub(super) struct TypeTable<'a> {
    definitions: Vec<TypeDef>,
    facts: Vec<Facts<'a>>,
    by_key: HashMap<String, usize>,
    nesting: usize,
    parts: usize,
    pub(super) left_out: Vec<String>,
}

struct Facts<'a> {
    origin: Node<'a>,
    align: usize,
    depth: usize,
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
            return Err(at.error(format_args!("the types expand to over {MAX_TYPE_PARTS} parts")));
        }
        Ok(())
    }

    /// A point to which [`forgive`](Self::forgive) can go back.
    pub(super) fn mark(&self) -> usize {
        self.definitions.len()
    }

    /// Leaves `what` out if it needs an undefined type. Many IDLs have such accounts and unused
    /// types, and their instructions and events can be read all the same.
    pub(super) fn forgive<T>(
        &mut self,
        mark: usize,
        what: &Node,
        outcome: Result<T>,
    ) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.is_undefined_type => {
                self.definitions.truncate(mark);
                self.facts.truncate(mark);
                self.by_key.retain(|_, id| *id < mark);
                self.nesting = 0;
                self.left_out.push(format!("{:?} is left out, {error}", what.name()?));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    pub(super) fn find(&self, key: &str) -> Option<Type> {
        self.by_key.get(key).copied().map(Type::Defined)
    }

    /// Reserves a place before the body is read, so that the body can refer to it.
    pub(super) fn begin(&mut self, key: Option<String>, name: Name, origin: &Node<'a>) -> usize {
        let id = self.definitions.len();
        let body = Body::Struct(Fields::default());
        self.definitions.push(TypeDef { name, docs: origin.docs(), body, size: None });
        self.facts.push(Facts { origin: origin.clone(), align: 1, depth: 0 });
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

    /// The size of a type that must have one, small enough to pad or to compare with.
    pub(super) fn fixed_size(&self, ty: &Type, at: &Node) -> Result<usize> {
        (ty.size(&self.definitions).filter(|&size| size <= 10 << 20))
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

    /// The definitions, if each has a value of finite size.
    pub(super) fn finish(self) -> Result<Vec<TypeDef>> {
        fn ends(ty: &Type, finite: &[bool]) -> bool {
            match ty {
                Type::Defined(id) => finite[*id],
                Type::Option(..) | Type::List(_, Count::Prefixed(_) | Count::Rest) => true,
                _ => ty.parts().iter().all(|part| ends(part, finite)),
            }
        }
        let mut finite = vec![false; self.definitions.len()];
        for _ in 0..=MAX_TYPE_DEPTH {
            for (id, definition) in self.definitions.iter().enumerate().rev() {
                let all_end = |fields: &Fields| fields.list.iter().all(|f| ends(&f.ty, &finite));
                finite[id] = finite[id]
                    || match &definition.body {
                        Body::Struct(fields) => all_end(fields),
                        Body::Enum(_, cases) => {
                            cases.is_empty() || cases.iter().any(|v| all_end(&v.fields))
                        }
                    };
            }
        }
        match finite.iter().rposition(|&finite| !finite) {
            Some(id) => {
                let name = &self.definitions[id].name;
                Err(self.facts[id].origin.error(format_args!("the type {name:?} contains itself")))
            }
            None => Ok(self.definitions),
        }
    }
}

fn too_deep(at: &Node) -> super::IdlError {
    at.error(format_args!("types nest over {MAX_TYPE_DEPTH} deep here, or one contains itself"))
}
