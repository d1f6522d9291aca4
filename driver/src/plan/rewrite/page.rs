//! Under a LIMIT, only the first rows of the table that gives the order are joined.
//!
//! If they yield too few, more are tried. That is sound where each of that table's rows yields its
//! results by itself: through inner joins and from the left of others, but through no window. Groups are whole
//! if the order is by their keys, and the last row's ties are joined too.

use super::largest_table;
use super::split_aggregates::split;
use crate::plan::site::site;
use crate::tree::{ColId, Expr, Node, Order, Rel, Tree};

/// What lies between the LIMIT and the table that gives the order.
#[derive(Default)]
struct Between {
    /// Aggregates, each by its columns, whose plan in two phases was set aside.
    unsplit: Vec<Vec<ColId>>,
    whole_groups: bool,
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
    let driver = find_driver(&mut rest, order.keys.first().map(|(id, _)| *id), &mut between, tree)?;
    let (columns, hosts) = (driver.columns(), site(driver, tree)?.hosts);
    let sortable = |id: &ColId| columns.contains(id) && hosts.within(tree.spaces.ordering(&tree[*id].ty));
    let keys: Vec<_> = order.keys.iter().take_while(|(id, _)| sortable(id)).copied().collect();
    if keys.is_empty() && !order.keys.is_empty() {
        return None;
    }
    // Later keys decide among rows that tie on the driver's, so all of those are needed.
    let (slot, ties) = (tree.slot(), order.ties || between.whole_groups || keys.len() < order.keys.len());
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

fn find_driver<'a>(rel: &'a mut Rel, key: Option<ColId>, between: &mut Between, tree: &Tree) -> Option<&'a mut Rel> {
    let has_key = |rel: &Rel| key.is_none_or(|key| rel.columns().contains(&key));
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
        _ => 0,
    };
    let input =
        rel.inputs[..open].iter_mut().filter(|input| has_key(input)).max_by_key(|input| largest_table(input))?;
    find_driver(input, key, between, tree)
}
