//! An event as it was before a struct inside it grew.
//!
//! Such a field is missing from the middle of the bytes, so it cannot be an `Option`. The old shape
//! becomes an event of its own with the same discriminator, and the two are told apart by fit.

use heck::ToUpperCamelCase;

use crate::model::{Body, Name, Program, Type, spelling_free};

/// Adds a copy of the layout at `position` whose struct lacks `path`, given as `Struct.field`, and
/// the fields after it. `None` if none of the layout's own fields holds such a struct.
pub(crate) fn add(program: &mut Program, position: usize, path: &str) -> Option<()> {
    let (owner, field) = path.split_once('.')?;
    let id = program.types.iter().position(|it| spelling_free(&it.name) == spelling_free(owner))?;
    let (mut older, mut layout) = (program.types[id].clone(), program.layouts[position].clone());
    let Body::Struct(fields) = &mut older.body else { return None };
    let kept = fields.list.iter().position(|it| spelling_free(&it.name) == spelling_free(field))?;
    fields.list.truncate(kept);
    older.size = Type::total_size(older.body.field_types(), &program.types);

    layout.fields.iter_mut().for_each(|it| redirect(&mut it.ty, id, program.types.len()));
    if layout.fields == program.layouts[position].fields {
        return None;
    }
    let renamed = |name: &str| Name::from(format!("{name}Without{}", field.to_upper_camel_case()));
    (older.name, layout.name, layout.size) = (renamed(&older.name), renamed(&layout.name), None);
    program.types.push(older);
    program.layouts.push(layout);
    Some(())
}

fn redirect(ty: &mut Type, from: usize, to: usize) {
    match ty {
        Type::Defined(id) if *id == from => *id = to,
        _ => ty.parts_mut().iter_mut().for_each(|part| redirect(part, from, to)),
    }
}
