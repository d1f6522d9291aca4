//! Conditions that follow from others, and let a table be filtered where it lies.

use crate::sql::ast::Op;
use crate::tree::{ColId, Expr, JoinKind, Kind, Node, Rel, Tree};
use crate::value::Class;

/// Takes out of each OR what all its arms have, and adds what it implies for each input alone.
///
/// `(a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)` implies `a.x = 1 OR a.x = 3`.
pub fn split_disjunctions(conditions: Vec<Expr>, inputs: &[Vec<ColId>]) -> Vec<Expr> {
    let mut all = Vec::new();
    for condition in conditions {
        if !condition.is(&Op::Or) || !condition.can_be_copied() || inputs.iter().any(|own| condition.reads_only(own)) {
            all.push(condition);
            continue;
        }
        let mut arms: Vec<Vec<Expr>> = condition.args.into_iter().map(Expr::conjuncts).collect();
        let common = |part: &&Expr| !part.can_fail() && arms.iter().all(|arm| arm.contains(part));
        let common: Vec<Expr> = arms[0].iter().filter(common).cloned().collect();
        arms.iter_mut().for_each(|arm| arm.retain(|part| !common.contains(part)));
        all.extend(common);
        if arms.iter().any(Vec::is_empty) {
            continue;
        }
        for own in inputs {
            let implied = arms.iter().map(|arm| {
                let alone = |part: &&Expr| part.reads_only(own) && part.reads_any(own) && !part.can_fail();
                Some(arm.iter().filter(alone).cloned().collect::<Vec<_>>())
                    .filter(|parts| !parts.is_empty())
                    .map(Expr::all)
            });
            all.extend(implied.collect::<Option<Vec<Expr>>>().map(Expr::any));
        }
        all.push(Expr::any(arms.into_iter().map(Expr::all).collect()));
    }
    all
}

/// Sets of columns that `conditions` make identical. Equality across types is not transitive (char
/// with varchar, varchar with text), so only like types are joined.
pub fn equal_columns(conditions: &[Expr], tree: &Tree) -> Vec<Vec<ColId>> {
    let mut classes: Vec<Vec<ColId>> = Vec::new();
    for (left, right) in conditions.iter().filter_map(Expr::as_equality) {
        let (Some(a), Some(b)) = (left.as_column(), right.as_column()) else { continue };
        let text = |expr: &Expr| expr.ty.equality() == Some(Class::Text);
        let alike =
            left.ty.data == right.ty.data || (left.ty.is_int() && right.ty.is_int()) || (text(left) && text(right));
        let collated_alike = left.ty.collate == right.ty.collate && !left.ty.collate.is_explicit();
        if alike && collated_alike && tree.equal_means_same(a) && tree.equal_means_same(b) {
            let mut class: Vec<ColId> =
                classes.extract_if(.., |it| it.contains(&a) || it.contains(&b)).flatten().collect();
            class.extend([a, b]);
            class.sort_unstable();
            class.dedup();
            classes.push(class);
        }
    }
    classes
}

/// The operand that a condition compares with constants, if it is a column.
pub fn constrained(condition: &Expr) -> Option<usize> {
    let listed = matches!(&condition.kind, Kind::Op(Op::InList | Op::Quantified { .. })) && !condition.can_fail();
    let at = condition.args.iter().position(|arg| arg.as_column().is_some())?;
    let constants = condition.args.iter().enumerate().all(|(other, arg)| other == at || arg.is_constant());
    (constants && (condition.is_comparison() || (listed && at == 0))).then_some(at)
}

/// For each of the `known` conditions on a column, the same on the columns that `equalities` tie to it.
pub fn carry_constants(known: &[Expr], equalities: &[Expr], tree: &Tree) -> Vec<Expr> {
    let classes = equal_columns(equalities, tree);
    let mut carried = Vec::new();
    for (fact, at) in known.iter().filter_map(|fact| Some((fact, constrained(fact)?))) {
        let source = &fact.args[at];
        let class = classes.iter().find(|class| source.as_column().is_some_and(|id| class.contains(&id)));
        for id in class.into_iter().flatten().filter(|id| source.as_column() != Some(**id)) {
            let mut copy = fact.clone();
            copy.args[at] = tree.column(*id);
            let reread = tree[*id].ty.data != source.ty.data && !fact.args.iter().all(|it| means_the_same(it, source));
            // A space in another encoding might be unable to read the constant.
            let home = tree[*id].ty.origin;
            let readable = !source.ty.may_hold_text() || home.within(tree.spaces.having(|catalog| catalog.utf8));
            if !reread
                && readable
                && home.within(copy.all_hosts())
                && !known.contains(&copy)
                && !carried.contains(&copy)
            {
                carried.push(copy);
            }
        }
    }
    carried
}

/// Whether a constant compares alike with `column` and with an equal one of another type. A smallint cannot read
/// '40000', and a `char` ignores the trailing blanks of a varchar but not those of a text.
fn means_the_same(constant: &Expr, column: &Expr) -> bool {
    let class = Class::of(constant.ty.data.element().unwrap_or(&constant.ty.data).pg());
    let alike = class == Class::of(column.ty.pg()) || (column.ty.is_int() && class == Some(Class::Numeric));
    alike && !constant.is_bare_literal()
}

/// Conditions of a column on constants, which all of a relation's rows meet.
pub fn facts(rel: &Rel) -> Vec<Expr> {
    let (own, holding): (&[Expr], usize) = match &rel.node {
        Node::Inner(conditions) => (conditions, rel.inputs.len()),
        Node::Join(join) if join.kind == JoinKind::Inner => (&[], 2),
        Node::Join(join) if !join.kind.pads(0) => (&[], 1),
        // It has a row even when its input has none.
        Node::Aggregate { keys, .. } if keys.is_empty() => (&[], 0),
        Node::Mark(_)
        | Node::Map(_)
        | Node::Order(_)
        | Node::Window(_)
        | Node::Aggregate { .. }
        | Node::Apply { .. } => (&[], 1),
        _ => (&[], 0),
    };
    let own = own.iter().filter(|condition| constrained(condition).is_some()).cloned();
    own.chain(rel.inputs[..holding].iter().flat_map(facts)).collect()
}
