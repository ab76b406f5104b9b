//! Several versions of a program as one.

use std::collections::HashMap;

use crate::{
    Change, Effect,
    diff::Pairing,
    model::{Body, Field, Program, Type},
};

/// The newest version, made able to read the older ones where that can be done.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct History {
    /// The newest version's layouts and types in their own positions, with what was added later
    /// marked. After them come the layouts that only older versions have, and their types.
    pub program: Program,
    /// The changes that no single layout can bridge, each with the position of the older version.
    /// Those layouts keep their newest shape.
    pub conflicts: Vec<(usize, Change)>,
}

/// Merges `older` versions, given oldest first, into the `newest`.
pub fn merge(older: &[Program], newest: &Program) -> History {
    let mut history = History { program: newest.clone(), conflicts: Vec::new() };
    for (version, old) in older.iter().enumerate().rev() {
        let mut imported = HashMap::new();
        for layout in &old.layouts {
            let pairing = Pairing::of(layout, old, &history.program);
            let Some(position) = pairing.successor else {
                let mut kept = layout.clone();
                import_fields(&mut kept.fields, old, &mut history.program, &mut imported);
                history.program.layouts.push(kept);
                continue;
            };
            let conflicts =
                pairing.changes.into_iter().filter(|change| change.effect >= Effect::Undecoded);
            history.conflicts.extend(conflicts.map(|change| (version, change)));

            let merged = &mut history.program.layouts[position];
            let earliest = |marks: [Option<usize>; 3], all| {
                marks.into_iter().flatten().filter(|&at| at < all).min()
            };
            let fields =
                [merged.fields_added_from, layout.fields_added_from, Some(pairing.fields_held)];
            merged.fields_added_from = earliest(fields, merged.fields.len());
            if history.conflicts.last().is_none_or(|(at, change)| {
                (*at, change.kind, &change.name) != (version, merged.kind, &merged.name)
            }) {
                let accounts = [
                    merged.accounts_added_from,
                    layout.accounts_added_from,
                    Some(layout.accounts.len()),
                ];
                merged.accounts_added_from = earliest(accounts, merged.accounts.len());
            }
        }
    }
    history
}

/// Copies the definitions that `fields` need from `old` into `merged`, and points `fields` at them.
fn import_fields(
    fields: &mut [Field],
    old: &Program,
    merged: &mut Program,
    imported: &mut HashMap<usize, usize>,
) {
    for field in fields {
        import(&mut field.ty, old, merged, imported);
    }
}

fn import(
    ty: &mut Type,
    old: &Program,
    merged: &mut Program,
    imported: &mut HashMap<usize, usize>,
) {
    match ty {
        Type::Defined(id) if imported.contains_key(id) => *id = imported[id],
        Type::Defined(id) => {
            let (position, mut body) = (merged.types.len(), old.types[*id].body.clone());
            merged.types.push(old.types[*id].clone());
            imported.insert(std::mem::replace(id, position), position);
            match &mut body {
                Body::Struct(fields) => import_fields(&mut fields.list, old, merged, imported),
                Body::Enum(_, variants) => {
                    for variant in variants {
                        import_fields(&mut variant.fields.list, old, merged, imported);
                    }
                }
            }
            merged.types[position].body = body;
        }
        _ => ty.parts_mut().iter_mut().for_each(|part| import(part, old, merged, imported)),
    }
}
