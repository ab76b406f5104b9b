//! One program with every name settled: the crate's root, or its `history` module.

use std::cmp::Reverse;

use carbon_idl::model::{
    Absence, Body, Count, Kind, Layout, Program, Type, TypeDef, spelling_free,
};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::{CodegenError, Docs, names::Scope, text};

/// The standard library derives nothing for longer tuples.
const MAX_TUPLE: usize = 12;

pub(crate) struct Context<'a> {
    pub(crate) program: &'a Program,
    /// For `history`, the root, whose types and unchanged layouts it uses.
    pub(crate) root: Option<&'a Context<'a>>,
    /// The start of the decoder's and enums' names.
    pub(crate) prefix: Ident,
    pub(crate) docs: Docs,
    /// One for each layout.
    pub(crate) items: Vec<Item<'a>>,
    /// One for each type, then one for each alias.
    pub(crate) types: Vec<Name>,
    /// For each type, whether it can be read from no bytes at all.
    pub(crate) may_be_empty: Vec<bool>,
}

#[derive(Clone)]
pub(crate) struct Name {
    pub(crate) module: Ident,
    pub(crate) ident: Ident,
}

pub(crate) struct Item<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) name: Name,
    /// Whether `history` takes it from the root as it is.
    pub(crate) is_reused: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn root(program: &'a Program, name: &str, docs: Docs) -> Result<Self, CodegenError> {
        Self::new(program, None, Scope::default().pascal(name, ""), docs)
    }

    pub(crate) fn history(&'a self, merged: &'a Program) -> Result<Self, CodegenError> {
        Self::new(merged, Some(self), self.prefix.clone(), self.docs)
    }

    /// Names are given in order, so the layouts and types that `history` shares get the root's.
    fn new(
        program: &'a Program,
        root: Option<&'a Self>,
        prefix: Ident,
        docs: Docs,
    ) -> Result<Self, CodegenError> {
        let of_layouts =
            program.layouts.iter().flat_map(|layout| &layout.fields).chain(&program.aliases);
        let of_types = program.types.iter().flat_map(|definition| definition.body.field_types());
        if of_layouts.map(|field| &field.ty).chain(of_types).any(has_long_tuple) {
            return Err(CodegenError(format!(
                "a tuple has over {MAX_TUPLE} items, which Rust cannot compare or print"
            )));
        }

        let mut scopes = [(); 4].map(|()| (Scope::default(), Scope::of_types()));
        scopes[0].0.snake("cpi_event");
        for taken in [
            "CpiEvent".to_owned(),
            format!("{prefix}Instruction"),
            format!("{prefix}InstructionType"),
        ] {
            scopes[0].1.pascal(&taken, "InstructionAccounts");
        }
        let mut name = |scope: usize, name: &str, suffix| {
            let (modules, idents) = &mut scopes[scope];
            Name { module: modules.snake(name), ident: idents.pascal(name, suffix) }
        };

        let mut items = Vec::new();
        for (position, layout) in program.layouts.iter().enumerate() {
            let name = match layout.kind {
                Kind::Instruction => name(0, &layout.name, "InstructionAccounts"),
                Kind::Event => name(1, &layout.name, ""),
                Kind::Account => name(2, &layout.name, ""),
            };
            let is_plain = layout.fields_added_from.or(layout.accounts_added_from).is_none();
            let is_reused = is_plain && root.is_some_and(|root| position < root.items.len());
            items.push(Item { layout, name, is_reused });
        }
        let definitions = program.types.iter().map(|definition| &definition.name);
        let types = definitions
            .chain(program.aliases.iter().map(|alias| &alias.name))
            .map(|own| name(3, own, ""))
            .collect();
        Ok(Self {
            program,
            root,
            prefix,
            docs,
            items,
            types,
            may_be_empty: may_be_empty(&program.types),
        })
    }

    /// The layouts of one kind, sorted by name.
    pub(crate) fn items(&self, kind: Kind) -> Vec<&Item<'a>> {
        let mut items: Vec<_> = self.items.iter().filter(|item| item.layout.kind == kind).collect();
        items.sort_by_key(|item| item.name.ident.to_string());
        items
    }

    /// Every discriminator of one kind with its layout, in the order in which to try them.
    pub(crate) fn prefixes(&self, kind: Kind) -> Vec<(&'a [u8], &Item<'a>)> {
        let of = |item: &'_ Item<'a>| item.layout.discriminators.iter().map(Vec::as_slice);
        let mut all: Vec<_> = self
            .items(kind)
            .into_iter()
            .flat_map(|item| of(item).map(move |prefix| (prefix, item)))
            .collect();
        all.sort_by_key(|(prefix, item)| {
            (Reverse(prefix.len()), *prefix, Reverse(item.layout.accounts.len()))
        });
        all
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.program.layouts_of(kind).next().is_some()
    }

    pub(crate) fn has_types(&self) -> bool {
        !self.own_types().is_empty() || (self.root.is_none() && !self.program.aliases.is_empty())
    }

    /// The types that its own `types` module holds. An account's body is only in `accounts`.
    pub(crate) fn own_types(&self) -> Vec<usize> {
        let Program { layouts, types, aliases, .. } = self.program;
        let of_layouts =
            layouts.iter().flat_map(|layout| &layout.fields).chain(aliases).map(|field| &field.ty);
        let all =
            of_layouts.chain(types.iter().flat_map(|definition| definition.body.field_types()));
        let mut is_used = vec![false; types.len()];
        all.flat_map(Type::references).for_each(|id| is_used[id] = true);
        let is_account = |id: usize| {
            self.program
                .layouts_of(Kind::Account)
                .any(|account| spelling_free(&account.name) == spelling_free(&types[id].name))
        };
        (self.shared_types()..types.len()).filter(|&id| is_used[id] || !is_account(id)).collect()
    }

    /// How many of its first types are the root's.
    pub(crate) fn shared_types(&self) -> usize {
        self.root.map_or(0, |root| root.program.types.len())
    }

    /// The path of the module that holds its modules.
    pub(crate) fn home(&self) -> TokenStream {
        if self.root.is_some() { quote!(crate::history) } else { quote!(crate) }
    }

    /// The name of the decoder or of one of its enums.
    pub(crate) fn named(&self, suffix: &str) -> Ident {
        format_ident!("{}{suffix}", self.prefix)
    }

    pub(crate) fn doc(&self, lines: &[String]) -> TokenStream {
        text::doc_comment(if self.docs == Docs::Keep { lines } else { &[] })
    }
}

