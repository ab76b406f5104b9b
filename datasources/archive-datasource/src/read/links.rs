//! Following links among one block's sections.

use std::{borrow::Cow, collections::HashMap};

use crate::car::{
    Damage, Digest, Section,
    node::{EntryNode, Frame, Node, TransactionNode},
};

/// Each section can be taken once, so that no links make a block larger than its bytes.
pub(super) struct Links<'a>(HashMap<&'a Digest, &'a Section>);

impl<'a> Links<'a> {
    pub(super) fn new(sections: &'a [Section]) -> Self {
        Self(sections.iter().map(|section| (&section.digest, section)).collect())
    }

    pub(super) fn has(&self, link: &Digest) -> bool {
        self.0.contains_key(link)
    }

    pub(super) fn entry(&mut self, link: &Digest) -> Result<EntryNode<'a>, Damage> {
        if let Node::Entry(entry) = self.take(link)? { Ok(entry) } else { Err(wrong_kind()) }
    }

    pub(super) fn transaction(&mut self, link: &Digest) -> Result<TransactionNode<'a>, Damage> {
        if let Node::Transaction(node) = self.take(link)? { Ok(node) } else { Err(wrong_kind()) }
    }

    pub(super) fn rewards(&mut self, link: &Digest) -> Result<Frame<'a>, Damage> {
        if let Node::Rewards(frame) = self.take(link)? { Ok(frame) } else { Err(wrong_kind()) }
    }

    /// The bytes of which `first` is the first part.
    pub(super) fn join(&mut self, first: Frame<'a>) -> Result<Cow<'a, [u8]>, Damage> {
        let total = first.total.unwrap_or(1).max(1);
        if first.next.is_empty() && total == 1 {
            return Ok(first.data.into());
        }
        let mut unread = first.next.clone();
        let mut parts = vec![first];
        while let Some(link) = unread.pop() {
            let Node::Frame(part) = self.take(link)? else { return Err(wrong_kind()) };
            unread.extend(&part.next);
            parts.push(part);
        }
        parts.sort_by_key(|part| part.index);
        if !parts.iter().map(|part| part.index.unwrap_or(0)).eq(0..total) {
            return Err(Damage::new(format!("its {total} frames are not all there")));
        }
        Ok(parts.iter().flat_map(|part| part.data).copied().collect())
    }

    fn take(&mut self, link: &Digest) -> Result<Node<'a>, Damage> {
        let lacking = || Damage::new("a section that it links to is missing, or has a damaged CID");
        self.0.remove(link).ok_or_else(lacking)?.node()
    }
}

pub(super) fn wrong_kind() -> Damage {
    Damage::new("a link leads to a section of the wrong kind")
}
