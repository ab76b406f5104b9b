//! Each way in which value moves.

use carbon_core::datasource::TransactionUpdate;
use carbon_datasets::{BalanceChange, Swap, Transfer};
use carbon_test_utils::{
    Invocation, key, sample,
    tokens::{SYSTEM, TOKEN, TOKEN_2022, call, send_sol, send_tokens},
};

use crate::{metadata, name, run};

/// Each transfer is `KIND AMOUNT MINT SOURCE/OWNER>DESTINATION/OWNER`, and then any fee.
#[track_caller]
fn check(update: TransactionUpdate, expected: &[&str]) {
    let number = |number: Option<u64>| number.map_or("?".into(), |it| it.to_string());
    let describe = |it: &Transfer| {
        let mint = if it.is_sol { "SOL".into() } else { name(it.mint) };
        let source = format!("{}/{}", name(it.source), name(it.source_owner));
        let destination = format!("{}/{}", name(it.destination), name(it.destination_owner));
        let fee =
            if it.fee == Some(0) { String::new() } else { format!(" fee {}", number(it.fee)) };
        format!("{} {} {mint} {source}>{destination}{fee}", it.kind.as_str(), number(it.amount))
    };
    assert_eq!(Vec::from_iter(Transfer::all(&metadata(update)).iter().map(describe)), expected);
}

fn create(account: &str, lamports: u64) -> Invocation {
    call(SYSTEM, &[0; 4], lamports, &format!("al {account}"))
}

fn open(account: &str, owner: &str, mint: &str) -> Invocation {
    Invocation::new(TOKEN, [&[18], key(owner).as_ref()].concat())
        .accounts([key(account), key(mint)])
}

fn close(account: &str, to: &str) -> Invocation {
    Invocation::new(TOKEN, [9]).accounts([key(account), key(to), key(to)])
}

fn checked_2022(amount: u64) -> Invocation {
    call(TOKEN_2022, &[12], amount, "a gem b al")
}

#[test]
fn a_plain_transfer_gets_its_mint_and_owners_from_the_balances() {
    let update = run([send_tokens("a", "b", "cy", 5)], "a al usd 9 4, b bo usd 0 5");
    let transfer = &Transfer::all(&metadata(update.clone()))[0];
    assert_eq!((transfer.decimals, transfer.authority), (Some(6), Some(key("cy"))));
    check(update.clone(), &["transfer 5 usd a/al>b/bo"]);
    check(sample::fail(update), &[]);
}

#[test]
fn the_system_programs_moves_each_have_their_own_accounts() {
    let with_seed = [&[3, 0, 0, 0][..], &[7; 32], &2_u64.to_le_bytes(), b"hi"].concat();
    let calls = [
        send_sol("al", "bo", 1),
        call(SYSTEM, &with_seed, 2, "al a"),
        call(SYSTEM, &[5, 0, 0, 0], 3, "a bo"),
        call(SYSTEM, &[11, 0, 0, 0], 4, "a al bo"),
        call(SYSTEM, &[13, 0, 0, 0], 5, "b al"),
        call(SYSTEM, &[13, 0, 0, 0], 0, "c"),
    ];
    let expected = [
        "transfer 1 SOL al/al>bo/bo",
        "create 2 SOL al/al>a/a",
        "withdraw 3 SOL a/a>bo/bo",
        "transfer 4 SOL a/a>bo/bo",
        "create 5 SOL al/al>b/b",
    ];
    check(run(calls, ""), &expected);
}

#[test]
fn an_address_that_is_opened_and_closed_twice_has_each_lifes_mint_and_owner() {
    let calls = [
        create("temp", 100),
        open("temp", "bo", "usd"),
        send_tokens("a", "temp", "al", 5),
        call(TOKEN, &[8], 5, "temp usd bo"),
        close("temp", "bo"),
        create("temp", 70),
        open("temp", "cy", "gem"),
        send_sol("al", "temp", 1),
        close("temp", "cy"),
    ];
    let expected = [
        "create 100 SOL al/al>temp/bo",
        "transfer 5 usd a/al>temp/bo",
        "burn 5 usd temp/bo>-/-",
        "close 100 SOL temp/bo>bo/bo",
        "create 70 SOL al/al>temp/cy",
        "transfer 1 SOL al/al>temp/cy",
        "close 71 SOL temp/cy>cy/cy",
    ];
    check(run(calls, "a al usd 5 0"), &expected);
}

