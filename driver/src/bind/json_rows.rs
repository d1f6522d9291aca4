//! Arrays of rows that are gathered only to become JSON.

use crate::tree::{Callee, Expr};

/// Makes `to_json(array_agg(row))` gather `to_json(row)`. The result is the same to the byte, and no server can be
/// sent an array of anonymous records.
pub fn gather_as_json(call: &mut Expr) {
    let convert = match call.function_name() {
        Some("array_to_json" | "to_json" | "json_build_object" | "json_build_array") => "to_json",
        Some("to_jsonb" | "jsonb_build_object" | "jsonb_build_array") => "to_jsonb",
        _ => return,
    };
    let gathers = |arg: &&mut Expr| {
        arg.function_name() == Some("array_agg") && arg.as_call().is_some_and(|it| !it.distinct && it.args.len() == 1)
    };
    for row in call.args.iter_mut().filter(gathers).map(|array| &mut array.args[0]) {
        if row.as_whole_row().is_some() || row.is_row() {
            *row = Expr::call(convert, vec![row.clone()], Callee { strict: true, ..Callee::default() });
        }
    }
}
