//! A join that fetches the partners of a batch of rows by their keys. It holds one batch, and the
//! server's rows stream past it.

use std::collections::{BTreeSet, HashMap};
use std::iter::repeat_n;

use planner_runtime::{Cx, Node, Plan};
use ruleplan_engine::{Error, Execution, Layout, Row, Stream};
use rules::ColumnId;
use rules::algebra::{JoinKind, OutputColumns};
use rules::physical::JoinKey;
use rules::scalar::{Conjuncts, DataType, Expr, ExprKind, Value};

use crate::convention::PostgresLookupJoin;
use crate::exact::is_there;
use crate::server::Server;
use crate::{Result, statement};

/// The most left rows whose keys go into one statement.
pub(crate) const BATCH_ROWS: usize = 1000;

/// The left and right sides of the equalities by which the server can search.
pub(crate) fn keys(cx: &Cx, server: &Server, on: &Conjuncts, sides: [Plan; 2]) -> Vec<[Expr; 2]> {
    let [left, right] = sides.map(|side| cx.ask(side, OutputColumns));
    let safe = on.iter().filter(|own| !own.is_volatile());
    let keys = safe
        .filter_map(|own| JoinKey::of(own, &left, &right))
        .filter(|key| {
            !key.nulls_match
            && !key.right.may_fail()
            // Alone, it has no other condition to hide its error.
            && (!key.left.may_fail() || on.len() == 1)
            && server.compares(key.right.data_type())
            && server.is_exact(key.right, &right)
        });
    keys.map(|key| [key.left.clone(), key.right.clone()])
        .collect()
}

pub(crate) fn run<'a>(
    execution: &Execution<'a>,
    node: Node<'a, PostgresLookupJoin>,
) -> Result<Stream<'a>> {
    let (cx, left) = (execution.cx(), execution.open(node.input(0))?);
    let right: Layout = cx.ask(node.input(1), OutputColumns).iter().collect();
    let both: Layout = left
        .layout()
        .ids()
        .iter()
        .chain(right.ids())
        .copied()
        .collect();
    let keys = keys(cx, &node.server, &node.on, [node.input(0), node.input(1)]);
    let bind = |side: usize, layout| {
        keys.iter()
            .map(|key| execution.bind(&key[side], layout))
            .collect::<Result<_>>()
    };
    let layout = match node.kind {
        JoinKind::Semi | JoinKind::Anti => left.layout().clone(),
        _ => both.clone(),
    };
    let join = Lookups {
        execution: execution.clone(),
        node,
        on: node
            .on
            .iter()
            .map(|own| execution.bind(own, &both))
            .collect::<Result<_>>()?,
        left_keys: bind(0, left.layout())?,
        right_keys: bind(1, &right)?,
        searched: keys.iter().map(|key| key[1].clone()).collect(),
        right_width: right.ids().len(),
        left: Some(left),
        batch: None,
        ready: Vec::new(),
    };
    Ok(Stream::new(layout, join))
}

struct Lookups<'a> {
    execution: Execution<'a>,
    node: Node<'a, PostgresLookupJoin>,
    /// These three read rows by position.
    on: Conjuncts,
    left_keys: Vec<Expr>,
    right_keys: Vec<Expr>,
    /// The right keys as the statement has them.
    searched: Vec<Expr>,
    right_width: usize,
    left: Option<Stream<'a>>,
    batch: Option<Batch<'a>>,
    ready: Vec<Row>,
}

struct Batch<'a> {
    /// Each with whether it has a partner.
    rows: Vec<(Row, bool)>,
    by_key: HashMap<Row, Vec<usize>>,
    /// `None` if no row has a key that could match.
    partners: Option<Stream<'a>>,
}

fn key_of(exprs: &[Expr], row: &[Value]) -> Result<Row> {
    let value = |expr: &Expr| Ok(expr.eval(&|at: ColumnId| row[at.index()].clone())?);
    exprs.iter().map(value).collect()
}

impl<'a> Lookups<'a> {
    fn next_batch(&mut self) -> Result<Batch<'a>> {
        let (mut rows, mut by_key) = (Vec::new(), HashMap::<Row, Vec<usize>>::new());
        for row in self.left.iter_mut().flatten().take(BATCH_ROWS) {
            let row = row?;
            let key = key_of(&self.left_keys, &row)?;
            if key.iter().all(|value| !value.is_null() && is_there(value)) {
                by_key.entry(key).or_default().push(rows.len());
            }
            rows.push((row, false));
        }
        if rows.len() < BATCH_ROWS {
            self.left = None;
        }
        let among = |(at, searched): (usize, &Expr)| {
            let values: BTreeSet<_> = by_key.keys().map(|key| &key[at]).collect();
            let values = values.into_iter().map(|value| Expr::literal(value.clone()));
            Expr::new(
                ExprKind::InList,
                [searched.clone()].into_iter().chain(values),
                DataType::Boolean,
            )
        };
        let conditions: Vec<_> = self.searched.iter().enumerate().map(among).collect();
        let partners = (!by_key.is_empty())
            .then(|| statement::run(&self.execution, self.node.input(1), &conditions));
        Ok(Batch {
            rows,
            by_key,
            partners: partners.transpose()?,
        })
    }

    fn pair(&mut self, batch: &mut Batch<'a>, right: &[Value]) -> Result<()> {
        let (kind, key) = (self.node.kind, key_of(&self.right_keys, right)?);
        let wants_pairs = !matches!(kind, JoinKind::Semi | JoinKind::Anti);
        for &at in batch.by_key.get(&key).into_iter().flatten() {
            let (left, has_partner) = &mut batch.rows[at];
            let cell = |at: ColumnId| {
                left.get(at.index())
                    .unwrap_or_else(|| &right[at.index() - left.len()])
                    .clone()
            };
            if (*has_partner && !wants_pairs) || !self.on.holds(&cell)? {
                continue;
            }
            if std::mem::replace(has_partner, true) && kind == JoinKind::Single {
                return Err(Error::SecondRow);
            }
            if wants_pairs {
                self.ready.push([left, right].concat());
            }
        }
        Ok(())
    }

    fn finish(&mut self, batch: Batch<'a>) {
        for (mut row, has_partner) in batch.rows.into_iter().rev() {
            match (self.node.kind, has_partner) {
                (JoinKind::Semi, true) | (JoinKind::Anti, false) => {}
                (JoinKind::Left | JoinKind::Single, false) => {
                    row.extend(repeat_n(Value::Null, self.right_width))
                }
                _ => continue,
            }
            self.ready.push(row);
        }
    }

    fn next_row(&mut self) -> Result<Option<Row>> {
        while self.ready.is_empty() {
            let mut batch = match self.batch.take() {
                Some(batch) => batch,
                None if self.left.is_some() => self.next_batch()?,
                None => break,
            };
            match batch.partners.as_mut().and_then(Iterator::next) {
                Some(right) => {
                    self.pair(&mut batch, &right?)?;
                    self.batch = Some(batch);
                }
                None => self.finish(batch),
            }
        }
        Ok(self.ready.pop())
    }
}

impl Iterator for Lookups<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        self.next_row().transpose()
    }
}
