//! Keeping keys and passwords out of messages.
//!
//! A URL that is mistyped, or given where a file belongs, comes back in an error. So whatever looks
//! like one is cut down to its host.

/// `message`, with each word that could hold a key cut short.
pub(crate) fn hide_in(message: &str) -> String {
    let is_a_border = |it: char| it.is_whitespace() || it == '\u{1b}';
    let hide = |piece: &str| {
        let word = piece.trim_end_matches(is_a_border);
        let core = word.trim_start_matches(['\'', '"', '(']);
        let opening = &word[..word.len() - core.len()];
        let core = core.trim_end_matches(['\'', '"', ')', ':', ';', ',']);
        let closing = &piece[opening.len() + core.len()..];
        format!("{opening}{}{closing}", shortened(core).as_deref().unwrap_or(core))
    };
    message.split_inclusive(is_a_border).map(hide).collect()
}

/// `None` if `word` holds no key.
fn shortened(word: &str) -> Option<String> {
    let (scheme, rest) = word.split_at(word.find("://").map_or(0, |at| at + "://".len()));
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let has_a_login =
        rest.split_once('@').is_some_and(|(login, _)| !scheme.is_empty() || login.contains(':'));
    if has_a_login {
        // An unescaped password may hold any character, and a query may hold an `@`.
        let after_the_login = place.rsplit_once('@').filter(|_| !query.contains('@'));
        let host = after_the_login.and_then(|(_, after)| after.split('/').next());
        return Some(format!("{scheme}{}/…", host.unwrap_or("…")));
    }
    let (host, path) = place.split_once('/').unwrap_or((place, ""));
    let path_may_be_a_key = match scheme {
        "" => is_a_host(host),
        "parquet://" | "s3://" | "clickhouse://" => false,
        _ => !scheme.starts_with("postgres"),
    };
    if path_may_be_a_key && !path.is_empty() {
        return Some(format!("{scheme}{host}/…"));
    }
    let has_a_query = query.contains('=') || !(query.is_empty() || scheme.is_empty());
    has_a_query.then(|| format!("{scheme}{place}?…"))
}

/// Rather than a folder: it has a port or a dot, and there is no such file.
fn is_a_host(name: &str) -> bool {
    name.contains(['.', ':']) && !name.starts_with('.') && !std::path::Path::new(name).exists()
}

#[cfg(test)]
mod tests {
    use super::hide_in;

    #[test]
    fn a_key_is_cut_wherever_it_is_in_a_url() {
        for (message, shown) in [
            ("bad 'https://rpc.example/?api-key=KEY' found", "bad 'https://rpc.example/?…' found"),
            ("https://rpc.example/v2/KEY: no file", "https://rpc.example/…: no file"),
            ("rpc.example/KEY/: no file", "rpc.example/…: no file"),
            ("localhost:8899/KEY", "localhost:8899/…"),
            ("rpc.example?key=KEY\n", "rpc.example?…\n"),
            ("user:KEY@db.example/main", "db.example/…"),
            ("postgres://user:KEY/x@db.example/main", "postgres://db.example/…"),
            ("postgres://user:KEY?x@db.example/main", "postgres://…/…"),
            ("postgres://db.example/main?password=a@KEY", "postgres://…/…"),
        ] {
            assert_eq!(hide_in(message), shown);
        }
    }

    #[test]
    fn paths_and_prose_are_left_alone() {
        let message =
            "./blocks/5.json: why? see idls/dex.json@100, postgres://db.example/main (or ../x)";
        assert_eq!(hide_in(message), message);
    }
}
