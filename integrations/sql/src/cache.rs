//! Plans that are made once and used many times.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use planner_runtime::{Cx, Plan, Planner};
use rules::Query;
use rules::algebra::Scan;
use rules::catalog::{Catalog, CatalogVersion};
use rules::estimate::RowCount;
use rules::kept::{KeepError, KeptPlan};
use rules::properties::RowBounds;
use rules::scalar::{DataType, EvalError, Expr, Value};
use rustc_hash::FxHashMap;

use crate::bind::{Parameters, bind_with};

/// Values get a plan of their own if they change an estimate by more than this factor.
const MISFIT: f64 = 4.0;
/// Any plan will do for so few rows.
const FEW_ROWS: f64 = 25.0;
/// How many plans for values of their own a statement keeps.
const OWN_PLANS: usize = 8;

/// Plans statements, and keeps the plans for as long as the catalog keeps its
/// [version](Catalog::version). Threads can share one.
pub struct PlanCache {
    planner: Planner,
    statements: quick_cache::sync::Cache<String, Arc<Prepared>>,
}

/// A plan, and the values to run it with.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ChosenPlan {
    /// The physical plan.
    pub plan: KeptPlan,
    /// A value for each of the plan's parameters, of its type.
    pub values: Vec<Value>,
    /// Whether the plan is the one that serves for all values, and not one made for these.
    pub is_generic: bool,
}

