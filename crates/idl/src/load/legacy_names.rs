//! The discriminators that a legacy Anchor IDL implies but does not list.

use heck::ToSnakeCase;
use sha2::{Digest, Sha256};

/// Each doubtful place doubles the candidates.
const MAX_DOUBTFUL_PLACES: usize = 4;

pub(super) fn hash(namespace: &str, name: &str) -> Vec<u8> {
    Sha256::digest(format!("{namespace}:{name}"))[..8].to_vec()
}

/// The hash of a struct's name. Anchor's TypeScript copy of an IDL puts its first letter in lower case.
pub(super) fn type_hashes(namespace: &str, name: &str) -> Vec<Vec<u8>> {
    let mut hashes = vec![hash(namespace, name)];
    if let Some(rest) = name.strip_prefix(|first: char| first.is_ascii_lowercase()) {
        hashes.push(hash(namespace, &format!("{}{rest}", name[..1].to_uppercase())));
    }
    hashes
}

/// The hashes of the function names that `camel_case` may stand for, Anchor's own guess first.
///
/// Camel case loses an underscore before a digit and between single letters: `claimFee2` may be
/// `claim_fee2` or `claim_fee_2`, and `setAB` may be `set_a_b`.
pub(super) fn function_hashes(namespace: &str, camel_case: &str) -> Vec<Vec<u8>> {
    let mut spellings = vec![camel_case.to_owned()];
    let letters: Vec<_> = camel_case.char_indices().collect();
    let doubtful = letters.windows(2).rev().filter_map(|pair| {
        let ((_, before), (at, after)) = (pair[0], pair[1]);
        let lost = (before.is_ascii_alphabetic() && after.is_ascii_digit())
            || (before.is_ascii_uppercase() && after.is_ascii_uppercase());
        lost.then_some(at)
    });
    for at in doubtful.take(MAX_DOUBTFUL_PLACES) {
        for mut split in spellings.clone() {
            split.insert(at, '_');
            spellings.push(split);
        }
    }
    let mut hashes = Vec::new();
    for hash in spellings.iter().map(|spelling| hash(namespace, &spelling.to_snake_case())) {
        if !hashes.contains(&hash) {
            hashes.push(hash);
        }
    }
    hashes
}
