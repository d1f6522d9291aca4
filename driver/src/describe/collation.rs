//! The collation of each result, by PostgreSQL's rules.

use std::sync::Arc;

use super::{Typed, Typer};
use crate::SqlState;
use crate::catalog::{Catalog, Collation, DataType, TypeCollation};
use crate::error::Error;
use crate::sql::ast::{Name, Op};
use crate::tree::{Collate, Expr, Hosts, Kind, Ty};
use crate::types::Type;

impl Typer<'_> {
    /// The collation of an operation whose result has the type `data`.
    pub(super) fn collation(&mut self, expr: &mut Expr, data: &DataType, origin: Hosts) -> Typed<Collate> {
        if !data.collatable() {
            return Ok(Collate::None);
        }
        let (args, hosts) = (&expr.args, &mut expr.hosts);
        let declared = match &expr.kind {
            Kind::Op(Op::Collate(name)) => {
                let collation = self.declared(hosts, origin, |it| it.collation(schema(name), &name.last).cloned())?;
                return Ok(collation.map_or(Collate::None, Collate::Explicit));
            }
            // PostgreSQL moves a COLLATE clause out of a cast.
            Kind::Op(Op::Cast(_)) if matches!(args[0].kind, Kind::Op(Op::Collate(_))) => None,
            // An array takes its domain's collation from its elements only as it is made.
            Kind::Op(Op::Cast(ty)) if ty.array && args[0].ty.data.collatable() => None,
            Kind::Op(Op::Cast(ty)) => self.declared(hosts, origin, |it| of_domain(it, &ty.name))?,
            Kind::Op(Op::Field(name)) => {
                let field = self.field_collation(&args[0], name, data, hosts)?;
                return self.or_default(field, origin);
            }
            Kind::Call(call, callee) if callee.own || self.is_cast(&call.name) => {
                let cast = self.declared(hosts, origin, |it| of_domain(it, &call.name))?.filter(|_| !callee.own);
                match cast {
                    None => self.result_collation(expr, origin)?,
                    cast => cast,
                }
            }
            _ => None,
        };
        let collate = match declared.map_or_else(|| Collate::of(expr.collations_given()), Collate::Implicit) {
            Collate::None if !expr.collated_operands().iter().any(|arg| arg.ty.data.collatable()) => self.of_type(data),
            collate => collate,
        };
        self.or_default(collate, origin)
    }

    fn is_cast(&self, name: &Name) -> bool {
        self.tree.spaces.having(|it| it.function(schema(name), &name.last).is_some()).is_empty()
    }

    /// The collation that `find` gives in one of `hosts`. Those in which it gives another are left out.
    fn declared(
        &self,
        hosts: &mut Hosts,
        origin: Hosts,
        find: impl Fn(&Catalog) -> Option<Arc<Collation>>,
    ) -> Typed<Option<Arc<Collation>>> {
        let spaces = &self.tree.spaces;
        let Some(space) = (*hosts & spaces.all()).pick(origin) else { return Ok(None) };
        let found = find(spaces.catalog(space)?);
        let identity = found.as_ref().map(|it| &it.identity);
        *hosts = *hosts & spaces.having(|catalog| find(catalog).as_ref().map(|it| &it.identity) == identity);
        Ok(found)
    }

    /// The collation of the domain that a function returns, which counts only if no argument is collatable.
    fn result_collation(&mut self, call: &Expr, origin: Hosts) -> Typed<Option<Arc<Collation>>> {
        let declared = |it: &TypeCollation| matches!(it, TypeCollation::Declared(_));
        if call.collated_operands().iter().any(|arg| arg.ty.data.collatable())
            || !self.output_collations(call, 0, origin)?.iter().any(declared)
        {
            return Ok(None);
        }
        let mut trial = call.clone();
        let open = self.open(trial.args.iter_mut().filter(|arg| arg.is_bare_literal()).collect());
        if self.inferred(trial, open)?.iter().flatten().any(|ty| ty.data.collatable()) {
            return Ok(None);
        }
        Ok(match self.output_collation(call, 0, origin)? {
            TypeCollation::Declared(collation) => Some(collation),
            _ => None,
        })
    }

    /// What the overloads of a function say of one output.
    fn output_collations(&self, call: &Expr, at: usize, origin: Hosts) -> Typed<Vec<TypeCollation>> {
        let Some((call, space)) = call.as_call().zip(call.hosts.pick(origin)) else { return Ok(Vec::new()) };
        let function = self.tree.spaces.catalog(space)?.function(schema(&call.name), &call.name.last);
        let all = function.iter().flat_map(|function| &function.collations);
        Ok(all.filter(|(own, _)| *own == at).map(|(_, collation)| collation.clone()).collect())
    }

    fn output_collation(&self, call: &Expr, at: usize, origin: Hosts) -> Typed<TypeCollation> {
        match &self.output_collations(call, at, origin)?[..] {
            [] => Ok(TypeCollation::Default),
            [only] => Ok(only.clone()),
            _ => Err(Error::unsupported("the overloads of a function return text of differing collations").into()),
        }
    }

    /// The collation of the field `name`, of type `data`. `hosts` keeps the spaces that agree on it.
    pub(super) fn field_collation(&self, row: &Expr, name: &str, data: &DataType, hosts: &mut Hosts) -> Typed<Collate> {
        let (spaces, origin) = (&self.tree.spaces, row.ty.origin);
        let declared = match &row.kind {
            Kind::Op(Op::Row) => {
                let field = (1..).zip(&row.args).find(|(number, _)| name == format!("f{number}"));
                return Ok(field.map_or(Collate::None, |(_, field)| field.ty.stored().collate));
            }
            Kind::Call(call, _) if row.ty.is(&Type::RECORD) => {
                let catalog = spaces.catalog(row.hosts.pick(origin).unwrap_or_default())?;
                let function = catalog.function(schema(&call.name), &call.name.last);
                let at = function.and_then(|function| function.columns.iter().position(|own| own == name));
                match at.map(|at| self.output_collation(row, at, origin)).transpose()? {
                    Some(TypeCollation::Declared(collation)) => Some(collation),
                    Some(TypeCollation::Polymorphic) => {
                        let collate = Collate::of(row.collations_given());
                        return Ok(Ty { collate, ..Ty::unknown() }.stored().collate);
                    }
                    _ => None,
                }
            }
            _ => self.declared(hosts, origin, |it| it.field_collation(&row.ty.data, name).cloned())?,
        };
        Ok(declared.map_or_else(|| self.of_type(data), Collate::Implicit))
    }

    /// The collation of a column that a definition list gives the type `name`.
    pub(super) fn defined_collation(
        &self,
        name: &Name,
        data: &DataType,
        hosts: &mut Hosts,
        origin: Hosts,
    ) -> Typed<Collate> {
        let declared = self.declared(hosts, origin, |it| of_domain(it, name))?;
        Ok(declared.map_or_else(|| self.of_type(data), Collate::Implicit))
    }

    /// Of the built-in types, only `name` has a collation of its own.
    fn of_type(&self, data: &DataType) -> Collate {
        let is_name = *data.element().unwrap_or(data).pg() == Type::NAME;
        let catalog = self.tree.spaces.catalogs.first().filter(|_| is_name);
        let collation = catalog.and_then(|(_, catalog)| catalog.collation(Some("pg_catalog"), "C"));
        collation.cloned().map_or(Collate::None, Collate::Implicit)
    }

    pub(super) fn or_default(&self, collate: Collate, origin: Hosts) -> Typed<Collate> {
        if collate == Collate::None { self.default_collation(origin) } else { Ok(collate) }
    }

    /// Gives the column of a [`Kind::Lifted`] the rank that its definition's collation has.
    pub(super) fn lifted(&self, mut column: Expr) -> Expr {
        let explicit = column.as_column().is_some_and(|id| self.tree[id].explicit);
        let Some(collation) = column.ty.collate.collation().filter(|_| explicit) else { return column };
        column.ty.collate = Collate::Explicit(collation.clone());
        // A definition that is a bare column would pass its rank on to an outer query.
        Expr { kind: Kind::Convert, ty: column.ty.clone(), hosts: column.hosts, args: vec![column] }
    }

    /// Text made from one space's other types sorts as that space's text does.
    fn default_collation(&self, origin: Hosts) -> Typed<Collate> {
        let catalog = origin.iter().next().map(|space| self.tree.spaces.catalog(space)).transpose()?;
        let assumed = catalog.map(|catalog| Collation { assumed: true, ..(*catalog.default_collation).clone() });
        Ok(assumed.map_or(Collate::None, |it| Collate::Implicit(it.into())))
    }

    pub(super) fn check_collations(&self, expr: &Expr) -> Typed {
        let mut explicit = expr.collations_given().into_iter().filter(|it| it.is_explicit());
        let clash = explicit.next().is_some_and(|first| explicit.any(|other| other != first));
        if clash && !expr.is_row() && !expr.as_call().is_some_and(|call| call.within_group) {
            return Err(
                Error::query(SqlState::COLLATION_MISMATCH, "collation mismatch between explicit collations").into()
            );
        }
        let known = expr
            .function_name()
            .is_none_or(|name| ["lower", "upper", "min", "max", "greatest", "least"].contains(&name));
        expr.collations_used().iter().try_for_each(|collate| match collate {
            Collate::Conflict if !known => require_collation(&Collate::Mixed),
            collate => require_collation(collate),
        })
    }
}

fn schema(name: &Name) -> Option<&str> {
    name.qualifier.last().map(String::as_str)
}

fn of_domain(catalog: &Catalog, name: &Name) -> Option<Arc<Collation>> {
    catalog.domain_collation(schema(name), &name.last).cloned()
}

pub fn require_collation(collate: &Collate) -> Typed {
    match collate {
        Collate::Conflict => {
            let message = "could not determine which collation to use; add a COLLATE clause";
            Err(Error::query(SqlState::INDETERMINATE_COLLATION, message).into())
        }
        Collate::Mixed => {
            Err(Error::unsupported("text of differing collations meets here; add a COLLATE clause").into())
        }
        _ => Ok(()),
    }
}
