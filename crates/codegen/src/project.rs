//! A small indexer around a generated decoder: the output of `carbon scaffold`.
//!
//! In a template, a line that starts `@tag ` is kept only if the tag applies, and `%key%` is a value.

use std::collections::BTreeMap;

use crate::{CarbonSource, CodegenError, Generated, Generator, names};

const TEMPLATES: [(&str, &str); 9] = [
    ("Cargo.toml", include_str!("../templates/workspace.txt")),
    ("README.md", include_str!("../templates/readme.txt")),
    (".env.example", include_str!("../templates/env.txt")),
    (".gitignore", "/target\n.env\ncarbon.db*\n"),
    ("indexer/Cargo.toml", include_str!("../templates/indexer.txt")),
    ("indexer/src/main.rs", include_str!("../templates/main.txt")),
    ("indexer/src/handler.rs", include_str!("../templates/handler.txt")),
    ("indexer/src/settings.rs", include_str!("../templates/settings.txt")),
    ("indexer/src/source.rs", include_str!("../templates/source.txt")),
];

/// Where a project's updates come from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProjectSource {
    /// Whole blocks over HTTP.
    #[default]
    RpcBlockCrawler,
    /// Those, and then blocks over WebSocket.
    RpcBlockSubscribe,
    /// Those, and then blocks from Yellowstone.
    YellowstoneGrpc,
    /// Those, and then blocks from LaserStream.
    HeliusLaserstream,
    /// The program's own transactions.
    RpcTransactionCrawler,
    /// The program's accounts.
    RpcProgramSubscribe,
}

/// Where a project's metrics go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProjectMetrics {
    /// To the log.
    #[default]
    Log,
    /// To Prometheus.
    Prometheus,
}

/// A workspace of a decoder and an indexer. It has a store and a query API if the decoder's
/// [`Package`](crate::Package) has those features.
#[derive(Debug, Clone)]
pub struct Project {
    name: String,
    decoder: Generator,
    source: ProjectSource,
    metrics: ProjectMetrics,
}

impl Project {
    /// A project that takes Carbon from where the package of `decoder` says.
    pub fn new(name: impl Into<String>, decoder: Generator) -> Self {
        let (source, metrics) = Default::default();
        Self { name: name.into(), decoder, source, metrics }
    }

    /// Sets the source.
    #[must_use]
    pub fn source(self, source: ProjectSource) -> Self {
        Self { source, ..self }
    }

    /// Sets where the metrics go.
    #[must_use]
    pub fn metrics(self, metrics: ProjectMetrics) -> Self {
        Self { metrics, ..self }
    }

    /// The project's files. Those outside `decoder/` are the user's to edit.
    ///
    /// # Errors
    ///
    /// As [`Generator::generate`], if the name is no package's, if Carbon has no path or URL, and
    /// if the source sends nothing that the IDL describes.
    pub fn generate(&self) -> Result<Generated, CodegenError> {
        let (name, package) = (&self.name, &self.decoder.package);
        if !name.starts_with(|c: char| c.is_ascii_alphabetic())
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        {
            return Err(CodegenError(format!(
                "{name:?} cannot name a project; use a letter, then letters, digits, - and _"
            )));
        }
        if package.carbon == CarbonSource::Workspace {
            return Err(CodegenError("a project needs Carbon's checkout or git URL".into()));
        }
        let mut member = self.decoder.clone();
        member.package.carbon = CarbonSource::Workspace;
        let (decoder, exports) = member.generate_with_exports()?;

        if self.source == ProjectSource::RpcProgramSubscribe && !exports.has_accounts {
            return Err(CodegenError(
                "the IDL has no accounts, and this source sends nothing else".into(),
            ));
        }

        let (tags, parse_flags) = (self.tags(), self.parse_flags(&exports.name));
        let value = |key: &str| match key {
            "name" => name.clone(),
            "package" => package.name(&exports.name),
            "feature" if tags.contains(&"graphql") => "\"graphql\"".into(),
            "feature" if tags.contains(&"store") => "\"postgres\"".into(),
            "feature" => String::new(),
            "module" if exports.has_history => "decoder::history".into(),
            "module" => "decoder".into(),
            "Prefix" => exports.prefix.clone(),
            "parse_flags" => parse_flags.clone(),
            folder => package.source_of(folder),
        };
        let mut files: BTreeMap<_, _> =
            TEMPLATES.map(|(path, text)| (path.to_owned(), render(text, &tags, value))).into();
        files.extend(
            decoder.files().iter().map(|(path, text)| (format!("decoder/{path}"), text.clone())),
        );
        files.extend(member.overrides.map(|(text, _)| ("decoder/overrides.toml".into(), text)));
        Ok(Generated::new(files, decoder.warnings().to_vec()))
    }

    fn tags(&self) -> Vec<&'static str> {
        let mut tags = match self.source {
            ProjectSource::RpcBlockCrawler => vec!["blocks", "crawler"],
            ProjectSource::RpcBlockSubscribe => vec!["blocks", "live", "websocket"],
            ProjectSource::YellowstoneGrpc => vec!["blocks", "live", "grpc", "yellowstone"],
            ProjectSource::HeliusLaserstream => vec!["blocks", "live", "grpc", "laserstream"],
            ProjectSource::RpcTransactionCrawler => vec!["address"],
            ProjectSource::RpcProgramSubscribe => vec!["accounts"],
        };
        let of_accounts = self.source == ProjectSource::RpcProgramSubscribe;
        tags.extend((!of_accounts).then_some("transactions"));
        tags.push(if self.metrics == ProjectMetrics::Log { "log" } else { "prometheus" });
        if self.decoder.package.store_glue {
            tags.extend([
                "store",
                if of_accounts { "store-accounts" } else { "store-transactions" },
            ]);
            tags.extend(self.decoder.package.graphql.then_some("graphql"));
        } else {
            tags.push("forgetful");
        }
        tags
    }

    /// What makes `carbon parse` give a crate that takes this decoder's place.
    fn parse_flags(&self, name: &str) -> String {
        let package = &self.decoder.package;
        let hints: Vec<_> = self.decoder.event_hints.iter().map(|it| names::plain(it)).collect();
        let flags = [
            Some(format!("--name {name} --standalone false")),
            package.suffix().map(|version| format!("--version-name {version}")),
            self.decoder.program_id.map(|address| format!("--program-id {address}")),
            (!hints.is_empty()).then(|| format!("--event-hints {}", hints.join(","))),
            (!package.store_glue).then(|| "--with-postgres false".into()),
            (!package.graphql).then(|| "--with-graphql false".into()),
        ];
        flags.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }
}

fn render(template: &str, tags: &[&str], value: impl Fn(&str) -> String) -> String {
    let lines = template.split_inclusive('\n').filter_map(|line| {
        let Some(tagged) = line.strip_prefix('@') else { return Some(line) };
        let (tag, rest) = tagged.split_once(' ').unwrap_or((tagged.trim_end(), "\n"));
        tags.contains(&tag).then_some(rest)
    });
    let text: String = lines.collect();
    let parts = text.split('%').enumerate();
    parts.map(|(at, part)| if at % 2 == 0 { part.to_owned() } else { value(part) }).collect()
}
