//! Strings of transactions that are done with, which the same task fills again.
//!
//! Log lines and token balances are most of a transaction's allocations, and the system's allocator
//! takes longer over each than reading it does.

use std::cell::RefCell;

use solana_transaction_status::TransactionStatusMeta;

/// The capacities that are kept: one for an address or an amount, and one for most log lines.
const CAPACITIES: [usize; 2] = [56, 136];
/// Of each capacity, which bounds a task's at 8 MB.
const MOST_KEPT: usize = 32_768;

tokio::task_local! {
    static SPARE: RefCell<[Vec<String>; CAPACITIES.len()]>;
}

/// Within `task`, what is given to [`keep`] comes back from [`copy`].
pub(crate) fn scope<F: Future>(task: F) -> impl Future<Output = F::Output> {
    SPARE.scope(RefCell::default(), task)
}

/// `text` as a string, in a spare one if there is one.
#[cfg(any(test, feature = "yellowstone"))]
pub(crate) fn copy(text: &str) -> String {
    let Some(size) = CAPACITIES.iter().position(|&capacity| text.len() <= capacity) else {
        return text.into();
    };
    let mut string = match SPARE.try_with(|spare| spare.borrow_mut()[size].pop()) {
        Ok(Some(spare)) => spare,
        Ok(None) => String::with_capacity(CAPACITIES[size]),
        Err(_out_of_scope) => return text.into(),
    };
    string.push_str(text);
    string
}

/// Takes the strings of `meta`, and frees the rest.
pub(crate) fn keep(meta: TransactionStatusMeta) {
    // Out of scope, all of it is freed.
    let _ = SPARE.try_with(|spare| {
        let mut spare = spare.borrow_mut();
        let mut keep = |mut string: String| {
            let size = CAPACITIES.iter().position(|&capacity| capacity == string.capacity());
            if let Some(kept) = size.map(|size| &mut spare[size])
                && kept.len() < MOST_KEPT
            {
                string.clear();
                kept.push(string);
            }
        };
        meta.log_messages.into_iter().flatten().for_each(&mut keep);
        for balance in
            [meta.pre_token_balances, meta.post_token_balances].into_iter().flatten().flatten()
        {
            keep(balance.mint);
            keep(balance.owner);
            keep(balance.program_id);
            keep(balance.ui_token_amount.amount);
            keep(balance.ui_token_amount.ui_amount_string);
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_kept_string_is_filled_again_with_only_the_new_text() {
        let reuse = async {
            let old = copy("Program log: the old line");
            let place = old.as_ptr();
            keep(TransactionStatusMeta { log_messages: Some(vec![old]), ..Default::default() });
            let longer = copy(&"x".repeat(100));
            let new = copy("new");
            assert_eq!((new.as_str(), new.as_ptr(), longer.len()), ("new", place, 100));
        };
        scope(reuse).await;
        assert_eq!(copy("out of scope"), "out of scope");
    }
}
