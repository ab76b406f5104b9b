//! From tokens to source text, and from an IDL's text to harmless comments.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use crate::CodegenError;

/// Formatted source, with a blank line between items.
pub(crate) fn format(tokens: TokenStream) -> Result<String, CodegenError> {
    let file =
        syn::parse2(tokens).map_err(|error| CodegenError(format!("generator bug: {error}")))?;
    let (mut text, mut previous) = (String::new(), "");
    let printed = join_attributes(&prettyplease::unparse(&file));
    for line in printed.lines() {
        let starts = |line: &str, starts: &[&str]| {
            starts.iter().any(|start| line.trim_start().starts_with(start))
        };
        let opens_item = starts(line, &["#[", "///", "pub ", "impl", "fn ", "use ", "const "]);
        let ends_item = previous.ends_with(['}', ';']) || starts(previous, &["//!"]);
        let same_list = [["use "], ["pub use "], ["pub mod "]]
            .iter()
            .any(|kind| starts(line, kind) && starts(previous, kind));
        if opens_item && ends_item && !same_list && !starts(previous, &["///"]) {
            text.push('\n');
        }
        text.extend([line, "\n"]);
        previous = line;
    }
    Ok(text)
}

/// The printer gives each number of a long attribute its own line.
fn join_attributes(source: &str) -> String {
    let (mut joined, mut attribute) = (String::new(), String::new());
    for line in source.lines() {
        if !attribute.is_empty() {
            attribute += line.trim();
        } else if ["#[wire(", "#[data("].iter().any(|start| line.trim_start().starts_with(start)) {
            attribute += line;
        } else {
            joined.extend([line, "\n"]);
        }
        if attribute.ends_with(")]") {
            let tight = attribute.split_off(0).replace(", ", ",").replace(",)]", ")]");
            joined.extend([&tight.replace(',', ", ").replace(';', "; "), "\n"]);
        }
    }
    joined
}

/// One line, with no character that a compiler or an editor treats specially.
pub(crate) fn one_line(text: &str) -> String {
    let is_special = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_special, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Text that Markdown shows as it is: no code block, which would be run as a test, and no HTML.
pub(crate) fn plain_markdown(text: &str) -> String {
    let mut escaped = String::from(" ");
    let line = one_line(text);
    let list_number = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let has_fence = line.contains("```");
    for (at, character) in line.char_indices() {
        let opens_block = (at == 0 && "-+*#>".contains(character))
            || (at == list_number && ".)".contains(character));
        if opens_block || "<[]~\\".contains(character) || (has_fence && character == '`') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped.trim_end().to_owned()
}

pub(crate) fn doc_comment(lines: &[String]) -> TokenStream {
    let lines = lines
        .iter()
        .flat_map(|text| text.lines())
        .map(plain_markdown)
        .filter(|line| !line.is_empty());
    quote!(#(#[doc = #lines])*)
}

pub(crate) fn number(number: usize) -> Literal {
    Literal::usize_unsuffixed(number)
}

/// The items of a byte array.
pub(crate) fn bytes(bytes: &[u8]) -> TokenStream {
    let bytes = bytes.iter().map(|&byte| Literal::u8_unsuffixed(byte));
    quote!(#(#bytes),*)
}
