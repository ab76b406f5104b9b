//! A model type as a Rust type, and as the codec that reads it.

use std::collections::HashSet;

use carbon_idl::model::{Absence, Body, Coding, Count, Filler, Int, Type};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::{
    context::{Context, reads_from_nothing},
    text::{bytes, number},
};

/// Arrays live on the stack while they are read, so larger ones become vectors.
const MAX_ARRAY_BYTES: usize = 32 << 10;

impl Context<'_> {
    /// `owner` is the definition that holds it, which a recursive type must be boxed within.
    pub(crate) fn rust_type(&self, ty: &Type, owner: Option<usize>) -> TokenStream {
        match ty {
            Type::Bool(_) => quote!(bool),
            Type::Int(int) if int.bytes == 32 => {
                let name = format_ident!("{}", int.to_string().to_uppercase());
                quote!(carbon_core::wire::#name)
            }
            Type::Int(int) => {
                let name = format_ident!("{int}");
                quote!(#name)
            }
            Type::F32 => quote!(f32),
            Type::F64 => quote!(f64),
            Type::Pubkey => quote!(Pubkey),
            Type::Text(_) => quote!(String),
            Type::Bytes(count) => {
                self.rust_type(&Type::List(Type::Int(Int::U8).into(), *count), None)
            }
            Type::List(item, count) => match self.array_length(item, *count).map(number) {
                Some(length) => {
                    let item = self.rust_type(item, owner);
                    quote!([#item; #length])
                }
                None => {
                    let item = self.rust_type(item, None);
                    quote!(Vec<#item>)
                }
            },
            Type::Option(inner, _) => {
                let inner = self.rust_type(inner, owner);
                quote!(Option<#inner>)
            }
            Type::Window(inner, _) | Type::Framed(_, inner, _) => self.rust_type(inner, owner),
            Type::Defined(id) => {
                let (home, name) = match self.root {
                    Some(root) if *id < self.shared_types() => {
                        (root.home(), &root.types[*id].ident)
                    }
                    _ => (self.home(), &self.types[*id].ident),
                };
                let path = quote!(#home::types::#name);
                if owner.is_some_and(|owner| self.reaches(*id, owner)) {
                    quote!(Box<#path>)
                } else {
                    path
                }
            }
            tuple => {
                tuple_of(tuple.parts().iter().map(|item| self.rust_type(item, owner)).collect())
            }
        }
    }

    /// The codec of `ty`, or `None` if it is the Rust type's own Borsh.
    pub(crate) fn codec(&self, ty: &Type) -> Option<TokenStream> {
        let or_borsh = |ty: &Type| self.codec(ty).unwrap_or_else(|| quote!(Borsh));
        Some(match ty {
            Type::Bool(int) if *int != Int::U8 => number_codec(*int),
            Type::Int(int) if int.coding == Coding::ShortU16 => quote!(ShortU16),
            Type::Int(int) if int.coding == Coding::BigEndian => quote!(BigEndian),
            Type::Int(Int { bytes: 32, .. }) | Type::F32 | Type::F64 => quote!(LittleEndian),
            Type::Text(count) if *count != Count::BORSH => {
                let length = length_codec(*count);
                quote!(Text(#length))
            }
            Type::Bytes(count)
                if *count != Count::BORSH
                    && self.array_length(&Type::Int(Int::U8), *count).is_none() =>
            {
                length_codec(*count)
            }
            Type::List(item, count) => {
                let is_array = self.array_length(item, *count).is_some();
                // Borsh would believe any count of items that take no bytes.
                let is_vector =
                    *count == Count::BORSH && !reads_from_nothing(item, &self.may_be_empty);
                if (is_array || is_vector) && self.codec(item).is_none() {
                    return None;
                }
                let (item, length) = (or_borsh(item), length_codec(*count));
                quote!(List(#item, #length))
            }
            Type::Option(inner, absence) => {
                let (is_borsh, inner) = (self.codec(inner).is_none(), or_borsh(inner));
                let flagged = |flag: &Int, unused| {
                    let (flag, unused) = (number_codec(*flag), number(unused));
                    quote!(Flagged(#inner, #flag, #unused))
                };
                match absence {
                    Absence::Flag(Int::U8) if is_borsh => return None,
                    Absence::Flag(flag) => flagged(flag, 0),
                    Absence::PaddedFlag(flag, unused) => flagged(flag, *unused),
                    Absence::Sentinel(sentinel) => {
                        let sentinel = constant(sentinel);
                        quote!(Sentinel(#inner, #sentinel))
                    }
                    _ => quote!(UntilEnd(#inner)),
                }
            }
            Type::Tuple(items) if items.iter().any(|item| self.codec(item).is_some()) => {
                tuple_of(items.iter().map(or_borsh).collect())
            }
            Type::Window(inner, count) => {
                let (inner, length) = (or_borsh(inner), length_codec(*count));
                quote!(Window(#inner, #length))
            }
            Type::Framed(before, inner, after) => framed(before, or_borsh(inner), after),
            _ => return None,
        })
    }

    /// Whether `ty` is a newtype of one `bool`, which programs use for a flag that may be absent.
    pub(crate) fn is_optional_flag(&self, ty: &Type) -> bool {
        let Type::Defined(id) = ty else { return false };
        let Body::Struct(fields) = &self.program.types[*id].body else { return false };
        fields.is_tuple
            && matches!(fields.list.as_slice(), [only] if only.ty == Type::Bool(Int::U8))
    }

    /// Whether a value of the type `from` can hold one of the type `to`, or is one.
    pub(crate) fn reaches(&self, from: usize, to: usize) -> bool {
        let (mut pending, mut seen) = (vec![from], HashSet::from([from]));
        while let Some(id) = pending.pop() {
            let within = self.program.types[id].body.field_types().flat_map(Type::references);
            pending.extend(within.filter(|id| seen.insert(*id)));
        }
        seen.contains(&to)
    }

    fn array_length(&self, item: &Type, count: Count) -> Option<usize> {
        let Count::Fixed(length) = count else { return None };
        (item.size(&self.program.types).unwrap_or(32).saturating_mul(length) <= MAX_ARRAY_BYTES)
            .then_some(length)
    }
}

fn tuple_of(items: Vec<TokenStream>) -> TokenStream {
    if let [only] = items.as_slice() { quote!((#only,)) } else { quote!((#(#items),*)) }
}

fn framed(before: &Filler, mut inner: TokenStream, after: &Filler) -> TokenStream {
    let padding = |filler: &Filler| if let Filler::Padding(size) = filler { *size } else { 0 };
    if padding(before) + padding(after) > 0 {
        let (before, after) = (number(padding(before)), number(padding(after)));
        inner = quote!(Padded(#before, #inner, #after));
    }
    let expected =
        |filler: &Filler| constant(if let Filler::Constant(bytes) = filler { bytes } else { &[] });
    if matches!(before, Filler::Constant(_)) || matches!(after, Filler::Constant(_)) {
        let (before, after) = (expected(before), expected(after));
        inner = quote!(Between(#before, #inner, #after));
    }
    inner
}

fn constant(all: &[u8]) -> TokenStream {
    match all {
        [first, _, _, ..] if all.iter().all(|byte| byte == first) => {
            let (byte, length) = (bytes(&[*first]), number(all.len()));
            quote!(&[#byte; #length])
        }
        _ => {
            let all = bytes(all);
            quote!(&[#all])
        }
    }
}

pub(crate) fn number_codec(int: Int) -> TokenStream {
    let (width, name) = (number(int.bytes.into()), format_ident!("U{}", u16::from(int.bytes) * 8));
    match int.coding {
        Coding::ShortU16 => quote!(ShortU16),
        Coding::BigEndian => quote!(Big(#width)),
        _ => quote!(#name),
    }
}

pub(crate) fn length_codec(count: Count) -> TokenStream {
    match count {
        Count::Fixed(length) => {
            let length = number(length);
            quote!(Fixed(#length))
        }
        Count::Prefixed(int) => {
            let prefix = number_codec(int);
            quote!(Prefixed(#prefix))
        }
        Count::Rest => quote!(Rest),
    }
}
