//! Goes through the pairs of a streamed frame's rows and the held rows that may match them.

use std::ops::Range;
use std::sync::Arc;

use super::table::Lookup;
use crate::error::Result;
use crate::exec::Frame;
use crate::exec::keys::Groups;
use crate::value::NO_ROW;

/// How many times more of each row's pairs a pass reaches than the last.
const GROWTH: usize = 8;

pub struct Pairs {
    pub own: Frame,
    theirs: Arc<Frame>,
    groups: Arc<Groups>,
    numbers: Vec<u32>,
    row: usize,
    /// How many of that row's pairs are done.
    done: usize,
    /// Which of each row's pairs this pass over the rows makes.
    pass: Range<usize>,
    /// Some row has pairs beyond them.
    more: bool,
}

/// Some pairs: each side's row numbers, and the rows side by side.
pub struct Paired {
    pub own: Vec<u32>,
    pub theirs: Vec<u32>,
    pub frame: Frame,
}

impl Pairs {
    /// With `in_passes`, every row has a few pairs before any has many, since one that matches may be enough.
    pub fn new(own: Frame, theirs: Arc<Frame>, lookup: Lookup, in_passes: bool) -> Result<Pairs> {
        let (groups, pass) = (lookup.groups.clone(), 0..if in_passes { GROWTH } else { usize::MAX });
        Ok(Pairs { own, theirs, groups, numbers: lookup.numbers()?, row: 0, done: 0, pass, more: false })
    }

    /// Makes no more pairs with the held rows that are marked. Returns the groups that are left.
    pub fn leave_out(&mut self, marked: &[bool]) -> Arc<Groups> {
        let done = self.numbers.get(self.row).map_or(&[][..], |number| &self.groups.of(number)[..self.done]);
        self.done = done.iter().filter(|row| !marked[**row as usize]).count();
        self.groups = Arc::new(self.groups.without(marked));
        self.groups.clone()
    }

    /// Before the first pair, takes the groups that an earlier frame left.
    pub fn resume(&mut self, groups: Arc<Groups>) {
        self.groups = groups;
    }

    /// At most `most` more pairs, but none of a streamed row that is marked in `settled`.
    pub fn next(&mut self, most: usize, settled: &[bool]) -> Option<Paired> {
        loop {
            let paired = self.next_in_pass(most, settled);
            if paired.is_some() || self.row < self.numbers.len() || !std::mem::take(&mut self.more) {
                return paired;
            }
            (self.row, self.pass) = (0, self.pass.end..self.pass.end.saturating_mul(GROWTH));
        }
    }

    fn next_in_pass(&mut self, most: usize, settled: &[bool]) -> Option<Paired> {
        let room = most.min(self.numbers.len() - self.row);
        let (mut own, mut theirs) = (Vec::with_capacity(room), Vec::with_capacity(room));
        // With a unique key, each number is its row.
        if self.groups.are_rows() && settled.is_empty() {
            let rows =
                (self.row as u32..).zip(&self.numbers[self.row..][..room]).filter(|(_, number)| **number != NO_ROW);
            rows.for_each(|(row, number)| {
                own.push(row);
                theirs.push(*number);
            });
            self.row += room;
        }
        while self.row < self.numbers.len() && theirs.len() < most {
            let all = if settled.get(self.row) == Some(&true) { &[] } else { self.groups.of(&self.numbers[self.row]) };
            let rows = all.get(self.pass.start + self.done..self.pass.end.min(all.len())).unwrap_or_default();
            self.more |= all.len() > self.pass.end;
            let count = rows.len().min(most - theirs.len());
            for row in &rows[..count] {
                own.push(self.row as u32);
                theirs.push(*row);
            }
            (self.row, self.done) = if count == rows.len() { (self.row + 1, 0) } else { (self.row, self.done + count) };
        }
        (!theirs.is_empty()).then(|| Paired {
            frame: self.own.take(&own).beside(self.theirs.take(&theirs)),
            own,
            theirs,
        })
    }

    /// Marks the rows of all pairs without making the pairs. `stable` groups never overlap, so each is marked once.
    pub fn mark(&mut self, streamed: &mut [bool], held: &mut [bool], stable: bool) {
        for (number, mark) in self.numbers.iter().zip(streamed) {
            let rows = self.groups.of(number);
            *mark |= !rows.is_empty();
            if rows.first().and_then(|row| held.get(*row as usize)).is_some_and(|marked| !(stable && *marked)) {
                rows.iter().for_each(|row| held[*row as usize] = true);
            }
        }
        self.row = self.numbers.len();
    }
}
