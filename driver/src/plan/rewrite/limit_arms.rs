//! Under a LIMIT without ORDER BY, no arm of a UNION ALL need give more rows than that.

use crate::plan::site::site;
use crate::sql::ast::SetOp;
use crate::tree::{Expr, Node, Order, Rel, Tree};

pub fn limit_arms(rel: &mut Rel, tree: &Tree) {
    if site(rel, tree).is_some() {
        return;
    }
    if let Node::Order(order @ Order { limit: Some(limit), offset: None, .. }) = &rel.node
        && order.keys.is_empty()
        && limit.is_constant()
        && !rel.has_steps()
    {
        push(limit, &mut rel.inputs[0], tree);
    }
    rel.uncorrelated_inputs().for_each(|input| limit_arms(input, tree));
}

fn push(limit: &Expr, rel: &mut Rel, tree: &Tree) {
    match rel.node {
        _ if site(rel, tree).is_some() => {}
        Node::Map(_) => push(limit, &mut rel.inputs[0], tree),
        Node::Set { op: SetOp::Union, all: true, .. } => {
            for arm in &mut rel.inputs {
                *arm = arm.take().under(Node::Order(Order { limit: Some(limit.clone()), ..Order::default() }));
            }
        }
        _ => {}
    }
}
