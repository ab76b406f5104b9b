//! What is wanted, less what is held. It does no I/O.

use std::collections::BTreeSet;

use carbon_core::block::BlockId;
use carbon_table::{
    Coverage, Slots,
    coverage::{CursorRange, Part, Proof, Span, Version},
};

/// What a run wants.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) parts: Vec<Part>,
    pub(crate) slots: Slots,
    /// Whether slots that are held on a source's word are to be read again, and proven.
    pub(crate) wants_proof: bool,
    pub(crate) is_reindex: bool,
}

/// Consecutive slots to read for the same rows.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Stretch {
    pub(crate) slots: Slots,
    /// With none, its blocks only settle those that other runs left unfinished.
    pub(crate) parts: Vec<Part>,
    /// Whether some of that is held in part or in another way. The tip does not wait for these.
    is_repair: bool,
}

impl Request {
    /// The work, in the order of its slots.
    pub(crate) fn stretches(&self, held: &Coverage) -> Vec<Stretch> {
        let mut stretches = Vec::<Stretch>::new();
        for next in self.uniform_ranges(held).into_iter().map(|slots| self.stretch(held, slots)) {
            match stretches.last_mut() {
                _ if next.parts.is_empty() => {}
                Some(last) if last.goes_on_as(&next) => last.slots = last.slots.hull(next.slots),
                _ => stretches.push(next),
            }
        }
        stretches
    }

    /// The wanted slots, cut wherever a final span of a wanted dataset starts or ends.
    fn uniform_ranges(&self, held: &Coverage) -> Vec<Slots> {
        let spans = self.parts.iter().flat_map(|part| final_spans(held, part));
        let cuts = spans.flat_map(|span| [span.slots.first, span.slots.last.saturating_add(1)]);
        let mut ranges = Vec::new();
        let mut rest = self.slots;
        for cut in BTreeSet::from_iter(cuts).into_iter().filter(|&cut| self.slots.contains(cut)) {
            ranges.extend(rest.before(cut));
            rest.first = cut;
        }
        ranges.push(rest);
        ranges
    }

    fn stretch(&self, held: &Coverage, slots: Slots) -> Stretch {
        let mut stretch = Stretch::new(slots, Vec::new());
        for part in &self.parts {
            match final_spans(held, part).find(|span| span.slots.contains(slots.first)) {
                None => stretch.parts.push(part.clone()),
                Some(span) if self.may_keep(span, part) && held.holds(span, part) => {}
                Some(span) => {
                    stretch.parts.push(self.to_mend(held, span, part));
                    stretch.is_repair |= span.proof != Proof::Unlinked;
                }
            }
        }
        stretch
    }

    /// Whether the rows of `span` are good enough, whoever's they are.
    fn may_keep(&self, span: &Span, part: &Part) -> bool {
        let lacks_proof = self.wants_proof && span.proof == Proof::Trusted;
        span.holds(&part.scope) && !lacks_proof && !self.is_reindex
    }

    /// What to read in the slots of `span`, which falls short of `wanted`.
    fn to_mend(&self, held: &Coverage, span: &Span, wanted: &Part) -> Part {
        let mut part = wanted.clone();
        if span.proof == Proof::Pruned {
            return part;
        }
        // Whatever the slots had, they must have afterwards too.
        let held_selections = held.selections_of(span);
        part.scope = wanted.scope.union(&span.scope);
        part.selections = wanted.selections.union(&held_selections);
        if self.may_keep(span, wanted) && span.version == Version::Known(wanted.id.version.clone())
        {
            part.added = wanted.selections.beyond(&held_selections);
        }
        part
    }
}

impl Stretch {
    pub(crate) fn new(slots: Slots, parts: Vec<Part>) -> Self {
        Self { slots, parts, is_repair: false }
    }

    /// Whether it follows the tip for ever.
    pub(crate) fn is_endless(&self) -> bool {
        self.slots.last == u64::MAX
    }

    pub(crate) fn reads(&self, dataset: &str) -> bool {
        self.parts.iter().any(|part| part.id.name == dataset)
    }

    /// Whether reading it would read all that `other` does.
    pub(crate) fn includes(&self, other: &Self) -> bool {
        let is_read = |theirs: &Part| {
            self.parts.iter().any(|ours| {
                ours.id == theirs.id
                    && ours.scope.covers(&theirs.scope)
                    && ours.selections.covers(&theirs.selections)
            })
        };
        self.slots.hull(other.slots) == self.slots && other.parts.iter().all(is_read)
    }

