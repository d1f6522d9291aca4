//! Gathers the inputs of an inner join that one server can join, where a condition connects them.

use super::derive_conditions::equal_columns;
use super::pair_joins::{lead, look_up};
use super::semi_joins::filter_or_join;
use crate::plan::site::{self, site};
use crate::tree::{ColId, Expr, Node, Rel, Tree};

/// Larger sets of equal columns keep just the equalities that were written.
const MOST_IMPLIED: usize = 16;

pub fn group_joins(rel: &mut Rel, tree: &mut Tree) {
    if site(rel, tree).is_some() {
        return;
    }
    match &mut rel.node {
        Node::Inner(conditions) => {
            let conditions = std::mem::take(conditions);
            rel.inputs.iter_mut().for_each(|input| group_joins(input, tree));
            *rel = group(std::mem::take(&mut rel.inputs), conditions, tree);
            return;
        }
        // The client runs this recursion, so it holds each round's rows.
        Node::Recursive { slot, .. } => {
            let own = *slot;
            rel.inputs[1].walk_mut(&mut |rel| match &rel.node {
                Node::Working { slot, columns } if *slot == own => {
                    rel.node = Node::Slot { slot: own, columns: columns.clone(), sent: false };
                }
                _ => {}
            });
        }
        _ => {}
    }
    rel.inputs.iter_mut().for_each(|input| group_joins(input, tree));
}

fn group(mut groups: Vec<Rel>, mut conditions: Vec<Expr>, tree: &mut Tree) -> Rel {
    let classes = equal_columns(&conditions, tree);
    let written = conditions.clone();
    let pairs: Vec<Vec<ColId>> = written.chunks(1).flat_map(|alone| equal_columns(alone, tree)).collect();
    for class in classes.iter().filter(|class| class.len() <= MOST_IMPLIED) {
        for (at, a) in class.iter().enumerate() {
            let unwritten = |b: &&ColId| !pairs.iter().any(|pair| *pair == [*a, **b]);
            conditions.extend(
                class[at + 1..].iter().filter(unwritten).map(|b| tree.compare("=", tree.column(*a), tree.column(*b))),
            );
        }
    }
    let mut kept = conditions.clone();
    lead(&mut groups, &mut conditions, tree);
    while let Some((at, members)) = (0..conditions.len()).find_map(|at| {
        let (condition, members) = (&conditions[at], readers(&conditions[at], &groups));
        let wise = || match members[..] {
            [] => false,
            [_] => true,
            _ if !written.contains(condition) => condition.columns().iter().any(|id| tree[*id].is_unique()),
            _ => {
                !multiplies(&members, &groups, &conditions, tree)
                    || !connected_otherwise(&members, &groups, &conditions)
            }
        };
        let inputs: Vec<&Rel> = members.iter().map(|at| &groups[*at]).collect();
        (site::inner(&inputs, std::slice::from_ref(condition), tree).is_some() && wise()).then_some((at, members))
    }) {
        let inputs = members.iter().rev().map(|at| groups.remove(*at)).collect::<Vec<_>>().into_iter().rev().collect();
        groups.insert(members[0], with_condition(inputs, conditions.remove(at)));
    }

    kept.retain(|it| !conditions.contains(it) || readers(it, &groups).len() != 2);
    drop_repeated_edges(&mut conditions, kept, &groups, tree);

    let (mut between, mut last) = (Vec::new(), Vec::new());
    for condition in conditions {
        match readers(&condition, &groups)[..] {
            [at] => match filter_or_join(groups[at].take(), condition, tree) {
                (rel, Some(condition)) if condition.has_subquery() => {
                    groups[at] = rel;
                    last.push(condition);
                }
                (rel, condition) => groups[at] = rel.filter(Vec::from_iter(condition)),
            },
            _ if condition.has_subquery() => last.push(condition),
            _ => between.push(condition),
        }
    }
    look_up(&mut groups, &mut between);
    last.into_iter().fold(Rel::inner(groups, between), |rel, condition| {
        let (rel, condition) = filter_or_join(rel, condition, tree);
        rel.filter(Vec::from_iter(condition))
    })
}

/// Drops a second equality between two groups where it follows from the first and from those `kept` within them.
fn drop_repeated_edges(conditions: &mut Vec<Expr>, mut kept: Vec<Expr>, groups: &[Rel], tree: &Tree) {
    let mut edges = Vec::new();
    conditions.retain(|condition| {
        let Some(pair) = equal_columns(std::slice::from_ref(condition), tree).pop() else { return true };
        let edge = readers(condition, groups);
        let follows = || equal_columns(&kept, tree).iter().any(|class| pair.iter().all(|id| class.contains(id)));
        if edge.len() == 2 && edges.contains(&edge) && follows() {
            return false;
        }
        edges.push(edge);
        kept.push(condition.clone());
        true
    });
}

fn with_condition(mut inputs: Vec<Rel>, condition: Expr) -> Rel {
    if let [Rel { node: Node::Inner(own), .. }] = &mut inputs[..] {
        own.push(condition);
        return inputs.remove(0);
    }
    Rel::inner(inputs, vec![condition])
}

pub fn readers(condition: &Expr, groups: &[Rel]) -> Vec<usize> {
    let read = condition.columns();
    (0..groups.len()).filter(|at| groups[*at].columns().iter().any(|id| read.contains(id))).collect()
}

/// Whether joining `members` would give many times the rows of their tables.
fn multiplies(members: &[usize], groups: &[Rel], conditions: &[Expr], tree: &Tree) -> bool {
    let between: Vec<&Expr> = conditions.iter().filter(|it| readers(it, groups) == members).collect();
    let read: Vec<ColId> = between.iter().flat_map(|it| it.columns()).collect();
    let rows_of = |id: &ColId| tree[*id].base.as_ref().map_or(1.0, |(table, _)| table.rows);
    let side =
        |at: &usize| groups[*at].columns().iter().filter(|id| read.contains(id)).map(rows_of).fold(1.0, f64::max);
    let distinct = |id: &ColId| tree[*id].table_column().and_then(|column| column.distinct).unwrap_or(rows_of(id));
    let equalities = between.iter().filter(|it| it.as_equality().is_some());
    let matching: f64 = equalities.map(|it| it.columns().iter().map(distinct).fold(1.0, f64::max)).product();
    members.iter().map(side).product::<f64>() / matching > 10.0 * members.iter().map(side).sum::<f64>() + 1000.0
}

/// Whether equalities with other groups connect `members`, so that they need not meet directly.
fn connected_otherwise(members: &[usize], groups: &[Rel], conditions: &[Expr]) -> bool {
    let edges: Vec<Vec<usize>> =
        conditions.iter().filter(|it| it.as_equality().is_some()).map(|it| readers(it, groups)).collect();
    let mut reached = vec![members[0]];
    while let Some(edge) = edges
        .iter()
        .filter(|edge| *edge != members)
        .find(|edge| edge.iter().any(|at| reached.contains(at)) && !edge.iter().all(|at| reached.contains(at)))
    {
        reached.extend(edge);
    }
    members.iter().all(|at| reached.contains(at))
}
