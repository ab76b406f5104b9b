//! The `where` argument.

use async_graphql::{
    Value,
    dynamic::{InputObject, InputValue, ResolverContext, TypeRef},
};
use carbon_store::reader::{ColumnInfo, Comparison, Condition, Select, TableInfo};

use crate::{schema::names, values};

/// SQLite takes an expression only up to a depth, to which each of them adds.
const MAX_COMBINED: usize = 200;

#[derive(Clone, Copy)]
enum Operator {
    And,
    Or,
    Not,
}

/// Turns one `where` into a condition.
struct Parser<'a> {
    table: &'a TableInfo,
    /// How many filters `and`, `or` and `not` have had so far.
    combined: usize,
}

/// For each scalar, the comparisons that a column of it takes.
pub(super) fn of_scalars() -> impl Iterator<Item = InputObject> {
    let scalars = ["Boolean", "Float", "String"].into_iter();
    scalars.chain(values::OWN_SCALARS.map(|(name, _)| name)).map(|scalar| {
        let comparisons = ["eq", "ne", "gt", "gte", "lt", "lte"]
            .map(|name| InputValue::new(name, TypeRef::named(scalar)));
        let others = [
            InputValue::new("in", TypeRef::named_nn_list(scalar)),
            InputValue::new("isNull", TypeRef::named("Boolean")),
        ];
        let fields = comparisons.into_iter().chain(others);
        fields.fold(InputObject::new(format!("{scalar}Filter")), InputObject::field)
    })
}

pub(super) fn of_table(table: &TableInfo) -> InputObject {
    let own_type = names::type_of("Where", table);
    let columns = table.columns.iter().map(|column| {
        let filter = TypeRef::named(format!("{}Filter", values::scalar(column)));
        InputValue::new(names::field(&column.name), filter)
    });
    let operators = Operator::ALL.map(|operator| {
        let ty = match operator {
            Operator::And | Operator::Or => TypeRef::named_nn_list(&own_type),
            Operator::Not => TypeRef::named(&own_type),
        };
        InputValue::new(operator.name(table), ty)
    });
    columns.chain(operators).fold(InputObject::new(&own_type), InputObject::field)
}

pub(super) fn argument(table: &TableInfo) -> InputValue {
    InputValue::new("where", TypeRef::named(names::type_of("Where", table)))
}

/// `select`, with the current field's `where`.
pub(super) fn apply(mut select: Select, context: &ResolverContext) -> Result<Select, String> {
    let filter = context.args.as_index_map().get("where").unwrap_or(&Value::Null);
    let conditions = Parser { table: select.table(), combined: 0 }.conditions(filter)?;
    for condition in conditions {
        select = select.when(condition);
    }
    Ok(select)
}

impl Operator {
    const ALL: [Self; 3] = [Self::And, Self::Or, Self::Not];

    /// It yields its name to a column, and then starts with an underscore.
    fn name(self, table: &TableInfo) -> String {
        let name = match self {
            Self::And => "and",
            Self::Or => "or",
            Self::Not => "not",
        };
        if table.column(name).is_some() { format!("_{name}") } else { name.into() }
    }
}

impl Parser<'_> {
    fn conditions(&mut self, filter: &Value) -> Result<Vec<Condition>, String> {
        // The schema's validation lets any other value pass for an object.
        let fields = match filter {
            Value::Object(fields) => fields,
            Value::Null => return Ok(Vec::new()),
            _ => return Err("a filter must be an object, such as { slot: { eq: 1 } }".into()),
        };
        let mut conditions = Vec::new();
        for (name, value) in fields.iter().filter(|(_, value)| **value != Value::Null) {
            let mut operators = Operator::ALL.into_iter();
            if let Some(operator) = operators.find(|it| it.name(self.table) == name.as_str()) {
                conditions.push(self.combine(operator, value)?);
            } else if let Value::Object(tests) = value {
                let column = names::column(self.table, name)?;
                for (test, value) in tests {
                    let comparison = comparison(test, value, column)?;
                    conditions.push(Condition::Column(column.name.clone(), comparison));
                }
            } else {
                return Err(format!("`{name}` needs a comparison, such as {name}: {{ eq: … }}"));
            }
        }
        Ok(conditions)
    }

    fn combine(&mut self, operator: Operator, value: &Value) -> Result<Condition, String> {
        let filters = match value {
            Value::List(filters) => filters.as_slice(),
            one => std::slice::from_ref(one),
        };
        self.combined += filters.len();
        if self.combined > MAX_COMBINED {
            return Err(format!(
                "`and`, `or` and `not` are over the limit of {MAX_COMBINED} filters; use `in` for a list of values"
            ));
        }
        let parts = filters.iter().map(|filter| self.conditions(filter).map(Condition::All));
        let parts = parts.collect::<Result<_, _>>()?;
        Ok(match operator {
            Operator::And => Condition::All(parts),
            Operator::Or => Condition::Any(parts),
            Operator::Not => Condition::Not(Condition::All(parts).into()),
        })
    }
}

fn comparison(test: &str, value: &Value, column: &ColumnInfo) -> Result<Comparison, String> {
    let cell = || values::input(value, column);
    Ok(match (test, value) {
        ("isNull", Value::Boolean(is_null)) => Comparison::IsNull(*is_null),
        ("in", Value::List(items)) => {
            let cells = items.iter().map(|item| values::input(item, column));
            Comparison::In(cells.collect::<Result<_, _>>()?)
        }
        ("eq" | "in", _) => Comparison::Eq(cell()?),
        ("ne", _) => Comparison::Ne(cell()?),
        ("gt", _) => Comparison::Gt(cell()?),
        ("gte", _) => Comparison::Gte(cell()?),
        ("lt", _) => Comparison::Lt(cell()?),
        ("lte", _) => Comparison::Lte(cell()?),
        _ => return Err(format!("`{test}` cannot be {value}")),
    })
}
