//! Computes columns as late as possible, as PostgreSQL does when it flattens a subquery.
//!
//! `Join(Map(a), b)` becomes `Map(Join(a, b))`, so a division sees only the rows that the join keeps.
//! A definition stays if it is volatile, or if an outer join must pad it: `coalesce(x, 0)` is NULL there.

use crate::tree::{ColId, Def, Expr, JoinKind, Node, Rel};

/// Larger definitions are not copied, since copies of copies multiply.
const MOST_COPIED_PARTS: usize = 200;

/// Rewrites one relation, whose inputs are done.
pub fn lift_maps(rel: &mut Rel) {
    if let Node::Map(defs) = &mut rel.node {
        let defs = std::mem::take(defs);
        *rel = rel.inputs.remove(0).map(defs);
        if let Node::Map(defs) = &mut rel.node {
            inline(defs);
        }
        return;
    }
    let mut lifted = Vec::new();
    for at in 0..rel.inputs.len() {
        let Node::Map(defs) = &rel.inputs[at].node else { continue };
        let copies: Vec<Def> = defs.iter().filter(|(_, expr)| is_copied(expr)).cloned().collect();
        let (padded, kept) = match &rel.node {
            Node::Inner(_) | Node::Order(_) | Node::Step(_) | Node::Mark(_) => (false, true),
            Node::Join(join) => (join.kind.pads(at), at == 0 || !matches!(join.kind, JoinKind::Semi | JoinKind::Anti)),
            Node::Apply { .. } if at == 0 => {
                // A function's arguments may have been computed apart because no one server can do them with it.
                let calls = matches!(rel.inputs[1].node, Node::Functions { .. } | Node::Generate(_));
                let apart = |expr: &Expr| calls && !expr.args.is_empty() && expr.ty.can_be_sent();
                let copies: Vec<Def> = copies.iter().filter(|(_, expr)| !apart(expr)).cloned().collect();
                rel.inputs[1].substitute(&copies);
                (false, true)
            }
            Node::Aggregate { .. } | Node::Window(_) => {
                // A literal in place of a column could be misread: it has no level, and no type of its own.
                let copies: Vec<Def> = copies.into_iter().filter(|(_, expr)| !expr.columns().is_empty()).collect();
                rel.node.exprs_mut().into_iter().for_each(|expr| expr.substitute(&copies));
                continue;
            }
            _ => continue,
        };
        rel.node.exprs_mut().into_iter().for_each(|expr| expr.substitute(&copies));
        let mut read = rel.node.reads();
        read.extend(
            rel.inputs
                .get(1)
                .filter(|_| matches!(rel.node, Node::Apply { .. }))
                .map(Rel::outer_columns)
                .unwrap_or_default(),
        );
        let free = split(&mut rel.inputs[at], read, padded);
        lifted.extend(free.into_iter().filter(|_| kept));
    }
    *rel = rel.take().map(lifted);
}

fn is_copied(expr: &Expr) -> bool {
    let mut parts = 0;
    expr.walk(&mut |_| parts += 1);
    parts <= MOST_COPIED_PARTS && expr.can_be_copied()
}

/// Frees each definition from the earlier ones that can be copied.
fn inline(defs: &mut [Def]) {
    let mut copies: Vec<Def> = Vec::new();
    for (id, expr) in defs {
        expr.substitute(&copies);
        if is_copied(expr) {
            copies.push((*id, expr.clone()));
        }
    }
}

/// Takes from a Map the definitions that may be computed above a consumer which needs `read`.
fn split(map: &mut Rel, mut read: Vec<ColId>, padded: bool) -> Vec<Def> {
    let Node::Map(defs) = &mut map.node else { return Vec::new() };
    let input = map.inputs.remove(0);
    let columns = input.columns();
    let (mut stay, mut free) = (Vec::new(), Vec::new());
    for (id, expr) in defs.drain(..).rev() {
        if read.contains(&id) || expr.is_volatile() || (padded && !expr.is_null_without(&columns)) {
            read.extend(expr.columns());
            stay.push((id, expr));
        } else {
            free.push((id, expr));
        }
    }
    stay.reverse();
    free.reverse();
    *map = input.map(stay);
    free
}
