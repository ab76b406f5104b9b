//! Structs and enums: the `types` module, and the bodies of layouts.

use carbon_idl::model::{Absence, Body, Field, Fields, Int, Kind, Type, Variant};
use proc_macro2::{Ident, Literal, TokenStream, TokenTree};
use quote::quote;

use crate::{
    context::{Context, Item, Name},
    names::Scope,
    rust_types::{length_codec, number_codec},
    text::bytes,
};

pub(crate) fn module(context: &Context) -> TokenStream {
    let mut items: Vec<_> = context
        .own_types()
        .into_iter()
        .map(|id| (&context.types[id], definition(context, id)))
        .collect();
    let aliases = context.program.aliases.iter().zip(&context.types[context.program.types.len()..]);
    for (alias, name) in aliases.filter(|_| context.root.is_none()) {
        let (docs, ident, ty) =
            (context.doc(&alias.docs), &name.ident, context.rust_type(&alias.ty, None));
        items.push((name, quote!(#docs pub type #ident = #ty;)));
    }
    items.sort_by_key(|(name, _)| name.ident.to_string());
    let names = items.iter().map(|(name, _)| &name.module);
    let modules = items.iter().map(|(name, item)| submodule(name, item.clone()));
    quote! {
        //! The structs and enums that fields are made of.

        pub use self::{#(#names::*),*};

        #(#modules)*
    }
}

/// `items` in a module of their own, with the imports that they need.
pub(crate) fn submodule(name: &Name, items: TokenStream) -> TokenStream {
    let (module, imports) = (&name.module, imports(&items));
    quote!(pub mod #module { #imports #items })
}

/// What `items` use of `carbon_core::wire`.
pub(crate) fn imports(items: &TokenStream) -> Option<TokenStream> {
    fn collect(tokens: TokenStream, found: &mut Vec<Ident>) {
        let mut is_attribute = false;
        for token in tokens {
            match &token {
                TokenTree::Ident(name) if name == "Pubkey" || name == "AccountMeta" => {
                    found.push(name.clone())
                }
                TokenTree::Group(group) if is_attribute => {
                    if let Some(TokenTree::Ident(name)) = group.stream().into_iter().next()
                        && ["accounts", "data", "decoded", "instructions"]
                            .iter()
                            .any(|ours| name == ours)
                    {
                        found.push(name);
                    }
                }
                TokenTree::Group(group) => collect(group.stream(), found),
                _ => {}
            }
            is_attribute = matches!(token, TokenTree::Punct(mark) if mark.as_char() == '#');
        }
    }
    let mut found = Vec::new();
    collect(items.clone(), &mut found);
    found.sort();
    found.dedup();
    (!found.is_empty()).then(|| quote!(use carbon_core::wire::{#(#found),*};))
}

/// The struct `ident` of an instruction's, event's or account's fields.
pub(crate) fn layout_struct(
    context: &Context,
    Item { layout, .. }: &Item,
    ident: &Ident,
) -> TokenStream {
    let discriminators = layout.discriminators.iter().map(|prefix| bytes(prefix));
    let mut options: Vec<_> =
        discriminators.map(|prefix| quote!(discriminator = [#prefix])).collect();
    options.extend(layout.accepts_empty.then(|| quote!(or_empty)));
    options.extend((layout.kind == Kind::Event).then(|| quote!(event)));

    let first_added =
        layout.fields_added_from.filter(|_| context.root.is_some()).unwrap_or(usize::MAX);
    let mut scope = Scope::default();
    let fields = layout.fields.iter().enumerate().map(|(position, field)| {
        let later = Type::Option(field.ty.clone().into(), Absence::EndOfData);
        let ty = if position < first_added { &field.ty } else { &later };
        let codec =
            if context.is_optional_flag(ty) { Some(quote!(OrFalse)) } else { context.codec(ty) };
        let (docs, name, ty, codec) = (
            context.doc(&field.docs),
            scope.snake(&field.name),
            context.rust_type(ty, None),
            codec.into_iter(),
        );
        quote!(#docs #(#[wire(#codec)])* pub #name: #ty)
    });
    let docs = context.doc(&layout.docs);
    quote! {
        #docs
        #[data(#(#options),*)]
        pub struct #ident { #(#fields),* }
    }
}

fn definition(context: &Context, id: usize) -> TokenStream {
    let (definition, ident) = (&context.program.types[id], &context.types[id].ident);
    let mut within = definition.body.field_types().flat_map(Type::references);
    let mut options: Vec<_> = within
        .any(|inner| context.reaches(inner, id))
        .then(|| quote!(recursive))
        .into_iter()
        .collect();
    let item = match &definition.body {
        Body::Struct(own) => {
            let (fields, end) =
                (fields(context, own, id, &quote!(pub)), own.is_tuple.then(|| quote!(;)));
            quote!(pub struct #ident #fields #end)
        }
        Body::Enum(tag, variants) => {
            let codec = number_codec(*tag);
            options.extend((*tag != Int::U8).then(|| quote!(tag = #codec)));
            let mut scope = Scope::with(&["Self"]);
            let variants = (0..)
                .zip(variants)
                .map(|(position, own)| variant(context, own, position, id, &mut scope));
            quote!(pub enum #ident { #(#variants),* })
        }
    };
    let (docs, options) =
        (context.doc(&definition.docs), (!options.is_empty()).then(|| quote!((#(#options),*))));
    quote!(#docs #[data #options] #item)
}

fn variant(
    context: &Context,
    variant: &Variant,
    position: u64,
    owner: usize,
    scope: &mut Scope,
) -> TokenStream {
    let tag = Literal::u64_unsuffixed(variant.tag);
    let window = variant.window.map(length_codec).map(|length| quote!(window = #length));
    let options: Vec<_> =
        (variant.tag != position).then(|| quote!(tag = #tag)).into_iter().chain(window).collect();
    let wire = (!options.is_empty()).then(|| quote!(#[wire(#(#options),*)]));
    let name = scope.pascal(&variant.name, "");
    let fields = (!variant.fields.list.is_empty())
        .then(|| fields(context, &variant.fields, owner, &quote!()));
    quote!(#wire #name #fields)
}

fn fields(
    context: &Context,
    fields: &Fields,
    owner: usize,
    visibility: &TokenStream,
) -> TokenStream {
    let mut scope = Scope::default();
    let field = |Field { name, docs, ty, .. }: &Field| {
        let name = (!fields.is_tuple).then(|| scope.snake(name)).into_iter();
        let (docs, codec, ty) =
            (context.doc(docs), context.codec(ty).into_iter(), context.rust_type(ty, Some(owner)));
        quote!(#docs #(#[wire(#codec)])* #visibility #(#name:)* #ty)
    };
    let list = fields.list.iter().map(field);
    if fields.is_tuple { quote!((#(#list),*)) } else { quote!({ #(#list),* }) }
}
