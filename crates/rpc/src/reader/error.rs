//! Saying where in the JSON something is wrong.

use serde::Deserialize;

/// Why a result could not be read, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {cause}")]
pub struct ReadError {
    line: usize,
    column: usize,
    cause: String,
    cut_short: bool,
}

impl ReadError {
    /// Whether the JSON ended before the result did.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }

    /// The same error, for JSON that started after this many whole lines of a larger text.
    #[must_use]
    pub fn after_lines(self, lines: usize) -> Self {
        Self { line: self.line + lines, ..self }
    }
}

impl From<serde_json::Error> for ReadError {
    fn from(error: serde_json::Error) -> Self {
        let (line, column, cut_short) = (error.line(), error.column(), error.is_eof());
        let text = error.to_string();
        let cause = match text.rsplit_once(" at line ") {
            _ if cut_short => "the JSON is cut short",
            Some((cause, _)) => cause,
            None => &text,
        };
        // Serde quotes the value at fault, which may be megabytes long.
        Self { line, column, cause: cause.chars().take(300).collect(), cut_short }
    }
}

/// An error within a slice of the buffer.
pub(super) struct Fault<'a> {
    slice: &'a [u8],
    within: Box<ReadError>,
}

impl<'a> Fault<'a> {
    pub(super) fn new(slice: &'a [u8], cause: impl Into<String>) -> Self {
        let within = ReadError { line: 1, column: 1, cause: cause.into(), cut_short: false };
        Self { slice, within: within.into() }
    }

    /// Counts the position from the start of `json`, of which the slice is a part.
    pub(super) fn locate(self, json: &[u8]) -> ReadError {
        let before = &json[..self.slice.as_ptr().addr() - json.as_ptr().addr()];
        let mut error = *self.within;
        if error.line <= 1 {
            error.column += before.iter().rev().take_while(|&&byte| byte != b'\n').count();
        }
        error.after_lines(before.iter().filter(|&&byte| byte == b'\n').count())
    }
}

/// Reads a part that the outline left as text.
pub(super) fn parse<'a, T: Deserialize<'a>>(slice: &'a [u8]) -> Result<T, Fault<'a>> {
    // One check of the whole is much faster than the parser's check of each string.
    serde_json::from_str(utf8(slice)?)
        .map_err(|error| Fault { slice, within: Box::new(error.into()) })
}

pub(super) fn utf8(slice: &[u8]) -> Result<&str, Fault<'_>> {
    simdutf8::basic::from_utf8(slice).map_err(|_| Fault::new(slice, "this is not UTF-8"))
}
