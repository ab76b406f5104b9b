//! The types of the Anchor family of IDLs: Borsh, or memory images if they are zero-copy.

use std::collections::HashMap;

use serde_json::Value;

use super::{
    json::{Node, Result},
    rust_types::{self, Source, primitive},
    type_table::TypeTable,
};
use crate::model::{Absence, Body, Count, Field, Fields, Filler, Int, Name, Type, Variant};

pub(super) struct Resolver<'a> {
    pub(super) table: TypeTable<'a>,
    declared: HashMap<Name, Node<'a>>,
}

/// What a type means depends on where it is used.
#[derive(Default)]
struct Scope {
    generics: HashMap<Name, Argument>,
    /// Within a zero-copy type, every struct is laid out as in memory.
    in_memory: bool,
}

#[derive(Debug, Clone)]
enum Argument {
    Type(Type),
    Const(usize),
}

impl<'a> Resolver<'a> {
    pub(super) fn new(root: &Node<'a>) -> Result<Self> {
        let mut declared = HashMap::new();
        // Legacy IDLs define an account's type where they list it.
        let inline = root.list("accounts")?.into_iter().filter(|node| node.get("type").is_some());
        for node in inline.chain(root.list("types")?) {
            if let Ok(name) = node.name() {
                declared.insert(name, node);
            }
        }
        Ok(Self { table: TypeTable::default(), declared })
    }

