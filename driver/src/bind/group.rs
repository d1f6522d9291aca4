//! GROUP BY, aggregates and grouping sets.

use std::collections::HashSet;

use super::{Binder, Bound, column};
use crate::SqlState;
use crate::error::{Error, Result};
use crate::sql::ast::Op;
use crate::tree::{ColId, Def, Expr, Node, Rel, ScanColumn};

impl Binder<'_, '_> {
    /// Groups `rel`, and rewrites `exprs` over the groups. `calls` are the aggregates within their subqueries.
    pub(super) fn group(
        &mut self,
        mut rel: Rel,
        (sets, distinct): (Vec<Vec<Expr>>, bool),
        mut calls: Vec<Def>,
        mut exprs: Vec<&mut Expr>,
    ) -> Result<Rel> {
        let own = rel.columns();
        let mut keys: Vec<Def> = Vec::new();
        let mut defs = Vec::new();
        let mut key_id = |key: Expr| {
            keys.iter().find(|(_, known)| known.is_like(&key)).map(|(id, _)| *id).unwrap_or_else(|| {
                let id = key.as_column().filter(|id| own.contains(id)).unwrap_or_else(|| {
                    let id = self.untyped(&self.tree.show(&key));
                    defs.push((id, key.clone()));
                    id
                });
                keys.push((id, key));
                id
            })
        };
        // Rows are equal if their fields are. Among several sets a row is one key, NULL where it is left out.
        let plain = sets.len() == 1;
        let fields = |key: Expr| if plain && key.is(&Op::Row) && !key.args.is_empty() { key.args } else { vec![key] };
        let mut sets: Vec<Vec<ColId>> =
            sets.into_iter().map(|set| set.into_iter().flat_map(fields).map(&mut key_id).collect()).collect();
        for set in &mut sets {
            set.sort_unstable();
            set.dedup();
        }
        let mut seen = HashSet::new();
        sets.retain(|set| !distinct || seen.insert(set.clone()));
        let generated = self.lift(defs.iter_mut().map(|(_, key)| key), Expr::is_set_returning);
        if !generated.is_empty() {
            rel = Rel::new(Node::Apply { outer: false }, vec![rel, Rel::leaf(Node::Generate(generated))]);
        }
        let rel = rel.map(defs);

        calls.extend(self.lift(exprs.iter_mut().map(|expr| &mut **expr), Expr::is_aggregate));
        let mut groupings: Vec<Def> = calls.extract_if(.., |(_, call)| call.is(&Op::Grouping)).collect();
        for expr in exprs.iter_mut().map(|expr| &mut **expr).chain(groupings.iter_mut().map(|(_, it)| it)) {
            expr.rewrite(&mut |part| {
                let key = keys.iter().find(|(_, key)| key.is_like(part));
                key.map(|(id, _)| *part = column(*id)).is_some()
            });
        }
        let lifted: Vec<Def> = keys.iter().map(|(id, key)| (*id, key.lifted(*id))).collect();
        let keys: Vec<ColId> = keys.into_iter().map(|(id, _)| id).collect();
        groupings.extend(self.lift(exprs.iter_mut().map(|expr| &mut **expr), |part| part.is(&Op::Grouping)));
        if groupings.iter().flat_map(|(_, it)| &it.args).any(|arg| arg.as_column().is_none_or(|id| !keys.contains(&id)))
        {
            let message = "arguments to GROUPING must be grouping expressions of the associated query level";
            return Err(Error::query(SqlState::GROUPING_ERROR, message));
        }
        exprs.iter_mut().for_each(|expr| expr.substitute(&lifted));
        let mut carried: Vec<ColId> = exprs.iter().flat_map(|expr| expr.columns()).collect();
        carried.retain(|id| own.contains(id) && !keys.contains(id));
        carried.sort_unstable();
        carried.dedup();
        carried.iter().try_for_each(|id| self.check_dependent(*id, &sets))?;

        if sets.len() < 2 {
            let groupings = groupings.into_iter().map(|(id, _)| (id, Expr::int(0))).collect();
            return Ok(rel.aggregate(keys, carried, calls).map(groupings));
        }
        self.grouping_sets(rel, &sets, [keys, carried], calls, &groupings, exprs)
    }

