//! Codama IDLs: their instructions, events and accounts. Other programs give only the types
//! that the main one links to.

use super::{
    codama_types::Resolver,
    json::{Node, Result},
};
use crate::model::{CPI_EVENT_TAG, Kind, Layout, Presence, Program, Role};

pub(super) fn program<'a>(node: &Node<'a>, others: &[Node<'a>]) -> Result<Program> {
    let mut resolver = Resolver::new(node, others)?;
    let mut layouts = Vec::new();
    for (kind, key) in
        [(Kind::Instruction, "instructions"), (Kind::Event, "events"), (Kind::Account, "accounts")]
    {
        for item in &node.list(key)? {
            let mark = resolver.table.mark();
            let read = layout(kind, item, &mut resolver);
            layouts.extend(resolver.table.forgive(mark, Some(kind), item, read)?);
        }
    }
    let aliases = resolver.resolve_unused(node)?;
    let mut program = resolver.table.finish(node.name()?, layouts, aliases)?;
    if let Some(address) = node.get("publicKey") {
        program.address = address.address()?;
    }
    Ok(program)
}

fn layout<'a>(kind: Kind, node: &Node<'a>, types: &mut Resolver<'a>) -> Result<Layout> {
    let mut layout = Layout::new(kind, node.name()?, node.docs());
    let mut prefix = Vec::new();
    let mut field_nodes = node.list("arguments")?;
    if kind == Kind::Instruction {
        layout.accounts = roles(node)?;
    } else {
        let mut data = node.need("data")?;
        while data.kind()? == "hiddenPrefixTypeNode" {
            prefix.extend(types.constants(&data.list("prefix")?)?);
            data = data.need("type")?;
        }
        if data.kind()? == "structTypeNode" {
            field_nodes = data.list("fields")?;
        } else {
            let ty = types.ty(&data, &layout.name)?;
            layout.fields = types.table.top_level_fields(ty);
        }
    }
    for field in &field_nodes {
        layout.fields.push(types.field(field, &layout.name)?);
    }

    let mut tag_fields = Vec::new();
    for discriminator in node.list("discriminators")? {
        let offset = discriminator.get("offset").map_or(Ok(0), |offset| offset.size())?;
        match discriminator.kind()? {
            "sizeDiscriminatorNode" => layout.size = Some(discriminator.need("size")?.size()?),
            "constantDiscriminatorNode" => {
                let bytes = types.constants(&[discriminator.need("constant")?])?;
                let first = field_nodes.first().and_then(|first| types.default_bytes(first).ok());
                // An event may name a prefix that its data does not spell out.
                if kind == Kind::Event && offset == prefix.len() && first.as_ref() != Some(&bytes) {
                    prefix.extend(&bytes);
                }
                layout.markers.push((offset, bytes));
            }
            "fieldDiscriminatorNode" => {
                let name = discriminator.name()?;
                let field =
                    field_nodes.iter().find(|field| field.name().is_ok_and(|own| own == name));
                let field = field.ok_or_else(|| discriminator.error("no field has this name"))?;
                layout.markers.push((offset, types.default_bytes(field)?));
                tag_fields.push(name);
            }
            other => return Err(discriminator.error(format_args!("unknown kind {other:?}"))),
        }
    }

    // Leading constants are the discriminator, listed as one or not, and carry no data.
    for field in &field_nodes {
        let omitted = field.get("defaultValueStrategy").is_some_and(|how| how.value == "omitted");
        let is_tag = tag_fields.contains(&field.name()?) || (omitted && tag_fields.is_empty());
        let Some(bytes) = types.default_bytes(field).ok().filter(|_| is_tag) else { break };
        prefix.extend(bytes);
        layout.fields.remove(0);
    }
    let first_constant = layout.markers.iter().find(|(offset, _)| *offset == 0).cloned();
    layout
        .markers
        .retain(|(offset, bytes)| !prefix.get(*offset..).is_some_and(|at| at.starts_with(bytes)));
    if kind == Kind::Account && prefix.is_empty() && layout.markers.is_empty() {
        layout.markers.extend(types.table.key_marker(&layout));
    }
    if kind == Kind::Event && prefix.starts_with(&CPI_EVENT_TAG) && layout.markers.is_empty() {
        prefix.drain(..CPI_EVENT_TAG.len());
    } else if kind == Kind::Event
        && let Some((_, envelope)) = first_constant
        && (1..prefix.len()).contains(&envelope.len())
    {
        // A constant before the event's own tag.
        layout.envelope = Some(envelope);
    }
    layout.discriminators = vec![prefix];
    Ok(layout)
}

fn roles(instruction: &Node) -> Result<Vec<Role>> {
    let omitted =
        instruction.get("optionalAccountStrategy").is_some_and(|how| how.value == "omitted");
    let optional = if omitted { Presence::Omitted } else { Presence::Placeholder };
    let role = |node: &Node| {
        Ok(Role {
            name: node.name()?,
            docs: node.docs(),
            presence: if node.flag("isOptional")? { optional } else { Presence::Required },
            // A default address is only a client's convenience, so it fixes nothing.
            address: None,
        })
    };
    instruction.list("accounts")?.iter().map(role).collect()
}
