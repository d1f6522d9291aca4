//! Which query an aggregate belongs to: the innermost whose columns it reads.

use super::Binder;
use crate::SqlState;
use crate::error::{Error, Result};
use crate::tree::{ColId, Def, Expr};

/// A query that is being bound.
pub struct Level {
    /// Ids are given out in order, so the columns before this one are an outer query's.
    first: ColId,
    /// Its aggregates that stand within subqueries. `None` in a clause that allows no aggregate.
    calls: Option<Vec<Def>>,
    /// An equality may be a key that some of its grouping sets leave out.
    pub equality_keys: bool,
}

impl Binder<'_, '_> {
    pub(super) fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.levels.push(Level { first: self.tree.next_id(), calls: None, equality_keys: false });
        let result = bind(self);
        self.levels.pop();
        result
    }

    /// Binds a clause that may hold aggregates, and adds those within its subqueries to `calls`.
    pub(super) fn grouped<T>(&mut self, calls: &mut Vec<Def>, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let at = self.levels.len() - 1;
        self.levels[at].calls = Some(Vec::new());
        let result = bind(self);
        calls.extend(self.levels[at].calls.take().unwrap_or_default());
        result
    }

    /// Whether an expression reads a column of this query's, and not only those of outer ones.
    pub(super) fn reads_own(&self, expr: &Expr) -> bool {
        expr.columns().last().zip(self.levels.last()).is_some_and(|(id, level)| level.first <= *id)
    }

    /// The aggregate itself if it is this query's, or else a column of the outer query's groups.
    pub(super) fn place_aggregate(&mut self, call: Expr) -> Result<Expr> {
        let owner = call.columns().last().and_then(|id| self.levels.iter().rposition(|level| level.first <= *id));
        match owner.filter(|at| at + 1 < self.levels.len()) {
            Some(at) => self.hand_to(at, call),
            None => Ok(call),
        }
    }

    /// Replaces this query's aggregates by columns, so that `expr` may move into a subquery.
    pub(super) fn take_aggregates(&mut self, expr: &mut Expr) -> Result<()> {
        if expr.is_aggregate() {
            *expr = self.hand_to(self.levels.len() - 1, expr.clone())?;
        }
        expr.args.iter_mut().try_for_each(|arg| self.take_aggregates(arg))
    }

    fn hand_to(&mut self, level: usize, call: Expr) -> Result<Expr> {
        let message = "aggregate functions are not allowed in this clause of the query whose columns they read";
        let calls = self.levels[level].calls.as_mut().ok_or_else(|| Error::query(SqlState::GROUPING_ERROR, message))?;
        Ok(call.lifted(self.tree.define(call.clone(), calls)))
    }
}
