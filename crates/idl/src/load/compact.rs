//! The compact form, which spells out the model itself.

use super::{
    json::{Node, Result},
    rust_types::primitive,
    type_table::TypeTable,
};
use crate::model::{
    Absence, Body, Coding, Count, Field, Fields, Filler, Int, Kind, Layout, Name, Presence,
    Program, Role, Type, Variant,
};

struct Resolver<'a> {
    table: TypeTable<'a>,
    /// By position, the types whose bodies are yet to be read.
    unread: Vec<Option<Node<'a>>>,
}

pub(super) fn program(root: &Node) -> Result<Program> {
    let mut resolver = Resolver { table: TypeTable::default(), unread: Vec::new() };
    // All get their places first, so that they keep their order.
    for node in root.list("types")? {
        let name = node.name()?;
        let key = node.get("key").map_or(Ok(&*name), |key| key.text())?.to_owned();
        resolver.table.begin(Some(key), name, &node);
        resolver.unread.push(Some(node));
    }
    for position in 0..resolver.unread.len() {
        resolver.define(position)?;
    }
    resolver.table.check_finite(0)?;

    let mut layouts = Vec::new();
    for (kind, key) in
        [(Kind::Instruction, "instructions"), (Kind::Event, "events"), (Kind::Account, "accounts")]
    {
        for node in &root.list(key)? {
            layouts.push(resolver.layout(kind, node)?);
        }
    }
    let aliases = resolver.named_fields(root, "aliases")?;
    let mut program = resolver.table.finish(root.name()?, layouts, aliases)?;
    if let Some(address) = root.get("address") {
        program.address = address.address()?;
    }
    Ok(program)
}

impl<'a> Resolver<'a> {
    fn layout(&mut self, kind: Kind, node: &Node<'a>) -> Result<Layout> {
        let mut layout = Layout::new(kind, node.name()?, Vec::new());
        let tags = node.list("tags")?;
        if !tags.is_empty() {
            layout.discriminators = tags.iter().map(hex_bytes).collect::<Result<_>>()?;
        }
        for marker in node.list("markers")? {
            layout.markers.push((marker.need("at")?.size()?, hex_bytes(&marker.need("bytes")?)?));
        }
        layout.size = node.get("size").map(|size| size.size()).transpose()?;
        layout.has_custom_anchor_tag = node.flag("anchor")?;
        layout.envelope = node.get("envelope").as_ref().map(hex_bytes).transpose()?;
        layout.fields = match node.get("fields_of") {
            Some(key) => {
                let ty = self.defined(&key)?;
                let fields = self.table.top_level_fields(ty);
                self.table.spend(fields.len(), &key).map(|()| fields)?
            }
            None => self.named_fields(node, "fields")?,
        };
        layout.accounts = node.list("accounts")?.iter().map(role).collect::<Result<_>>()?;
        Ok(layout)
    }

    fn define(&mut self, position: usize) -> Result<()> {
        let Some(node) = self.unread[position].take() else { return Ok(()) };
        let body = match node.get("tag") {
            None => Body::Struct(self.fields(&node)?),
            Some(tag) => {
                let variants = (0..).zip(node.list("variants")?);
                let variants = variants.map(|(position, node)| self.variant(&node, position));
                Body::Enum(small_int(&tag)?, variants.collect::<Result<_>>()?)
            }
        };
        self.table.complete(position, body, 1).map(drop)
    }

    fn variant(&mut self, node: &Node<'a>, position: u64) -> Result<Variant> {
        Ok(Variant {
            name: plain_or_named(node)?,
            tag: node.get("tag").map_or(Ok(position), |tag| tag.number())?,
            window: node.get("count").as_ref().map(count).transpose()?,
            fields: self.fields(node)?,
        })
    }

    fn fields(&mut self, owner: &Node<'a>) -> Result<Fields> {
        let Some(items) = owner.get("items") else {
            return Ok(Fields { is_tuple: false, list: self.named_fields(owner, "fields")? });
        };
        let mut list = Vec::new();
        for (position, item) in items.items()?.iter().enumerate() {
            list.push(Field::new(position.to_string(), self.ty(item)?));
        }
        Ok(Fields { is_tuple: true, list })
    }

    fn named_fields(&mut self, owner: &Node<'a>, key: &str) -> Result<Vec<Field>> {
        let mut fields = Vec::new();
        for node in owner.list(key)? {
            let entry = node.value.as_object().filter(|object| object.len() == 1);
            let name = entry.and_then(|object| object.keys().next());
            let name = name.ok_or_else(|| node.error("expected one name with its type"))?;
            fields.push(Field::new(name.as_str(), self.ty(&node.need(name)?)?));
        }
        Ok(fields)
    }

