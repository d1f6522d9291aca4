//! Broadcast and NoGather: one input of a join is computed first, and its rows are sent to another's servers.
//!
//! The join is then one space's, so that whatever can follow it there does: a filter, an aggregate or a top-N.

use super::largest_table;
use super::pair_joins::{is_between, join_up};
use crate::plan::site::site;
use crate::tree::{ColId, Expr, Join, Node, Rel, Role, Tree, Ty, Verdict};

/// One way to follow a hint, by places among a join's inputs.
#[derive(Clone, Copy)]
struct Sending {
    hint: usize,
    rows: usize,
    home: usize,
}

/// `read` are the columns that the nodes above need.
pub fn broadcast(rel: &mut Rel, read: &[ColId], tree: &mut Tree) {
    if !rel.all_marks().iter().any(|it| matches!(it.role, Role::Broadcast | Role::NoGather))
        || site(rel, tree).is_some()
    {
        return;
    }
    let lateral: Vec<ColId> = rel.inputs.iter().flat_map(Rel::outer_columns).collect();
    let read = [read, &rel.node.reads(), &lateral].concat();
    rel.uncorrelated_inputs().for_each(|input| broadcast(input, &read, tree));
    while let Some(joined) = sendings(rel, tree).into_iter().find_map(|sending| {
        let joined = send(rel, sending, &read, tree);
        tree.verdicts.push((sending.hint, joined.as_ref().map_or_else(|verdict| *verdict, |_| Verdict::Used)));
        joined.ok()
    }) {
        *rel = joined;
    }
}

/// The earliest hint's first, and for one hint the largest home first.
fn sendings(rel: &Rel, tree: &Tree) -> Vec<Sending> {
    let mut found = Vec::new();
    if site(rel, tree).is_some() {
        return found;
    }
    let connected = |a: usize, b: usize| match &rel.node {
        Node::Inner(on) => rel.inputs.len() == 2 || on.iter().any(|it| is_between(it, &[a, b], &rel.inputs)),
        node => matches!(node, Node::Join(Join { hinted: false, .. })),
    };
    for (at, input) in rel.inputs.iter().enumerate() {
        for other in (0..rel.inputs.len()).filter(|other| *other != at && connected(at, *other)) {
            let goes = input.own_marks().into_iter().filter(|mark| mark.role == Role::Broadcast);
            found.extend(goes.map(|mark| Sending { hint: mark.hint, rows: at, home: other }));
            let stays =
                input.all_marks().into_iter().filter(|it| it.role == Role::NoGather && site(input, tree).is_some());
            found.extend(stays.map(|mark| Sending { hint: mark.hint, rows: other, home: at }));
        }
    }
    found.sort_by_key(|it| (it.hint, std::cmp::Reverse(largest_table(&rel.inputs[it.home]))));
    found
}

fn send(rel: &Rel, Sending { hint, rows, home }: Sending, read: &[ColId], tree: &mut Tree) -> Result<Rel, Verdict> {
    let mut joined = rel.clone();
    let mut source = joined.inputs[rows].take();
    if source.own_marks().iter().any(|mark| mark.role == Role::NoBroadcast) {
        return Err(Verdict::Impossible("NoBroadcast names the table that would have to be sent"));
    }
    let held = source.own_marks().into_iter().filter(|mark| mark.gathers());
    if held.chain(source.all_marks().into_iter().filter(|it| it.role == Role::NoGather)).any(|it| it.hint < hint) {
        return Err(Verdict::CONFLICT);
    }
    let given = |node: &Node| match node {
        Node::Slot { slot, .. } => tree.broadcasts.iter().all(|(own, _)| own != slot),
        _ => matches!(node, Node::Working { .. } | Node::Step(_)),
    };
    if source.contains(given) || !source.outer_columns().is_empty() {
        return Err(Verdict::Ignored("the rows to send depend on an outer query, a recursion or steps"));
    }
    let stayers = source.all_marks().into_iter().filter(|mark| mark.role == Role::NoGather);
    let overruled: Vec<_> = stayers.map(|mark| (mark.hint, Verdict::CONFLICT)).collect();
    joined.inputs[home].unmark(&|mark| mark.hint > hint && (mark.gathers() || mark.role == Role::Broadcast));

    let mut columns: Vec<ColId> = source.columns().into_iter().filter(|id| read.contains(id)).collect();
    if columns.iter().any(|id| is_object_id(&tree[*id].ty)) {
        return Err(Verdict::Ignored("the rows to send hold object identifiers, which only their own server can name"));
    }
    if columns.is_empty() {
        // Only a column tells the server how many rows there are.
        let mut defs = Vec::new();
        columns.push(tree.define(Expr::truth(true), &mut defs));
        source = source.map(defs);
    }
    let slot = tree.slot();
    joined.inputs[rows] =
        Rel::leaf(Node::Slot { slot, columns: columns.iter().map(|id| (*id, *id)).collect(), sent: true });
    let pair = match &mut joined.node {
        Node::Inner(conditions) => {
            let at = join_up(&mut joined.inputs, &[home, rows], conditions);
            &joined.inputs[at]
        }
        _ => &joined,
    };
    if !site(pair, tree).is_some_and(|site| site.tables) {
        return Err(Verdict::Ignored("the other side's servers cannot be sent the rows, or cannot join them"));
    }
    tree.verdicts.extend(overruled);
    tree.broadcasts.push((slot, tree.ctes.len()));
    tree.ctes.push(source);
    Ok(match joined.node {
        Node::Inner(conditions) => Rel::inner(joined.inputs, conditions),
        _ => joined,
    })
}

fn is_object_id(ty: &Ty) -> bool {
    let data = ty.data.element().unwrap_or(&ty.data);
    data.is_builtin() && (data.pg().name() == "oid" || data.pg().name().starts_with("reg"))
}
