//! Drops the columns that nothing reads.

use std::collections::HashSet;

use crate::sql::ast::{SetOp, Sublink};
use crate::tree::{ColId, Node, Rel};

pub fn prune(rel: &mut Rel, outputs: &[ColId]) {
    keep(rel, &mut outputs.iter().copied().collect());
}

/// Ids are unique, so one growing set serves the whole tree, as long as readers come first.
fn keep(rel: &mut Rel, read: &mut HashSet<ColId>) {
    match &mut rel.node {
        Node::Join(join) if join.lookup && !rel.inputs[1].columns().iter().any(|id| read.contains(id)) => {
            *rel = rel.inputs.remove(0);
            return keep(rel, read);
        }
        Node::Scan(scan) => scan.columns.retain(|(id, _)| read.contains(id)),
        Node::Slot { columns, sent: false, .. } | Node::Cte { columns, .. } => {
            columns.retain(|(id, _)| read.contains(id))
        }
        Node::Map(defs) | Node::Window(defs) => {
            for at in (0..defs.len()).rev() {
                if read.contains(&defs[at].0) || defs[at].1.is_volatile() {
                    read.extend(defs[at].1.columns());
                } else {
                    defs.remove(at);
                }
            }
            if defs.is_empty() {
                *rel = rel.inputs.remove(0);
                return keep(rel, read);
            }
        }
        Node::Aggregate { carried, calls, .. } => {
            carried.retain(|id| read.contains(id));
            calls.retain(|(id, _)| read.contains(id));
        }
        Node::Set { op: SetOp::Union, all: true, columns, arms } => {
            for at in (0..columns.len()).rev() {
                if !read.contains(&columns[at]) {
                    columns.remove(at);
                    arms.iter_mut().for_each(|arm| _ = arm.remove(at));
                }
            }
        }
        _ => {}
    }
    rel.node.each_subquery(&mut |subquery| {
        if subquery.link == Sublink::Exists {
            drop_select_list(&mut subquery.rel, Vec::new());
        }
        prune(&mut subquery.rel, &subquery.outputs)
    });
    read.extend(rel.node.reads());
    // Alternatives define the same ids, so each has a set of its own.
    let alternatives = match rel.node {
        Node::Choice => 0,
        Node::Page { .. } => 2,
        _ => rel.inputs.len(),
    };
    let (shared, apart) = rel.inputs.split_at_mut(alternatives);
    let each: Vec<HashSet<ColId>> = apart
        .iter_mut()
        .map(|input| {
            let mut own = read.clone();
            keep(input, &mut own);
            own
        })
        .collect();
    // A page's driver gives what any alternative reads of its slot.
    if shared.is_empty() {
        read.extend(each.into_iter().flatten());
    }
    shared.iter_mut().rev().for_each(|input| keep(input, read));
}

/// EXISTS does not evaluate its select list, even where that is volatile. `read` is what the nodes above need.
fn drop_select_list(rel: &mut Rel, mut read: Vec<ColId>) {
    read.extend(rel.node.reads());
    match &mut rel.node {
        Node::Order(_) | Node::Mark(_) => drop_select_list(&mut rel.inputs[0], read),
        Node::Map(defs) => defs.retain(|(id, expr)| read.contains(id) || !expr.is_volatile()),
        _ => {}
    }
}
