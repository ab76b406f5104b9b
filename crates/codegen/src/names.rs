//! Rust names for an IDL's names. Only ASCII letters and digits survive, so no name is code.

use std::collections::HashSet;

use heck::{ToSnakeCase, ToUpperCamelCase};
use proc_macro2::{Ident, Span};

/// What generated modules use unqualified, or the macros know by name.
const RESERVED_TYPES: [&str; 11] =
    ["Self", "Option", "Vec", "Box", "String", "Pubkey", "AccountMeta", "U256", "I256", "R", "W"];
/// The keywords that cannot be raw identifiers.
const PATH_KEYWORDS: [&str; 3] = ["self", "super", "crate"];

/// The names taken in one scope.
#[derive(Debug, Clone, Default)]
pub(crate) struct Scope(HashSet<String>);

impl Scope {
    pub(crate) fn with(taken: &[&str]) -> Self {
        Self(taken.iter().map(|&name| name.to_owned()).collect())
    }

    /// A scope for the names of types.
    pub(crate) fn of_types() -> Self {
        Self::with(&RESERVED_TYPES)
    }

    /// A field's or module's name. Digits stay with the word before them, as in `tick_array0`.
    pub(crate) fn snake(&mut self, name: &str) -> Ident {
        let words = plain(name).to_snake_case();
        let mut name = String::new();
        for word in words.split('_') {
            let joins = name.is_empty() || word.starts_with(|c: char| c.is_ascii_digit());
            name += if joins { "" } else { "_" };
            name += word;
        }
        if PATH_KEYWORDS.contains(&name.as_str()) {
            name.push('_');
        }
        let name = self.claim(&name, "");
        // `syn` does not know the keywords of edition 2024.
        syn::parse_str(&name)
            .ok()
            .filter(|_| name != "gen")
            .unwrap_or_else(|| Ident::new_raw(&name, Span::call_site()))
    }

    /// A type's or variant's name, such that it is free with `suffix` too.
    pub(crate) fn pascal(&mut self, name: &str, suffix: &str) -> Ident {
        Ident::new(&self.claim(&plain(name).to_upper_camel_case(), suffix), Span::call_site())
    }

    fn claim(&mut self, wanted: &str, suffix: &str) -> String {
        let is_free =
            |name: &String| !self.0.contains(name) && !self.0.contains(&format!("{name}{suffix}"));
        let mut candidates =
            std::iter::once(wanted.to_owned()).chain((2..).map(|n| format!("{wanted}{n}")));
        let name = candidates.find(is_free).expect("only finitely many names are taken");
        self.0.extend([format!("{name}{suffix}"), name.clone()]);
        name
    }
}

/// `name` with underscores for all but ASCII letters and digits, starting with a letter.
pub(crate) fn plain(name: &str) -> String {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    match name.trim_matches('_') {
        "" => "unnamed".into(),
        name if name.starts_with(|c: char| c.is_ascii_digit()) => format!("n{name}"),
        name => name.into(),
    }
}
