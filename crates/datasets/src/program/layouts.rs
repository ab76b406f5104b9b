//! Which table and columns each layout's values go to. All versions of a layout share one table.

use std::collections::{HashMap, HashSet};

use carbon_idl::{
    Decoded, Decoder, KnownLayout,
    model::{Kind, spelling_free},
};
use carbon_table::{Cell, Column, ColumnType, TableSchema, snake_case};

use super::cells::{cell, column_type};

/// The versions of one instruction, event or account.
pub(super) struct Family<'a> {
    identity: String,
    name: String,
    /// Oldest first. The newest gives the table its name and its first columns.
    versions: Vec<&'a KnownLayout>,
}

/// Where one layout's values go.
#[derive(Debug)]
pub(super) struct Placement {
    /// The table's position.
    pub(super) table: usize,
    /// How many columns the head, the fields and the accounts take.
    pub(super) width: usize,
    fields: Vec<usize>,
    accounts: Vec<usize>,
}

/// Some tables, and where each of their layouts goes.
#[derive(Debug, Default)]
pub(super) struct Tables {
    pub(super) schemas: Vec<TableSchema>,
    /// By layout id.
    pub(super) placements: HashMap<usize, Placement>,
}

impl<'a> Family<'a> {
    /// Those of the `wanted` kinds.
    pub(super) fn all(decoder: &'a Decoder, wanted: impl Fn(Kind) -> bool) -> Vec<Self> {
        // A program that was renamed goes by its newest name.
        let program_names: HashMap<_, _> =
            decoder.layouts().map(|layout| (layout.program, &layout.program_name)).collect();
        let twins = Twins::among(decoder);
        let mut families = Vec::new();
        let mut positions = HashMap::new();
        for layout in decoder.layouts().filter(|layout| wanted(layout.kind)) {
            let identity = twins.identity(layout);
            let position = *positions.entry(identity.clone()).or_insert(families.len());
            if position == families.len() {
                families.push(Self { identity, name: String::new(), versions: Vec::new() });
            }
            families[position].name = table_name(program_names[&layout.program], layout);
            families[position].versions.push(layout);
        }
        families
    }

    pub(super) fn kind(&self) -> Kind {
        self.versions[0].kind
    }
}

impl Tables {
    /// Adds the table of `family`: `head`, and then a column for each field and account.
    pub(super) fn add(
        &mut self,
        family: Family,
        head: &[(&str, ColumnType)],
        key_length: usize,
    ) -> &mut TableSchema {
        let table = self.schemas.len();
        let mut columns = Column::all_built_in(head);
        let mut placements = Vec::new();
        for layout in family.versions.iter().rev() {
            let fields = layout.fields.iter().map(|field| (&*field.name, column_type(&field.ty)));
            let fields = place(&mut columns, "arg", fields);
            let accounts = layout.accounts.iter().map(|role| (&*role.name, ColumnType::Text));
            let accounts = place(&mut columns, "account", accounts);
            placements.push((layout.id, Placement { table, width: 0, fields, accounts }));
        }
        for (id, placement) in placements {
            self.placements.insert(id, Placement { width: columns.len(), ..placement });
        }
        let mut schema = TableSchema::of_columns(family.identity, family.name, columns, key_length);
        schema.program = Some(family.versions[0].program.to_string());
        self.schemas.push(schema);
        &mut self.schemas[table]
    }
}

impl Placement {
    /// Adds the fields and accounts of `decoded` to `cells`, which hold the head.
    pub(super) fn fill(&self, decoded: &Decoded, cells: &mut Vec<Cell>) {
        cells.resize(self.width, Cell::Null);
        for (&column, value) in self.fields.iter().zip(&decoded.fields) {
            cells[column] = cell(value);
        }
        for (&column, &key) in self.accounts.iter().zip(&decoded.accounts) {
            cells[column] = key.into();
        }
    }
}

fn table_name(program: &str, layout: &KnownLayout) -> String {
    let kind = if layout.kind == Kind::Instruction { "ix" } else { layout.kind.as_str() };
    let name = format!("{}_{kind}_{}", snake_case(program), snake_case(&layout.name));
    // SQLite keeps such names for itself.
    if name.starts_with("sqlite_") { format!("_{name}") } else { name }
}

/// Layouts of one IDL whose names differ only in case and underscores, as `re_sign` and `resign` do.
/// Across versions that is one layout respelt, but these need a table each.
struct Twins(HashSet<String>);

impl Twins {
    fn among(decoder: &Decoder) -> Self {
        let mut spellings = HashMap::new();
        let mut twins = HashSet::new();
        for layout in decoder.layouts() {
            let first =
                spellings.entry((layout.version, shared_identity(layout))).or_insert(&layout.name);
            if *first != &layout.name {
                twins.insert(shared_identity(layout));
            }
        }
        Self(twins)
    }

    /// The twin that is spelt with lower-case letters alone keeps the shared identity.
    fn identity(&self, layout: &KnownLayout) -> String {
        let shared = shared_identity(layout);
        if self.0.contains(&shared) && *layout.name != spelling_free(&layout.name) {
            return format!("{shared} {}", layout.name);
        }
        shared
    }
}

fn shared_identity(layout: &KnownLayout) -> String {
    format!("{} {} {}", layout.program, layout.kind.as_str(), spelling_free(&layout.name))
}

/// Finds or adds a column for each of one layout's fields, or for each of its accounts.
fn place<'a>(
    columns: &mut Vec<Column>,
    suffix: &'static str,
    values: impl Iterator<Item = (&'a str, ColumnType)>,
) -> Vec<usize> {
    let mut repeats = HashMap::<_, usize>::new();
    let mut known: HashMap<_, _> = columns.iter().map(|c| c.identity.clone()).zip(0..).collect();
    let position = |(name, ty): (&str, ColumnType)| {
        let spelling = spelling_free(name);
        let repeat = repeats.entry(spelling.clone()).and_modify(|seen| *seen += 1).or_default();
        let identity = format!("{suffix} {} {repeat} {spelling}", ty.label());
        *known.entry(identity.clone()).or_insert_with(|| {
            columns.push(Column::new(identity, name, suffix, ty));
            columns.len() - 1
        })
    };
    values.map(position).collect()
}
