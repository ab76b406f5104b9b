//! `#[accounts(..)]`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Ident, ItemStruct, parse_quote};

use super::{derives, take_wire, type_name};

pub(crate) fn accounts(instruction: &Ident, mut item: ItemStruct) -> syn::Result<TokenStream> {
    let mut positional = 0_usize;
    let mut fields = Vec::new();
    for field in &mut item.fields {
        let mark =
            take_wire(&mut field.attrs).map(|wire| wire.parse_args::<Ident>()).transpose()?;
        let ty = type_name(&field.ty).map(|name| name.ident.to_string()).unwrap_or_default();
        let (value, positions) = match (mark, ty.as_str()) {
            (Some(mark), _) if mark == "omitted" => (quote!(list.take_if_spare()), 0),
            (Some(mark), _) if mark == "added" => (quote!(list.take()), 1),
            (Some(mark), _) => {
                return Err(syn::Error::new(mark.span(), "expected `omitted` or `added`"));
            }
            (None, "Vec") => (quote!(list.remaining()), 0),
            (None, "Option") => (quote!(list.take_unless(&crate::PROGRAM_ID)), 1),
            (None, _) => (quote!(list.take()?), 1),
        };
        let name = &field.ident;
        fields.push(quote!(#name: #value));
        positional += positions;
    }
    let (name, definition) = (&item.ident, derives::derive(parse_quote!(#item), None));
    Ok(quote! {
        #definition

        impl carbon_core::deserialize::ArrangeAccounts for #instruction {
            type ArrangedAccounts = #name;

            fn arrange_accounts(accounts: &[carbon_core::wire::AccountMeta]) -> ::core::option::Option<#name> {
                let list = &mut carbon_core::wire::AccountList::new(accounts, #positional);
                ::core::option::Option::Some(#name { #(#fields),* })
            }
        }
    })
}
