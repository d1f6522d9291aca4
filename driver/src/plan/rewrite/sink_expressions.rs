//! A part of the client's expression that needs only one subquery's columns is computed in that subquery.
//!
//! That saves sending the columns back, and lets keys filter by it. A part that can fail stays, since
//! it would meet rows that the join drops, unless it is a join key, which meets every row anyway. One
//! that is not NULL on NULLs stays above an outer join.

use crate::plan::compile::is_native;
use crate::plan::site::site;
use crate::sql::ast::Op;
use crate::tree::{ColId, Expr, JoinKind, Kind, Node, Rel, Tree};
use crate::types::Type;

pub fn sink_expressions(rel: &mut Rel, tree: &mut Tree) {
    if site(rel, tree).is_some() {
        return;
    }
    let Rel { node, inputs } = rel;
    let joins = inputs.len() > 1 && matches!(node, Node::Inner(_) | Node::Join(_));
    let is_map = matches!(node, Node::Map(_));
    if joins || is_map || matches!(node, Node::Inner(_) | Node::Aggregate { .. } | Node::Window(_)) {
        for expr in node.exprs_mut() {
            if joins && expr.as_equality().is_some() {
                expr.args.iter_mut().for_each(|key| _ = sink(key, inputs, None, tree));
            }
            sink_parts(expr, false, is_map, inputs, tree);
        }
    }
    // A group or sort key that is computed in the subquery can be grouped or sorted by there.
    if let (Node::Aggregate { .. } | Node::Order(_), [Rel { node: Node::Map(defs), inputs: below }]) =
        (&*node, &mut inputs[..])
    {
        let keys = node.reads();
        defs.retain_mut(|(id, expr)| !keys.contains(id) || expr.can_fail() || !sink(expr, below, Some(*id), tree));
    }
    inputs.iter_mut().for_each(|input| sink_expressions(input, tree));
}

/// Sinks the largest parts that can go. A `guarded` one may be meant for no row, so it must not fail on all either.
fn sink_parts(part: &mut Expr, guarded: bool, in_map: bool, inputs: &mut [Rel], tree: &mut Tree) {
    let worthwhile = !is_native(part, tree) || (part.ty.is(&Type::BOOL) && part.columns().len() == 1 && !in_map);
    if worthwhile && (if guarded { part.never_fails() } else { !part.can_fail() }) && sink(part, inputs, None, tree) {
        return;
    }
    let lazy = match &part.kind {
        Kind::Op(Op::Case { .. } | Op::Coalesce) => 1..part.args.len(),
        Kind::Call(call, _) => 0..call.filter_at().unwrap_or(0),
        _ => 0..0,
    };
    for (at, arg) in part.args.iter_mut().enumerate() {
        sink_parts(arg, guarded || lazy.contains(&at), in_map, inputs, tree);
    }
}

/// Replaces `expr` by a column of one of `inputs`, if it can. `id` is that column's id.
fn sink(expr: &mut Expr, inputs: &mut [Rel], id: Option<ColId>, tree: &mut Tree) -> bool {
    let columns = expr.columns();
    let opaque = !expr.ty.can_be_sent() || !expr.ty.has_binary_form() || matches!(expr.kind, Kind::Op(Op::Collate(_)));
    let whole_call = expr.is_aggregate() || expr.is_window();
    if columns.is_empty()
        || (id.is_none() && expr.as_column().is_some())
        || opaque
        || whole_call
        || expr.is_volatile()
        || expr.has_subquery()
    {
        return false;
    }
    let Some(home) = inputs.iter_mut().find_map(|input| find_home(input, expr, &columns, tree)) else { return false };
    let mut defs = match &mut home.node {
        Node::Map(defs) => std::mem::take(defs),
        _ => Vec::new(),
    };
    match id {
        Some(id) => defs.push((id, expr.clone())),
        None => tree.extract(expr, &mut defs),
    }
    *home = home.take().map(defs);
    true
}

fn find_home<'a>(rel: &'a mut Rel, expr: &Expr, columns: &[ColId], tree: &Tree) -> Option<&'a mut Rel> {
    let offered = rel.columns();
    if !columns.iter().all(|id| offered.contains(id)) {
        return None;
    }
    if let Some(site) = site(rel, tree) {
        return (site.tables && !(site.hosts & expr.all_hosts()).is_empty()).then_some(rel);
    }
    let open = match &rel.node {
        Node::Inner(_) | Node::Map(_) | Node::Step(_) | Node::Mark(_) | Node::Window(_) => 0..rel.inputs.len(),
        Node::Join(join) => {
            let enters = |at: usize| !join.kind.pads(at) || expr.is_null_without(columns);
            usize::from(!enters(0))..1 + usize::from(enters(1) && !matches!(join.kind, JoinKind::Semi | JoinKind::Anti))
        }
        Node::Apply { .. } | Node::Order(_) => 0..1,
        _ => 0..0,
    };
    rel.inputs[open].iter_mut().find_map(|input| find_home(input, expr, columns, tree))
}
