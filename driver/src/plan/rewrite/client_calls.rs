//! Readies the aggregates that the client computes, or sends to a server with its rows.

use crate::plan::site::site;
use crate::sql::ast::Op;
use crate::tree::{Def, Expr, JoinKind, Kind, Node, Rel, Tree, Ty};
use crate::types::Type;

pub fn prepare_calls(rel: &mut Rel, tree: &mut Tree) {
    if site(rel, tree).is_some() {
        return;
    }
    rel.uncorrelated_inputs().for_each(|input| prepare_calls(input, tree));
    let Node::Aggregate { keys, calls, .. } = &mut rel.node else { return };
    let mut defs = Vec::new();
    calls.iter_mut().for_each(|(_, call)| compute_once(call, &mut defs, tree));
    rel.inputs[0] = rel.inputs[0].take().map(defs);

    // A direct argument that is computed elsewhere travels with the rows, so there must be one.
    let travels = |arg: &Expr| arg.has_subquery() || !tree.spaces.all().within(arg.all_hosts());
    if keys.is_empty() && calls.iter().flat_map(|(_, call)| call.direct_arguments()).any(travels) {
        let mut defs = Vec::new();
        let real = tree.define(Expr::truth(true), &mut defs);
        let real = Expr::boolean(Op::IsNull { negated: true }, vec![tree.column(real)]);
        calls.iter_mut().for_each(|(_, call)| call.add_filter(real.clone()));
        rel.inputs[0] = Rel::join(JoinKind::Left, Rel::one_row(), rel.inputs[0].take().map(defs), Vec::new());
    }
}

/// Under DISTINCT an argument is both a value and a key, so a volatile one becomes a column.
fn compute_once(expr: &mut Expr, defs: &mut Vec<Def>, tree: &mut Tree) {
    let Kind::Call(call, _) = &expr.kind else { return };
    if !call.distinct || !call.order.is_empty() || !expr.args.first().is_some_and(Expr::is_volatile) {
        return;
    }
    let filter = call.filter_at().map(|at| {
        expr.args[at] = tree.convert(expr.args[at].clone(), &Ty::builtin(Type::BOOL));
        tree.extract(&mut expr.args[at], defs);
        expr.args[at].clone()
    });
    let value = &mut expr.args[0];
    let fields = if value.is_row() { &mut value.args[..] } else { std::slice::from_mut(value) };
    for field in fields.iter_mut().filter(|field| field.is_volatile() && field.ty.can_be_sent()) {
        if let Some(filter) = &filter {
            let arms = vec![filter.clone(), field.clone(), tree.convert(Expr::null(), &field.ty)];
            *field = Expr { hosts: field.hosts, ..Expr::op(Op::Case { simple: false }, arms) }.typed(field.ty.clone());
        }
        tree.extract(field, defs);
    }
}
