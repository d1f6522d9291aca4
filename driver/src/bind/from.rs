//! The FROM clause.

use std::collections::HashSet;
use std::sync::Arc;

use super::hints::Steps;
use super::scope::{Named, Scope, find_column};
use super::{Binder, Bound, column};
use crate::SqlState;
use crate::catalog::Table;
use crate::catalog::placement::{Placement, unclassified};
use crate::error::{Error, Result};
use crate::sql::ast::{self, Alias, Name, On, Op, Source};
use crate::tree::{ColId, Collate, Expr, Hosts, Join, JoinKind, Kind, Node, Rel, Scan, ScanColumn, Ty};
use crate::types::Type;

const SYSTEM_COLUMNS: [(&str, Type); 4] =
    [("ctid", Type::TID), ("xmin", Type::XID), ("xmax", Type::XID), ("tableoid", Type::OID)];

pub type Item = (Rel, Scope);

impl Binder<'_, '_> {
    pub(super) fn from(&mut self, items: &[ast::From], steps: &mut Option<Steps>) -> Result<Item> {
        let (mut rel, mut scope) = (None, Scope::default());
        for item in items {
            let (right, names) = self.item(item, &scope, steps)?;
            scope.extend(names)?;
            let join = Join { hinted: steps.is_some(), comma: true, ..Join::default() };
            rel = Some(match rel {
                Some(left) => connect(left, right, join)?,
                None => right,
            });
        }
        Ok((rel.unwrap_or_else(Rel::one_row), scope))
    }

    /// The names of one table, outside any FROM clause.
    pub(super) fn table_scope(&mut self, table: ast::From) -> Result<Scope> {
        self.item(&table, &Scope::default(), &mut None).map(|(_, scope)| scope)
    }

    /// `before` is what LATERAL may refer to.
    fn item(&mut self, item: &ast::From, before: &Scope, steps: &mut Option<Steps>) -> Result<Item> {
        let alias = item.alias.as_ref();
        let (rel, scope) = match &item.source {
            Source::Join(join) if !join.nested => return self.join(join, before, steps),
            Source::Join(join) => {
                let (rel, scope) = self.join(join, before, &mut None)?;
                if alias.is_some() {
                    self.derived(Bound { rel, outputs: scope.columns }, "", alias)?
                } else {
                    (rel, scope)
                }
            }
            Source::Table { name, only, sample } => match self.cte(name)? {
                Some(bound) => self.derived(bound, &name.last, alias)?,
                None => self.scan(name, *only, sample.clone(), alias)?,
            },
            Source::Query { query, lateral } => {
                let visible = if *lateral { before.clone() } else { Scope::default() };
                let bound = self.within(visible, |binder| binder.query(query))?;
                self.derived(bound, "subquery", alias)?
            }
            Source::Functions { calls, labels, ordinality, types } => {
                let calls = self.within(before.clone(), |binder| binder.exprs(calls))?;
                self.functions(calls, labels, *ordinality, types, alias)?
            }
        };
        let rel = self.hints.apply(item, rel, &self.tree.spaces)?;
        let Some(steps) = steps else { return Ok((rel, scope)) };
        let step = steps.next(item, &scope);
        Ok((rel.under(Node::Step(Arc::new(step))), scope))
    }

