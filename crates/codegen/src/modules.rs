//! The modules that a crate's root and its `history` each have.

use carbon_idl::model::Kind;
use proc_macro2::TokenStream;

use crate::{accounts, context::Context, definitions, events, instructions};

/// The files of the modules of `context`, within `folder`.
pub(crate) fn files(context: &Context, folder: &str) -> Vec<(String, TokenStream)> {
    let modules = [
        ("accounts", Some(accounts::module(context))),
        ("events", context.has(Kind::Event).then(|| events::module(context))),
        ("instructions", Some(instructions::module(context))),
        ("types", context.has_types().then(|| definitions::module(context))),
    ];
    modules
        .into_iter()
        .filter_map(|(name, tokens)| Some((format!("{folder}/{name}.rs"), tokens?)))
        .collect()
}
