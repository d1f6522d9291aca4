//! Runs a correlated subquery once for a whole batch of outer values.
//!
//! The distinct values are numbered and held in a slot: the domain. A part that one server can answer
//! gets the domain by `unnest`, and runs LATERAL on its indexes. Above that, each operator is made to
//! work on every number apart: a group, window or limit gains it as a key, and a join as an equality.

use crate::error::{Error, Result};
use crate::plan::site::site;
use crate::sql::ast::{Direction, Op};
use crate::tree::{ColId, Def, Expr, Join, JoinKind, Kind, Node, Rel, SlotId, Tree};

/// A table of fewer rows may be scanned once for each outer value.
const SMALL_TABLE: f64 = 1000.0;

pub struct Domain {
    pub slot: SlotId,
    pub number: ColId,
    /// The outer columns.
    pub columns: Vec<ColId>,
}

/// A relation with a reading of the domain in each row.
struct Numbered {
    rel: Rel,
    number: ColId,
    /// Each outer column, and what stands for it here.
    outer: Vec<Def>,
}

/// `rel` for every row of the domain, and the column that has that row's number.
pub fn decorrelate(rel: Rel, domain: &Domain, tree: &mut Tree) -> Result<(Rel, ColId)> {
    domain.push(rel, tree).map(|numbered| (numbered.rel, numbered.number))
}

/// Evaluates the subqueries in a leaf's expressions before it, so that it needs none of their spaces.
pub fn hoist_subqueries(mut rel: Rel, tree: &mut Tree) -> Result<Rel> {
    if let Node::Values { columns, rows } = rel.node {
        let arm = |row: Vec<Expr>| {
            let defs: Vec<Def> = row.into_iter().zip(&columns).map(|(value, id)| (tree.copy(*id), value)).collect();
            let ids = defs.iter().map(|(id, _)| *id).collect();
            (Rel::one_row().map(defs), ids)
        };
        return Ok(Rel::union_all(columns.clone(), rows.into_iter().map(arm).collect()));
    }
    let mut defs = Vec::new();
    for operand in rel.node.exprs_mut().into_iter().flat_map(|call| &mut call.args) {
        operand.rewrite(&mut |part| {
            let hoisted = !part.contains(&Expr::is_set_returning) && !part.args.is_empty() && part.ty.can_be_sent()
                || matches!(part.kind, Kind::Subquery(_));
            hoisted.then(|| tree.extract(part, &mut defs)).is_some()
        });
    }
    if defs.is_empty() {
        return Err(Error::unsupported("no one space can be sent all the arguments of a set-returning function"));
    }
    Ok(Rel::new(Node::Apply { outer: false }, vec![Rel::one_row().map(defs), rel]))
}

impl Domain {
    fn read(&self, sent: bool, tree: &mut Tree) -> Numbered {
        let columns: Vec<(ColId, ColId)> =
            [self.number].iter().chain(&self.columns).map(|id| (tree.copy(*id), *id)).collect();
        let outer = columns[1..].iter().map(|(id, source)| (*source, tree.column(*id))).collect();
        Numbered { number: columns[0].0, outer, rel: Rel::leaf(Node::Slot { slot: self.slot, columns, sent }) }
    }

    fn is_read_by(&self, rel: &Rel) -> bool {
        rel.outer_columns().iter().any(|id| self.columns.contains(id))
    }

