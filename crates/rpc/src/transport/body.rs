//! Where a reply waits to be read: in memory, or in a temporary file if it may be huge.

use std::{
    io::{self, BufRead, BufReader, Read, Seek, Write},
    sync::{Arc, Mutex, PoisonError},
};

use tempfile::SpooledTempFile;

const MAX_KEPT: usize = 16;
const MAX_KEPT_BYTES: usize = 32 << 20;
const GROWTH_BYTES: usize = 256 << 10;

pub(crate) trait Body: Write + Send + 'static {
    /// All that was written.
    fn contents(&mut self) -> io::Result<impl BufRead>;
    /// Writes all of `source`, and says how many bytes that was.
    fn fill_from(&mut self, source: impl Read) -> io::Result<u64>;
}

/// Buffers that are used again. A new one costs a page fault for every 4 KiB of a block.
#[derive(Debug, Clone, Default)]
pub(crate) struct Buffers(Arc<Mutex<Vec<Vec<u8>>>>);

/// It goes back when it is dropped.
pub(crate) struct Buffer {
    /// What lies past `length` is kept, since new room must be zeroed before it is read into.
    room: Vec<u8>,
    length: usize,
    home: Buffers,
}

impl Buffers {
    pub(super) fn take(&self) -> Buffer {
        let room = self.0.lock().unwrap_or_else(PoisonError::into_inner).pop();
        Buffer { room: room.unwrap_or_default(), length: 0, home: self.clone() }
    }
}

impl Buffer {
    pub(super) fn bytes(&self) -> &[u8] {
        &self.room[..self.length]
    }
}

impl Body for Buffer {
    fn contents(&mut self) -> io::Result<impl BufRead> {
        Ok(self.bytes())
    }

    fn fill_from(&mut self, mut source: impl Read) -> io::Result<u64> {
        let start = self.length;
        loop {
            if self.length == self.room.len() {
                self.room.resize(self.length + GROWTH_BYTES, 0);
            }
            match source.read(&mut self.room[self.length..])? {
                0 => return Ok((self.length - start) as u64),
                read => self.length += read,
            }
        }
    }
}

impl Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room.truncate(self.length);
        self.room.extend_from_slice(bytes);
        self.length = self.room.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let mut kept = self.home.0.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() < MAX_KEPT && self.room.capacity() <= MAX_KEPT_BYTES {
            kept.push(std::mem::take(&mut self.room));
        }
    }
}

impl Body for SpooledTempFile {
    fn contents(&mut self) -> io::Result<impl BufRead> {
        self.rewind()?;
        Ok(BufReader::new(self))
    }

    fn fill_from(&mut self, mut source: impl Read) -> io::Result<u64> {
        io::copy(&mut source, self)
    }
}
