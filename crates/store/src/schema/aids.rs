//! What makes a dataset's table easy to query: a view in human units, and indexes for look-ups.

use carbon_table::Amount;

use crate::{
    db::{self, Bound, Db, quoted},
    error::Cause,
    schema::indexes::Index,
};

/// Makes those that `bound` wants and lacks.
pub(crate) fn make(db: &mut dyn Db, bound: &Bound) -> Result<(), Cause> {
    for &column in &bound.table.lookups {
        Index::new(&bound.name, &[column, "slot"]).build(db)?;
    }
    if bound.table.amounts.is_empty() {
        return Ok(());
    }
    for Amount { column, decimals } in &bound.table.amounts {
        note_amount(db, &bound.name, column, decimals)?;
    }
    let view = format!("{}_ui", bound.name);
    let relations = db.dialect().relations;
    if db::texts(db, relations, &[])?.contains(&view) {
        return Ok(());
    }
    let mut columns = vec!["*".to_owned()];
    for Amount { column, decimals } in &bound.table.amounts {
        let value = (db.dialect().in_whole_tokens)(&quoted(column), &quoted(decimals));
        columns.push(format!("{value} AS {}", quoted(&format!("ui_{column}"))));
    }
    let select = format!("SELECT {} FROM {}", columns.join(", "), quoted(&bound.name));
    db.batch(&format!("CREATE VIEW {} AS {select}", quoted(&view)))
}

/// Records that `column` holds a raw amount, and which column has its token's decimals.
pub(crate) fn note_amount(
    db: &mut dyn Db,
    table: &str,
    column: &str,
    decimals: &str,
) -> Result<(), Cause> {
    let note = "INSERT INTO carbon_amounts VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
    db.execute(note, &[table.into(), column.into(), decimals.into()]).map(drop)
}