    /// A column may stand outside GROUP BY if every set has its table's primary key, or the column by way of USING.
    fn check_dependent(&self, id: ColId, sets: &[Vec<ColId>]) -> Result<()> {
        let side =
            |id: ColId| self.merged.iter().rev().fold(id, |id, [merged, side]| if id == *merged { *side } else { id });
        let is_key =
            |id: ColId| !sets.is_empty() && sets.iter().all(|set| set.iter().any(|key| side(*key) == side(id)));
        let mut scans =
            self.scopes.last().into_iter().flat_map(|scope| &scope.tables).filter_map(|it| it.scan.as_ref());
        let dependent = scans.find(|scan| scan.columns.iter().any(|(own, _)| *own == id)).is_some_and(|scan| {
            let grouped = |at: &usize| {
                let key = scan.columns.iter().find(|(_, source)| *source == ScanColumn::Field(*at));
                key.is_some_and(|(key, _)| is_key(*key))
            };
            !scan.table.primary_key.is_empty() && scan.table.primary_key.iter().all(grouped)
        });
        let label = &self.tree[id].label;
        let message =
            format!("column \"{label}\" must appear in the GROUP BY clause or be used in an aggregate function");
        if dependent || is_key(id) { Ok(()) } else { Err(Error::query(SqlState::GROUPING_ERROR, message)) }
    }

    /// One aggregate for each set, over one reading of the input.
    fn grouping_sets(
        &mut self,
        rel: Rel,
        sets: &[Vec<ColId>],
        [keys, carried]: [Vec<ColId>; 2],
        calls: Vec<Def>,
        groupings: &[Def],
        exprs: Vec<&mut Expr>,
    ) -> Result<Rel> {
        let mut read: Vec<ColId> = calls.iter().flat_map(|(_, call)| call.columns()).collect();
        read.extend(keys.iter().chain(&carried));
        let inputs: Vec<ColId> = rel.columns().into_iter().filter(|id| read.contains(id)).collect();
        let outputs = inputs.iter().map(|id| (self.tree[*id].label.clone(), *id)).collect();
        // A server can group its own rows once for each set, which beats sending them all.
        let copied = rel.spaces().iter().count() == 1 && !rel.is_volatile() && !rel.has_steps() && sets.len() <= 16;
        let input = self.keep(String::new(), Bound { rel, outputs }, copied);
        let mut arms = Vec::new();
        for set in sets {
            let copy = self.read(&input)?;
            let renamed: Vec<Def> = inputs.iter().copied().zip(copy.ids().into_iter().map(column)).collect();
            let own = |id: &ColId| renamed.iter().find(|(old, _)| old == id).and_then(|(_, new)| new.as_column());
            let (mut outputs, mut defs, mut own_calls) = (Vec::new(), Vec::new(), Vec::new());
            for key in keys.iter().chain(&carried) {
                let kept = own(key).filter(|_| set.contains(key) || carried.contains(key));
                outputs.push(kept.unwrap_or_else(|| self.tree.define(Expr::null(), &mut defs)));
            }
            for (_, call) in &calls {
                let mut call = call.clone();
                call.substitute(&renamed);
                outputs.push(self.tree.define(call, &mut own_calls));
            }
            for (_, grouping) in groupings {
                let absent = grouping.args.iter().map(|arg| arg.as_column().is_some_and(|id| !set.contains(&id)));
                outputs.push(
                    self.tree.define(Expr::int(absent.fold(0, |bits, bit| bits << 1 | i32::from(bit))), &mut defs),
                );
            }
            let (keys, carried) = (set.iter().filter_map(own).collect(), carried.iter().filter_map(own).collect());
            arms.push((copy.rel.aggregate(keys, carried, own_calls).map(defs), outputs));
        }
        let results = calls.iter().chain(groupings).map(|(id, _)| id);
        let old: Vec<ColId> = keys.iter().chain(&carried).chain(results).copied().collect();
        let new: Vec<ColId> = old.iter().map(|id| self.untyped(&self.tree[*id].label.clone())).collect();
        new.iter().zip(&old).for_each(|(new, old)| self.tree[*new].typed_as = Some(*old));
        let renamed: Vec<Def> = old.into_iter().zip(new.iter().copied().map(column)).collect();
        exprs.into_iter().for_each(|expr| expr.substitute(&renamed));
        Ok(Rel::union_all(new, arms))
    }
}
