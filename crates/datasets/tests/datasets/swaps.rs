//! What is a swap, and what is not.

use carbon_core::datasource::TransactionUpdate;
use carbon_datasets::Swap;
use carbon_test_utils::{
    Invocation, key,
    tokens::{TOKEN, call, send_sol, send_tokens},
};
use solana_pubkey::Pubkey;

use crate::{metadata, name, run};

const WHIRLPOOL: Pubkey = Pubkey::from_str_const("whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc");
const PUMPFUN: Pubkey = Pubkey::from_str_const("6EF8rrecthR5Dkzon8Nwu78hRvfCKubJ14M5uBEwF6P");
/// The payer has `a` and `b`, and the pool has `c` and `d`.
const ONE_POOL: &str = "a payer usd 0 0, b payer gem 0 0, c pool usd 0 0, d pool gem 0 0";

/// Each swap is `PATH METHOD POOL TRADER INPUT>OUTPUT`, and then any router.
#[track_caller]
fn check(update: TransactionUpdate, expected: &[&str]) {
    let describe = |it: &Swap| {
        let [input, output] =
            [it.input, it.output].map(|it| format!("{} {}", it.amount, name(it.mint)));
        let router = it.router.map(|router| format!(" by {}", name(router))).unwrap_or_default();
        let parties = format!("{} {}", name(it.pool), name(it.trader));
        format!("{} {} {parties} {input}>{output}{router}", it.path, it.method.as_str())
    };
    assert_eq!(Vec::from_iter(Swap::all(&metadata(update)).iter().map(describe)), expected);
}

fn pay(amount: u64) -> Invocation {
    send_tokens("a", "c", "payer", amount)
}

fn receive(amount: u64) -> Invocation {
    send_tokens("d", "b", "pool", amount)
}

fn dex() -> Invocation {
    call(key("dex"), &[], 0, "payer a b c d pool")
}

#[test]
fn an_unknown_pools_trade_is_inferred_whichever_leg_comes_first() {
    let swap = "0 transfers pool payer 10 usd>7 gem";
    check(run([dex().calls(pay(10)).calls(receive(7))], ONE_POOL), &[swap]);
    check(run([dex().calls(receive(7)).calls(pay(10))], ONE_POOL), &[swap]);
}

#[test]
fn the_input_includes_fees_that_go_elsewhere() {
    let swap = dex().calls(send_tokens("a", "e", "payer", 1)).calls(pay(10)).calls(receive(7));
    check(
        run([swap], &format!("{ONE_POOL}, e fees usd 0 1")),
        &["0 transfers pool payer 11 usd>7 gem"],
    );
}

#[test]
fn a_router_is_named_and_is_no_second_trade() {
    let inner = Invocation::new(key("bo"), []).calls(dex().calls(pay(10)).calls(receive(7)));
    let route = Invocation::new(key("router"), []).calls(inner);
    check(run([route], ONE_POOL), &["0.0.0 transfers pool payer 10 usd>7 gem by router"]);
}

#[test]
fn liquidity_loans_and_staking_are_no_swaps() {
    let deposit = dex().calls(pay(10)).calls(send_tokens("b", "d", "payer", 7));
    let loan = dex().calls(send_tokens("c", "a", "pool", 10)).calls(pay(11));
    let with_shares =
        dex().calls(pay(10)).calls(receive(7)).calls(call(TOKEN, &[7], 1, "gem b pool"));
    let nothing_back = dex().calls(pay(10)).calls(receive(0));
    for call in [deposit, loan, with_shares, nothing_back] {
        check(run([call], ONE_POOL), &[]);
    }
}

#[test]
fn a_known_programs_other_instructions_are_no_swaps_and_its_new_ones_are_inferred() {
    let whirlpool = |tag: &[u8]| {
        call(WHIRLPOOL, tag, 0, "cy payer pool2 a c b d").calls(receive(7)).calls(pay(10))
    };
    let swap = [248, 198, 158, 145, 225, 117, 135, 200];
    check(run([whirlpool(&swap)], ONE_POOL), &["0 layout pool2 payer 10 usd>7 gem"]);
    let collect_fees = [164, 152, 207, 99, 30, 186, 19, 182];
    check(run([whirlpool(&collect_fees)], ONE_POOL), &[]);
    check(run([whirlpool(b"in_no_idl")], ONE_POOL), &["0 transfers cy payer 10 usd>7 gem"]);
}

#[test]
fn two_pools_in_one_instruction_are_two_swaps() {
    let balances = "a payer usd 0 0, b payer ore 0 0, c pool usd 0 0, d pool gem 0 0, e pool2 gem 0 0, f pool2 ore 0 0";
    let two_hops = Invocation::new(WHIRLPOOL, [186, 143, 209, 29, 254, 2, 194, 117])
        .calls(pay(10))
        .calls(send_tokens("d", "e", "pool", 7))
        .calls(send_tokens("f", "b", "pool2", 3));
    let expected = ["0 layout pool payer 10 usd>7 gem", "0 layout pool2 payer 7 gem>3 ore"];
    let update = run([two_hops], balances);
    assert_eq!(Swap::all(&metadata(update.clone()))[1].ordinal, 1);
    check(update, &expected);
}

#[test]
fn a_bonding_curve_is_paid_by_transfers_and_pays_what_its_event_says() {
    let pump = |tag: [u8; 8]| call(PUMPFUN, &tag, 0, "cy fees gem pool d b payer");
    let balances = "b payer gem 0 0, d pool gem 0 0";
    let buy = pump([102, 6, 61, 18, 1, 218, 235, 234])
        .calls(receive(7))
        .calls(send_sol("payer", "pool", 100))
        .calls(send_sol("payer", "fees", 1));
    check(run([buy], balances), &["0 layout pool payer 101 So11>7 gem"]);

    let mut event = [0; 8 + 217];
    event[..8].copy_from_slice(&[189, 219, 127, 211, 78, 230, 97, 238]);
    for (offset, lamports) in [(32, 100), (161, 2), (209, 1)] {
        event[8 + offset] = lamports;
    }
    let sell = pump([51, 230, 133, 164, 1, 127, 131, 173]).calls(send_tokens("b", "d", "payer", 7));
    check(run([sell.emits(event)], balances), &["0 layout pool payer 7 gem>97 So11"]);
}
