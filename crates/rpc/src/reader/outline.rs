//! Finding where JSON values end without reading them, 64 bytes at a time.
//!
//! Most of a block is transactions that no pipe wants, and a JSON parser takes five times as long
//! to pass over them. What is wanted is then parsed, and so checked, by `serde_json`.
//!
//! No value may hold a NUL byte. A damaged disk leaves runs of those, which could join two
//! transactions into one.

use std::borrow::Cow;

use wide::u8x16;

use super::{
    error::{Fault, parse, utf8},
    list::{self, Gathered},
};

const CHUNK: usize = 64;
/// JSON allows no byte up to this one in a string.
const LAST_CONTROL: u8 = 0x1f;

/// What is left of a JSON text.
pub(super) struct Outliner<'a>(pub(super) &'a [u8]);

impl<'a> Outliner<'a> {
    /// Calls `each` at the value of every key of an object, which it must pass.
    pub(super) fn members(
        &mut self,
        expected: &str,
        mut each: impl FnMut(&[u8], &mut Self) -> Result<(), Fault<'a>>,
    ) -> Result<(), Fault<'a>> {
        self.sequence(*b"{}", expected, |json| {
            let (key, has_escapes) = json.string()?;
            json.expect(b':', "a colon")?;
            if has_escapes {
                each(parse::<String>(key)?.as_bytes(), json)
            } else {
                each(&key[1..key.len() - 1], json)
            }
        })
    }

    /// Calls `each` at every item of an array, which it must pass.
    pub(super) fn items(
        &mut self,
        expected: &str,
        each: impl FnMut(&mut Self) -> Result<(), Fault<'a>>,
    ) -> Result<(), Fault<'a>> {
        self.sequence(*b"[]", expected, each)
    }

    /// Passes an array, of which `read` passes each item. The list is allocated once.
    pub(super) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Result<T, Fault<'a>>,
    ) -> Result<Vec<T>, Fault<'a>> {
        let mut items = Gathered::new();
        self.items("a list", |json| read(json).map(|item| items.push(item)))?;
        Ok(list::exact(items))
    }

    /// Passes a string, and returns what it spells.
    pub(super) fn text(&mut self) -> Result<Cow<'a, str>, Fault<'a>> {
        let (quoted, has_escapes) = self.string()?;
        if has_escapes {
            return parse(quoted).map(Cow::Owned);
        }
        utf8(&quoted[1..quoted.len() - 1]).map(Cow::Borrowed)
    }

    /// Passes a `null`, or has `read` pass anything else.
    pub(super) fn nullable<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, Fault<'a>>,
    ) -> Result<Option<T>, Fault<'a>> {
        self.peek();
        match self.0.strip_prefix(b"null") {
            Some(rest) => self.0 = rest,
            None => return read(self).map(Some),
        }
        Ok(None)
    }

    /// Passes any value, and returns its text unless it is `null`.
    pub(super) fn value(&mut self) -> Result<Option<&'a [u8]>, Fault<'a>> {
        self.nullable(|json| {
            let length = match *json.0 {
                [b'"', ..] => return Ok(json.string()?.0),
                [b'[', b']', ..] => Some(2),
                [b'[', ..] => container_length(json.0, *b"[]"),
                [b'{', ..] => container_length(json.0, *b"{}"),
                _ => json
                    .0
                    .iter()
                    .position(|&it| !it.is_ascii_alphanumeric() && !b"+-.".contains(&it)),
            };
            json.take(length.filter(|&length| length > 0), "a value")
        })
    }

    fn sequence(
        &mut self,
        [open, close]: [u8; 2],
        expected: &str,
        mut each: impl FnMut(&mut Self) -> Result<(), Fault<'a>>,
    ) -> Result<(), Fault<'a>> {
        self.expect(open, expected)?;
        if self.peek() != Some(close) {
            each(self)?;
            while self.peek() == Some(b',') {
                self.0 = &self.0[1..];
                each(self)?;
            }
        }
        self.expect(close, "a comma")
    }

    /// With its quotes, and whether it has escapes.
    fn string(&mut self) -> Result<(&'a [u8], bool), Fault<'a>> {
        let is_string = self.peek() == Some(b'"');
        let (mut at, mut has_escapes) = (1, false);
        while let Some(rest) = self.0.get(at..).filter(|rest| is_string && !rest.is_empty()) {
            let lane = rest.first_chunk().map_or_else(|| padded(rest), |&whole| whole);
            let lane = u8x16::from_array(lane);
            let controls = lane.min(u8x16::splat(LAST_CONTROL)).simd_eq(lane);
            let stops = is(lane, b'"') | is(lane, b'\\') | controls;
            let plain = (stops.to_bitmask() as u16).trailing_zeros() as usize;
            match rest.get(plain) {
                _ if plain == 16 => at += plain,
                Some(b'"') => return Ok((self.take(Some(at + plain + 1), "")?, has_escapes)),
                Some(b'\\') => {
                    has_escapes = true;
                    at += plain + 2;
                }
                _ => break,
            }
        }
        Err(self.fault("a string"))
    }

    fn peek(&mut self) -> Option<u8> {
        self.0 = self.0.trim_ascii_start();
        self.0.first().copied()
    }

    fn expect(&mut self, byte: u8, expected: &str) -> Result<(), Fault<'a>> {
        let length = (self.peek() == Some(byte)).then_some(1);
        self.take(length, expected).map(drop)
    }

    fn take(&mut self, length: Option<usize>, expected: &str) -> Result<&'a [u8], Fault<'a>> {
        length.and_then(|length| self.0.split_off(..length)).ok_or_else(|| self.fault(expected))
    }

    #[cold]
    fn fault(&self, expected: &str) -> Fault<'a> {
        Fault::new(self.0, format!("expected {expected}"))
    }
}

