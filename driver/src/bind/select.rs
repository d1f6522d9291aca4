//! One SELECT, clause by clause in the order of evaluation.

use super::expr::{forbid_aggregates, forbid_sets, forbid_windows, is_grouped};
use super::scope::find_column;
use super::{Binder, Bound, column};
use crate::SqlState;
use crate::error::{Error, Result};
use crate::sql::ast::{self, Direction, Literal, Op};
use crate::tree::{ColId, Def, Expr, Kind, Node, Order, Rel};

/// The select list, and after its named entries those that only a later clause needs.
#[derive(Default)]
pub struct List {
    pub names: Vec<String>,
    pub exprs: Vec<Expr>,
}

/// What is left of a SELECT until its LIMIT is known.
#[derive(Default)]
pub struct Tail {
    pub order: Order,
    /// As in PostgreSQL, volatile columns that are no sort keys are computed in order, and for no row past the limit.
    pub late: Vec<Def>,
}

impl Tail {
    pub fn over(self, rel: Rel) -> Rel {
        let ordered = |rel: Rel, order| if order == Order::default() { rel } else { rel.under(Node::Order(order)) };
        let Tail { order, late } = self;
        if late.is_empty() || order.offset.is_none() {
            return ordered(rel, order).map(late);
        }
        // They are computed for the rows that are skipped, too.
        ordered(ordered(rel, Order { keys: order.keys.clone(), ..Order::default() }).map(late), order)
    }
}

impl List {
    pub fn of(outputs: &[(String, ColId)]) -> List {
        let (names, exprs) = outputs.iter().map(|(name, id)| (name.clone(), column(*id))).unzip();
        List { names, exprs }
    }

    fn add(&mut self, expr: Expr) -> usize {
        self.exprs.iter().position(|own| own.is_like(&expr)).unwrap_or_else(|| {
            self.exprs.push(expr);
            self.exprs.len() - 1
        })
    }

    /// The entry that a number or a bare name stands for.
    fn find(&self, key: &ast::Expr, clause: &str) -> Result<Option<usize>> {
        match key {
            ast::Expr::Name(name) if name.qualifier.is_empty() => {
                let found: Vec<usize> = (0..self.names.len()).filter(|&at| self.names[at] == name.last).collect();
                if found.iter().any(|&at| !self.exprs[at].is_like(&self.exprs[found[0]])) {
                    let message = format!("{clause} \"{}\" is ambiguous", name.last);
                    return Err(Error::query(SqlState::AMBIGUOUS_COLUMN, message).at(name.position));
                }
                Ok(found.first().copied())
            }
            ast::Expr::Op(Op::Literal(Literal::Number(text)), _) if text.parse::<i32>().is_ok() => {
                let at = text.parse().ok().filter(|n| (1..=self.names.len()).contains(n)).map(|n: usize| n - 1);
                let message = format!("{clause} position {text} is not in select list");
                at.map(Some).ok_or_else(|| Error::query(SqlState::INVALID_COLUMN_REFERENCE, message))
            }
            ast::Expr::Op(Op::Literal(_), _) => {
                Err(Error::query(SqlState::SYNTAX_ERROR, format!("non-integer constant in {clause}")))
            }
            _ => Ok(None),
        }
    }
}

impl Binder<'_, '_> {
    pub(super) fn select(&mut self, select: &ast::Select, order: &[(ast::Expr, Direction)]) -> Result<(Bound, Tail)> {
        self.block(select, |binder, rel| binder.clauses(rel, select, order))
    }

    /// Binds a FROM clause, and then the `rest` of its query block, which sees its names.
    pub(super) fn block<T>(
        &mut self,
        select: &ast::Select,
        rest: impl FnOnce(&mut Self, Rel) -> Result<T>,
    ) -> Result<T> {
        self.nested(|binder| {
            let mut steps = binder.hints.enter(select);
            let (rel, scope) = binder.from(&select.from, &mut steps)?;
            steps.into_iter().for_each(|steps| binder.hints.finish(steps));
            binder.within(scope, |binder| rest(binder, rel)).inspect(|_| binder.hints.leave())
        })
    }

