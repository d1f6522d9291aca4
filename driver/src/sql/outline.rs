//! The first pass over a query, which leaves sqlparser its outline.

use std::collections::HashMap;
use std::mem;

use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan};

use super::ast::{Alias, Body, Cte, Direction, Expr, From, Item, Name, NameKind, Query, Select};
use super::lexer::Kind;
use super::reader::Reader;
use super::write::whole_only;
use super::{MAX_QUERY_NESTING, MAX_TABLES, clauses, keywords, lower, unreadable, within};
use crate::error::Result;

/// Words that sqlparser is given as they stand.
#[rustfmt::skip]
const PLAIN: &[&str] = &["all", "cross", "distinct", "full", "inner", "left", "natural", "outer", "right"];

/// What one token of the outline stands for.
pub enum Piece {
    Head(Box<Select>),
    Table(Box<From>),
    Alias(Alias),
    Using(Vec<String>, Option<String>),
    Expr(Expr),
    Groups((Vec<Vec<Expr>>, bool)),
    Order(Vec<(Expr, Direction)>),
    /// With whether ties are kept.
    Limit(Option<Expr>, bool),
    Rows(Vec<Vec<Expr>>),
    Query(Box<Query>),
}

#[derive(Default)]
pub struct Outline {
    pub tokens: Vec<TokenWithSpan>,
    pub pieces: Vec<Option<Piece>>,
    /// The most joins and parentheses that were open at once.
    pub nesting: usize,
    /// The index of the user's token that errors in the next tokens point to.
    origin: usize,
    /// Open parentheses around joins.
    open: usize,
    /// The tables so far, inside a FROM clause.
    tables: Option<usize>,
    /// For each join that awaits its ON or USING: where its right side starts, and the tables before that.
    waiting: Vec<(usize, Option<usize>)>,
    /// CROSS or NATURAL stands before the next JOIN.
    unconditional: bool,
    /// It locks rows or makes a table, so only its names matter and the server checks the rest.
    unchecked: bool,
}

impl Outline {
    fn push(&mut self, token: Token) {
        let location = Location::new(1, self.origin as u64);
        self.tokens.push(TokenWithSpan::new(token, Span::new(location, location)));
    }

    fn words(&mut self, words: &str) {
        for word in words.split_whitespace() {
            self.push(match word {
                "(" => Token::LParen,
                ")" => Token::RParen,
                "," => Token::Comma,
                _ => Token::make_keyword(word),
            });
        }
    }

    /// Adds the words, then the piece as an identifier that is its index.
    fn piece(&mut self, words: &str, piece: Piece) {
        self.words(words);
        self.push(Token::make_word(&self.pieces.len().to_string(), Some('"')));
        self.pieces.push(Some(piece));
    }

    /// Before ON or USING. A right side that is itself a join gets the parentheses that sqlparser needs.
    fn end_join(&mut self) {
        if let Some((start, before)) = self.waiting.pop()
            && self.tables > before.map(|tables| tables + 1)
        {
            self.words(") (");
            self.tokens[start..].rotate_right(1);
        }
    }

    /// The alias keeps sqlparser from taking the next keyword for one.
    fn head(&mut self, select: Select) {
        self.piece("select", Piece::Head(Box::new(select)));
        self.words("as head");
    }

    fn enclosed(&mut self, words: &str, piece: Piece) {
        self.piece(words, piece);
        self.words(")");
    }
}