    fn push(&self, mut rel: Rel, tree: &mut Tree) -> Result<Numbered> {
        if !self.is_read_by(&rel) {
            let domain = self.read(false, tree);
            return Ok(Numbered { rel: Rel::inner(vec![domain.rel, rel], Vec::new()), ..domain });
        }
        if let Some(lateral) = self.lateral(&rel, tree) {
            return Ok(lateral);
        }
        match rel.node {
            Node::Inner(_) => return self.inner(rel, tree),
            Node::Join(_) => return self.join(rel, tree),
            Node::Set { .. } => return self.set(rel, tree),
            Node::Recursive { slot, .. } => return self.recursion(rel, slot, tree),
            Node::Values { .. } | Node::Functions { .. } | Node::Generate(_) => {
                let hoisted = hoist_subqueries(rel, tree)?;
                return self.push(hoisted, tree);
            }
            Node::Map(_)
            | Node::Apply { .. }
            | Node::Aggregate { .. }
            | Node::Window(_)
            | Node::Order(_)
            | Node::Mark(_)
            | Node::Step(_) => {}
            _ => return Err(Error::internal("a relation that reads an outer row cannot be run for many")),
        }
        let mut input = self.push(rel.inputs[0].take(), tree)?;
        rel.substitute(&input.outer);
        let number = tree.column(input.number);
        match &mut rel.node {
            Node::Aggregate { keys, carried, calls, .. } => {
                if keys.is_empty() {
                    // Every outer row has its one group, whose padded row counts for nothing.
                    let domain = self.read(false, tree);
                    let on = vec![tree.compare("=", tree.column(domain.number), number.clone())];
                    input = Numbered { rel: Rel::join(JoinKind::Left, domain.rel, input.rel, on), ..domain };
                    calls.iter_mut().for_each(|(_, call)| {
                        call.add_filter(Expr::boolean(Op::IsNull { negated: true }, vec![number.clone()]))
                    });
                }
                keys.push(input.number);
                carried.extend(input.outer.iter().filter_map(|(_, own)| own.as_column()));
            }
            Node::Window(calls) => {
                for (_, expr) in calls {
                    let Kind::Call(call, _) = &mut expr.kind else { continue };
                    if expr.args[call.key_ranges().2.end..].iter().any(|offset| !offset.columns().is_empty()) {
                        let message =
                            "a window frame over several servers' rows cannot take its size from an outer query";
                        return Err(Error::unsupported(message));
                    }
                    expr.args.insert(call.key_ranges().1.start, number.clone());
                    call.over.iter_mut().for_each(|over| over.partition += 1);
                }
            }
            Node::Order(order) => {
                order.keys.insert(0, (input.number, Direction::default()));
                order.distinct += usize::from(order.distinct > 0);
                order.partitioned = true;
            }
            _ => {}
        }
        rel.inputs[0] = input.rel;
        Ok(Numbered { rel, ..input })
    }

    fn lateral(&self, rel: &Rel, tree: &mut Tree) -> Option<Numbered> {
        site(rel, tree).filter(|_| !Self::would_scan(&self.columns, rel, tree))?;
        let read = rel.outer_columns();
        let used = Domain { columns: self.columns.iter().copied().filter(|id| read.contains(id)).collect(), ..*self };
        let domain = used.read(true, tree);
        let mut right = rel.clone();
        right.substitute(&domain.outer);
        let lateral = Rel::new(Node::Apply { outer: false }, vec![domain.rel, right]);
        site(&lateral, tree)?;
        // Only what the server needs is sent; the client still has the rest.
        Some(self.rejoin(lateral, domain.number, tree))
    }

    /// Whether the outer values are matched with a large table that has no index for them.
    pub fn would_scan(outer: &[ColId], rel: &Rel, tree: &Tree) -> bool {
        let (mut scanned, mut indexed) = (false, false);
        rel.walk(&mut |rel| {
            let equalities =
                rel.node.exprs().into_iter().filter_map(Expr::as_equality).flat_map(|(a, b)| [(a, b), (b, a)]);
            for (inner, _) in equalities.filter(|(a, b)| !a.reads_any(outer) && b.reads_any(outer)) {
                let large = |id: &ColId| tree[*id].base.as_ref().is_some_and(|(table, _)| table.rows > SMALL_TABLE);
                scanned |= inner.columns().iter().any(large);
                indexed |=
                    inner.as_column().and_then(|id| tree[id].table_column()).is_some_and(|column| column.indexed);
            }
        });
        scanned && !indexed
    }

    /// Restores the outer columns to rows that have only their number.
    fn rejoin(&self, rel: Rel, number: ColId, tree: &mut Tree) -> Numbered {
        let domain = self.read(false, tree);
        let on = vec![tree.compare("=", tree.column(number), tree.column(domain.number))];
        Numbered {
            rel: Rel::new(
                Node::Join(Join { kind: JoinKind::Left, on, lookup: true, ..Join::default() }),
                vec![rel, domain.rel],
            ),
            number,
            ..domain
        }
    }

