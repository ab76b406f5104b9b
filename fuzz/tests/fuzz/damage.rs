//! Ways to damage a good input: as a tree of JSON, as lines, or as bytes.

use base64_simd::STANDARD as BASE64;
use fastrand::Rng;
use serde_json::{Value, json};

/// Numbers at which sizes, indexes and counters overflow.
const EDGES: [u64; 12] =
    [0, 1, 2, 64, 127, 255, 256, 65_536, 10_485_760, u32::MAX as u64, i64::MAX as u64, u64::MAX];

/// A damaged copy of `seed`, as text.
pub(crate) fn json(seed: &Value, random: &mut Rng) -> Vec<u8> {
    sometimes_bytes(tree(seed, random).to_string().into_bytes(), random)
}

/// A copy of `seed` with a few values changed, moved or removed.
pub(crate) fn tree(seed: &Value, random: &mut Rng) -> Value {
    let mut damaged = seed.clone();
    for _ in 0..random.usize(1..=4) {
        let donor = any_part(&mut damaged, random).clone();
        change(any_part(&mut damaged, random), donor, random);
    }
    damaged
}

/// A random descendant. Most walks go down to a leaf.
fn any_part<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    let children = match value {
        Value::Array(items) => items.len(),
        Value::Object(members) => members.len(),
        _ => 0,
    };
    if children == 0 || random.u8(..8) == 0 {
        return value;
    }
    let at = random.usize(..children);
    let child = match value {
        Value::Array(items) => &mut items[at],
        other => other.as_object_mut().and_then(|it| it.values_mut().nth(at)).unwrap(),
    };
    any_part(child, random)
}

fn change(value: &mut Value, donor: Value, random: &mut Rng) {
    let edge = random.choice(EDGES).unwrap();
    match (random.u8(..10), &mut *value) {
        (0, _) => *value = Value::Null,
        (1 | 2, _) => *value = donor,
        (3, _) => nest(value, edge, random),
        (4, Value::Number(_)) => *value = random.choice([json!(-1), json!(1e308)]).unwrap(),
        (_, Value::Number(_)) => *value = edge.into(),
        (_, Value::Bool(flag)) => *flag = !*flag,
        (_, Value::String(text)) => *text = self::text(text, random),
        (4..7, Value::Array(items)) if !items.is_empty() => {
            let item = items[random.usize(..items.len())].clone();
            let copies = if item.to_string().len() < 200 { edge.min(300) } else { 1 };
            items.extend((0..copies).map(|_| item.clone()));
        }
        (_, Value::Array(items)) => items.retain(|_| random.u8(..4) > 0),
        (4, Value::Object(members)) => {
            let name = donor.as_str().unwrap_or("type").to_owned();
            let twin = members.values().next().cloned().unwrap_or_default();
            members.insert(name, twin);
        }
        (_, Value::Object(members)) => members.retain(|_, _| random.u8(..5) > 0),
        (_, Value::Null) => *value = donor,
    }
}

/// Wraps it as the IDL dialects wrap types, sometimes deeply.
fn nest(value: &mut Value, length: u64, random: &mut Rng) {
    for _ in 0..random.choice([1, 1, 2, 3, 70]).unwrap() {
        let inner = value.take();
        *value = match random.u8(..5) {
            0 => json!({ "vec": inner }),
            1 => json!({ "option": inner }),
            2 => json!({ "array": [inner, length] }),
            3 => json!({ "defined": inner }),
            _ => json!([inner]),
        };
    }
}

/// Base64 is damaged inside, so that it still reaches the parser behind it.
fn text(original: &str, random: &mut Rng) -> String {
    match BASE64.decode_to_vec(original) {
        Ok(inside) if original.len() > 44 => BASE64.encode_to_string(bytes(inside, random)),
        _ => String::from_utf8_lossy(&bytes(original.into(), random)).into_owned(),
    }
}

/// A copy of `seed` with lines removed, repeated, moved and changed.
pub(crate) fn lines(seed: &[String], random: &mut Rng) -> Vec<u8> {
    let mut lines = seed.to_vec();
    for _ in 0..random.usize(1..=6) {
        let at = random.usize(..lines.len());
        let other = random.choice(seed).unwrap().clone();
        match random.u8(..6) {
            0 => drop(lines.remove(at)),
            1 => lines.insert(at, other),
            2 => drop(lines.splice(at..at, vec![other; random.usize(..400)])),
            3 => {
                let height = random.choice(EDGES).unwrap().min(random.u64(..6) << random.u8(..3));
                let start = lines[at].split('[').next().unwrap_or_default();
                lines[at] = format!("{start}[{height}]");
            }
            _ => {
                let (start, last_word) = lines[at].rsplit_once(' ').unwrap_or_default();
                lines[at] = format!("{start} {}", text(last_word, random));
            }
        }
    }
    sometimes_bytes(lines.join("\n").into_bytes(), random)
}

/// Most damage to bytes breaks the syntax, so only a quarter of the inputs get it.
pub(crate) fn sometimes_bytes(input: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    if random.u8(..4) == 0 { bytes(input, random) } else { input }
}

fn bytes(mut input: Vec<u8>, random: &mut Rng) -> Vec<u8> {
    for _ in 0..random.usize(1..=3) {
        let start = random.usize(..=input.len());
        let end = input.len().min(start + random.usize(..16));
        match random.u8(..8) {
            0 => input.truncate(start),
            1 => drop(input.drain(start..end)),
            2 => {
                let repeated = input[start..end].repeat(random.usize(..200));
                input.splice(start..start, repeated);
            }
            3 => input.insert(start, byte(random)),
            _ => input[start..end].iter_mut().take(2).for_each(|it| *it = byte(random)),
        }
    }
    input
}

/// Any byte, but most often one that means something to a parser.
pub(crate) fn byte(random: &mut Rng) -> u8 {
    let telling = b"\0\x01\x02\x7f\x80\x81\xff\"\\{}[],:. \n-e9";
    if random.bool() { random.u8(..) } else { *random.choice(telling).unwrap() }
}
