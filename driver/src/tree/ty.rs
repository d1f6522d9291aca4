//! An expression's type, collation and provenance.

use std::sync::Arc;

use super::Hosts;
use crate::catalog::{Collation, DataType};
use crate::types::Type;
use crate::value::Class;

#[derive(Clone, PartialEq)]
pub struct Ty {
    pub data: DataType,
    pub collate: Collate,
    /// The spaces whose data it is made from.
    pub origin: Hosts,
}

/// A collation and how it was derived, by PostgreSQL's rules.
#[derive(Clone)]
pub enum Collate {
    /// Not collatable, or a constant that takes its neighbours' collation.
    None,
    Implicit(Arc<Collation>),
    Explicit(Arc<Collation>),
    /// Two columns' declared collations met.
    Conflict,
    /// The differing defaults of two spaces met.
    Mixed,
}

impl Ty {
    pub fn builtin(ty: Type) -> Ty {
        Ty { data: DataType::builtin(ty), collate: Collate::None, origin: Hosts::NONE }
    }

    pub fn unknown() -> Ty {
        Ty::builtin(Type::UNKNOWN)
    }

    pub fn pg(&self) -> &Type {
        self.data.pg()
    }

    pub fn is(&self, ty: &Type) -> bool {
        self.data.is_builtin() && self.pg() == ty
    }

    pub fn is_int(&self) -> bool {
        self.is(&Type::INT2) || self.is(&Type::INT4) || self.is(&Type::INT8)
    }

    pub fn is_composite(&self) -> bool {
        self.is(&Type::RECORD) || matches!(self.pg().kind(), crate::types::Kind::Composite(_))
    }

    /// Whether it is a date or time, or a range or array of them.
    pub fn is_temporal(&self) -> bool {
        use crate::types::Kind::{Array, Domain, Multirange, Range};
        let mut ty = self.pg();
        while let Array(inner) | Domain(inner) | Multirange(inner) | Range(inner) = ty.kind() {
            ty = inner;
        }
        [Type::DATE, Type::TIME, Type::TIMETZ, Type::TIMESTAMP, Type::TIMESTAMPTZ].contains(ty)
    }

    /// The type of a column that holds such a value.
    pub fn stored(&self) -> Ty {
        match &self.collate {
            Collate::Explicit(it) => Ty { collate: Collate::Implicit(it.clone()), ..self.clone() },
            _ => self.clone(),
        }
    }

    /// PostgreSQL cannot read an anonymous record from a parameter.
    pub fn can_be_sent(&self) -> bool {
        let pseudo = self.is(&Type::RECORD) || self.is(&Type::RECORD_ARRAY) || self.is(&Type::UNKNOWN);
        !pseudo && self.has_binary_form()
    }

    pub fn has_binary_form(&self) -> bool {
        let textual = [Type::ACLITEM, Type::ACLITEM_ARRAY, Type::GTS_VECTOR, Type::GTS_VECTOR_ARRAY];
        if self.data.is_builtin() { !textual.contains(self.pg()) } else { self.data.send().is_some() }
    }

    pub fn may_hold_text(&self) -> bool {
        matches!(Class::of(self.pg()), None | Some(Class::Text | Class::PaddedText))
    }

    /// How the client tells equal values, if it can.
    pub fn equality(&self) -> Option<Class> {
        Class::of(self.pg()).filter(|_| self.collate.is_deterministic())
    }
}

impl Collate {
    pub fn is_explicit(&self) -> bool {
        matches!(self, Collate::Explicit(_))
    }

    pub fn collation(&self) -> Option<&Arc<Collation>> {
        match self {
            Collate::Implicit(it) | Collate::Explicit(it) => Some(it),
            _ => None,
        }
    }

    /// Whether equality is by bytes.
    pub fn is_deterministic(&self) -> bool {
        !matches!(self, Collate::Conflict) && self.collation().is_none_or(|it| it.deterministic)
    }

    pub fn combine(&self, other: &Collate) -> Collate {
        let strength = |collate: &Collate| match collate {
            Collate::None => 0,
            Collate::Implicit(it) if it.assumed => 1,
            Collate::Implicit(it) if it.is_default => 2,
            Collate::Mixed => 3,
            Collate::Implicit(_) => 4,
            Collate::Conflict => 5,
            Collate::Explicit(_) => 6,
        };
        let (stronger, weaker) = if strength(other) > strength(self) { (other, self) } else { (self, other) };
        match strength(weaker) {
            _ if strength(weaker) < strength(stronger) || self == other => stronger.clone(),
            1 | 2 => Collate::Mixed,
            _ => Collate::Conflict,
        }
    }

    pub fn of<'a>(all: impl IntoIterator<Item = &'a Collate>) -> Collate {
        all.into_iter().fold(Collate::None, |so_far, next| so_far.combine(next))
    }
}

impl PartialEq for Collate {
    fn eq(&self, other: &Self) -> bool {
        fn key(collate: &Collate) -> Option<(&String, Option<&String>)> {
            // Collations of two names conflict even when they behave alike.
            collate.collation().map(|it| (&it.identity, (!it.is_default).then_some(&it.sql)))
        }
        std::mem::discriminant(self) == std::mem::discriminant(other) && key(self) == key(other)
    }
}
