//! A relation that one space answers becomes a fragment.

use std::sync::Arc;

use super::Compiler;
use super::offer::Offer;

use crate::error::{Error, Result};
use crate::plan::fragment::Source;
use crate::plan::rewrite::{constrained, facts, largest_table};
use crate::plan::site::{Site, Spread, comparable};
use crate::plan::{Filter, Fragment, LARGE_READ, Operator, Reach, Route, SCANNED_ROW, Shards, Work};
use crate::tree::{Callee, ColId, Expr, Hosts, Kind, Node, Rel, Scan, Tree, Ty};
use crate::types::Type;

/// A fragment's filters are chosen by the bits of one word.
const MOST_FILTERS: usize = 64;

/// A condition other than equal keys is taken to pass every row once it has this many rows to match.
const LOOSE_DOMAIN: f64 = 20.0;

impl Compiler {
    pub(super) fn read(
        &mut self,
        rel: Rel,
        site: Site,
        columns: &[ColId],
        offers: Vec<Offer>,
        paged: Option<bool>,
    ) -> Result<Operator> {
        let origin = columns.iter().fold(Hosts::NONE, |origin, id| origin | self.tree[*id].ty.origin);
        let space = self.pick(site.hosts, origin).ok_or_else(|| Error::internal("a subquery has no space"))?;
        let mut filters = Vec::new();
        for offer in offers {
            let slot = offer.slot;
            let filter = self.filter(offer, &rel, space, site.spread.as_ref());
            let filter = filter
                .and_then(|it| if filters.len() < MOST_FILTERS { Ok(it) } else { Err("it has too many filters") });
            self.settle(slot, filter.as_ref().map(|filter| filter.reach).map_err(|reason| *reason));
            filters.extend(filter);
        }
        let shards = site.spread.map(|spread| self.shards(spread)).transpose()?;
        let fragment =
            Fragment { shards, filters, step: self.step.clone(), paged, ..self.fragment(rel, space, columns)? };
        Ok(self.register(fragment))
    }

    /// A read that only computes, on any server of `space`.
    pub(super) fn evaluation(&mut self, rel: Rel, space: usize, columns: &[ColId]) -> Result<Operator> {
        let fragment = self.fragment(rel, space, columns)?;
        Ok(self.register(fragment))
    }

    fn register(&mut self, mut fragment: Fragment) -> Operator {
        self.steer_read(&mut fragment);
        let fragment = Arc::new(Fragment { id: self.fragments.len(), ..fragment });
        let tables = fragment.scans().into_iter().map(|scan| match scan.alias == scan.table.name {
            true => scan.alias.clone(),
            false => format!("{} {}", scan.table.name, scan.alias),
        });
        let label = tables.collect::<Vec<_>>().join(", ");
        self.fragments.push(fragment.clone());
        Operator::new(Work::Read(fragment.clone()), Vec::new(), &fragment.outputs, label)
    }

    pub(super) fn wire_types(&self, space: usize, columns: &[ColId]) -> Result<Arc<[Type]>> {
        let (catalog, sharded) = (self.tree.spaces.catalog(space)?, self.tree.spaces.settings(space).is_sharded());
        let wire_type = |id: &ColId| match &self.tree[*id] {
            column if !column.ty.has_binary_form() => {
                Err(Error::unsupported(format!("{} has a type without a binary form; cast it to text", column.label)))
            }
            column if column.ty.data.is_builtin() => Ok(column.ty.pg().clone()),
            // Each shard has OIDs of its own for such a type.
            _ if sharded => Ok(Type::BYTEA),
            column => Ok(catalog.same_type(&column.ty.data).unwrap_or(&column.ty.data).pg().clone()),
        };
        columns.iter().map(wire_type).collect()
    }

    fn fragment(&self, rel: Rel, space: usize, columns: &[ColId]) -> Result<Fragment> {
        let wire_types = self.wire_types(space, columns)?;
        let calls = |test: fn(&Callee) -> bool| {
            let is_call = |part: &Expr| matches!(&part.kind, Kind::Call(_, callee) if test(callee));
            rel.contains(|node| node.exprs().iter().any(|expr| expr.contains(&is_call)))
        };
        let tables = !rel.spaces().is_empty() || calls(|callee| callee.reads);
        let plain = !calls(|callee| callee.reads || callee.volatile)
            && !rel.contains(|it| matches!(it, Node::Scan(scan) if !scan.table.plain));
        let mut slots = Vec::new();
        rel.walk(&mut |rel| {
            if let Node::Slot { slot, .. } = rel.node {
                slots.push(slot);
            }
        });
        // The catalog has one shard's sizes, and another may be far larger.
        let sharded = self.tree.spaces.settings(space).is_sharded();
        let large = |scan: &Scan| sharded || scan.table.rows >= LARGE_READ || scan.hints.connections.is_some();
        // No other connection shares a write's transaction.
        let apart = self.tree.write.as_ref().is_none_or(|write| write.target.space != space);
        let grouped = matches!(&rel.node, Node::Aggregate { keys, calls, partial: true, .. } if !keys.is_empty() && !calls.is_empty());
        let rows = if grouped && !rel.node.exprs().iter().any(|it| it.has_subquery()) { &rel.inputs[0] } else { &rel };
        let divisible = lone_scan(rows)
            .filter(|scan| plain && apart && scan.table.heap && large(scan))
            .map(|scan| scan.table.clone());
        Ok(Fragment {
            tables,
            plain,
            slots,
            divisible,
            grouped,
            ..Fragment::new(0, space, Source::Tree(Box::new(rel)), columns.to_vec(), wire_types)
        })
    }

