//! From an IDL's text to the model.

mod anchor;
mod anchor_types;
mod codama;
mod codama_types;
mod compact;
mod json;
mod legacy_names;
mod rust_types;
mod type_table;

use std::{
    collections::HashSet,
    fmt,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use heck::ToUpperCamelCase;

use self::json::Node;
use crate::model::{Body, Kind, Layout, Name, Program, TypeDef, spelling_free};

/// The largest IDL that is read. The largest known takes 1.5 MiB.
pub const MAX_IDL_BYTES: u64 = 32 << 20;

/// How deep types, and values of recursive types, may nest. Real ones stay under 20.
pub const MAX_TYPE_DEPTH: usize = 64;

/// What is wrong with an IDL, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IdlError {
    file: Option<PathBuf>,
    cause: String,
    fault: Fault,
}

/// What kind of thing is wrong, which decides how much of an IDL it costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    /// It costs one layout. An IDL with no other is refused.
    Malformed,
    /// It costs one layout.
    UndefinedType,
    /// The IDL is refused.
    OverLimit,
}

impl IdlError {
    pub(crate) fn new(cause: impl fmt::Display) -> Self {
        Self { file: None, cause: cause.to_string(), fault: Fault::Malformed }
    }

    /// The same error, said of `file`.
    #[must_use]
    pub fn in_file(self, file: &Path) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }
}

impl fmt::Display for IdlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}: ", file.display())?;
        }
        f.write_str(&self.cause)
    }
}

impl std::error::Error for IdlError {}

impl Program {
    /// Reads an Anchor, legacy Anchor, Shank, Codama or [compact](Self::to_compact_json) IDL, told
    /// apart by content. A layout that cannot be read is [left out](Self::left_out).
    ///
    /// # Errors
    ///
    /// Names the line of malformed JSON, or else the JSON path at fault.
    pub fn from_json(json: &str) -> Result<Self, IdlError> {
        let root = serde_json::from_str(json).map_err(IdlError::new)?;
        let root = Node::root(&root);
        let mut program = match root.get("kind").and_then(|kind| kind.text().ok()) {
            Some("rootNode") => {
                codama::program(&root.need("program")?, &root.list("additionalPrograms")?)
            }
            Some("programNode") => codama::program(&root, &[]),
            Some(crate::compact::KIND) => compact::program(&root),
            _ => anchor::program(&root),
        }?;
        for layout in &mut program.layouts {
            make_unique(layout.fields.iter_mut().map(|field| &mut field.name));
            make_unique(layout.accounts.iter_mut().map(|role| &mut role.name));
        }
        Ok(program)
    }

    /// Adds an Anchor event for the struct `name`, which the IDL lists only as a type.
    ///
    /// # Errors
    ///
    /// Fails if there is no such struct.
    pub fn add_event(&mut self, name: &str) -> Result<(), IdlError> {
        let named = self.types.iter().find(|ty| spelling_free(&ty.name) == spelling_free(name));
        let Some(TypeDef { name, docs, body: Body::Struct(fields), .. }) = named else {
            return Err(IdlError::new(format_args!(
                "the IDL has no struct {name:?} to be an event"
            )));
        };
        let mut event = Layout::new(Kind::Event, Name::clone(name), docs.clone());
        event.discriminators = vec![legacy_names::hash("event", &name.to_upper_camel_case())];
        event.fields.clone_from(&fields.list);
        self.layouts.push(event);
        Ok(())
    }

    /// As [`from_json`](Self::from_json), from a file of at most [`MAX_IDL_BYTES`].
    ///
    /// # Errors
    ///
    /// Also names the file.
    pub fn from_file(file: impl AsRef<Path>) -> Result<Self, IdlError> {
        let file = file.as_ref();
        read_text(file).and_then(|text| Self::from_json(&text)).map_err(|e| e.in_file(file))
    }
}

/// The text of an IDL or overrides file of at most [`MAX_IDL_BYTES`].
///
/// # Errors
///
/// Names the file.
pub fn read_text(file: &Path) -> Result<String, IdlError> {
    read_bounded(file).map_err(|error| error.in_file(file))
}

fn read_bounded(file: &Path) -> Result<String, IdlError> {
    let mut bytes = Vec::new();
    File::open(file)
        .and_then(|file| file.take(MAX_IDL_BYTES + 1).read_to_end(&mut bytes))
        .map_err(IdlError::new)?;
    if bytes.len() as u64 > MAX_IDL_BYTES {
        return Err(IdlError::new(format!("over the limit of {} MiB", MAX_IDL_BYTES >> 20)));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Numbers the repeats of a name, from `_2` on, so that none hides another in a JSON object.
fn make_unique<'a>(names: impl Iterator<Item = &'a mut Name>) {
    let mut taken = HashSet::new();
    let mut number = 1;
    for name in names {
        let plain = Name::clone(name);
        while !taken.insert(Name::clone(name)) {
            number += 1;
            *name = format!("{plain}_{number}").into();
        }
    }
}
