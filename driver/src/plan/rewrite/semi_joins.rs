//! EXISTS, NOT EXISTS and IN become joins, so that keys can pass either way.
//!
//! NOT IN does so only between columns without NULLs: one NULL anywhere changes the answer, and keys would hide it.

use super::group_joins::group_joins;
use super::push_filters::{flatten, push_filters};
use crate::plan::site::site;
use crate::sql::ast::{Op, Sublink};
use crate::tree::{ColId, Expr, JoinKind, Kind, Node, Rel, Tree};
use crate::value::Class;

/// `rel` joined to the condition's subquery, or else both as they came.
pub fn filter_or_join(rel: Rel, condition: Expr, tree: &mut Tree) -> (Rel, Option<Expr>) {
    let Some((kind, right, on)) = as_join(&condition, &rel, tree) else { return (rel, Some(condition)) };
    let carried = super::derive_conditions::carry_constants(&super::derive_conditions::facts(&rel), &on, tree);
    let columns = right.columns();
    let mut right = push_filters(right, carried.into_iter().filter(|it| it.reads_only(&columns)).collect(), tree);
    group_joins(&mut right, tree);
    let mut join = Rel::join(kind, rel, right, on.clone());

    // One row for each key is enough.
    let mut keys: Vec<ColId> = on.iter().flat_map(Expr::columns).filter(|id| columns.contains(id)).collect();
    keys.sort_unstable();
    keys.dedup();
    let repeats = on.iter().all(|it| it.as_equality().is_some())
        && keys.iter().all(|id| tree.equal_means_same(*id) && !tree[*id].is_unique());
    if repeats && site(&join, tree).is_none() && site(&join.inputs[1], tree).is_some_and(|site| site.tables) {
        join.inputs[1] = join.inputs[1].take().under(Node::Aggregate {
            keys,
            carried: Vec::new(),
            calls: Vec::new(),
            partial: true,
            one_phase: None,
        });
    }
    (join, None)
}

fn as_join(condition: &Expr, rel: &Rel, tree: &Tree) -> Option<(JoinKind, Rel, Vec<Expr>)> {
    let (kind, test) =
        if condition.is(&Op::Not) { (JoinKind::Anti, &condition.args[0]) } else { (JoinKind::Semi, condition) };
    let Kind::Subquery(subquery) = &test.kind else { return None };
    let left = &rel.columns();
    let is_two_valued = |(operand, id): (&Expr, &ColId)| {
        operand.as_column().is_some_and(|operand| is_never_null(operand, rel, tree))
            && is_never_null(*id, &subquery.rel, tree)
            && Class::pair(operand.ty.pg(), tree[*id].ty.pg()).is_some()
    };
    let may_join = kind == JoinKind::Semi || test.args.iter().zip(&subquery.outputs).all(is_two_valued);
    let mut on = match &subquery.link {
        // A server would run the join's right side again for each row.
        _ if condition.is_volatile() || subquery.rel.is_volatile() => return None,
        Sublink::Exists => Vec::new(),
        Sublink::Any(operator) if operator == "=" && may_join => test
            .args
            .iter()
            .zip(&subquery.outputs)
            .map(|(operand, id)| tree.compare("=", operand.clone(), tree.column(*id)))
            .collect(),
        _ => return None,
    };
    let mut right = subquery.rel.clone();
    while let Node::Map(defs) = &right.node
        && defs.iter().all(|(_, expr)| expr.can_be_copied())
    {
        defs.iter()
            .rev()
            .for_each(|def| on.iter_mut().for_each(|it: &mut Expr| it.substitute(std::slice::from_ref(def))));
        right = right.inputs.remove(0);
    }
    let (mut inputs, mut conditions) = (Vec::new(), Vec::new());
    flatten(right, &mut inputs, &mut conditions);
    on.extend(conditions.extract_if(.., |it| it.reads_any(left)));
    let right = Rel::inner(inputs, conditions);
    let columns = right.columns();
    let is_key =
        |a: &Expr, b: &Expr| a.reads_any(left) && !a.reads_any(&columns) && b.reads_any(&columns) && !b.reads_any(left);
    let keyed = on.iter().filter_map(Expr::as_equality).any(|(a, b)| is_key(a, b) || is_key(b, a));
    (keyed && right.outer_columns().is_empty()).then_some((kind, right, on))
}

/// Whether it is a NOT NULL column that no join in the relation pads.
fn is_never_null(id: ColId, rel: &Rel, tree: &Tree) -> bool {
    let source = rel.inputs.iter().position(|input| input.columns().contains(&id));
    match (&rel.node, source) {
        (Node::Scan(_), _) => rel.columns().contains(&id) && tree[id].table_column().is_some_and(|it| it.not_null),
        (Node::Join(join), Some(at)) if join.kind.pads(at) => false,
        (Node::Inner(_) | Node::Join(_) | Node::Map(_) | Node::Mark(_) | Node::Order(_), Some(at)) => {
            is_never_null(id, &rel.inputs[at], tree)
        }
        (Node::Aggregate { keys, .. }, Some(at)) => keys.contains(&id) && is_never_null(id, &rel.inputs[at], tree),
        _ => false,
    }
}
