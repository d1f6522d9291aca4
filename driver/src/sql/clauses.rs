//! The lists inside a query's clauses.

use std::mem;

use super::ast::{Direction, Expr, Item, Literal, Op, Select};
use super::expr::{Level, literal};
use super::reader::{Label, Reader};
use super::{MAX_GROUPING_SETS, keywords, unreadable, within};
use crate::SqlState;
use crate::error::{Error, Result};

const MAX_CUBE_KEYS: usize = MAX_GROUPING_SETS.ilog2() as usize;

/// Grouping sets, as indexes into a list of keys.
type Sets = Vec<Vec<usize>>;
/// The expressions of each key, which may be a list, and their weight.
type Keys = Vec<(Vec<Expr>, usize)>;

pub fn select(items: Vec<Item>) -> Select {
    Select {
        hints: Vec::new(),
        distinct: None,
        items,
        from: Vec::new(),
        filter: None,
        groups: Vec::new(),
        distinct_groups: false,
        having: None,
    }
}

fn flatten(expr: Expr, into: &mut Vec<Expr>) {
    match expr {
        Expr::Op(Op::Row, fields) => fields.into_iter().for_each(|field| flatten(field, into)),
        other => into.push(other),
    }
}

impl Reader<'_> {
    /// From after SELECT to the end of its output list.
    pub fn select_head(&mut self) -> Result<Select> {
        let hints = self.hints.claim(self.at - 1);
        self.find_windows()?;
        let distinct = match self.eat_any(&["distinct on", "distinct", "all"]) {
            Some("distinct on") => Some(self.parenthesised(Self::exprs)?),
            Some("distinct") => Some(Vec::new()),
            _ => None,
        };
        let ends = self.at_query_end()
            || keywords::QUERY_TAILS.contains(&self.peek(0))
            || matches!(self.peek(0), "from" | "where" | "group" | "having" | "window" | "into");
        let items = if ends && distinct.is_none() { Vec::new() } else { self.list(Self::item)? };
        Ok(Select { hints, distinct, ..select(items) })
    }

    pub fn item(&mut self) -> Result<Item> {
        if self.eat("*") {
            return Ok(Item { expr: Expr::Star(self.name_between(self.at - 1, self.at - 1)), name: None });
        }
        let expr = self.expr()?;
        let aliased = self.eat("as") || self.token().is_word() && !keywords::needs_as(self.peek(0));
        let name = match mem::take(&mut self.label) {
            _ if aliased => Some(self.any_word()?),
            Label::None => Some("?column?".into()),
            Label::Weak(name) | Label::Strong(name) => Some(name),
            Label::Star => None,
        };
        Ok(Item { name: name.filter(|_| !matches!(expr, Expr::Star(_) | Expr::Fields(_))), expr })
    }

    pub fn sort_keys(&mut self) -> Result<Vec<(Expr, Direction)>> {
        self.list(|reader| {
            let key = reader.expr()?;
            let descending = match reader.eat_any(&["asc", "desc", "using <", "using >", "using"]) {
                Some("using") => {
                    reader.refuse(unreadable("ORDER BY with USING and an operator other than < or >"));
                    reader.operator()?;
                    false
                }
                word => matches!(word, Some("desc" | "using >")),
            };
            let nulls = reader.eat_any(&["nulls first", "nulls last"]);
            Ok((key, Direction { descending, nulls_first: nulls.map_or(descending, |nulls| nulls == "nulls first") }))
        })
    }

    /// What follows FETCH: the count, and whether ties are kept.
    pub fn fetch(&mut self) -> Result<(Expr, bool)> {
        self.eat_any(&["first", "next"]).ok_or_else(|| self.unexpected())?;
        let count = match self.peek(0) {
            "row" | "rows" => literal(Literal::Number("1".into())),
            _ => self.expr_above(Level::Cast)?,
        };
        self.eat_any(&["row", "rows"]).ok_or_else(|| self.unexpected())?;
        Ok((count, self.eat_any(&["only", "with ties"]).ok_or_else(|| self.unexpected())? != "only"))
    }

    /// What follows GROUP BY: the sets, and whether equal ones count once.
    pub fn grouping_sets(&mut self) -> Result<(Vec<Vec<Expr>>, bool)> {
        let distinct = self.eat_any(&["distinct", "all"]) == Some("distinct");
        let (mut keys, mut sets): (Keys, Sets) = (Vec::new(), vec![Vec::new()]);
        self.list(|reader| {
            let factor = reader.grouping_element(&mut keys)?;
            within(sets.len() * factor.len(), MAX_GROUPING_SETS, "grouping sets")?;
            if let ([set], [more]) = (&mut sets[..], &factor[..]) {
                set.extend(more);
                return Ok(());
            }
            let size = |sets: &Sets| sets.iter().map(Vec::len).sum::<usize>();
            reader.copy(size(&sets) * (factor.len() - 1) + size(&factor) * (sets.len() - 1))?;
            sets = sets.iter().flat_map(|set| factor.iter().map(move |more| [&set[..], more].concat())).collect();
            Ok(())
        })?;
        if sets.len() > 1 {
            self.copy(sets.iter().flatten().map(|&key| keys[key].1).sum())?;
        }
        let exprs = |set: &Vec<usize>| set.iter().flat_map(|&key| keys[key].0.iter().cloned()).collect();
        Ok((sets.iter().map(exprs).collect(), distinct))
    }

    fn grouping_element(&mut self, keys: &mut Keys) -> Result<Sets> {
        let sets = match self.eat_any(&["( )", "rollup (", "cube (", "grouping sets ("]) {
            None => return Ok(vec![vec![self.grouping_key(keys)?]]),
            Some("( )") => return Ok(vec![Vec::new()]),
            Some("rollup (") => {
                let all = self.list(|reader| reader.grouping_key(keys))?;
                self.copy(all.len().saturating_mul(all.len()) / 2)?;
                (0..=all.len()).rev().map(|length| all[..length].to_vec()).collect()
            }
            Some("cube (") => {
                let all = self.list(|reader| reader.grouping_key(keys))?;
                if all.len() > MAX_CUBE_KEYS {
                    let message = format!("CUBE is limited to {MAX_CUBE_KEYS} elements");
                    return Err(Error::limit(SqlState::TOO_MANY_COLUMNS, message));
                }
                self.copy(1 << all.len())?;
                let subset =
                    |mask: usize| (0..all.len()).filter(|bit| mask >> bit & 1 == 1).map(|bit| all[bit]).collect();
                (0..1 << all.len()).rev().map(subset).collect()
            }
            Some(_) => self.list(|reader| reader.nested(|reader| reader.grouping_element(keys)))?.concat(),
        };
        self.expect(")")?;
        Ok(sets)
    }

    fn grouping_key(&mut self, keys: &mut Keys) -> Result<usize> {
        let (start, explicit_row, mut exprs) = (self.weight(), self.peek(0) == "row", Vec::new());
        match self.expr()? {
            row if explicit_row => exprs.push(row),
            other => flatten(other, &mut exprs),
        }
        keys.push((exprs, self.weight() - start));
        Ok(keys.len() - 1)
    }
}
