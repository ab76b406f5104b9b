//! The attributes that generated decoders are written with.

mod accounts;
mod data;
mod derives;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Attribute, DeriveInput, ItemEnum, parse_quote};

pub(crate) use self::{accounts::accounts, data::data};

pub(crate) fn decoded(item: DeriveInput) -> TokenStream {
    let tagged = matches!(item.data, syn::Data::Enum(_))
        .then(|| quote!(#[cfg_attr(feature = "serde", serde(tag = "type", content = "data"))]));
    derives::derive(item, tagged)
}

pub(crate) fn instructions(item: &ItemEnum) -> TokenStream {
    let (name, kind) = (&item.ident, format_ident!("{}Type", item.ident));
    let variants: Vec<_> = item.variants.iter().map(|variant| &variant.ident).collect();
    let data = item.variants.iter().filter_map(|variant| Some(&variant.fields.iter().nth(1)?.ty));
    let (definition, kinds) = (decoded(parse_quote!(#item)), crate::instruction_type::expand(item));
    let read = (!variants.is_empty()).then(|| {
        quote! {
            fn read(kind: #kind, instruction: &carbon_core::wire::Instruction) -> ::core::option::Option<Self> {
                ::core::option::Option::Some(match kind {#(
                    #kind::#variants => Self::#variants {
                        program_id: instruction.program_id,
                        data: <#data>::decode(&instruction.data)?,
                        accounts: <#data as carbon_core::deserialize::ArrangeAccounts>::arrange_accounts(
                            &instruction.accounts,
                        )?,
                    },
                )*})
            }
        }
    });
    quote! {
        #definition
        #kinds

        impl #name {
            #read
        }

        impl ::core::cmp::Eq for #name {}

        impl ::core::hash::Hash for #name {
            fn hash<H: ::core::hash::Hasher>(&self, state: &mut H) {
                ::core::hash::Hash::hash(&::core::mem::discriminant(self), state);
                match *self {#(
                    Self::#variants { ref data, .. } => {
                        state.write(&carbon_core::borsh::to_vec(data).unwrap_or_default());
                    }
                )*}
            }
        }
    }
}

/// Removes `#[wire(..)]`, which the compiler does not know, and returns it.
fn take_wire(attributes: &mut Vec<Attribute>) -> Option<Attribute> {
    attributes.extract_if(.., |attribute| attribute.path().is_ident("wire")).last()
}

/// The last name in a type's path.
fn type_name(ty: &syn::Type) -> Option<&syn::PathSegment> {
    if let syn::Type::Path(path) = ty { path.path.segments.last() } else { None }
}
