//! Keeping each slot of a dataset to one indexer at a time.

use carbon_table::Claim;

use crate::{
    db::{self, Db},
    error::Cause,
    held::cursors,
};

/// How long a claim is kept after its writer's last commit.
const KEPT_SECONDS: u64 = 30 * 86_400;

/// Records `claim` for `writer`, and fences every writer whose claim overlaps it. This waits for
/// their commits, so the coverage that is read after it is theirs in full.
pub(crate) fn take(db: &mut dyn Db, writer: &str, claim: &Claim) -> Result<(), Cause> {
    let now = cursors::now();
    let expired = now.saturating_sub(KEPT_SECONDS);
    db.execute("DELETE FROM carbon_claims WHERE renewed_at < $1", &[expired.into()])?;
    let overlapping = "carbon_claims WHERE writer IN (
        SELECT writer FROM carbon_claims WHERE dataset = $1 AND last_slot >= $2 AND first_slot <= $3
    )";
    let mut own = Vec::new();
    for dataset in &claim.datasets {
        for slots in &dataset.slots {
            let range = [(&dataset.id.name).into(), db::slot(slots.first), db::slot(slots.last)];
            db::evict(db, overlapping, &range)?;
            db.execute(&format!("DELETE FROM {overlapping}"), &range)?;
            own.push(range);
        }
    }
    for [dataset, first, last] in own {
        let row = [writer.into(), dataset, first, last, now.into()];
        db.execute("INSERT INTO carbon_claims VALUES ($1, $2, $3, $4, $5)", &row)?;
    }
    Ok(())
}

/// Locks the claim for this transaction, unless another writer has taken it.
pub(crate) fn renew(db: &mut dyn Db, writer: &str, claim: &Claim) -> Result<(), Cause> {
    if claim.datasets.iter().all(|dataset| dataset.slots.is_empty()) {
        return Ok(());
    }
    let renew = "UPDATE carbon_claims SET renewed_at = $2 WHERE writer = $1";
    match db.execute(renew, &[writer.into(), cursors::now().into()])? {
        0 => Err(Cause::ClaimTaken),
        _ => Ok(()),
    }
}
