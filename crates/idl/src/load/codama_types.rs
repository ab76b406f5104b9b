//! Codama's type nodes, and the constant values that discriminators are made of.

use std::collections::HashMap;

use base64_simd::STANDARD as BASE64;
use carbon_core::base58;

use super::{
    json::{Node, Result},
    rust_types,
    type_table::TypeTable,
};
use crate::model::{Absence, Body, Coding, Count, Field, Fields, Filler, Int, Name, Type, Variant};

pub(super) struct Resolver<'a> {
    pub(super) table: TypeTable<'a>,
    /// By program, and then by name.
    declared: HashMap<Name, HashMap<Name, Node<'a>>>,
    /// The program whose type is being read. A link that names none is to this one's.
    current: Name,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(main: &Node<'a>, others: &[Node<'a>]) -> Result<Self> {
        let mut declared = HashMap::new();
        for program in others.iter().chain([main]) {
            // An account with no discriminator is a plain struct, and may be linked to like one.
            let accounts = program.list("accounts")?.into_iter().filter(|node| {
                node.get("discriminators")
                    .is_none_or(|listed| listed.items().is_ok_and(|all| all.is_empty()))
            });
            let named = |node: Node<'a>| Some((node.name().ok()?, node));
            let types = accounts.chain(program.list("definedTypes")?).filter_map(named);
            declared.insert(program.name()?, types.collect());
        }
        Ok(Self { table: TypeTable::default(), declared, current: main.name()? })
    }

    /// Reads the types that no layout uses, and returns the aliases.
    pub(super) fn resolve_unused(&mut self, program: &Node<'a>) -> Result<Vec<Field>> {
        let mut aliases = Vec::new();
        for node in program.list("definedTypes")? {
            let mark = self.table.mark();
            let read = self.link(&node);
            let Some(ty) = self.table.forgive(mark, None, &node, read)? else { continue };
            let name = node.name()?;
            if self.table.find(&self.key(&name)).is_none() {
                aliases.push(Field { name, docs: node.docs(), ty });
            }
        }
        Ok(aliases)
    }

    pub(super) fn field(&mut self, node: &Node<'a>, owner: &str) -> Result<Field> {
        let name = node.name()?;
        let ty = self.ty(&node.need("type")?, &format!("{owner}_{name}"))?;
        Ok(Field { name, docs: node.docs(), ty })
    }

    /// `place` names a struct or enum that is written inline.
    pub(super) fn ty(&mut self, node: &Node<'a>, place: &str) -> Result<Type> {
        self.table.enter(node)?;
        let mut part = |key| self.ty(&node.need(key)?, place).map(Box::new);
        let ty = match node.kind()?.trim_end_matches("TypeNode") {
            "number" => number(node)?,
            "amount" | "dateTime" | "solAmount" => *part("number")?,
            "boolean" => Type::Bool(int_or(node, "size", Int::U8)?),
            "publicKey" => Type::Pubkey,
            "bytes" => Type::Bytes(Count::Rest),
            // Any other encoding is only a way to show bytes.
            "string" if node.get("encoding").is_some_and(|how| how.value != "utf8") => {
                Type::Bytes(Count::Rest)
            }
            "string" => Type::Text(Count::Rest),
            "array" | "set" => Type::List(part("item")?, count(&node.need("count")?)?),
            "map" => {
                let pair = Type::Tuple(vec![*part("key")?, *part("value")?]);
                Type::List(pair.into(), count(&node.need("count")?)?)
            }
            "tuple" => {
                let items = node.list("items")?;
                Type::Tuple(items.iter().map(|item| self.ty(item, place)).collect::<Result<_>>()?)
            }
            "remainderOption" => Type::Option(part("item")?, Absence::EndOfData),
            "option" => {
                let (item, flag) = (part("item")?, int_or(node, "prefix", Int::U8)?);
                let absence = match node.flag("fixed")? {
                    true => Absence::PaddedFlag(flag, self.table.fixed_size(&item, node)?),
                    false => Absence::Flag(flag),
                };
                Type::Option(item, absence)
            }
            "zeroableOption" => {
                let item = part("item")?;
                let sentinel = match node.get("zeroValue") {
                    Some(constant) => self.constants(&[constant])?,
                    None => self.zeros(self.table.fixed_size(&item, node)?, node)?,
                };
                Type::Option(item, Absence::Sentinel(sentinel))
            }
            "fixedSize" | "sizePrefix" => match (*part("type")?, window(node)?) {
                (Type::Text(Count::Rest), size) => Type::Text(size),
                (Type::Bytes(Count::Rest), size) => Type::Bytes(size),
                (inner, size) => Type::Window(inner.into(), size),
            },
            "hiddenPrefix" => {
                let inner = part("type")?;
                let mut constant = self.constants(&node.list("prefix")?)?;
                // A long run of zeros before a constant is padding.
                let zeros = constant.iter().take_while(|&&byte| byte == 0).count();
                let padding = constant.drain(..if zeros > 8 { zeros } else { 0 }).len();
                let framed = Type::Framed(Filler::Constant(constant), inner, Filler::NONE);
                match padding {
                    0 => framed,
                    _ => Type::Framed(Filler::Padding(padding), framed.into(), Filler::NONE),
                }
            }
            "hiddenSuffix" => {
                let inner = part("type")?;
                Type::Framed(
                    Filler::NONE,
                    inner,
                    Filler::Constant(self.constants(&node.list("suffix")?)?),
                )
            }
            "preOffset" => Type::Framed(padding(node)?, part("type")?, Filler::NONE),
            "postOffset" => Type::Framed(Filler::NONE, part("type")?, padding(node)?),
            "struct" | "enum" => self.define(node, node, None, place.into())?,
            "definedTypeLinkNode" => self.link(node)?,
            _ => return Err(node.error(format_args!("unsupported type {:?}", node.kind()?))),
        };
        self.table.leave();
        Ok(ty)
    }

    fn link(&mut self, at: &Node<'a>) -> Result<Type> {
        let linked = match at.get("program") {
            Some(program) => program.name()?,
            None => Name::clone(&self.current),
        };
        let outer = std::mem::replace(&mut self.current, linked);
        let ty = self.named_type(at);
        self.current = outer;
        ty
    }

    fn key(&self, name: &str) -> String {
        format!("{:?} {name}", self.current)
    }

    /// The current program's type that `at` names.
    fn named_type(&mut self, at: &Node<'a>) -> Result<Type> {
        let name = at.name()?;
        if let Some(known) = self.table.find(&self.key(&name)) {
            return Ok(known);
        }
        let declared = self.declared.get(&self.current).and_then(|types| types.get(&name));
        let Some(declaration) = declared.cloned() else {
            return rust_types::sdk_alias(&name).ok_or_else(|| at.undefined(&name));
        };
        let shape = declaration.get("data").map_or_else(|| declaration.need("type"), Ok)?;
        match shape.kind()? {
            "structTypeNode" | "enumTypeNode" | "tupleTypeNode" => {
                self.define(&shape, &declaration, Some(self.key(&name)), name)
            }
            _ => self.ty(&shape, &format!("{name}_value")),
        }
    }

    fn define(
        &mut self,
        shape: &Node<'a>,
        origin: &Node<'a>,
        key: Option<String>,
        name: Name,
    ) -> Result<Type> {
        let id = self.table.begin(key, Name::clone(&name), origin);
        if shape.kind()? != "enumTypeNode" {
            let fields = self.fields(shape, &name)?;
            return self.table.complete(id, Body::Struct(fields), 1);
        }
        let tag_type = int_or(shape, "size", Int::U8)?;
        let mut variants = Vec::new();
        for (position, node) in (0..).zip(shape.list("variants")?) {
            let mut variant = Variant {
                name: node.name()?,
                tag: node.get("discriminator").map_or(Ok(position), |tag| tag.number())?,
                window: None,
                fields: Fields::default(),
            };
            if let Some(mut body) = node.get("struct").or_else(|| node.get("tuple")) {
                if matches!(body.kind()?, "sizePrefixTypeNode" | "fixedSizeTypeNode") {
                    (variant.window, body) = (Some(window(&body)?), body.need("type")?);
                }
                variant.fields = self.fields(&body, &format!("{name}_{}", variant.name))?;
            }
            variants.push(variant);
        }
        self.table.complete(id, Body::Enum(tag_type, variants), 1)
    }

    fn fields(&mut self, shape: &Node<'a>, owner: &str) -> Result<Fields> {
        let mut fields = Fields { is_tuple: shape.kind()? != "structTypeNode", list: Vec::new() };
        let positional = match shape.kind()? {
            "structTypeNode" | "tupleTypeNode" => shape.list("items")?,
            _ => vec![shape.clone()],
        };
        for (position, item) in positional.iter().enumerate() {
            let ty = self.ty(item, &format!("{owner}_{position}"))?;
            fields.list.push(Field::new(position.to_string(), ty));
        }
        for field in shape.list("fields")? {
            fields.list.push(self.field(&field, owner)?);
        }
        Ok(fields)
    }

    /// The bytes of a field's default value.
    pub(super) fn default_bytes(&mut self, field: &Node<'a>) -> Result<Vec<u8>> {
        let value = field.need("defaultValue")?;
        let ty = self.ty(&field.need("type")?, "constant")?;
        self.encode(&ty, &value)
    }

    /// The bytes of `constantValueNode`s, one after the other.
    pub(super) fn constants(&mut self, constants: &[Node<'a>]) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        for constant in constants {
            let ty = self.ty(&constant.need("type")?, "constant")?;
            bytes.extend(self.encode(&ty, &constant.need("value")?)?);
        }
        Ok(bytes)
    }

    fn encode(&mut self, ty: &Type, value: &Node<'a>) -> Result<Vec<u8>> {
        let unfit = || value.error("this value does not fit its type");
        match (ty, value.kind()?) {
            (_, "constantValueNode") => self.constants(std::slice::from_ref(value)),
            (Type::Framed(Filler::Padding(before), inner, Filler::Padding(after)), _) => Ok([
                self.zeros(*before, value)?,
                self.encode(inner, value)?,
                self.zeros(*after, value)?,
            ]
            .concat()),
            (Type::Int(int), "numberValueNode") => {
                int.encode(value.need("number")?.number()?).ok_or_else(unfit)
            }
            (Type::Bool(int), "booleanValueNode") => {
                int.encode(value.flag("boolean")?.into()).ok_or_else(unfit)
            }
            (Type::Pubkey, "publicKeyValueNode") => value
                .need("publicKey")?
                .address()?
                .map(|key| key.to_bytes().into())
                .ok_or_else(unfit),
            (Type::List(item, Count::Fixed(_)), "arrayValueNode") => {
                let items = value.list("items")?;
                Ok(items.iter().map(|v| self.encode(item, v)).collect::<Result<Vec<_>>>()?.concat())
            }
            (Type::Defined(_), "enumValueNode") => {
                let name = value.need("variant")?.text()?;
                let Some(Body::Enum(tag, variants)) = self.table.get(ty).map(|def| &def.body)
                else {
                    return Err(unfit());
                };
                let variant = variants.iter().find(|variant| *variant.name == *name);
                variant.and_then(|variant| tag.encode(variant.tag)).ok_or_else(unfit)
            }
            (Type::Bytes(size) | Type::Text(size) | Type::List(_, size), _) => {
                let bytes = literal(value)?;
                match *size {
                    Count::Fixed(size) => {
                        let spare = size.checked_sub(bytes.len()).ok_or_else(unfit)?;
                        Ok([bytes, self.zeros(spare, value)?].concat())
                    }
                    Count::Prefixed(int) => {
                        Ok([int.encode(bytes.len() as u64).ok_or_else(unfit)?, bytes].concat())
                    }
                    Count::Rest => Ok(bytes),
                }
            }
            _ => Err(unfit()),
        }
    }

    fn zeros(&mut self, count: usize, at: &Node) -> Result<Vec<u8>> {
        self.table.spend(count / 64, at).map(|()| vec![0; count])
    }
}

