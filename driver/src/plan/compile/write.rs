//! A write is one statement on its target's server, which is sent what it needs from elsewhere.
//!
//! An UPDATE or DELETE whose rows that server can find is sent with its own conditions. Otherwise the client finds
//! them, and names each by its place in the table, which holds because both statements see one snapshot.

use std::sync::Arc;

use super::remote::sent_rows;
use super::{Compiler, is_native};
use crate::catalog::Placement;
use crate::error::{Error, Result};
use crate::plan::fragment::{Source, Writing};
use crate::plan::rewrite::normalize;
use crate::plan::site::{Spread, Test, site};
use crate::plan::{Eval, Feed, Fragment, Operator, Shards, Work};
use crate::sql::ast::{Op, Sublink};
use crate::tree::{ColId, Def, Expr, Kind, Node, Rel, Scan, ScanColumn, Ty, Write};
use crate::types::Type;
use crate::value::{Class, Modifier};

/// The tables that the target is joined to, the conditions, and the shards.
type InPlace = (Rel, Vec<Expr>, Option<Shards>);

/// A write's expressions, as they are divided between the target's server and the query that feeds it.
struct Division<'a> {
    write: &'a Write,
    /// The columns of the feeding query.
    offered: Vec<ColId>,
    /// What that query computes for the write.
    parts: Vec<Def>,
    onces: &'a mut Vec<Expr>,
}

impl Compiler {
    /// `onces` are the values that are computed first.
    pub(super) fn write(
        &mut self,
        write: Write,
        mut rel: Rel,
        outputs: &[ColId],
        onces: &mut Vec<Expr>,
    ) -> Result<Operator> {
        rel.node.each_subquery(&mut |it| it.rel = normalize(it.rel.take(), &it.outputs, &self.tree));
        let (Node::Map(defs), Ok([rows])) = (rel.node, <[Rel; 1]>::try_from(rel.inputs)) else {
            return Err(Error::internal("a write has no expressions"));
        };
        match self.in_place(&write, &rows, &defs)? {
            Some((from, conditions, shards)) => {
                let writing = Writing { write, defs, from, conditions };
                self.writer(writing, outputs, shards, None)
            }
            None => self.fed(write, rows, defs, outputs, onces),
        }
    }

    /// `None` unless it is an UPDATE or DELETE that its server can run alone.
    fn in_place(&mut self, write: &Write, rows: &Rel, defs: &[Def]) -> Result<Option<InPlace>> {
        if write.insert().is_some() {
            return Ok(None);
        }
        let ids: Vec<ColId> = defs.iter().map(|(id, _)| *id).collect();
        let all = normalize(rows.clone().map(defs.to_vec()), &ids, &self.tree);

        let (mut from, mut filter) = match &rows.node {
            Node::Inner(_) => (rows.inputs[0].clone(), rows.node.clone()),
            _ => (rows.clone(), Node::Inner(Vec::new())),
        };
        let Some(site) = site(&all, &self.tree).filter(|_| remove_target(&mut from)) else { return Ok(None) };
        let shards = site.spread.map(|spread| self.shards(spread)).transpose()?;
        if shards.as_ref().is_some_and(|shards| shards.routes.is_empty()) {
            // The rows that are found will tell the shard.
            let key = self.key_column(&write.target);
            if filter.exprs().into_iter().any(|condition| key.is_some_and(|key| equates(condition, key))) {
                return Ok(None);
            }
            return Err(self.unplaced(&write.target, "no condition confines its routing key to one shard"));
        }
        filter.each_subquery(&mut |it| it.rel = normalize(it.rel.take(), &it.outputs, &self.tree));
        let read: Vec<ColId> = defs.iter().flat_map(|(_, expr)| expr.columns()).chain(filter.reads()).collect();
        Ok(Some((normalize(from, &read, &self.tree), filter.exprs().into_iter().cloned().collect(), shards)))
    }

