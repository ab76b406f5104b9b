//! The `instructions` module.

use carbon_idl::model::{CPI_EVENT_TAG, Kind, Presence};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::{
    context::{Context, Item},
    definitions::{layout_struct, submodule},
    dispatch::{Arms, marker_guards},
    events,
    names::Scope,
};

pub(crate) fn module(context: &Context) -> TokenStream {
    let (home, decoder, all) =
        (context.home(), context.named("Decoder"), context.named("Instruction"));
    let items = context.items(Kind::Instruction);
    let mut names: Vec<_> =
        items.iter().map(|item| (item.name.module.clone(), item.name.ident.clone())).collect();
    let mut modules: Vec<_> = items.iter().map(|item| instruction(context, item)).collect();
    if context.has(Kind::Event) {
        names.push((format_ident!("cpi_event"), format_ident!("CpiEvent")));
        modules.push(events::cpi_event(context));
    }
    let exported = names.iter().map(|(module, _)| module);
    let exports = (!names.is_empty()).then(|| quote!(pub use self::{#(#exported::*),*};));
    let variants = names.iter().map(|(_, ident)| {
        let accounts = accounts_name(ident);
        quote!(#ident { program_id: Pubkey, data: #ident, accounts: #accounts })
    });
    let (parameter, import, body) = match choose(context) {
        None => (quote!(_), quote!(), quote!(None)),
        Some(choice) => {
            let kinds = context.named("InstructionType");
            let body = quote! {
                type Kind = #kinds;
                if instruction.program_id != crate::PROGRAM_ID {
                    return None;
                }
                let kind = #choice;
                #all::read(kind, instruction)
            };
            (
                quote!(instruction),
                quote!(
                    use carbon_core::wire::Pubkey;
                ),
                body,
            )
        }
    };
    quote! {
        //! The program's instructions.

        #import
        #exports

        /// Any of them, with its accounts.
        #[carbon_core::wire::instructions]
        pub enum #all { #(#variants),* }

        impl carbon_core::instruction::InstructionDecoder<'_> for #home::#decoder {
            type InstructionType = #all;

            fn decode_instruction(&self, #parameter: &carbon_core::wire::Instruction) -> Option<#all> {
                #body
            }

            fn interest(&self) -> Option<carbon_core::interest::Interest> {
                Some(carbon_core::interest::Interest::program(crate::PROGRAM_ID))
            }
        }

        #(#modules)*
    }
}

fn choose(context: &Context) -> Option<TokenStream> {
    let (data, mut arms) = (quote!(instruction.data.as_slice()), Arms::default());
    let kind = |item: &Item| {
        let ident = &item.name.ident;
        quote!(Kind::#ident)
    };
    let has_events = context.has(Kind::Event);
    if let Some(implied) =
        context.items(Kind::Instruction).into_iter().find(|item| item.layout.accepts_empty)
    {
        arms.push_empty(kind(implied));
    }
    let prefixes = context.prefixes(Kind::Instruction);
    if has_events {
        // An IDL may also list the self-call as an instruction.
        let is_listed = prefixes.iter().any(|(prefix, _)| prefix.starts_with(&CPI_EVENT_TAG));
        let guard = is_listed.then(|| quote!(CpiEvent::decode(#data).is_some()));
        arms.push(&CPI_EVENT_TAG, guard.into_iter().collect(), quote!(Kind::CpiEvent));
    }
    for group in prefixes.chunk_by(|a, b| a.0 == b.0) {
        // Instructions that share a discriminator are told apart by how well they fit.
        let tests = match group {
            [_] => vec![None],
            [([], _), ..] if group.iter().all(|(_, item)| item.layout.markers.is_empty()) => {
                vec![Some(quote!(fits))]
            }
            _ => vec![Some(quote!(fits)), Some(quote!(reads))],
        };
        for (test, (prefix, item)) in
            tests.iter().flat_map(|test| group.iter().map(move |entry| (test, entry)))
        {
            let (ident, mut guards) = (&item.name.ident, marker_guards(item.layout, &data));
            guards.extend(
                test.iter()
                    .map(|test| quote!(carbon_core::wire::#test::<self::#ident>(instruction))),
            );
            arms.push(prefix, guards, kind(item));
        }
    }
    arms.finish(&data)
}

fn instruction(context: &Context, item: &Item) -> TokenStream {
    let (module, ident, layout) = (&item.name.module, &item.name.ident, item.layout);
    if item.is_reused {
        return quote!(pub use crate::instructions::#module;);
    }
    let first_added =
        layout.accounts_added_from.filter(|_| context.root.is_some()).unwrap_or(usize::MAX);
    let mut scope = Scope::with(&["remaining"]);
    let roles = layout.accounts.iter().enumerate().map(|(position, role)| {
        let (docs, name) = (context.doc(&role.docs), scope.snake(&role.name));
        match role.presence {
            Presence::Required if position < first_added => quote!(#docs pub #name: Pubkey),
            Presence::Required => quote!(#docs #[wire(added)] pub #name: Option<Pubkey>),
            Presence::Omitted => quote!(#docs #[wire(omitted)] pub #name: Option<Pubkey>),
            _ => quote!(#docs pub #name: Option<Pubkey>),
        }
    });
    let remaining = (!layout.accounts.is_empty()).then(|| quote!(pub remaining: Vec<AccountMeta>,));
    let (data, accounts) = (layout_struct(context, item, ident), accounts_name(ident));
    submodule(
        &item.name,
        quote! {
            #data

            #[accounts(#ident)]
            pub struct #accounts { #(#roles,)* #remaining }
        },
    )
}

fn accounts_name(instruction: &Ident) -> Ident {
    format_ident!("{instruction}InstructionAccounts")
}