    fn scan(&mut self, name: &Name, only: bool, sample: Option<String>, alias: Option<&Alias>) -> Result<Item> {
        let (space, table) = self.tree.spaces.table(name)?;
        self.check_placement(space, &table)
            .map_err(|error| error.in_space(self.tree.spaces.name(space), None).at(name.position))?;
        let label = alias.map_or(&table.name, |alias| &alias.name).clone();
        let origin = Hosts::only(space);
        let (mut columns, mut named) = (Vec::new(), Vec::new());
        for (at, field) in table.columns.iter().enumerate() {
            let collate = field.collation.clone().map_or(Collate::None, Collate::Implicit);
            let id = self.tree.add(format!("{label}.{}", field.name), Ty { data: field.ty.clone(), collate, origin });
            self.tree[id].base = Some((table.clone(), at));
            columns.push((id, ScanColumn::Field(at)));
            named.push((field.name.clone(), id));
        }
        for (name, ty) in SYSTEM_COLUMNS.into_iter().filter(|(name, _)| named.iter().all(|(own, _)| own != name)) {
            let id = self.tree.add(format!("{label}.{name}"), Ty { origin, ..Ty::builtin(ty) });
            columns.push((id, ScanColumn::System(name)));
        }
        let whole_row = self.tree.add(&label, Ty { data: table.row_type.clone(), collate: Collate::None, origin });
        columns.push((whole_row, ScanColumn::WholeRow));
        rename(&mut named, alias)?;
        let scan = Scan { space, table, alias: label.clone(), only, sample, hints: Arc::default(), columns };
        let whole_row = column(whole_row);
        let named = Named {
            name: label,
            columns: named,
            whole_row,
            scan: Some(scan.clone()),
            aliased: alias.is_some(),
            joined: false,
        };
        Ok((Rel::leaf(Node::Scan(scan)), Scope::of(named)))
    }