fn has_long_tuple(ty: &Type) -> bool {
    ty.parts().len() > MAX_TUPLE || ty.parts().iter().any(has_long_tuple)
}

fn may_be_empty(types: &[TypeDef]) -> Vec<bool> {
    let mut known = vec![false; types.len()];
    loop {
        let is_empty = |definition: &TypeDef| {
            matches!(definition.body, Body::Struct(_))
                && definition.body.field_types().all(|ty| reads_from_nothing(ty, &known))
        };
        let next: Vec<_> = types.iter().map(is_empty).collect();
        if next == known {
            return known;
        }
        known = next;
    }
}

/// Errs towards `true`.
pub(crate) fn reads_from_nothing(ty: &Type, may_be_empty: &[bool]) -> bool {
    match ty {
        Type::Defined(id) => may_be_empty[*id],
        Type::Text(count)
        | Type::Bytes(count)
        | Type::Window(_, count)
        | Type::List(_, count @ (Count::Rest | Count::Fixed(0))) => {
            matches!(count, Count::Rest | Count::Fixed(0))
        }
        Type::Option(_, absence) => matches!(absence, Absence::EndOfData | Absence::Sentinel(_)),
        Type::List(_, Count::Fixed(_)) | Type::Tuple(_) | Type::Framed(..) => {
            ty.parts().iter().all(|part| reads_from_nothing(part, may_be_empty))
        }
        _ => false,
    }
}
