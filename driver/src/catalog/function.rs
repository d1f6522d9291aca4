//! What is known of a function from its name alone.

use std::collections::HashMap;

use super::listing::FunctionRow;
use super::{DataType, TypeCollation};

/// All the overloads of a name, taken together.
#[derive(Debug, Clone)]
pub struct Function {
    /// One is in `pg_catalog`.
    pub builtin: bool,
    /// One is elsewhere.
    pub own: bool,
    /// Some are elsewhere, and all of those belong to extensions.
    pub extension: bool,
    pub aggregate: bool,
    pub window: bool,
    pub set: bool,
    /// Any is volatile.
    pub volatile: bool,
    /// All are immutable.
    pub immutable: bool,
    /// All are strict, and none is variadic.
    pub strict: bool,
    /// The OUT parameters or the composite result's fields, if all agree. So `unnest` has none.
    pub columns: Vec<String>,
    /// The result's type, if all have one named composite type.
    pub row: Option<DataType>,
    /// Each collation that the type of a result or OUT parameter has, with the output's position.
    pub collations: Vec<(usize, TypeCollation)>,
}

impl Function {
    pub(super) fn new(
        row: &FunctionRow,
        builtin: bool,
        result: Option<&DataType>,
        collations: &HashMap<u32, TypeCollation>,
    ) -> Self {
        let mut types: Vec<u32> = output_positions(row).filter_map(|at| row.types.as_ref()?.get(at).copied()).collect();
        if types.is_empty() {
            types.push(row.result);
        }
        let collations = types.iter().enumerate().filter_map(|(at, ty)| Some((at, collations.get(ty)?.clone())));
        let columns = match result.map(DataType::fields) {
            None | Some([]) => outputs(row),
            Some(fields) => fields.iter().map(|(name, _)| name.clone()).collect(),
        };
        Self {
            builtin,
            own: !builtin,
            extension: !builtin && row.extension,
            aggregate: row.kind == 'a',
            window: row.kind == 'w',
            set: row.set,
            volatile: row.volatility == 'v',
            immutable: row.volatility == 'i',
            strict: row.strict,
            columns,
            row: result.filter(|ty| !ty.fields().is_empty()).cloned(),
            collations: collations.collect(),
        }
    }

    pub(super) fn merge(&mut self, other: &Function) {
        let local = [&*self, other].iter().any(|function| function.own && !function.extension);
        self.builtin |= other.builtin;
        self.own |= other.own;
        self.extension = self.own && !local;
        self.aggregate |= other.aggregate;
        self.window |= other.window;
        self.set |= other.set;
        self.volatile |= other.volatile;
        self.immutable &= other.immutable;
        self.strict &= other.strict;
        if self.columns != other.columns {
            self.columns.clear();
        }
        self.row.take_if(|row| other.row.as_ref() != Some(row));
        for collation in &other.collations {
            if !self.collations.contains(collation) {
                self.collations.push(collation.clone());
            }
        }
    }
}

fn output_positions(row: &FunctionRow) -> impl Iterator<Item = usize> {
    row.modes.iter().flatten().enumerate().filter(|(_, mode)| matches!(mode, 'o' | 'b' | 't')).map(|(at, _)| at)
}

fn outputs(row: &FunctionRow) -> Vec<String> {
    let name = |at: usize| row.names.as_ref()?.get(at).filter(|name| !name.is_empty()).cloned();
    match output_positions(row).map(name).collect::<Vec<_>>() {
        // A lone unnamed output is an ordinary result.
        names if names == [None] => Vec::new(),
        names => (1..).zip(names).map(|(n, name)| name.unwrap_or_else(|| format!("column{n}"))).collect(),
    }
}