/// The length of the array or object that `json` starts with.
fn container_length(json: &[u8], [open, close]: [u8; 2]) -> Option<usize> {
    // What the last chunk leaves to the next: all ones inside a string, and one after a backslash.
    let (mut depth, mut in_string, mut is_escaped) = (0_usize, 0_u64, 0_u64);
    for (number, chunk) in json.chunks(CHUNK).enumerate() {
        let chunk: [u8; CHUNK] = chunk.try_into().unwrap_or_else(|_| padded(chunk));
        let lanes: [u8x16; 4] =
            std::array::from_fn(|at| u8x16::from_array(chunk.as_chunks().0[at]));
        let bits = |is_it: &dyn Fn(u8x16) -> u8x16| {
            (0..4).fold(0, |all, at| all | u64::from(is_it(lanes[at]).to_bitmask()) << (16 * at))
        };

        let mut quotes = bits(&|lane| is(lane, b'"')) & !is_escaped;
        // Few chunks have a backslash or a NUL, so one test looks for both.
        let rare = lanes.iter().fold(u8x16::ZERO, |all, &it| all | is(it, b'\\') | is(it, 0));
        let mut backslashes = 0;
        let mut nuls = 0;
        if rare.to_bitmask() != 0 {
            backslashes = bits(&|lane| is(lane, b'\\')) & !is_escaped;
            nuls = bits(&|lane| is(lane, 0));
        }
        is_escaped = 0;
        while backslashes != 0 {
            let first = backslashes & backslashes.wrapping_neg();
            quotes &= !(first << 1);
            backslashes &= !(first | first << 1);
            is_escaped = first >> 63;
        }
        // Each bit becomes the parity of the quotes up to it.
        let quoted =
            [1, 2, 4, 8, 16, 32].iter().fold(quotes, |all, by| all ^ all << by) ^ in_string;
        in_string = (quoted.cast_signed() >> 63).cast_unsigned();

        let mut brackets = bits(&|lane| is(lane, open) | is(lane, close)) & !quoted;
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            depth = if chunk[at] == open { depth + 1 } else { depth - 1 };
            if depth == 0 {
                let is_sound = nuls.trailing_zeros() as usize > at;
                return is_sound.then_some(number * CHUNK + at + 1);
            }
            brackets &= brackets - 1;
        }
        if nuls != 0 {
            break;
        }
    }
    None
}

/// All ones in each place where `lane` has `byte`.
fn is(lane: u8x16, byte: u8) -> u8x16 {
    lane.simd_eq(u8x16::splat(byte))
}

#[cold]
fn padded<const N: usize>(end: &[u8]) -> [u8; N] {
    std::array::from_fn(|at| end.get(at).copied().unwrap_or(b' '))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::Value;

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let text = r#"[\[\]{}"\\a,é]{0,70}"#;
        let leaf = prop_oneof![any::<f64>().prop_map(Value::from), text.prop_map(Value::from)];
        leaf.prop_recursive(4, 40, 6, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
                prop::collection::vec((text, inner), 0..6).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_value_ends_where_it_was_written_and_a_cut_one_nowhere(value in any_json(), cut: prop::sample::Index) {
            for text in [format!("{value}"), format!("{value:#}")] {
                let followed = format!("{text},\"]}}");
                let found = Outliner(followed.as_bytes()).value().ok().flatten();
                prop_assert_eq!(found, Some(text.as_bytes()));
                prop_assert!(Outliner(&text.as_bytes()[..cut.index(text.len())]).value().is_err());
            }
        }

        #[test]
        fn a_nul_anywhere_in_a_list_is_refused(value in any_json(), place: prop::sample::Index) {
            let mut text = format!("[{value}]").into_bytes();
            text.insert(1 + place.index(text.len() - 1), 0);
            prop_assert!(Outliner(&text).value().is_err());
        }
    }
}
