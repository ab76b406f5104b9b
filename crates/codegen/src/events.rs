//! The `events` module, and the instruction through which a program sends itself events.

use carbon_idl::model::Kind;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::{
    context::{Context, Item},
    definitions::{layout_struct, submodule},
    dispatch,
};

/// An event's struct always gains `Event`, whatever its name ends with.
fn struct_name(item: &Item) -> Ident {
    format_ident!("{}Event", item.name.ident)
}

pub(crate) fn module(context: &Context) -> TokenStream {
    let modules = context.items(Kind::Event).into_iter().map(|item| match &item.name.module {
        module if item.is_reused => quote!(pub use crate::events::#module;),
        _ => submodule(&item.name, layout_struct(context, item, &struct_name(item))),
    });
    quote! {
        //! The program's events. `InstructionMetadata::decode_log_events` reads any one of them.

        #(#modules)*
    }
}

pub(crate) fn cpi_event(context: &Context) -> TokenStream {
    let path = |item: &Item| {
        let (module, ident) = (&item.name.module, struct_name(item));
        quote!(events::#module::#ident)
    };
    let constructor = |item: &Item| {
        let ident = &item.name.ident;
        quote!(Self::#ident)
    };
    let items = context.items(Kind::Event);
    let (idents, paths) =
        (items.iter().map(|item| &item.name.ident), items.iter().map(|item| path(item)));
    let (home, choice) =
        (context.home(), dispatch::by_data(context, Kind::Event, path, constructor));
    quote! {
        pub mod cpi_event {
            use carbon_core::deserialize::{ArrangeAccounts, CarbonDeserialize};
            use carbon_core::wire::{self, AccountMeta, Pubkey, data, decoded};

            pub use #home::events;

            /// Any event. `decode_log_events::<CpiEvent>()` reads all that a call logged.
            #[data]
            pub enum CpiEvent { #(#idents(#paths)),* }

            #[decoded]
            pub struct CpiEventInstructionAccounts {
                pub program: Pubkey,
                pub event_authority: Pubkey,
                pub remaining: Vec<AccountMeta>,
            }

            impl CpiEvent {
                /// Reads the data of the program's call to itself.
                pub fn decode(data: &[u8]) -> Option<Self> {
                    <Self as CarbonDeserialize>::deserialize(data.strip_prefix(&wire::CPI_EVENT_TAG)?)
                }
            }

            impl CarbonDeserialize for CpiEvent {
                const DISCRIMINATOR: &'static [u8] = &[];

                fn deserialize(data: &[u8]) -> Option<Self> {
                    let event = #choice;
                    Some(event)
                }
            }

            impl ArrangeAccounts for CpiEvent {
                type ArrangedAccounts = CpiEventInstructionAccounts;

                fn arrange_accounts(accounts: &[AccountMeta]) -> Option<CpiEventInstructionAccounts> {
                    let (program, event_authority, remaining) = wire::event_accounts(crate::PROGRAM_ID, accounts)?;
                    Some(CpiEventInstructionAccounts { program, event_authority, remaining })
                }
            }
        }
    }
}
