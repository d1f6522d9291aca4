//! What an operator can see as it runs: the rows in slots, and the results that are computed once.

use std::sync::Arc;

use futures::FutureExt;

use super::frame::{Frame, Held};
use super::learn::Basis;
use super::once::Once;
use super::spill::{Hoard, Stock};
use super::{Run, open, streams};
use crate::error::{Error, Result};
use crate::plan::Operator;
use crate::tree::{SlotId, Tree};

#[derive(Clone)]
pub struct Env<'a> {
    pub run: &'a Run,
    pub basis: Basis,
    slots: Option<Arc<Slot>>,
    kept: Arc<Kept<'a>>,
}

struct Slot {
    id: SlotId,
    rows: f64,
    /// `None` if the rows are only supposed, for an estimate.
    frame: Option<Frame>,
    next: Option<Arc<Slot>>,
}

#[derive(Default)]
struct Kept<'a> {
    ctes: Once<'a, Stock>,
    subplans: Once<'a, Held>,
}

impl<'a> Env<'a> {
    pub fn new(run: &'a Run) -> Self {
        Env { run, basis: Basis::ThisRun, slots: None, kept: Arc::default() }
    }

    pub fn on(&self, basis: Basis) -> Self {
        Env { basis, ..self.clone() }
    }

    pub fn tree(&self) -> &'a Tree {
        &self.run.plan.tree
    }

    pub fn with(&self, id: SlotId, frame: Frame) -> Self {
        self.with_slot(Slot { id, rows: frame.rows() as f64, frame: Some(frame), next: self.slots.clone() })
    }

    pub fn supposing(&self, id: SlotId, rows: f64) -> Self {
        self.with_slot(Slot { id, rows, frame: None, next: self.slots.clone() })
    }

    fn with_slot(&self, slot: Slot) -> Self {
        Env { run: self.run, basis: self.basis, slots: Some(Arc::new(slot)), kept: self.kept.clone() }
    }

    fn slot(&self, id: SlotId) -> Option<&Slot> {
        std::iter::successors(self.slots.as_deref(), |slot| slot.next.as_deref()).find(|slot| slot.id == id)
    }

    /// How many rows the slot has, if it is filled.
    pub fn count(&self, id: SlotId) -> Option<f64> {
        self.slot(id).map(|slot| slot.rows)
    }

    pub fn rows(&self, id: SlotId) -> Result<&Frame> {
        self.slot(id).and_then(|slot| slot.frame.as_ref()).ok_or_else(|| Error::internal("a slot is not filled"))
    }

    pub async fn collect(&self, op: &'a Operator) -> Result<Held> {
        streams::collect(open(op, self), &op.columns, self.run).await
    }

    pub async fn cte(&self, index: usize) -> Result<Arc<Stock>> {
        let op = self.run.plan.ctes[index].as_ref().ok_or_else(|| Error::internal("a CTE has no body"))?;
        let env = Env { slots: None, ..self.clone() };
        let compute = async move {
            let mut hoard = Hoard::new(&op.columns, &env.run.budget);
            hoard.fill(&mut open(op, &env), usize::MAX, &env.run.budget).await?;
            Ok(hoard.finish())
        };
        self.kept.ctes.get(index, || compute.boxed()).await
    }

    /// The rows of an operator that reads no slot. It runs for the first caller only.
    pub async fn once(&self, op: &'a Operator) -> Result<Arc<Held>> {
        let env = Env { slots: None, ..self.clone() };
        self.kept.subplans.get(op.key(), || async move { env.collect(op).await }.boxed()).await
    }
}
