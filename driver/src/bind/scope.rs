//! What a column or table name means at one point in a query.

use super::{Binder, column};
use crate::SqlState;
use crate::error::{Error, Result};
use crate::sql::ast::Name;
use crate::tree::{ColId, Expr, Scan};

#[derive(Clone, Default)]
pub struct Scope {
    pub tables: Vec<Named>,
    /// What `*` gives and a bare name may mean.
    pub columns: Vec<(String, ColId)>,
}

/// A FROM item.
#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub columns: Vec<(String, ColId)>,
    pub whole_row: Expr,
    pub scan: Option<Scan>,
    pub aliased: bool,
    /// Outside its join, a system column needs the table's name.
    pub joined: bool,
}

impl Scope {
    pub fn of(table: Named) -> Scope {
        Scope { columns: table.columns.clone(), tables: vec![table] }
    }

    pub fn extend(&mut self, other: Scope) -> Result<()> {
        for table in &other.tables {
            if self.tables.iter().any(|own| own.clashes(table)) {
                let message = format!("table name \"{}\" specified more than once", table.name);
                return Err(Error::query(SqlState::DUPLICATE_ALIAS, message));
            }
        }
        self.tables.extend(other.tables);
        self.columns.extend(other.columns);
        Ok(())
    }
}

impl Named {
    /// Tables of one name in two spaces may stand side by side, as in two schemas.
    fn clashes(&self, other: &Named) -> bool {
        let identity =
            |named: &Named| named.scan.as_ref().filter(|_| !named.aliased).map(|it| (it.space, it.table.sql.clone()));
        self.name == other.name && identity(self).zip(identity(other)).is_none_or(|(a, b)| a == b)
    }

    fn system_column(&self, name: &str) -> Option<ColId> {
        let columns = &self.scan.as_ref().filter(|scan| scan.table.kind != 'v')?.columns;
        columns
            .iter()
            .find(|(_, it)| matches!(it, crate::tree::ScanColumn::System(own) if *own == name))
            .map(|(id, _)| *id)
    }
}

pub fn find_column(columns: &[(String, ColId)], name: &str) -> Result<Option<ColId>> {
    let mut found = columns.iter().filter(|(own, _)| own == name).map(|(_, id)| *id);
    match (found.next(), found.next()) {
        (_, Some(_)) => {
            Err(Error::query(SqlState::AMBIGUOUS_COLUMN, format!("column reference \"{name}\" is ambiguous")))
        }
        (id, None) => Ok(id),
    }
}

impl Binder<'_, '_> {
    pub(super) fn name(&self, name: &Name) -> Result<Expr> {
        self.resolve(name).map_err(|error| error.at(name.position))
    }

    fn resolve(&self, name: &Name) -> Result<Expr> {
        let undefined = |message: String| Error::query(SqlState::UNDEFINED_COLUMN, message);
        if !name.qualifier.is_empty() {
            let table = self.table(name)?;
            let id = find_column(&table.columns, &name.last)?.or_else(|| table.system_column(&name.last));
            return id.map(column).ok_or_else(|| {
                let error = undefined(format!("column {}.{} does not exist", table.name, name.last));
                table.scan.iter().fold(error, |error, scan| error.in_space(self.tree.spaces.name(scan.space), None))
            });
        }
        for scope in self.scopes.iter().rev() {
            let system = scope
                .tables
                .iter()
                .filter(|table| !table.joined)
                .filter_map(|table| Some((name.last.clone(), table.system_column(&name.last)?)));
            if let Some(id) =
                find_column(&scope.columns, &name.last)?.or(find_column(&Vec::from_iter(system), &name.last)?)
            {
                return Ok(column(id));
            }
        }
        let table = self.table(&Name { qualifier: vec![name.last.clone()], ..name.clone() });
        table
            .map(|table| table.whole_row.clone())
            .map_err(|_| undefined(format!("column \"{}\" does not exist", name.last)))
    }

    /// The table that qualifies `name`.
    pub(super) fn table(&self, name: &Name) -> Result<&Named> {
        let Some((last, qualifier)) = name.qualifier.split_last() else {
            return Err(Error::query(SqlState::SYNTAX_ERROR, "* is not allowed here"));
        };
        let written = Name { qualifier: qualifier.to_vec(), last: last.clone(), position: name.position };
        let exact = (!qualifier.is_empty()).then(|| self.tree.spaces.table(&written)).transpose()?;
        let fits = |table: &&Named| {
            let same = |(space, wanted): &(usize, std::sync::Arc<crate::catalog::Table>)| {
                !table.aliased && table.scan.as_ref().is_some_and(|it| it.space == *space && it.table.sql == wanted.sql)
            };
            table.name == *last && exact.as_ref().is_none_or(same)
        };
        for scope in self.scopes.iter().rev() {
            let mut found = scope.tables.iter().filter(fits);
            match (found.next(), found.next()) {
                (Some(table), None) => return Ok(table),
                (None, _) => {}
                _ => {
                    return Err(Error::query(
                        SqlState::AMBIGUOUS_ALIAS,
                        format!("table reference \"{last}\" is ambiguous"),
                    ));
                }
            }
        }
        let message = format!("missing FROM-clause entry for table \"{last}\"");
        Err(Error::query(SqlState::UNDEFINED_TABLE, message).at(name.position))
    }

    /// The columns of `*` or `t.*`.
    pub(super) fn star(&self, name: &Name) -> Result<Vec<(String, ColId)>> {
        match self.scopes.last() {
            Some(scope) if name.qualifier.is_empty() && !scope.tables.is_empty() => Ok(scope.columns.clone()),
            _ => Ok(self.table(name)?.columns.clone()),
        }
    }

    pub(super) fn within<T>(&mut self, scope: Scope, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(scope);
        let result = bind(self);
        self.scopes.pop();
        result
    }
}
