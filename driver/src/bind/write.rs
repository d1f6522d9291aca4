//! INSERT, UPDATE and DELETE: the rows that feed one, beneath a Map of all its expressions.

use super::conflict::stays_on_one_shard;
use super::expr::{forbid_aggregates, forbid_sets, forbid_windows};
use super::scope::Scope;
use super::{Binder, Bound, column};
use crate::SqlState;
use crate::catalog::Placement;
use crate::error::{Error, Result};
use crate::sql::ast::{self, Alias, Body, Name, Op, Source, TypeName};
use crate::tree::{Assignment, Change, ColId, Conflict, Def, Expr, Hosts, Insert, Kind, Node, Rel, Scan, Write};
use crate::types::Type;

/// A write's target, and its expressions so far.
struct Writing {
    item: ast::From,
    space: usize,
    table: std::sync::Arc<crate::catalog::Table>,
    defs: Vec<Def>,
}

impl Binder<'_, '_> {
    pub(super) fn write(&mut self, write: &ast::Write) -> Result<Bound> {
        let mut writing = self.target(&write.target)?;
        let (rel, scope, change) = match &write.change {
            ast::Change::Insert(insert) => self.insert(insert, &mut writing)?,
            ast::Change::Update(set, select) => {
                let (rel, scope) = self.matching(select, &writing)?;
                let set = self.within(scope.clone(), |binder| binder.set_list(set, &mut writing))?;
                (rel, scope, Change::Update(set))
            }
            ast::Change::Delete(select) => {
                let (rel, scope) = self.matching(select, &writing)?;
                (rel, scope, Change::Delete)
            }
        };
        let target = first_scan(&scope)?;
        let outputs = self.within(scope, |binder| binder.returning(&write.returning, &mut writing))?;
        let write = Write { target, change };
        self.check_placed(&write).map_err(|error| error.in_space(self.tree.spaces.name(writing.space), None))?;
        self.tree.write = Some(write);
        let mut rel = rel.under(Node::Map(writing.defs));
        for rel in self.tree.ctes.iter_mut().chain(&mut self.tree.originals).chain([&mut rel]) {
            pin_sequences(rel, writing.space);
        }
        Ok(Bound { rel, outputs })
    }

    fn target(&self, item: &ast::From) -> Result<Writing> {
        let mut item = item.clone();
        let Source::Table { name, .. } = &mut item.source else { return Err(no_target()) };
        let (space, table) = self.tree.spaces.table(name)?;
        self.tree.spaces.require_writable(space)?;
        // In full, so that no CTE can take its place.
        name.qualifier = vec![self.tree.spaces.name(space).into(), table.schema.clone()];
        Ok(Writing { item, space, table, defs: Vec::new() })
    }

    fn check_placed(&self, write: &Write) -> Result<()> {
        let Scan { space, table, .. } = &write.target;
        let fault = match self.tree.spaces.placement(*space, table) {
            Placement::Routed(key) if write.updates().iter().any(|(at, _)| table.columns[*at].name == key) => {
                format!("a change to its routing key \"{key}\" could move a row to another shard")
            }
            Placement::Unsharded | Placement::Routed(_) => return Ok(()),
            Placement::Replicated => "it is replicated, and a write can change only one shard".into(),
            _ => "it is scattered, so no key tells which shard to write".into(),
        };
        Err(Error::unsupported(format!("cannot write \"{}\": {fault}", table.name)))
    }

    /// The target's rows, joined to the other tables and filtered.
    fn matching(&mut self, select: &ast::Select, writing: &Writing) -> Result<(Rel, Scope)> {
        let mut select = select.clone();
        select.from.insert(0, writing.item.clone());
        self.block(&select, |binder, rel| {
            let scope = binder.scopes.last().cloned().unwrap_or_default();
            forbid_lateral(&rel, first_scan(&scope)?)?;
            let filter = select.filter.as_ref().map(|filter| binder.scalar(filter, "WHERE")).transpose()?;
            Ok((rel.filter(Vec::from_iter(filter)), scope))
        })
    }

