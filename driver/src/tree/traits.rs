//! What may be assumed of an expression. Each list allows; whatever is not on it is distrusted.

use std::ops::Range;

use super::{ColId, Collate, Expr, Kind};
use crate::sql::ast::{Call, Literal, Op, TypeName};

const ORDERINGS: &[&str] = &["<", "<=", ">", ">="];
const EQUALITIES: &[&str] = &["=", "<>", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"];
pub(super) const PATTERNS: &[&str] = &["LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE"];

/// Functions that print their arguments, so that an enum and its label are all one to them.
const PRINTING: &[&str] = &[
    "concat",
    "concat_ws",
    "format",
    "to_json",
    "to_jsonb",
    "row_to_json",
    "array_to_json",
    "array_to_string",
    "json_build_object",
    "jsonb_build_object",
    "json_build_array",
    "jsonb_build_array",
    "json_agg",
    "jsonb_agg",
    "json_object_agg",
    "jsonb_object_agg",
    "num_nulls",
    "num_nonnulls",
    "count",
    "text",
];

/// Other functions that never look at a collation.
const UNCOLLATED: &[&str] = &[
    "length",
    "char_length",
    "octet_length",
    "md5",
    "left",
    "right",
    "substr",
    "btrim",
    "ltrim",
    "rtrim",
    "trim",
    "lpad",
    "rpad",
    "repeat",
    "reverse",
    "string_agg",
    "array_agg",
    "unnest",
    "cardinality",
    "array_length",
    "lag",
    "lead",
    "first_value",
    "last_value",
    "nth_value",
    "subscript",
    "is",
    "timezone",
    "to_char",
];

impl Expr {
    /// The name of a function, or of syntax that works as one.
    pub fn function_name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Call(call, callee) if !callee.reads => Some(&call.name.last),
            Kind::Op(Op::Syntax { name, .. }) => Some(name),
            _ => None,
        }
    }

    pub(super) fn is_named(&self, names: &[&str]) -> bool {
        self.function_name().is_some_and(|name| names.contains(&name))
    }

    pub fn is_comparison(&self) -> bool {
        self.as_infix().is_some_and(|(operator, ..)| ORDERINGS.contains(&operator) || EQUALITIES.contains(&operator))
    }

    /// Whether it uses its arguments only as text.
    pub fn prints_arguments(&self) -> bool {
        let to_text = matches!(&self.kind, Kind::Op(Op::Cast(name)) if name.name.last == "text" && !name.array);
        // DISTINCT also sorts, which a count does not show.
        let sorts = self.as_call().is_some_and(|call| call.distinct && call.name.last != "count");
        to_text || (self.is_named(PRINTING) && !sorts)
    }

    /// Whether two evaluations on one row may differ, so that it must be neither copied nor moved.
    pub fn is_volatile(&self) -> bool {
        self.contains(&|part| match &part.kind {
            Kind::Call(_, callee) => callee.volatile,
            // An uncorrelated subquery runs once.
            Kind::Subquery(subquery) => subquery.rel.is_volatile() && !subquery.rel.outer_columns().is_empty(),
            _ => false,
        })
    }

    /// Whether it may stand wherever its column is used.
    pub fn can_be_copied(&self) -> bool {
        !self.is_volatile() && !self.has_subquery() && !self.ty.collate.is_explicit()
    }

    /// Whether it is NULL whenever all of `columns` are.
    pub fn is_null_without(&self, columns: &[ColId]) -> bool {
        let null = |arg: &Expr| arg.is_null_without(columns);
        // `||` passes over a NULL array, and a row of NULLs is not itself NULL.
        let scalars = self.args.iter().all(|arg| arg.ty.data.element().is_none() && !arg.is_row());
        match &self.kind {
            Kind::Column(id) => columns.contains(id),
            Kind::Convert | Kind::Op(Op::Not | Op::Cast(_) | Op::Collate(_) | Op::Field(_) | Op::InList) => {
                null(&self.args[0])
            }
            Kind::Op(Op::Infix(operator) | Op::Prefix(operator)) => {
                const STRICT: &[&str] = &["=", "<>", "+", "-", "*", "/", "%", "^", "->", "->>", "~", "~*", "@>", "&&"];
                let known = [STRICT, ORDERINGS, PATTERNS].iter().any(|list| list.contains(&operator.as_str()));
                (known || (operator == "||" && scalars)) && self.args.iter().any(null)
            }
            Kind::Op(Op::And | Op::Or | Op::Coalesce) => self.args.iter().all(null),
            Kind::Op(Op::Syntax { name: "extract" | "substring" | "trim" | "position" | "timezone", .. }) => {
                self.args.iter().any(null)
            }
            Kind::Op(Op::Syntax { name: "subscript", .. }) => null(&self.args[0]),
            Kind::Call(call, callee) => {
                callee.strict && !callee.aggregate && call.over.is_none() && self.args.iter().any(null)
            }
            _ => false,
        }
    }

    /// Whether, as a condition, it drops a row in which all of `columns` are NULL.
    pub fn rejects_nulls(&self, columns: &[ColId]) -> bool {
        match &self.kind {
            Kind::Op(Op::And) => self.args.iter().any(|arg| arg.rejects_nulls(columns)),
            Kind::Op(Op::Or) => self.args.iter().all(|arg| arg.rejects_nulls(columns)),
            Kind::Op(Op::IsNull { negated: true }) => self.args[0].is_null_without(columns),
            Kind::Op(Op::Quantified { operator, all: false }) if operator == "=" => {
                self.args[0].is_null_without(columns)
            }
            Kind::Keys(..) => self.args.iter().any(|arg| arg.is_null_without(columns)),
            _ => self.is_null_without(columns),
        }
    }

    /// Whether it is the same for every row of one execution.
    pub fn is_constant(&self) -> bool {
        !self.contains(&|part| matches!(part.kind, Kind::Column(_) | Kind::Subquery(_))) && !self.is_volatile()
    }

    /// Whether a cast to `name` checks nothing beyond the type: no length, and no domain.
    pub fn is_plain_cast(&self, name: &TypeName) -> bool {
        !name.modified && name.name.last == self.ty.pg().name()
    }

    pub fn is_null_literal(&self) -> bool {
        self.is(&Op::Literal(Literal::Null))
    }

    /// The operands other than a call's FILTER, ORDER BY and window.
    pub fn collated_operands(&self) -> &[Expr] {
        match self.as_call() {
            Some(call) if !call.within_group => &self.args[..call.args.len()],
            _ => &self.args,
        }
    }

    /// The collations from which its result has its own.
    pub fn collations_given(&self) -> Vec<&Collate> {
        match self.kind {
            Kind::Op(Op::Case { simple: true }) => {
                self.args[1..].chunks(2).filter_map(<[Expr]>::last).map(|result| &result.ty.collate).collect()
            }
            _ => self.collated_operands().iter().map(|arg| &arg.ty.collate).collect(),
        }
    }

    /// The collations that this one operation orders or folds by.
    pub fn collations_used(&self) -> Vec<Collate> {
        let own = |operands: &[Expr]| Collate::of(operands.iter().map(|arg| &arg.ty.collate));
        let unless_bytewise = |collate: Collate| (!collate.is_deterministic()).then_some(collate);
        let collate = own(self.collated_operands());
        let by_operator = |operator: &str, collate: Collate| match operator {
            "||" | "->" | "->>" | "#>" | "#>>" | "?" => None,
            // A LIKE needs no collation, but rejects a nondeterministic one.
            "LIKE" | "NOT LIKE" => unless_bytewise(collate).filter(|collate| *collate != Collate::Conflict),
            _ if EQUALITIES.contains(&operator) || ["@>", "<@", "&&"].contains(&operator) => unless_bytewise(collate),
            _ => Some(collate),
        };
        let mut used: Vec<Collate> = match &self.kind {
            Kind::Op(Op::Infix(operator)) if self.args.iter().all(Expr::is_row) => {
                let pairs = self.args[0].args.iter().zip(&self.args[1].args);
                pairs.filter_map(|(a, b)| by_operator(operator, a.ty.collate.combine(&b.ty.collate))).collect()
            }
            Kind::Op(Op::Infix(operator) | Op::Quantified { operator, .. }) => {
                Vec::from_iter(by_operator(operator, collate))
            }
            Kind::Op(Op::InList | Op::Syntax { name: "nullif", .. }) => Vec::from_iter(unless_bytewise(collate)),
            Kind::Op(Op::Case { simple: true }) => {
                // The subject is compared as a column would be.
                let subject = self.args[0].ty.stored().collate;
                let tests = self.args[1..].chunks_exact(2).map(|arm| subject.combine(&arm[0].ty.collate));
                tests.filter_map(unless_bytewise).collect()
            }
            Kind::Op(Op::Syntax { .. }) | Kind::Call(..) if !self.is_named(PRINTING) && !self.is_named(UNCOLLATED) => {
                vec![collate]
            }
            _ => Vec::new(),
        };
        if let Some(call) = self.as_call() {
            let (order, partition, window_order) = call.key_ranges();
            let distinct = 0..if call.distinct { call.args.len() } else { 0 };
            for key in order.chain(window_order).chain(distinct).map(|at| &self.args[at]) {
                let fields = if key.is_row() { &key.args[..] } else { std::slice::from_ref(key) };
                used.extend(fields.iter().map(|field| field.ty.collate.clone()));
            }
            used.extend(self.args[partition].iter().filter_map(|key| unless_bytewise(key.ty.collate.clone())));
        }
        used
    }
}

impl Call {
    /// Where among the operands are its order keys, partition keys and window order keys.
    pub fn key_ranges(&self) -> (Range<usize>, Range<usize>, Range<usize>) {
        let order = self.args.len()..self.args.len() + self.order.len();
        let start = order.end + usize::from(self.filter);
        let (partition, window_order) = self.over.as_ref().map_or((0, 0), |over| (over.partition, over.order.len()));
        (order, start..start + partition, start + partition..start + partition + window_order)
    }

    pub fn filter_at(&self) -> Option<usize> {
        self.filter.then_some(self.args.len() + self.order.len())
    }
}