    fn fed(
        &mut self,
        write: Write,
        rows: Rel,
        mut defs: Vec<Def>,
        outputs: &[ColId],
        onces: &mut Vec<Expr>,
    ) -> Result<Operator> {
        let (target, assignments) = (&write.target, write.assignments());
        let mut division = Division { write: &write, offered: rows.columns(), parts: Vec::new(), onces };
        let (key, mut keys) = (self.routing_key(target)?, Vec::new());
        for (id, expr) in &mut defs {
            let Some((at, _)) = assignments.iter().find(|(_, value)| *value == Some(*id)) else {
                self.divide(expr, &mut division)?;
                continue;
            };
            let (field, ty) = (target.columns[*at].0, self.tree[target.columns[*at].0].ty.clone());
            // Any value can be stored as text, also one whose type the target's space lacks.
            if !self.accepts(&expr.ty, target) && matches!(Class::of(ty.pg()), Some(Class::Text | Class::PaddedText)) {
                *expr = self.tree.convert(expr.clone(), &Ty::builtin(Type::TEXT));
            }
            let routes = key == Some(field);
            if !self.stays(expr, &division) || (routes && !(expr.is_constant() && is_native(expr, &self.tree))) {
                self.compute_elsewhere(expr, &mut division)?;
            }
            keys.extend(routes.then(|| self.tree.convert(expr.clone(), &ty)));
        }
        let Division { mut parts, offered, onces, .. } = division;
        let conditions = match write.insert() {
            Some(insert) if key.is_some() && keys.len() < insert.rows.len() => {
                return Err(self.unplaced(target, "each new row must be given its routing key"));
            }
            Some(_) => Vec::new(),
            None => {
                keys.extend(key.map(|key| self.tree.column(key)));
                self.identify(target, key, &mut parts)?
            }
        };

        let mut sent: Vec<ColId> = defs.iter().map(|(_, it)| it).chain(&conditions).flat_map(Expr::columns).collect();
        let own = Node::Scan(target.clone()).defined();
        sent.retain(|id| (offered.contains(id) && !own.contains(id)) || parts.iter().any(|(part, _)| part == id));
        sent.sort_unstable();
        sent.dedup();
        if sent.is_empty() {
            // Only a column tells the server how many rows there are.
            sent.push(self.tree.define(Expr::truth(true), &mut parts));
        }
        let read: Vec<ColId> = sent.iter().copied().chain(keys.iter().flat_map(Expr::columns)).collect();
        let rows = rows.map(parts);
        self.check_sequences(target, &defs, &rows, onces)?;
        let source = self.query(rows, &read)?;
        let shards = key.map(|key| self.candidates(key, &keys)).transpose()?;
        let keys: Vec<Eval> = keys.iter().map(|key| self.eval(key)).collect::<Result<_>>()?;
        let feed = Feed { slot: self.tree.slot(), key: key.map(|key| (self.tree[key].ty.pg().clone(), keys)) };
        let listed = write.insert().is_some_and(|insert| !insert.from_query);
        let from = if listed { Rel::one_row() } else { sent_rows(feed.slot, &sent) };
        self.writer(Writing { write, defs, from, conditions }, outputs, shards, Some((feed, source)))
    }

    /// `currval` follows `nextval` row by row only within one statement.
    fn check_sequences(&self, target: &Scan, defs: &[Def], rows: &Rel, onces: &[Expr]) -> Result<()> {
        let own = |test| defs.iter().any(|(_, expr)| has_part(expr, test));
        let earlier = |test| {
            onces.iter().any(|expr| has_part(expr, test))
                || self.tree.ctes.iter().chain([rows]).any(|rel| computes(rel, test))
        };
        let (uses, recalls): (PartTest, PartTest) = (Expr::uses_sequence, Expr::recalls_sequence);
        if own(uses) && earlier(uses) && (own(recalls) || earlier(recalls)) {
            return Err(self.unplaced(target, "currval or lastval would run apart from another sequence function"));
        }
        Ok(())
    }

    /// The target's routing key, if its space is sharded.
    fn key_column(&self, target: &Scan) -> Option<ColId> {
        let Placement::Routed(name) = self.tree.spaces.placement(target.space, &target.table) else { return None };
        target.table.columns.iter().position(|column| column.name == name).map(|at| target.columns[at].0)
    }

    /// As [`Self::key_column`], for a key that the client must route.
    fn routing_key(&self, target: &Scan) -> Result<Option<ColId>> {
        let Some(key) = self.key_column(target) else { return Ok(None) };
        let key = Some(key).filter(|key| self.tree.spaces.can_locate(self.tree[*key].ty.pg(), target.space));
        key.map(Some).ok_or_else(|| self.unplaced(target, "its space's rule cannot tell which shard holds a key"))
    }

