//! Attributing a transaction's log lines to the invocations that wrote them.
//!
//! Only whole lines that the runtime writes move the cursor. Text that a program chooses always
//! sits behind a `Program log: ` or `Program data: ` prefix, so it cannot pose as one.

use smallvec::SmallVec;
use solana_pubkey::Pubkey;

use crate::{trace::CallPath, transaction::TransactionMetadata};

const TRUNCATION_MARKER: &str = "Log truncated";

/// The programs that check signatures. They run without writing a single line.
pub const PRECOMPILES: [Pubkey; 3] = [
    Pubkey::from_str_const("Ed25519SigVerify111111111111111111111111111"),
    Pubkey::from_str_const("KeccakSecp256k11111111111111111111111111111"),
    Pubkey::from_str_const("Secp256r1SigVerify1111111111111111111111111"),
];

/// Walks a transaction's logs, allocating nothing per line.
///
/// After each [`Entry`], [`path`](Self::path) and [`program`](Self::program) name the invocation
/// that it belongs to.
#[derive(Debug)]
pub struct LogCursor<'a> {
    transaction: &'a TransactionMetadata,
    lines: std::slice::Iter<'a, String>,
    path: CallPath,
    open: SmallVec<[Invocation<'a>; 6]>,
    next_top_level: usize,
    lost: bool,
}

/// A line that matters to decoders.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// An invocation began.
    Invoke,
    /// The space-separated base64 fields of a `Program data:` line.
    Data(&'a str),
    /// The text of a `Program log:` line. Early Anchor programs put base64 events here.
    Text(&'a str),
}

#[derive(Debug)]
struct Invocation<'a> {
    program: &'a str,
    calls_made: u32,
}

impl<'a> LogCursor<'a> {
    /// A cursor before the first line.
    pub fn new(transaction: &'a TransactionMetadata) -> Self {
        Self {
            transaction,
            lines: transaction.meta.log_messages.as_deref().unwrap_or_default().iter(),
            path: CallPath::default(),
            open: SmallVec::new(),
            next_top_level: 0,
            lost: false,
        }
    }

    /// The innermost open invocation. Empty between top-level instructions.
    pub fn path(&self) -> &CallPath {
        &self.path
    }

    /// The program of the innermost open invocation.
    pub fn program(&self) -> Option<Pubkey> {
        self.open.last()?.program.parse().ok()
    }

    /// Whether the cursor stopped early, at `Log truncated` or at lines that do not nest.
    ///
    /// Lines after the marker have unmarked holes between them, so none is attributed. The
    /// invocations on [`path`](Self::path), and all that came later, may have lost events.
    pub fn is_cut_short(&self) -> bool {
        self.lost
    }

    /// Follows one line, and returns it if it is an entry.
    fn step(&mut self, line: &'a str) -> Option<Entry<'a>> {
        self.lost = line == TRUNCATION_MARKER;
        let (subject, rest) = line.strip_prefix("Program ")?.split_once(' ')?;
        match subject {
            "log:" => (!self.open.is_empty()).then_some(Entry::Text(rest)),
            "data:" => (!self.open.is_empty()).then_some(Entry::Data(rest)),
            _ if subject.ends_with(':') => None,
            program if rest == "success" || rest.starts_with("failed: ") => {
                self.close(program);
                None
            }
            program => {
                let height = rest.strip_prefix("invoke [")?.strip_suffix(']')?.parse().ok()?;
                self.invoke(program, height)
            }
        }
    }

    fn invoke(&mut self, program: &'a str, height: usize) -> Option<Entry<'a>> {
        if height == 0 || height > self.open.len() + 1 {
            self.lost = true;
            return None;
        }
        self.open.truncate(height - 1);
        self.path.truncate(height - 1);
        let position = match self.open.last_mut() {
            Some(caller) => {
                caller.calls_made += 1;
                caller.calls_made - 1
            }
            None => self.top_level_position(program),
        };
        self.path.push(position);
        self.open.push(Invocation { program, calls_made: 0 });
        Some(Entry::Invoke)
    }

    fn close(&mut self, program: &str) {
        if self.open.last().is_some_and(|open| open.program == program) {
            self.open.pop();
            self.path.truncate(self.open.len());
        } else {
            self.lost = true;
        }
    }

    /// The next top-level instruction of `program`, passing over those that logged nothing.
    fn top_level_position(&mut self, program: &str) -> u32 {
        let logged = program.parse::<Pubkey>().ok();
        let instructions = self.transaction.message.instructions().iter();
        let ahead = instructions
            .skip(self.next_top_level)
            .map(|instruction| self.transaction.account_key(instruction.program_id_index));
        let silent = ahead.clone().position(|key| key == logged.as_ref()).unwrap_or_else(|| {
            ahead.take_while(|key| key.is_some_and(|key| PRECOMPILES.contains(key))).count()
        });
        self.next_top_level += silent + 1;
        (self.next_top_level - 1) as u32
    }
}

impl<'a> Iterator for LogCursor<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        while !self.lost {
            let line = self.lines.next()?;
            if let Some(entry) = self.step(line) {
                return Some(entry);
            }
        }
        None
    }
}

impl Entry<'_> {
    /// Calls `each` with every base64 payload of this entry, decoded into `buffer`.
    pub fn for_each_payload(self, buffer: &mut Vec<u8>, mut each: impl FnMut(&[u8])) {
        let fields = match self {
            Self::Data(fields) => fields,
            Self::Text(text) if !text.contains(' ') => text,
            _ => return,
        };
        for field in fields.split_ascii_whitespace() {
            buffer.clear();
            if base64_simd::STANDARD.decode_append(field, buffer).is_ok() {
                each(buffer);
            }
        }
    }
}

pub(crate) fn is_truncated(transaction: &TransactionMetadata) -> bool {
    transaction.meta.log_messages.iter().flatten().any(|line| line == TRUNCATION_MARKER)
}
