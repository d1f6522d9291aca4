//! Aggregates and windows over the client's rows.

use std::cmp::Ordering;

use super::Compiler;
use super::eval::join_group;
use super::native::ordering;
use super::remote::{Sent, guard, guarded};
use crate::error::Result;
use crate::plan::{Aggregate, Call, Eval, Function, Subplan};
use crate::sql::ast::Direction;
use crate::tree::{ColId, Def, Expr, Kind, Node, Ty};
use crate::types::Type;
use crate::value::Class;

/// Aggregates whose result shows the order of their rows.
const ORDERED: &[&str] =
    &["array_agg", "string_agg", "json_agg", "jsonb_agg", "json_object_agg", "jsonb_object_agg", "xmlagg"];

impl Compiler {
    pub(super) fn aggregate(&mut self, keys: &[ColId], kept: &[ColId], calls: &[Def]) -> Result<Aggregate> {
        let group = self.tree.add("group number", Ty::builtin(Type::INT4));
        let (mut here, mut elsewhere, mut there) = (Vec::new(), Vec::new(), Vec::new());
        for def @ (id, call) in calls {
            match self.function(call) {
                Some(function) => here.push((*id, self.call(function, call)?)),
                None => elsewhere.push(def.clone()),
            }
        }
        let answers = (!keys.is_empty()).then_some(group);
        for mut sent in self.whole_calls(&elsewhere)? {
            sent.defs.iter_mut().for_each(|(_, call)| keep_order(call, self.tree.column(sent.number)));
            let node = |calls: Vec<Def>| {
                // The direct arguments of an ordered-set aggregate are the same throughout a group, which must be said.
                let carried =
                    calls.iter().flat_map(|(_, call)| call.direct_arguments()).flat_map(Expr::columns).collect();
                Node::Aggregate { keys: Vec::from_iter(answers), carried, calls, partial: false, one_phase: None }
            };
            there.push(self.subplan(sent, answers, true, node)?);
        }
        let keys = keys.iter().map(|id| self.group_key(&self.tree.column(*id))).collect::<Result<_>>()?;
        Ok(Aggregate { keys, kept: kept.to_vec(), here, there, group })
    }

    pub(super) fn windows(&mut self, calls: &[Def]) -> Result<Vec<Subplan>> {
        let subplans = self.whole_calls(calls)?.into_iter().map(|sent| {
            let answers = Some(sent.number);
            self.subplan(sent, answers, true, Node::Window)
        });
        subplans.collect()
    }

    pub(super) fn show_groups(&self, keys: &[ColId], calls: &[Def]) -> String {
        let keys: Vec<&str> = keys.iter().map(|id| &*self.tree[*id].label).collect();
        let by = if keys.is_empty() { String::new() } else { format!(" by {}", keys.join(", ")) };
        (self.show(calls.iter().map(|(_, call)| call), ", ") + &by).trim_start().to_owned()
    }

    /// The allow-list of aggregates that the client computes.
    fn function(&self, expr: &Expr) -> Option<Function> {
        let call = expr.as_call().filter(|call| call.order.is_empty())?;
        let name = expr.function_name()?;
        let Some(arg) = expr.args.first().filter(|_| call.args.len() == 1) else {
            return (name == "count" && call.star).then_some(Function::Count);
        };
        if arg.ty.is(&Type::UNKNOWN) || (call.distinct && fields(arg).iter().any(|field| field.ty.equality().is_none()))
        {
            return None;
        }
        let exact = arg.ty.is_int() || arg.ty.is(&Type::NUMERIC);
        let extreme = |direction| Some(Function::Extreme(ordering(&arg.ty, &self.tree)?, direction));
        match name {
            "count" => Some(Function::Count),
            "sum" if exact => Some(Function::Sum(expr.ty.pg().clone(), arg.ty.is_int())),
            "avg" if exact => Some(Function::Avg(arg.ty.is_int())),
            "min" => extreme(Ordering::Less),
            "max" => extreme(Ordering::Greater),
            "bool_and" | "every" => Some(Function::Extreme(Class::Bool, Ordering::Less)),
            "bool_or" => Some(Function::Extreme(Class::Bool, Ordering::Greater)),
            _ => None,
        }
    }

