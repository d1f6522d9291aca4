//! sqlparser's tree of an outline, into ours.
//!
//! An outline holds only PostgreSQL's keywords, so the clauses of other dialects cannot be in its tree.

use sqlparser::ast as sp;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use super::ast::{Body, Cte, Expr, From, Join, JoinKind, On, Query, SetOp, Source};
use super::outline::{Outline, Piece};
use super::reader::Reader;
use super::{MAX_DEPTH, MAX_NESTING, syntax_error, within};
use crate::error::{Error, Result};

/// Generous bounds for a debug build, where sqlparser's frames outgrow its own guard. It parses
/// nested joins, and drops a chain of set operations, by recursion.
const STACK_FOR_QUERY: usize = 1 << 20;
const STACK_FOR_NESTED_JOIN: usize = 256 << 10;
const STACK_FOR_TOKEN: usize = 256;

pub fn bare(body: Body) -> Query {
    Query { recursive: false, with: Vec::new(), body, order: Vec::new(), limit: None, offset: None, with_ties: false }
}

pub fn query(reader: &mut Reader, outline: Outline, recursive: bool, with: Vec<Cte>) -> Result<Query> {
    let Outline { tokens, pieces, nesting, .. } = outline;
    let stack = STACK_FOR_QUERY + nesting * STACK_FOR_NESTED_JOIN + tokens.len() * STACK_FOR_TOKEN;
    stacker::maybe_grow(stack, stack, || {
        let mut parser =
            Parser::new(&PostgreSqlDialect {}).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
        let tree = parser.parse_query();
        let next = parser.peek_token_ref();
        let tree = match tree {
            Ok(tree) if next.token == Token::EOF => tree,
            Ok(_) => return Err(reader.unexpected_at(next.span.start.column as usize)),
            Err(error) => {
                // The column of an outline's token is the index of the user's.
                let column = error.to_string().rsplit_once("Column: ").and_then(|(_, column)| column.parse().ok());
                return Err(reader.unexpected_at(column.unwrap_or(reader.at)));
            }
        };
        let mut lowering = Lowering { pieces, height: 0 };
        let query = lowering.query(&tree, recursive, with).map_err(|error| error.at(reader.token().position))?;
        reader.deepen(lowering.height)?;
        Ok(query)
    })
}

struct Lowering {
    pieces: Vec<Option<Piece>>,
    /// The most levels of joins and set operations above any piece.
    height: usize,
}

fn malformed() -> Error {
    syntax_error("syntax error: a clause is incomplete or out of place")
}

/// Fills a clause, which a query has only once, however it is parenthesised.
fn once<T: Default + PartialEq>(clause: &mut T, value: T, name: &str) -> Result<()> {
    if *clause != T::default() {
        return Err(syntax_error(format!("multiple {name} clauses not allowed")));
    }
    *clause = value;
    Ok(())
}

impl Lowering {
    fn take(&mut self, index: Option<&sp::Ident>) -> Option<Piece> {
        self.pieces.get_mut(index?.value.parse::<usize>().ok()?)?.take()
    }

    fn piece(&mut self, expr: &sp::Expr) -> Option<Piece> {
        let sp::Expr::Identifier(index) = expr else { return None };
        self.take(Some(index))
    }

    fn named(&mut self, name: &sp::ObjectName) -> Option<Piece> {
        self.take(name.0.first()?.as_ident())
    }

    fn expr(&mut self, expr: &sp::Expr) -> Result<Expr> {
        let Some(Piece::Expr(expr)) = self.piece(expr) else { return Err(malformed()) };
        Ok(expr)
    }

    fn reach(&mut self, depth: usize) -> Result<()> {
        self.height = self.height.max(depth);
        within(depth, MAX_DEPTH, "levels of operators, joins and set operations")
    }

    /// As in PostgreSQL, clauses after a parenthesised query become its own.
    fn query(&mut self, tree: &sp::Query, recursive: bool, with: Vec<Cte>) -> Result<Query> {
        let mut query = match self.body(&tree.body, 0)? {
            Body::Query(inner) => *inner,
            body => bare(body),
        };
        if !with.is_empty() {
            once(&mut query.with, with, "WITH")?;
            query.recursive = recursive;
        }
        if let Some(order) = &tree.order_by {
            let sp::OrderByKind::Expressions(keys) = &order.kind else { return Err(malformed()) };
            let Some(Piece::Order(keys)) = keys.first().and_then(|key| self.piece(&key.expr)) else {
                return Err(malformed());
            };
            once(&mut query.order, keys, "ORDER BY")?;
        }
        if let Some(sp::LimitClause::LimitOffset { limit, offset, .. }) = &tree.limit_clause {
            if let Some(Piece::Limit(count, ties)) = limit.as_ref().and_then(|limit| self.piece(limit)) {
                once(&mut query.limit, count, "LIMIT")?;
                query.with_ties = ties;
            }
            if let Some(offset) = offset {
                once(&mut query.offset, Some(self.expr(&offset.value)?), "OFFSET")?;
            }
        }
        if query.with_ties && query.order.is_empty() {
            return Err(syntax_error("WITH TIES cannot be specified without ORDER BY clause"));
        }
        // Whatever sqlparser made of a piece that is left, it must not be dropped in silence.
        if self.pieces.iter().any(Option::is_some) { Err(malformed()) } else { Ok(query) }
    }

