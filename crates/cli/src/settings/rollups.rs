//! The `[[rollup]]` tables of a config.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Context, anyhow, ensure};
use carbon_store::Rollup;
use serde::Deserialize;
use toml::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RollupSettings {
    name: String,
    from: String,
    #[serde(default)]
    by: Vec<String>,
    columns: BTreeMap<String, String>,
}

pub(super) fn all(value: &Value) -> anyhow::Result<Vec<Rollup>> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut rollups = Vec::new();
    let mut names = HashSet::new();
    for (item, number) in items.iter().zip(1..) {
        let name = item.get("name").and_then(Value::as_str);
        let which = name.map_or(format!("rollup {number}"), |name| format!("the rollup {name:?}"));
        let rollup = one(item).with_context(|| which.clone())?;
        ensure!(names.insert(rollup.name().to_owned()), "{which} is defined twice");
        rollups.push(rollup);
    }
    Ok(rollups)
}

fn one(item: &Value) -> anyhow::Result<Rollup> {
    let settings = RollupSettings::deserialize(item.clone());
    let RollupSettings { name, from, by, columns } =
        settings.map_err(|error| anyhow!("{}", error.to_string().trim().replace('\n', " ")))?;
    let mut rollup = Rollup::new(name, from);
    for text in by {
        rollup = rollup.by(text.parse()?);
    }
    for (column, text) in columns {
        let aggregate = text.parse().with_context(|| format!("the column {column:?}"))?;
        rollup = rollup.column(column, aggregate);
    }
    Ok(rollup)
}
