//! Text to syntax tree.
//!
//! sqlparser groups some operators otherwise than PostgreSQL and reads several dialects at once. So
//! a first pass reads the expressions and table references of each query by PostgreSQL's rules, and
//! puts one token in the place of each. sqlparser parses the outline that is left (clauses, joins
//! and set operations), and `lower` puts the pieces into its tree.

pub mod ast;
mod call;
mod clauses;
mod expr;
mod hints;
mod keywords;
mod lexer;
mod lower;
mod outline;
mod primary;
mod quoted;
mod reader;
mod source;
mod tables;
#[cfg(test)]
mod tests;
mod types;
mod write;

use crate::SqlState;
use crate::error::{Error, Result};

const MAX_TEXT_BYTES: usize = 4 << 20;
const MAX_TOKENS: usize = 500_000;
/// Brackets and prefix operators inside one another.
const MAX_NESTING: usize = 500;
/// Levels of the tree: operators, joins and set operations.
const MAX_DEPTH: usize = 200;
/// The same, added up along CTEs that read one another.
const MAX_CHAINED_DEPTH: usize = 1000;
const MAX_QUERY_NESTING: usize = 40;
/// In one FROM clause.
const MAX_TABLES: usize = 100;
const MAX_GROUPING_SETS: usize = 4096;
/// In one WINDOW clause.
const MAX_WINDOWS: usize = 100;
/// Tokens repeated in writing out BETWEEN, named windows and grouping sets.
const MAX_COPIED_TOKENS: usize = 250_000;
/// The protocol counts parameters in 16 bits.
const MAX_PARAMS: usize = 65_535;

/// Reads one statement.
pub fn parse(text: &str) -> Result<ast::Parsed> {
    within(text.len(), MAX_TEXT_BYTES, "bytes of text")?;
    let source = source::Source::new(text)?;
    let (tokens, comments) = lexer::scan(&source.text, &source.origins)?;
    let mut reader = reader::Reader::new(&source.text, &tokens, hints::Hints::new(&comments, &tokens)?);
    let query = reader.statement()?;
    let query = reader.refusal.map_or(Ok(query), Err);
    // Targets of writes come first.
    let names = reader.targets.into_iter().chain(reader.names.into_values()).collect();
    let (params, writes, after_with, hints) = (reader.params, reader.writes, reader.after_with, reader.hints.all);
    let source::Source { text, explain, origins } = source;
    Ok(ast::Parsed { text, explain, params, names, hints, writes, after_with, query, origins })
}

fn within(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    Err(Error::limit(SqlState::STATEMENT_TOO_COMPLEX, format!("statement is too complex: more than {limit} {what}")))
}

fn syntax_error(message: impl Into<String>) -> Error {
    Error::query(SqlState::SYNTAX_ERROR, message)
}

fn unreadable(construct: &str) -> Error {
    Error::unsupported(format!("{construct} is not supported; `driver.space(..)` runs any statement on one space"))
}
