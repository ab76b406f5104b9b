//! The procedural macros of `carbon-core`, which re-exports them.

mod collection;
mod instruction_type;
mod wire;

use proc_macro::TokenStream;
use syn::parse_macro_input;

/// On an enum `X`, adds the enum `XType` of its variants' names, and `X::get_instruction_type`.
#[proc_macro_derive(InstructionType)]
pub fn derive_instruction_type(input: TokenStream) -> TokenStream {
    instruction_type::expand(&parse_macro_input!(input)).into()
}

/// Makes one `InstructionDecoderCollection` of several decoders.
///
/// `instruction_decoder_collection!(All, AllTypes, AllPrograms, entries...)` defines those three
/// enums, with a variant per entry. An entry is `Name => PROGRAM_ID => decoder => XInstruction`,
/// which alone decides for that program, or `Name => decoder => XInstruction`, tried in order.
/// `XInstructionType` must be in scope beside `XInstruction`.
#[proc_macro]
pub fn instruction_decoder_collection(input: TokenStream) -> TokenStream {
    parse_macro_input!(input as collection::Collection).expand().into()
}

/// Makes a struct or enum of a decoder: `Debug`, `Clone`, `PartialEq`, Borsh both ways, and serde
/// under the crate's `serde` and `base58` features.
///
/// | Argument | Meaning |
/// |---|---|
/// | `discriminator = [..]` | Adds `DISCRIMINATOR` and `decode`. Repeat it for other spellings. |
/// | `or_empty` | Empty data decodes too. |
/// | `event` | It is a `CarbonDeserialize`, for `decode_log_events`. |
/// | `recursive` | Reading it has a depth limit. |
/// | `tag = U32` | How an enum's tag is written; one byte by default. |
///
/// A field that is not Borsh has `#[wire(codec)]`, from `carbon_core::wire::codecs`. A variant may
/// have `#[wire(tag = 5, window = Prefixed(U16))]`.
#[proc_macro_attribute]
pub fn data(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = wire::data(arguments.into(), parse_macro_input!(item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// `#[accounts(Swap)]` makes a struct the `ArrangedAccounts` of `Swap`.
///
/// An `Option` is `None` when `crate::PROGRAM_ID` stands in its place or the list has run out.
/// With `#[wire(added)]` only the second counts. With `#[wire(omitted)]` the account is left out
/// of a short list, and later ones move up. A `Vec` takes the rest.
#[proc_macro_attribute]
pub fn accounts(instruction: TokenStream, item: TokenStream) -> TokenStream {
    let expanded = wire::accounts(&parse_macro_input!(instruction), parse_macro_input!(item));
    expanded.unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Gives a decoder's result the derives of `data`, less Borsh. Serde tags an enum `type`/`data`.
#[proc_macro_attribute]
pub fn decoded(_: TokenStream, item: TokenStream) -> TokenStream {
    wire::decoded(parse_macro_input!(item)).into()
}

/// `decoded` for the enum of a program's instructions, with what a collection needs: `Eq`, `Hash`
/// and `InstructionType`.
#[proc_macro_attribute]
pub fn instructions(_: TokenStream, item: TokenStream) -> TokenStream {
    wire::instructions(&parse_macro_input!(item)).into()
}
