//! What a server does with a table's new rows, besides storing them.

use std::collections::HashMap;

use super::listing::Listing;

/// For a table and its descendants together.
#[derive(Debug, Default, Clone)]
pub struct OnWrite {
    /// A trigger may change a row before it is stored.
    pub before_trigger: bool,
    pub arbiters: Vec<Arbiter>,
}

/// A unique index or exclusion constraint, which ON CONFLICT may consult.
#[derive(Debug, Clone)]
pub struct Arbiter {
    pub name: String,
    /// The columns on which two rows must be equal to conflict.
    pub columns: Vec<String>,
}

pub(super) fn by_table(listing: &Listing) -> HashMap<u32, OnWrite> {
    let parents: HashMap<u32, u32> = listing.sizes.iter().filter_map(|it| Some((it.relation, it.parent?))).collect();
    let lineage = |table| std::iter::successors(Some(table), |it| parents.get(it).copied()).take(parents.len() + 1);
    let (columns, mut all) = (listing.definitions.columns_by_relation(), HashMap::<u32, OnWrite>::new());
    for table in listing.definitions.before_triggers.iter().flat_map(|table| lineage(*table)) {
        all.entry(table).or_default().before_trigger = true;
    }
    for row in &listing.definitions.arbiters {
        let is_equality = |at: usize| row.operators.get(at).is_none_or(|it| it == "=" || it.ends_with(".="));
        let name = |(at, number): (usize, &i16)| {
            let column = columns.get(&row.relation)?.iter().find(|column| column.number == *number)?;
            is_equality(at).then(|| column.name.clone())
        };
        let arbiter =
            Arbiter { name: row.name.clone(), columns: row.columns.iter().enumerate().filter_map(name).collect() };
        lineage(row.relation).for_each(|table| all.entry(table).or_default().arbiters.push(arbiter.clone()));
    }
    all
}
