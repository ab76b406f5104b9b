//! `instruction_decoder_collection!`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{
    Expr, Ident, Path, Token,
    parse::{Parse, ParseStream},
    punctuated::Punctuated,
};

use crate::instruction_type::names_enum;

pub(crate) struct Collection {
    instructions: Ident,
    types: Ident,
    programs: Ident,
    entries: Punctuated<Entry, Token![,]>,
}

struct Entry {
    name: Ident,
    program_id: Option<Expr>,
    decoder: Expr,
    instruction: Path,
}

impl Parse for Collection {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name = || {
            let name = input.parse::<Ident>()?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
            syn::Result::Ok(name)
        };
        Ok(Self {
            instructions: name()?,
            types: name()?,
            programs: name()?,
            entries: Punctuated::parse_terminated(input)?,
        })
    }
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let name: Ident = input.parse()?;
        input.parse::<Token![=>]>()?;
        let parts = Punctuated::<Expr, Token![=>]>::parse_separated_nonempty(input)?;
        let mut parts = parts.into_iter().rev();
        match (parts.next(), parts.next(), parts.next(), parts.next()) {
            (Some(Expr::Path(instruction)), Some(decoder), program_id, None) => {
                Ok(Self { name, program_id, decoder, instruction: instruction.path })
            }
            _ => Err(syn::Error::new(
                name.span(),
                "expected `Name => PROGRAM_ID => decoder => XInstruction`, with or without the id",
            )),
        }
    }
}

impl Collection {
    pub(crate) fn expand(&self) -> TokenStream {
        let Self { instructions, types, programs, entries } = self;
        let names: Vec<_> = entries.iter().map(|entry| &entry.name).collect();
        let payloads = entries.iter().map(|entry| &entry.instruction);
        let type_variants: Vec<_> = entries.iter().map(Entry::type_variant).collect();
        let types_enum = names_enum(types, &type_variants);
        let programs_enum = names_enum(programs, &names);
        let (by_id, in_order): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| entry.program_id.is_some());
        let attempts = by_id.into_iter().chain(in_order).map(Entry::attempt);
        quote! {
            #[derive(
                Debug, Clone, Hash, PartialEq, Eq,
                carbon_core::__private::serde::Serialize,
                carbon_core::__private::serde::Deserialize,
            )]
            #[serde(crate = "carbon_core::__private::serde")]
            #[allow(missing_docs)]
            pub enum #instructions {
                #(#names(#payloads),)*
            }

            #types_enum
            #programs_enum

            impl carbon_core::collection::InstructionDecoderCollection for #instructions {
                type InstructionType = #types;

                fn parse_instruction(
                    instruction: &carbon_core::__private::Instruction,
                ) -> ::core::option::Option<Self> {
                    #(#attempts)*
                    ::core::option::Option::None
                }

                fn get_type(&self) -> #types {
                    match *self {
                        #(Self::#names(ref inner) => #types::#names(inner.get_instruction_type()),)*
                    }
                }
            }
        }
    }
}

impl Entry {
    fn type_variant(&self) -> TokenStream {
        let (name, mut path) = (&self.name, self.instruction.clone());
        if let Some(last) = path.segments.last_mut() {
            last.ident = format_ident!("{}Type", last.ident);
        }
        quote!(#name(#path))
    }

    fn attempt(&self) -> TokenStream {
        let Self { name, decoder, .. } = self;
        let decoded = quote!((#decoder).decode_instruction(instruction).map(Self::#name));
        match &self.program_id {
            Some(id) => quote! {
                if instruction.program_id == #id {
                    return #decoded;
                }
            },
            None => quote! {
                if let decoded @ ::core::option::Option::Some(_) = #decoded {
                    return decoded;
                }
            },
        }
    }
}
