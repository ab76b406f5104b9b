//! Anchor IDLs, and the two dialects of the same family: legacy Anchor and Shank.

use super::{
    anchor_types::Resolver,
    json::{Node, Result},
    legacy_names,
};
use crate::model::{CPI_EVENT_TAG, Int, Kind, Layout, Presence, Program, Role};

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    /// Anchor 0.30 and later, which lists every discriminator.
    Explicit,
    /// Earlier Anchor, where they are hashes of names.
    Legacy,
    /// Instructions have a numeric tag, and accounts none.
    Shank,
}

pub(super) fn program(root: &Node) -> Result<Program> {
    let instructions = root.get("instructions").ok_or_else(|| {
        root.error("this is not an Anchor, Shank or Codama IDL: it has no `instructions`")
    })?;
    let instructions = instructions.items()?;
    let metadata = |key| root.get("metadata")?.get(key);
    let dialect = if metadata("origin").is_some_and(|origin| origin.value == "shank")
        || instructions.iter().any(|instruction| instruction.get("discriminant").is_some())
    {
        Dialect::Shank
    } else if metadata("spec").is_some() {
        Dialect::Explicit
    } else {
        Dialect::Legacy
    };

    let mut resolver = Resolver::new(root)?;
    let mut layouts = Vec::new();
    for node in &instructions {
        layouts.push(instruction(node, dialect, &mut resolver)?);
    }
    for (kind, key) in [(Kind::Event, "events"), (Kind::Account, "accounts")] {
        for node in &root.list(key)? {
            let mark = resolver.table.mark();
            match event_or_account(kind, node, dialect, &mut resolver) {
                read if kind == Kind::Account => {
                    layouts.extend(resolver.table.forgive(mark, node, read)?)
                }
                read => layouts.push(read?),
            }
        }
    }
    let aliases = resolver.resolve_unused(root)?;
    let address = root.get("address").or_else(|| metadata("address"));
    Ok(Program {
        name: metadata("name").map_or_else(|| root.name(), |name| name.text().map(Into::into))?,
        address: address.map_or(Ok(None), |address| address.address())?,
        layouts,
        left_out: std::mem::take(&mut resolver.table.left_out),
        types: resolver.table.finish()?,
        aliases,
    })
}

fn instruction<'a>(node: &Node<'a>, dialect: Dialect, types: &mut Resolver<'a>) -> Result<Layout> {
    let mut layout = Layout::new(Kind::Instruction, node.name()?, node.docs());
    layout.discriminators = match (node.get("discriminator"), dialect) {
        (None, Dialect::Legacy) => legacy_names::instruction_hashes(&layout.name),
        (None, Dialect::Shank) => vec![discriminant(&node.need("discriminant")?)?],
        _ => vec![node.need("discriminator")?.bytes()?],
    };
    layout.fields = types.named_fields(&node.list("args")?)?;
    let omitted = node.flag("legacyOptionalAccountsStrategy")?;
    let optional = if omitted { Presence::Omitted } else { Presence::Placeholder };
    push_roles(node, "", optional, &mut layout.accounts)?;
    Ok(layout)
}

fn discriminant(node: &Node) -> Result<Vec<u8>> {
    let (ty, value) = (node.need("type")?, node.need("value")?);
    if value.value.is_array() {
        return value.bytes();
    }
    let int = Int::named(ty.text()?).ok_or_else(|| ty.error("expected an integer type"))?;
    int.encode(value.number()?).ok_or_else(|| value.error(format_args!("this is no {int}")))
}

fn push_roles(group: &Node, prefix: &str, optional: Presence, roles: &mut Vec<Role>) -> Result<()> {
    for node in group.list("accounts")? {
        let name = format!("{prefix}{}", node.name()?);
        if node.get("accounts").is_some() {
            push_roles(&node, &format!("{name}_"), optional, roles)?;
            continue;
        }
        let is_optional = node.flag("optional")? || node.flag("isOptional")?;
        roles.push(Role {
            name: name.into(),
            docs: node.docs(),
            presence: if is_optional { optional } else { Presence::Required },
            // Anchor writes the Rust expression here when it cannot evaluate it.
            address: node.get("address").and_then(|address| address.address().ok()?),
        });
    }
    Ok(())
}

fn event_or_account<'a>(
    kind: Kind,
    node: &Node<'a>,
    dialect: Dialect,
    types: &mut Resolver<'a>,
) -> Result<Layout> {
    let mut layout = Layout::new(kind, node.name()?, node.docs());
    if let Some(fields) = node.get("fields") {
        layout.fields = types.named_fields(&fields.items()?)?;
    } else {
        let ty = types.by_name(&layout.name, node)?;
        if let Some(definition) = types.table.get(&ty).filter(|_| layout.docs.is_empty()) {
            layout.docs.clone_from(&definition.docs);
        }
        layout.fields = types.table.top_level_fields(ty);
    }
    let listed = match (node.get("discriminator"), dialect) {
        (None, Dialect::Legacy) => legacy_names::hash(kind.as_str(), &layout.name),
        (None, Dialect::Shank) => {
            layout.markers.extend(types.table.key_marker(&layout));
            Vec::new()
        }
        _ => node.need("discriminator")?.bytes()?,
    };
    let untagged = listed.strip_prefix(&CPI_EVENT_TAG).filter(|_| kind == Kind::Event);
    layout.discriminators = vec![untagged.unwrap_or(&listed).to_vec()];
    Ok(layout)
}
