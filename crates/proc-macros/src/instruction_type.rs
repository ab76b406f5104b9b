//! `#[derive(InstructionType)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ItemEnum;

pub(crate) fn expand(item: &ItemEnum) -> TokenStream {
    let name = &item.ident;
    let type_name = format_ident!("{name}Type");
    let variants: Vec<_> = item.variants.iter().map(|variant| &variant.ident).collect();
    let (impl_generics, type_generics, where_clause) = item.generics.split_for_impl();
    let names = names_enum(&type_name, &variants);
    quote! {
        #names

        impl #impl_generics #name #type_generics #where_clause {
            /// Which instruction this is.
            pub fn get_instruction_type(&self) -> #type_name {
                match *self {
                    #(Self::#variants { .. } => #type_name::#variants,)*
                }
            }
        }
    }
}

/// A public enum of `variants`, with the derives that all the enums of names have.
pub(crate) fn names_enum(name: &syn::Ident, variants: &[impl quote::ToTokens]) -> TokenStream {
    quote! {
        #[derive(Debug, Clone, PartialEq, Eq, carbon_core::__private::serde::Serialize)]
        #[serde(crate = "carbon_core::__private::serde")]
        #[allow(missing_docs)]
        pub enum #name {
            #(#variants,)*
        }
    }
}