fn literal(value: &Node) -> Result<Vec<u8>> {
    if let Some(text) = value.get("string") {
        return Ok(text.text()?.into());
    }
    let data = value.need("data")?;
    let text = data.text()?;
    let bytes = match value.need("encoding")?.text()? {
        // Some tools drop a leading zero.
        "base16" => hex::decode(format!("{}{text}", "0".repeat(text.len() % 2))).ok(),
        "base58" => base58::decode(text),
        "base64" => BASE64.decode_to_vec(text).ok(),
        _ => Some(text.into()),
    };
    bytes.ok_or_else(|| data.error("this is not in the encoding that it names"))
}

fn number(node: &Node) -> Result<Type> {
    let big_endian = node.get("endian").is_some_and(|endian| endian.value == "be");
    let coding = if big_endian { Coding::BigEndian } else { Coding::LittleEndian };
    match node.need("format")?.text()? {
        "f32" if !big_endian => Ok(Type::F32),
        "f64" if !big_endian => Ok(Type::F64),
        "shortU16" => Ok(Type::Int(Int { bytes: 2, signed: false, coding: Coding::ShortU16 })),
        format => Int::named(format)
            .map(|int| Type::Int(Int { coding, ..int }))
            .ok_or_else(|| node.error(format_args!("unsupported number format {format:?}"))),
    }
}

