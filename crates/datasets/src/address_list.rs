//! Reading a file of wallets or mints: a list, or a CSV in which one column holds addresses.
//!
//! No message quotes the file, since a line that is no address may be a secret key.

use std::{fs::File, io::Read, path::Path};

use solana_pubkey::Pubkey;

const MAX_BYTES: u64 = 256 << 20;
/// A word of this many letters and digits is a mistyped address, and no heading.
const SHORTEST_LOOKALIKE: usize = 26;

/// Why a file gives no list of addresses.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum AddressListError {
    /// It cannot be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is too large.
    #[error("over the limit of 256 MiB for a list of addresses")]
    TooLarge,
    /// It has no address.
    #[error("it holds no address")]
    Empty,
    /// A line lacks its address.
    #[error("line {0}: expected an address, in base58")]
    BadLine(usize),
    /// A line has several, so that either could be meant.
    #[error("line {0} has several addresses; give one to a line, or keep one column of them")]
    Ambiguous(usize),
}

/// One row of the file that is neither blank nor a comment.
struct Line {
    number: usize,
    cells: csv::StringRecord,
}

/// The addresses in `file`, in order.
///
/// Blank lines, lines that start with `#` and titles and headings are passed over. Columns are
/// separated by commas, semicolons or tabs. The text is UTF-8, or UTF-16 with a byte order mark.
///
/// # Errors
///
/// Names the first line that has no address, or that leaves in doubt which is meant.
pub fn read_addresses(file: impl AsRef<Path>) -> Result<Vec<Pubkey>, AddressListError> {
    let mut bytes = Vec::new();
    File::open(file)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(AddressListError::TooLarge);
    }
    parse(&encoding_rs::UTF_8.decode(&bytes).0)
}

fn parse(text: &str) -> Result<Vec<Pubkey>, AddressListError> {
    let mut plain = String::with_capacity(text.len());
    for line in text.replace("\r\n", "\n").split(['\n', '\r']) {
        // Only the addresses matter, so it does no harm to cut a label at another separator.
        if !line.trim_start().starts_with('#') && !line.starts_with("sep=") {
            plain += &line.replace([';', '\t'], ",");
        }
        plain.push('\n');
    }
    let mut lines = lines(&plain).peekable();
    let preamble = Vec::from_iter(std::iter::from_fn(|| lines.next_if(Line::has_only_words)));
    check_preamble(&preamble)?;
    let addresses = lines.map(|line| line.address()).collect::<Result<Vec<_>, _>>()?;
    if addresses.is_empty() { Err(AddressListError::Empty) } else { Ok(addresses) }
}

/// The last line before the addresses is their headings. Any above it must be titles, which fill fewer
/// cells. If not, the headings came sooner, and a row lacks its address.
fn check_preamble(preamble: &[Line]) -> Result<(), AddressListError> {
    let Some(headings) = preamble.last() else { return Ok(()) };
    match preamble
        .array_windows()
        .find(|[above, _]| above.filled_cells() >= headings.filled_cells())
    {
        Some([_, row]) => Err(AddressListError::BadLine(row.number)),
        None => Ok(()),
    }
}

fn lines(text: &str) -> impl Iterator<Item = Line> {
    let mut format = csv::ReaderBuilder::new();
    format.has_headers(false).flexible(true);
    // Text in memory, in rows of any length, cannot fail to be read.
    let records = format.from_reader(text.as_bytes()).into_records().flatten();
    let lines = records.map(|cells| {
        // The reader's position is before any blank lines that it passed over.
        let position = cells.position().cloned().unwrap_or_else(csv::Position::new);
        let rest = text.bytes().skip(position.byte() as usize);
        let blank_lines = rest.take_while(|&byte| byte == b'\n').count();
        Line { number: position.line() as usize + blank_lines, cells }
    });
    lines.filter(|line| line.words().next().is_some())
}

impl Line {
    /// Its runs of letters and digits.
    fn words(&self) -> impl Iterator<Item = &str> {
        self.cells
            .iter()
            .flat_map(|cell| cell.split(|it: char| !it.is_alphanumeric()))
            .filter(|it| !it.is_empty())
    }

    fn filled_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    fn has_only_words(&self) -> bool {
        self.words().all(|word| word.len() < SHORTEST_LOOKALIKE)
    }

    /// Its one address, which a label or a link may repeat.
    fn address(&self) -> Result<Pubkey, AddressListError> {
        let mut addresses = self.words().filter_map(|word| word.parse::<Pubkey>().ok());
        let address = addresses.next().ok_or(AddressListError::BadLine(self.number))?;
        if addresses.any(|other| other != address) {
            return Err(AddressListError::Ambiguous(self.number));
        }
        Ok(address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const A: &str = "TokenkegQfeZyiNwAJbNbGKPFXCWuBvf9Ss623VQ5DA";
    const B: &str = "whirLbMiicVdio4qvUfM5KAg6Ct8VwpYzGff3uctyCc";

    /// In both texts, `@a` and `@b` stand for addresses.
    #[track_caller]
    fn check(file: &str, expected: &str) {
        let spelt = |text: &str| text.replace("@a", A).replace("@b", B);
        let found = match parse(&spelt(file)) {
            Ok(addresses) => Vec::from_iter(addresses.iter().map(ToString::to_string)).join(" "),
            Err(error) => error.to_string(),
        };
        assert!(found.starts_with(&spelt(expected)), "{found}");
    }

    #[test]
    fn a_list_may_have_comments_blank_lines_and_any_line_ends() {
        check("# ours, \"all\n\n  @a  \r\n\r\n@b # cold\r", "@a @b");
        check("@a\r@b", "@a @b");
        check("\u{200b}@a\u{a0}\n\"@b\",\n", "@a @b");
    }

    #[test]
    fn a_csv_may_have_headings_labels_and_any_separator() {
        check("name,wallet\n\"Smith, \"\"Al\"\"\nand sons\",@a\nBo,@b\n,\n", "@a @b");
        check("Wallets,\nas of May,\n\nname,wallet\nAl,@a", "@a");
        check("sep=;\nwallet;share\n@a;1,5\n@b;2", "@a @b");
        check("1\t@a\thttps://example.com/@a\n2\t@b\t", "@a @b");
    }

    #[test]
    fn a_bad_line_is_refused_by_its_number_even_the_first() {
        check("@a\n\n# note\n\nnonsense\n@b", "line 5: expected an address");
        check("@a0\n@b", "line 1: expected an address");
        check("name,wallet\n\"two\nlines\",@a\nBo,\n", "line 4: expected an address");
        check("name,wallet\nAl,typo\nBo,@b", "line 2: expected an address");
        check("wallet\n", "it holds no address");
    }

    #[test]
    fn a_line_with_two_addresses_is_refused() {
        check("wallet,mint\n@a,@b", "line 2 has several addresses");
        check("\"@a\n@b\n", "line 1 has several addresses");
    }
}
