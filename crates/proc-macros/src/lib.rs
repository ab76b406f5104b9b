//! The procedural macros of `carbon-core`, which re-exports them.

mod collection;
mod instruction_type;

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
