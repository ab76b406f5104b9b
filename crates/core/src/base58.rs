//! Base58 text of any length, as JSON-RPC spells instruction data.

/// The longest text that [`decode`] accepts.
///
/// Decoding takes quadratic time. The runtime caps instruction data at 10 KiB, or 14,000 digits.
pub const MAX_LENGTH: usize = 65_536;

/// The bytes that `text` spells, or `None` if it is not base58 or is longer than [`MAX_LENGTH`].
///
/// ```
/// assert_eq!(carbon_core::base58::decode("15Q"), Some(vec![0, 255]));
/// ```
pub fn decode(text: &str) -> Option<Vec<u8>> {
    (text.len() <= MAX_LENGTH).then(|| base58_turbo::BITCOIN.decode(text).ok())?
}
