//! A piece of a query that one space answers, and its SQL.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::{Eval, Reach, Test, print};
use crate::catalog::Table;
use crate::error::Result;
use crate::tree::{ColId, Def, Expr, Rel, SlotId, Step, Tree, Ty, Write};
use crate::types::Type;
use crate::value::{Column, Modifier, Packing};

/// Most texts kept for one fragment.
const MOST_TEXTS: usize = 64;

/// A packed column takes two of the 1,664 that a result may have.
const MOST_PACKED: usize = 831;

/// Fewer rows than this are not worth reading in parts.
pub const LARGE_READ: f64 = 20_000.0;

/// PostgreSQL's cost of testing a row, where reading a page costs 1.
pub const SCANNED_ROW: f64 = 0.0125;

pub struct Fragment {
    /// Its place in [`super::Plan::fragments`].
    pub id: usize,
    pub space: usize,
    pub(super) source: Source,
    pub outputs: Vec<ColId>,
    /// The types in which the outputs arrive.
    pub wire_types: Arc<[Type]>,
    /// `None` if any one of the space's servers has all that it reads.
    pub shards: Option<Shards>,
    /// The filters that a join may ask for.
    pub filters: Vec<Filter>,
    /// The slots whose rows it is always sent.
    pub slots: Vec<SlotId>,
    /// Those of them that hold a kept CTE's rows.
    pub broadcasts: Vec<(SlotId, usize)>,
    /// The rows in each of its frames, if a hint says.
    pub batch: Option<usize>,
    /// How many read it, if a hint says.
    pub connections: Option<usize>,
    pub step: Option<Arc<Step>>,
    pub tables: bool,
    /// It calls nothing that could change data or settings.
    pub plain: bool,
    pub writes: bool,
    /// The output that has a write's routing keys as they were stored, where those must be checked.
    pub stored_key: Option<ColId>,
    /// A page's driver, whose limit keeps the last row's ties if this is true.
    pub paged: Option<bool>,
    /// The one large table that it reads, if it is the sum of its answers over ranges of that table's pages.
    pub divisible: Option<Arc<Table>>,
    /// It gives groups, perhaps in pieces.
    pub grouped: bool,
    /// The server's estimate, asked for on the first run that needs it.
    pub guess: OnceLock<Guess>,
    pub history: crate::history::Link,
    pub(super) texts: Mutex<HashMap<Variant, Arc<Sql>>>,
}

/// A text's filters, limit and form.
type Variant = (u64, Option<usize>, Form);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    Whole,
    /// For the server's planner, which needs none of the values that other reads compute.
    Estimated,
    /// Over some ranges of its table's pages.
    Ranges,
    /// As `Ranges`, with a row for each range that holds each column's values in their [`Packing`].
    Packed,
}

pub(super) enum Source {
    Tree(Box<Rel>),
    Written(Arc<Sql>),
    Write(Box<Writing>),
}

pub(super) struct Writing {
    pub write: Write,
    pub defs: Vec<Def>,
    /// The rows that an INSERT selects from, or that the target is joined to.
    pub from: Rel,
    pub conditions: Vec<Expr>,
}

pub struct Shards {
    pub routes: Vec<Route>,
    /// It must run on exactly one shard, that of its first route.
    pub pinned: bool,
    /// A route needs a value that another read computes.
    pub late: bool,
    /// A hint allows no others.
    pub only: Option<Vec<usize>>,
    /// What a write's routing keys undergo as they are stored.
    pub modifier: Option<Modifier>,
}

impl Shards {
    /// The keys by which rows are to be routed.
    pub fn as_stored(&self, keys: Column) -> Result<Column> {
        match self.modifier {
            Some(modifier) => modifier.apply(&keys),
            None => Ok(keys),
        }
    }
}

/// A condition on the routing key that every row meets.
pub struct Route {
    pub key: Type,
    pub test: Test<(Eval, Type)>,
}

pub struct Filter {
    pub slot: SlotId,
    pub(super) predicate: Expr,
    /// The slot's columns, with the types in which this fragment takes them.
    pub keys: Vec<(ColId, Ty)>,
    /// Which of `keys` is matched with the routing key.
    pub routed: Option<usize>,
    /// The space's encoding may lack characters of other keys.
    pub ascii_only: bool,
    pub reach: Reach,
    pub label: String,
}

#[derive(Clone, Copy)]
pub struct Guess {
    pub rows: f64,
    pub startup: f64,
    pub cost: f64,
}

pub struct Sql {
    pub text: Arc<str>,
    /// Each parameter's source, and its type unless the text gives it.
    pub inputs: Vec<(Input, Option<Type>)>,
    /// It may stay prepared. A server reads `'now'` and its kin when it parses them.
    pub lasting: bool,
}

