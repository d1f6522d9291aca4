//! Type names and typed constants.

use super::ast::{Expr, Literal, Name, NameKind, TypeName};
use super::expr::literal;
use super::keywords;
use super::lexer::Kind;
use super::reader::Reader;
use crate::SqlState;
use crate::error::{Error, Result};

/// Types that the grammar spells with keywords, longer spellings first, and their names in `pg_type`.
const SPELLINGS: &[(&[&str], &str)] = &[
    (&["integer", "int"], "int4"),
    (&["smallint"], "int2"),
    (&["bigint"], "int8"),
    (&["real"], "float4"),
    (&["double precision"], "float8"),
    (&["float"], "float"),
    (&["numeric", "decimal", "dec"], "numeric"),
    (&["boolean"], "bool"),
    (&["bit varying"], "varbit"),
    (&["bit"], "bit"),
    (&["varchar", "character varying", "char varying", "nchar varying"], "varchar"),
    (&["national character varying", "national char varying"], "varchar"),
    (&["character", "char", "nchar", "national character", "national char"], "bpchar"),
    (&["timestamp"], "timestamp"),
    (&["time"], "time"),
    (&["interval"], "interval"),
];

#[rustfmt::skip]
const INTERVAL_FIELDS: &[&str] = &[
    "year to month", "day to hour", "day to minute", "day to second", "hour to minute", "hour to second",
    "minute to second", "year", "month", "day", "hour", "minute", "second",
];

pub fn builtin(name: &str, modifiers: &str, position: usize) -> TypeName {
    let sql = match (name, modifiers) {
        // Unquoted, it would mean bit(1).
        ("bit", "") => "\"bit\"".into(),
        _ => format!("{name}{modifiers}"),
    };
    let name = Name { qualifier: Vec::new(), last: name.into(), position };
    TypeName { name, sql, array: false, modified: !modifiers.is_empty() }
}

impl Reader<'_> {
    pub fn type_name(&mut self) -> Result<TypeName> {
        let mut name = match self.keyword_type(false)? {
            Some(name) => name,
            None => self.named_type()?,
        };
        // PostgreSQL ignores the number and sizes of the dimensions.
        name.array = self.eat("array");
        while self.eat("[") {
            self.at += usize::from(self.token().kind == Kind::Number);
            self.expect("]")?;
            name.array = true;
        }
        if name.array {
            name.sql.push_str("[]");
        }
        Ok(name)
    }

    fn named_type(&mut self) -> Result<TypeName> {
        let name = self.name(NameKind::Type)?;
        // Without its qualifier, a name such as `char` would be read as a keyword.
        let keyword =
            !keywords::names_column(&name.last) || SPELLINGS.iter().any(|(all, _)| all.contains(&&*name.last));
        let written = if keyword { format!("\"{}\"", name.last) } else { self.spelt(self.at - 1) };
        let modifiers = self.modifiers()?;
        Ok(TypeName { name, sql: written + &modifiers, array: false, modified: !modifiers.is_empty() })
    }

    /// In a `constant`, `char` and `bit` have no implied length, and interval fields follow the string.
    fn keyword_type(&mut self, constant: bool) -> Result<Option<TypeName>> {
        let position = self.token().position;
        let Some(&(_, mut name)) = SPELLINGS.iter().find(|(spellings, _)| self.eat_any(spellings).is_some()) else {
            return Ok(None);
        };
        let plain = matches!(name, "int2" | "int4" | "int8" | "float4" | "float8" | "bool");
        let mut modifiers = if plain { String::new() } else { self.modifiers()? };
        match name {
            "float" => {
                name = match modifiers.trim_matches(['(', ')']).parse() {
                    Ok(1..=24) => "float4",
                    Ok(25..=53) => "float8",
                    _ if modifiers.is_empty() => "float8",
                    _ => {
                        let message = "precision for type float must be from 1 to 53 bits";
                        return Err(Error::query(SqlState::INVALID_PARAMETER_VALUE, message).at(position));
                    }
                };
                modifiers.clear();
            }
            "bit" | "bpchar" if modifiers.is_empty() && !constant => modifiers = "(1)".into(),
            "interval" if modifiers.is_empty() && !constant => modifiers = self.interval_fields()?,
            "time" | "timestamp"
                if self.eat_any(&["with time zone", "without time zone"]) == Some("with time zone") =>
            {
                name = if name == "time" { "timetz" } else { "timestamptz" };
            }
            _ => {}
        }
        Ok(Some(builtin(name, &modifiers, position)))
    }

    fn interval_fields(&mut self) -> Result<String> {
        let Some(fields) = self.eat_any(INTERVAL_FIELDS) else { return Ok(String::new()) };
        let precision = if fields.ends_with("second") { self.modifiers()? } else { String::new() };
        Ok(format!(" {fields}{precision}"))
    }

    /// The SQL of a parenthesised list of constants, if one comes next.
    pub fn modifiers(&mut self) -> Result<String> {
        if self.peek(0) != "(" {
            return Ok(String::new());
        }
        let modifier = |reader: &mut Self| {
            let sign = reader.eat_any(&["-"]).unwrap_or("");
            if !matches!(reader.token().kind, Kind::Number | Kind::String) && !reader.at_identifier() {
                return Err(reader.unexpected());
            }
            reader.at += 1;
            Ok(format!("{sign}{}", reader.spelt(reader.at - 1)))
        };
        Ok(format!("({})", self.parenthesised(|reader| reader.list(modifier))?.join(",")))
    }

    /// `date '2024-01-01'` or the like, if it comes next.
    pub fn typed_constant(&mut self) -> Result<Option<Expr>> {
        let (start, end) = (self.at, self.name_end());
        let after = self.token_at(end);
        if !after.is_word() && after.kind != Kind::String && after.text() != "(" {
            return Ok(None);
        }
        let mut target = self.keyword_type(true)?.filter(|_| self.token().kind == Kind::String);
        if target.is_none() {
            self.at = start;
            let value = after.partner.map_or(after, |close| self.token_at(close + 1));
            if value.kind == Kind::String {
                target = Some(self.named_type()?);
            }
        }
        let Some(mut target) = target else { return Ok(None) };
        let value = literal(Literal::String(self.next().value.clone()));
        if self.tokens[start].text() == "interval" && !target.modified {
            target = builtin("interval", &self.interval_fields()?, target.name.position);
        }
        Ok(Some(self.cast(value, target)))
    }
}