    fn insert(&mut self, insert: &ast::Insert, writing: &mut Writing) -> Result<(Rel, Scope, Change)> {
        let query = &insert.rows;
        let bare = query.with.is_empty() && query.order.is_empty() && query.limit.is_none() && query.offset.is_none();
        let (rel, rows, from_query) = match &query.body {
            Body::Values(rows) if bare => {
                let row = |row: &Vec<ast::Expr>| row.iter().map(|value| self.assigned(value, "VALUES")).collect();
                (Rel::one_row(), rows.iter().map(row).collect::<Result<Vec<Vec<_>>>>()?, false)
            }
            _ => {
                let mut bound = self.query(query)?;
                let ids = bound.ids();
                let values = take_select_list(&mut bound.rel, &ids, &ids);
                (bound.rel, vec![values.into_iter().map(Some).collect()], true)
            }
        };
        let places = writing.places(&insert.columns, &rows)?;
        let row =
            |row: Vec<Option<Expr>>| places.iter().zip(row).map(|(at, it)| self.assign(*at, it, writing)).collect();
        let rows = rows.into_iter().map(row).collect();
        let scope = self.table_scope(writing.item.clone())?;
        let conflict = insert.conflict.as_ref().map(|it| self.conflict(it, scope.clone(), writing)).transpose()?;
        Ok((rel, scope, Change::Insert(Insert { rows, from_query, overriding: insert.overriding, conflict })))
    }

    fn conflict(&mut self, conflict: &ast::Conflict, mut scope: Scope, writing: &mut Writing) -> Result<Conflict> {
        self.check_arbiters(conflict, writing)?;
        let alias = Some(Alias { name: "excluded".into(), columns: Vec::new() });
        let proposed = self.table_scope(ast::From { alias, ..writing.item.clone() })?;
        let excluded = first_scan(&proposed)?;
        if !conflict.set.is_empty() {
            scope.extend(proposed)?;
        }
        self.within(scope, |binder| {
            let set = binder.set_list(&conflict.set, writing)?;
            let filter = conflict.filter.as_ref().map(|filter| binder.scalar(filter, "WHERE")).transpose()?;
            // As an operand of AND, it must be boolean.
            let filter = filter.map(|it| binder.add_def("condition", Expr::all(vec![it, Expr::truth(true)]), writing));
            Ok(Conflict { index: conflict.index.clone(), excluded, set, filter })
        })
    }

    fn check_arbiters(&self, conflict: &ast::Conflict, Writing { space, table, .. }: &Writing) -> Result<()> {
        let spaces = &self.tree.spaces;
        match spaces.placement(*space, table) {
            Placement::Routed(key)
                if spaces.settings(*space).shard_count() > 1
                    && !stays_on_one_shard(&conflict.arbiters, table, &key) =>
            {
                let message = format!(
                    "cannot write \"{}\": ON CONFLICT could miss a row on another shard; name the columns of a unique \
                     index that has the routing key \"{key}\"",
                    table.name
                );
                Err(Error::unsupported(message).in_space(spaces.name(*space), None))
            }
            _ => Ok(()),
        }
    }

    fn set_list(&mut self, set: &[(String, ast::Expr)], writing: &mut Writing) -> Result<Vec<Assignment>> {
        let assignment = |(name, value): &(String, ast::Expr)| {
            let value = self.assigned(value, "UPDATE")?;
            Ok(self.assign(writing.place(name)?, value, writing))
        };
        set.iter().map(assignment).collect()
    }

    /// `None` for DEFAULT.
    fn assigned(&mut self, value: &ast::Expr, clause: &str) -> Result<Option<Expr>> {
        let default = matches!(value, ast::Expr::Op(Op::Syntax { name: "default", .. }, _));
        (!default).then(|| self.scalar(value, clause)).transpose()
    }

    /// A quoted literal or a parameter takes the column's type. The server converts any other value as it stores it.
    fn assign(&mut self, at: usize, value: Option<Expr>, writing: &mut Writing) -> Assignment {
        let table = writing.table.clone();
        let (field, hosts) = (&table.columns[at], Hosts::only(writing.space));
        let typed = |value: Expr| {
            if !value.is_bare_literal() && !matches!(value.kind, Kind::Op(Op::Param(_))) {
                return value;
            }
            let name = Name { qualifier: Vec::new(), last: field.ty.pg().name().into(), position: 0 };
            // Only an interval is read by its modifier: '3' is three years in an `interval year`.
            let fields = field.modified_base.as_deref().filter(|_| *field.ty.pg() == Type::INTERVAL);
            let sql = fields.unwrap_or(field.ty.sql()).into();
            let ty = TypeName { name, sql, array: field.ty.element().is_some(), modified: fields.is_some() };
            Expr { hosts, ..Expr::op(Op::Cast(ty), vec![value]) }
        };
        (at, value.map(|value| self.add_def(&field.name, typed(value), writing)))
    }

