//! Finding a program by its name or its address.

use solana_pubkey::Pubkey;

use crate::built_in::{BuiltIn, Version};

/// In the order of their names.
static TABLE: &[BuiltIn] = include!(concat!(env!("OUT_DIR"), "/table.rs"));

const MOST_SUGGESTIONS: usize = 5;
const MOST_TYPOS: usize = 2;
/// Longer text is no name. It may be a secret key, so no message repeats it.
const LONGEST_NAME: usize = 44;

/// No built-in program has the name or the address.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} is not a built-in program; {}", self.shown(), self.remedy())]
pub struct UnknownProgram {
    given: String,
}

/// Every built-in program, in the order of their names.
pub fn programs() -> &'static [BuiltIn] {
    TABLE
}

/// The program with this name or address. In a name, case and punctuation do not count.
///
/// # Errors
///
/// Suggests the nearest names.
pub fn program(name_or_address: &str) -> Result<&'static BuiltIn, UnknownProgram> {
    let given = name_or_address.trim();
    let wanted = letters(given);
    let named = TABLE.iter().find(|program| letters(program.name) == wanted);
    named.or_else(|| at(&given.parse().ok()?)).ok_or_else(|| UnknownProgram { given: given.into() })
}

/// The program at `address`, if it is built in.
pub fn at(address: &Pubkey) -> Option<&'static BuiltIn> {
    TABLE.iter().find(|program| program.address == *address)
}

impl UnknownProgram {
    /// The names that may have been meant, nearest first.
    pub fn suggestions(&self) -> Vec<&'static str> {
        let wanted = letters(&self.given);
        if !(3..=LONGEST_NAME).contains(&wanted.len()) {
            return Vec::new();
        }
        let typos = |name: &str| strsim::osa_distance(&letters(name), &wanted);
        let mut names = Vec::from_iter(TABLE.iter().map(|program| program.name));
        names.retain(|name| {
            let is_a_part = letters(name).contains(&wanted) || wanted.contains(&letters(name));
            is_a_part || typos(name) <= MOST_TYPOS.min(wanted.len() / 3)
        });
        names.sort_by_key(|name| typos(name));
        names.truncate(MOST_SUGGESTIONS);
        names
    }

    fn shown(&self) -> String {
        if self.given.len() > LONGEST_NAME { "that".into() } else { format!("{:?}", self.given) }
    }

    fn remedy(&self) -> String {
        match self.suggestions().as_slice() {
            [] => "`carbon programs` lists them".into(),
            names => format!("did you mean {}?", names.join(" or ")),
        }
    }
}

fn letters(name: &str) -> String {
    name.replace(['-', '_', '.', ' '], "").to_lowercase()
}