impl Sql {
    pub fn new(text: String, inputs: Vec<(Input, Option<Type>)>) -> Sql {
        let moments = ["now", "today", "tomorrow", "yesterday"];
        let mut words = text.split(['\'', '$']).skip(1).filter_map(|quoted| quoted.split_whitespace().next());
        let lasting = !words.any(|word| moments.iter().any(|moment| word.eq_ignore_ascii_case(moment)));
        Sql { text: text.into(), inputs, lasting }
    }
}

#[derive(Clone, PartialEq)]
pub enum Input {
    Param(usize),
    Once(usize),
    /// Where each range of pages starts or ends.
    Pages {
        end: bool,
    },
    /// A slot's column as an array of that element type.
    Column {
        slot: SlotId,
        column: ColId,
        part: Part,
        element: u32,
    },
}

/// A column of arrays travels in four parts; see [`crate::value::flatten_arrays`].
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Values,
    Rows,
    Marks,
    Present,
    Elements,
}

impl Fragment {
    pub(super) fn new(id: usize, space: usize, source: Source, outputs: Vec<ColId>, wire_types: Arc<[Type]>) -> Self {
        Fragment {
            id,
            space,
            source,
            outputs,
            wire_types,
            shards: None,
            filters: Vec::new(),
            slots: Vec::new(),
            broadcasts: Vec::new(),
            batch: None,
            connections: None,
            step: None,
            tables: true,
            plain: false,
            writes: false,
            stored_key: None,
            paged: None,
            divisible: None,
            grouped: false,
            guess: OnceLock::new(),
            history: Default::default(),
            texts: Mutex::default(),
        }
    }

    /// Its text with the `filters` whose bits are set, and with at most `most` rows.
    pub fn sql(&self, tree: &Tree, filters: u64, most: Option<usize>) -> Result<Arc<Sql>> {
        self.sql_as(tree, filters, most, Form::Whole)
    }

    pub fn sql_as(&self, tree: &Tree, filters: u64, most: Option<usize>, form: Form) -> Result<Arc<Sql>> {
        if let Source::Written(sql) = &self.source {
            return Ok(sql.clone());
        }
        let mut texts = crate::lock(&self.texts);
        if let Some(sql) = texts.get(&(filters, most, form)) {
            return Ok(sql.clone());
        }
        let chosen = self.filters.iter().enumerate().filter(|(at, _)| filters >> at & 1 == 1);
        let chosen: Vec<&Filter> = chosen.map(|(_, filter)| filter).collect();
        let sql = crate::deep(|| match &self.source {
            Source::Tree(rel) => print::statement(tree, self, rel, &chosen, most, form).map(Arc::new),
            Source::Write(writing) => print::write(tree, self, writing).map(Arc::new),
            Source::Written(sql) => Ok(sql.clone()),
        })?;
        if texts.len() == MOST_TEXTS {
            texts.clear();
        }
        texts.insert((filters, most, form), sql.clone());
        Ok(sql)
    }

    /// A `bytea` holds at most 1 GB, which a range of pages cannot fill unless values are computed or lie `elsewhere`.
    pub fn form_of_parts(&self, tree: &Tree, elsewhere: bool) -> Form {
        let fits = |(id, packing): (&ColId, &Packing)| {
            !packing.is_unbounded() || tree[*id].ty.data.is_enum() || (!elsewhere && tree[*id].base.is_some())
        };
        let packings = self.packings(tree).filter(|all| !self.grouped && (1..=MOST_PACKED).contains(&all.len()));
        if packings.is_some_and(|all| self.outputs.iter().zip(&*all).all(fits)) { Form::Packed } else { Form::Ranges }
    }

    /// Each output's, if all have one.
    pub fn packings(&self, tree: &Tree) -> Option<Arc<[Packing]>> {
        let packing = |(id, wire): (&ColId, &Type)| {
            let not_null = tree[*id].table_column().is_some_and(|column| column.not_null);
            // From shards, any user-defined type comes as `bytea`, of a length that is not known.
            Packing::of(tree[*id].ty.pg(), not_null).and(Packing::of(wire, not_null))
        };
        self.outputs.iter().zip(&*self.wire_types).map(packing).collect()
    }

    /// The tables that it scans.
    pub fn scans(&self) -> Vec<&crate::tree::Scan> {
        let (rel, mut scans) = match &self.source {
            Source::Tree(rel) => (&**rel, Vec::new()),
            Source::Write(writing) => (&writing.from, vec![&writing.write.target]),
            Source::Written(_) => return Vec::new(),
        };
        rel.walk(&mut |rel| {
            if let crate::tree::Node::Scan(scan) = &rel.node {
                scans.push(scan);
            }
        });
        scans
    }
}
