//! `diff` and `merge`.

use carbon_idl::{diff, merge, model::Program};
use serde_json::{Value, json};

use crate::{defined, idl, program, structure};

/// `a:u8 b:@T`, where `@` names a type and a number is that many bytes.
fn fields(text: &str) -> Value {
    let field = |(name, ty): (&str, &str)| match (ty.strip_prefix('@'), ty.parse::<usize>()) {
        (Some(ty), _) => json!({ "name": name, "type": defined(ty) }),
        (_, Ok(bytes)) => json!({ "name": name, "type": { "array": ["u8", bytes] } }),
        _ => json!({ "name": name, "type": ty }),
    };
    text.split_whitespace().map(|it| field(it.split_once(':').unwrap())).collect()
}

/// `fields | accounts | the fields of the struct T | the variants of the enum E`.
fn version(text: &str) -> Program {
    let parts: Vec<_> = text.split('|').chain(["", "", ""]).collect();
    let named =
        |text: &str| text.split_whitespace().map(|name| json!({ "name": name })).collect::<Value>();
    let choice = json!({ "name": "E", "type": { "kind": "enum", "variants": named(parts[3]) } });
    program(&idl(
        fields(parts[0]),
        named(parts[1]),
        json!([structure("T", fields(parts[2])), choice]),
    ))
}

#[track_caller]
fn check(old: &str, new: &str, expected: &str) {
    let effects: Vec<_> =
        diff(&version(old), &version(new)).iter().map(|change| change.effect.as_str()).collect();
    assert_eq!(effects.join(" "), expected);
}

#[test]
fn growth_at_the_end_is_short_and_anywhere_else_is_a_misread() {
    check("a:u8 | x", "a:u8 b:u8 | x y", "short short");
    check("a:u8 b:u8", "a:u8", "long");
    check("a:u8 b:u8", "a:u8 new:u8 b:u8", "misread");
    check("| x y", "| x new y", "misread");
    check("a:u8", "a:u16", "misread");
    check("t:@T || a:u8", "t:@T || a:u8 b:u8", "misread");
}

#[test]
fn enums_may_gain_last_variants_and_padding_may_be_put_to_use() {
    check("e:@E ||| A B", "e:@E ||| A B C", "harmless");
    check("e:@E ||| A B", "e:@E ||| A C B", "harmless misread");
    check("e:@E ||| A B", "e:u8", "renamed");
    check("padding:8 z:u8", "fee:u16 padding:6 z:u8", "harmless");
    check("amountIn:u8 a:u8", "amount_in:u8 b:u8", "renamed");
}

#[test]
fn a_changed_discriminator_is_noticed() {
    let (old, mut new) = (version(""), version(""));
    new.layouts[0].discriminators = vec![vec![2]];
    assert_eq!(diff(&old, &new)[0].to_string(), "instruction run: its discriminator changed");
}

#[test]
fn merging_marks_the_first_addition_and_keeps_what_was_removed() {
    let mut removed = version("t:@T || gone:u8");
    (removed.layouts[0].name, removed.layouts[0].discriminators) = ("other".into(), vec![vec![2]]);
    let history = merge(
        &[removed, version("a:u8 | x y"), version("a:u8 b:u8 | x")],
        &version("a:u8 b:u8 c:u8 | x y"),
    );
    let [run, other] = history.program.layouts.as_slice() else { panic!() };
    assert_eq!(
        (run.fields_added_from, run.accounts_added_from, history.conflicts.len()),
        (Some(1), Some(1), 0)
    );
    let imported = &history.program.types[other.fields[0].ty.references()[0]];
    assert_eq!(imported.size, Some(1));
}
