//! Collations, and when two of them behave alike.

use std::sync::Arc;

use super::listing::Locale;

/// What a type says of its values' collation.
#[derive(Debug, Clone, PartialEq)]
pub enum TypeCollation {
    Default,
    /// That of a domain with a COLLATE clause.
    Declared(Arc<Collation>),
    /// A polymorphic type's is that of the call's arguments.
    Polymorphic,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Collation {
    /// Qualified and quoted.
    pub sql: String,
    pub is_default: bool,
    /// It is the default that text made from other types was given, so any column's outranks it.
    pub assumed: bool,
    pub deterministic: bool,
    /// Whether it orders text as its UTF-8 bytes.
    pub bytewise: bool,
    /// Equal for collations that behave alike, whatever their names and spaces.
    pub identity: String,
}

impl Collation {
    pub(super) fn new(sql: String, locale: &Locale, deterministic: bool, encoding: &str) -> Self {
        // Before version 15, an ICU locale is in the libc column.
        let name = locale.name.as_deref().or(locale.collate.as_deref()).unwrap_or_default();
        let (identity, by_code) = match locale.provider {
            Some('i') => {
                let rules = locale.rules.as_deref().unwrap_or_default();
                (format!("icu {:?} {rules:?} {deterministic}", name.replace('_', "-")), false)
            }
            Some('b') if name == "C" => (format!("libc C C {encoding}"), true),
            Some('b') => (format!("builtin {name} {encoding}"), true),
            _ => {
                let [collate, ctype] = [&locale.collate, &locale.ctype].map(|name| libc_name(name.as_deref()));
                (format!("libc {collate} {ctype} {encoding}"), matches!(collate.as_str(), "C" | "C.utf8"))
            }
        };
        Self {
            sql,
            is_default: false,
            assumed: false,
            deterministic,
            bytewise: by_code && encoding == "UTF8",
            identity,
        }
    }
}

/// One spelling for `en_US.UTF-8` and `en_US.utf8`, and for `C` and `POSIX`.
fn libc_name(name: Option<&str>) -> String {
    let name = name.filter(|&name| name != "POSIX").unwrap_or("C");
    match name.split_once('.') {
        Some((language, codeset)) => format!("{language}.{}", codeset.to_ascii_lowercase().replace('-', "")),
        None => name.to_owned(),
    }
}
