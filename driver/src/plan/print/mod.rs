//! SQL for a relation that one server can answer.
//!
//! A relation is built up as one SELECT for as long as SQL's order of clauses allows, and then wrapped
//! as a subquery. Each column id has one current text, which wrapping replaces.

mod aggregate;
mod expr;
mod parts;
mod probe;
mod rel;
mod write;

use std::collections::{HashMap, HashSet};

use super::fragment::Writing;
use super::rewrite::respects_groups;
use super::{Filter, Form, Fragment, Input, Sql};
use crate::catalog::{Catalog, quote};
use crate::error::{Error, Result};
use crate::sql::ast::SetOp;
use crate::tree::{ColId, Expr, Node, Rel, SlotId, Tree};
use crate::types::Type;

pub fn statement(
    tree: &Tree,
    fragment: &Fragment,
    rel: &Rel,
    filters: &[&Filter],
    most: Option<usize>,
    form: Form,
) -> Result<Sql> {
    let mut printer = Printer { estimating: form == Form::Estimated, ..Printer::new(tree, fragment)? };
    printer.range = matches!(form, Form::Ranges | Form::Packed).then(|| printer.alias("pages"));
    let probe = filters.iter().position(|filter| filter.reach.probes);
    let others = filters.iter().enumerate().filter(|(at, _)| Some(*at) != probe);
    let others: Vec<&Expr> = others.map(|(_, filter)| &filter.predicate).collect();
    let mut select = match probe {
        Some(at) => printer.probe(rel, filters[at], &others)?,
        None => {
            let mut select = printer.rel(rel)?;
            // A server would move the filter beneath the groups, and so change them.
            if select.limit.is_empty() && others.iter().any(|filter| may_split_groups(filter, rel, tree)) {
                select.limit = " OFFSET 0".into();
            }
            printer.filter(select, &others)?
        }
    };
    // A page's limit needs the ORDER BY beside it.
    select = printer.wrap_if(fragment.paged.is_none() && select.skips_volatile(&fragment.outputs), select)?;
    if let Some(most) = most.filter(|_| fragment.paged.is_some()) {
        if !select.limit.is_empty() {
            select = printer.wrap(select)?;
        }
        let ties = fragment.paged == Some(true);
        select.limit = if ties { format!(" FETCH FIRST {most} ROWS WITH TIES") } else { format!(" LIMIT {most}") };
    }
    let items = printer.outputs(fragment)?;
    let text = match (form, most.filter(|_| fragment.paged.is_none())) {
        (Form::Ranges | Form::Packed, _) => printer.parts(select, fragment, items, form)?,
        // This limit is not meant to be reached. If the server's planner saw it, it would bet on finding that many rows
        // soon, and scan where an index serves.
        (_, Some(most)) => {
            let name = printer.alias("result");
            format!("WITH {name} AS MATERIALIZED ({}) SELECT * FROM {name} LIMIT {most}", select.sql(&items))
        }
        (_, None) => select.sql(&items),
    };
    Ok(Sql::new(text, printer.inputs))
}

/// Whether a filter on the relation's columns may tell apart values that one of its groups takes for equal.
fn may_split_groups(filter: &Expr, rel: &Rel, tree: &Tree) -> bool {
    let loose = |id: &ColId| !tree.equal_means_same(*id);
    let groups_loosely = |node: &Node| match node {
        Node::Aggregate { keys, .. } => keys.iter().any(loose),
        Node::Set { op, all, columns, .. } => (*op != SetOp::Union || !all) && columns.iter().any(loose),
        Node::Order(order) => order.keys[..order.distinct].iter().any(|(id, _)| loose(id)),
        Node::Window(calls) => calls.iter().any(|(_, call)| {
            let partition = call.as_call().map_or(0..0, |it| it.key_ranges().1);
            call.args[partition].iter().any(|key| key.as_column().is_none_or(|id| loose(&id)))
        }),
        _ => false,
    };
    let computes_key = |node: &Node| matches!(node, Node::Map(_)) && filter.reads_any(&node.defined());
    rel.contains(groups_loosely) && (!respects_groups(filter, tree) || rel.contains(computes_key))
}

pub(super) fn write(tree: &Tree, fragment: &Fragment, writing: &Writing) -> Result<Sql> {
    let mut printer = Printer::new(tree, fragment)?;
    let text = printer.write(writing)? + &clause(" RETURNING ", &printer.outputs(fragment)?, ", ");
    Ok(Sql::new(text, printer.inputs))
}

struct Printer<'a> {
    tree: &'a Tree,
    catalog: &'a Catalog,
    estimating: bool,
    /// The alias of the last table.
    scanned: String,
    /// The alias of the range of pages that the one table is read in.
    range: Option<String>,
    columns: HashMap<ColId, String>,
    /// The sources of the columns whose values have lost their domains, as those that the client sends have.
    sent: HashSet<ColId>,
    aliases: HashSet<String>,
    /// The name and columns of each recursive CTE being printed.
    recursions: Vec<(SlotId, String, Vec<ColId>)>,
    inputs: Vec<(Input, Option<Type>)>,
}

