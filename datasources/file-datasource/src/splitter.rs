//! Taking results one by one from a text of any length, in bounded memory.

use std::io::Read;

use carbon_rpc::reader::Reply;

use crate::error::Cause;

/// The most text that one block or transaction may take, once decompressed. Real blocks take a
/// few MiB. A file of many results has no limit of its own.
pub const MAX_RESULT_BYTES: usize = 256 << 20;

/// Enough to hold most blocks whole, so that they are parsed once.
pub(crate) const READ_AHEAD: usize = 16 << 20;

/// One result, and where it was.
pub(crate) struct Piece<'a> {
    pub(crate) reply: Reply<'a>,
    /// Its text, without the blank lines before it.
    pub(crate) text: &'a [u8],
    pub(crate) lines_before: usize,
    /// Whether it is known to be all that the file holds.
    pub(crate) alone: bool,
}

/// Calls `each` with every result in `text`, until it returns `false`. `buffer` starts empty.
pub(crate) fn split(
    mut text: impl Read,
    buffer: &mut Vec<u8>,
    mut each: impl FnMut(Piece) -> Result<bool, Cause>,
) -> Result<(), Cause> {
    let (mut start, mut lines_before, mut first) = (0, 0, true);
    loop {
        buffer.drain(..start);
        start = 0;
        if buffer.len() > MAX_RESULT_BYTES {
            return Err(Cause::TooLarge { line: lines_before + 1 });
        }
        let wanted = READ_AHEAD.max(buffer.len()).min(MAX_RESULT_BYTES + 1 - buffer.len());
        let ended = text.by_ref().take(wanted as u64).read_to_end(buffer)? < wanted;

        while !buffer[start..].trim_ascii_start().is_empty() {
            let rest = &buffer[start..];
            let (reply, length) = match Reply::parse_first(rest) {
                Ok(parsed) => parsed,
                Err(error) if error.is_cut_short() && !ended => break,
                Err(error) => return Err(error.after_lines(lines_before).into()),
            };
            let blank = &rest[..rest.len() - rest.trim_ascii_start().len()];
            let text =
                &rest[blank.iter().rposition(|&b| b == b'\n').map_or(0, |at| at + 1)..length];
            lines_before += newlines(blank);
            let alone = first && ended && rest[length..].trim_ascii_start().is_empty();
            if !each(Piece { reply, text, lines_before, alone })? || alone {
                return Ok(());
            }
            lines_before += newlines(text);
            (start, first) = (start + length, false);
        }
        if ended {
            return if first { Err(Cause::Empty) } else { Ok(()) };
        }
    }
}

fn newlines(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte == b'\n').count()
}
