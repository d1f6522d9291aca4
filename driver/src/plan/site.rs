//! Whether a relation can run as one statement, and on which servers.

use super::compile::is_native;
use crate::catalog::Placement;
use crate::config::Routing;
use crate::sql::ast::{Op, SetOp};
use crate::tree::{ColId, Collate, Expr, Hosts, JoinKind, Kind, Node, Rel, Scan, ScanColumn, Tree};
use crate::types::Type;
use crate::value::Class;

#[derive(Clone)]
pub struct Site {
    pub hosts: Hosts,
    pub tables: bool,
    /// Two servers with the same rows might answer differently.
    unstable: bool,
    /// `None` if one server has all the rows.
    pub spread: Option<Spread>,
}

/// The relation is the sum of what each shard answers.
#[derive(Clone, Default)]
pub struct Spread {
    /// Columns that hold the row's routing key, with whether they are never NULL.
    pub keys: Vec<(ColId, bool)>,
    /// Conditions that every row's routing key meets, with the key's type.
    pub routes: Vec<(Type, Test<Expr>)>,
    /// Instead, it is what the one shard that each of `routes` names answers.
    pub pinned: bool,
}

#[derive(Clone, PartialEq)]
pub enum Test<V> {
    Among(Vec<V>),
    InArray(V),
    AtLeast(V),
    AtMost(V),
}

impl<V> Test<V> {
    pub fn values(&self) -> &[V] {
        match self {
            Test::Among(values) => values,
            Test::InArray(value) | Test::AtLeast(value) | Test::AtMost(value) => std::slice::from_ref(value),
        }
    }

    pub fn try_map<W, E>(self, mut map: impl FnMut(V) -> Result<W, E>) -> Result<Test<W>, E> {
        Ok(match self {
            Test::Among(values) => Test::Among(values.into_iter().map(map).collect::<Result<_, E>>()?),
            Test::InArray(value) => Test::InArray(map(value)?),
            Test::AtLeast(value) => Test::AtLeast(map(value)?),
            Test::AtMost(value) => Test::AtMost(map(value)?),
        })
    }

    fn pin(&self) -> Option<&V> {
        if let Test::Among(values) = self { values.first().filter(|_| values.len() == 1) } else { None }
    }
}

pub fn site(rel: &Rel, tree: &Tree) -> Option<Site> {
    let anywhere = Site { hosts: tree.spaces.all(), tables: false, unstable: false, spread: None };
    let input = |at: usize| site(&rel.inputs[at], tree);
    let mut site = match &rel.node {
        Node::Scan(scan) => scanned(scan, tree),
        Node::Values { .. } | Node::Functions { .. } | Node::Generate(_) | Node::Working { .. } => anywhere,
        Node::Slot { columns, sent: true, .. } => {
            let hosts =
                columns.iter().fold(anywhere.hosts, |hosts, (_, id)| hosts & tree.spaces.receiving(&tree[*id].ty));
            Site { hosts, ..anywhere }
        }
        Node::Mark(mark) if !mark.isolates() => input(0)?,
        Node::Inner(conditions) => return inner(&rel.inputs.iter().collect::<Vec<_>>(), conditions, tree),
        Node::Join(join) if join.kind == JoinKind::Full && !is_hashable(&join.on, &rel.inputs) => return None,
        Node::Join(join) => input(0)?.join(input(1)?, join.kind, &join.on, &[], tree)?,
        Node::Apply { outer } => {
            let kind = if *outer { JoinKind::Left } else { JoinKind::Inner };
            input(0)?.join(input(1)?, kind, &[], &rel.inputs[0].columns(), tree)?
        }
        Node::Map(defs) => {
            let mut site = input(0)?;
            if let Some(Spread { keys, .. }) = &mut site.spread {
                for (id, expr) in defs {
                    let key = keys.iter().find(|(key, _)| expr.as_column() == Some(*key)).copied();
                    keys.extend(key.map(|(_, never_null)| (*id, never_null)));
                }
            }
            site
        }
        // The parts of a group are merged on the client.
        Node::Aggregate { .. } if matches!(rel.inputs[0].node, Node::Aggregate { partial: true, .. }) => return None,
        Node::Aggregate { keys, partial, .. } => {
            let mut site = if *partial { input(0)? } else { input(0)?.grouped_by(keys)? };
            site.hosts = keys.iter().fold(site.hosts, |hosts, key| hosts & tree.spaces.grouping(&tree[*key].ty));
            site
        }
        Node::Window(calls) => calls.iter().try_fold(Site { unstable: true, ..input(0)? }, |site, (_, call)| {
            let partition = &call.args[call.as_call()?.key_ranges().1];
            site.grouped_by(&partition.iter().filter_map(Expr::as_column).collect::<Vec<_>>())
        })?,
        Node::Order(order) if !order.partitioned => {
            let site = input(0)?.grouped_by(&[])?;
            let hosts =
                order.keys.iter().fold(site.hosts, |hosts, (key, _)| hosts & tree.spaces.ordering(&tree[*key].ty));
            Site { hosts, unstable: site.unstable || order.drops_rows(), ..site }
        }
        Node::Set { columns, arms, all, .. } | Node::Recursive { columns, arms, all, .. } => {
            let sites: Vec<Site> = (0..arms.len()).map(input).collect::<Option<_>>()?;
            let mut site =
                set(sites, matches!(rel.node, Node::Set { op: SetOp::Union, all: true, .. }), columns, arms, tree)?;
            if !*all || matches!(rel.node, Node::Set { op: SetOp::Intersect | SetOp::Except, .. }) {
                site.hosts = columns.iter().fold(site.hosts, |hosts, id| hosts & tree.spaces.grouping(&tree[*id].ty));
            }
            site
        }
        _ => return None,
    };
    let exprs = rel.node.exprs();
    if !exprs.is_empty() {
        // A definition may read earlier ones.
        let own: Vec<ColId> = rel.inputs.iter().flat_map(Rel::columns).chain(rel.node.defined()).collect();
        site = site.evaluating(&exprs, &own, tree)?;
    }
    Some(site).filter(|site| !site.hosts.is_empty())
}

