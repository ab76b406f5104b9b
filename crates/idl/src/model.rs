//! One description of a program, whatever dialect its IDL was in.
//!
//! Every encoding is spelled out, so nothing here implies Borsh. Generics are instantiated, aliases
//! are inlined, and the padding of zero-copy types is explicit.

use std::sync::Arc;

pub use carbon_core::wire::CPI_EVENT_TAG;
use solana_pubkey::Pubkey;

/// A name as the IDL spells it. It may hold any text.
pub type Name = Arc<str>;

/// What stays of a name when an IDL changes dialect: `claimFee2` and `claim_fee_2` are one thing.
pub fn spelling_free(name: &str) -> String {
    name.replace('_', "").to_lowercase()
}

/// One version of a program's interface.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Program {
    /// Its name.
    pub name: Name,
    /// Its address, if the IDL gives one.
    pub address: Option<Pubkey>,
    /// Its instructions, events and accounts.
    pub layouts: Vec<Layout>,
    /// The structs and enums that [`Type::Defined`] points into.
    pub types: Vec<TypeDef>,
    /// The names that the IDL gives to other types.
    pub aliases: Vec<Field>,
    /// A warning for each layout and unused type that could not be read, and was left out.
    pub left_out: Vec<String>,
    /// The layouts among those.
    pub(crate) unreadable: Vec<Unreadable>,
}

/// A layout that an IDL lists, and that could not be read.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Unreadable {
    pub(crate) kind: Kind,
    pub(crate) name: Name,
    pub(crate) warning: String,
}

impl Program {
    /// Its instructions, its events or its accounts.
    pub fn layouts_of(&self, kind: Kind) -> impl Iterator<Item = &Layout> {
        self.layouts.iter().filter(move |layout| layout.kind == kind)
    }
}

/// What a [`Layout`] describes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// An instruction's data and accounts.
    Instruction,
    /// An event, sent by log or by self-call.
    Event,
    /// An account's data.
    Account,
}

impl Kind {
    /// The kind in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Instruction => "instruction",
            Self::Event => "event",
            Self::Account => "account",
        }
    }
}

/// How to recognise and read one instruction, event or account.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Layout {
    /// Which of the three it is.
    pub kind: Kind,
    /// Its name.
    pub name: Name,
    /// The IDL's doc text.
    pub docs: Vec<String>,
    /// The prefixes that announce it, likeliest first; the fields follow. Never empty, though a
    /// prefix may be. There are several where the IDL leaves the true one open.
    pub discriminators: Vec<Vec<u8>>,
    /// Bytes that must stand at these offsets of the whole data, and are read as fields too.
    pub markers: Vec<(usize, Vec<u8>)>,
    /// The length by which it is known, if it has no prefix to be known by.
    pub size: Option<usize>,
    /// Its top-level fields.
    pub fields: Vec<Field>,
    /// An instruction's accounts, with groups flattened.
    pub accounts: Vec<Role>,
    /// Whether data of no bytes at all means this instruction too.
    pub accepts_empty: bool,
    /// The position of the first field that older history lacks.
    pub fields_added_from: Option<usize>,
    /// The position of the first account that older history lacks.
    pub accounts_added_from: Option<usize>,
    /// For an event that its program sends itself with no [`CPI_EVENT_TAG`]: the first bytes of its
    /// discriminator, which mark such a call.
    pub envelope: Option<Vec<u8>>,
    /// Whether it is an Anchor instruction that was given a tag in place of the usual hash.
    pub(crate) has_custom_anchor_tag: bool,
}

impl Layout {
    pub(crate) fn new(kind: Kind, name: Name, docs: Vec<String>) -> Self {
        Self {
            kind,
            name,
            docs,
            discriminators: vec![Vec::new()],
            markers: Vec::new(),
            size: None,
            fields: Vec::new(),
            accounts: Vec::new(),
            accepts_empty: false,
            fields_added_from: None,
            accounts_added_from: None,
            envelope: None,
            has_custom_anchor_tag: false,
        }
    }

    /// Whether Anchor checks its accounts, as far as the IDL shows.
    pub(crate) fn is_anchor(&self) -> bool {
        self.has_custom_anchor_tag || self.discriminators.iter().all(|tag| tag.len() == 8)
    }
}