/// A SELECT without its select list.
#[derive(Default)]
struct Select {
    /// The columns that it can give.
    columns: Vec<ColId>,
    from: String,
    /// `from` is a join, and needs parentheses on the right of another.
    joined: bool,
    conditions: Vec<String>,
    groups: Option<Vec<String>>,
    having: Vec<String>,
    distinct_on: Vec<String>,
    order: Vec<String>,
    limit: String,
    /// Some column is an expression, which an outer join would not pad.
    computed: bool,
    /// Something must be evaluated once only, here: a volatile column or condition, a window or a subquery.
    sealed: bool,
    /// The columns that are volatile expressions.
    volatile: Vec<ColId>,
}

impl Select {
    fn sql(&self, items: &[String]) -> String {
        // DISTINCT ON needs a select list.
        if items.is_empty() && !self.distinct_on.is_empty() {
            return format!("SELECT FROM ({}) t", self.sql(&["true".into()]));
        }
        let distinct = if self.distinct_on.is_empty() {
            String::new()
        } else {
            format!(" DISTINCT ON ({})", self.distinct_on.join(", "))
        };
        let groups = match &self.groups {
            Some(keys) if keys.is_empty() => " GROUP BY ()".into(),
            Some(keys) => clause(" GROUP BY ", keys, ", "),
            None => String::new(),
        };
        [
            format!("SELECT{distinct}{}", clause(" ", items, ", ")),
            if self.from.is_empty() { String::new() } else { format!(" FROM {}", self.from) },
            clause(" WHERE ", &self.conditions, " AND "),
            groups,
            clause(" HAVING ", &self.having, " AND "),
            clause(" ORDER BY ", &self.order, ", "),
            self.limit.clone(),
        ]
        .concat()
    }

    /// Whether `outputs` leave out a volatile column. In a subquery it is evaluated though unread.
    fn skips_volatile(&self, outputs: &[ColId]) -> bool {
        self.volatile.iter().any(|id| !outputs.contains(id))
    }

    fn drops_rows(&self) -> bool {
        !self.limit.is_empty() || !self.distinct_on.is_empty()
    }

    /// Whether it is no more than FROM and WHERE.
    fn is_plain(&self) -> bool {
        !self.sealed && !self.drops_rows() && self.groups.is_none() && self.order.is_empty()
    }
}

impl<'a> Printer<'a> {
    fn new(tree: &'a Tree, fragment: &Fragment) -> Result<Self> {
        let (catalog, (scanned, range, columns, sent, aliases, recursions, inputs)) =
            (tree.spaces.catalog(fragment.space)?, Default::default());
        Ok(Printer { tree, catalog, estimating: false, scanned, range, columns, sent, aliases, recursions, inputs })
    }

    fn outputs(&self, fragment: &Fragment) -> Result<Vec<String>> {
        fragment.outputs.iter().zip(fragment.wire_types.iter()).map(|(id, wire)| self.output(*id, wire)).collect()
    }

    fn column(&self, id: ColId) -> Result<String> {
        let missing = || Error::internal(format!("column {} is not in the subquery", self.tree[id].label));
        self.columns.get(&id).cloned().ok_or_else(missing)
    }

    fn texts(&self, ids: &[ColId]) -> Result<Vec<String>> {
        ids.iter().map(|id| self.column(*id)).collect()
    }

    fn alias(&mut self, wanted: &str) -> String {
        // Room for a number within PostgreSQL's 63 bytes.
        let wanted = &wanted[..wanted.floor_char_boundary(50)];
        let numbered = (self.aliases.len()..).map(|n| format!("{wanted}_{n}"));
        let alias = [wanted.to_owned()].into_iter().chain(numbered).find(|alias| !self.aliases.contains(alias));
        self.aliases.extend(alias.clone());
        quote(&alias.unwrap_or_default())
    }

    /// A FROM item with an alias that names its columns.
    fn item(&mut self, source: String, columns: Vec<ColId>) -> Select {
        let alias = self.alias("t");
        let names = numbered(columns.len());
        self.columns.extend(columns.iter().zip(&names).map(|(id, name)| (*id, format!("{alias}.{name}"))));
        let names = if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) };
        Select { columns, from: format!("{source} {alias}{names}"), ..Select::default() }
    }

    fn wrap(&mut self, select: Select) -> Result<Select> {
        let sql = select.sql(&self.texts(&select.columns)?);
        Ok(self.item(format!("({sql})"), select.columns))
    }

    fn wrap_if(&mut self, needed: bool, select: Select) -> Result<Select> {
        if needed { self.wrap(select) } else { Ok(select) }
    }

    fn output(&self, id: ColId, wire: &Type) -> Result<String> {
        let (column, data) = (self.column(id)?, &self.tree[id].ty.data);
        let cast = || Ok(format!("CAST({column} AS {})", self.local(data)?.sql()));
        match self.local(data)?.send() {
            Some(send) if *wire == Type::BYTEA && !data.is_builtin() => Ok(format!("{send}({})", cast()?)),
            // The server may hold an array of a domain, where the tree has its base type.
            _ if data.element().is_some() && self.tree[id].base.is_none() => cast(),
            _ => Ok(column),
        }
    }
}

fn numbered(count: usize) -> Vec<String> {
    (1..=count).map(|n| format!("c{n}")).collect()
}

fn clause(keyword: &str, parts: &[String], separator: &str) -> String {
    if parts.is_empty() { String::new() } else { format!("{keyword}{}", parts.join(separator)) }
}
