//! The files that tie the modules together.

use carbon_idl::model::Kind;
use proc_macro2::TokenStream;
use quote::quote;
use solana_pubkey::Pubkey;

use crate::{CodegenError, Generator, context::Context, text::plain_markdown};

pub(crate) fn library(
    context: &Context,
    address: Pubkey,
    has_history: bool,
    package: &crate::Package,
) -> TokenStream {
    let summary =
        format!(" Decodes the instructions, events and accounts of the program `{address}`.");
    let (modules, decoder, address) =
        (modules(context), context.named("Decoder"), address.to_string());
    let history = has_history.then(|| {
        quote!(
            pub mod history;
        )
    });
    let glue = package.store_glue.then(|| {
        quote!(
            #[cfg(feature = "postgres")]
            pub mod postgres;
        )
    });
    let graphql = (package.store_glue && package.graphql).then(|| {
        quote!(
            #[cfg(feature = "graphql")]
            pub use carbon_graphql as graphql;
        )
    });
    quote! {
        #![doc = #summary]

        #modules
        #history
        #glue
        #graphql

        use carbon_core::wire::Pubkey;

        /// The program's address.
        pub const PROGRAM_ID: Pubkey = Pubkey::from_str_const(#address);

        /// Reads the layouts of the newest IDL.
        pub struct #decoder;
    }
}

pub(crate) fn history(context: &Context, conflicts: &[String]) -> TokenStream {
    let (modules, decoder) = (modules(context), context.named("Decoder"));
    let listed = conflicts.iter().map(|conflict| format!(" -{}", plain_markdown(conflict)));
    let caveat = (!conflicts.is_empty()).then(|| {
        quote! {
            //!
            //! These changes cannot be merged, and are read with the newest layout. For their old
            //! bytes, give a decoder of that version its own slot range.
            //!
            #(#![doc = #listed])*
        }
    });
    quote! {
        //! Every version of the program at once. What was added later is an `Option`.
        #caveat

        #modules

        pub use crate::PROGRAM_ID;

        /// Reads the layouts of every version.
        pub struct #decoder;
    }
}

fn modules(context: &Context) -> TokenStream {
    let events = context.has(Kind::Event).then(|| {
        quote!(
            pub mod events;
        )
    });
    let types = context.has_types().then(|| {
        quote!(
            pub mod types;
        )
    });
    quote!(pub mod accounts; #events pub mod instructions; #types)
}

/// The tables come from the IDLs themselves, so they cannot differ from those of `carbon index`.
pub(crate) fn store_glue(generator: &Generator) -> Result<TokenStream, CodegenError> {
    let mut idls = Vec::new();
    for idl in &generator.idls {
        let json: serde_json::Value =
            serde_json::from_str(&idl.json).map_err(|error| CodegenError(error.to_string()))?;
        idls.push(json.to_string());
    }
    let overrides = generator.corrections.iter().chain(&generator.overrides).map(|(text, _)| text);
    let hints = &generator.event_hints;
    Ok(quote! {
        //! Stores what this decoder reads, in the tables that `carbon index` makes.

        use carbon_core::error::{CarbonResult, Error};
        use carbon_idl::Decoder;
        use carbon_store::{InstructionWriter, Writer};

        /// A processor for this decoder's instruction pipe. It stages each instruction, and the
        /// events that it logged, into the store of `writer`.
        pub fn processor(writer: Writer) -> CarbonResult<InstructionWriter> {
            Ok(InstructionWriter::new(decoder()?, writer))
        }

        /// The run-time decoder of the same IDLs, for a `RecordWriter` or an `AccountWriter`.
        pub fn decoder() -> CarbonResult<Decoder> {
            Decoder::of_corrected_versions(crate::PROGRAM_ID, IDLS, EVENT_HINTS, OVERRIDES)
                .map_err(|error| Error::Custom(error.to_string()))
        }

        const EVENT_HINTS: &[&str] = &[#(#hints),*];
        const OVERRIDES: &[&str] = &[#(#overrides),*];
        const IDLS: &[&str] = &[#(#idls),*];
    })
}