/// Why a statement has no plan.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PrepareError {
    /// The SQL is wrong or unsupported.
    #[error(transparent)]
    Sql(#[from] crate::Error),
    /// The values do not fit the parameters.
    #[error(transparent)]
    Values(#[from] EvalError),
    /// The planner failed.
    #[error(transparent)]
    Planner(#[from] planner_runtime::Error),
    /// The plan cannot be kept.
    #[error(transparent)]
    Keep(#[from] KeepError),
}

struct Prepared {
    version: Option<CatalogVersion>,
    generic: KeptPlan,
    /// The estimates that depend on values, by position in the plan's post-order.
    guesses: Vec<(usize, f64)>,
    own_plans: Mutex<VecDeque<(Vec<Value>, KeptPlan)>>,
}

impl PlanCache {
    /// A cache for up to `statements` different texts.
    pub fn new(planner: Planner, statements: usize) -> Self {
        Self {
            planner,
            statements: quick_cache::sync::Cache::new(statements),
        }
    }

    /// The planner, whose [context](Planner::context) a plan can be opened in.
    pub fn planner(&self) -> &Planner {
        &self.planner
    }

    /// The plan of a [statement](crate::bind_statement) for any values of its parameters.
    pub fn prepare(&self, catalog: &dyn Catalog, sql: &str) -> Result<KeptPlan, PrepareError> {
        Ok(self.prepared(catalog, sql)?.generic.clone())
    }

    /// The plan of a statement for these values. It is the generic one, unless they make one of its
    /// estimates far off, as a very common value does.
    pub fn choose(
        &self,
        catalog: &dyn Catalog,
        sql: &str,
        values: &[Value],
    ) -> Result<ChosenPlan, PrepareError> {
        let prepared = self.prepared(catalog, sql)?;
        let values = Value::for_parameters(values, prepared.generic.parameters())?;
        let own = match self.fits(&prepared, &values)? {
            true => None,
            false => self.own_plan(catalog, sql, &prepared, &values),
        };
        Ok(ChosenPlan {
            is_generic: own.is_none(),
            plan: own.unwrap_or_else(|| prepared.generic.clone()),
            values,
        })
    }

    fn prepared(&self, catalog: &dyn Catalog, sql: &str) -> Result<Arc<Prepared>, PrepareError> {
        let version = catalog.version();
        let known = self.statements.get(sql);
        if let Some(known) =
            known.filter(|known| known.version == version && is_fresh(&known.generic))
        {
            return Ok(known);
        }
        let generic = self.plan(catalog, sql, Parameters::default())?;
        let prepared = Arc::new(Prepared {
            version,
            guesses: self.guesses(&generic)?,
            generic,
            own_plans: Mutex::default(),
        });
        if version.is_some() {
            self.statements.insert(sql.to_owned(), prepared.clone());
        }
        Ok(prepared)
    }

    fn plan(
        &self,
        catalog: &dyn Catalog,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<KeptPlan, PrepareError> {
        let mut cx = self.planner.context();
        let query = bind_with(&cx, catalog, sql, parameters, true)?;
        let best = rules::optimize(&self.planner, &mut cx, &query)?.plan();
        Ok(KeptPlan::new(&cx, &query.with_plan(best))?)
    }

    /// A scan's range is that of the filter above it, and no value changes that a key finds one row.
    fn guesses(&self, generic: &KeptPlan) -> Result<Vec<(usize, f64)>, PrepareError> {
        if generic.parameters().is_empty() {
            return Ok(Vec::new());
        }
        let cx = self.planner.context();
        let nodes = cx.post_order(generic.open(&cx)?.plan);
        let guesses = nodes.iter().enumerate().filter(|(_, node)| {
            let mut has_parameter = false;
            let _ = node.with_scalars(node.inputs().iter().copied(), |expr: &Expr| {
                has_parameter |= expr.as_parameter().is_some();
                None
            });
            let is_bounded = || cx.ask(node.plan(), RowBounds).is_at_most(FEW_ROWS as u64);
            has_parameter && node.get::<Scan>().is_none() && !is_bounded()
        });
        let guesses = guesses.map(|(at, node)| (at, cx.ask(node.plan(), RowCount)));
        Ok(guesses.collect())
    }

    fn fits(&self, prepared: &Prepared, values: &[Value]) -> Result<bool, PrepareError> {
        if prepared.guesses.is_empty() {
            return Ok(true);
        }
        let cx = self.planner.context();
        let plans = with_values(&cx, &prepared.generic.open(&cx)?, values);
        Ok(prepared.guesses.iter().all(|&(at, guess)| {
            let ratio = cx.ask(plans[at], RowCount).max(FEW_ROWS) / guess.max(FEW_ROWS);
            (1.0 / MISFIT..=MISFIT).contains(&ratio)
        }))
    }

    /// `None` if the values make planning fail. The generic plan reports that if it comes to it.
    fn own_plan(
        &self,
        catalog: &dyn Catalog,
        sql: &str,
        prepared: &Prepared,
        values: &[Value],
    ) -> Option<KeptPlan> {
        let own_plans = || {
            prepared
                .own_plans
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        let are_same = |known: &[Value]| known.iter().zip(values).all(|(a, b)| a.is_identical(b));
        if let Some((_, plan)) = own_plans()
            .iter()
            .find(|(known, plan)| are_same(known) && is_fresh(plan))
        {
            return Some(plan.clone());
        }
        let types: Vec<DataType> = prepared.generic.parameters().to_vec();
        let parameters = Parameters {
            types,
            values: Some(values),
        };
        let plan = self.plan(catalog, sql, parameters).ok()?;
        let mut own_plans = own_plans();
        own_plans.truncate(OWN_PLANS - 1);
        own_plans.push_front((values.to_vec(), plan.clone()));
        Some(plan)
    }
}

fn is_fresh(plan: &KeptPlan) -> bool {
    plan.check_fresh().is_ok()
}

/// Each node of the query in post-order, with literals for its parameters and what they compute.
fn with_values(cx: &Cx, query: &Query, values: &[Value]) -> Vec<Plan> {
    let literal = |expr: &Expr| {
        let value = match expr.as_parameter() {
            Some(position) => values.get(position)?.clone(),
            None if expr.is_constant() && !expr.inputs().is_empty() => expr.eval_constant().ok()?,
            None => return None,
        };
        Some(Expr::typed_literal(value, expr.data_type()))
    };
    let mut done = FxHashMap::<Plan, Plan>::default();
    let nodes = cx.post_order(query.plan).into_iter();
    let plans = nodes.map(|node| {
        let inputs = node.inputs().iter();
        let inputs = inputs.map(|input| done[&input.bare()].requiring(input.request()));
        let plan = node.with_scalars(inputs, literal);
        done.insert(node.plan(), plan);
        plan
    });
    plans.collect()
}
