//! Which expressions can raise an error. Whatever is not known to be safe is distrusted.

use super::traits::PATTERNS;
use super::{Collate, Expr, Kind, Ty};
use crate::sql::ast::{Literal, Op};
use crate::types::Type;
use crate::value::Class;

/// Functions that fail on no value, or else on every value.
const SAFE: &[&str] = &[
    "lower",
    "upper",
    "initcap",
    "length",
    "char_length",
    "octet_length",
    "md5",
    "left",
    "right",
    "btrim",
    "ltrim",
    "rtrim",
    "trim",
    "replace",
    "reverse",
    "concat",
    "concat_ws",
    "strpos",
    "position",
    "starts_with",
    "to_json",
    "row_to_json",
    "cardinality",
    "array_length",
    "array_dims",
    "extract",
    "nullif",
    "greatest",
    "least",
    "is",
    "subscript",
    "pg_typeof",
    "text",
];

impl Expr {
    /// Whether some row could make it raise an error.
    pub fn can_fail(&self) -> bool {
        self.contains(&|part| !part.is_safe())
    }

    /// Whether it raises no error at all, where one that [`Self::can_fail`] on no row may yet fail on every row.
    pub fn never_fails(&self) -> bool {
        !self.contains(&|part| !part.is_safe() || !part.is_sound())
    }

    /// Whether the constants, types and collations of this one operation are known to suit it.
    fn is_sound(&self) -> bool {
        let simple = self.args.iter().all(|arg| is_simple(&arg.ty) || arg.is_bare_literal());
        let collate = Collate::of(self.collated_operands().iter().map(|arg| &arg.ty.collate));
        let collated = collate.is_deterministic() || self.collations_used().is_empty();
        match (&self.kind, self.function_name()) {
            (Kind::Op(Op::Infix(operator)), _) => match operator.as_str() {
                "~" | "~*" | "!~" | "!~*" => false,
                pattern if PATTERNS.contains(&pattern) => {
                    collate.is_deterministic() && quoted(&self.args[1]).is_some_and(|text| !text.ends_with('\\'))
                }
                "||" | "->" | "->>" | "#>" | "#>>" | "?" => true,
                // The elements of an array, or the fields of a row, may have no equality.
                _ => simple || self.args.iter().all(|arg| arg.ty.data.element().is_none() && !arg.ty.is_composite()),
            },
            (Kind::Op(Op::InList | Op::Quantified { .. } | Op::Case { simple: true }), _)
            | (_, Some("nullif" | "greatest" | "least")) => simple,
            (Kind::Op(Op::Syntax { text, .. }), Some("extract")) => {
                let unit = text[0].trim_start_matches("EXTRACT(").trim_end_matches(" FROM ");
                has_unit(&self.args[0].ty, unit.trim_matches('\''))
            }
            (_, Some("extract" | "date_part")) => {
                matches!(&self.args[..], [unit, from] if quoted(unit).is_some_and(|unit| has_unit(&from.ty, unit)))
            }
            _ => collated,
        }
    }

    fn is_safe(&self) -> bool {
        let numeric = self.ty.is(&Type::NUMERIC);
        let constant = |expr: &Expr| !expr.contains(&|part| matches!(part.kind, Kind::Column(_) | Kind::Subquery(_)));
        let widening = || {
            let from = &self.args[0].ty;
            self.ty.is(&Type::TEXT)
                || from.data == self.ty.data
                || self.args[0].is_bare_literal()
                || (from.is_int() && (numeric || self.ty.is(&Type::INT8) || self.ty.is(&Type::FLOAT8)))
        };
        match &self.kind {
            Kind::Column(_) | Kind::NamedRow(_) | Kind::Once(_) | Kind::Keys(..) => true,
            Kind::Convert => widening(),
            Kind::Op(Op::Cast(name)) => self.args[0].is_bare_literal() || (self.is_plain_cast(name) && widening()),
            Kind::Op(Op::Infix(operator)) => match operator.as_str() {
                "+" | "-" | "*" => numeric,
                "||" => self.ty.is(&Type::TEXT),
                "->" | "->>" | "#>" | "#>>" | "@>" | "<@" | "&&" | "?" => !self.args[0].ty.is(&Type::JSON),
                "~" | "~*" | "!~" | "!~*" => constant(&self.args[1]),
                pattern if PATTERNS.contains(&pattern) => constant(&self.args[1]),
                _ => self.is_comparison(),
            },
            Kind::Op(Op::Quantified { operator, .. }) => operator == "=" || operator == "<>",
            Kind::Op(Op::Array) => self.args.iter().all(|arg| arg.ty.data.element().is_none()),
            Kind::Op(Op::Prefix(_)) => numeric,
            Kind::Op(Op::Syntax { .. }) | Kind::Call(..) => match (self.function_name(), &self.args[..]) {
                (Some("date_part"), [unit, _]) => constant(unit),
                // A json value may hold what jsonb cannot.
                (Some("to_jsonb"), [value]) => is_simple(&value.ty) || value.ty.is(&Type::JSONB),
                // With an encoding, it checks the bytes.
                (Some("length"), [_, _]) => false,
                _ => self.is_named(SAFE),
            },
            Kind::Op(_) => true,
            Kind::Subquery(_) | Kind::Merged(_) | Kind::Lifted => false,
        }
    }
}

/// Whether it is one of the common scalar types, or an array of one.
fn is_simple(ty: &Ty) -> bool {
    Class::of(ty.data.element().unwrap_or(&ty.data).pg()).is_some()
}

fn quoted(expr: &Expr) -> Option<&str> {
    match &expr.kind {
        Kind::Op(Op::Literal(Literal::String(text))) => Some(text),
        Kind::Convert => quoted(&expr.args[0]),
        _ => None,
    }
}

fn has_unit(ty: &Ty, unit: &str) -> bool {
    let among = |units: &[&str]| units.iter().any(|known| unit.eq_ignore_ascii_case(known));
    let (day, time) = (among(&["year", "quarter", "month", "day"]), among(&["hour", "minute", "second"]));
    match Class::of(ty.pg()) {
        Some(Class::Date) => day || among(&["week", "dow", "doy", "epoch"]),
        Some(Class::Timestamp) => day || time || among(&["week", "dow", "doy", "epoch"]),
        Some(Class::Interval) => day || time,
        Some(Class::Time) => time,
        _ => false,
    }
}