    pub(super) fn shards(&mut self, spread: Spread) -> Result<Shards> {
        let mut shards = Shards { routes: Vec::new(), pinned: spread.pinned, late: false, only: None, modifier: None };
        for (key, test) in spread.routes.into_iter().filter(|(_, test)| test.values().iter().all(Expr::is_constant)) {
            shards.late |= test.values().iter().any(|value| value.contains(&|part| matches!(part.kind, Kind::Once(_))));
            let test = test.try_map(|value| Ok::<_, Error>((self.eval(&value)?, value.ty.pg().clone())))?;
            shards.routes.push(Route { key, test });
        }
        if shards.pinned && shards.routes.is_empty() {
            return Err(Error::internal("a subquery for one shard has no route to it"));
        }
        Ok(shards)
    }

    /// The offer as this read takes it, or why it cannot.
    fn filter(&self, offer: Offer, rel: &Rel, space: usize, spread: Option<&Spread>) -> Result<Filter, &'static str> {
        let (tree, Offer { slot, predicate, keys, domain, label, .. }) = (&self.tree, offer);
        let spaces = &tree.spaces;
        if !keys.iter().all(|(_, ty)| spaces.sharing(ty.origin).has(space)) {
            return Err("share_with keeps them from its space");
        }
        if !predicate.all_hosts().has(space) || !keys.iter().all(|(_, ty)| spaces.accepting(ty).has(space)) {
            return Err("its space cannot compare them");
        }
        let exact = matches!(predicate.kind, Kind::Keys(..));
        let targets = predicate.args.iter().zip(&keys).filter(|_| exact);
        let targets: Vec<Option<ColId>> =
            targets.map(|(arg, (_, ty))| arg.as_column().filter(|_| comparable(arg.ty.pg(), ty.pg()))).collect();
        let is_routing_key = |id: ColId| {
            spread.is_some_and(|spread| !spread.pinned && spread.keys.iter().any(|(key, _)| *key == id))
                && spaces.can_locate(tree[id].ty.pg(), space)
        };
        let mut routed = targets
            .iter()
            .zip(&keys)
            .map(|(id, (_, ty))| id.is_some_and(is_routing_key) && ty.collate.is_deterministic());
        let indexed =
            targets.iter().flatten().find(|id| tree[**id].table_column().is_some_and(|column| column.indexed));
        let target = indexed.or(targets.iter().flatten().next());
        let (table, table_rows) =
            (target.and_then(|id| tree[*id].base.as_ref()), target.and_then(|id| tree.table_rows(*id)));
        let table_rows =
            table_rows.unwrap_or((largest_table(rel) as usize * spaces.settings(space).shard_count()) as f64);
        let confined = |fact: &Expr| constrained(fact).is_some_and(|at| targets.contains(&fact.args[at].as_column()));
        let reach = Reach {
            slot,
            domain: if exact { domain.unwrap_or(table_rows).max(1.0) } else { LOOSE_DOMAIN },
            table_rows: table_rows.max(1.0),
            scan_cost: table.map_or(f64::INFINITY, |(table, _)| {
                table_rows * (table.pages as f64 / table.rows.max(1.0) + SCANNED_ROW)
            }),
            indexed: indexed.is_some(),
            probes: indexed.is_some() && gives_only_keys(rel, &targets, &keys, tree),
            narrowed: facts(rel).iter().any(confined),
        };
        let (routed, ascii_only) =
            (routed.position(|routed| routed), keys.iter().any(|(_, ty)| !spaces.receiving(ty).has(space)));
        Ok(Filter { slot, predicate, keys, routed, ascii_only, reach, label })
    }
}

/// Whether a relation gives just the different values of `targets`, which equal keys can stand in for.
fn gives_only_keys(rel: &Rel, targets: &[Option<ColId>], keys: &[(ColId, Ty)], tree: &Tree) -> bool {
    let Node::Aggregate { keys: groups, partial: true, .. } = &rel.node else { return false };
    let stands_in = |(target, (_, key)): (&Option<ColId>, &(ColId, Ty))| {
        target.is_some_and(|id| tree[id].ty.data == key.data && tree.equal_means_same(id) && !key.is(&Type::NUMERIC))
    };
    rel.columns() == *groups
        && targets.len() == groups.len()
        && groups.iter().all(|id| targets.contains(&Some(*id)))
        && targets.iter().zip(keys).all(stands_in)
        && !rel.is_volatile()
}

/// The table of a relation that does no more than filter it and compute from each row.
fn lone_scan(rel: &Rel) -> Option<&Scan> {
    match (&rel.node, &rel.inputs[..]) {
        (Node::Scan(scan), _) => Some(scan).filter(|scan| scan.sample.is_none() && scan.hints.limit.is_none()),
        (Node::Inner(_) | Node::Map(_) | Node::Mark(_), [input])
            if !rel.node.exprs().iter().any(|it| it.has_subquery()) =>
        {
            lone_scan(input)
        }
        _ => None,
    }
}