    fn body(&mut self, tree: &sp::SetExpr, depth: usize) -> Result<Body> {
        self.reach(depth)?;
        let piece = match tree {
            sp::SetExpr::Select(select) => return self.select(select, depth),
            sp::SetExpr::SetOperation { op, set_quantifier, .. } => {
                return self.set(tree, *op, *set_quantifier == sp::SetQuantifier::All, depth + 1);
            }
            sp::SetExpr::Query(inner) => return self.body(&inner.body, depth),
            sp::SetExpr::Table(table) => self.take(table.table_name.as_ref()),
            sp::SetExpr::Values(values) => values.rows.first().and_then(|row| self.piece(row.content.first()?)),
            _ => None,
        };
        match piece {
            Some(Piece::Rows(rows)) => Ok(Body::Values(rows)),
            Some(Piece::Query(query)) => {
                let plain =
                    query.with.is_empty() && query.order.is_empty() && query.limit.is_none() && query.offset.is_none();
                Ok(if plain { query.body } else { Body::Query(query) })
            }
            _ => Err(malformed()),
        }
    }

    fn set(&mut self, mut tree: &sp::SetExpr, operator: sp::SetOperator, all: bool, depth: usize) -> Result<Body> {
        let op = match operator {
            sp::SetOperator::Union => SetOp::Union,
            sp::SetOperator::Intersect => SetOp::Intersect,
            sp::SetOperator::Except | sp::SetOperator::Minus => SetOp::Except,
        };
        let mut arms = Vec::new();
        while let sp::SetExpr::SetOperation { left, op: next, set_quantifier, right } = tree
            && (arms.is_empty()
                || op == SetOp::Union && *next == operator && (*set_quantifier == sp::SetQuantifier::All) == all)
        {
            arms.push(self.body(right, depth)?);
            tree = left;
        }
        arms.push(self.body(tree, depth)?);
        arms.reverse();
        Ok(Body::Set { op, all, arms })
    }

    fn select(&mut self, tree: &sp::Select, depth: usize) -> Result<Body> {
        let [sp::SelectItem::ExprWithAlias { expr: head, .. }] = &tree.projection[..] else { return Err(malformed()) };
        let Some(Piece::Head(mut select)) = self.piece(head) else { return Err(malformed()) };
        select.from = tree.from.iter().map(|from| self.joins(from, depth)).collect::<Result<_>>()?;
        select.filter = tree.selection.as_ref().map(|filter| self.expr(filter)).transpose()?;
        select.having = tree.having.as_ref().map(|having| self.expr(having)).transpose()?;
        if let sp::GroupByExpr::Expressions(keys, _) = &tree.group_by
            && let Some(Piece::Groups(groups)) = keys.first().and_then(|key| self.piece(key))
        {
            (select.groups, select.distinct_groups) = groups;
        }
        Ok(Body::Select(select))
    }

    fn joins(&mut self, tree: &sp::TableWithJoins, depth: usize) -> Result<From> {
        use sp::JoinOperator as J;
        let mut left = self.table(&tree.relation, depth + tree.joins.len())?;
        for (index, join) in tree.joins.iter().enumerate() {
            let (kind, constraint) = match &join.join_operator {
                J::Join(on) | J::Inner(on) | J::CrossJoin(on) => (JoinKind::Inner, on),
                J::Left(on) | J::LeftOuter(on) => (JoinKind::Left, on),
                J::Right(on) | J::RightOuter(on) => (JoinKind::Right, on),
                J::FullOuter(on) => (JoinKind::Full, on),
                _ => return Err(malformed()),
            };
            let on = match constraint {
                sp::JoinConstraint::On(condition) => On::Condition(self.expr(condition)?),
                sp::JoinConstraint::Natural => On::Natural,
                sp::JoinConstraint::Using(names) => match names.first().and_then(|name| self.named(name)) {
                    Some(Piece::Using(columns, alias)) => On::Using(columns, alias),
                    _ => return Err(malformed()),
                },
                sp::JoinConstraint::None if matches!(join.join_operator, J::CrossJoin(_)) => On::Cross,
                _ => return Err(syntax_error("syntax error: JOIN needs ON or USING")),
            };
            let right = self.table(&join.relation, depth + tree.joins.len() - index)?;
            let source = Source::Join(Box::new(Join { kind, left, right, on, nested: false }));
            left = From { source, alias: None, hints: Vec::new() };
        }
        Ok(left)
    }

    fn table(&mut self, tree: &sp::TableFactor, depth: usize) -> Result<From> {
        self.reach(depth)?;
        match tree {
            sp::TableFactor::Table { name, alias: None, args: None, .. } => match self.named(name) {
                Some(Piece::Table(table)) => Ok(*table),
                _ => Err(malformed()),
            },
            sp::TableFactor::NestedJoin { table_with_joins, alias } => {
                let mut from = self.joins(table_with_joins, depth)?;
                if let Source::Join(join) = &mut from.source {
                    join.nested = true;
                }
                if let Some(alias) = alias {
                    let Some(Piece::Alias(alias)) = self.take(Some(&alias.name)) else { return Err(malformed()) };
                    from.alias = Some(alias);
                }
                Ok(from)
            }
            _ => Err(malformed()),
        }
    }
}