    fn clauses(
        &mut self,
        mut rel: Rel,
        select: &ast::Select,
        order: &[(ast::Expr, Direction)],
    ) -> Result<(Bound, Tail)> {
        let (mut list, mut calls) = (List::default(), Vec::new());
        if let Some(level) = self.levels.last_mut().filter(|_| select.groups.len() > 1) {
            let mut keys = select.groups.iter().flatten().chain(select.items.iter().map(|item| &item.expr));
            level.equality_keys =
                keys.any(|key| matches!(key, ast::Expr::Op(Op::Infix(operator), _) if operator == "="));
        }
        for item in &select.items {
            for (name, expr) in self.grouped(&mut calls, |it| it.expand(&item.expr))? {
                list.names.push(name.or_else(|| item.name.clone()).unwrap_or_else(|| self.subquery_name(&expr)));
                list.exprs.push(expr);
            }
        }
        let filter = select.filter.as_ref().map(|filter| self.scalar(filter, "WHERE")).transpose()?;
        rel = rel.filter(Vec::from_iter(filter));
        let mut having = self.grouped(&mut calls, |it| it.exprs(select.having.as_slice()))?;
        having.iter().try_for_each(|having| forbid_windows(having, "HAVING").and(forbid_sets(having, "HAVING")))?;
        let mut keys = self.grouped(&mut calls, |it| it.sort_keys(&mut list, order))?;
        let mut distinct = match &select.distinct {
            Some(on) if on.is_empty() && list.exprs.len() > list.names.len() => {
                let message = "for SELECT DISTINCT, ORDER BY expressions must appear in select list";
                return Err(Error::query(SqlState::INVALID_COLUMN_REFERENCE, message));
            }
            Some(on) => self.grouped(&mut calls, |it| it.distinct_on(&mut list, on, &mut keys))?,
            None => 0,
        };
        let mut constants = Vec::new();
        let mut group_key = |key| self.group_key(&mut list, key, &mut constants);
        let sets = select.groups.iter().map(|set| set.iter().map(&mut group_key).collect());
        let sets: Vec<Vec<Expr>> = sets.collect::<Result<_>>()?;

        if !sets.is_empty() || !having.is_empty() || !calls.is_empty() || list.exprs.iter().any(is_grouped) {
            rel = self.group(
                rel.map(constants),
                (sets, select.distinct_groups),
                calls,
                list.exprs.iter_mut().chain(&mut having).collect(),
            )?;
            rel = self.hints.groups(rel).filter(having);
        }
        let windows = self.lift(&mut list.exprs, Expr::is_window);
        if !windows.is_empty() {
            rel = rel.under(Node::Window(windows));
        }
        // PostgreSQL expands sets after ORDER BY unless they are among its keys, and so after DISTINCT ON too.
        let expands = |expr: &Expr| expr.contains(&Expr::is_set_returning);
        let after_sort = !order.is_empty() && !keys.iter().any(|(at, _)| expands(&list.exprs[*at]));
        if after_sort && list.exprs.iter().any(expands) {
            let (mut defs, mut first) =
                (Vec::new(), Order { distinct: std::mem::take(&mut distinct), ..Order::default() });
            for (at, direction) in &keys {
                let id = self.tree.define(list.exprs[*at].clone(), &mut defs);
                list.exprs[*at] = column(id);
                first.keys.push((id, *direction));
            }
            rel = rel.map(defs).under(Node::Order(first));
        }
        let generated = self.lift(&mut list.exprs, Expr::is_set_returning);
        if !generated.is_empty() {
            rel = Rel::new(Node::Apply { outer: false }, vec![rel, Rel::leaf(Node::Generate(generated))]);
        }

        // An outer query's column gets a new id here, so that every output is this query's own.
        let (own, mut defs) = (rel.columns(), Vec::new());
        let mut ids = Vec::new();
        for (at, expr) in list.exprs.into_iter().enumerate() {
            ids.push(expr.as_column().filter(|id| own.contains(id)).unwrap_or_else(|| {
                let label = list.names.get(at).filter(|name| *name != "?column?").cloned();
                let id = self.untyped(&label.unwrap_or_else(|| self.tree.show(&expr)));
                defs.push((id, expr));
                id
            }));
        }
        let keys: Vec<_> = keys.into_iter().map(|(at, direction)| (ids[at], direction)).collect();
        let unsorted = |(id, _): &Def| select.distinct.is_none() && keys.iter().all(|(key, _)| key != id);
        let volatile = defs.iter().any(|def| unsorted(def) && def.1.is_volatile());
        let late = defs.extract_if(.., |def| volatile && unsorted(def)).collect();
        rel = rel.map(defs);
        if select.distinct.as_ref().is_some_and(Vec::is_empty) {
            let mut keys = ids.clone();
            keys.sort_unstable();
            keys.dedup();
            rel = rel.distinct(keys);
        }
        Ok((
            Bound { rel, outputs: list.names.into_iter().zip(ids).collect() },
            Tail { order: Order { keys, distinct, ..Order::default() }, late },
        ))
    }

