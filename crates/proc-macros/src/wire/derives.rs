//! The derives that every type of a decoder has.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Field, GenericArgument, PathArguments, Type, parse_quote};

use super::type_name;

const ADAPTERS: &str = "carbon_core::wire::serde_adapters";

pub(super) fn derive(mut item: DeriveInput, serde_options: Option<TokenStream>) -> TokenStream {
    match &mut item.data {
        Data::Struct(data) => data.fields.iter_mut().for_each(adapt),
        Data::Enum(data) => data.variants.iter_mut().flat_map(|v| &mut v.fields).for_each(adapt),
        Data::Union(_) => {}
    }
    quote! {
        #[derive(Debug, Clone, PartialEq)]
        #[cfg_attr(
            feature = "serde",
            derive(carbon_core::__private::serde::Serialize, carbon_core::__private::serde::Deserialize),
            serde(crate = "carbon_core::__private::serde")
        )]
        #serde_options
        // The IDL decides the variants' sizes, and Carbon's API does not box them.
        #[allow(clippy::large_enum_variant)]
        #item
    }
}

/// Serde stops at arrays of 32, and writes an address as 32 numbers.
fn adapt(field: &mut Field) {
    let conditions = [
        (false, quote!(all(feature = "serde", not(feature = "base58")))),
        (true, quote!(feature = "base58")),
    ];
    for (base58, condition) in conditions {
        if let Some(adapter) = adapter(&field.ty, base58) {
            let with = format!("{ADAPTERS}::As::<{adapter}>");
            field.attrs.push(parse_quote!(#[cfg_attr(#condition, serde(with = #with))]));
        }
    }
}

/// The `serde_with` adapter for `ty`, or `None` if its own impls do.
fn adapter(ty: &Type, base58: bool) -> Option<String> {
    let same = || format!("{ADAPTERS}::Same");
    match ty {
        Type::Array(array) => {
            let length = &array.len;
            let length = quote!(#length).to_string();
            let item = adapter(&array.elem, base58);
            let is_long = length.parse().is_ok_and(|length: usize| length > 32);
            (is_long || item.is_some())
                .then(|| format!("[{}; {length}]", item.unwrap_or_else(same)))
        }
        Type::Tuple(tuple) => {
            let items: Vec<_> = tuple.elems.iter().map(|item| adapter(item, base58)).collect();
            let listed = items.iter().map(|item| item.clone().unwrap_or_else(same) + ",");
            items.iter().any(Option::is_some).then(|| format!("({})", listed.collect::<String>()))
        }
        _ => {
            let name = type_name(ty)?;
            match (name.ident.to_string().as_str(), &name.arguments) {
                ("Pubkey", _) if base58 => Some(format!("{ADAPTERS}::Base58")),
                ("AccountMeta", _) if base58 => Some(format!("{ADAPTERS}::Base58Meta")),
                (container, PathArguments::AngleBracketed(generics)) => {
                    match generics.args.first()? {
                        GenericArgument::Type(inner) => {
                            Some(format!("{container}<{}>", adapter(inner, base58)?))
                        }
                        _ => None,
                    }
                }
                _ => None,
            }
        }
    }
}
