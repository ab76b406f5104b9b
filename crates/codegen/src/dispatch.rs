//! The `match` that finds a layout by its bytes. It chooses as `carbon_idl::Decoder` does.

use carbon_idl::model::{Kind, Layout};
use proc_macro2::TokenStream;
use quote::quote;

use crate::{
    context::{Context, Item},
    text::{bytes, number},
};

/// One `match data { .. }`. An arm with no guard for the empty prefix ends it.
#[derive(Default)]
pub(crate) struct Arms {
    arms: Vec<TokenStream>,
    catch_all: Option<TokenStream>,
}

impl Arms {
    pub(crate) fn push(&mut self, prefix: &[u8], guards: Vec<TokenStream>, value: TokenStream) {
        if prefix.is_empty() && guards.is_empty() {
            self.catch_all.get_or_insert(value);
            return;
        }
        let start = bytes(prefix);
        let pattern = if prefix.is_empty() { quote!(_) } else { quote!([#start, ..]) };
        let guard = (!guards.is_empty()).then(|| quote!(if #(#guards)&&*));
        self.arms.push(quote!(#pattern #guard => #value,));
    }

    pub(crate) fn push_empty(&mut self, value: TokenStream) {
        self.arms.push(quote!([] => #value,));
    }

    /// An expression over `data`, which makes the function return `None` if no arm matches. It is
    /// `None` itself if none ever would.
    pub(crate) fn finish(self, data: &TokenStream) -> Option<TokenStream> {
        let Self { arms, catch_all } = self;
        if arms.is_empty() {
            return catch_all;
        }
        let otherwise = catch_all.unwrap_or_else(|| quote!(return None));
        Some(quote!(match #data { #(#arms)* _ => #otherwise, }))
    }
}

pub(crate) fn marker_guards(layout: &Layout, data: &TokenStream) -> Vec<TokenStream> {
    let guard = |(offset, marker): &(usize, Vec<u8>)| {
        let (offset, marker) = (number(*offset), bytes(marker));
        quote!(carbon_core::wire::has_marker(#data, #offset, &[#marker]))
    };
    layout.markers.iter().map(guard).collect()
}

/// The dispatch of events or accounts. `path` is a layout's struct, and `variant` its constructor.
pub(crate) fn by_data(
    context: &Context,
    kind: Kind,
    path: impl Fn(&Item) -> TokenStream,
    variant: impl Fn(&Item) -> TokenStream,
) -> Option<TokenStream> {
    let (data, mut arms) = (quote!(data), Arms::default());
    let read = |item: &Item| {
        let (path, variant) = (path(item), variant(item));
        let boxed = (kind == Kind::Account).then(|| quote!(.into()));
        quote!(#variant(#path::decode(data)? #boxed))
    };
    for group in context.prefixes(kind).chunk_by(|a, b| a.0 == b.0) {
        let prefix = group[0].0;
        let items = || group.iter().map(|(_, item)| *item);
        for item in items().filter(|_| prefix.is_empty() || group.len() > 1) {
            if let Some(size) = item.layout.size.filter(|size| {
                items().filter(|other| other.layout.size == Some(*size)).count() == 1
            }) {
                let (size, mut guards) = (number(size), marker_guards(item.layout, &data));
                guards.push(quote!(data.len() == #size));
                arms.push(prefix, guards, read(item));
            }
        }
        for item in items().filter(|item| !item.layout.markers.is_empty()) {
            arms.push(prefix, marker_guards(item.layout, &data), read(item));
        }
        let unmarked: Vec<_> = items().filter(|item| item.layout.markers.is_empty()).collect();
        match unmarked.as_slice() {
            [] => {}
            [only] if !prefix.is_empty() => arms.push(prefix, Vec::new(), read(only)),
            // Shapes of one event. An exact fit wins, and then the first that reads.
            several if kind == Kind::Event && !prefix.is_empty() => {
                let exact = several.iter().map(|item| {
                    let variant = variant(item);
                    quote!(carbon_core::wire::exact(data).map(|event| #variant(*event)))
                });
                let long = several.iter().map(|item| {
                    let (path, variant) = (path(item), variant(item));
                    quote!(#path::decode(data).map(#variant))
                });
                let first = exact.chain(long).reduce(|all, next| quote!(#all.or_else(|| #next)));
                arms.push(prefix, Vec::new(), quote!(#first?));
            }
            // Nothing in the bytes tells these apart, so only a sole exact fit counts.
            several => {
                let attempts = several.iter().map(|item| {
                    let variant = variant(item);
                    let unboxed = (kind == Kind::Event).then(|| quote!(.map(|event| *event)));
                    quote!(carbon_core::wire::exact(data) #unboxed .map(#variant))
                });
                arms.push(prefix, Vec::new(), quote!(carbon_core::wire::sole([#(#attempts),*])?));
            }
        }
    }
    arms.finish(&data)
}
