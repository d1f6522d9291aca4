//! SQL for each kind of relation.

use super::{Printer, Select, numbered};
use crate::error::{Error, Result};
use crate::sql::ast::SetOp;
use crate::tree::{ColId, Def, Expr, Join, JoinKind, Node, Order, Rel, Scan, ScanColumn, direction_sql, functions_sql};

impl Printer<'_> {
    pub(super) fn rel(&mut self, rel: &Rel) -> Result<Select> {
        match &rel.node {
            Node::Scan(scan) => Ok(self.scan(scan)),
            Node::Values { columns, rows } => {
                let rows = rows.iter().map(|row| Ok(format!("({})", self.exprs(row)?.join(", "))));
                let rows = rows.collect::<Result<Vec<_>>>()?.join(", ");
                Ok(self.item(format!("(VALUES {rows})"), columns.clone()))
            }
            Node::Functions { calls, record, ordinality, columns, .. } => {
                let texts = self.exprs(calls)?;
                Ok(self.item(functions_sql(calls, texts, record, *ordinality), columns.clone()))
            }
            Node::Generate(defs) => self.define(Select::default(), defs).and_then(|select| self.wrap(select)),
            Node::Slot { slot, columns, .. } => {
                let rows = self
                    .slot(*slot, &columns.iter().map(|(_, id)| (*id, self.tree[*id].ty.clone())).collect::<Vec<_>>())?;
                self.sent.extend(columns.iter().map(|(_, id)| self.tree.source(*id)));
                Ok(self.item(format!("({rows})"), rel.columns()))
            }
            Node::Working { slot, columns } => {
                let found = self.recursions.iter().rev().find(|(own, ..)| own == slot).cloned();
                let (_, name, all) = found.ok_or_else(|| Error::internal("a recursive reference left its query"))?;
                let alias = self.alias("r");
                for (id, source) in columns {
                    self.columns
                        .insert(*id, format!("{alias}.c{}", all.iter().take_while(|own| *own != source).count() + 1));
                }
                Ok(Select { columns: rel.columns(), from: format!("{name} {alias}"), ..Select::default() })
            }
            Node::Mark(_) => self.rel(&rel.inputs[0]),
            Node::Inner(conditions) => self.inner(&rel.inputs, conditions),
            Node::Join(join) => self.join(join, &rel.inputs[0], &rel.inputs[1]),
            Node::Apply { outer } => {
                let left = self.joinable(&rel.inputs[0])?;
                let right = self.rel(&rel.inputs[1])?;
                let mut right = self.wrap(right)?;
                right.from.insert_str(0, "LATERAL ");
                Ok(combine(left, if *outer { "LEFT JOIN" } else { "JOIN" }, right, Vec::new()))
            }
            Node::Map(defs) => {
                let select = self.rel(&rel.inputs[0])?;
                self.map(select, defs)
            }
            Node::Aggregate { keys, carried, calls, .. } => {
                let select = self.aggregate(rel, keys, carried, calls)?;
                self.wrap_if(rel.node.sets_collation(), select)
            }
            Node::Window(calls) => {
                let select = self.rel(&rel.inputs[0])?;
                let select = self.wrap_if(!select.is_plain(), select)?;
                let select = Select { sealed: true, ..self.define(select, calls)? };
                self.wrap_if(rel.node.sets_collation(), select)
            }
            Node::Order(order) => self.order(&rel.inputs[0], order),
            Node::Set { op, all, columns, arms } => {
                let sql = self.set(*op, *all, &rel.inputs, arms)?;
                Ok(self.item(format!("({sql})"), columns.clone()))
            }
            Node::Recursive { slot, all, columns, arms } => {
                let name = self.alias("recursion");
                self.recursions.push((*slot, name.clone(), columns.clone()));
                let (seed, step) = (self.seed(rel, &arms[0])?, self.query(&rel.inputs[1], &arms[1])?);
                let sql = format!("({seed}) UNION{} ({step})", if *all { " ALL" } else { "" });
                let names = numbered(columns.len()).join(", ");
                Ok(self
                    .item(format!("(WITH RECURSIVE {name}({names}) AS ({sql}) SELECT * FROM {name})"), columns.clone()))
            }
            Node::Cte { .. } | Node::Step(_) | Node::Choice | Node::Page { .. } => {
                Err(Error::internal("the client's work was placed on a server"))
            }
        }
    }

    pub(super) fn scan(&mut self, scan: &Scan) -> Select {
        let alias = self.alias(&scan.alias);
        self.scanned.clone_from(&alias);
        for (id, column) in &scan.columns {
            let text = match column {
                // No index serves this, and the server does not simplify it.
                ScanColumn::Field(at) if scan.hints.unindexed.contains(at) => {
                    format!("COALESCE({alias}.{0}, {alias}.{0})", scan.table.columns[*at].sql)
                }
                ScanColumn::Field(at) => format!("{alias}.{}", scan.table.columns[*at].sql),
                ScanColumn::System(name) => format!("{alias}.{name}"),
                // A bare alias might name a column, and a bare `t.*` would be spread out.
                ScanColumn::WholeRow => format!("COALESCE({alias}.*)"),
            };
            self.columns.insert(*id, text);
        }
        let sample = scan.sample.as_ref().map_or(String::new(), |sample| format!(" {sample}"));
        let from = format!("{}{} {alias}{sample}", if scan.only { "ONLY " } else { "" }, scan.table.sql);
        let (columns, conditions) = (scan.columns.iter().map(|(id, _)| *id).collect(), self.within_range(&alias));
        Select { columns, from, conditions: Vec::from_iter(conditions), ..Select::default() }
    }

    pub(super) fn joinable(&mut self, rel: &Rel) -> Result<Select> {
        let select = self.rel(rel)?;
        self.wrap_if(!select.is_plain() || select.computed || select.from.is_empty(), select)
    }

    fn inner(&mut self, inputs: &[Rel], conditions: &[Expr]) -> Result<Select> {
        let mut conditions: Vec<&Expr> = conditions.iter().collect();
        let select = match inputs {
            [] => Select::default(),
            [only] => self.rel(only)?,
            [first, rest @ ..] => {
                let mut select = self.joinable(first)?;
                for (at, input) in rest.iter().enumerate() {
                    let right = self.joinable(input)?;
                    let later: Vec<ColId> = rest[at + 1..].iter().flat_map(Rel::columns).collect();
                    let ready = |condition: &mut &Expr| !condition.reads_any(&later) && !condition.is_volatile();
                    let on: Vec<&Expr> = conditions.extract_if(.., ready).collect();
                    let on = self.conditions(&on)?;
                    select = combine(select, "JOIN", right, on);
                }
                select
            }
        };
        self.filter(select, &conditions)
    }

    pub(super) fn filter(&mut self, select: Select, conditions: &[&Expr]) -> Result<Select> {
        // Within a subquery, the text of an aggregate would be the subquery's own.
        let nested = select.groups.is_some() && conditions.iter().any(|condition| condition.has_subquery());
        let mut select =
            self.wrap_if(!conditions.is_empty() && (select.sealed || select.drops_rows() || nested), select)?;
        select.sealed |= conditions.iter().any(|condition| condition.is_volatile());
        let conditions = self.conditions(conditions)?;
        if select.groups.is_some() { &mut select.having } else { &mut select.conditions }.extend(conditions);
        Ok(select)
    }

    fn join(&mut self, join: &Join, left: &Rel, right: &Rel) -> Result<Select> {
        let on: Vec<&Expr> = join.on.iter().collect();
        let mut sides = [self.joinable(left)?, self.joinable(right)?];
        let keyword = match join.kind {
            JoinKind::Inner => "JOIN",
            JoinKind::Left => "LEFT JOIN",
            JoinKind::Right => "RIGHT JOIN",
            JoinKind::Full => "FULL JOIN",
            JoinKind::Semi | JoinKind::Anti => {
                let [mut left, right] = sides;
                let not = if join.kind == JoinKind::Anti { "NOT " } else { "" };
                left.conditions.push(format!("{not}EXISTS ({})", self.filter(right, &on)?.sql(&[])));
                return Ok(left);
            }
        };
        let mut moved = Vec::new();
        for (at, side) in sides.iter_mut().enumerate().filter(|(at, _)| join.kind.pads(*at)) {
            if !join.kind.preserves(at) {
                moved.append(&mut side.conditions);
            } else if !side.conditions.is_empty() {
                *side = self.wrap(std::mem::take(side))?;
            }
        }
        let [left, right] = sides;
        Ok(combine(left, keyword, right, [self.conditions(&on)?, moved].concat()))
    }

    fn map(&mut self, mut select: Select, defs: &[Def]) -> Result<Select> {
        let mut once: Vec<ColId> = if select.sealed { select.columns.clone() } else { Vec::new() };
        for def in defs {
            let (id, expr) = def;
            let nested = (select.groups.is_some() || select.computed) && expr.has_subquery();
            if nested || expr.reads_any(&once) || (select.drops_rows() && (expr.can_fail() || expr.is_volatile())) {
                select = self.wrap(select)?;
                once.clear();
            }
            select = self.define(select, std::slice::from_ref(def))?;
            if expr.sets_collation() {
                select = self.wrap(select)?;
                once.clear();
            } else if expr.is_volatile() || expr.has_subquery() {
                select.sealed = true;
                select.volatile.extend(expr.is_volatile().then_some(*id));
                once.push(*id);
            }
        }
        Ok(select)
    }

    pub(super) fn define(&mut self, mut select: Select, defs: &[Def]) -> Result<Select> {
        for (id, expr) in defs {
            let mut text = self.expr(expr)?;
            // In ORDER BY and GROUP BY a bare constant is a position, or an error.
            if matches!(expr.kind, crate::tree::Kind::Op(crate::sql::ast::Op::Literal(_))) {
                text = format!("CAST({text} AS {})", self.local(&expr.ty.data)?.sql());
            }
            self.columns.insert(*id, text);
            select.columns.push(*id);
            select.computed = true;
        }
        Ok(select)
    }

    fn order(&mut self, input: &Rel, order: &Order) -> Result<Select> {
        let select = self.rel(input)?;
        let mut select = self.wrap_if(select.drops_rows() || (select.sealed && !order.keys.is_empty()), select)?;
        let keys = self.texts(&order.keys.iter().map(|(id, _)| *id).collect::<Vec<_>>())?;
        if !keys.is_empty() {
            select.order =
                keys.iter().zip(&order.keys).map(|(key, (_, direction))| direction_sql(key, *direction)).collect();
        }
        select.distinct_on = keys[..order.distinct].to_vec();
        if let Some(offset) = &order.offset {
            select.limit = format!(" OFFSET {}", self.expr(offset)?);
        }
        if let Some(limit) = order.limit.as_ref().map(|limit| self.expr(limit)).transpose()? {
            select.limit +=
                &if order.ties { format!(" FETCH FIRST ({limit}) ROWS WITH TIES") } else { format!(" LIMIT {limit}") };
        }
        Ok(select)
    }

    fn set(&mut self, op: SetOp, all: bool, inputs: &[Rel], arms: &[Vec<ColId>]) -> Result<String> {
        let keyword = match op {
            SetOp::Union => "UNION",
            SetOp::Intersect => "INTERSECT",
            SetOp::Except => "EXCEPT",
        };
        let arms = inputs.iter().zip(arms).map(|(input, outputs)| Ok(format!("({})", self.query(input, outputs)?)));
        Ok(arms.collect::<Result<Vec<_>>>()?.join(&format!(" {keyword}{} ", if all { " ALL" } else { "" })))
    }

    /// A recursion's step must keep its seed's lengths and domains, which values from the client lack.
    fn seed(&mut self, recursion: &Rel, outputs: &[ColId]) -> Result<String> {
        let query = self.query(&recursion.inputs[0], outputs)?;
        if recursion.outer_columns().is_empty() && !recursion.contains(|node| matches!(node, Node::Slot { .. })) {
            return Ok(query);
        }
        self.sent.extend(outputs.iter().map(|id| self.tree.source(*id)));
        let (alias, names) = (self.alias("seed"), numbered(outputs.len()));
        let plain = |(id, name): (&ColId, &String)| match &self.tree[*id].ty {
            ty if ty.can_be_sent() => Ok(format!("CAST({alias}.{name} AS {})", self.local(&ty.data)?.sql())),
            _ => Ok(format!("{alias}.{name}")),
        };
        let items = outputs.iter().zip(&names).map(plain).collect::<Result<Vec<_>>>()?;
        Ok(format!("SELECT {} FROM ({query}) {alias}({})", items.join(", "), names.join(", ")))
    }

    pub(super) fn query(&mut self, rel: &Rel, outputs: &[ColId]) -> Result<String> {
        let select = self.rel(rel)?;
        let repeated = outputs.iter().enumerate().any(|(at, id)| outputs[..at].contains(id));
        let select = self.wrap_if((select.sealed && repeated) || select.skips_volatile(outputs), select)?;
        Ok(select.sql(&self.texts(outputs)?))
    }
}

fn combine(mut left: Select, keyword: &str, right: Select, on: Vec<String>) -> Select {
    let item = if right.joined { format!("({})", right.from) } else { right.from };
    let on = if on.is_empty() { "true".into() } else { on.join(" AND ") };
    left.from += &format!(" {keyword} {item} ON {on}");
    left.columns.extend(right.columns);
    left.conditions.extend(right.conditions);
    Select { joined: true, ..left }
}