/// The site of an inner join.
pub fn inner(inputs: &[&Rel], conditions: &[Expr], tree: &Tree) -> Option<Site> {
    let mut rest: Vec<Site> = inputs.iter().map(|input| site(input, tree)).collect::<Option<_>>()?;
    let mut joined = Site { hosts: tree.spaces.all(), tables: false, unstable: false, spread: None };
    while !rest.is_empty() {
        let join = |(at, next): (usize, &Site)| {
            Some((at, joined.clone().join(next.clone(), JoinKind::Inner, conditions, &[], tree)?))
        };
        let (at, wider) = rest.iter().enumerate().find_map(join)?;
        rest.remove(at);
        joined = wider;
    }
    let own: Vec<ColId> = inputs.iter().flat_map(|input| input.columns()).collect();
    if let Some(spread) = joined.spread.as_mut().filter(|spread| !spread.pinned) {
        let routes: Vec<_> = conditions.iter().filter_map(|it| route(it, &spread.keys, &own, tree)).collect();
        spread.routes.extend(routes);
        for (key, never_null) in &mut spread.keys {
            *never_null |= conditions.iter().any(|condition| condition.rejects_nulls(&[*key]));
        }
    }
    joined.evaluating(&conditions.iter().collect::<Vec<_>>(), &own, tree).filter(|site| !site.hosts.is_empty())
}

/// PostgreSQL runs a FULL JOIN only on an equality that it can hash, or on one alone; the client needs none.
fn is_hashable(on: &[Expr], inputs: &[Rel]) -> bool {
    let (left, right) = (inputs[0].columns(), inputs[1].columns());
    let side = |expr: &Expr| Some(expr.reads_any(&left)).filter(|on_left| *on_left != expr.reads_any(&right));
    let hashes = |a: &Expr, b: &Expr| on.len() == 1 || Class::pair(a.ty.pg(), b.ty.pg()).is_some();
    on.iter()
        .filter_map(Expr::as_equality)
        .any(|(a, b)| side(a).zip(side(b)).is_some_and(|(a, b)| a != b) && hashes(a, b))
}

fn scanned(scan: &Scan, tree: &Tree) -> Site {
    let spread = match tree.spaces.placement(scan.space, &scan.table) {
        Placement::Routed(name) => {
            let is_key =
                |source: ScanColumn| matches!(source, ScanColumn::Field(at) if scan.table.columns[at].name == name);
            let keys = scan.columns.iter().filter(|(id, source)| is_key(*source) && tree.equal_means_same(*id));
            let keys = keys.map(|(id, _)| (*id, tree[*id].table_column().is_some_and(|column| column.not_null)));
            Some(Spread { keys: keys.collect(), ..Spread::default() })
        }
        Placement::Unsharded | Placement::Replicated => None,
        _ => Some(Spread::default()),
    };
    Site { hosts: Hosts::only(scan.space), tables: true, unstable: scan.sample.is_some(), spread }
}

