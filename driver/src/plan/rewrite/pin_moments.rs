//! A server reads `'now'` or `'today'` by its own clock, as it parses. Here they are made from the query's `now()`.

use crate::sql::ast::{Literal, Op};
use crate::tree::{Callee, Expr, Kind, Moment, Rel, Tree, Ty};
use crate::types::Type;

pub fn pin_moments(rel: &mut Rel, tree: &Tree) {
    rel.walk_mut(&mut |rel| {
        for expr in rel.node.exprs_mut() {
            expr.rewrite(&mut |part| {
                if matches!(part.kind, Kind::Convert | Kind::Op(Op::Cast(_))) && part.ty.is_temporal() {
                    pin(&mut part.args[0], tree);
                }
                false
            });
        }
    });
}

/// Replaces a literal by text with the date or time written out, which the cast then reads.
fn pin(operand: &mut Expr, tree: &Tree) {
    // The elements of `ARRAY[…]::date[]` take their type from the cast.
    if operand.is(&Op::Array) && operand.ty.is(&Type::UNKNOWN) {
        return operand.args.iter_mut().for_each(|element| pin(element, tree));
    }
    let Some(mut rest) = operand.as_moment() else { return };
    let text = Ty::builtin(Type::TEXT);
    let literal = |piece: &str| tree.convert(Expr::op(Op::Literal(Literal::String(piece.into())), Vec::new()), &text);
    let mut pieces = Vec::new();
    while let Some((before, moment, after)) = Moment::find(rest) {
        pieces.extend([literal(before), written(moment).typed(text.clone())]);
        rest = after;
    }
    pieces.push(literal(rest));
    *operand = Expr::call("concat", pieces, Callee::default()).typed(text);
}

fn written(moment: Moment) -> Expr {
    let text = match moment {
        Moment::Now => ["to_char(".into(), ", 'YYYY-MM-DD HH24:MI:SS.USTZH:TZM')".into()],
        Moment::Day(days) => ["to_char(CAST(".into(), format!(" AS date) + {days}, 'YYYY-MM-DD')")],
    };
    let now = Expr::op(Op::Now, Vec::new()).typed(Ty::builtin(Type::TIMESTAMPTZ));
    Expr::op(Op::Syntax { name: "to_char", text: text.into() }, vec![now])
}