#[test]
fn an_owner_changes_from_that_call_on() {
    let give_away = Invocation::new(TOKEN, [&[6, 2, 1], key("cy").as_ref()].concat());
    let calls = [
        send_tokens("a", "b", "al", 1),
        give_away.accounts([key("b")]),
        send_tokens("a", "b", "al", 2),
    ];
    let mut update = run(calls, "a al usd 3 0, b bo usd 0 -, b cy usd - 3");
    check(update.clone(), &["transfer 1 usd a/al>b/bo", "transfer 2 usd a/al>b/cy"]);

    update.meta.fee = 0;
    let change = BalanceChange::all(&metadata(update)).pop().unwrap();
    assert_eq!([change.earlier_owner, change.owner].map(name), ["bo", "cy"]);
}

#[test]
fn a_token_2022_fee_is_stated_or_is_the_destinations_shortfall() {
    let stated = [&[26, 1][..], &100_u64.to_le_bytes(), &[6]].concat();
    let stated = || call(TOKEN_2022, &stated, 3, "a gem b al");
    let transfer = "transfer 100 gem a/al>b/bo";
    let with_fee = |fee: &str| format!("{transfer} fee {fee}");
    check(
        run([stated(), checked_2022(100)], "a al gem 200 0, b bo gem 0 190"),
        &[&with_fee("3"), &with_fee("7")],
    );

    let twice = || [checked_2022(100), checked_2022(100)];
    check(run(twice(), "a al gem 200 0, b bo gem 0 200"), &[transfer, transfer]);
    check(run(twice(), "a al gem 200 0, b bo gem 0 190"), &[&with_fee("?"), &with_fee("?")]);
}

#[test]
fn collected_fees_are_worked_out_unless_they_mask_a_fee() {
    let collect = || Invocation::new(TOKEN_2022, [26, 3, 1]).accounts([key("gem"), key("b")]);
    check(run([collect()], "b bo gem 1 9"), &["collect 8 gem -/->b/bo"]);
    check(
        run([checked_2022(100), collect()], "a al gem 100 0, b bo gem 0 100"),
        &["transfer 100 gem a/al>b/bo fee ?", "collect ? gem -/->b/bo"],
    );
}

#[test]
fn unstated_lamports_are_what_the_account_lost() {
    for (tag, kind) in [(&[38][..], "withdraw"), (&[45, 0], "unwrap")] {
        let call = Invocation::new(TOKEN, tag).accounts([key("a"), key("bo"), key("al")]);
        check(run([call], "a al usd 0 0, a 50 20"), &[&format!("{kind} 30 SOL a/al>bo/bo")]);
    }
}

#[test]
fn a_batch_gives_a_row_for_each_part() {
    let part = |tag: u8, amount: u64| [&[3, 9, tag][..], &amount.to_le_bytes()].concat();
    let accounts = "usd a al a b al".split(' ').map(key);
    let batch =
        Invocation::new(TOKEN, [vec![255], part(7, 9), part(3, 4)].concat()).accounts(accounts);
    let update = run([Invocation::new(key("dex"), []).calls(batch)], "a al usd 0 5, b bo usd 0 4");
    check(update.clone(), &["mint 9 usd -/->a/al", "transfer 4 usd a/al>b/bo"]);
    let second = Transfer::all(&metadata(update)).pop().unwrap();
    assert_eq!((second.call_index, second.ordinal, name(second.caller)), (1, 1, "dex".into()));
}

#[test]
fn no_instruction_and_no_balance_makes_a_reader_panic() {
    let tags = [0, 1, 2, 3, 6, 7, 8, 9, 12, 18, 26, 27, 38, 45, 46, 255];
    let mut transfers = 0;
    for mut rng in (0..2_000).map(fastrand::Rng::with_seed) {
        let mut dex = Invocation::new(key("dex"), []).accounts(["a", "b", "c"].map(key));
        for _ in 0..6 {
            let byte = |_| if rng.bool() { rng.u8(0..4) } else { u8::MAX };
            let mut data = Vec::from_iter((0..50).map(byte));
            data[0] = rng.choice(tags).unwrap();
            data.truncate(rng.usize(0..70));
            let accounts = Vec::from_iter(
                (0..rng.u8(0..6)).map(|_| key(rng.choice(["a", "b", "c"]).unwrap())),
            );
            let program = rng.choice([SYSTEM, TOKEN, TOKEN_2022]).unwrap();
            dex = dex.calls(Invocation::new(program, data).accounts(accounts));
        }
        let mut update = run([dex], &format!("a al usd {} 0, b bo gem 0 -, c 1 {0}", u64::MAX));
        update.meta.post_balances.truncate(rng.usize(0..9));
        update.meta.pre_token_balances.as_mut().unwrap()[0].account_index = rng.u8(0..12);
        let transaction = metadata(update);
        transfers += Transfer::all(&transaction).len();
        Swap::all(&transaction);
        BalanceChange::all(&transaction);
    }
    assert!(transfers > 1_000);
}
