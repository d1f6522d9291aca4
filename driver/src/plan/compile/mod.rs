//! The placed tree becomes operators: a read for each part that a server can answer, and the client's work above.

mod aggregate;
mod eval;
mod join;
mod keys;
mod native;
mod offer;
mod order;
mod read;
mod remote;
mod set;
mod steer_join;
mod steer_read;
mod subquery;
mod write;

use std::collections::HashMap;
use std::sync::Arc;

pub use native::is_native;

use super::rewrite::{hoist_constants, hoist_subqueries, normalize, pin_moments, place};
use super::site::site;
use super::{Fragment, Operator, Plan, Reach, Work};
use crate::error::{Error, Result};
use crate::tree::{ColId, Expr, Hosts, JoinKind, Node, Rel, Role, SlotId, Step, Tree};
use offer::Offer;

struct Compiler {
    tree: Tree,
    fragments: Vec<Arc<Fragment>>,
    /// The columns that are read of each CTE not yet compiled.
    kept: HashMap<usize, Vec<ColId>>,
    /// The spaces whose tables the statement reads, which are the first to be asked to evaluate.
    used: Hosts,
    /// The hinted step whose reads are being compiled.
    step: Option<Arc<Step>>,
    /// What became of each offer of keys.
    offered: HashMap<SlotId, Result<Reach, &'static str>>,
}

pub fn statement(mut rel: Rel, outputs: &[ColId], mut tree: Tree) -> Result<Plan> {
    let (mut values, mut used, mut bodies) = (Vec::new(), Hosts::NONE, std::mem::take(&mut tree.ctes));
    for rel in bodies.iter_mut().chain([&mut rel]) {
        used = used | rel.spaces();
        pin_moments(rel, &tree);
        hoist_constants(rel, &mut values, &tree);
    }
    tree.ctes = bodies;
    let (fragments, kept, offered) = Default::default();
    let mut compiler = Compiler { tree, fragments, kept, used, step: None, offered };
    let root = match compiler.tree.write.clone() {
        Some(write) => compiler.write(write, rel, outputs, &mut values)?,
        None => compiler.query(rel, outputs)?,
    };
    let onces = values.iter().map(|value| compiler.eval(value)).collect::<Result<_>>()?;
    let mut ctes = Vec::new();
    // A body reads only earlier CTEs, so all readers of the last one are known.
    while let Some(index) = compiler.kept.keys().copied().max() {
        let (body, columns) = (compiler.tree.ctes[index].take(), compiler.kept.remove(&index).unwrap_or_default());
        ctes.resize_with(compiler.tree.ctes.len(), || None);
        ctes[index] = Some(compiler.query(body, &columns)?);
    }
    Ok(Plan::of(compiler.tree, root, compiler.fragments, ctes, onces))
}

impl Compiler {
    /// A relation that reads no outer column.
    fn query(&mut self, rel: Rel, outputs: &[ColId]) -> Result<Operator> {
        let rel = place(normalize(rel, outputs, &self.tree), outputs, &mut self.tree);
        self.rel(rel, outputs, Vec::new())
    }

