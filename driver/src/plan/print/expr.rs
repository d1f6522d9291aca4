//! SQL for expressions, parameters and the rows that the client sends.

use super::Printer;
use crate::catalog::DataType;
use crate::error::{Error, Result};
use crate::plan::{Input, Part};
use crate::sql::ast::{Op, Sublink};
use crate::tree::{ColId, Collate, Expr, Kind, SlotId, Ty, operation_sql};
use crate::types::{Kind as TypeKind, Type};

impl<'a> Printer<'a> {
    pub(super) fn exprs(&mut self, exprs: &[Expr]) -> Result<Vec<String>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    /// Conditions to be joined by AND, without the parentheses that only an operand needs.
    pub(super) fn conditions(&mut self, conditions: &[&Expr]) -> Result<Vec<String>> {
        let mut print = |condition: &Expr| {
            let text = self.expr(condition)?;
            let bare = matches!(condition.kind, Kind::Op(Op::Infix(_)) | Kind::Keys(..));
            Ok(if bare { text[1..text.len() - 1].to_owned() } else { text })
        };
        conditions.iter().map(|condition| print(condition)).collect()
    }

    pub(super) fn expr(&mut self, expr: &Expr) -> Result<String> {
        let mut args = self.exprs(&expr.args)?;
        self.restore_domains(expr, &mut args);
        Ok(match &expr.kind {
            Kind::Column(id) if expr.ty.collate.is_explicit() => self.collated(self.column(*id)?, &expr.ty.collate),
            Kind::Column(id) => self.column(*id)?,
            Kind::Op(Op::Param(at)) => self.scalar(Input::Param(*at), &expr.ty.data)?,
            // Bare, a subquery would change the meaning of `ANY (…)`.
            Kind::Once(_) if self.estimating => {
                format!("COALESCE((SELECT NULL::{}))", self.local(&expr.ty.data)?.sql())
            }
            Kind::Once(at) => self.scalar(Input::Once(*at), &expr.ty.data)?,
            Kind::Convert if expr.ty.is_int() && matches!(expr.args[0].kind, Kind::Op(Op::Literal(_))) => {
                format!("{}::{}", args[0], expr.ty.data.sql())
            }
            Kind::Convert => format!("CAST({} AS {})", args[0], self.local(&expr.ty.data)?.sql()),
            Kind::Keys(slot, keys) => match &keys[..] {
                [(id, ty)] if ty.data.element().is_none() => {
                    let array = self.array(*slot, *id, Part::Values, &ty.data)?;
                    format!("({} = ANY({}))", args[0], self.collated(array, &ty.collate))
                }
                _ => format!("(({}) IN ({}))", args.join(", "), self.slot(*slot, keys)?),
            },
            Kind::Subquery(subquery) => {
                let query = self.query(&subquery.rel, &subquery.outputs)?;
                match &subquery.link {
                    Sublink::Scalar => format!("({query})"),
                    Sublink::Exists => format!("(EXISTS ({query}))"),
                    Sublink::Array => format!("(ARRAY({query}))"),
                    Sublink::Any(operator) => format!("(({}) {operator} ANY ({query}))", args.join(", ")),
                    Sublink::All(operator) => format!("(({}) {operator} ALL ({query}))", args.join(", ")),
                }
            }
            _ => operation_sql(expr, args),
        })
    }

    /// Values are sent in their base type, but a space's own function or operator may have an overload for the domain.
    fn restore_domains(&self, expr: &Expr, args: &mut [String]) {
        let own = match &expr.kind {
            Kind::Call(_, callee) => callee.own,
            Kind::Op(Op::Infix(operator) | Op::Prefix(operator)) => {
                !expr.is_comparison() && (operator.starts_with("OPERATOR") || self.catalog.has_own_operator(operator))
            }
            _ => false,
        };
        for (arg, text) in expr.args.iter().zip(args).filter(|(arg, _)| own && !arg.ty.collate.is_explicit()) {
            let is_sent = |id: &ColId| self.sent.contains(&self.tree.source(*id));
            let sent = self.tree.typed_as(arg).filter(|id| is_sent(id) || arg.columns().iter().any(is_sent));
            if let Some(domain) = sent.and_then(|id| self.tree.domain(id, self.catalog)) {
                // The domain may reject the NULL that an outer join has made, and a CASE would have the base type.
                *text = format!("(SELECT CAST(v AS {domain}) FROM (SELECT {text}) base(v) WHERE num_nulls(v) = 0)");
            }
        }
    }