fn set(sites: Vec<Site>, appends: bool, columns: &[ColId], arms: &[Vec<ColId>], tree: &Tree) -> Option<Site> {
    if appends && sites.iter().all(|site| site.spread.as_ref().is_some_and(|spread| !spread.pinned)) {
        let key = |(at, id): (usize, &ColId)| {
            let own = |(site, arm): (&Site, &Vec<ColId>)| {
                site.spread.as_ref()?.keys.iter().find(|(key, _)| *key == arm[at]).map(|key| key.1)
            };
            Some((*id, sites.iter().zip(arms).map(own).collect::<Option<Vec<bool>>>()?.iter().all(|it| *it)))
        };
        let spread = Spread { keys: columns.iter().enumerate().filter_map(key).collect(), ..Spread::default() };
        // Arms with routes of their own touch fewer shards apart.
        let routed = sites.iter().flat_map(|site| &site.spread).any(|spread| !spread.routes.is_empty());
        let hosts = sites.iter().fold(Hosts::ANY, |hosts, site| hosts & site.hosts);
        return (!routed).then_some(Site { hosts, tables: true, unstable: true, spread: Some(spread) });
    }
    let mut sites = sites.into_iter().map(|site| site.grouped_by(&[]));
    let first = sites.next()??;
    sites.try_fold(first, |so_far, next| so_far.join(next?, JoinKind::Full, &[], &[], tree))
}

impl Site {
    /// The site, if every group of rows with equal `columns` is on one server.
    fn grouped_by(mut self, columns: &[ColId]) -> Option<Site> {
        let apart =
            |spread: &mut Spread| !spread.keys.iter().any(|(key, never_null)| *never_null && columns.contains(key));
        self.spread.as_mut().is_none_or(|spread| !apart(spread) || spread.pin()).then_some(self)
    }

    /// `own` are the columns of the rows on which `exprs` are evaluated.
    fn evaluating(mut self, exprs: &[&Expr], own: &[ColId], tree: &Tree) -> Option<Site> {
        for expr in exprs {
            self.hosts = self.hosts & expr.all_hosts();
            self.unstable |= expr.is_volatile();
            self.tables |= expr.contains(&|part| matches!(&part.kind, Kind::Call(_, callee) if callee.reads));
            for subquery in expr.subqueries() {
                self = self.join(site(&subquery.rel, tree)?, JoinKind::Anti, &[], own, tree)?;
            }
        }
        Some(self)
    }

    /// `lateral` are the columns of `self` that `right` may read.
    fn join(self, right: Site, kind: JoinKind, on: &[Expr], lateral: &[ColId], tree: &Tree) -> Option<Site> {
        let (hosts, unstable) = (self.hosts & right.hosts, [self.unstable, right.unstable]);
        let mut spreads = [self.spread, right.spread];
        let routing = tree.spaces.settings(hosts.iter().next()?).routing.as_ref();
        let mut together = false;
        if let [left, Some(right)] = &mut spreads {
            let keys = left.as_ref().map_or(&[][..], |left| &left.keys);
            let is_key =
                |expr: &Expr, keys: &[(ColId, bool)]| keys.iter().any(|(key, _)| expr.as_column() == Some(*key));
            let alike =
                |a: &Type, b: &Type| a == b || (comparable(a, b) && !routing.is_some_and(Routing::width_matters));
            let pairs = on.iter().filter_map(Expr::as_equality).flat_map(|(a, b)| [(a, b), (b, a)]);
            let mut pairs = pairs.filter(|(a, b)| Collate::of([&a.ty.collate, &b.ty.collate]).is_deterministic());
            together = pairs.any(|(a, b)| is_key(a, keys) && is_key(b, &right.keys) && alike(a.ty.pg(), b.ty.pg()));
            let follows = |(ty, test): &(Type, Test<Expr>)| {
                test.pin().is_some_and(|pin| is_key(pin, keys) && alike(ty, pin.ty.pg()))
            };
            if right.routes.iter().any(follows) {
                (together, right.pinned) = (true, false);
                right.routes.clear();
            }
            right.routes.retain(|(_, test)| !test.values().iter().any(|value| value.reads_any(lateral)));
            if right.pinned && right.routes.is_empty() {
                return None;
            }
        }
        for at in 0..2 {
            let other = 1 - at;
            let once = kind.preserves(other) || (kind == JoinKind::Semi && other == 0);
            // The other side's rows would come back from every shard, or differ between them.
            let repeated = spreads[other].is_none() && (once || unstable[other]);
            let apart = spreads[other].is_some() && !together;
            if let Some(spread) = &mut spreads[at] {
                let cuts_other = spread.pinned && together && kind.preserves(other);
                if cuts_other || ((repeated || apart) && !spread.pin()) {
                    return None;
                }
            }
        }
        let spread = merge(spreads, kind, together)?;
        Some(Site { hosts, tables: self.tables || right.tables, unstable: unstable[0] || unstable[1], spread })
    }
}

