//! Types and collations, asked of the servers.
//!
//! Each operation is typed by preparing it over typed NULLs in a space that has its operands' types.
//! Such a probe holds none of the user's values, so its answer serves every later statement. The
//! walk itself does no I/O: it stops at the first probe without an answer, and starts over with it.

mod collation;
mod expr;
mod functions;
mod literals;
mod operands;
mod probe;
mod records;
mod rel;

pub use literals::Literals;
pub use probe::Probes;

use crate::SqlState;
use crate::bind::Bound;
use crate::error::{Error, Result};
use crate::remote::Session;
use crate::tree::{ColId, Expr, Node, Rel, Tree, Ty};
use crate::types::Type;
use probe::{Answers, Probe};

/// A statement in which every expression and column has its type.
pub struct Described {
    pub tree: Tree,
    pub bound: Bound,
    pub params: Vec<Ty>,
}

/// With `text`, the result's columns will only be printed.
pub async fn describe(
    tree: &Tree,
    bound: &Bound,
    params: usize,
    text: bool,
    probes: &Probes,
    session: &Session,
) -> Result<Described> {
    let mut answers = Answers::default();
    let mut known = vec![None; params];
    loop {
        let mut typer =
            Typer { tree: tree.clone(), params: known.clone(), answers: &answers, probes, untyped_param: false };
        match crate::deep(|| typer.statement(bound.clone(), text)) {
            Err(Stop::Failed(error)) => return Err(error),
            Err(Stop::Ask(probe)) => {
                let answer = probes.ask(&probe, &tree.spaces, session).await?;
                answers.insert(probe, answer);
            }
            // A later use settled a parameter that an earlier one left open.
            Ok(_) if typer.untyped_param && typer.params != known => known = typer.params,
            Ok(bound) => {
                let params = typer.params.into_iter().enumerate().map(|(at, ty)| {
                    let message = format!("could not determine data type of parameter ${}", at + 1);
                    ty.ok_or_else(|| Error::query(SqlState::INDETERMINATE_DATATYPE, message))
                });
                return Ok(Described { tree: typer.tree, bound, params: params.collect::<Result<_>>()? });
            }
        }
    }
}

struct Typer<'a> {
    tree: Tree,
    params: Vec<Option<Ty>>,
    answers: &'a Answers,
    probes: &'a Probes,
    untyped_param: bool,
}

enum Stop {
    Ask(Probe),
    Failed(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Stop {
        Stop::Failed(error)
    }
}

type Typed<T = ()> = Result<T, Stop>;

impl Typer<'_> {
    fn statement(&mut self, mut bound: Bound, text: bool) -> Typed<Bound> {
        for at in 0..self.tree.ctes.len() {
            let mut body = self.tree.ctes[at].take();
            self.rel(&mut body)?;
            self.tree.ctes[at] = body;
        }
        self.rel(&mut bound.rel)?;
        // A parameter may stand only in a CTE that nothing reads.
        for mut body in std::mem::take(&mut self.tree.originals).into_iter().rev() {
            if self.params.contains(&None) {
                self.rel(&mut body)?;
            }
        }
        if text { self.make_printable(bound) } else { Ok(bound) }
    }

    /// No space can print a record of several spaces' types, so the result gets a copy that prints alike. The
    /// original stays, in case the rows are sorted by it.
    fn make_printable(&mut self, mut bound: Bound) -> Typed<Bound> {
        let mut copies = Vec::new();
        for (_, id) in &mut bound.outputs {
            let homeless = |it: &&Expr| it.ty.is(&Type::RECORD) && it.all_hosts().is_empty() && !it.is_volatile();
            if let Some(mut copy) = last_definition(&bound.rel, *id).filter(homeless).cloned() {
                self.make_portable(&mut copy, false)?;
                *id = self.tree.define(copy, &mut copies);
            }
        }
        Ok(Bound { rel: bound.rel.map(copies), ..bound })
    }
}

/// A column's expression, if all that it reads is still there above `rel`.
fn last_definition(rel: &Rel, id: ColId) -> Option<&Expr> {
    match &rel.node {
        Node::Map(defs) if let Some((_, expr)) = defs.iter().find(|(defined, _)| *defined == id) => Some(expr),
        Node::Map(_) | Node::Order(_) => last_definition(&rel.inputs[0], id),
        _ => None,
    }
}