    /// The final block that its first must build on, if that is known.
    pub(crate) fn parent(&self, held: &Coverage) -> Option<BlockId> {
        let mut spans = self.parts.iter().flat_map(|part| final_spans(held, part));
        spans.find(|span| span.slots.meets(self.slots))?.ends.last()
    }

    /// The name of the range that it extends or lies in.
    pub(crate) fn cursor(&self, held: &Coverage, proof: Proof) -> Option<String> {
        let touches = |range: &&CursorRange| {
            let is_alike = range.is_trusted == (proof == Proof::Trusted);
            range.slots.contains(self.slots.first) || (is_alike && range.slots.meets(self.slots))
        };
        let ranges = held.cursors();
        let is_own = |range: &&CursorRange| range.datasets.iter().any(|name| self.reads(name));
        ranges.iter().filter(touches).max_by_key(is_own).map(|range| range.name.clone())
    }

    fn goes_on_as(&self, next: &Self) -> bool {
        self.slots.meets(next.slots) && self.parts == next.parts && self.is_repair == next.is_repair
    }
}

/// Where a run that names no first slot starts: where the unbroken range starts that has come
/// furthest. Ranges of its own datasets come before others', and only those of `cursor` count.
pub(crate) fn first_slot(
    held: &Coverage,
    parts: &[Part],
    cursor: Option<&str>,
    last_slot: u64,
) -> Option<u64> {
    let mut ranges = held.cursors();
    ranges.retain(|it| it.slots.first <= last_slot && cursor.is_none_or(|name| it.name == name));
    let is_own = |range: &CursorRange| parts.iter().any(|it| range.datasets.contains(&it.id.name));
    if ranges.iter().any(is_own) {
        ranges.retain(is_own);
    }
    let mut unbroken = ranges.iter().max_by_key(|range| range.slots.last)?.slots;
    for range in ranges.iter().rev() {
        if range.slots.meets(unbroken) || range.slots.overlaps(unbroken) {
            unbroken = unbroken.hull(range.slots);
        }
    }
    Some(unbroken.first)
}

/// The stretches that settle the blocks which were left unfinished up to `finalized_slot`, and which
/// no stretch of `work` passes.
pub(crate) fn settling(held: &Coverage, work: &[Stretch], finalized_slot: u64) -> Vec<Stretch> {
    let spans = held.datasets().flat_map(|dataset| held.spans(dataset));
    let unfinished = spans.filter(|span| !span.is_final && span.slots.last <= finalized_slot);
    let mut ranges = Vec::from_iter(unfinished.map(|span| span.slots));
    ranges.sort_unstable();
    ranges.dedup_by(|later, earlier| {
        let joins = earlier.meets(*later) || earlier.overlaps(*later);
        if joins {
            *earlier = earlier.hull(*later);
        }
        joins
    });
    let left = ranges.into_iter().flat_map(|it| it.without(work.iter().map(|work| work.slots)));
    left.map(|slots| Stretch::new(slots, Vec::new())).collect()
}

/// The least range with all the rows that another version of `part` read, and that `work` leaves.
pub(crate) fn read_otherwise(held: &Coverage, part: &Part, work: &[Stretch]) -> Option<Slots> {
    let differs = |span: &&Span| match &span.version {
        Version::Known(version) => *version != part.id.version,
        Version::Unknown => false,
        _ => true,
    };
    let reread = work.iter().filter(|it| it.reads(&part.id.name)).map(|it| it.slots);
    let spans =
        final_spans(held, part).filter(|span| span.proof != Proof::Unlinked).filter(differs);
    spans.flat_map(|span| span.slots.without(reread.clone())).reduce(Slots::hull)
}

fn final_spans<'a>(held: &'a Coverage, part: &Part) -> impl Iterator<Item = &'a Span> + use<'a> {
    held.spans(&part.id.name).iter().filter(|span| span.is_final)
}

#[cfg(test)]
mod tests {
    use carbon_table::DatasetId;

    use super::*;

    fn part(word: &str) -> Part {
        let mut part = Part::new(DatasetId::new(&word[..1], "1"));
        part.scope.includes_failed = word.contains('!');
        part
    }

