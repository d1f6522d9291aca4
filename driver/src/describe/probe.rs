//! Asking a space for the type of one operation.

use std::collections::HashMap;
use std::sync::Mutex;

use super::{Stop, Typed, Typer};
use crate::catalog::DataType;
use crate::error::{Error, Result};
use crate::lock;
use crate::remote::{Server, Session};
use crate::sql::ast::{Literal, Op};
use crate::tree::{Callee, Expr, Hosts, Kind, Spaces, Tree, Ty, operation_sql};
use crate::types::Type;

const MOST_ANSWERS: usize = 20_000;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Probe {
    pub space: usize,
    pub sql: String,
}

#[derive(Clone)]
pub struct Answer {
    params: Vec<DataType>,
    columns: Vec<DataType>,
}

/// The server's verdict on each probe: types, or the error that it would give the user.
pub type Answers = HashMap<Probe, Result<Answer>>;

/// Answers by catalog version. The walk looks into them without waiting, so that only a new probe stops it.
#[derive(Default)]
pub struct Probes(Mutex<HashMap<(u64, Probe), Answer>>);

impl Probes {
    pub(super) async fn ask(&self, probe: &Probe, spaces: &Spaces, session: &Session) -> Result<Result<Answer>> {
        let catalog = spaces.catalog(probe.space)?;
        let description =
            match session.describe(Server { space: probe.space, shard: catalog.shard }, &probe.sql, &[]).await {
                Ok(description) => description,
                Err(error) if error.as_db_error().is_some() && !error.is_transient() => return Ok(Err(error)),
                Err(error) => return Err(error),
            };
        let ty = |oid: u32| catalog.type_by_oid(oid).cloned().ok_or_else(Error::schema_changed);
        let answer = Answer {
            params: description.params.into_iter().map(ty).collect::<Result<_>>()?,
            columns: description.columns.into_iter().map(|(_, oid)| ty(oid)).collect::<Result<_>>()?,
        };
        let mut known = lock(&self.0);
        if known.len() == MOST_ANSWERS {
            known.clear();
        }
        known.insert((catalog.version, probe.clone()), answer.clone());
        Ok(Ok(answer))
    }
}

/// Typed NULLs that stand for operands in one space.
pub struct Stubs<'a> {
    tree: &'a Tree,
    space: usize,
    /// The user's parameters that are still untyped, in the order of their numbers in the probe.
    params: Vec<usize>,
}

impl<'a> Stubs<'a> {
    pub fn new(tree: &'a Tree, space: usize) -> Self {
        Stubs { tree, space, params: Vec::new() }
    }

    pub fn operation(&mut self, expr: &Expr) -> String {
        let mut args: Vec<String> = expr.args.iter().map(|arg| self.operand(arg)).collect();
        // A NULL record has no fields.
        if let (Kind::Op(Op::Field(_)), [record]) = (&expr.kind, &expr.args[..])
            && matches!(record.kind, Kind::Call(_, Callee { record: true, .. }))
        {
            args[0] = self.operation(record);
        }
        if expr.is(&Op::InList) {
            let mut seen = std::collections::HashSet::new();
            let mut list = args.split_off(1);
            list.retain(|item| seen.insert(item.clone()));
            // One item alone is read as `=`, which infers a parameter's type in another way.
            list.extend(list.first().filter(|_| list.len() == 1 && expr.args.len() > 2).cloned());
            args.extend(list);
        }
        operation_sql(expr, args)
    }

    pub fn operand(&mut self, expr: &Expr) -> String {
        match &expr.kind {
            Kind::Op(Op::Literal(Literal::Null | Literal::String(_))) => "NULL".into(),
            Kind::Op(Op::Param(at)) if expr.ty.is(&Type::UNKNOWN) => {
                if !self.params.contains(at) {
                    self.params.push(*at);
                }
                format!("${}", self.params.iter().take_while(|own| *own != at).count() + 1)
            }
            _ if is_inline(expr) => self.operation(expr),
            _ => {
                let column = self.tree.typed_as(expr).zip(self.tree.spaces.catalog(self.space).ok());
                let domain = column.and_then(|(id, catalog)| self.tree.domain(id, catalog));
                domain.map_or_else(|| self.null(&expr.ty), |domain| format!("NULL::{domain}"))
            }
        }
    }

    /// A type that the space lacks can only be a sort key, whose type decides nothing.
    pub fn null(&self, ty: &Ty) -> String {
        let catalog = self.tree.spaces.catalog(self.space).ok();
        format!("NULL::{}", catalog.and_then(|catalog| catalog.same_type(&ty.data)).map_or("int4", DataType::sql))
    }
}

/// Whether an operand is typed together with the operation that uses it.
pub fn is_inline(expr: &Expr) -> bool {
    expr.is_row() || (expr.is(&Op::Array) && expr.ty.is(&Type::UNKNOWN))
}

impl Typer<'_> {
    /// The result types of the statement that `sql` writes, and the `hosts` that agree on them. Unless
    /// spaces may `differ`, the first speaks for all. Parameters get the types that the server infers.
    pub(super) fn probe(
        &mut self,
        (hosts, preferred, differ): (Hosts, Hosts, bool),
        sql: impl Fn(&mut Stubs) -> String,
    ) -> Typed<(Vec<DataType>, Hosts)> {
        let first = hosts.pick(preferred);
        let others = hosts.iter().filter(|space| differ && Some(*space) != first);
        let (mut found, mut agreeing, mut failure) = (None::<(Answer, Vec<usize>)>, Hosts::NONE, None);
        for space in first.into_iter().chain(others) {
            let mut stubs = Stubs::new(&self.tree, space);
            let probe = Probe { space, sql: sql(&mut stubs) };
            let key = (self.tree.spaces.catalog(space)?.version, probe);
            let known = self.answers.get(&key.1).cloned().or_else(|| lock(&self.probes.0).get(&key).cloned().map(Ok));
            match known.ok_or(Stop::Ask(key.1))? {
                Ok(answer) if found.get_or_insert((answer.clone(), stubs.params)).0.columns == answer.columns => {
                    agreeing = agreeing | Hosts::only(space);
                }
                Ok(_) => {}
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        let Some((answer, params)) = found else {
            let refusal = "no one space has all the types and functions that an expression uses";
            return Err(failure.unwrap_or_else(|| Error::unsupported(refusal)).into());
        };
        for (at, data) in params.into_iter().zip(&answer.params) {
            self.params[at] = Some(Ty { data: data.clone(), ..Ty::unknown() });
        }
        Ok((answer.columns, if differ { agreeing } else { hosts }))
    }
}
