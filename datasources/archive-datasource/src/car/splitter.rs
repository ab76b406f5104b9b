//! Cutting a file's bytes, which come in chunks of any size, into blocks. It does no I/O.

use bytes::{Buf, Bytes};

use super::{Damage, Section, node::kind, section::after_length};

pub(crate) const MAX_BLOCK_BYTES: usize = 256 << 20;

/// The sections of one block, or of its end if the reading began within it.
pub(crate) struct BlockSections {
    pub(crate) parts: Vec<Section>,
    pub(crate) block: Section,
}

pub(crate) struct Splitter {
    /// Where the next section starts.
    offset: u64,
    /// The start of a section that an earlier chunk ended in.
    carried: Vec<u8>,
    chunk: Bytes,
    parts: Vec<Section>,
}

impl Splitter {
    /// A section must start at `offset`.
    pub(crate) fn new(offset: u64) -> Self {
        Self { offset, carried: Vec::new(), chunk: Bytes::new(), parts: Vec::new() }
    }

    /// Call it once [`next_block`](Self::next_block) has given `None`.
    pub(crate) fn push(&mut self, chunk: Bytes) {
        self.chunk = chunk;
    }

    /// `None` if it needs another chunk.
    pub(crate) fn next_block(&mut self) -> Result<Option<BlockSections>, Damage> {
        while let Some(section) = self.next_section()? {
            self.offset = section.place.end;
            let start = self.parts.first().unwrap_or(&section).place.start;
            if self.offset - start > MAX_BLOCK_BYTES as u64 {
                let cause = format!("the block at byte {start} is over the limit of 256 MiB");
                return Err(Damage::new(cause));
            }
            match section.kind() {
                Some(kind::BLOCK) => {
                    let parts = std::mem::take(&mut self.parts);
                    return Ok(Some(BlockSections { parts, block: section }));
                }
                // Checked, since a block's node that is damaged could pass for one of these.
                Some(kind::SUBSET | kind::EPOCH) => drop(section.node()?),
                _ => self.parts.push(section),
            }
        }
        Ok(None)
    }

    /// Says that no chunk is left.
    pub(crate) fn finish(&self) -> Result<(), Damage> {
        if self.carried.is_empty() && self.parts.is_empty() {
            return Ok(());
        }
        let start = self.parts.first().map_or(self.offset, |first| first.place.start);
        Err(Damage::new(format!("it is cut short, or damaged, in the block at byte {start}")))
    }

    fn next_section(&mut self) -> Result<Option<Section>, Damage> {
        if self.carried.is_empty()
            && let Some(section) = Section::first_of(&self.chunk, self.offset)?
        {
            self.chunk.advance(section.size());
            return Ok(Some(section));
        }
        loop {
            let lacking = after_length(&self.carried)?.map_or(1, |it| it.end - self.carried.len());
            if lacking == 0 {
                return Section::first_of(&std::mem::take(&mut self.carried).into(), self.offset);
            }
            if self.chunk.is_empty() {
                return Ok(None);
            }
            self.carried.extend_from_slice(&self.chunk.split_to(lacking.min(self.chunk.len())));
        }
    }
}
