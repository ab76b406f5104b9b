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
    /// Its licence, as an SPDX expression.
    pub license: Option<String>,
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
            license: None,
            keywords: Vec::new(),
            categories: Vec::new(),
            carbon: CarbonSource::Workspace,
            store_glue: false,
            graphql: false,
        }
    }
}

impl Package {
    pub(crate) fn suffix(&self) -> Option<String> {
        let plain = |version: &str| version.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        self.version_name.as_deref().map(|version| plain(version).to_kebab_case())
    }

    pub(crate) fn name(&self, program: &str) -> String {
        let suffix = self.suffix().map(|version| format!("-{version}")).unwrap_or_default();
        format!("carbon-{program}-decoder{suffix}")
    }

    /// Every value passes through `toml`, which quotes it.
    pub(crate) fn manifest(&self, name: &str) -> String {
        let description =
            self.description.clone().unwrap_or_else(|| format!("Carbon decoder for {name}"));
        let mut lines = vec![
            "[package]".to_owned(),
            format!("name = {}", Value::from(self.name(name))),
            format!("description = {}", Value::from(description)),
            format!("version = {}", Value::from(self.version.as_str())),
            "edition = \"2024\"\nrust-version = \"1.95\"".to_owned(),
        ];
        lines.extend(self.license.as_deref().map(|it| format!("license = {}", Value::from(it))));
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
        lines.push(format!(
            "\n[dependencies]\ncarbon-core = {{ {} }}",
            self.source_of("crates/core")
        ));
        for part in ["idl", "store"]
            .into_iter()
            .chain(self.graphql.then_some("graphql"))
            .filter(|_| self.store_glue)
        {
            let source = self.source_of(&format!("crates/{part}"));
            lines.push(format!("carbon-{part} = {{ {source}, optional = true }}"));
        }
        lines.push("\n[lints.rust]\nunsafe_code = \"forbid\"".into());
        lines.extend((self.carbon != CarbonSource::Workspace).then(|| "\n[workspace]".into()));
        lines.join("\n") + "\n"
    }

    /// The keys of a dependency on the crate in `folder` of Carbon's repository.
    pub(crate) fn source_of(&self, folder: &str) -> String {
        let (key, place) = match &self.carbon {
            CarbonSource::Workspace => return "workspace = true".into(),
            CarbonSource::Path(checkout) => ("path", checkout.join(folder).display().to_string()),
            CarbonSource::Git(url) => ("git", url.clone()),
        };
        format!("version = \"{}\", {key} = {}", env!("CARGO_PKG_VERSION"), Value::from(place))
    }
}
