//! Under a LIMIT, only the first rows of the table that gives the order are joined.
//!
//! If they yield too few, more are tried. That is sound where each of that table's rows yields its results by itself:
//! through inner joins and from the left of others. If the last row's ties are joined too, it is also sound through
//! groups that are ordered by their keys, and windows that see no later row.

use super::largest_table;
use super::split_aggregates::split;
use crate::plan::site::site;
use crate::sql::ast::Direction;
use crate::tree::{ColId, Expr, Kind, Node, Order, Rel, Tree};

type SortKey = (ColId, Direction);

/// What lies between the LIMIT and the table that gives the order.
#[derive(Default)]
struct Between {
    /// Aggregates, each by its columns, whose plan in two phases was set aside.
    unsplit: Vec<Vec<ColId>>,
    whole_groups: bool,
    windows: bool,
}

pub fn page(rel: &mut Rel, tree: &mut Tree) {
    if site(rel, tree).is_some() || !tree.spaces.config.runtime_filters {
        return;
    }
    match paged(rel, tree) {
        Some(paged) => rel.inputs[0] = paged,
        None => rel.uncorrelated_inputs().for_each(|input| page(input, tree)),
    }
}

fn paged(rel: &Rel, tree: &mut Tree) -> Option<Rel> {
    let Node::Order(order @ Order { limit: Some(limit), distinct: 0, partitioned: false, .. }) = &rel.node else {
        return None;
    };
    let (input, wanted) = (&rel.inputs[0], Vec::from_iter(order.offset.iter().chain([limit]).cloned()));
    if site(input, tree).is_some() || input.is_volatile() || input.has_steps() || !wanted.iter().all(Expr::is_constant)
    {
        return None;
    }
    let (mut rest, mut between) = (input.clone(), Between::default());
    let driver = find_driver(&mut rest, order.keys.first().copied(), &mut between, tree)?;
    let (columns, hosts) = (driver.columns(), site(driver, tree)?.hosts);
    let sortable = |id: &ColId| columns.contains(id) && hosts.within(tree.spaces.ordering(&tree[*id].ty));
    let most = if between.windows { 1 } else { usize::MAX };
    let keys: Vec<_> = order.keys.iter().take(most).take_while(|(id, _)| sortable(id)).copied().collect();
    if keys.is_empty() && !order.keys.is_empty() {
        return None;
    }
    // Later keys decide among rows that tie on the driver's, so all of those are needed.
    let (slot, ties) =
        (tree.slot(), order.ties || between.whole_groups || between.windows || keys.len() < order.keys.len());
    let held = Rel::leaf(Node::Slot { slot, columns: columns.iter().map(|id| (*id, *id)).collect(), sent: false });
    let driver = std::mem::replace(driver, held).under(Node::Order(Order { keys, ..Order::default() }));
    rest.walk_mut(&mut |rel| {
        if matches!(rel.node, Node::Aggregate { .. })
            && between.unsplit.extract_if(.., |columns| *columns == rel.columns()).next().is_some()
            && let Some((split, _)) = split(rel, tree)
        {
            *rel = Rel::new(Node::Choice, vec![rel.take(), split]);
        }
    });
    Some(Rel::new(Node::Page { slot, wanted, ties }, vec![driver, rest, input.clone()]))
}

fn find_driver<'a>(rel: &'a mut Rel, key: Option<SortKey>, between: &mut Between, tree: &Tree) -> Option<&'a mut Rel> {
    let has_key = |rel: &Rel| key.is_none_or(|(key, _)| rel.columns().contains(&key));
    if let Some(site) = site(rel, tree) {
        return site.tables.then_some(rel);
    }
    if matches!(rel.node, Node::Choice) {
        *rel = rel.inputs[0].take();
        between.unsplit.push(rel.columns());
    }
    let open = match &rel.node {
        // A hint says how these are joined.
        _ if rel.inputs.iter().any(|input| !input.all_marks().is_empty()) => 0,
        Node::Inner(_) => rel.inputs.len(),
        Node::Join(join) if !join.kind.pads(0) => 1,
        Node::Map(_) | Node::Apply { .. } => 1,
        Node::Aggregate { keys, calls, one_phase: None, .. }
            if !keys.is_empty() && (key.is_some() || calls.is_empty()) =>
        {
            between.whole_groups |= !calls.is_empty();
            1
        }
        Node::Window(calls) if key.is_some_and(|key| calls.iter().all(|(_, call)| sees_no_later_row(call, key))) => {
            between.windows = true;
            1
        }
        _ => 0,
    };
    let input =
        rel.inputs[..open].iter_mut().filter(|input| has_key(input)).max_by_key(|input| largest_table(input))?;
    find_driver(input, key, between, tree)
}

/// Whether a window call's value for a row does not depend on the rows that sort after it by `key`.
fn sees_no_later_row(expr: &Expr, (key, direction): SortKey) -> bool {
    let Kind::Call(call, callee) = &expr.kind else { return false };
    let (Some(window), (_, partition, order)) = (&call.over, call.key_ranges()) else { return false };
    let is_key = |arg: &Expr| arg.as_column() == Some(key) && !arg.ty.collate.is_explicit();
    let looks_back = match expr.function_name() {
        Some("row_number" | "rank" | "dense_rank" | "first_value" | "last_value" | "nth_value") => true,
        // An offset may be negative.
        Some("lag") => call.args.len() == 1,
        // An aggregate has the same name as these two, and may have the same as a user's window function.
        Some("percent_rank" | "cume_dist") => false,
        _ => callee.aggregate && !callee.own,
    };
    let in_order = expr.args[order].first().is_some_and(is_key) && window.order[0] == direction;
    expr.args[partition].iter().any(is_key)
        || (looks_back && in_order && !window.frame.iter().any(|piece| piece.contains("FOLLOWING")))
}
