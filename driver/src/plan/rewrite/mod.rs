//! Rewrites of the relational tree, one to a file. None changes the answer.

mod broadcast;
mod client_calls;
mod decorrelate;
mod derive_conditions;
mod fill_defaults;
mod free_counters;
mod group_joins;
mod hoist_constants;
mod inline_ctes;
mod large_groups;
mod lift_maps;
mod limit_arms;
mod page;
mod pair_joins;
mod pin_moments;
mod prune;
mod push_filters;
mod semi_joins;
mod sink_expressions;
mod split_aggregates;
mod spread_origins;

pub use decorrelate::{Domain, decorrelate, hoist_subqueries};
pub use derive_conditions::{constrained, facts};
pub use fill_defaults::fill_defaults;
pub use free_counters::free_counters;
pub use hoist_constants::hoist_constants;
pub use inline_ctes::inline_ctes;
pub use pin_moments::pin_moments;
pub use push_filters::respects_groups;
pub use spread_origins::spread_origins;

use crate::tree::{ColId, Rel, Tree};

/// Puts filters as low and computed columns as high as they go, in subqueries too.
pub fn normalize(mut rel: Rel, outputs: &[ColId], tree: &Tree) -> Rel {
    // A filter can turn an outer join into an inner one, past which more can move.
    for _ in 0..2 {
        prune::prune(&mut rel, outputs);
        rel.walk_mut(&mut lift_maps::lift_maps);
        let push = |rel: &mut Rel| *rel = push_filters::push_filters(rel.take(), Vec::new(), tree);
        rel.walk_mut(&mut |rel| rel.node.each_subquery(&mut |subquery| push(&mut subquery.rel)));
        push(&mut rel);
    }
    rel
}

/// Divides a normalised relation between the servers and the client.
pub fn place(mut rel: Rel, outputs: &[ColId], tree: &mut Tree) -> Rel {
    client_calls::prepare_calls(&mut rel, tree);
    limit_arms::limit_arms(&mut rel, tree);
    large_groups::split_large_groups(&mut rel, tree);
    group_joins::group_joins(&mut rel, tree);
    sink_expressions::sink_expressions(&mut rel, tree);
    // What follows looks at which columns cross to the client.
    prune::prune(&mut rel, outputs);
    broadcast::broadcast(&mut rel, outputs, tree);
    split_aggregates::split_aggregates(&mut rel, tree);
    page::page(&mut rel, tree);
    prune::prune(&mut rel, outputs);
    rel
}

/// The rows of the largest table in a relation.
pub fn largest_table(rel: &Rel) -> u64 {
    let mut rows = 0;
    rel.walk(&mut |rel| {
        if let crate::tree::Node::Scan(scan) = &rel.node {
            rows = rows.max(scan.table.rows as u64);
        }
    });
    rows
}
