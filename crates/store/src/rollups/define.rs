//! Making, changing and forgetting rollups.

use carbon_table::{Cell, coverage::Proof};

use crate::{
    db::{self, Db, quoted},
    error::Cause,
    held::coverage,
    rollups::{
        definition::{Aggregate, GroupBy, Rollup},
        plan::{self, Plan, refusal},
        record::Record,
        upkeep::Kept,
    },
    schema::{aids, bind, catalog, indexes::Index},
};

/// Makes the table of `rollup` from the rows that are held, unless it is there as defined.
pub(crate) fn define(db: &mut dyn Db, rollup: &Rollup) -> Result<(), Cause> {
    db.allow_long_statements()?;
    db.batch(db.dialect().lock_schema)?;
    let plan = Plan::new(db, rollup)?;
    let dataset = catalog::dataset_of(db, &rollup.from)?.ok_or_else(|| {
        refusal(rollup, &format!("{:?} is not a table of one program or dataset", rollup.from))
    })?;
    coverage::lock(db)?;

    let earlier = Record::all(db)?.into_iter().find(|it| it.rollup.name == rollup.name);
    match earlier {
        Some(record) if record.rollup == *rollup => return Kept::new(db, plan, record).map(drop),
        Some(record) if record.pruned_slots.is_some() => {
            let cause = "its definition has changed, and rows that it counted have been pruned; \
                give the new one another name, or drop its table to count only the rows that are held";
            return Err(refusal(rollup, cause));
        }
        Some(record) => remove(db, &record)?,
        None => {}
    }
    let relations = db.dialect().relations;
    if db::texts(db, relations, &[])?.iter().any(|it| it.eq_ignore_ascii_case(&rollup.name)) {
        return Err(refusal(rollup, "a table or view has that name already"));
    }
    if coverage::spans(db)?.spans(&dataset).iter().any(|span| span.proof == Proof::Pruned) {
        log::warn!("the rollup {} lacks the rows of {} that were pruned", rollup.name, rollup.from);
    }

    let schema = std::slice::from_ref(&plan.schema);
    bind::bind(db, schema, schema)?;
    note_amounts(db, &plan)?;
    let record = Record {
        rollup: rollup.clone(),
        dataset,
        groups: 0,
        open_slots: Vec::new(),
        pruned_slots: None,
        is_stale: true,
    };
    Kept::new(db, plan, record)?;
    index_by_group(db, rollup)
}

/// Deals with the rollups that one of `damaged` belongs to, or feeds. Those are the tables that have
/// been dropped, or have lost a column.
pub(crate) fn forget_damaged(db: &mut dyn Db, damaged: &[String]) -> Result<(), Cause> {
    for mut record in Record::all(db)? {
        if damaged.contains(&record.rollup.name) {
            remove(db, &record)?;
        } else if damaged.contains(&record.rollup.from) {
            record.is_stale = true;
            record.save(db)?;
        }
    }
    Ok(())
}

fn remove(db: &mut dyn Db, record: &Record) -> Result<(), Cause> {
    let name = &record.rollup.name;
    db.batch(&format!("DROP TABLE IF EXISTS {}", quoted(name)))?;
    db.execute("DELETE FROM carbon_tables WHERE identity = $1", &[plan::identity(name).into()])?;
    for catalog in ["carbon_columns", "carbon_amounts"] {
        db.execute(&format!("DELETE FROM {catalog} WHERE table_name = $1"), &[Cell::from(name)])?;
    }
    record.delete(db)
}

/// A total of amounts is an amount too, if each group has one number of decimals.
fn note_amounts(db: &mut dyn Db, plan: &Plan) -> Result<(), Cause> {
    let Plan { rollup, source, .. } = plan;
    for column in &rollup.columns {
        let input = column.aggregate.source().and_then(|name| source.column(name));
        let Some(decimals) = input.and_then(|input| input.decimals.as_ref()) else { continue };
        let grouped = rollup.by.iter().find(|by| **by == GroupBy::Column(decimals.clone()));
        let picks_decimals = |aggregate: &Aggregate| {
            aggregate.source() == Some(decimals) && !matches!(aggregate, Aggregate::Sum(_))
        };
        let picked = rollup.columns.iter().find(|it| picks_decimals(&it.aggregate));
        if let Some(name) = grouped.map(GroupBy::name).or(picked.map(|it| it.name.as_str())) {
            aids::note_amount(db, &rollup.name, &column.name, name)?;
        }
    }
    Ok(())
}

/// The key has the order of time. This finds one pool's rows, say, in that order too.
fn index_by_group(db: &mut dyn Db, rollup: &Rollup) -> Result<(), Cause> {
    let mut plain = rollup.by.iter().filter(|by| matches!(by, GroupBy::Column(_)));
    let Some(first) = plain.next() else { return Ok(()) };
    Index::new(&rollup.name, &[first.name(), plan::GROUP_ID]).build(db)
}