    fn ty(&mut self, node: &Node<'a>) -> Result<Type> {
        self.table.enter(node)?;
        let ty = match node.value.as_str() {
            Some(name) => primitive(name).map_or_else(|| int(node).map(Type::Int), Ok)?,
            None => self.compound(node)?,
        };
        self.table.leave();
        Ok(ty)
    }

    fn compound(&mut self, node: &Node<'a>) -> Result<Type> {
        Ok(if let Some(key) = node.get("defined") {
            self.defined(&key)?
        } else if let Some(item) = node.get("list") {
            let size = node.get("count").as_ref().map_or(Ok(Count::BORSH), count)?;
            Type::List(self.ty(&item)?.into(), size)
        } else if let Some(inner) = node.get("option") {
            Type::Option(self.ty(&inner)?.into(), absence(node)?)
        } else if let Some(inner) = node.get("framed") {
            Type::Framed(filler(node, "before")?, self.ty(&inner)?.into(), filler(node, "after")?)
        } else if let Some(inner) = node.get("window") {
            Type::Window(self.ty(&inner)?.into(), count(&node.need("count")?)?)
        } else if let Some(items) = node.get("tuple") {
            Type::Tuple(items.items()?.iter().map(|item| self.ty(item)).collect::<Result<_>>()?)
        } else if let Some(size) = node.get("text") {
            Type::Text(count(&size)?)
        } else if let Some(size) = node.get("bytes") {
            Type::Bytes(count(&size)?)
        } else if let Some(flag) = node.get("bool") {
            Type::Bool(small_int(&flag)?)
        } else {
            return Err(node.error("unknown kind of type"));
        })
    }

    fn defined(&mut self, key: &Node<'a>) -> Result<Type> {
        let name = key.text()?;
        let Some(Type::Defined(position)) = self.table.find(name) else {
            return Err(key.undefined(name));
        };
        self.define(position).map(|()| Type::Defined(position))
    }
}

fn role(node: &Node) -> Result<Role> {
    let presence = match node.get("absent") {
        None => Presence::Required,
        Some(how) if how.value == "placeholder" => Presence::Placeholder,
        Some(how) if how.value == "omitted" => Presence::Omitted,
        Some(how) => return Err(how.error("expected `placeholder` or `omitted`")),
    };
    let address = node.get("address").map_or(Ok(None), |address| address.address())?;
    Ok(Role { name: plain_or_named(node)?, docs: Vec::new(), presence, address })
}

/// What has nothing but a name is written as that name.
fn plain_or_named(node: &Node) -> Result<Name> {
    node.value.as_str().map_or_else(|| node.name(), |name| Ok(name.into()))
}

fn absence(option: &Node) -> Result<Absence> {
    if let Some(sentinel) = option.get("sentinel") {
        return hex_bytes(&sentinel).map(Absence::Sentinel);
    }
    if option.flag("at_end")? {
        return Ok(Absence::EndOfData);
    }
    let flag = option.get("flag").as_ref().map_or(Ok(Int::U8), small_int)?;
    Ok(match option.get("padding") {
        Some(size) => Absence::PaddedFlag(flag, size.size()?),
        None => Absence::Flag(flag),
    })
}

fn filler(owner: &Node, key: &str) -> Result<Filler> {
    match owner.get(key) {
        None => Ok(Filler::NONE),
        Some(size) if size.value.is_number() => size.size().map(Filler::Padding),
        Some(bytes) => hex_bytes(&bytes).map(Filler::Constant),
    }
}

fn count(node: &Node) -> Result<Count> {
    match node.value.as_str() {
        None => node.size().map(Count::Fixed),
        Some("rest") => Ok(Count::Rest),
        Some(_) => small_int(node).map(Count::Prefixed),
    }
}

fn int(node: &Node) -> Result<Int> {
    let name = node.text()?;
    let int = match name.strip_suffix("be") {
        _ if name == "short_u16" => Some(Int { bytes: 2, signed: false, coding: Coding::ShortU16 }),
        Some(plain) => Int::named(plain).map(|int| Int { coding: Coding::BigEndian, ..int }),
        None => Int::named(name),
    };
    int.ok_or_else(|| node.error(format_args!("unknown type {name:?}")))
}

/// A tag, a flag or a length.
fn small_int(node: &Node) -> Result<Int> {
    let int = Some(int(node)?).filter(|int| int.bytes <= 8);
    int.ok_or_else(|| node.error("expected an integer of up to 64 bits"))
}

fn hex_bytes(node: &Node) -> Result<Vec<u8>> {
    hex::decode(node.text()?).map_err(|_| node.error("expected hexadecimal bytes"))
}
