//! The generated crate's `Cargo.toml`.

use std::path::PathBuf;

use heck::ToKebabCase;
use toml::Value;

/// What goes into a decoder's `Cargo.toml`.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Package {
    /// Ends the package's name, as in `carbon-dex-decoder-v1`.
    pub version_name: Option<String>,
    /// The package's version.
    pub version: String,
    /// Its description.
    pub description: Option<String>,
    /// Its keywords.
    pub keywords: Vec<String>,
    /// Its categories.
    pub categories: Vec<String>,
    /// Where it gets Carbon's crates from.
    pub carbon: CarbonSource,
    /// Whether it has the `postgres` feature and module, which store what it decodes.
    pub store_glue: bool,
    /// Whether it has a `graphql` feature. That implies `postgres`, whose tables are what is served.
    pub graphql: bool,
}

/// Where a generated crate finds `carbon-core`. On crates.io that name is upstream's.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum CarbonSource {
    /// In the `[workspace.dependencies]` of the workspace around it.
    Workspace,
    /// In this checkout. The crate is then a workspace of its own.
    Path(PathBuf),
    /// In this repository. The crate is then a workspace of its own.
    Git(String),
}

impl Default for Package {
    fn default() -> Self {
        Self {
            version_name: None,
            version: "0.1.0".into(),
            description: None,
            keywords: Vec::new(),
            categories: Vec::new(),
            carbon: CarbonSource::Workspace,
            store_glue: false,
            graphql: false,
        }
    }
}

impl Package {
    /// Every value passes through `toml`, which quotes it.
    pub(crate) fn manifest(&self, name: &str) -> String {
        let suffix = self
            .version_name
            .as_deref()
            .map(|version| version.replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
        let suffix =
            suffix.map(|version| format!("-{}", version.to_kebab_case())).unwrap_or_default();
        let description =
            self.description.clone().unwrap_or_else(|| format!("Carbon decoder for {name}"));
        let mut lines = vec![
            "[package]".to_owned(),
            format!("name = {}", Value::from(format!("carbon-{name}-decoder{suffix}"))),
            format!("description = {}", Value::from(description)),
            format!("version = {}", Value::from(self.version.as_str())),
            "edition = \"2024\"\nrust-version = \"1.95\"".to_owned(),
        ];
        for (key, list) in [("keywords", &self.keywords), ("categories", &self.categories)] {
            lines.extend(
                (!list.is_empty()).then(|| format!("{key} = {}", Value::from(list.clone()))),
            );
        }

        lines.push("\n[lib]\ndoctest = false\ntest = false".into());
        lines.push("\n[features]\nserde = [\"carbon-core/serde\"]\nbase58 = [\"serde\"]".into());
        if self.store_glue {
            lines.push(r#"postgres = ["serde", "dep:carbon-idl", "dep:carbon-store", "carbon-store/postgres"]"#.into());
            lines.extend(
                self.graphql.then(|| r#"graphql = ["postgres", "dep:carbon-graphql"]"#.into()),
            );
        }
        lines.push(format!("\n[dependencies]\ncarbon-core = {{ {} }}", self.source_of("core")));
        for part in ["idl", "store"]
            .into_iter()
            .chain(self.graphql.then_some("graphql"))
            .filter(|_| self.store_glue)
        {
            lines.push(format!("carbon-{part} = {{ {}, optional = true }}", self.source_of(part)));
        }
        lines.push("\n[lints.rust]\nunsafe_code = \"forbid\"".into());
        lines.extend((self.carbon != CarbonSource::Workspace).then(|| "\n[workspace]".into()));
        lines.join("\n") + "\n"
    }

    fn source_of(&self, part: &str) -> String {
        let (key, place) = match &self.carbon {
            CarbonSource::Workspace => return "workspace = true".into(),
            CarbonSource::Path(checkout) => {
                ("path", checkout.join("crates").join(part).display().to_string())
            }
            CarbonSource::Git(url) => ("git", url.clone()),
        };
        format!("version = \"{}\", {key} = {}", env!("CARGO_PKG_VERSION"), Value::from(place))
    }
}
