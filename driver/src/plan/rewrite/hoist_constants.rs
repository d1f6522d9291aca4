//! Values that are the same for every row are computed first, and sent as parameters.
//!
//! `now()` must be one instant on all servers. In `WHERE o.id = (SELECT … FROM another space)`, the
//! subquery's value lets the server filter. One under CASE or OR stays, since it might never be reached.

use crate::plan::site::site;
use crate::sql::ast::{Op, Sublink};
use crate::tree::{Callee, Expr, Hosts, Kind, Node, Rel, Tree};
use crate::value::Class;

/// Adds the hoisted expressions to `values`.
pub fn hoist_constants(rel: &mut Rel, values: &mut Vec<Expr>, tree: &Tree) {
    // In a write it is the start of the target's transaction, which the columns' defaults see too.
    let hosts = tree.write.as_ref().map_or(Hosts::ANY, |write| Hosts::only(write.target.space));
    let now = Expr { hosts, ..Expr::call("now", Vec::new(), Callee::default()) };
    let mut once = |expr: &mut Expr, value: Expr| {
        let at = values.iter().position(|own| *own == value).unwrap_or_else(|| {
            values.push(value);
            values.len() - 1
        });
        *expr = Expr {
            kind: Kind::Once(at),
            args: Vec::new(),
            ty: expr.ty.clone(),
            hosts: tree.spaces.receiving(&expr.ty),
        };
    };
    rel.walk_mut(&mut |rel| {
        for expr in rel.node.exprs_mut() {
            expr.rewrite(&mut |part| {
                if part.is(&Op::Now) {
                    once(part, now.clone().typed(part.ty.clone()));
                }
                false
            });
        }
        let Node::Inner(conditions) = &mut rel.node else { return };
        for condition in conditions {
            let is_list = matches!(condition.kind, Kind::Op(Op::Quantified { .. }))
                && condition.args[1]
                    .ty
                    .data
                    .element()
                    .is_some_and(|it| it.is_builtin() && Class::of(it.pg()).is_some());
            if !is_list && !condition.is_comparison() {
                continue;
            }
            for at in usize::from(is_list)..2 {
                let beside = condition.args[1 - at].ty.origin;
                let operand = &mut condition.args[at];
                let Kind::Subquery(subquery) = &operand.kind else { continue };
                let local =
                    site(&subquery.rel, tree).is_some_and(|site| site.spread.is_none() && beside.within(site.hosts));
                let uncollated = operand.ty.collate.collation().is_none_or(|collation| collation.is_default);
                let is_value = subquery.link == Sublink::Scalar || (subquery.link == Sublink::Array && is_list);
                if is_value && !local && uncollated && subquery.rel.outer_columns().is_empty() {
                    once(operand, operand.clone());
                }
            }
        }
    });
}
