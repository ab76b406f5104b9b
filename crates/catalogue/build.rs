//! Turns `programs.toml` into a static table, so that a run reads only the programs that it names.

use std::{collections::BTreeMap, env, error::Error, fs, path::Path};

use serde::Deserialize;

#[derive(Deserialize)]
struct Listed {
    address: String,
    kind: String,
    versions: Vec<Version>,
}

#[derive(Deserialize)]
struct Version {
    from: String,
    licence: String,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=programs.toml");
    println!("cargo::rerun-if-changed=programs");
    let list: BTreeMap<String, Listed> = toml::from_str(&fs::read_to_string("programs.toml")?)?;
    let entries = String::from_iter(list.iter().map(|(name, listed)| entry(name, listed)));
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("table.rs"), format!("&[{entries}]"))?)
}

fn entry(name: &str, Listed { address, kind, versions }: &Listed) -> String {
    let mut listed = String::new();
    for (number, Version { from, licence }) in (1..).zip(versions) {
        // `scripts/catalogue` must build this crate before it can write a new version's file.
        let json = text_of(name, &format!("{number}.json")).unwrap_or_else(|| "\"\"".into());
        listed += &format!("Version {{ origin: {from:?}, licence: {licence:?}, json: {json} }},");
    }
    let [overrides, swaps] = ["overrides.toml", "swaps.toml"]
        .map(|file| text_of(name, file).map_or("None".into(), |text| format!("Some({text})")));
    format!(
        "BuiltIn {{ name: {name:?}, address: Pubkey::from_str_const({address:?}), kind: {kind:?},
            versions: &[{listed}], overrides: {overrides}, swaps: {swaps} }},\n"
    )
}

/// The expression for the text of one of a program's files, if it has that file.
fn text_of(program: &str, file: &str) -> Option<String> {
    let path = format!("programs/{program}/{file}");
    let text = format!("include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{path}\"))");
    Path::new(&path).exists().then_some(text)
}