/// The spread of a join's result; `None` if its sides are pinned to different shards.
fn merge(spreads: [Option<Spread>; 2], kind: JoinKind, together: bool) -> Option<Option<Spread>> {
    let mut merged: Option<Spread> = None;
    for (at, mut spread) in spreads.into_iter().enumerate().filter_map(|(at, spread)| Some((at, spread?))) {
        spread.keys.iter_mut().for_each(|(_, never_null)| *never_null &= !kind.pads(at));
        if !spread.pinned && kind.preserves(1 - at) {
            spread.routes.clear();
        }
        let Some(first) = &mut merged else {
            merged = Some(spread);
            continue;
        };
        first.keys.append(&mut spread.keys);
        match (first.pinned, spread.pinned) {
            (true, true) => first.routes.retain(|route| spread.routes.contains(route)),
            (true, false) => {}
            (false, true) => (first.routes, first.pinned) = (spread.routes, true),
            (false, false) if together => first.routes.append(&mut spread.routes),
            (false, false) => return None,
        }
        if first.pinned && first.routes.is_empty() {
            return None;
        }
    }
    Some(merged)
}

impl Spread {
    /// Confines it to one shard, if a condition names one.
    fn pin(&mut self) -> bool {
        self.routes.retain(|(_, test)| test.pin().is_some());
        self.pinned = !self.routes.is_empty();
        self.pinned
    }
}

/// Whether values of the two types are equal just when they are the same routing key.
pub fn comparable(key: &Type, value: &Type) -> bool {
    key == value || matches!(Class::pair(key, value), Some((Class::Int, Class::Int) | (Class::Text, Class::Text)))
}

/// What a condition says of the routing key, by a constant or an outer query's column.
fn route(condition: &Expr, keys: &[(ColId, bool)], own: &[ColId], tree: &Tree) -> Option<(Type, Test<Expr>)> {
    let is_key =
        |expr: &Expr| keys.iter().any(|(key, _)| expr.as_column() == Some(*key)) && !expr.ty.collate.is_explicit();
    let (key, test) = match (&condition.kind, &condition.args[..]) {
        (Kind::Op(Op::Or), arms) => {
            let routes: Vec<_> = arms.iter().map(|arm| route(arm, keys, own, tree)).collect::<Option<_>>()?;
            let lists = routes
                .iter()
                .map(|(ty, test)| (matches!(test, Test::Among(_)) && *ty == routes[0].0).then(|| test.values()));
            return Some((routes[0].0.clone(), Test::Among(lists.collect::<Option<Vec<_>>>()?.concat())));
        }
        (Kind::Op(Op::InList), [key, values @ ..]) if is_key(key) => (key, Test::Among(values.to_vec())),
        (Kind::Op(Op::Quantified { operator, all: false }), [key, array]) if operator == "=" && is_key(key) => {
            (key, if array.is(&Op::Array) { Test::Among(array.args.clone()) } else { Test::InArray(array.clone()) })
        }
        (Kind::Op(Op::Infix(operator)), [left, right]) if is_key(left) || is_key(right) => {
            let (key, value, flipped) =
                if is_key(left) { (left, right.clone(), false) } else { (right, left.clone(), true) };
            match (operator.as_str(), flipped) {
                ("=", _) => (key, Test::Among(vec![value])),
                (">" | ">=", false) | ("<" | "<=", true) => (key, Test::AtLeast(value)),
                ("<" | "<=", false) | (">" | ">=", true) => (key, Test::AtMost(value)),
                _ => return None,
            }
        }
        _ => return None,
    };
    // A range rule orders text by its bytes.
    if matches!(test, Test::AtLeast(_) | Test::AtMost(_)) && key.ty.collate.collation().is_some_and(|it| !it.bytewise) {
        return None;
    }
    let (located, in_array) =
        (tree.spaces.can_locate(key.ty.pg(), key.ty.origin.iter().next()?), matches!(test, Test::InArray(_)));
    let test = test.try_map(|value| {
        let value = if value.is_bare_literal() && !in_array { tree.convert(value, &key.ty) } else { value };
        let data = if in_array { value.ty.data.element().ok_or(())? } else { &value.ty.data };
        let outer = value.as_column().is_some_and(|id| !own.contains(&id));
        let known = outer || (located && value.is_constant() && is_native(&value, tree));
        if known && comparable(key.ty.pg(), data.pg()) && value.ty.collate.is_deterministic() {
            Ok(value)
        } else {
            Err(())
        }
    });
    Some((key.ty.pg().clone(), test.ok()?))
}
