//! `backfill`, `worker` and `publish`, on real NATS servers.

mod access;
mod fan_out;
mod shards;

use carbon_test_utils::MockNode;

use crate::runs::swaps;

/// Blocks up to `last`, which is not skipped. Every seventh slot is, and so are 41 to 69.
fn node_up_to(last: u64) -> MockNode {
    let node = MockNode::start();
    for slot in
        (1..=last).filter(|&slot| slot == last || (slot % 7 > 0 && !(41..70).contains(&slot)))
    {
        node.produce(slot, swaps(slot, slot));
    }
    node
}