    fn check_placement(&self, space: usize, table: &Table) -> Result<()> {
        let name = &table.name;
        match self.tree.spaces.placement(space, table) {
            Placement::Unclassified => Err(unclassified(name)),
            Placement::Routed(key) if table.columns.iter().all(|column| column.name != key) => {
                Err(Error::config(format!("table \"{name}\" has no column \"{key}\", which routing.columns names")))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn derived(&mut self, bound: Bound, name: &str, alias: Option<&Alias>) -> Result<Item> {
        let name = alias.map_or(name, |alias| &alias.name).to_owned();
        let (mut columns, mut defs) = (bound.outputs, Vec::new());
        rename(&mut columns, alias)?;
        let mut seen = HashSet::new();
        for (own, id) in &mut columns {
            // A column that is selected twice makes two, which a grouping set can tell apart.
            if !seen.insert(*id) {
                let copy = self.tree.copy(*id);
                defs.push((copy, column(std::mem::replace(id, copy))));
            }
            if self.tree[*id].base.is_none() {
                self.tree[*id].label = format!("{name}.{own}");
            }
        }
        // An outer join pads the whole row with one NULL, not with a row of NULLs.
        let present = column(self.tree.define(Expr::truth(true), &mut defs));
        let whole_row = Expr::op(Op::Case { simple: false }, vec![present, named_row(&columns), Expr::null()]);
        Ok((
            bound.rel.map(defs),
            Scope::of(Named { name, columns, whole_row, scan: None, aliased: true, joined: false }),
        ))
    }

    /// Whether each side of USING is known to need no cast. To drop a modifier is one.
    fn uncast(&self, sides: [ColId; 2]) -> [bool; 2] {
        let [a, b] = sides.map(|id| &self.tree[id]);
        let width = |ty: &Ty| [Type::INT2, Type::INT4, Type::INT8].iter().position(|int| ty.is(int));
        let modified = [a, b].map(|side| side.table_column().map(|column| column.modified));
        match width(&a.ty).zip(width(&b.ty)) {
            Some((a, b)) => [a >= b, b >= a],
            None if a.ty.is(&Type::UNKNOWN) || a.ty.data != b.ty.data => [false; 2],
            None => [modified != [Some(true), Some(false)], true],
        }
    }

    fn join(&mut self, join: &ast::Join, before: &Scope, steps: &mut Option<Steps>) -> Result<Item> {
        let (left, left_scope) = self.item(&join.left, before, steps)?;
        let mut visible = before.clone();
        visible.extend(left_scope.clone())?;
        let (mut right, right_scope) = self.item(&join.right, &visible, steps)?;
        let mut scope = left_scope.clone();
        scope.extend(right_scope.clone())?;
        let (mut on, mut shared) = (Vec::new(), Vec::new());
        match &join.on {
            On::Cross => {}
            On::Condition(condition) => {
                on.push(self.within(scope.clone(), |it| it.scalar(condition, "JOIN conditions"))?)
            }
            On::Using(names, _) => shared.clone_from(names),
            On::Natural => {
                let names = left_scope.columns.iter().map(|(name, _)| name.clone());
                shared.extend(names.filter(|name| right_scope.columns.iter().any(|(own, _)| own == name)));
            }
        }
        let (mut merged, mut defs) = (Vec::new(), Vec::new());
        for name in &shared {
            let [a, b] = [&left_scope, &right_scope].map(|side| {
                let missing = format!("column \"{name}\" specified in USING clause does not exist in both tables");
                find_column(&side.columns, name)?.ok_or_else(|| Error::query(SqlState::UNDEFINED_COLUMN, missing))
            });
            let (a, b) = (a?, b?);
            if merged.iter().any(|(own, _)| own == name) {
                let message = format!("column name \"{name}\" appears more than once in USING clause");
                return Err(Error::query(SqlState::DUPLICATE_COLUMN, message));
            }
            on.push(Expr::op(Op::Infix("=".into()), vec![column(a), column(b)]));
            let id = match (join.kind, self.uncast([a, b])) {
                (ast::JoinKind::Inner | ast::JoinKind::Left, [true, _]) => a,
                (ast::JoinKind::Inner | ast::JoinKind::Right, [_, true]) => b,
                (kind, _) => {
                    let id = self.tree.define(Expr::new(Kind::Merged(kind), vec![column(a), column(b)]), &mut defs);
                    let side = if kind == ast::JoinKind::Right { b } else { a };
                    self.merged.extend((kind != ast::JoinKind::Full).then_some([id, side]));
                    id
                }
            };
            merged.push((name.clone(), id));
        }
        if let On::Using(_, Some(name)) = &join.on {
            let table = Named {
                name: name.clone(),
                whole_row: named_row(&merged),
                columns: merged.clone(),
                scan: None,
                aliased: true,
                joined: true,
            };
            scope.extend(Scope { tables: vec![table], columns: Vec::new() })?;
        }
        scope.tables.iter_mut().for_each(|table| table.joined = true);
        scope.columns.retain(|(name, _)| !shared.contains(name));
        scope.columns.splice(0..0, merged);
        let kind = match join.kind {
            ast::JoinKind::Inner => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
        };
        let join = Join { kind, on, hinted: steps.is_some(), comma: join.on == On::Cross, lookup: false };
        let padding = if kind == JoinKind::Left { self.padding(&mut right)? } else { None };
        let mut rel = connect(left, right, join)?.map(defs);
        if let Some(padding) = padding {
            rel = self.pad(rel, padding, &right_scope, &mut scope);
        }
        Ok((rel, scope))
    }
}

fn named_row(columns: &[(String, ColId)]) -> Expr {
    let (names, fields) = columns.iter().map(|(name, id)| (name.clone(), column(*id))).unzip();
    Expr::new(Kind::NamedRow(names), fields)
}

fn connect(left: Rel, right: Rel, join: Join) -> Result<Rel> {
    let offered = left.columns();
    let lateral = right.outer_columns().iter().any(|id| offered.contains(id));
    Ok(match join.kind {
        JoinKind::Inner if lateral => Rel::new(Node::Apply { outer: false }, vec![left, right]).filter(join.on),
        JoinKind::Left if lateral => Rel::new(Node::Apply { outer: true }, vec![left, right.filter(join.on)]),
        _ if lateral => {
            let message = "the combining JOIN type must be INNER or LEFT for a LATERAL reference";
            return Err(Error::query(SqlState::INVALID_COLUMN_REFERENCE, message));
        }
        _ => Rel::new(Node::Join(join), vec![left, right]),
    })
}

pub fn rename(columns: &mut [(String, ColId)], alias: Option<&Alias>) -> Result<()> {
    let Some(Alias { name, columns: names }) = alias else { return Ok(()) };
    if names.len() > columns.len() {
        let message =
            format!("table \"{name}\" has {} columns available but {} columns specified", columns.len(), names.len());
        return Err(Error::query(SqlState::INVALID_COLUMN_REFERENCE, message));
    }
    columns.iter_mut().zip(names).for_each(|((own, _), name)| own.clone_from(name));
    Ok(())
}
