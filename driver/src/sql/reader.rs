//! A cursor over the tokens, and what is gathered on the way.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use super::ast::{Name, NameKind, NameUse};
use super::hints::Hints;
use super::lexer::{Kind, Token};
use super::{MAX_COPIED_TOKENS, MAX_DEPTH, MAX_NESTING, keywords, syntax_error, within};
use crate::error::{Error, Result};

/// More stack than one level of nesting takes in a debug build.
const STACK_MARGIN: usize = 512 << 10;

/// The name that PostgreSQL gives to an expression's column.
#[derive(Clone, Default)]
pub enum Label {
    #[default]
    None,
    /// A cast or CASE around it gives its own name.
    Weak(String),
    Strong(String),
    Star,
}

pub struct Reader<'a> {
    text: &'a str,
    pub tokens: &'a [Token],
    pub at: usize,
    pub hints: Hints,
    /// By token index: a named window is read again at each use.
    pub names: BTreeMap<usize, NameUse>,
    pub targets: Vec<NameUse>,
    pub params: usize,
    pub writes: bool,
    pub after_with: Option<usize>,
    /// The first reason why the tree cannot be used, though the names can.
    pub refusal: Option<Error>,
    /// Of the expression read last.
    pub label: Label,
    /// The named windows in scope, each with the index of its opening parenthesis.
    pub windows: Vec<(&'a str, usize)>,
    pub query_nesting: usize,
    nesting: usize,
    /// Of the tallest tree read so far at this level of nesting.
    pub height: usize,
    /// For each name that a CTE has had, the most levels in it and the CTEs beneath it.
    pub cte_depths: HashMap<String, usize>,
    copied: usize,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token], hints: Hints) -> Self {
        Self {
            text,
            tokens,
            at: 0,
            hints,
            names: BTreeMap::new(),
            targets: Vec::new(),
            params: 0,
            writes: false,
            after_with: None,
            refusal: None,
            label: Label::None,
            windows: Vec::new(),
            query_nesting: 0,
            nesting: 0,
            height: 0,
            cte_depths: HashMap::new(),
            copied: 0,
        }
    }

    pub fn token_at(&self, index: usize) -> &'a Token {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub fn token(&self) -> &'a Token {
        self.token_at(self.at)
    }

    pub fn peek(&self, ahead: usize) -> &'a str {
        self.token_at(self.at + ahead).text()
    }

    pub fn next(&mut self) -> &'a Token {
        self.at += 1;
        self.token_at(self.at - 1)
    }

    pub fn written(&self, index: usize) -> &'a str {
        &self.text[self.token_at(index).bytes.clone()]
    }

    /// As written, but a bare word is folded, so that two spellings of one expression are equal.
    pub fn spelt(&self, index: usize) -> String {
        let written = self.written(index);
        if self.token_at(index).kind == Kind::Word { written.to_ascii_lowercase() } else { written.into() }
    }

    /// Takes the tokens of `phrase`, which spaces separate, if they all come next.
    pub fn eat(&mut self, phrase: &str) -> bool {
        let found = phrase.split(' ').enumerate().all(|(ahead, word)| self.peek(ahead) == word);
        if found {
            self.at += phrase.split(' ').count();
        }
        found
    }

    pub fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        phrase.split(' ').try_for_each(|word| if self.eat(word) { Ok(()) } else { Err(self.unexpected()) })
    }

    pub fn unexpected(&self) -> Error {
        self.unexpected_at(self.at)
    }

    pub fn unexpected_at(&self, index: usize) -> Error {
        let token = self.token_at(index);
        let message = match token.kind {
            Kind::End => "syntax error at end of input".into(),
            _ => format!("syntax error at or near \"{}\"", self.written(index)),
        };
        syntax_error(message).at(token.position)
    }

    pub fn refuse(&mut self, error: Error) {
        let position = self.token().position;
        self.refusal.get_or_insert(error.at(position));
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let value = inside(self)?;
        self.expect(")")?;
        Ok(value)
    }

    /// Whether a name that could be a column's or a table's comes next.
    pub fn at_identifier(&self) -> bool {
        self.token().is_word() && keywords::names_column(self.peek(0))
    }

    pub fn identifier(&mut self) -> Result<String> {
        if self.at_identifier() { self.any_word() } else { Err(self.unexpected()) }
    }

    pub fn identifiers(&mut self) -> Result<Vec<String>> {
        self.parenthesised(|reader| reader.list(Self::identifier))
    }

    pub fn any_word(&mut self) -> Result<String> {
        if self.token().is_word() { Ok(self.next().value.clone()) } else { Err(self.unexpected()) }
    }

    /// The index after the dotted name that comes next.
    pub fn name_end(&self) -> usize {
        let mut end = self.at + 1;
        while self.token_at(end).text() == "." && self.token_at(end + 1).is_word() {
            end += 2;
        }
        end
    }

    /// The name whose parts are at `first`, `first + 2`, … `last`.
    pub fn name_between(&self, first: usize, last: usize) -> Name {
        let qualifier = (first..last).step_by(2).map(|at| self.tokens[at].value.clone()).collect();
        Name { qualifier, last: self.tokens[last].value.clone(), position: self.tokens[first].position }
    }

    pub fn record(&mut self, kind: NameKind, first: usize, last: usize) -> Name {
        let name = self.name_between(first, last);
        let qualifier = self.tokens[first].bytes.start..self.tokens[last].bytes.start;
        self.names.insert(first, NameUse { kind, name: name.clone(), qualifier });
        name
    }

    /// Reads and records a dotted name.
    pub fn name(&mut self, kind: NameKind) -> Result<Name> {
        let keyword_allowed = matches!(kind, NameKind::Function | NameKind::Type)
            && self.token().is_word()
            && !keywords::is_reserved(self.peek(0));
        if !keyword_allowed && !self.at_identifier() {
            return Err(self.unexpected());
        }
        let (first, end) = (self.at, self.name_end());
        self.at = end;
        Ok(self.record(kind, first, end - 1))
    }

    /// Every recursion passes through here, which bounds it and finds it the stack.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.nesting += 1;
        within(self.nesting, MAX_NESTING, "levels of nesting")?;
        let siblings = mem::take(&mut self.height);
        let value = stacker::maybe_grow(STACK_MARGIN, 4 * STACK_MARGIN, || read(self))?;
        self.height = self.height.max(siblings);
        self.nesting -= 1;
        Ok(value)
    }

    /// Counts levels put above all that was read at this level of nesting.
    pub fn deepen(&mut self, levels: usize) -> Result<()> {
        self.height += levels;
        within(self.height, MAX_DEPTH, "levels of operators, joins and set operations")
    }

    /// Grows by one for each token read or copied, so a difference is the size of a subtree.
    pub fn weight(&self) -> usize {
        self.at + self.copied
    }

    pub fn copy(&mut self, weight: usize) -> Result<()> {
        self.copied += weight;
        within(self.copied, MAX_COPIED_TOKENS, "tokens repeated by BETWEEN, named windows and grouping sets")
    }

    /// Whether a parenthesised query comes next, rather than an expression or join that starts with one.
    pub fn at_subquery(&self) -> bool {
        let mut open = self.at;
        while self.token_at(open).text() == "(" {
            let inner = self.token_at(open + 1);
            match inner.text() {
                "select" | "with" | "table" => return true,
                "values" => return self.token_at(open + 2).text() == "(",
                _ => {}
            }
            let after = inner.partner.map_or("", |close| self.token_at(close + 1).text());
            if after != ")" && !keywords::QUERY_TAILS.contains(&after) {
                break;
            }
            open += 1;
        }
        false
    }
}
