//! Refusing a query that is small as text but vast once its fragments are spread.

use async_graphql::parser::types::{ExecutableDocument, Selection};

/// Counts each operation and each fragment, fully spread.
const MAX_SELECTIONS: usize = 2_000;

/// Takes no more steps than the limit, whatever the fragments do. Validation has no such bound.
pub(crate) fn check(query: &ExecutableDocument) -> Result<(), String> {
    let operations = query.operations.iter().map(|(_, operation)| &operation.node.selection_set);
    let mut pending: Vec<_> =
        operations.chain(query.fragments.values().map(|it| &it.node.selection_set)).collect();
    let mut count = 0;
    while let Some(set) = pending.pop() {
        count += set.node.items.len();
        if count > MAX_SELECTIONS {
            return Err(format!("the query is over the limit of {MAX_SELECTIONS} fields"));
        }
        pending.extend(set.node.items.iter().filter_map(|item| {
            match &item.node {
                Selection::Field(field) => Some(&field.node.selection_set),
                Selection::InlineFragment(inline) => Some(&inline.node.selection_set),
                Selection::FragmentSpread(spread) => query
                    .fragments
                    .get(&spread.node.fragment_name.node)
                    .map(|it| &it.node.selection_set),
            }
        }));
    }
    Ok(())
}
