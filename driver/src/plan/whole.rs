//! A statement that one server can answer goes to it as written, less the names of spaces.

use std::sync::Arc;

use super::fragment::Source;
use super::{Fragment, Input, Operator, Output, Plan, Sql, Work};
use crate::catalog::{Catalog, quote};
use crate::error::{Error, Result};
use crate::remote::Description;
use crate::sql::ast::{NameKind, NameUse, Parsed};
use crate::tree::{Expr, Hosts, Spaces, Tree, Ty, operation_sql};
use crate::types::Type;

pub struct Whole {
    pub space: usize,
    pub text: String,
    /// Where each replaced qualifier ends in `text`, and by how many characters it grew.
    edits: Vec<(usize, isize)>,
    /// As [`Parsed::after_with`], in `text`.
    after_with: Option<usize>,
    plain: bool,
    writes: bool,
}

impl Whole {
    pub fn new(parsed: &Parsed, spaces: &Spaces) -> Result<Option<Whole>> {
        let mut hosts = spaces.all();
        for used in &parsed.names {
            let found = match used.kind {
                NameKind::Table => Hosts::only(spaces.table(&used.name)?.0),
                NameKind::ColumnTable => spaces.strip(&mut used.name.clone()),
                _ => spaces.knowing(used),
            };
            // The server has the best words for a name that no space knows.
            hosts = hosts & if found.is_empty() { spaces.strip(&mut used.name.clone()) } else { found };
        }
        let tables = parsed.names.iter().any(|used| used.kind == NameKind::Table);
        let Some(space) = hosts.iter().find(|space| !tables || !spaces.settings(*space).is_sharded()) else {
            return Ok(None);
        };
        let mut whole = Whole {
            space,
            text: String::new(),
            edits: Vec::new(),
            after_with: parsed.after_with,
            plain: !parsed.writes,
            writes: parsed.writes,
        };
        // A write's target is listed first, even if a WITH clause comes before it.
        let (mut copied, mut names) = (0, Vec::from_iter(&parsed.names));
        names.sort_by_key(|used| used.qualifier.start);
        for used in names {
            let qualifier = whole.qualifier(used, spaces)?;
            let (Some(before), Some(old)) =
                (parsed.text.get(copied..used.qualifier.start), parsed.text.get(used.qualifier.clone()))
            else {
                return Err(Error::internal("a statement's names overlap"));
            };
            whole.text += before;
            whole.text += &qualifier;
            if qualifier != old {
                whole.edits.push((whole.text.len(), qualifier.chars().count() as isize - old.chars().count() as isize));
            }
            copied = used.qualifier.end;
            if let Some(at) = parsed.after_with.filter(|at| used.qualifier.start < *at) {
                whole.after_with = Some(whole.text.len() + at.saturating_sub(copied));
            }
        }
        whole.text += &parsed.text[copied..];
        Ok(Some(whole))
    }

    fn qualifier(&mut self, used: &NameUse, spaces: &Spaces) -> Result<String> {
        let mut name = used.name.clone();
        spaces.strip(&mut name);
        let (catalog, schema) = (spaces.catalog(self.space)?, name.qualifier.last().map(String::as_str));
        match used.kind {
            NameKind::Table | NameKind::ColumnTable => {
                let table = spaces.table(&used.name)?.1;
                self.plain &= table.plain;
                // With its schema, no CTE can take its place.
                return Ok(quote(&table.schema) + ".");
            }
            NameKind::Function => self.plain &= is_harmless(catalog, schema, &name.last),
            NameKind::Type | NameKind::Collation => {}
        }
        Ok(name.qualifier.iter().map(|part| quote(part) + ".").collect())
    }

    /// The place in [`Parsed::text`] of a server's position in `text`.
    pub fn parsed_position(&self, position: usize) -> usize {
        let byte = self.text.char_indices().nth(position.saturating_sub(1)).map_or(self.text.len(), |(at, _)| at);
        position.saturating_add_signed(
            -self.edits.iter().filter(|(end, _)| *end <= byte).map(|(_, grown)| grown).sum::<isize>(),
        )
    }

    /// With `text`, every result column is PostgreSQL's text for its value.
    pub fn plan(self, description: Description, spaces: Spaces, text: bool) -> Result<Plan> {
        let mut tree = Tree::new(spaces.clone());
        let catalog = spaces.catalog(self.space)?;
        let ty = |oid: u32| {
            Ok(Ty { data: catalog.type_by_oid(oid).ok_or_else(Error::schema_changed)?.clone(), ..Ty::unknown() })
        };
        let params: Vec<Ty> = description.params.into_iter().map(ty).collect::<Result<_>>()?;
        let (mut outputs, mut names, mut items) = (Vec::new(), Vec::new(), Vec::new());
        for (at, (name, oid)) in description.columns.into_iter().enumerate() {
            let (mut ty, column) = (ty(oid)?, format!("c{at}"));
            let (mut item, source) = (column.clone(), ty.pg().clone());
            if text || !ty.has_binary_form() {
                item = operation_sql(&Expr::printed(Expr::null()), vec![item.clone(), item]);
                ty = Ty::builtin(Type::TEXT);
            }
            outputs.push(Output { id: tree.add(&name, ty), name, source });
            names.push(column);
            items.push(item);
        }
        let sql = match (names.join(", "), items.join(", ")) {
            (names, items) if names == items => self.text,
            (names, items) if self.writes => {
                // A write inside WITH must stay at the top level.
                let (with, main) = match self.after_with.and_then(|at| self.text.split_at_checked(at)) {
                    Some((with, main)) => (format!("{with},"), main),
                    None => ("WITH".into(), &*self.text),
                };
                format!("{with} \"fedjoin result\"({names}) AS (\n{main}\n) SELECT {items} FROM \"fedjoin result\"")
            }
            (names, items) => format!("SELECT {items} FROM (\n{}\n) result({names})", self.text),
        };
        let inputs =
            params.iter().enumerate().map(|(at, ty)| (Input::Param(at), ty.data.is_builtin().then(|| ty.pg().clone())));
        let inputs = inputs.collect();
        let columns: Vec<_> = outputs.iter().map(|output| output.id).collect();
        let wire_types = columns.iter().map(|id| tree[*id].ty.pg().clone()).collect();
        let source = Source::Written(Arc::new(Sql::new(sql, inputs)));
        let fragment = Fragment::new(0, self.space, source, columns.clone(), wire_types);
        let fragment = Arc::new(Fragment { plain: self.plain, writes: self.writes, ..fragment });
        let work = if self.writes { Work::Write(fragment.clone(), None) } else { Work::Read(fragment.clone()) };
        let root = Operator::new(work, Vec::new(), &columns, "the whole query".into());
        let params = params.iter().map(|ty| ty.pg().clone()).collect();
        Ok(Plan { outputs, params, ..Plan::of(tree, root, vec![fragment], Vec::new(), Vec::new()) })
    }
}

fn is_harmless(catalog: &Catalog, schema: Option<&str>, name: &str) -> bool {
    catalog.function(schema, name).is_none_or(|function| !function.volatile && (!function.own || function.extension))
}