    pub(super) fn named_fields(&mut self, nodes: &[Node<'a>]) -> Result<Vec<Field>> {
        nodes.iter().map(|node| self.named_field(node, &Scope::default())).collect()
    }

    pub(super) fn by_name(&mut self, name: &str, at: &Node<'a>) -> Result<Type> {
        match at.get("type") {
            Some(_) if self.declared.get(name).is_some_and(|other| other.value != at.value) => {
                self.define(at, None, name.into(), &Scope::default())
            }
            _ => self.defined(name, &[], at, &Scope::default()),
        }
    }

    /// Reads the types that no layout uses, and returns the aliases.
    pub(super) fn resolve_unused(&mut self, root: &Node<'a>) -> Result<Vec<Field>> {
        let mut aliases = Vec::new();
        for node in root.list("types")? {
            let name = node.name()?;
            if !node.list("generics")?.is_empty()
                || self.table.find(&key(&name, &[], true)).is_some()
            {
                continue;
            }
            let mark = self.table.mark();
            let read = self.defined(&name, &[], &node, &Scope::default());
            let Some(ty) = self.table.forgive(mark, None, &node, read)? else { continue };
            if alias_target(&node.need("type")?).is_some() {
                aliases.push(Field { name, docs: node.docs(), ty });
            }
        }
        Ok(aliases)
    }

    fn named_field(&mut self, node: &Node<'a>, scope: &Scope) -> Result<Field> {
        Ok(Field {
            name: node.name()?,
            docs: node.docs(),
            ty: self.ty(&node.need("type")?, scope)?,
        })
    }

    fn ty(&mut self, node: &Node<'a>, scope: &Scope) -> Result<Type> {
        self.table.enter(node)?;
        let ty = match node.value {
            Value::String(name) => match primitive(name) {
                Some(ty) => ty,
                // Some tools write a type's name, or its Rust source, with no `defined` around it.
                None if self.declared.contains_key(name.as_str())
                    || rust_types::parse(name).is_some() =>
                {
                    self.defined(name, &[], node, scope)?
                }
                None => return Err(node.error(format_args!("unknown type {name:?}"))),
            },
            Value::Object(object) => {
                let forms = object.keys().filter_map(|form| Some((form, node.get(form)?)));
                let mut types =
                    forms.filter_map(|(form, of)| self.compound(form, &of, scope).transpose());
                types.next().unwrap_or_else(|| Err(node.error("unknown kind of type")))?
            }
            _ => return Err(node.error("expected a type")),
        };
        self.table.leave();
        Ok(ty)
    }

    /// The type `{form: of}`, or `None` if `form` is some other key.
    fn compound(&mut self, form: &str, of: &Node<'a>, scope: &Scope) -> Result<Option<Type>> {
        Ok(Some(match form {
            "vec" | "hashSet" | "bTreeSet" => Type::List(self.ty(of, scope)?.into(), Count::BORSH),
            "hashMap" | "bTreeMap" => {
                Type::List(self.tuple(&of.pair()?, scope)?.into(), Count::BORSH)
            }
            "tuple" => self.tuple(&of.items()?, scope)?,
            "option" => Type::Option(self.ty(of, scope)?.into(), Absence::Flag(Int::U8)),
            "coption" => {
                let inner = self.ty(of, scope)?;
                self.c_option(inner, of)?
            }
            "fixedSizeOption" => {
                let inner = self.ty(&of.get("inner").unwrap_or_else(|| of.clone()), scope)?;
                let sentinel = match (of.get("sentinel"), &inner) {
                    (Some(listed), _) => listed.bytes()?,
                    (None, Type::Int(int)) => largest(*int),
                    (None, _) => vec![0; self.table.fixed_size(&inner, of)?],
                };
                Type::Option(inner.into(), Absence::Sentinel(sentinel))
            }
            "array" | "genericLenArray" => {
                let [item, length] = of.pair()?;
                Type::List(self.ty(&item, scope)?.into(), Count::Fixed(length_of(&length, scope)?))
            }
            "generic" => match scope.generics.get(of.text()?) {
                Some(Argument::Type(ty)) => self.table.copy(ty, of)?,
                _ => return Err(of.error("no type parameter has this name")),
            },
            "defined" if of.value.is_string() => self.defined(of.text()?, &[], of, scope)?,
            "defined" | "definedWithTypeArgs" => {
                let mut arguments = Vec::new();
                for argument in of.list("generics")?.iter().chain(&of.list("args")?) {
                    arguments.push(self.argument(argument, scope)?);
                }
                self.defined(&of.name()?, &arguments, of, scope)?
            }
            _ => return Ok(None),
        }))
    }

    fn tuple(&mut self, items: &[Node<'a>], scope: &Scope) -> Result<Type> {
        items.iter().map(|item| self.ty(item, scope)).collect::<Result<_>>().map(Type::Tuple)
    }

    fn c_option(&self, inner: Type, at: &Node) -> Result<Type> {
        let size = self.table.fixed_size(&inner, at)?;
        Ok(Type::Option(inner.into(), Absence::PaddedFlag(Int::U32, size)))
    }

    fn argument(&mut self, node: &Node<'a>, scope: &Scope) -> Result<Argument> {
        if let Some(value) = node.get("value") {
            return length_of(&value, scope).map(Argument::Const);
        }
        let ty = node.get("type").unwrap_or_else(|| node.clone());
        // A constant that is passed on is written like a type.
        match ty.get("generic").and_then(|name| scope.generics.get(name.text().ok()?)) {
            Some(constant @ Argument::Const(_)) => Ok(constant.clone()),
            _ => self.ty(&ty, scope).map(Argument::Type),
        }
    }

    fn defined(
        &mut self,
        name: &str,
        arguments: &[Argument],
        at: &Node<'a>,
        scope: &Scope,
    ) -> Result<Type> {
        let Some(node) = self.declared.get(name).cloned() else {
            return self.rust_source(name, at, scope);
        };
        let serialization = node.get("serialization");
        let in_memory = match serialization.as_ref().map(|how| how.value.as_str()) {
            None | Some(Some("borsh")) => scope.in_memory,
            Some(Some("bytemuck" | "bytemuckunsafe")) => true,
            Some(_) => return Err(node.error("a custom serialization cannot be decoded")),
        };
        let key = key(name, arguments, in_memory);
        if let Some(known) = self.table.find(&key) {
            return Ok(known);
        }
        let parameters = node.list("generics")?;
        if parameters.len() != arguments.len() {
            let wanted = parameters.len();
            return Err(
                at.error(format_args!("the type {name:?} takes {wanted} generic arguments"))
            );
        }
        let mut scope = Scope { generics: HashMap::new(), in_memory };
        let mut name = name.to_owned();
        for (parameter, argument) in parameters.iter().zip(arguments) {
            let parameter =
                parameter.text().map_or_else(|_| parameter.name(), |name| Ok(name.into()))?;
            scope.generics.insert(parameter, argument.clone());
            name = format!("{name}_{}", self.describe(argument));
        }
        name.truncate(name.floor_char_boundary(200));
        self.define(&node, Some(key), name.into(), &scope)
    }

    /// Legacy Anchor writes the Rust source of any type that it does not know.
    fn rust_source(&mut self, source: &str, at: &Node<'a>, scope: &Scope) -> Result<Type> {
        self.table.enter(at)?;
        let mut part = |source| self.defined(source, &[], at, scope);
        let ty = match rust_types::parse(source).ok_or_else(|| at.undefined(source))? {
            Source::Known(ty) => ty,
            Source::Tuple(items) => {
                Type::Tuple(items.into_iter().map(part).collect::<Result<_>>()?)
            }
            Source::List(item, count) => Type::List(part(item)?.into(), count),
            Source::Option(inner) => Type::Option(part(inner)?.into(), Absence::Flag(Int::U8)),
            Source::COption(inner) => {
                let inner = part(inner)?;
                self.c_option(inner, at)?
            }
            Source::Boxed(inner) => part(inner)?,
        };
        self.table.leave();
        Ok(ty)
    }

    fn define(
        &mut self,
        node: &Node<'a>,
        key: Option<String>,
        name: Name,
        scope: &Scope,
    ) -> Result<Type> {
        let shape = node.need("type")?;
        if let Some(target) = alias_target(&shape) {
            return self.ty(&target, scope);
        }
        let id = self.table.begin(key, name, node);
        let repr = |key| node.get("repr")?.get(key);
        let (body, align) = match shape.kind()? {
            "struct" => {
                let mut fields = self.fields(&shape, scope)?;
                let mut align = 1;
                if scope.in_memory {
                    let packed = match node.get("repr") {
                        Some(repr) => repr.flag("packed")?,
                        None => node
                            .get("serialization")
                            .is_some_and(|how| how.value == "bytemuckunsafe"),
                    };
                    let least = repr("align").map_or(Ok(1), |align| align.size())?.max(1);
                    align = self.pad(&mut fields.list, packed, least, &shape)?;
                }
                (Body::Struct(fields), align)
            }
            "enum" => {
                let mut variants = Vec::new();
                for (tag, node) in (0..).zip(shape.list("variants")?) {
                    let fields = self.fields(&node, scope)?;
                    variants.push(Variant { name: node.name()?, tag, window: None, fields });
                }
                if scope.in_memory {
                    let is_c = repr("kind").is_some_and(|kind| kind.value == "c");
                    self.tagged_union(variants, is_c, &shape)?
                } else {
                    (Body::Enum(Int::U8, variants), 1)
                }
            }
            other => return Err(shape.error(format_args!("unknown kind {other:?}"))),
        };
        self.table.complete(id, body, align)
    }

    fn fields(&mut self, owner: &Node<'a>, scope: &Scope) -> Result<Fields> {
        let nodes = owner.list("fields")?;
        let is_tuple = nodes.first().is_some_and(|first| first.get("name").is_none());
        let field = |(position, node): (usize, &Node<'a>)| match is_tuple {
            true => Ok(Field::new(position.to_string(), self.ty(node, scope)?)),
            false => self.named_field(node, scope),
        };
        Ok(Fields { is_tuple, list: nodes.iter().enumerate().map(field).collect::<Result<_>>()? })
    }

    /// Adds the padding of `repr(C)`, each gap to the field before it, and returns the alignment.
    fn pad(
        &self,
        fields: &mut [Field],
        packed: bool,
        least_align: usize,
        at: &Node,
    ) -> Result<usize> {
        let align_of = |field: &Field| if packed { 1 } else { self.table.align(&field.ty) };
        let align = fields.iter().map(align_of).fold(least_align, usize::max);
        let mut offset = 0;
        for position in 0..fields.len() {
            offset += self.table.fixed_size(&fields[position].ty, at)?;
            let next = offset.next_multiple_of(fields.get(position + 1).map_or(align, align_of));
            if next > offset {
                let ty = &mut fields[position].ty;
                *ty = Type::Framed(Filler::NONE, ty.clone().into(), Filler::Padding(next - offset));
            }
            offset = next;
        }
        Ok(align)
    }

    /// An enum in memory, where every variant takes the room of the largest.
    ///
    /// An IDL drops the `u8` of `repr(C, u8)`. Only a `repr(C)` enum with no fields is taken to
    /// have C's four-byte tag, since with fields that would leave padding, which `Pod` forbids.
    fn tagged_union(
        &self,
        mut variants: Vec<Variant>,
        is_c: bool,
        at: &Node,
    ) -> Result<(Body, usize)> {
        if variants.iter().all(|variant| variant.fields.list.is_empty()) {
            let tag = if is_c { Int::U32 } else { Int::U8 };
            return Ok((Body::Enum(tag, variants), tag.bytes.into()));
        }
        let (mut align, mut largest) = (1, 0);
        for Variant { fields, .. } in &mut variants {
            align = self.pad(&mut fields.list, false, 1, at)?.max(align);
            let whole = Type::Tuple(fields.list.iter().map(|field| field.ty.clone()).collect());
            largest = self.table.fixed_size(&whole, at)?.max(largest);
        }
        for variant in &mut variants {
            variant.window = Some(Count::Fixed(align - 1 + largest.next_multiple_of(align)));
            if let Some(first) = variant.fields.list.first_mut().filter(|_| align > 1) {
                first.ty =
                    Type::Framed(Filler::Padding(align - 1), first.ty.clone().into(), Filler::NONE);
            }
        }
        Ok((Body::Enum(Int::U8, variants), align))
    }

    fn describe(&self, argument: &Argument) -> String {
        match argument {
            Argument::Const(length) => length.to_string(),
            Argument::Type(Type::Int(int)) => int.to_string(),
            Argument::Type(ty) => match self.table.get(ty) {
                Some(definition) => definition.name.to_string(),
                None => format!("{ty:?}").chars().take_while(char::is_ascii_alphanumeric).collect(),
            },
        }
    }
}

fn key(name: &str, arguments: &[Argument], in_memory: bool) -> String {
    format!("{name:?} {arguments:?} {in_memory}")
}

fn alias_target<'a>(shape: &Node<'a>) -> Option<Node<'a>> {
    shape.get("alias").or_else(|| shape.get("value"))
}

/// A number, or the constant parameter that stands for one.
fn length_of(node: &Node, scope: &Scope) -> Result<usize> {
    let name = node.get("generic").unwrap_or_else(|| node.clone());
    match name.text().ok().and_then(|name| scope.generics.get(name)) {
        Some(Argument::Const(length)) => Ok(*length),
        _ => node.size(),
    }
}

/// Shank's mark for an absent integer.
fn largest(int: Int) -> Vec<u8> {
    let mut bytes = vec![0xff; usize::from(int.bytes) - 1];
    bytes.push(if int.signed { 0x7f } else { 0xff });
    bytes
}
