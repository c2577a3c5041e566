//! An aggregate over a frame that moves, at a cost per row that does not depend on its width.
//!
//! The frame is split at a row. The part after the split is one accumulator, which grows as the
//! frame's end moves on. The part before it is one of the stored states of all rows from some start
//! up to the split. When the frame's start passes the split, the split moves to the frame's end.
//! So each row is added twice, and none is ever subtracted, which would lose digits.

use std::ops::Range;

use rules::scalar::{Accumulator, AggregateCall, EvalError, Value};

use super::Row;
use super::frames::Parts;

/// Up to this many rows, a frame is computed anew, which is as quick.
const NARROW: usize = 8;

type Reader<T> = fn(&dyn Accumulator) -> Result<T, EvalError>;

/// Each part of a frame with an exclusion moves on by itself.
pub(super) struct SlidingParts<'a>([Sliding<'a>; 3]);

impl<'a> SlidingParts<'a> {
    pub fn new(call: &'a AggregateCall, args: &'a [Option<Row>]) -> Result<Self, EvalError> {
        let part = || Sliding::new(call, args);
        Ok(Self([part()?, part()?, part()?]))
    }

    /// The aggregate of any frame. It is quick if the frame is a little after the previous one.
    pub fn value(&mut self, parts: Parts) -> Result<Value, EvalError> {
        let [first, ..] = &mut self.0;
        if parts[1..].iter().all(Range::is_empty) {
            return first.value(parts[0].clone());
        }
        let (call, args) = (first.call, first.args);
        if first.can_merge
            && let Ok(value) = self.merged(&parts)
        {
            return Ok(value);
        }
        let mut whole = call.accumulator()?;
        let mut rows = parts.into_iter().flat_map(|part| &args[part]).flatten();
        rows.try_for_each(|args| whole.add(args))?;
        whole.finish()
    }

    fn merged(&mut self, parts: &Parts) -> Result<Value, EvalError> {
        let mut whole = self.0[0].call.accumulator()?;
        for (sliding, part) in self
            .0
            .iter_mut()
            .zip(parts)
            .filter(|(_, part)| !part.is_empty())
        {
            whole.merge(&sliding.read(part.clone(), state)?)?;
        }
        whole.finish()
    }
}

struct Sliding<'a> {
    call: &'a AggregateCall,
    /// The arguments of each row of the partition that passes the call's filter.
    args: &'a [Option<Row>],
    can_merge: bool,
    /// At `n`, the state of the `n + 1` rows before the split.
    before: Vec<Vec<Value>>,
    after: Box<dyn Accumulator>,
    /// The rows in `after`. They start at the split.
    added: Range<usize>,
}

impl<'a> Sliding<'a> {
    fn new(call: &'a AggregateCall, args: &'a [Option<Row>]) -> Result<Self, EvalError> {
        let after = call.accumulator()?;
        Ok(Self {
            call,
            args,
            can_merge: after.state().is_some(),
            before: Vec::new(),
            after,
            added: 0..0,
        })
    }

    fn value(&mut self, frame: Range<usize>) -> Result<Value, EvalError> {
        self.read(frame, |whole| whole.finish())
    }

    fn read<T>(&mut self, frame: Range<usize>, reader: Reader<T>) -> Result<T, EvalError> {
        self.merged(frame.clone(), reader).or_else(|_| {
            // The sum of a part may overflow where that of the frame, taken in order, does not.
            self.split_at(frame.start)?;
            self.merged(frame, reader)
        })
    }

    fn merged<T>(&mut self, frame: Range<usize>, reader: Reader<T>) -> Result<T, EvalError> {
        let starts = self.added.start - self.before.len()..=self.added.start;
        if !starts.contains(&frame.start) || frame.end < self.added.end {
            match self.can_merge && frame.len() > NARROW {
                true => self.store_states(frame.clone())?,
                false => self.split_at(frame.start)?,
            }
        }
        for args in self.args[self.added.end..frame.end].iter().flatten() {
            self.after.add(args)?;
        }
        self.added.end = frame.end;
        let Some(first_part) = (self.added.start - frame.start).checked_sub(1) else {
            return reader(&*self.after);
        };
        let mut whole = self.call.accumulator()?;
        whole.merge(&self.before[first_part])?;
        whole.merge(&state(&*self.after)?)?;
        reader(&*whole)
    }

    fn split_at(&mut self, row: usize) -> Result<(), EvalError> {
        self.before.clear();
        (self.after, self.added) = (self.call.accumulator()?, row..row);
        Ok(())
    }

    fn store_states(&mut self, frame: Range<usize>) -> Result<(), EvalError> {
        self.split_at(frame.end)?;
        for args in self.args[frame].iter().rev() {
            let mut part = self.call.accumulator()?;
            args.iter().try_for_each(|args| part.add(args))?;
            self.before.last().map_or(Ok(()), |rest| part.merge(rest))?;
            self.before.push(state(&*part)?);
        }
        Ok(())
    }
}

fn state(accumulator: &dyn Accumulator) -> Result<Vec<Value>, EvalError> {
    accumulator
        .state()
        .ok_or_else(|| EvalError::other("the aggregate has no state to merge"))
}