    fn returning(&mut self, items: &[ast::Item], writing: &mut Writing) -> Result<Vec<(String, ColId)>> {
        let mut outputs = Vec::new();
        for item in items {
            for (name, expr) in self.expand(&item.expr)? {
                forbid_aggregates(&expr, "RETURNING")?;
                forbid_windows(&expr, "RETURNING")?;
                forbid_sets(&expr, "RETURNING")?;
                let name = name.or_else(|| item.name.clone()).unwrap_or_else(|| self.subquery_name(&expr));
                outputs.push((name.clone(), self.add_def(&name, expr, writing)));
            }
        }
        Ok(outputs)
    }

    fn add_def(&mut self, label: &str, expr: Expr, writing: &mut Writing) -> ColId {
        let id = self.untyped(label);
        writing.defs.push((id, expr));
        id
    }
}

impl Writing {
    fn place(&self, name: &str) -> Result<usize> {
        self.table.columns.iter().position(|column| column.name == name).ok_or_else(|| {
            let message = format!("column \"{name}\" of relation \"{}\" does not exist", self.table.name);
            Error::query(SqlState::UNDEFINED_COLUMN, message)
        })
    }

    /// The column that each value of an inserted row goes to.
    fn places<T>(&self, listed: &[String], rows: &[Vec<T>]) -> Result<Vec<usize>> {
        let width = rows.first().map_or(0, Vec::len);
        let places: Vec<usize> = match listed {
            [] => (0..width.min(self.table.columns.len())).collect(),
            _ => listed.iter().map(|name| self.place(name)).collect::<Result<_>>()?,
        };
        let fault = match width.cmp(&places.len()) {
            _ if rows.iter().any(|row| row.len() != width) => "VALUES lists must all be the same length",
            std::cmp::Ordering::Greater => "INSERT has more expressions than target columns",
            std::cmp::Ordering::Less => "INSERT has more target columns than expressions",
            std::cmp::Ordering::Equal => return Ok(places),
        };
        Err(Error::query(SqlState::SYNTAX_ERROR, fault))
    }
}

/// A query's outputs, as the expressions of its select list where nothing else needs them. The target's server can
/// then evaluate them, which matters to `nextval`. `read` are the columns that the nodes above need.
fn take_select_list(rel: &mut Rel, outputs: &[ColId], read: &[ColId]) -> Vec<Expr> {
    let read = [read, &rel.node.reads()].concat();
    let defs = match &mut rel.node {
        Node::Order(_) => {
            // A volatile column beneath it is computed for other rows, or in another order.
            let beneath = std::iter::successors(rel.inputs.first(), |rel| rel.inputs.first());
            let defs = beneath.flat_map(|rel| if let Node::Map(defs) = &rel.node { &defs[..] } else { &[] });
            let read = Vec::from_iter(defs.filter(|(_, expr)| expr.is_volatile()).map(|(id, _)| *id).chain(read));
            return take_select_list(&mut rel.inputs[0], outputs, &read);
        }
        Node::Map(defs) => defs,
        _ => &mut Vec::new(),
    };
    let take = |id: &ColId| {
        let alone = read.iter().filter(|own| *own == id).count() == 1;
        let at = defs.iter().position(|(own, _)| own == id && alone);
        at.map_or_else(|| column(*id), |at| defs.remove(at).1)
    };
    outputs.iter().map(take).collect()
}

/// Has the target's space evaluate the sequence functions, since no other may change a sequence.
fn pin_sequences(rel: &mut Rel, space: usize) {
    let mut pin = |part: &mut Expr| {
        let names_one = part.function_name() == Some("pg_get_serial_sequence")
            || matches!(&part.kind, Kind::Op(Op::Cast(ty)) if ty.name.last == "regclass");
        if (names_one || part.uses_sequence()) && part.hosts.has(space) {
            part.hosts = Hosts::only(space);
        }
        false
    };
    let mut visit = |part: &mut Expr| {
        let pinned = part.uses_sequence() && part.hosts.has(space);
        if pinned {
            part.rewrite(&mut pin);
        }
        pinned
    };
    rel.walk_mut(&mut |rel| rel.node.exprs_mut().into_iter().for_each(|expr| expr.rewrite(&mut visit)));
}

/// The tables in FROM or USING may not read the target.
fn forbid_lateral(tables: &Rel, target: Scan) -> Result<()> {
    let message = format!("invalid reference to FROM-clause entry for table \"{}\"", target.alias);
    let own = Node::Scan(target).defined();
    match tables.contains(|node| node.reads().iter().any(|id| own.contains(id))) {
        true => Err(Error::query(SqlState::INVALID_COLUMN_REFERENCE, message)),
        false => Ok(()),
    }
}

fn first_scan(scope: &Scope) -> Result<Scan> {
    scope.tables.first().and_then(|table| table.scan.clone()).ok_or_else(no_target)
}

fn no_target() -> Error {
    Error::internal("a write's target is not a table")
}
