//! Refusing a query that is small as text, but too much for the parser or the validator.

use std::collections::HashMap;

use async_graphql::{
    Name, Request,
    parser::types::{Directive, ExecutableDocument, Selection, SelectionSet},
};
use async_graphql_value::Value;

/// The parser recurses at each bracket.
const MAX_NESTING: usize = 64;
/// An alias is repeated in every row.
const MAX_NAME_BYTES: usize = 256;
/// Counts each operation and each fragment, fully spread.
const MAX_SELECTIONS: usize = 2_000;
/// The [budget](crate::budget) is not told of `__typename`, so an alias of it counts as this many.
const ALIASED_TYPENAME: usize = 100;
/// Counts the arguments as text, with fragments spread and variables put in.
const MAX_ARGUMENT_BYTES: usize = 2 << 20;

/// Takes time in proportion to the limits, whatever the query does.
pub(crate) fn check(request: &mut Request) -> Result<(), String> {
    if nesting(&request.query) > MAX_NESTING {
        return Err(format!("the query is over the limit of {MAX_NESTING} nested brackets"));
    }
    let given =
        request.variables.iter().map(|(name, value)| (name.clone(), value.to_string().len()));
    let mut size = Size { variable_bytes: given.collect(), selections: 0, argument_bytes: 0 };
    size.add_document(request.parsed_query().map_err(|error| error.message)?)
}

/// The most brackets that are open at once, outside strings and comments.
fn nesting(query: &str) -> usize {
    let mut open = 0_usize;
    let mut deepest = 0;
    let mut rest = query.as_bytes();
    loop {
        rest = match rest {
            [] => return deepest,
            [b'"', b'"', b'"', text @ ..] => after(text, b"\"\"\"", &[b"\\\"\"\""]),
            [b'"', text @ ..] => after(text, b"\"", &[b"\\\\", b"\\\""]),
            [b'#', text @ ..] => {
                &text[text.iter().take_while(|it| !b"\r\n".contains(it)).count()..]
            }
            [byte, later @ ..] => {
                match byte {
                    b'(' | b'[' | b'{' => open += 1,
                    b')' | b']' | b'}' => open = open.saturating_sub(1),
                    _ => {}
                }
                deepest = deepest.max(open);
                later
            }
        };
    }
}

/// What follows the first `end` that is not part of one of `escapes`. If there is none, the parser
/// may read the opening quotes in another way, so all of `text` is still to be counted.
fn after<'a>(text: &'a [u8], end: &[u8], escapes: &[&[u8]]) -> &'a [u8] {
    let mut rest = text;
    while let [_, later @ ..] = rest {
        if let Some(after) = rest.strip_prefix(end) {
            return after;
        }
        rest = escapes.iter().find_map(|escape| rest.strip_prefix(*escape)).unwrap_or(later);
    }
    text
}

struct Size {
    variable_bytes: HashMap<Name, usize>,
    selections: usize,
    argument_bytes: usize,
}

impl Size {
    fn add_document(&mut self, query: &ExecutableDocument) -> Result<(), String> {
        let mut pending = Vec::<&SelectionSet>::new();
        for (_, operation) in query.operations.iter() {
            for variable in &operation.node.variable_definitions {
                let default =
                    variable.node.default_value.as_ref().map_or(0, |it| it.node.to_string().len());
                *self.variable_bytes.entry(variable.node.name.node.clone()).or_default() += default;
            }
            pending.push(&operation.node.selection_set.node);
        }
        pending.extend(query.fragments.values().map(|it| &it.node.selection_set.node));
        while let Some(set) = pending.pop() {
            for selection in &set.items {
                self.add_selection(&selection.node)?;
                pending.extend(match &selection.node {
                    Selection::Field(field) => Some(&field.node.selection_set.node),
                    Selection::InlineFragment(inline) => Some(&inline.node.selection_set.node),
                    Selection::FragmentSpread(spread) => {
                        let fragment = query.fragments.get(&spread.node.fragment_name.node);
                        fragment.map(|it| &it.node.selection_set.node)
                    }
                });
            }
        }
        Ok(())
    }

    fn add_selection(&mut self, selection: &Selection) -> Result<(), String> {
        self.selections += 1;
        selection.directives().iter().for_each(|directive| self.add_directive(&directive.node));
        if let Selection::Field(field) = selection {
            let field = &field.node;
            if field.response_key().node.len().max(field.name.node.len()) > MAX_NAME_BYTES {
                return Err(format!("a name is over the limit of {MAX_NAME_BYTES} bytes"));
            }
            if field.name.node == "__typename" && field.alias.is_some() {
                self.selections += ALIASED_TYPENAME;
            }
            field
                .arguments
                .iter()
                .for_each(|(name, value)| self.add_argument(&name.node, &value.node));
        }
        if self.selections > MAX_SELECTIONS {
            return Err(format!("the query is over the limit of {MAX_SELECTIONS} fields"));
        }
        if self.argument_bytes > MAX_ARGUMENT_BYTES {
            return Err(format!(
                "the arguments are over the limit of {} MiB",
                MAX_ARGUMENT_BYTES >> 20
            ));
        }
        Ok(())
    }

    fn add_directive(&mut self, directive: &Directive) {
        self.argument_bytes += directive.name.node.len();
        directive
            .arguments
            .iter()
            .for_each(|(name, value)| self.add_argument(&name.node, &value.node));
    }

    fn add_argument(&mut self, name: &str, value: &Value) {
        self.argument_bytes += name.len() + 1;
        match value {
            Value::Variable(name) => {
                self.argument_bytes += self.variable_bytes.get(name).unwrap_or(&0)
            }
            Value::List(items) => items.iter().for_each(|item| self.add_argument("", item)),
            Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| self.add_argument(name, field))
            }
            plain => self.argument_bytes += plain.to_string().len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::nesting;

    #[test]
    fn brackets_count_unless_they_are_in_a_string_or_a_comment() {
        assert_eq!(nesting("{a(b: [[1], [2]]) {c}}"), 4);
        assert_eq!(nesting(r#"{a(b: "[[[\"[[[", c: "\\", d: [])}"#), 3);
        assert_eq!(nesting(r#"{a(b: """ "[[[ \""" [[[ """)}"#), 2);
        assert_eq!(nesting("{ # }}} [[[[\r{}}"), 2);
        assert_eq!(nesting(r#"{a(b: [ "]]]" [[]]])}"#), 5);
        assert_eq!(nesting(r#"{a(b: ["""x" [[]]])}"#), 5);
    }
}