    /// An operator that gives those of `wanted` that the relation has.
    fn rel(&mut self, mut rel: Rel, wanted: &[ColId], offers: Vec<Offer>) -> Result<Operator> {
        let columns = among(&rel.columns(), wanted);
        if let Some(site) = site(&rel, &self.tree).filter(|site| site.tables || makes_rows(&rel)) {
            return self.read(rel, site, &columns, offers, None);
        }
        if matches!(rel.node, Node::Values { .. } | Node::Functions { .. } | Node::Generate(_)) {
            let hoisted = hoist_subqueries(rel, &mut self.tree)?;
            return self.rel(hoisted, wanted, Vec::new());
        }
        let mut below = self.route(&rel, offers);
        let mut read = [&columns[..], &rel.node.reads()].concat();
        let sources = |pairs: &[(ColId, ColId)]| -> Vec<ColId> {
            columns.iter().filter_map(|id| pairs.iter().find(|(own, _)| own == id)).map(|(_, source)| *source).collect()
        };
        let mut label = String::new();
        let mut step = self.step.clone();
        let work = match &rel.node {
            Node::Inner(conditions) if rel.inputs.len() > 1 => {
                return self.join((JoinKind::Inner, false), conditions, rel.inputs, &columns, below);
            }
            Node::Join(join) => return self.join((join.kind, join.hinted), &join.on, rel.inputs, &columns, below),
            Node::Order(order) => return self.order(order, rel.inputs.remove(0), &columns, below.remove(0)),
            Node::Set { .. } => return self.set(rel, &columns, below),
            Node::Page { .. } => return self.page(rel, &columns),
            Node::Inner(conditions) if conditions.is_empty() && rel.inputs.is_empty() => Work::OneRow,
            Node::Inner(conditions) => {
                if rel.inputs.is_empty() {
                    (rel.inputs, below) = (vec![Rel::one_row()], vec![Vec::new()]);
                }
                label = self.show(conditions, " AND ");
                Work::Filter(conditions.iter().map(|condition| self.eval(condition)).collect::<Result<_>>()?)
            }
            Node::Slot { slot, columns, .. } => Work::Slot(*slot, sources(columns)),
            Node::Cte { index, columns } => {
                self.kept.entry(*index).or_default().extend(sources(columns));
                label = format!("CTE {}", index + 1);
                Work::Cte(*index, sources(columns))
            }
            Node::Map(defs) => {
                label = self.show(defs.iter().map(|(_, expr)| expr), ", ");
                Work::Map(self.computes(defs)?)
            }
            &Node::Apply { outer } => {
                let right = rel.inputs.remove(1);
                read.extend(right.outer_columns());
                let outputs = among(&right.columns(), &columns);
                Work::Apply { right: Box::new(self.correlated(right, &outputs, false)?), outer }
            }
            Node::Aggregate { keys, carried, calls, .. } => {
                label = self.show_groups(keys, calls);
                Work::Aggregate(self.aggregate(keys, &among(&[&keys[..], carried].concat(), &columns), calls)?)
            }
            Node::Window(calls) => {
                label = self.show(calls.iter().map(|(_, call)| call), ", ");
                Work::Window(self.windows(calls)?)
            }
            Node::Recursive { slot, all, columns, arms } => {
                let keys = columns.iter().filter(|_| !all).map(|id| self.group_key(&self.tree.column(*id)));
                let keys = keys.collect::<Result<_>>()?;
                Work::Recursive { slot: *slot, all_columns: columns.clone(), arms: arms.clone(), keys }
            }
            Node::Step(own) => {
                step = Some(own.clone());
                label = own.label.clone();
                Work::Step(own.clone())
            }
            Node::Mark(mark) => match mark.role {
                Role::MostGroups(most) => Work::MostGroups(most),
                _ => return self.rel(rel.inputs.remove(0), &columns, below.remove(0)),
            },
            Node::Choice => Work::Choice,
            _ => return Err(Error::internal("a server's work was placed on the client")),
        };
        std::mem::swap(&mut self.step, &mut step);
        let inputs = rel.inputs.into_iter().zip(below).map(|(input, offers)| self.rel(input, &read, offers));
        let inputs = inputs.collect::<Result<_>>()?;
        self.step = step;
        Ok(Operator::new(work, inputs, &columns, label))
    }

    fn show<'a>(&self, exprs: impl IntoIterator<Item = &'a Expr>, separator: &str) -> String {
        exprs.into_iter().map(|expr| self.tree.show(expr)).collect::<Vec<_>>().join(separator)
    }
}

/// Whether it has rows that only a server can make.
fn makes_rows(rel: &Rel) -> bool {
    rel.contains(|node| {
        matches!(
            node,
            Node::Values { .. }
                | Node::Functions { .. }
                | Node::Generate(_)
                | Node::Slot { .. }
                | Node::Recursive { .. }
        )
    })
}

/// Those of `wanted` that are `offered`, each once.
fn among(offered: &[ColId], wanted: &[ColId]) -> Vec<ColId> {
    let mut left: std::collections::HashSet<ColId> = offered.iter().copied().collect();
    wanted.iter().copied().filter(|id| left.remove(id)).collect()
}