/// One position in an instruction's list of accounts.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Role {
    /// Its name, after those of its groups.
    pub name: Name,
    /// The IDL's doc text.
    pub docs: Vec<String>,
    /// Whether and how it can be absent.
    pub presence: Presence,
    /// The one address that it can hold, if the IDL fixes it.
    pub address: Option<Pubkey>,
}

/// How an instruction says that an account is absent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    /// It cannot be.
    Required,
    /// The program's own address stands in its place.
    Placeholder,
    /// It is left out, and later accounts move up. The last such accounts go first.
    Omitted,
}

/// A named value. In a tuple, the name is the position.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Field {
    /// Its name.
    pub name: Name,
    /// The IDL's doc text.
    pub docs: Vec<String>,
    /// Its type.
    pub ty: Type,
}

impl Field {
    pub(crate) fn new(name: impl Into<Name>, ty: Type) -> Self {
        Self { name: name.into(), docs: Vec::new(), ty }
    }
}

/// A struct or an enum.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct TypeDef {
    /// Its name, followed by its type arguments if it has any. Not always unique.
    pub name: Name,
    /// The IDL's doc text.
    pub docs: Vec<String>,
    /// What it holds.
    pub body: Body,
    /// The bytes that it takes, if always the same.
    pub size: Option<usize>,
}

/// The inside of a [`TypeDef`].
#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Fields, one after the other.
    Struct(Fields),
    /// A tag, then the fields of the variant that has it.
    Enum(Int, Vec<Variant>),
}

/// The fields of a struct or variant.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Fields {
    /// Whether they have positions instead of names.
    pub is_tuple: bool,
    /// The fields, in order.
    pub list: Vec<Field>,
}

/// One case of an enum.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Variant {
    /// Its name.
    pub name: Name,
    /// The number that selects it.
    pub tag: u64,
    /// How many bytes its fields take, if the data says so.
    pub window: Option<Count>,
    /// Its fields.
    pub fields: Fields,
}

/// A value and its encoding.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    /// 0 or 1.
    Bool(Int),
    /// An integer.
    Int(Int),
    /// A little-endian `f32`.
    F32,
    /// A little-endian `f64`.
    F64,
    /// An address.
    Pubkey,
    /// UTF-8 of this many bytes. A fixed count is padded with NULs.
    Text(Count),
    /// Opaque bytes.
    Bytes(Count),
    /// This many items. Sets are lists, and maps are lists of pairs.
    List(Box<Type>, Count),
    /// A value that may be absent.
    Option(Box<Type>, Absence),
    /// Values one after the other.
    Tuple(Vec<Type>),
    /// A value in a window of this many bytes, which it need not fill.
    Window(Box<Type>, Count),
    /// A value between bytes that carry no data.
    Framed(Filler, Box<Type>, Filler),
    /// The struct or enum at this position of [`Program::types`].
    Defined(usize),
}

/// How an integer is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Int {
    /// Its width: 1, 2, 4, 8, 16 or 32.
    pub bytes: u8,
    /// Whether it is in two's complement.
    pub signed: bool,
    /// How its bytes are arranged.
    pub coding: Coding,
}

impl Int {
    /// A `u8`.
    pub const U8: Self = Self { bytes: 1, signed: false, coding: Coding::LittleEndian };
    /// A little-endian `u32`, as Borsh writes lengths.
    pub const U32: Self = Self { bytes: 4, ..Self::U8 };

    /// The little-endian integer that Rust calls `name`, up to `u256` and `i256`.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let bytes = match name.strip_prefix(['u', 'i'])? {
            "8" => 1,
            "16" => 2,
            "32" => 4,
            "64" | "size" => 8,
            "128" => 16,
            "256" => 32,
            _ => return None,
        };
        Some(Self { bytes, signed: name.starts_with('i'), ..Self::U8 })
    }

    /// The bytes of `value`, if it fits and the width is fixed.
    pub fn encode(self, value: u64) -> Option<Vec<u8>> {
        let mut bytes = value.to_le_bytes().to_vec();
        bytes.resize(self.bytes.into(), 0);
        if self.coding == Coding::BigEndian {
            bytes.reverse();
        }
        let fits = value.checked_shr(u32::from(self.bytes) * 8).unwrap_or(0) == 0;
        (fits && self.coding != Coding::ShortU16).then_some(bytes)
    }
}

/// Its name in Rust, such as `u64`.
impl std::fmt::Display for Int {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", if self.signed { 'i' } else { 'u' }, u16::from(self.bytes) * 8)
    }
}