    /// A SELECT of a slot's rows. In a select list, `unnest` does not spread a composite's fields out.
    pub(super) fn slot(&mut self, slot: SlotId, columns: &[(ColId, Ty)]) -> Result<String> {
        let mut items = Vec::new();
        for (id, ty) in columns {
            let values = match ty.data.element() {
                None => format!("unnest({})", self.array(slot, *id, Part::Values, &ty.data)?),
                Some(element) => {
                    format!("CAST(unnest({}) AS {})", self.arrays(slot, *id, element)?, self.local(&ty.data)?.sql())
                }
            };
            items.push(self.collated(values, &ty.collate));
        }
        Ok(format!("SELECT {}", items.join(", ")))
    }

    /// The text of each array in a column, which the server rebuilds from the elements.
    fn arrays(&mut self, slot: SlotId, id: ColId, element: &DataType) -> Result<String> {
        let parts = [(Part::Rows, Type::INT4), (Part::Marks, Type::TEXT), (Part::Present, Type::BOOL)];
        let parts = parts
            .map(|(part, ty)| (part, DataType::builtin(ty)))
            .into_iter()
            .chain([(Part::Elements, element.clone())]);
        let parts = parts.map(|(part, ty)| self.array(slot, id, part, &ty)).collect::<Result<Vec<_>>>()?;
        let quoted = r#"'"' || replace(replace(concat(e), E'\\', E'\\\\'), '"', E'\\"') || '"'"#;
        Ok(format!(
            "ARRAY(SELECT string_agg(m || CASE WHEN NOT p THEN '' WHEN num_nulls(e) = 1 THEN 'NULL' ELSE {quoted} END, '' \
             ORDER BY n) FROM (SELECT unnest({}), generate_subscripts({}, 1)) flat(r, m, p, e, n) GROUP BY r ORDER BY r)",
            parts.join("), unnest("),
            parts[0],
        ))
    }

    fn array(&mut self, slot: SlotId, column: ColId, part: Part, element: &DataType) -> Result<String> {
        let element = self.local(element)?;
        let input = Input::Column { slot, column, part, element: element.pg().oid() };
        let array = array_of(element.pg());
        let cast = if array.is_some() { String::new() } else { format!("::{}[]", element.sql()) };
        Ok(self.parameter(input, array) + &cast)
    }

    fn scalar(&mut self, input: Input, data: &DataType) -> Result<String> {
        if data.is_builtin() {
            return Ok(self.parameter(input, Some(data.pg().clone())));
        }
        Ok(format!("({}::{})", self.parameter(input, None), self.local(data)?.sql()))
    }

    pub(super) fn parameter(&mut self, input: Input, ty: Option<Type>) -> String {
        let at = self.inputs.iter().position(|(own, _)| *own == input).unwrap_or_else(|| {
            self.inputs.push((input, ty));
            self.inputs.len() - 1
        });
        format!("${}", at + 1)
    }

    /// A space that lacks the collation is given no operation that would use it.
    fn collated(&self, text: String, collate: &Collate) -> String {
        match collate.collation().filter(|it| !it.assumed).and_then(|collation| self.catalog.same_collation(collation))
        {
            Some(own) if !own.is_default || collate.is_explicit() => format!("({text} COLLATE {})", own.sql),
            _ => text,
        }
    }

    pub(super) fn local<'t>(&self, data: &'t DataType) -> Result<&'t DataType>
    where
        'a: 't,
    {
        let missing = || Error::internal(format!("type {} was sent to a space without it", data.pg().name()));
        self.catalog.same_type(data).or(data.is_builtin().then_some(data)).ok_or_else(missing)
    }
}

/// The built-in array type of a built-in type.
fn array_of(element: &Type) -> Option<Type> {
    static ARRAYS: std::sync::LazyLock<Vec<Type>> = std::sync::LazyLock::new(|| {
        (0..10_000).filter_map(Type::from_oid).filter(|ty| ty.name().starts_with('_')).collect()
    });
    ARRAYS.iter().find(|array| matches!(array.kind(), TypeKind::Array(own) if own == element)).cloned()
}
