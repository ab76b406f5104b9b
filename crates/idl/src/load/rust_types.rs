//! Types that an IDL names the way Rust source does.

use crate::model::{Count, Int, Type, spelling_free};

/// One level of such a type. Its parts are still source.
pub(super) enum Source<'a> {
    Known(Type),
    Tuple(Vec<&'a str>),
    List(&'a str, Count),
    Option(&'a str),
    COption(&'a str),
    Boxed(&'a str),
}

pub(super) fn primitive(name: &str) -> Option<Type> {
    Some(match name {
        "bool" => Type::Bool(Int::U8),
        "f32" => Type::F32,
        "f64" => Type::F64,
        "pubkey" | "publicKey" | "Pubkey" => Type::Pubkey,
        "string" | "String" => Type::Text(Count::BORSH),
        "bytes" => Type::Bytes(Count::BORSH),
        _ => Type::Int(Int::named(name)?),
    })
}

/// The Solana SDK's aliases, which IDLs use without defining.
pub(super) fn sdk_alias(name: &str) -> Option<Type> {
    match spelling_free(name).as_str() {
        "unixtimestamp" => primitive("i64"),
        "epoch" | "slot" => primitive("u64"),
        _ => None,
    }
}

pub(super) fn parse(source: &str) -> Option<Source<'_>> {
    let between = |open, close| source.strip_prefix(open)?.strip_suffix(close);
    if let Some(ty) = primitive(source).or_else(|| sdk_alias(source)) {
        return Some(Source::Known(ty));
    }
    // Borsh cannot read a borrowed string, so such a program takes the rest of the data.
    if source.starts_with('&') && source.ends_with("str") {
        return Some(Source::Known(Type::Text(Count::Rest)));
    }
    if let Some(items) = between('(', ')') {
        return Some(Source::Tuple(split(items)));
    }
    if let Some((item, length)) = between('[', ']').and_then(|inner| inner.rsplit_once(';')) {
        let length: u16 = length.trim().parse().ok()?;
        return Some(Source::List(item.trim(), Count::Fixed(length.into())));
    }
    let (name, arguments) = source.strip_suffix('>')?.split_once('<')?;
    match (name, split(arguments).as_slice()) {
        ("Vec", [item]) => Some(Source::List(item, Count::BORSH)),
        ("SmallVec", [length, item]) => Some(Source::List(
            item,
            Count::Prefixed(Int::named(length).filter(|int| int.bytes <= 8)?),
        )),
        ("Option", [inner]) => Some(Source::Option(inner)),
        ("COption", [inner]) => Some(Source::COption(inner)),
        ("Box", [inner]) => Some(Source::Boxed(inner)),
        _ => None,
    }
}

/// Splits at the commas that no bracket encloses.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0_isize;
    let at_comma = |c: char| {
        depth += isize::from("([<".contains(c)) - isize::from(")]>".contains(c));
        c == ',' && depth == 0
    };
    list.split(at_comma).map(str::trim).filter(|item| !item.is_empty()).collect()
}
