//! Gathering a stretch's blocks into batches. It does no I/O.

use std::{collections::BTreeMap, sync::Arc};

use carbon_core::{
    block::{BlockId, Lineage},
    checkpoint::Checkpoint,
    pipeline::SharedBlock,
};
use carbon_table::{
    Batch, Row, Slots, TableRows,
    coverage::{Branch, Extent, Proof, SlotTime},
};

use crate::wanted::WantedDataset;

/// One block's rows, and its place on the chain.
pub(crate) struct Extracted {
    slot: u64,
    time: Option<u64>,
    lineage: Option<Lineage>,
    /// The newest final block, as of this one.
    root: Option<BlockId>,
    /// For each dataset, its rows, each after the position of its table.
    rows: Vec<Vec<(usize, Row)>>,
}

/// The blocks that have been read and not yet committed.
pub(crate) struct Pending {
    datasets: Vec<WantedDataset>,
    /// What all the stretch's batches have in common.
    template: Extent,
    /// The first slot of the next batch. With none, that is the slot of its first block.
    next_slot: Option<u64>,
    /// The first slot that no batch has called final.
    first_open_slot: Option<u64>,
    /// The blocks from that slot on, committed or not.
    open_blocks: Vec<BlockId>,
    root: Option<BlockId>,
    blocks: Vec<Extracted>,
    row_count: usize,
}

impl Extracted {
    pub(crate) fn new(block: SharedBlock, rows: Vec<Vec<(usize, Row)>>) -> Self {
        let of_a_transaction = block.transactions.first().and_then(|it| it.metadata().block_time);
        let time = block.details.and_then(|details| details.block_time).or(of_a_transaction);
        Self {
            slot: block.slot,
            // Nodes give 0 for a time that they do not know.
            time: time.and_then(|time| u64::try_from(time).ok()).filter(|&time| time > 0),
            lineage: block.lineage,
            root: block.checkpoint.and_then(|checkpoint| checkpoint.root()),
            rows,
        }
    }

    pub(crate) fn is_final(&self) -> bool {
        self.lineage.is_none_or(|lineage| self.root == Some(lineage.id))
    }

    fn id(&self) -> BlockId {
        self.lineage.map_or(BlockId { slot: self.slot, hash: Default::default() }, |it| it.id)
    }
}

impl Pending {
    pub(crate) fn new(
        datasets: Vec<WantedDataset>,
        template: Extent,
        first_slot: Option<u64>,
    ) -> Self {
        Self {
            datasets,
            template,
            next_slot: first_slot,
            first_open_slot: first_slot,
            open_blocks: Vec::new(),
            root: None,
            blocks: Vec::new(),
            row_count: 0,
        }
    }

    pub(crate) fn row_count(&self) -> usize {
        self.row_count
    }

    pub(crate) fn add(&mut self, block: Extracted) {
        let next_slot = self.next_slot.get_or_insert(block.slot);
        // Files may go on with the slot that the last batch ended with.
        *next_slot = block.slot.min(*next_slot);
        self.first_open_slot.get_or_insert(block.slot);
        self.open_blocks.extend(block.lineage.map(|lineage| lineage.id));
        self.root = block.root;
        self.row_count += block.rows.iter().map(Vec::len).sum::<usize>();
        self.blocks.push(block);
    }

    /// The batch of the blocks so far, if there are any.
    pub(crate) fn take(&mut self) -> Option<Batch> {
        let blocks = std::mem::take(&mut self.blocks);
        self.row_count = 0;
        let slots = Slots::new(self.next_slot?, blocks.iter().map(|block| block.slot).max()?)?;
        let mut extent = self.extent(slots);
        extent.blocks = blocks.iter().map(Extracted::id).collect();
        extent.parent = blocks.first().and_then(|it| it.lineage).map(|lineage| lineage.parent);
        let time_of = |it: &Extracted| Some(SlotTime { slot: it.slot, time: it.time? });
        extent.times = blocks.iter().filter_map(time_of).collect();
        extent.finalized = self.root.and_then(|root| self.finalize_up_to(root.slot));
        Some(Batch::new(extent, self.by_table(blocks)))
    }

    /// The batch which says that the stretch's last slots were skipped. There is none if its last block
    /// may yet lose a fork, or filled its last slot. Every block must have been taken.
    pub(crate) fn take_skipped_end(&mut self) -> Option<Batch> {
        let last_slot = self.template.slots.last;
        let slots =
            Slots::new(self.next_slot?, last_slot).filter(|_| self.open_blocks.is_empty())?;
        let mut extent = self.extent(slots);
        extent.finalized = self.finalize_up_to(last_slot);
        Some(Batch::new(extent, Vec::new()))
    }

    /// Goes back to the tip of `checkpoint`. Every block must have been taken.
    pub(crate) fn undo(&mut self, checkpoint: &Checkpoint) {
        let last_kept_slot = checkpoint.tip().map(|tip| tip.slot);
        self.open_blocks.retain(|block| Some(block.slot) <= last_kept_slot);
        let after_the_kept = self.open_blocks.last().map(|block| block.slot + 1);
        self.next_slot = after_the_kept.or(self.first_open_slot);
    }

    fn extent(&mut self, slots: Slots) -> Extent {
        self.next_slot = Some(slots.last.saturating_add(1));
        let mut extent = self.template.clone();
        extent.slots = slots;
        extent
    }

    fn finalize_up_to(&mut self, slot: u64) -> Option<Branch> {
        let slots = Slots::new(self.first_open_slot?, slot)?;
        self.first_open_slot = Some(slot.saturating_add(1));
        let count = self.open_blocks.partition_point(|block| block.slot <= slot);
        let blocks = self.open_blocks.drain(..count).collect();
        (self.template.proof == Proof::Proven).then_some(Branch { slots, blocks })
    }

    fn by_table(&self, blocks: Vec<Extracted>) -> Vec<TableRows> {
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        for block in blocks {
            for (dataset, rows) in block.rows.into_iter().enumerate() {
                for (table, row) in rows {
                    tables.entry((dataset, table)).or_default().push(row);
                }
            }
        }
        let name = |((dataset, table), rows): ((usize, usize), _)| {
            let dataset = &self.datasets[dataset];
            TableRows::new(&dataset.id.name, Arc::clone(&dataset.tables[table]), rows)
        };
        tables.into_iter().map(name).collect()
    }
}
