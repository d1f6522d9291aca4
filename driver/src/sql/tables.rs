//! Table references, CTEs and the targets of writes.

use std::collections::HashMap;

use super::ast::{Alias, Cte, Expr, From, NameKind, Op, Query, Source, TypeName};
use super::keywords::{CLOCKS, SESSION_VALUES};
use super::reader::{Label, Reader};
use super::unreadable;
use super::{MAX_CHAINED_DEPTH, within};
use crate::error::Result;

/// `unnest(a, b)` in FROM is short for one call for each array.
fn split_unnest(expr: Expr) -> Vec<Expr> {
    match expr {
        Expr::Op(Op::Call(mut call), arrays)
            if call.name.last == "unnest"
                && call.name.qualifier.is_empty()
                && (arrays.len() > 1 && arrays.len() == call.args.len())
                && call.args.iter().all(String::is_empty) =>
        {
            call.args.truncate(1);
            arrays.into_iter().map(|array| Expr::Op(Op::Call(call.clone()), vec![array])).collect()
        }
        other => vec![other],
    }
}

impl Reader<'_> {
    /// A FROM item other than a join.
    pub fn table(&mut self) -> Result<From> {
        let lateral = self.eat("lateral");
        if self.peek(0) == "(" {
            let source = Source::Query { query: self.subquery()?, lateral };
            return Ok(From { source, alias: self.alias(None)?, hints: Vec::new() });
        }
        if self.peek(0) != "only" && self.at_call()
            || self.at_keyword_value()
            || (self.peek(0), self.peek(1)) == ("rows", "from")
        {
            return self.functions();
        }
        if lateral {
            return Err(self.unexpected());
        }
        let only = self.eat("only");
        let name = match self.peek(0) {
            "(" => self.parenthesised(|reader| reader.name(NameKind::Table))?,
            _ => self.name(NameKind::Table)?,
        };
        let mut hints = self.hints.claim(self.at - 1);
        self.at += usize::from(!only && self.peek(0) == "*");
        let alias = self.alias(None)?;
        if alias.is_some() {
            hints.extend(self.hints.claim(self.at - 1));
        }
        Ok(From { source: Source::Table { name, only, sample: self.sample()? }, alias, hints })
    }

    /// Whether a function that needs no parentheses is next, such as CURRENT_DATE.
    fn at_keyword_value(&self) -> bool {
        CLOCKS.contains(&self.peek(0)) || SESSION_VALUES.contains(&self.peek(0))
    }

    fn functions(&mut self) -> Result<From> {
        let call = |reader: &mut Self| -> Result<Vec<(Expr, String)>> {
            let calls =
                split_unnest(reader.nested(if reader.at_keyword_value() { Self::operand } else { Self::function })?);
            let label = if let Label::Weak(name) | Label::Strong(name) = &reader.label { name } else { "?column?" };
            Ok(calls.into_iter().map(|call| (call, label.to_owned())).collect())
        };
        let calls = if self.eat("rows from") {
            let defined = |reader: &mut Self| {
                let calls = call(reader)?;
                if reader.eat("as") {
                    reader.refuse(unreadable("a column definition list inside ROWS FROM"));
                    reader.columns(Some(&mut Vec::new()))?;
                }
                Ok(calls)
            };
            self.parenthesised(|reader| reader.list(defined))?.into_iter().flatten().collect()
        } else {
            call(self)?
        };
        let (calls, labels) = calls.into_iter().unzip();
        let (label, mut types) = (self.label.clone(), Vec::new());
        let ordinality = self.eat("with ordinality");
        let alias = match label {
            Label::Strong(name) if self.peek(1) == "(" && self.eat("as") => {
                Some(Alias { name, columns: self.columns(Some(&mut types))? })
            }
            _ => self.alias(Some(&mut types))?,
        };
        Ok(From { source: Source::Functions { calls, labels, ordinality, types }, alias, hints: Vec::new() })
    }

    /// Its columns may have types only where `types` is given.
    pub fn alias(&mut self, types: Option<&mut Vec<TypeName>>) -> Result<Option<Alias>> {
        if !self.eat("as") && !self.at_identifier() {
            return Ok(None);
        }
        let name = self.identifier()?;
        let columns = if self.peek(0) == "(" { self.columns(types)? } else { Vec::new() };
        Ok(Some(Alias { name, columns }))
    }

    fn columns(&mut self, types: Option<&mut Vec<TypeName>>) -> Result<Vec<String>> {
        let Some(types) = types.filter(|_| !matches!(self.peek(2), "," | ")")) else { return self.identifiers() };
        let column = |reader: &mut Self| {
            let name = reader.identifier()?;
            types.push(reader.type_name()?);
            if reader.eat("collate") {
                reader.refuse(unreadable("COLLATE in a column definition list"));
                reader.name(NameKind::Collation)?;
            }
            Ok(name)
        };
        self.parenthesised(|reader| reader.list(column))
    }

    fn sample(&mut self) -> Result<Option<String>> {
        if !self.eat("tablesample") {
            return Ok(None);
        }
        let start = self.at;
        let method = self.name(NameKind::Function)?;
        let mut arguments = self.parenthesised(Self::exprs)?;
        if self.eat("repeatable") {
            arguments.push(self.parenthesised(Self::expr)?);
        }
        if !method.qualifier.is_empty() || !arguments.iter().all(|arg| matches!(arg, Expr::Op(Op::Literal(_), _))) {
            self.refuse(unreadable("TABLESAMPLE with a qualified method, or arguments other than constants,"));
        }
        let words: Vec<_> = (start..self.at).map(|at| self.written(at)).collect();
        Ok(Some(format!("TABLESAMPLE {}", words.join(" "))))
    }

    /// A CTE may be planned in its reader's place, so the depths along a chain of them add up.
    fn cte_body(&mut self, name: &str) -> Result<Query> {
        let (start, siblings) = (self.at, std::mem::take(&mut self.height));
        let query = *self.subquery()?;
        let read = self.names.range(start..).filter_map(|(_, used)| self.cte_depths.get(&used.name.last));
        self.note_cte_depth(name, 1 + self.height + read.max().unwrap_or(&0))?;
        self.height = self.height.max(siblings);
        Ok(query)
    }

    /// Under RECURSIVE a CTE may read a later one. If any does, they all count as one chain.
    pub fn chain_forward_references(&mut self, start: usize, ctes: &[(Cte, usize)]) -> Result<()> {
        // Each but the first starts where the one before it ends.
        let starts: HashMap<_, _> = ctes.windows(2).map(|pair| (&pair[1].0.alias.name, pair[0].1)).collect();
        if self.names.range(start..).any(|(at, used)| starts.get(&used.name.last).is_some_and(|start| at < start)) {
            let depth = ctes.iter().filter_map(|(cte, _)| self.cte_depths.get(&cte.alias.name)).sum();
            ctes.iter().try_for_each(|(cte, _)| self.note_cte_depth(&cte.alias.name, depth))?;
        }
        Ok(())
    }

    fn note_cte_depth(&mut self, name: &str, depth: usize) -> Result<()> {
        self.cte_depths.entry(name.to_owned()).and_modify(|known| *known = depth.max(*known)).or_insert(depth);
        within(depth, MAX_CHAINED_DEPTH, "levels in CTEs that read one another")
    }

    /// One CTE, and the index of the token after it.
    pub fn cte(&mut self) -> Result<(Cte, usize)> {
        let name = self.identifier()?;
        let columns = if self.peek(0) == "(" { self.identifiers()? } else { Vec::new() };
        self.expect("as")?;
        let materialized = self.eat_any(&["materialized", "not materialized"]).map(|words| words == "materialized");
        let query = self.cte_body(&name)?;
        if self.eat_any(&["search depth first by", "search breadth first by"]).is_some() {
            self.added_column("SEARCH")?;
        }
        if self.eat("cycle") {
            self.added_column("CYCLE")?;
            if self.eat("to") {
                self.expr()?;
                self.expect("default")?;
                self.expr()?;
            }
            self.expect("using")?;
            self.identifier()?;
        }
        Ok((Cte { alias: Alias { name, columns }, materialized, query }, self.at))
    }

    fn added_column(&mut self, clause: &str) -> Result<()> {
        self.refuse(unreadable(&format!("the {clause} clause of a recursive query")));
        self.list(Self::identifier)?;
        self.expect("set")?;
        self.identifier().map(drop)
    }
}