    /// The shards to reserve. Unless the keys are known beforehand, that is all.
    fn candidates(&mut self, key: ColId, keys: &[Expr]) -> Result<Shards> {
        let known = keys.iter().all(|key| key.is_constant() && is_native(key, &self.tree));
        let routes = Vec::from_iter(known.then(|| (self.tree[key].ty.pg().clone(), Test::Among(keys.to_vec()))));
        let column = self.tree[key].table_column();
        let modifier = column.and_then(|column| Modifier::of(column.ty.pg(), column.modified_base.as_ref()?));
        Ok(Shards { modifier, ..self.shards(Spread { routes, ..Spread::default() })? })
    }

    /// The conditions by which the server finds again the rows that the client has read.
    fn identify(&mut self, target: &Scan, key: Option<ColId>, parts: &mut Vec<Def>) -> Result<Vec<Expr>> {
        if !matches!(target.table.kind, 'r' | 'p') {
            let cause = "only a table, not a view or foreign table, can be updated or deleted from across servers";
            return Err(self.unplaced(target, cause));
        }
        let places = target.columns.iter().filter(|(_, it)| matches!(it, ScanColumn::System("ctid" | "tableoid")));
        // With the key, a row that lies on the wrong shard cannot be taken for another.
        let same = places.map(|(id, _)| *id).chain(key).map(|id| {
            let read = self.tree.copy(id);
            parts.push((read, self.tree.column(id)));
            self.tree.compare("=", self.tree.column(id), self.tree.column(read))
        });
        Ok(same.collect())
    }

    fn accepts(&self, ty: &Ty, target: &Scan) -> bool {
        self.tree.spaces.accepting(ty).has(target.space)
    }

    /// Whether the target's server can evaluate all of it.
    fn stays(&self, expr: &Expr, division: &Division) -> bool {
        let target = &division.write.target;
        let own = |id: &ColId| !division.offered.contains(id) || target.columns.iter().any(|(own, _)| own == id);
        let local =
            |rel: &Rel| site(rel, &self.tree).is_some_and(|it| it.spread.is_none() && it.hosts.has(target.space));
        expr.all_hosts().has(target.space)
            && expr.subqueries().iter().all(|subquery| local(&subquery.rel))
            && expr.columns().iter().all(|id| own(id) || self.accepts(&self.tree[*id].ty, target))
    }

    /// Divides an expression of RETURNING or ON CONFLICT, which sees the row as it is written.
    fn divide(&mut self, expr: &mut Expr, division: &mut Division) -> Result<()> {
        let target = &division.write.target;
        if self.stays(expr, division) {
            return Ok(());
        }
        let own = Node::Scan(target.clone()).defined();
        let visible = division.write.insert().is_none() && expr.reads_only(&division.offered) && !expr.reads_any(&own);
        let uncollated = expr.ty.collate.collation().is_none_or(|collation| collation.is_default);
        if visible || (expr.columns().is_empty() && !expr.is_volatile() && uncollated) {
            return self.compute_elsewhere(expr, division);
        }
        if !expr.hosts.has(target.space) || matches!(expr.kind, Kind::Subquery(_) | Kind::Column(_)) {
            let cause = format!("{} needs both the written row and another server", self.tree.show(expr));
            return Err(self.unplaced(target, &cause));
        }
        expr.args.iter_mut().try_for_each(|arg| self.divide(arg, division))
    }

    /// Replaces an expression by its value, which the target's server is sent.
    fn compute_elsewhere(&mut self, expr: &mut Expr, division: &mut Division) -> Result<()> {
        let target = &division.write.target;
        if !self.accepts(&expr.ty, target) {
            let shared = self.tree.spaces.sharing(expr.ty.origin).has(target.space);
            let cause = if shared { "its space has no such type; cast it" } else { "share_with keeps it away" };
            return Err(self.unplaced(target, &format!("it cannot be sent {}: {cause}", self.tree.show(expr))));
        }
        let listed = division.write.insert().is_some_and(|insert| !insert.from_query);
        let for_each_row = division.write.insert().is_none() || expr.is_volatile() || !expr.columns().is_empty();
        if for_each_row && !listed {
            self.tree.extract(expr, &mut division.parts);
        } else {
            if expr.is_volatile() {
                // A subquery runs once, however often its value is asked for.
                let (ty, mut defs) = (expr.ty.clone(), Vec::new());
                let id = self.tree.define(expr.clone(), &mut defs);
                *expr = Expr::subquery(Sublink::Scalar, Vec::new(), Rel::one_row().map(defs), vec![id]).typed(ty);
            }
            let once = Expr { ty: expr.ty.clone(), ..Expr::new(Kind::Once(division.onces.len()), Vec::new()) };
            division.onces.push(std::mem::replace(expr, once));
        }
        Ok(())
    }

