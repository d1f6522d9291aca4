//! INSERT, UPDATE and DELETE.

use super::ast::{Alias, Arbiters, Body, Change, Conflict, Expr, From, Insert, NameKind, Op, Select, Source, Write};
use super::lexer::Kind;
use super::reader::Reader;
use super::{clauses, lower, syntax_error, unreadable};
use crate::SqlState;
use crate::error::{Error, Result};

impl Reader<'_> {
    /// The write that comes next, if one does.
    pub fn write(&mut self) -> Result<Option<Write>> {
        if self.peek(0) == "merge" {
            return Err(unreadable("MERGE").at(self.token().position));
        }
        let Some(verb) = self.eat_any(&["insert", "update", "delete"]) else { return Ok(None) };
        if self.writes || self.query_nesting > 0 {
            self.refuse(whole_only("a write inside another statement"));
        }
        let hints = self.hints.claim(self.at - 1);
        if verb != "update" {
            self.expect(if verb == "insert" { "into" } else { "from" })?;
        }
        let target = self.target()?;
        let change = match verb {
            "insert" => Change::Insert(self.insert(hints)?),
            "update" => {
                let set = self.expect("set").and_then(|()| self.assignments())?;
                Change::Update(set, self.matching(hints, "from")?)
            }
            _ => Change::Delete(self.matching(hints, "using")?),
        };
        let returning = if self.eat("returning") { self.list(Self::item)? } else { Vec::new() };
        Ok(Some(Write { target, change, returning }))
    }

    /// Whether a clause that follows a write's rows comes next.
    pub fn at_write_tail(&self) -> bool {
        let conflict = (self.peek(0), self.peek(1)) == ("on", "conflict") && matches!(self.peek(2), "(" | "on" | "do");
        self.writes && (conflict || self.peek(0) == "returning")
    }

    /// The table that a statement writes, which is never a CTE.
    pub fn target(&mut self) -> Result<From> {
        self.writes = true;
        let only = self.eat("only");
        let first = self.at;
        let name = self.name(NameKind::Table)?;
        self.targets.extend(self.names.remove(&first));
        let (mut hints, mut alias) = (self.hints.claim(self.at - 1), None);
        self.eat("*");
        if self.eat("as") || self.at_identifier() && !matches!(self.peek(0), "set" | "values" | "overriding") {
            alias = Some(Alias { name: self.identifier()?, columns: Vec::new() });
            hints.extend(self.hints.claim(self.at - 1));
        }
        Ok(From { source: Source::Table { name, only, sample: None }, alias, hints })
    }

    fn insert(&mut self, hints: Vec<usize>) -> Result<Insert> {
        let listed = self.peek(0) == "(" && !self.at_subquery();
        let columns = if listed { self.written_columns()? } else { Vec::new() };
        let overriding = self.eat_any(&["overriding system value", "overriding user value"]);
        let mut rows = match self.eat("default values") {
            true => lower::bare(Body::Values(vec![Vec::new()])),
            false => self.nested(Self::query)?,
        };
        if let Some(select) = first_select(&mut rows.body).filter(|_| !hints.is_empty()) {
            if !select.hints.is_empty() {
                let message = "hints may follow INSERT or its SELECT, but not both";
                return Err(Error::query(SqlState::INVALID_PARAMETER_VALUE, message));
            }
            select.hints = hints;
        }
        let conflict = self.eat("on conflict").then(|| self.conflict()).transpose()?;
        Ok(Insert { columns, overriding, rows, conflict })
    }

    /// What follows ON CONFLICT.
    fn conflict(&mut self) -> Result<Conflict> {
        let start = self.at;
        let arbiters = if self.eat("on constraint") {
            Arbiters::Constraint(self.identifier()?)
        } else if self.peek(0) == "(" {
            let columns = self.parenthesised(|reader| reader.list(Self::index_column))?;
            self.condition()?;
            Arbiters::Columns(columns.into_iter().flatten().collect())
        } else {
            Arbiters::All
        };
        if self.tokens[start..self.at].iter().any(|token| token.kind == Kind::Param) {
            self.refuse(whole_only("a parameter that chooses the index for ON CONFLICT"));
        }
        let index = (start..self.at).map(|at| self.written(at)).collect::<Vec<_>>().join(" ");
        if self.eat("do nothing") {
            return Ok(Conflict { index, arbiters, set: Vec::new(), filter: None });
        }
        self.expect("do update set")?;
        Ok(Conflict { index, arbiters, set: self.assignments()?, filter: self.condition()? })
    }

    /// `None` for an expression.
    fn index_column(&mut self) -> Result<Option<String>> {
        let key = self.expr()?;
        // It may name an operator class.
        self.alias(None)?;
        Ok(if let Expr::Name(name) = key { Some(name.last) } else { None })
    }

    fn condition(&mut self) -> Result<Option<Expr>> {
        self.eat("where").then(|| self.expr()).transpose()
    }

    /// The tables after `keyword`, and the WHERE clause.
    fn matching(&mut self, hints: Vec<usize>, keyword: &str) -> Result<Select> {
        let head = Select { hints, ..clauses::select(Vec::new()) };
        if !self.eat(keyword) {
            return Ok(Select { filter: self.condition()?, ..head });
        }
        match self.tables_after(head)?.body {
            Body::Select(select) => Ok(*select),
            _ => Err(syntax_error("syntax error: only WHERE and RETURNING may follow the tables of a write")),
        }
    }

    /// What follows SET.
    fn assignments(&mut self) -> Result<Vec<(String, Expr)>> {
        let assignment = |reader: &mut Self| {
            let listed = reader.peek(0) == "(";
            let columns = if listed { reader.written_columns()? } else { vec![reader.written_column()?] };
            let values = match reader.expect("=").and_then(|()| reader.expr())? {
                value if !listed => vec![value],
                Expr::Op(Op::Row, values) if values.len() == columns.len() => values,
                _ => {
                    reader.refuse(whole_only("SET (…) = without one listed value for each column"));
                    Vec::new()
                }
            };
            Ok(columns.into_iter().zip(values).collect::<Vec<_>>())
        };
        Ok(self.list(assignment)?.concat())
    }

    fn written_columns(&mut self) -> Result<Vec<String>> {
        self.parenthesised(|reader| reader.list(Self::written_column))
    }

    fn written_column(&mut self) -> Result<String> {
        let name = self.identifier()?;
        while let Some(mark) = self.eat_any(&[".", "[", ":", "]"]) {
            self.refuse(whole_only("a write to a field or element of a column"));
            match mark {
                "." => drop(self.any_word()?),
                "[" | ":" if !matches!(self.peek(0), ":" | "]") => drop(self.expr()?),
                _ => {}
            }
        }
        Ok(name)
    }
}

fn first_select(body: &mut Body) -> Option<&mut Select> {
    match body {
        Body::Select(select) => Some(select),
        Body::Query(query) => first_select(&mut query.body),
        Body::Set { arms, .. } => first_select(arms.first_mut()?),
        Body::Values(_) | Body::Write(_) => None,
    }
}

pub fn whole_only(construct: &str) -> Error {
    Error::unsupported(format!("{construct} is supported only where the statement stays in one unsharded space"))
}
