//! The tables that a decoder's layouts need. All versions of a layout share one.

use std::collections::{HashMap, HashSet};

use carbon_idl::{
    Decoder, KnownLayout,
    model::{Kind, Type, spelling_free},
};

use crate::{
    Writer,
    catalog::snake_case,
    table::{
        Column,
        ColumnType::{self, Bool, Bytes, Decimal, Float, Integer, Json, Text},
        Owner, Table,
    },
};

pub(crate) const UNDECODED: &str = "carbon_undecoded";
const TRUNCATED_LOGS: &str = "carbon_truncated_logs";

/// Every table starts with these, and the first four are its key.
const HEAD: [(&str, ColumnType); 9] = [
    ("slot", Integer),
    ("signature", Text),
    ("path", Text),
    ("ordinal", Integer),
    ("tx_index", Integer),
    ("block_time", Integer),
    ("fee_payer", Text),
    ("failed", Bool),
    ("fit", Text),
];
const INSTRUCTION_TAIL: [(&str, ColumnType); 3] =
    [("remaining_accounts", Json), ("raw_data", Bytes), ("raw_accounts", Json)];
const EVENT_TAIL: [(&str, ColumnType); 3] =
    [("via", Text), ("duplicate", Bool), ("raw_data", Bytes)];
const UNDECODED_TAIL: [(&str, ColumnType); 7] = [
    ("program", Text),
    ("name", Text),
    ("reason", Text),
    ("via", Text),
    ("duplicate", Bool),
    ("raw_data", Bytes),
    ("raw_accounts", Json),
];

#[derive(Debug)]
pub(crate) struct RecordTables {
    /// By layout id.
    pub(crate) placements: HashMap<usize, Placement>,
    pub(crate) undecoded: usize,
    pub(crate) truncated_logs: usize,
}

/// Where one layout's values go.
#[derive(Debug)]
pub(crate) struct Placement {
    pub(crate) table: usize,
    /// How many columns come before the tail.
    pub(crate) width: usize,
    pub(crate) fields: Vec<usize>,
    pub(crate) accounts: Vec<usize>,
}

impl RecordTables {
    pub(crate) fn declare(decoder: &Decoder, writer: &Writer) -> Self {
        let shared = |name: &str, tail: &[(&str, ColumnType)]| {
            writer.declare(Table {
                identity: name.into(),
                name: name.into(),
                program: None,
                columns: HEAD.iter().chain(tail).copied().map(Column::built_in).collect(),
                key_length: 4,
                has_view: false,
                owner: Owner::Program,
            })
        };
        let mut tables = Self {
            placements: HashMap::new(),
            undecoded: shared(UNDECODED, &UNDECODED_TAIL),
            truncated_logs: shared(TRUNCATED_LOGS, &[("program", Text)]),
        };
        writer.staging().programs.extend(decoder.programs().map(ToString::to_string));

        for (identity, name, versions) in groups(decoder, |kind| kind != Kind::Account) {
            tables.declare_group(identity, name, &versions, writer);
        }
        tables
    }

    /// `versions` is oldest first. The newest gives the table its name and its first columns.
    fn declare_group(
        &mut self,
        identity: String,
        name: String,
        versions: &[&KnownLayout],
        writer: &Writer,
    ) {
        let mut columns: Vec<_> = HEAD.map(Column::built_in).into();
        let mut positions = Vec::new();
        for layout in versions.iter().rev() {
            let fields = layout.fields.iter().map(|field| (&*field.name, column_type(&field.ty)));
            let fields = place(&mut columns, "arg", fields);
            let accounts = layout.accounts.iter().map(|role| (&*role.name, Text));
            positions.push((layout.id, fields, place(&mut columns, "account", accounts)));
        }
        let width = columns.len();
        let newest = versions[versions.len() - 1];
        let is_event = newest.kind == Kind::Event;
        columns.extend(if is_event { EVENT_TAIL } else { INSTRUCTION_TAIL }.map(Column::built_in));

        let program = Some(newest.program.to_string());
        let table = writer.declare(Table {
            identity,
            name,
            program,
            columns,
            key_length: 4,
            has_view: is_event,
            owner: Owner::Anyone,
        });
        for (id, fields, accounts) in positions {
            self.placements.insert(id, Placement { table, width, fields, accounts });
        }
    }
}

/// The identity and name of each table of the `wanted` kinds, and its layouts, oldest first.
pub(crate) fn groups(
    decoder: &Decoder,
    wanted: impl Fn(Kind) -> bool,
) -> Vec<(String, String, Vec<&KnownLayout>)> {
    // A program that was renamed goes by its newest name.
    let programs: HashMap<_, _> = decoder.layouts().map(|l| (l.program, &l.program_name)).collect();
    let twins = Twins::among(decoder);
    let mut groups = Vec::new();
    let mut group_of = HashMap::new();
    for layout in decoder.layouts().filter(|layout| wanted(layout.kind)) {
        let identity = twins.identity(layout);
        let group = *group_of.entry(identity.clone()).or_insert(groups.len());
        if group == groups.len() {
            groups.push((identity, String::new(), Vec::new()));
        }
        let kind = if layout.kind == Kind::Instruction { "ix" } else { layout.kind.as_str() };
        let name = format!(
            "{}_{kind}_{}",
            snake_case(programs[&layout.program]),
            snake_case(&layout.name)
        );
        groups[group].1 = if name.starts_with("sqlite_") { format!("_{name}") } else { name };
        groups[group].2.push(&**layout);
    }
    groups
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
pub(crate) fn place<'a>(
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
            columns.push(Column { identity, name: snake_case(name), suffix: Some(suffix), ty });
            columns.len() - 1
        })
    };
    values.map(position).collect()
}

pub(crate) fn column_type(ty: &Type) -> ColumnType {
    match ty {
        Type::Bool(_) => Bool,
        Type::Int(int) => match (int.bytes, int.signed) {
            (..8, _) | (8, true) => Integer,
            (8, false) => Decimal(20),
            (..=16, _) => Decimal(39),
            _ => Decimal(78),
        },
        Type::F32 | Type::F64 => Float,
        Type::Pubkey | Type::Text(_) => Text,
        Type::Bytes(_) => Bytes,
        Type::Option(inner, _) | Type::Window(inner, _) | Type::Framed(_, inner, _) => {
            column_type(inner)
        }
        _ => Json,
    }
}
