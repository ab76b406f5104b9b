//! The `accounts` module.

use carbon_idl::model::Kind;
use proc_macro2::TokenStream;
use quote::quote;

use crate::{
    context::{Context, Item, Name},
    definitions::{layout_struct, submodule},
    dispatch,
};

pub(crate) fn module(context: &Context) -> TokenStream {
    let (home, decoder, all) = (context.home(), context.named("Decoder"), context.named("Account"));
    let items = context.items(Kind::Account);
    let path = |Item { name: Name { module, ident }, .. }: &Item| quote!(self::#module::#ident);
    let constructor = |Item { name: Name { ident, .. }, .. }: &Item| quote!(#all::#ident);
    let variants = items.iter().map(|item| {
        let (ident, path) = (&item.name.ident, path(item));
        quote!(#ident(Box<#path>))
    });
    let modules = items.iter().map(|item| match &item.name.module {
        module if item.is_reused => quote!(pub use crate::accounts::#module;),
        _ => submodule(&item.name, layout_struct(context, item, &item.name.ident)),
    });
    let (parameter, body) = match dispatch::by_data(context, Kind::Account, path, constructor) {
        None => (quote!(_), quote!(None)),
        Some(choice) => (
            quote!(account),
            quote! {
                let data = (account.owner == crate::PROGRAM_ID).then_some(account.data.as_slice())?;
                let decoded = #choice;
                Some(DecodedAccount::new(account, decoded))
            },
        ),
    };
    quote! {
        //! The program's accounts.

        use carbon_core::account::{AccountDecoder, DecodedAccount};
        use carbon_core::interest::Interest;

        /// Any of them.
        #[carbon_core::wire::decoded]
        pub enum #all { #(#variants),* }

        impl AccountDecoder<'_> for #home::#decoder {
            type AccountType = #all;

            fn decode_account(&self, #parameter: &carbon_core::wire::Account) -> Option<DecodedAccount<#all>> {
                #body
            }

            fn interest(&self) -> Option<Interest> {
                Some(Interest::program(crate::PROGRAM_ID))
            }
        }

        #(#modules)*
    }
}