    fn call(&mut self, function: Function, expr: &Expr) -> Result<Call> {
        let call = expr.as_call();
        let arg = expr.args.first().filter(|_| call.is_some_and(|call| !call.star));
        let distinct = arg.filter(|_| call.is_some_and(|call| call.distinct)).map_or(&[][..], fields);
        Ok(Call {
            function,
            arg: arg.map_or(Ok(Eval::Constant(Some(Default::default()))), |arg| self.eval(arg))?,
            filter: call.and_then(|call| call.filter_at()).map(|at| self.eval(&expr.args[at])).transpose()?,
            distinct: distinct.iter().map(|field| self.group_key(field)).collect::<Result<_>>()?,
        })
    }

    /// Divides calls that see all rows at once among the servers that can compute them.
    fn whole_calls(&mut self, calls: &[Def]) -> Result<Vec<Sent>> {
        let mut groups = Vec::new();
        for (id, call) in calls {
            let mut call = call.clone();
            let mut extra = self.filter_first(&mut call)?;
            if self.host(&call).is_err() {
                extra.extend(self.rank_keys(&mut call)?);
            }
            join_group(&mut groups, self.host(&call)?, ((*id, call), extra));
        }
        let mut all = Vec::new();
        for (space, members) in groups {
            let mut sent = self.sent(space);
            for (def, extra) in members {
                sent.extra.extend(extra);
                self.add(&mut sent, def)?;
            }
            all.push(sent);
        }
        Ok(all)
    }

    /// Makes a column of a call's FILTER, if it must keep rows from an argument that is computed before they are sent.
    fn filter_first(&mut self, call: &mut Expr) -> Result<Vec<(ColId, Eval)>> {
        let mut defs = Vec::new();
        if let Some(at) = call.as_call().and_then(|call| call.filter_at())
            && call.args[..at].iter().any(Expr::can_fail)
            && !self.goes_whole(call)
        {
            call.args[at] = self.tree.convert(call.args[at].clone(), &Ty::builtin(Type::BOOL));
            self.tree.extract(&mut call.args[at], &mut defs);
        }
        defs.iter().map(|(id, filter)| Ok((*id, self.eval(filter)?))).collect()
    }

    /// Puts ranks in place of the keys that only order or partition a call's rows, so that its server
    /// needs neither their types nor their collations.
    fn rank_keys(&mut self, expr: &mut Expr) -> Result<Vec<(ColId, Eval)>> {
        let Kind::Call(call, callee) = &expr.kind else { return Ok(Vec::new()) };
        let ((order, partition, window_order), own) = (call.key_ranges(), callee.own && callee.reads);
        let by_distance =
            call.over.as_ref().is_some_and(|over| over.frame.len() > 1 && over.frame[0].starts_with("RANGE"));
        let ordered =
            order.filter(|_| !call.within_group && !call.distinct).chain(window_order.filter(|_| !by_distance));
        let keys: Vec<(usize, bool)> = ordered.map(|at| (at, true)).chain(partition.map(|at| (at, false))).collect();
        let mut ranks = Vec::new();
        for (at, sorted) in keys {
            let (key, spaces) = (&expr.args[at], &self.tree.spaces);
            if key.is_constant() {
                continue;
            }
            let rank = self.rank(key, if sorted { spaces.ordering(&key.ty) } else { spaces.grouping(&key.ty) })?;
            let id = self.tree.add(
                format!("rank of {}", self.tree.show(key)),
                Ty { origin: key.ty.origin, ..Ty::builtin(Type::INT8) },
            );
            ranks.push((id, guarded(rank.eval, guard(expr, at))));
            expr.args[at] = self.tree.column(id);
        }
        if !own {
            expr.hosts = self.tree.spaces.with_operands(expr);
        }
        Ok(ranks)
    }
}

fn fields(value: &Expr) -> &[Expr] {
    if value.is_row() { &value.args } else { std::slice::from_ref(value) }
}

/// A server may reorder the rows as it groups them, where one PostgreSQL keeps a sorted subquery's order.
fn keep_order(expr: &mut Expr, number: Expr) {
    let shows = expr.function_name().is_some_and(|name| ORDERED.contains(&name));
    if let Kind::Call(call, _) = &mut expr.kind
        && shows
        && !call.distinct
    {
        expr.args.insert(call.key_ranges().0.end, number);
        call.order.push(Direction::default());
    }
}
