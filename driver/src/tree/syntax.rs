//! SQL for one operation, given SQL for its operands.

use super::{Expr, Kind};
use crate::catalog::quote;
use crate::sql::ast::{Call, Direction, Literal, Name, Op, TypeName};

/// The result is safe as an operand: whatever needs parentheses has them. Columns, subqueries and
/// the like mean nothing without a statement around them, and are for the caller to print.
pub fn operation_sql(expr: &Expr, args: Vec<String>) -> String {
    let op = match &expr.kind {
        Kind::Op(op) => op,
        Kind::Call(call, _) => return call_sql(call, &args),
        Kind::NamedRow(names) => {
            let fields: Vec<_> =
                args.iter().zip(names).map(|(arg, name)| format!("{arg} AS {}", quote(name))).collect();
            return format!("(SELECT \"whole row\" FROM (SELECT {}) \"whole row\")", fields.join(", "));
        }
        _ => return args.join(", "),
    };
    let first = args.first().map_or("", String::as_str);
    let rest = || args[1..].join(", ");
    match op {
        Op::Param(at) => format!("${}", at + 1),
        Op::Literal(Literal::Null) => "NULL".into(),
        Op::Literal(Literal::Bool(value)) => value.to_string(),
        Op::Literal(Literal::Number(text)) if text.starts_with('-') => format!("({text})"),
        Op::Literal(Literal::Number(text)) => text.clone(),
        // The E form reads the same under either setting of standard_conforming_strings.
        Op::Literal(Literal::String(text)) if text.contains('\\') => {
            format!("E'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
        }
        Op::Literal(Literal::String(text)) => format!("'{}'", text.replace('\'', "''")),
        Op::And => format!("({})", args.join(" AND ")),
        Op::Or => format!("({})", args.join(" OR ")),
        Op::Not => format!("(NOT {first})"),
        Op::IsNull { negated } => format!("({first} IS {}NULL)", if *negated { "NOT " } else { "" }),
        Op::Infix(operator) => format!("({first} {operator} {})", rest()),
        Op::Prefix(operator) => format!("({operator} {first})"),
        Op::InList => format!("({first} IN ({}))", rest()),
        Op::Quantified { operator, all } => {
            // Doubled parentheses would turn a scalar subquery into the subquery form of ANY.
            let array =
                if matches!(expr.args[1].kind, Kind::Subquery(_)) { format!("COALESCE({})", rest()) } else { rest() };
            format!("({first} {operator} {}({array}))", if *all { "ALL" } else { "ANY" })
        }
        Op::Case { simple } => {
            let (subject, arms) = args.split_at(usize::from(*simple));
            let arms = arms.chunks(2).map(|arm| match arm {
                [when, then] => format!("WHEN {when} THEN {then}"),
                otherwise => format!("ELSE {}", otherwise.concat()),
            });
            format!("(CASE {} END)", subject.iter().cloned().chain(arms).collect::<Vec<_>>().join(" "))
        }
        Op::Coalesce => format!("COALESCE({})", args.join(", ")),
        Op::Cast(name) => format!("CAST({first} AS {})", type_sql(name)),
        Op::Collate(name) => format!("({first} COLLATE {})", name_sql(name)),
        Op::Row => format!("ROW({})", args.join(", ")),
        Op::Array => format!("ARRAY[{}]", args.join(", ")),
        Op::Field(name) => format!("({first}).{}", quote(name)),
        Op::Grouping => format!("GROUPING({})", args.join(", ")),
        Op::Now => "now()".into(),
        Op::Call(call) => call_sql(call, &args),
        Op::Syntax { name, text } => {
            let mut args = args;
            if *name == "subscript" {
                args[0] = format!("({})", args[0]);
            }
            format!("({})", interleave(text, &args))
        }
    }
}

/// A FROM item of functions in step. `record` defines the columns of one that returns `record`.
pub fn functions_sql(calls: &[Expr], texts: Vec<String>, record: &[(String, TypeName)], ordinality: bool) -> String {
    // A special form may have become any expression, and FROM takes only what looks like a call.
    let as_call =
        |(call, text): (&Expr, String)| if call.as_call().is_some() { text } else { format!("COALESCE({text})") };
    let calls: Vec<String> = calls.iter().zip(texts).map(as_call).collect();
    let fields: Vec<_> = record.iter().map(|(name, ty)| format!("{} {}", quote(name), type_sql(ty))).collect();
    let record = if fields.is_empty() { String::new() } else { format!(" AS ({})", fields.join(", ")) };
    format!("ROWS FROM ({}{record}){}", calls.join(", "), if ordinality { " WITH ORDINALITY" } else { "" })
}

pub fn direction_sql(key: &str, direction: Direction) -> String {
    let suffix = match (direction.descending, direction.nulls_first) {
        (false, false) => "",
        (false, true) => " NULLS FIRST",
        (true, true) => " DESC",
        (true, false) => " DESC NULLS LAST",
    };
    format!("{key}{suffix}")
}

fn call_sql(call: &Call, operands: &[String]) -> String {
    let (order, partition, window_order) = call.key_ranges();
    let order_by = |keys: &[String], directions: &[Direction]| {
        let keys: Vec<_> = keys.iter().zip(directions).map(|(key, direction)| direction_sql(key, *direction)).collect();
        if keys.is_empty() { String::new() } else { format!(" ORDER BY {}", keys.join(", ")) }
    };
    let args: Vec<_> = call.args.iter().zip(operands).map(|(prefix, arg)| format!("{prefix}{arg}")).collect();
    let args = if call.star { "*".into() } else { args.join(", ") };
    let (name, distinct) = (name_sql(&call.name), if call.distinct { "DISTINCT " } else { "" });
    let order = order_by(&operands[order], &call.order);
    let mut sql = if call.within_group {
        format!("{name}({args}) WITHIN GROUP ({})", order.trim_start())
    } else {
        format!("{name}({distinct}{args}{order})")
    };
    if let Some(at) = call.filter_at() {
        sql += &format!(" FILTER (WHERE {})", operands[at]);
    }
    if let Some(over) = &call.over {
        let keys = operands[partition].join(", ");
        let partition = if keys.is_empty() { keys } else { format!("PARTITION BY {keys}") };
        let frame = interleave(&over.frame, &operands[window_order.end..]);
        let clauses = format!("{partition}{} {frame}", order_by(&operands[window_order], &over.order));
        sql += &format!(" OVER ({})", clauses.trim());
    }
    sql
}

fn interleave(pieces: &[String], operands: &[String]) -> String {
    let operands = operands.iter().map(String::as_str).chain([""]);
    pieces.iter().zip(operands).flat_map(|(piece, operand)| [piece.as_str(), operand]).collect()
}

fn qualifier_sql(name: &Name) -> String {
    name.qualifier.iter().map(|part| quote(part) + ".").collect()
}

fn name_sql(name: &Name) -> String {
    qualifier_sql(name) + &quote(&name.last)
}

pub(super) fn type_sql(ty: &TypeName) -> String {
    qualifier_sql(&ty.name) + &ty.sql
}
