//! Fetching the rows of a table that have a key.

use planner_runtime::Node;
use rules::algebra::Join;
use rules::lookup::LookupScan;
use rules::physical::JoinKey;
use rules::scalar::{CompareOp, Conjuncts, Expr, Value};
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxHashMap;

use super::memory::Held;
use super::{Execution, Layout, Row, Stream, eval_all, scan};
use crate::error::{Error, Result};
use crate::source::ScanRequest;

/// The right input of a lookup join.
pub(super) struct Lookup<'a> {
    execution: Execution<'a>,
    scan: Node<'a, LookupScan>,
    pub layout: Layout,
    request: ScanRequest,
    /// For each column of the key, its place in `layout` and its value, bound to the left rows.
    places: Vec<usize>,
    values: Vec<Expr>,
    /// Made at the first probe that the source cannot answer.
    index: Option<FxHashMap<Row, Vec<Row>>>,
    held: Held,
}

impl<'a> Lookup<'a> {
    pub fn new(execution: &Execution<'a>, join: Node<'a, Join>, left: &Layout) -> Result<Self> {
        let malformed = || Error::Unsupported("LookupJoin, without a value for each key column");
        let scan = execution.cx.get::<LookupScan>(join.input(1));
        let scan = scan.ok_or_else(malformed)?;
        let layout: Layout = scan.columns.iter().map(|column| column.id).collect();
        let sides = [left, &layout].map(|side| side.ids().iter().copied().collect::<ColumnSet>());
        let value_of = |&column: &ColumnId| {
            let conditions = join.on.iter();
            let mut keys = conditions.filter_map(|own| JoinKey::of(own, &sides[0], &sides[1]));
            let key = keys.find(|key| {
                let is_plain = !key.nulls_match && key.left.as_column().is_some();
                is_plain && key.right.as_column() == Some(column)
            });
            let literal = || {
                join.on.iter().find_map(|own| match own.as_comparison()? {
                    (CompareOp::Eq, a, b) => [(a, b), (b, a)].into_iter().find_map(|(a, b)| {
                        (a.as_column() == Some(column) && b.as_literal().is_some()).then_some(b)
                    }),
                    _ => None,
                })
            };
            let value = key.map(|key| key.left).or_else(literal);
            execution.bind(value.ok_or_else(malformed)?, left)
        };
        let places = scan.key.iter().map(|&column| layout.position(column));
        let positions = scan.columns.iter().map(|column| column.position);
        let mut request = ScanRequest::new(&scan.table, positions);
        request.index = scan.index.as_ref().map(|index| index.name.clone());
        Ok(Self {
            execution: execution.clone(),
            places: places.collect::<Option<_>>().ok_or_else(malformed)?,
            values: scan.key.iter().map(value_of).collect::<Result<_>>()?,
            scan,
            layout,
            request,
            index: None,
            held: execution.held(),
        })
    }

    /// The rows that agree with `left` on the key, and perhaps others.
    pub fn fetch(&mut self, left: &[Value]) -> Result<Vec<Row>> {
        let key = eval_all(&self.values, left)?;
        let rows = match key.iter().any(Value::is_null) {
            true => Vec::new(),
            false => self.rows_with(key)?,
        };
        let rows = Stream::new(self.layout.clone(), rows.into_iter().map(Ok));
        self.execution.counted(self.scan.plan(), rows).collect()
    }

    fn rows_with(&mut self, key: Row) -> Result<Vec<Row>> {
        if self.index.is_none() {
            let positions = self.places.iter().map(|&at| self.request.columns[at]);
            let wanted: Vec<_> = positions.zip(key.iter().cloned()).collect();
            match self
                .execution
                .source(&self.scan.table)?
                .look_up(&self.request, &wanted)?
            {
                Some(rows) => return self.execution.held().collect(rows),
                None => self.index = Some(self.indexed()?),
            }
        }
        let found = self.index.as_ref().and_then(|index| index.get(&key));
        Ok(found.cloned().unwrap_or_default())
    }

    fn indexed(&mut self) -> Result<FxHashMap<Row, Vec<Row>>> {
        let mut index = FxHashMap::<Row, Vec<Row>>::default();
        for row in scan::read(&self.execution, &self.scan, &Conjuncts::empty(), None)? {
            let row = row?;
            self.execution.check_cancellation()?;
            self.held.add(&row)?;
            let key = self.places.iter().map(|&at| row[at].clone()).collect();
            index.entry(key).or_default().push(row);
        }
        Ok(index)
    }
}