impl Reader<'_> {
    pub fn statement(&mut self) -> Result<Query> {
        if keywords::COMMANDS.contains(&self.peek(0)) {
            return Err(unreadable(&self.peek(0).to_uppercase()).at(self.token().position));
        }
        let query = self.nested(Self::query)?;
        if self.token().kind == Kind::End { Ok(query) } else { Err(self.unexpected()) }
    }

    pub fn subquery(&mut self) -> Result<Box<Query>> {
        self.query_nesting += 1;
        within(self.query_nesting, MAX_QUERY_NESTING, "levels of subqueries")?;
        let windows = mem::take(&mut self.windows);
        let query = self.parenthesised(|reader| reader.nested(Self::query))?;
        self.windows = windows;
        self.query_nesting -= 1;
        Ok(Box::new(query))
    }

    pub fn at_query_end(&self) -> bool {
        self.token().kind == Kind::End || self.peek(0) == ")" || self.at_write_tail()
    }

    pub fn query(&mut self) -> Result<Query> {
        let start = self.at;
        let recursive = self.eat("with recursive");
        let ctes = if recursive || self.eat("with") { self.list(Self::cte)? } else { Vec::new() };
        if start == 0 && !ctes.is_empty() {
            self.after_with = Some(self.token().bytes.start);
        }
        let (write, mut outline) = (self.write()?, Outline::default());
        if write.is_none() {
            self.clauses(&mut outline)?;
        }

        // A CTE's name hides a table from its end on, or throughout under RECURSIVE.
        if !ctes.is_empty() {
            let scopes: HashMap<_, _> = ctes.iter().map(|(cte, end)| (&cte.alias.name, *end)).collect();
            if recursive {
                self.chain_forward_references(start, &ctes)?;
            }
            let hidden = self.names.extract_if(start..self.at, |&at, used| {
                used.kind == NameKind::Table
                    && used.name.qualifier.is_empty()
                    && scopes.get(&used.name.last).is_some_and(|&end| recursive || at >= end)
            });
            hidden.for_each(drop);
        }
        let with = ctes.into_iter().map(|(cte, _)| cte).collect();
        match write {
            Some(write) => Ok(Query { recursive, with, ..lower::bare(Body::Write(Box::new(write))) }),
            None => self.lowered(outline, recursive, with),
        }
    }

    /// A list of tables and its WHERE clause, as those of `head`.
    pub fn tables_after(&mut self, head: Select) -> Result<Query> {
        let mut outline = Outline::default();
        outline.head(head);
        self.table_list(&mut outline, "from")?;
        while !self.at_query_end() || outline.open > 0 {
            let joins = matches!(self.peek(0), "join" | "," | "on" | "using" | ")") || PLAIN.contains(&self.peek(0));
            if outline.tables.is_none() || !(joins || self.peek(0) == "where") {
                return Err(self.unexpected());
            }
            outline.origin = self.at;
            self.clause(&mut outline)?;
        }
        self.lowered(outline, false, Vec::new())
    }

    fn clauses(&mut self, outline: &mut Outline) -> Result<()> {
        while !self.at_query_end() || outline.open > 0 {
            outline.origin = self.at;
            self.clause(outline)?;
        }
        Ok(())
    }

    fn lowered(&mut self, mut outline: Outline, recursive: bool, with: Vec<Cte>) -> Result<Query> {
        if outline.unchecked {
            return Ok(lower::bare(Body::Select(Box::new(clauses::select(Vec::new())))));
        }
        outline.origin = self.at;
        outline.push(Token::EOF);
        lower::query(self, outline, recursive, with)
    }

    /// A clause that makes a query lock rows or fill a new table. False if none comes next.
    fn write_clause(&mut self, outline: &mut Outline) -> Result<bool> {
        if self.eat_any(&["for update", "for no key update", "for share", "for key share"]).is_some() {
            self.refuse(whole_only("locking rows"));
            if self.eat("of") {
                self.list(Self::identifier)?;
            }
            self.eat_any(&["nowait", "skip locked"]);
        } else if self.eat("into") {
            self.refuse(whole_only("SELECT INTO"));
            self.eat_any(&["temporary", "temp", "unlogged"]);
            self.eat("table");
            self.target()?;
        } else {
            return Ok(false);
        }
        (self.writes, outline.unchecked, outline.tables) = (true, true, None);
        Ok(true)
    }

    fn clause(&mut self, outline: &mut Outline) -> Result<()> {
        if self.write_clause(outline)? {
            return Ok(());
        }
        if self.peek(0) == "(" {
            outline.enclosed("( table", Piece::Query(self.subquery()?));
            return Ok(());
        }
        let word = self.next().text();
        match word {
            "cross" | "natural" => outline.unconditional = true,
            "join" if !mem::take(&mut outline.unconditional) => {
                outline.waiting.push((outline.tokens.len() + 1, outline.tables));
            }
            "on" | "using" => outline.end_join(),
            _ => {}
        }
        match word {
            "from" => return self.table_list(outline, word),
            "join" | "," if outline.tables.is_some() => return self.table_list(outline, word),
            "on" => outline.piece(word, Piece::Expr(self.expr()?)),
            "using" => {
                let columns = self.identifiers()?;
                let alias = self.eat("as").then(|| self.identifier()).transpose()?;
                outline.enclosed("using (", Piece::Using(columns, alias));
            }
            ")" => {
                outline.open -= 1;
                outline.words(word);
                if let Some(alias) = self.alias(None)? {
                    outline.piece("as", Piece::Alias(alias));
                }
            }
            _ if PLAIN.contains(&word) => outline.words(word),
            _ => {
                outline.tables = None;
                return self.main_clause(outline, word);
            }
        }
        Ok(())
    }

    /// A clause that ends any FROM clause before it. Its first `word` has been read.
    fn main_clause(&mut self, outline: &mut Outline, word: &str) -> Result<()> {
        match word {
            "select" => outline.head(self.select_head()?),
            "table" => {
                let star = Name { qualifier: Vec::new(), last: "*".into(), position: self.token().position };
                let head = clauses::select(vec![Item { expr: Expr::Star(star), name: None }]);
                outline.head(head);
                outline.piece("from", Piece::Table(Box::new(self.table()?)));
            }
            "values" => {
                outline.enclosed("values (", Piece::Rows(self.list(|reader| reader.parenthesised(Self::exprs))?))
            }

            "where" | "having" => outline.piece(word, Piece::Expr(self.expr()?)),
            "group" if self.eat("by") => outline.piece("group by", Piece::Groups(self.grouping_sets()?)),
            "order" if self.eat("by") => outline.piece("order by", Piece::Order(self.sort_keys()?)),
            "window" => {
                self.window_clause()?;
                outline.words("window w as ( )");
            }
            "limit" if self.eat("all") => outline.piece(word, Piece::Limit(None, false)),
            "limit" => outline.piece(word, Piece::Limit(Some(self.expr()?), false)),
            "fetch" => {
                let (count, ties) = self.fetch()?;
                outline.piece("limit", Piece::Limit(Some(count), ties));
            }
            "offset" => {
                outline.piece(word, Piece::Expr(self.expr()?));
                self.eat_any(&["row", "rows"]);
            }
            "union" | "intersect" | "except" => outline.words(word),
            "for" if self.eat("read only") => {}
            _ => return Err(self.unexpected_at(self.at - 1)),
        }
        Ok(())
    }

    /// The FROM item after `word`, with the parentheses of any joins that it starts.
    fn table_list(&mut self, outline: &mut Outline, word: &str) -> Result<()> {
        outline.words(word);
        while self.peek(0) == "(" && !self.at_subquery() {
            self.at += 1;
            outline.open += 1;
            within(outline.open, MAX_TABLES, "levels of joins")?;
            outline.words("(");
        }
        outline.nesting = outline.nesting.max(outline.open + outline.waiting.len());
        within(outline.nesting, 2 * MAX_TABLES, "levels of joins")?;
        let tables = outline.tables.unwrap_or(0) + 1;
        within(tables, MAX_TABLES, "tables in one FROM clause")?;
        (outline.tables, outline.origin) = (Some(tables), self.at);
        outline.piece("", Piece::Table(Box::new(self.table()?)));
        Ok(())
    }
}
