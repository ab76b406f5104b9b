//! Giving a file, which is fetched by async code, to a parser that blocks.

use std::io::{self, Cursor, Read};

use carbon_source::{
    SourceError,
    files::{ByteProgress, LargeFile},
};
use tokio::{sync::mpsc, task::spawn_blocking};

const PIECES_AHEAD: usize = 4;

pub(crate) struct Pipe {
    pieces: mpsc::Receiver<Vec<u8>>,
    piece: Cursor<Vec<u8>>,
}

/// Runs `parse` on a thread of its own. Dropping the future ends its input, and so stops it.
pub(crate) async fn parse_with<T: Send + 'static>(
    file: &LargeFile,
    progress: &ByteProgress,
    parse: impl FnOnce(Pipe) -> io::Result<T> + Send + 'static,
) -> Result<T, SourceError> {
    let (sender, pieces) = mpsc::channel(PIECES_AHEAD);
    let parsing = spawn_blocking(move || parse(Pipe { pieces, piece: Cursor::default() }));
    let mut reader = file.reader(0..file.size());
    loop {
        let mut piece = Vec::new();
        if !reader.append_to(&mut piece).await? {
            break;
        }
        progress.set_left(progress.left().saturating_sub(piece.len() as u64));
        if sender.send(piece).await.is_err() {
            // The parser has what it needs, or has failed.
            break;
        }
    }
    drop(sender);
    let parsed = parsing.await.map_err(io::Error::other).flatten();
    // The cause may quote the file's own bytes.
    parsed.map_err(|error| {
        SourceError::new(error.to_string().replace(char::is_control, " ")).context(file)
    })
}

impl Read for Pipe {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.piece.position() == self.piece.get_ref().len() as u64 {
            self.piece = Cursor::new(self.pieces.blocking_recv().unwrap_or_default());
        }
        self.piece.read(out)
    }
}