    /// Each word is a dataset, a mark, and its slots. The marks are `!` with failed transactions, `?`
    /// not final, `t` trusted, `u` unlinked, `p` pruned and `d` with a dropped table.
    fn coverage(words: &str) -> Coverage {
        let mut coverage = Coverage::default();
        for word in words.split_whitespace() {
            let (dataset, slots) = word.split_once(':').unwrap();
            let (first, last) = slots.split_once('-').unwrap();
            let proof = match &dataset[1..] {
                "t" => Proof::Trusted,
                "u" => Proof::Unlinked,
                "p" => Proof::Pruned,
                _ => Proof::Proven,
            };
            let slots = Slots::new(first.parse().unwrap(), last.parse().unwrap()).unwrap();
            let mut span = Span::new(slots, proof);
            span.scope = part(dataset).scope;
            span.is_final = !dataset.ends_with('?');
            span.cursor = (proof != Proof::Unlinked).then(|| format!("from-{first}"));
            coverage.restore(&dataset[..1], span);
            if dataset[1..] == *"d" {
                coverage.forget_table(&dataset[..1], "table");
            }
        }
        coverage
    }

    fn request(datasets: &str) -> Request {
        let parts = datasets.split(' ').map(part).collect();
        Request { parts, slots: Slots::new(1, 99).unwrap(), wants_proof: true, is_reindex: false }
    }

    fn describe(stretches: &[Stretch]) -> String {
        let name = |it: &Part| {
            format!("{}{}", it.id.name, if it.scope.includes_failed { "!" } else { "" })
        };
        let word = |it: &Stretch| {
            format!(
                "{}:{}-{}",
                String::from_iter(it.parts.iter().map(name)),
                it.slots.first,
                it.slots.last
            )
        };
        Vec::from_iter(stretches.iter().map(word)).join(" ")
    }

    #[track_caller]
    fn check(request: Request, held: &str, work: &str) {
        assert_eq!(describe(&request.stretches(&coverage(held))), work);
    }

    #[test]
    fn a_backfill_a_resume_and_a_hole_are_what_is_not_held() {
        check(request("a"), "", "a:1-99");
        check(request("a"), "a:1-50", "a:51-99");
        check(request("a"), "a:10-20 a:30-200", "a:1-9 a:21-29");
    }

    #[test]
    fn an_added_dataset_is_read_alone_where_the_others_are_held() {
        check(request("a b"), "a:1-20 a!:21-50", "b:1-50 ab:51-99");
    }

    #[test]
    fn blocks_that_were_not_final_and_files_are_not_held() {
        check(request("a"), "a:1-50 a!?:51-52", "a:51-99");
        check(request("a"), "au:40-60", "a:1-99");
    }

    #[test]
    fn a_dropped_table_or_a_wider_scope_is_read_apart_from_the_tip() {
        check(request("a"), "ad:1-50", "a:1-50 a:51-99");
        check(request("a!"), "a:1-50", "a!:1-50 a!:51-99");
    }

    #[test]
    fn a_reindex_reads_all_that_was_held() {
        let reindex = Request { is_reindex: true, ..request("a") };
        check(reindex, "a!:1-20 ap:21-30 a:31-99", "a!:1-20 a:21-99");
    }

    #[test]
    fn pruned_slots_are_held_and_trusted_ones_unless_proof_is_wanted() {
        check(request("a!"), "ap:1-20 at:21-99", "a!:21-99");
        check(request("a"), "at:1-99", "a:1-99");
        check(Request { wants_proof: false, ..request("a") }, "at:1-99", "");
    }

    #[test]
    fn with_no_first_slot_a_run_starts_where_its_newest_unbroken_range_does() {
        let held = coverage("a:1-5 a:10-20 a:21-30 b:50-60");
        assert_eq!(first_slot(&held, &[part("a")], None, u64::MAX), Some(10));
        assert_eq!(first_slot(&held, &[part("a")], None, 7), Some(1));
        assert_eq!(first_slot(&held, &[part("a")], Some("from-21"), u64::MAX), Some(21));
        assert_eq!(first_slot(&held, &[part("c")], None, u64::MAX), Some(50));
        assert_eq!(first_slot(&coverage("au:1-5"), &[part("a")], None, u64::MAX), None);
    }

    #[test]
    fn unfinished_blocks_are_settled_once_final_unless_the_work_passes_them() {
        let held = coverage("b?:98-99 b?:100-100 b?:101-102 c?:100-101 c?:102-120");
        let work = request("a").stretches(&held);
        assert_eq!(describe(&settling(&held, &work, 110)), ":100-102");
    }
}