    pub(super) fn subquery_name(&self, expr: &Expr) -> String {
        let Kind::Subquery(subquery) = &expr.kind else {
            return expr.args.first().map_or("?column?".into(), |arg| self.subquery_name(arg));
        };
        subquery.outputs.first().and_then(|id| self.first_outputs.get(id)).cloned().unwrap_or_else(|| "?column?".into())
    }

    pub(super) fn sort_keys(
        &mut self,
        list: &mut List,
        keys: &[(ast::Expr, Direction)],
    ) -> Result<Vec<(usize, Direction)>> {
        let mut found = Vec::new();
        for (key, direction) in keys {
            match list.find(key, "ORDER BY")? {
                Some(at) => found.push((at, *direction)),
                None => match self.expr(key)? {
                    // Rows order by field, and NULL fields sort as the greatest values.
                    row if row.is(&Op::Row) && !list.exprs.contains(&row) => {
                        let direction = Direction { nulls_first: direction.descending, ..*direction };
                        found.extend(row.args.into_iter().map(|field| (list.add(field), direction)));
                    }
                    expr => found.push((list.add(expr), *direction)),
                },
            }
        }
        Ok(found)
    }

    /// In GROUP BY, unlike ORDER BY, a table's column comes before an output of that name.
    ///
    /// A constant stands only for its own entry in the list, and not for its like elsewhere. So it becomes a column,
    /// which is defined in `constants`.
    fn group_key(&mut self, list: &mut List, key: &ast::Expr, constants: &mut Vec<Def>) -> Result<Expr> {
        let input = match (key, self.scopes.last()) {
            (ast::Expr::Name(name), Some(scope)) if name.qualifier.is_empty() => {
                find_column(&scope.columns, &name.last)?.is_some()
            }
            _ => false,
        };
        let listed = if input { None } else { list.find(key, "GROUP BY")? };
        let expr = listed.map_or_else(|| self.expr(key), |at| Ok(list.exprs[at].clone()))?;
        forbid_aggregates(&expr, "GROUP BY")?;
        forbid_windows(&expr, "GROUP BY")?;
        let varies = |part: &Expr| {
            !matches!(part.kind, Kind::Op(Op::Literal(_) | Op::Param(_) | Op::Cast(_) | Op::Prefix(_) | Op::Infix(_)))
        };
        if expr.contains(&varies) {
            return Ok(expr);
        }
        let known = constants.iter().find(|(_, own)| listed.is_none() && *own == expr).map(|(id, _)| column(*id));
        Ok(known.unwrap_or_else(|| {
            let (at, id) =
                (listed.or(list.exprs.iter().position(|own| *own == expr)), self.untyped(&self.tree.show(&expr)));
            constants.push((id, expr));
            at.into_iter().for_each(|at| list.exprs[at] = column(id));
            column(id)
        }))
    }

    /// Makes the expressions of DISTINCT ON the leading sort keys, and counts them.
    fn distinct_on(&mut self, list: &mut List, on: &[ast::Expr], keys: &mut Vec<(usize, Direction)>) -> Result<usize> {
        let on: Vec<_> = on.iter().map(|key| (key.clone(), Direction::default())).collect();
        let mut missing = self.sort_keys(list, &on)?;
        let same = |a: usize, b: usize| list.exprs[a] == list.exprs[b];
        let leading = keys.iter().take_while(|(at, _)| missing.iter().any(|(own, _)| same(*own, *at))).count();
        missing.retain(|(own, _)| !keys[..leading].iter().any(|(at, _)| same(*own, *at)));
        if !missing.is_empty() && leading < keys.len() {
            let message = "SELECT DISTINCT ON expressions must match initial ORDER BY expressions";
            return Err(Error::query(SqlState::INVALID_COLUMN_REFERENCE, message));
        }
        keys.extend(&missing);
        Ok(leading + missing.len())
    }

    /// Replaces the outermost parts that pass `test` by columns, and returns their definitions.
    pub(super) fn lift<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e mut Expr>,
        test: fn(&Expr) -> bool,
    ) -> Vec<Def> {
        let mut defs: Vec<Def> = Vec::new();
        for expr in exprs {
            expr.rewrite(&mut |part| {
                let found = test(part);
                if found {
                    let known = defs.iter().find(|(_, own)| own == part && !part.is_volatile()).map(|(id, _)| *id);
                    *part = part.lifted(known.unwrap_or_else(|| self.tree.define(part.clone(), &mut defs)));
                }
                found
            });
        }
        defs
    }
}
