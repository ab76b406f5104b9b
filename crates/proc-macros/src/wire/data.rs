//! `#[data(..)]`.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Data, DataEnum, DeriveInput, Expr, Fields, Ident, LitInt, parse::Parser};

use super::{derives, take_wire};

#[derive(Default)]
struct Options {
    discriminators: Vec<Expr>,
    or_empty: bool,
    event: bool,
    recursive: bool,
    tag: Option<Expr>,
}

/// Code that reads a value from `from`, and code that writes it to `to`.
struct Both {
    read: TokenStream,
    write: TokenStream,
}

pub(crate) fn data(arguments: TokenStream, mut item: DeriveInput) -> syn::Result<TokenStream> {
    let mut options = Options::default();
    let parser = syn::meta::parser(|argument| {
        match argument.path.require_ident()?.to_string().as_str() {
            "discriminator" => options.discriminators.push(argument.value()?.parse()?),
            "tag" => options.tag = Some(argument.value()?.parse()?),
            "or_empty" => options.or_empty = true,
            "event" => options.event = true,
            "recursive" => options.recursive = true,
            _ => return Err(argument.error("unknown argument")),
        }
        Ok(())
    });
    parser.parse2(arguments)?;

    let Both { mut read, write } = match &mut item.data {
        Data::Struct(data) => {
            let (pattern, Both { read, write }) = fields(quote!(Self), &mut data.fields)?;
            Both { read, write: quote!(let #pattern = *self; #write) }
        }
        Data::Enum(data) => variants(data, options.tag.as_ref())?,
        Data::Union(data) => {
            return Err(syn::Error::new(data.union_token.span, "expected no union"));
        }
    };
    if options.recursive {
        read = quote!(carbon_core::wire::nested(|| #read));
    }
    let name = item.ident.clone();
    let (layout, definition) = (layout(&name, &options), derives::derive(item, None));
    Ok(quote! {
        #definition
        #layout

        impl carbon_core::borsh::BorshDeserialize for #name {
            fn deserialize_reader<R: ::std::io::Read>(from: &mut R) -> ::std::io::Result<Self> {
                #read
            }
        }

        impl carbon_core::borsh::BorshSerialize for #name {
            fn serialize<W: ::std::io::Write>(&self, to: &mut W) -> ::std::io::Result<()> {
                #write
            }
        }
    })
}

fn layout(name: &Ident, options: &Options) -> Option<TokenStream> {
    let Options { discriminators, or_empty, .. } = options;
    let first = discriminators.first()?;
    let event = options.event.then(|| {
        quote! {
            impl carbon_core::deserialize::CarbonDeserialize for #name {
                const DISCRIMINATOR: &'static [u8] = &#first;

                fn deserialize(data: &[u8]) -> ::core::option::Option<Self> {
                    Self::decode(data)
                }
            }
        }
    });
    Some(quote! {
        impl #name {
            /// The bytes that its data starts with.
            pub const DISCRIMINATOR: &'static [u8] = &#first;

            /// Reads `data`, discriminator first. Bytes left over are ignored; too few give `None`.
            pub fn decode(data: &[u8]) -> ::core::option::Option<Self> {
                carbon_core::wire::decode(data)
            }
        }

        impl carbon_core::wire::Layout for #name {
            const DISCRIMINATORS: &'static [&'static [u8]] = &[#(&#discriminators),*];
            const ACCEPTS_EMPTY: bool = #or_empty;
        }

        #event
    })
}

/// `expression`, with the codecs in scope and ahead of any type of the same name.
fn in_codecs(expression: &Expr) -> TokenStream {
    quote!({
        use carbon_core::wire::codecs::*;
        #expression
    })
}

/// The pattern that binds the fields of `constructor`, and the code for them.
fn fields(constructor: TokenStream, fields: &mut Fields) -> syn::Result<(TokenStream, Both)> {
    let members: Vec<_> = fields.members().collect();
    let bindings: Vec<_> = (0..members.len()).map(|at| format_ident!("field{at}")).collect();
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for (field, binding) in fields.iter_mut().zip(&bindings) {
        if let Some(wire) = take_wire(&mut field.attrs) {
            let (codec, ty) = (in_codecs(&wire.parse_args()?), &field.ty);
            reads.push(quote!(carbon_core::wire::codecs::Codec::<#ty>::read(&#codec, from)));
            writes.push(
                quote!(carbon_core::wire::codecs::Codec::<#ty>::write(&#codec, #binding, to)),
            );
        } else {
            reads.push(quote!(carbon_core::borsh::BorshDeserialize::deserialize_reader(from)));
            writes.push(quote!(carbon_core::borsh::BorshSerialize::serialize(#binding, to)));
        }
    }
    let read = match fields {
        Fields::Unnamed(_) => quote!(::std::io::Result::Ok(#constructor(#(#reads?),*))),
        _ => quote!(::std::io::Result::Ok(#constructor { #(#members: #reads?),* })),
    };
    let write = quote!(#(#writes?;)* ::std::io::Result::Ok(()));
    Ok((quote!(#constructor { #(#members: ref #bindings),* }), Both { read, write }))
}

fn variants(data: &mut DataEnum, tag_codec: Option<&Expr>) -> syn::Result<Both> {
    let tag_codec = tag_codec.map_or_else(|| quote!(carbon_core::wire::codecs::U8), in_codecs);
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for (mut tag, variant) in (0_u64..).zip(&mut data.variants) {
        let mut window = None;
        if let Some(wire) = take_wire(&mut variant.attrs) {
            wire.parse_nested_meta(|argument| {
                match argument.path.require_ident()?.to_string().as_str() {
                    "tag" => tag = argument.value()?.parse::<LitInt>()?.base10_parse()?,
                    "window" => window = Some(in_codecs(&argument.value()?.parse()?)),
                    _ => return Err(argument.error("expected `tag` or `window`")),
                }
                Ok(())
            })?;
        }
        let name = &variant.ident;
        let (pattern, Both { mut read, mut write }) =
            fields(quote!(Self::#name), &mut variant.fields)?;
        if let Some(length) = window {
            read = quote!({
                let window = carbon_core::wire::codecs::Codec::read(&#length, from)?;
                let from = &mut window.as_slice();
                #read
            });
            write = quote! {
                let mut window = ::std::vec::Vec::new();
                { let to = &mut window; #write }?;
                carbon_core::wire::codecs::Codec::write(&#length, &window, to)
            };
        }
        reads.push(quote!(#tag => #read,));
        writes.push(quote!(#pattern => { (#tag_codec).put(#tag, to)?; #write }));
    }
    Ok(Both {
        read: quote!(match (#tag_codec).get(from)? {
            #(#reads)*
            _ => ::std::io::Result::Err(carbon_core::wire::codecs::invalid()),
        }),
        write: quote!(match *self { #(#writes)* }),
    })
}
