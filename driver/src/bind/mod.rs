//! Names resolved: the syntax tree becomes the relational tree. No I/O.

mod conflict;
mod expr;
mod from;
mod functions;
mod group;
mod hints;
mod json_rows;
mod level;
mod query;
mod scope;
mod select;
mod write;

pub use hints::{Hints, Settings};

use std::collections::HashMap;

use crate::error::Result;
use crate::sql::ast;
use crate::tree::{ColId, Expr, Kind, Rel, Tree, Ty};

/// A query and its named result columns.
#[derive(Clone)]
pub struct Bound {
    pub rel: Rel,
    pub outputs: Vec<(String, ColId)>,
}

pub fn bind(query: &ast::Query, tree: &mut Tree, hints: &mut Hints) -> Result<Bound> {
    let (scopes, ctes, levels, merged, first_outputs) = Default::default();
    Binder { tree, hints, scopes, ctes, levels, merged, first_outputs }.query(query)
}

struct Binder<'a, 'h> {
    tree: &'a mut Tree,
    hints: &'a mut Hints<'h>,
    /// What names mean, innermost last.
    scopes: Vec<scope::Scope>,
    ctes: Vec<query::Cte>,
    levels: Vec<level::Level>,
    /// Each USING column, and the side's column that it stands for.
    merged: Vec<[ColId; 2]>,
    /// The name of each subquery's first column, which may become the subquery's own.
    first_outputs: HashMap<ColId, String>,
}

impl Bound {
    pub fn ids(&self) -> Vec<ColId> {
        self.outputs.iter().map(|(_, id)| *id).collect()
    }
}

impl Binder<'_, '_> {
    fn untyped(&mut self, label: &str) -> ColId {
        self.tree.add(label, Ty::unknown())
    }
}

fn column(id: ColId) -> Expr {
    Expr::new(Kind::Column(id), Vec::new())
}
