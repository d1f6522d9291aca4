//! The syntax tree that the later stages see.
//!
//! Identifiers are folded, unquoted and cut to 63 bytes. Operators are grouped as PostgreSQL groups
//! them, so any operand may be printed in parentheses. Positions count characters of the user's
//! text from 1.

use std::ops::Range;

use super::source::Origins;
use crate::error::Result;

/// One statement, read as far as it could be.
#[derive(Debug)]
pub struct Parsed {
    /// The statement as written, but with `$n` for `?`, and without EXPLAIN, BOM or final semicolon.
    pub text: String,
    pub explain: Option<Explain>,
    /// The highest `$n`.
    pub params: usize,
    /// Every name in `text` that may say which spaces it needs, in order, but with the targets of
    /// writes first. CTE names are left out.
    pub names: Vec<NameUse>,
    /// Every hint, wherever it stands. Blocks and tables refer to these by index.
    pub hints: Vec<Hint>,
    /// Whether it changes data or locks rows, at any depth.
    pub writes: bool,
    /// The byte of `text` that follows its opening WITH clause, if it has one.
    pub after_with: Option<usize>,
    /// An error here still lets one server run `text` whole.
    pub query: Result<Query>,
    pub(super) origins: Origins,
}

impl Parsed {
    /// The place in the user's text of a character of [`Parsed::text`], both counted from 1.
    pub fn original_position(&self, position: usize) -> usize {
        self.origins.of(position)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Explain {
    Plan,
    Analyze,
}

#[derive(Debug, Clone, PartialEq)]
pub struct NameUse {
    pub kind: NameKind,
    pub name: Name,
    /// Bytes of [`Parsed::text`] from the start of the first part to the start of the last.
    pub qualifier: Range<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    Table,
    /// The `space.table` of `space.table.column` or `space.table.*`.
    ColumnTable,
    Function,
    Type,
    Collation,
}

/// A dotted name.
#[derive(Debug, Clone)]
pub struct Name {
    pub qualifier: Vec<String>,
    pub last: String,
    pub position: usize,
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.qualifier == other.qualifier && self.last == other.last
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Hint {
    /// As written, for messages.
    pub text: String,
    /// In lower case.
    pub name: String,
    /// `None` if they could not be read.
    pub args: Option<Vec<HintArg>>,
    /// Why its place rules it out: in a second comment, say, or where no hint may stand.
    pub misplaced: Option<&'static str>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum HintArg {
    /// Without its quotes, in the letter case written.
    Word(String),
    /// `key=value`, the key in lower case.
    Pair(String, String),
    Group(Vec<HintArg>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub recursive: bool,
    pub with: Vec<Cte>,
    pub body: Body,
    pub order: Vec<(Expr, Direction)>,
    pub limit: Option<Expr>,
    pub offset: Option<Expr>,
    pub with_ties: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Cte {
    pub alias: Alias,
    pub materialized: Option<bool>,
    pub query: Query,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    Select(Box<Select>),
    Values(Vec<Vec<Expr>>),
    /// A parenthesised query with clauses of its own.
    Query(Box<Query>),
    /// Only ever a whole statement's body.
    Write(Box<Write>),
    /// Two arms, or more for a chain of like UNIONs, which groups to the left.
    Set {
        op: SetOp,
        all: bool,
        arms: Vec<Body>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOp {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Select {
    pub hints: Vec<usize>,
    /// Empty for plain DISTINCT, else the expressions of DISTINCT ON.
    pub distinct: Option<Vec<Expr>>,
    pub items: Vec<Item>,
    pub from: Vec<From>,
    pub filter: Option<Expr>,
    /// The grouping sets, with ROLLUP, CUBE and their products written out. A plain GROUP BY is
    /// one set; no GROUP BY is none.
    pub groups: Vec<Vec<Expr>>,
    /// GROUP BY DISTINCT.
    pub distinct_groups: bool,
    pub having: Option<Expr>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Item {
    pub expr: Expr,
    /// The alias, or else the name that PostgreSQL gives. `None` for a star, and where the name is
    /// that of a scalar subquery's star.
    pub name: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct From {
    pub source: Source,
    pub alias: Option<Alias>,
    pub hints: Vec<usize>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    /// A table or CTE. `sample` is the whole TABLESAMPLE clause, of constants only.
    Table {
        name: Name,
        only: bool,
        sample: Option<String>,
    },
    Query {
        query: Box<Query>,
        lateral: bool,
    },
    /// One call, or several in step (`ROWS FROM`, `unnest(a, b)`). `types` belong to the alias's
    /// columns, where it defines a record.
    Functions {
        calls: Vec<Expr>,
        /// What each call's column is named by default.
        labels: Vec<String>,
        ordinality: bool,
        types: Vec<TypeName>,
    },
    Join(Box<Join>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub left: From,
    pub right: From,
    pub on: On,
    /// Written in parentheses, or as the right side of another join.
    pub nested: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Debug, Clone, PartialEq)]
pub enum On {
    Cross,
    Condition(Expr),
    /// With the alias for its columns.
    Using(Vec<String>, Option<String>),
    Natural,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    /// A column, or a table's whole row.
    Name(Name),
    /// `*` or `t.*`; `last` is "*". It may also be an argument of a call or a row.
    Star(Name),
    /// `(value).*`.
    Fields(Box<Expr>),
    /// The operands are those on the left of ANY, a row's fields one by one. `NOT IN` and
    /// `NOT EXISTS` are wrapped in [`Op::Not`].
    Subquery(Sublink, Vec<Expr>, Box<Query>),
    Op(Op, Vec<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Sublink {
    Scalar,
    Exists,
    Array,
    /// With its operator; `IN` is `= ANY`.
    Any(String),
    All(String),
}

/// An operation on a list of operands.
#[derive(Debug, Clone, PartialEq)]
pub enum Op {
    /// `$n`, counted from 0.
    Param(usize),
    Literal(Literal),
    /// Any number of operands, flat.
    And,
    Or,
    Not,
    /// `IS NOT NULL` is not `NOT (… IS NULL)` for a row.
    IsNull {
        negated: bool,
    },
    /// An infix operator as SQL: `=`, `<>` (never `!=`), `+`, `||`, `OPERATOR(s.+)`. Also `LIKE`,
    /// `NOT LIKE`, `ILIKE`, `NOT ILIKE` (each without ESCAPE), `IS DISTINCT FROM` and
    /// `IS NOT DISTINCT FROM`. BETWEEN is written out as comparisons.
    Infix(String),
    Prefix(String),
    /// The first operand against the rest. `NOT IN` is wrapped in [`Op::Not`].
    InList,
    /// `a op ANY (array)` or `a op ALL (array)`.
    Quantified {
        operator: String,
        all: bool,
    },
    /// Conditions and results in turn, then the ELSE result, which is always there. With `simple`,
    /// the first operand is the value that the conditions are compared to.
    Case {
        simple: bool,
    },
    Coalesce,
    /// Typed literals, such as `date '2024-01-01'` and `interval '3' month`, are casts too.
    Cast(TypeName),
    Collate(Name),
    /// `ROW(…)` or `(a, b)`.
    Row,
    /// `ARRAY[…]`.
    Array,
    /// `(value).field`.
    Field(String),
    /// `GROUPING(…)`.
    Grouping,
    /// The transaction's start: `now()`, and what `CURRENT_DATE` and its kin are casts of.
    Now,
    Call(Box<Call>),
    /// Any other syntax. `text` has one piece more than there are operands, which go between the
    /// pieces. `name` says what it is: "extract", "nullif", "greatest", "is", "subscript", …
    Syntax {
        name: &'static str,
        text: Vec<String>,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Bool(bool),
    /// As written, with its minus sign if it has one.
    Number(String),
    /// The string's value, with quotes and escapes undone.
    String(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct TypeName {
    /// The name in `pg_type`: `int4` for `integer`, `bpchar` for `char(3)`.
    pub name: Name,
    /// SQL for the type, arrays and modifiers included, without its qualifier.
    pub sql: String,
    pub array: bool,
    /// Whether it has a length, precision or interval fields, written or implied (`char`).
    pub modified: bool,
}

/// A function call. Its operands are, in order: the arguments, the keys of `order`, the FILTER
/// condition, and the window's partition keys, order keys and frame offsets.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: Name,
    /// SQL before each argument: nothing, `name => ` or `VARIADIC `.
    pub args: Vec<String>,
    /// `count(*)`.
    pub star: bool,
    pub distinct: bool,
    pub order: Vec<Direction>,
    pub within_group: bool,
    pub filter: bool,
    /// Named windows are written out.
    pub over: Option<Window>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    pub partition: usize,
    pub order: Vec<Direction>,
    /// The frame clause in pieces around its offsets; empty if there is none.
    pub frame: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Direction {
    pub descending: bool,
    pub nulls_first: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Write {
    pub target: From,
    pub change: Change,
    pub returning: Vec<Item>,
}

/// A `Select` here has only hints, the tables other than the target, and a filter.
#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Insert(Insert),
    Update(Vec<(String, Expr)>, Select),
    Delete(Select),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Insert {
    pub columns: Vec<String>,
    pub overriding: Option<&'static str>,
    /// DEFAULT VALUES is one row without values.
    pub rows: Query,
    pub conflict: Option<Conflict>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Conflict {
    /// The SQL between ON CONFLICT and DO.
    pub index: String,
    pub arbiters: Arbiters,
    /// Empty for DO NOTHING.
    pub set: Vec<(String, Expr)>,
    pub filter: Option<Expr>,
}

/// The indexes that ON CONFLICT consults.
#[derive(Debug, Clone, PartialEq)]
pub enum Arbiters {
    All,
    Constraint(String),
    /// Those on these columns, and on any expressions that were listed beside them.
    Columns(Vec<String>),
}
