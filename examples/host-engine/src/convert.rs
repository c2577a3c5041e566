//! The engine's plans to the standard algebra, and back.

use std::collections::HashMap;
use std::error::Error;

use planner_runtime::{Cx, Plan};
use rules::algebra::*;
use rules::catalog::Table;
use rules::scalar::{ArithmeticOp, CompareOp, Conjuncts, DataType, Expr, ExprKind, Value, check};
use rules::{ColumnId, ColumnSet, columns};

use crate::engine::{Step, Term};

pub type Fallible<T> = Result<T, Box<dyn Error>>;

const COMPARISONS: [(char, CompareOp); 3] = [
    ('=', CompareOp::Eq),
    ('>', CompareOp::Gt),
    ('<', CompareOp::Lt),
];

/// What one query's conversion has to remember for the way back.
#[derive(Default)]
pub struct Converter {
    ids: HashMap<String, ColumnId>,
    /// The percentage of each `Sample`. Its position here is its opaque operator's handle.
    samples: Vec<u8>,
}

impl Converter {
    fn id(&mut self, cx: &Cx, name: &str) -> ColumnId {
        *self
            .ids
            .entry(name.to_owned())
            .or_insert_with(|| columns(cx).fresh(name, DataType::BigInt))
    }

    pub fn import(&mut self, cx: &Cx, step: &Step) -> Fallible<Plan> {
        Ok(match step {
            Step::Read(name, read) => {
                let table = read.iter().fold(Table::builder(name), |table, column| {
                    table.required_column(column, DataType::BigInt)
                });
                let read = read.iter().enumerate().map(|(position, name)| ScanColumn {
                    id: self.id(cx, name),
                    position,
                });
                cx.add(Scan::new(table.build()?, read.collect()), [])
            }
            Step::Keep(input, conditions) => cx.add(
                Filter::new(self.conjuncts(cx, conditions)?),
                [self.import(cx, input)?],
            ),
            Step::Compute(input, items) => {
                let items = items
                    .iter()
                    .map(|(name, term)| Ok((self.id(cx, name), self.expr(cx, term)?)));
                cx.add(
                    Project::new(items.collect::<Fallible<_>>()?),
                    [self.import(cx, input)?],
                )
            }
            Step::Pair(left, right, on) => {
                let inputs = [self.import(cx, left)?, self.import(cx, right)?];
                cx.add(Join::new(JoinKind::Inner, self.conjuncts(cx, on)?), inputs)
            }
            Step::Sample(input, percentage) => {
                let input = self.import(cx, input)?;
                let (passed, handle): (ColumnSet, _) =
                    (cx.ask(input, OutputColumns), self.samples.len() as u64);
                self.samples.push(*percentage);
                cx.add(
                    Opaque::new(
                        "Sample".into(),
                        handle,
                        passed.clone(),
                        passed.iter().collect(),
                        true,
                    ),
                    [input],
                )
            }
        })
    }

    fn conjuncts(&mut self, cx: &Cx, terms: &[Term]) -> Fallible<Conjuncts> {
        terms.iter().map(|term| self.expr(cx, term)).collect()
    }

    fn expr(&mut self, cx: &Cx, term: &Term) -> Fallible<Expr> {
        Ok(match term {
            Term::Column(name) => columns(cx).expr(self.id(cx, name)),
            Term::Number(number) => Expr::typed_literal(Value::Int(*number), DataType::BigInt),
            Term::Binary(sign, terms) => {
                let (left, right) = (self.expr(cx, &terms[0])?, self.expr(cx, &terms[1])?);
                match COMPARISONS.iter().find(|(known, _)| known == sign) {
                    Some(&(_, op)) => check::compare(op, left, right)?,
                    None => check::arithmetic(ArithmeticOp::Add, left, right)?,
                }
            }
        })
    }

    pub fn export(&self, cx: &Cx, plan: Plan) -> Fallible<Step> {
        let input = |position: usize| {
            self.export(cx, cx.original(plan).inputs()[position])
                .map(Box::new)
        };
        let terms = |conjuncts: &Conjuncts| {
            conjuncts
                .iter()
                .map(|expr| term(cx, expr))
                .collect::<Fallible<_>>()
        };
        Ok(match OperatorView::of(cx, plan) {
            Some(OperatorView::Scan(scan)) => Step::Read(
                scan.table.name().to_owned(),
                scan.columns.iter().map(|read| name(cx, read.id)).collect(),
            ),
            Some(OperatorView::Filter(filter)) => Step::Keep(input(0)?, terms(&filter.predicate)?),
            Some(OperatorView::Project(project)) => {
                let items = project
                    .items
                    .iter()
                    .map(|(id, expr)| Ok((name(cx, *id), term(cx, expr)?)));
                Step::Compute(input(0)?, items.collect::<Fallible<_>>()?)
            }
            Some(OperatorView::Join(join)) if join.kind == JoinKind::Inner => {
                Step::Pair(input(0)?, input(1)?, terms(&join.on)?)
            }
            Some(OperatorView::Opaque(opaque)) => {
                Step::Sample(input(0)?, self.samples[opaque.handle as usize])
            }
            _ => return Err(format!("the engine cannot run `{}`", cx.describe(plan)).into()),
        })
    }
}

fn name(cx: &Cx, id: ColumnId) -> String {
    columns(cx).name(id).to_string()
}

fn term(cx: &Cx, expr: &Expr) -> Fallible<Term> {
    let sign = match expr.kind() {
        ExprKind::Column(id) => return Ok(Term::Column(name(cx, *id))),
        ExprKind::Literal(Value::Int(number)) => return Ok(Term::Number(*number)),
        ExprKind::Compare(op) => COMPARISONS
            .iter()
            .find(|(_, known)| known == op)
            .map(|&(sign, _)| sign),
        ExprKind::Arithmetic(ArithmeticOp::Add) => Some('+'),
        _ => None,
    };
    match (sign, expr.inputs()) {
        (Some(sign), [left, right]) => Ok(Term::Binary(
            sign,
            Box::new([term(cx, left)?, term(cx, right)?]),
        )),
        _ => Err(format!("the engine cannot evaluate `{expr:?}`").into()),
    }
}
