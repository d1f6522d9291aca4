//! The words in a date or time literal that stand for the present.

use super::{Expr, Kind};
use crate::sql::ast::{Literal, Op};

#[derive(Clone, Copy)]
pub enum Moment {
    Now,
    /// Midnight, so many days after today's.
    Day(i8),
}

impl Moment {
    fn named(word: &str) -> Option<Moment> {
        let all =
            [("now", Self::Now), ("yesterday", Self::Day(-1)), ("today", Self::Day(0)), ("tomorrow", Self::Day(1))];
        all.into_iter().find(|(name, _)| word.eq_ignore_ascii_case(name)).map(|(_, moment)| moment)
    }

    /// The first in `text`, with what comes before and after it.
    pub fn find(text: &str) -> Option<(&str, Moment, &str)> {
        let mut start = 0;
        for piece in text.split_inclusive(|c: char| !c.is_ascii_alphabetic()) {
            let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
            if let Some(moment) = Moment::named(word) {
                return Some((&text[..start], moment, &text[start + word.len()..]));
            }
            start += piece.len();
        }
        None
    }
}

impl Expr {
    /// The text of a quoted literal that names a [`Moment`], if it is read as a date or time.
    pub fn as_moment(&self) -> Option<&str> {
        match &self.kind {
            Kind::Op(Op::Literal(Literal::String(text))) => Moment::find(text).map(|_| text.as_str()),
            _ => None,
        }
    }
}