    fn writer(
        &mut self,
        writing: Writing,
        outputs: &[ColId],
        shards: Option<Shards>,
        fed: Option<(Feed, Operator)>,
    ) -> Result<Operator> {
        let (space, label) = (writing.write.target.space, writing.write.target.table.name.clone());
        let may_differ = |key: &ColId| self.tree[*key].table_column().is_some_and(|it| writing.write.may_alter(it));
        let stored_key = self.key_column(&writing.write.target).filter(may_differ);
        let returned: Vec<ColId> = outputs.iter().copied().chain(stored_key).collect();
        let wire_types = self.wire_types(space, &returned)?;
        let reads: PartTest = |part| match &part.kind {
            Kind::Call(_, callee) => callee.reads,
            Kind::Subquery(subquery) => !subquery.rel.spaces().is_empty(),
            _ => false,
        };
        let fragment = Fragment {
            shards,
            slots: fed.iter().map(|(feed, _)| feed.slot).collect(),
            writes: true,
            stored_key,
            // An INSERT that reads nothing itself needs no snapshot in common with the reads.
            tables: writing.write.insert().is_none() || writing.defs.iter().any(|(_, expr)| has_part(expr, reads)),
            ..Fragment::new(self.fragments.len(), space, Source::Write(Box::new(writing)), returned, wire_types)
        };
        let (fragment, (feed, source)) = (Arc::new(fragment), fed.unzip());
        self.fragments.push(fragment.clone());
        Ok(Operator::new(Work::Write(fragment, feed), Vec::from_iter(source), outputs, label))
    }

    fn unplaced(&self, target: &Scan, cause: &str) -> Error {
        let error = Error::unsupported(format!("cannot write \"{}\": {cause}", target.table.name));
        error.in_space(self.tree.spaces.name(target.space), None)
    }
}

type PartTest = fn(&Expr) -> bool;

/// Whether any part passes `test`, in subqueries too.
fn has_part(expr: &Expr, test: PartTest) -> bool {
    expr.contains(&test) || expr.subqueries().iter().any(|subquery| computes(&subquery.rel, test))
}

fn computes(rel: &Rel, test: PartTest) -> bool {
    rel.contains(|node| node.exprs().iter().any(|expr| expr.contains(&test)))
}

/// Whether a condition holds only where `key` equals some other value.
fn equates(condition: &Expr, key: ColId) -> bool {
    let is_key = |expr: &Expr| expr.as_column() == Some(key);
    match &condition.kind {
        Kind::Op(Op::And) => condition.args.iter().any(|arg| equates(arg, key)),
        Kind::Op(Op::Or) => condition.args.iter().all(|arg| equates(arg, key)),
        Kind::Op(Op::Infix(operator)) => operator == "=" && condition.args.iter().any(is_key),
        Kind::Op(Op::InList) => is_key(&condition.args[0]),
        Kind::Op(Op::Quantified { operator, all: false }) => operator == "=" && is_key(&condition.args[0]),
        Kind::Subquery(subquery) => {
            matches!(&subquery.link, Sublink::Any(operator) if operator == "=") && condition.args.iter().any(is_key)
        }
        _ => false,
    }
}

/// Takes the target, which comes first, out of a list of tables. False if another depends on it.
fn remove_target(tables: &mut Rel) -> bool {
    match (&tables.node, &mut tables.inputs[..]) {
        (Node::Scan(_), _) => *tables = Rel::one_row(),
        (Node::Join(_), [Rel { node: Node::Scan(_), .. }, rest]) => *tables = rest.take(),
        (Node::Join(_), [first, _]) => return remove_target(first),
        _ => return false,
    }
    true
}
