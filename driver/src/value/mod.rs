//! Keys, order, arrays and arithmetic over wire bytes. No I/O.

mod arithmetic;
mod array;
mod batch;
mod cast;
mod class;
mod decimal;
mod int;
mod key_table;
mod literal;
mod modifier;
mod numeric;
mod packing;
mod sum;
#[cfg(test)]
pub mod tests;
mod whole;

pub use arithmetic::{Arithmetic, arithmetic, arithmetic_type};
pub use array::{flatten_arrays, read_array, records, write_array};
pub use batch::{Batch, BatchBuilder, Column, ColumnBuilder, NO_ROW};
pub use cast::{can_cast, cast};
pub use class::{Class, int_key};
pub use int::{fixed, is_int, read_int, write_int};
pub use key_table::KeyTable;
pub use literal::{literal, number_type, parse_date, parse_uuid};
pub use modifier::Modifier;
pub use packing::Packing;
pub use sum::Sum;

pub const MICROSECONDS_A_DAY: i64 = 86_400_000_000;