fn int_or(owner: &Node, key: &str, default: Int) -> Result<Int> {
    let Some(node) = owner.get(key) else { return Ok(default) };
    match number(&node)? {
        Type::Int(int) if int.bytes <= 8 => Ok(int),
        _ => Err(node.error("expected an integer of up to 64 bits")),
    }
}

fn count(node: &Node) -> Result<Count> {
    match node.kind()? {
        "fixedCountNode" => node.need("value")?.size().map(Count::Fixed),
        "prefixedCountNode" => int_or(node, "prefix", Int::U32).map(Count::Prefixed),
        "remainderCountNode" => Ok(Count::Rest),
        other => Err(node.error(format_args!("unknown kind {other:?}"))),
    }
}

fn window(node: &Node) -> Result<Count> {
    match node.kind()? {
        "fixedSizeTypeNode" => node.need("size")?.size().map(Count::Fixed),
        _ => int_or(node, "prefix", Int::U32).map(Count::Prefixed),
    }
}

fn padding(node: &Node) -> Result<Filler> {
    match node.get("strategy").map_or(Ok("relative"), |strategy| strategy.text())? {
        "padded" | "relative" => node.need("offset")?.size().map(Filler::Padding),
        other => Err(node.error(format_args!("unsupported offset strategy {other:?}"))),
    }
}