    fn inner(&self, rel: Rel, tree: &mut Tree) -> Result<Numbered> {
        let Node::Inner(mut conditions) = rel.node else { return Err(Error::internal("not an inner join")) };
        let (correlated, mut inputs): (Vec<Rel>, Vec<Rel>) =
            rel.inputs.into_iter().partition(|input| self.is_read_by(input));
        let mut correlated = correlated.into_iter();
        let first = match correlated.next() {
            Some(input) => self.push(input, tree)?,
            None => self.read(false, tree),
        };
        conditions.iter_mut().for_each(|condition| condition.substitute(&first.outer));
        for input in correlated {
            let other = self.push(input, tree)?;
            conditions.push(tree.compare("=", tree.column(first.number), tree.column(other.number)));
            inputs.push(other.rel);
        }
        inputs.insert(0, first.rel);
        Ok(Numbered { rel: Rel::inner(inputs, conditions), ..first })
    }

    fn join(&self, rel: Rel, tree: &mut Tree) -> Result<Numbered> {
        let Rel { node: Node::Join(mut join), mut inputs } = rel else { return Err(Error::internal("not a join")) };
        let main = usize::from(join.kind == JoinKind::Right);
        let first = self.push(inputs[main].take(), tree)?;
        join.on.iter_mut().for_each(|condition| condition.substitute(&first.outer));
        let mut numbers = vec![tree.column(first.number)];
        if join.kind == JoinKind::Full || self.is_read_by(&inputs[1 - main]) {
            let other = self.push(inputs[1 - main].take(), tree)?;
            numbers.push(tree.column(other.number));
            join.on.push(tree.compare("=", numbers[0].clone(), numbers[1].clone()));
            inputs[1 - main] = other.rel;
        }
        inputs[main] = first.rel;
        let (full, rel) = (join.kind == JoinKind::Full, Rel::new(Node::Join(join), inputs));
        if !full {
            return Ok(Numbered { rel, ..first });
        }
        let mut defs = Vec::new();
        let number = tree.define(Expr::op(Op::Coalesce, numbers).typed(tree[self.number].ty.clone()), &mut defs);
        Ok(self.rejoin(rel.map(defs), number, tree))
    }

    fn set(&self, rel: Rel, tree: &mut Tree) -> Result<Numbered> {
        let number = tree.copy(self.number);
        self.arms(rel, number, tree)
    }

    /// Each round's rows keep their number, and the step reads only those with its own.
    fn recursion(&self, mut rel: Rel, slot: SlotId, tree: &mut Tree) -> Result<Numbered> {
        let number = tree.copy(self.number);
        rel.inputs[1].walk_mut(&mut |rel| match &rel.node {
            Node::Working { slot: own, columns } | Node::Slot { slot: own, columns, .. } if *own == slot => {
                let id = tree.copy(number);
                let columns = [&columns[..], &[(id, number)]].concat();
                let same = tree.compare("=", tree.column(id), tree.column(self.number));
                *rel = Rel::leaf(Node::Slot { slot, columns, sent: false }).filter(vec![same]);
            }
            _ => {}
        });
        let wider = Domain { columns: [&self.columns[..], &[self.number]].concat(), ..*self };
        wider.arms(rel, number, tree)
    }

    /// Gives a set operation or recursion the column `number`.
    fn arms(&self, mut rel: Rel, number: ColId, tree: &mut Tree) -> Result<Numbered> {
        if let Node::Set { columns, arms, .. } | Node::Recursive { columns, arms, .. } = &mut rel.node {
            columns.push(number);
            for (input, arm) in rel.inputs.iter_mut().zip(arms) {
                let numbered = self.push(input.take(), tree)?;
                arm.push(numbered.number);
                *input = numbered.rel;
            }
        }
        Ok(self.rejoin(rel, number, tree))
    }
}
