//! Anchor IDLs, and the two dialects of the same family: legacy Anchor and Shank.

use super::{
    anchor_types::Resolver,
    json::{Node, Result},
    legacy_names,
};
use crate::model::{
    Body, CPI_EVENT_TAG, Int, Kind, Layout, Presence, Program, Role, Type, spelling_free,
};

/// What Shank and Steel programs call a first field that holds the layout's own tag.
const TAG_FIELDS: [&str; 7] =
    ["discriminator", "discriminant", "disc", "key", "tag", "accounttype", "accountdiscriminator"];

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
        let mark = resolver.table.mark();
        let tags = instruction_tags(node, dialect, instructions.len());
        let read = tags.and_then(|tags| instruction(node, tags, dialect, &mut resolver));
        layouts.extend(resolver.table.forgive(mark, Some(Kind::Instruction), node, read)?);
    }
    // Anchor before 0.27 could keep a program's state in one account, with methods of its own.
    for node in &root.get("state").map_or(Ok(Vec::new()), |state| state.list("methods"))? {
        let mark = resolver.table.mark();
        let tags = node.name().map(|name| legacy_names::function_hashes("state", &name));
        let read = tags.and_then(|tags| instruction(node, tags, dialect, &mut resolver));
        layouts.extend(resolver.table.forgive(mark, Some(Kind::Instruction), node, read)?);
    }
    for (kind, key) in [(Kind::Event, "events"), (Kind::Account, "accounts")] {
        for node in &root.list(key)? {
            let mark = resolver.table.mark();
            let read = event_or_account(kind, node, dialect, &mut resolver);
            layouts.extend(resolver.table.forgive(mark, Some(kind), node, read)?);
        }
    }
    let aliases = resolver.resolve_unused(root)?;
    let name = metadata("name").map_or_else(|| root.name(), |name| name.text().map(Into::into))?;
    let mut program = resolver.table.finish(name, layouts, aliases)?;
    if let Some(address) = root.get("address").or_else(|| metadata("address")) {
        program.address = address.address()?;
    }
    Ok(program)
}

fn instruction_tags(node: &Node, dialect: Dialect, instructions: usize) -> Result<Vec<Vec<u8>>> {
    Ok(match (node.get("discriminator"), dialect) {
        (None, Dialect::Legacy) => legacy_names::function_hashes("global", &node.name()?),
        (None, Dialect::Shank) if instructions == 1 && node.get("discriminant").is_none() => {
            vec![Vec::new()]
        }
        (None, Dialect::Shank) => vec![tag_bytes(&node.need("discriminant")?)?],
        _ => vec![tag_bytes(&node.need("discriminator")?)?],
    })
}

fn instruction<'a>(
    node: &Node<'a>,
    tags: Vec<Vec<u8>>,
    dialect: Dialect,
    types: &mut Resolver<'a>,
) -> Result<Layout> {
    let mut layout = Layout::new(Kind::Instruction, node.name()?, node.docs());
    layout.discriminators = tags;
    layout.has_custom_anchor_tag = dialect == Dialect::Explicit && !layout.is_anchor();
    layout.fields = types.named_fields(&node.list("args")?)?;
    // Shank wrote `optional` while it left such accounts out by default, and `isOptional` since.
    let is_old_shank = dialect == Dialect::Shank
        && node.list("accounts")?.iter().any(|account| account.get("optional").is_some());
    let is_omitted = node.flag("legacyOptionalAccountsStrategy")?
        || (is_old_shank && !node.flag("defaultOptionalAccounts")?);
    let optional = if is_omitted { Presence::Omitted } else { Presence::Placeholder };
    push_roles(node, "", optional, &mut layout.accounts)?;
    Ok(layout)
}

/// A tag is bytes or a number, alone or as the `value` beside a `type`. A number with none is a `u8`.
fn tag_bytes(node: &Node) -> Result<Vec<u8>> {
    let value = node.get("value").unwrap_or_else(|| node.clone());
    if value.value.is_array() {
        return value.bytes();
    }
    let int = match node.get("type") {
        Some(ty) => Int::named(ty.text()?).ok_or_else(|| ty.error("expected an integer type"))?,
        None => Int::U8,
    };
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
    let listed = node.get("discriminator").or_else(|| node.get("discriminant"));
    let listed = match (listed, dialect) {
        (Some(listed), _) => tag_bytes(&listed)?,
        (None, Dialect::Explicit) => node.need("discriminator")?.bytes()?,
        (None, Dialect::Legacy) => {
            layout.discriminators = legacy_names::type_hashes(kind.as_str(), &layout.name);
            return Ok(layout);
        }
        (None, Dialect::Shank) => {
            layout.markers.extend(types.table.key_marker(&layout));
            return Ok(layout);
        }
    };
    if dialect == Dialect::Shank && first_field_holds(&listed, &layout, types) {
        layout.markers.push((0, listed));
        return Ok(layout);
    }
    let untagged = listed.strip_prefix(&CPI_EVENT_TAG).filter(|_| kind == Kind::Event);
    layout.discriminators = vec![untagged.unwrap_or(&listed).to_vec()];
    Ok(layout)
}

/// Whether `tag` is the layout's first field, and not a prefix before it.
fn first_field_holds(tag: &[u8], layout: &Layout, types: &Resolver) -> bool {
    let Some(first) = layout.fields.first() else { return false };
    let is_named_so = TAG_FIELDS.contains(&spelling_free(&first.name).as_str());
    let names_the_layout = match types.table.get(&first.ty).map(|definition| &definition.body) {
        Some(Body::Enum(int, variants)) => variants.iter().any(|variant| {
            let names_it = spelling_free(&variant.name).starts_with(&spelling_free(&layout.name));
            names_it && int.encode(variant.tag).is_some_and(|bytes| bytes == tag)
        }),
        _ => false,
    };
    let is_as_long = first.ty != Type::Pubkey && types.table.size(&first.ty) == Some(tag.len());
    is_as_long && (is_named_so || names_the_layout)
}