/// The arrangement of an integer's bytes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Coding {
    /// Least significant first.
    LittleEndian,
    /// Most significant first.
    BigEndian,
    /// Solana's compact `u16`: one to three bytes of seven bits.
    ShortU16,
}

/// How many items or bytes there are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Count {
    /// Always this many.
    Fixed(usize),
    /// As many as the integer before them says.
    Prefixed(Int),
    /// As many as the data holds.
    Rest,
}

impl Count {
    /// The count of a Borsh string or vector.
    pub const BORSH: Self = Self::Prefixed(Int::U32);
}

/// How an optional value says that it is absent.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Absence {
    /// A 0 before it, and then nothing.
    Flag(Int),
    /// A 0 before it, and then this many unused bytes, as in `COption`.
    PaddedFlag(Int, usize),
    /// These bytes in its place.
    Sentinel(Vec<u8>),
    /// The data ends.
    EndOfData,
}

/// Bytes that carry no data.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Filler {
    /// This many, of any value.
    Padding(usize),
    /// Exactly these.
    Constant(Vec<u8>),
}

impl Filler {
    /// No bytes.
    pub const NONE: Self = Self::Padding(0);

    /// How many bytes it takes.
    pub fn size(&self) -> usize {
        match self {
            Self::Padding(size) => *size,
            Self::Constant(bytes) => bytes.len(),
        }
    }
}

impl Type {
    /// The bytes that it takes, if always the same. `types` are its program's.
    pub fn size(&self, types: &[TypeDef]) -> Option<usize> {
        match self {
            Self::Bool(int) | Self::Int(int) => {
                (int.coding != Coding::ShortU16).then_some(int.bytes.into())
            }
            Self::F32 => Some(4),
            Self::F64 => Some(8),
            Self::Pubkey => Some(32),
            Self::Text(Count::Fixed(size))
            | Self::Bytes(Count::Fixed(size))
            | Self::Window(_, Count::Fixed(size)) => Some(*size),
            Self::List(item, Count::Fixed(count)) => item.size(types)?.checked_mul(*count),
            Self::Option(_, Absence::PaddedFlag(flag, size)) => size.checked_add(flag.bytes.into()),
            Self::Option(inner, Absence::Sentinel(_)) => inner.size(types),
            Self::Tuple(items) => Self::total_size(items, types),
            Self::Framed(before, inner, after) => {
                inner.size(types)?.checked_add(before.size() + after.size())
            }
            Self::Defined(id) => types.get(*id)?.size,
            _ => None,
        }
    }

    pub(crate) fn total_size<'a>(
        all: impl IntoIterator<Item = &'a Self>,
        types: &[TypeDef],
    ) -> Option<usize> {
        all.into_iter().try_fold(0_usize, |total, ty| total.checked_add(ty.size(types)?))
    }

    /// The positions in [`Program::types`] that it names, at any depth short of theirs.
    pub fn references(&self) -> Vec<usize> {
        match self {
            Self::Defined(id) => vec![*id],
            _ => self.parts().iter().flat_map(Self::references).collect(),
        }
    }

    /// The types directly within this one. Those within a [`Type::Defined`] are not.
    pub fn parts(&self) -> &[Type] {
        match self {
            Self::List(inner, _)
            | Self::Option(inner, _)
            | Self::Window(inner, _)
            | Self::Framed(_, inner, _) => std::slice::from_ref(inner),
            Self::Tuple(items) => items,
            _ => &[],
        }
    }

    pub(crate) fn parts_mut(&mut self) -> &mut [Type] {
        match self {
            Self::List(inner, _)
            | Self::Option(inner, _)
            | Self::Window(inner, _)
            | Self::Framed(_, inner, _) => std::slice::from_mut(inner),
            Self::Tuple(items) => items,
            _ => &mut [],
        }
    }
}

impl Body {
    /// The types of all its fields, in every variant.
    pub fn field_types(&self) -> impl Iterator<Item = &Type> {
        let (own, variants) = match self {
            Self::Struct(fields) => (fields.list.as_slice(), &[][..]),
            Self::Enum(_, variants) => (&[][..], variants.as_slice()),
        };
        let of_variants = variants.iter().flat_map(|variant| &variant.fields.list);
        own.iter().chain(of_variants).map(|field| &field.ty)
    }
}
