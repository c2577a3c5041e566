//! Plans that are made once and used many times.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use planner_runtime::{Cancellation, Cx, Plan, Planner, RunOptions};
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
/// Each so many bytes of a text count as one more statement.
const TEXT_UNIT: usize = 16 << 10;

/// Plans statements, and keeps the plans for as long as the catalog keeps its
/// [version](Catalog::version). Threads can share one.
pub struct PlanCache {
    planner: Planner,
    statements: quick_cache::sync::Cache<Key, Arc<Prepared>, ByLength>,
}

/// A statement's text, the types that its caller gave, and the catalog.
type Key = (String, Vec<DataType>, CatalogVersion);

/// A long text counts as several, so that a few huge statements cannot fill the memory.
#[derive(Clone)]
struct ByLength;

impl quick_cache::Weighter<Key, Arc<Prepared>> for ByLength {
    fn weight(&self, (sql, ..): &Key, _: &Arc<Prepared>) -> u64 {
        1 + (sql.len() / TEXT_UNIT) as u64
    }
}

/// A statement to plan, with what its caller knows of it. [`PlanCache::request`] starts one.
#[must_use]
pub struct PlanRequest<'a> {
    cache: &'a PlanCache,
    catalog: &'a dyn Catalog,
    sql: &'a str,
    types: &'a [DataType],
    cancellation: Option<Cancellation>,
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
    /// The flag given to [`PlanRequest::with_cancellation`] was raised.
    #[error("planning was cancelled")]
    Cancelled,
}

struct Prepared {
    generic: KeptPlan,
    /// The estimates that depend on values, by position in the plan's post-order.
    guesses: Vec<(usize, f64)>,
    own_plans: Mutex<VecDeque<(Vec<Value>, KeptPlan)>>,
}

impl PlanCache {
    /// A cache for up to `statements` different texts. Each 16 kB of a text count as one more.
    pub fn new(planner: Planner, statements: usize) -> Self {
        Self {
            planner,
            statements: quick_cache::sync::Cache::with_weighter(
                statements,
                statements as u64,
                ByLength,
            ),
        }
    }

    /// The planner, whose [context](Planner::context) a plan can be opened in.
    pub fn planner(&self) -> &Planner {
        &self.planner
    }

    /// The plan of a [statement](crate::bind_statement) for any values of its parameters.
    pub fn prepare(&self, catalog: &dyn Catalog, sql: &str) -> Result<KeptPlan, PrepareError> {
        self.request(catalog, sql).prepare()
    }

    /// The plan of a statement for these values. It is the generic one, unless they make one of its
    /// estimates far off, as a very common value does.
    pub fn choose(
        &self,
        catalog: &dyn Catalog,
        sql: &str,
        values: &[Value],
    ) -> Result<ChosenPlan, PrepareError> {
        self.request(catalog, sql).choose(values)
    }

    /// A statement that is yet to get its options.
    pub fn request<'a>(&'a self, catalog: &'a dyn Catalog, sql: &'a str) -> PlanRequest<'a> {
        PlanRequest {
            cache: self,
            catalog,
            sql,
            types: &[],
            cancellation: None,
        }
    }
}

impl<'a> PlanRequest<'a> {
    /// Sets the types of `$1`, `$2` and so on. One that is missing or `Null` is inferred.
    pub fn with_types(self, types: &'a [DataType]) -> Self {
        Self { types, ..self }
    }

    /// Fails with [`PrepareError::Cancelled`] if the flag is raised while the planner runs.
    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        Self {
            cancellation: Some(cancellation),
            ..self
        }
    }

    /// As [`PlanCache::prepare`].
    pub fn prepare(&self) -> Result<KeptPlan, PrepareError> {
        Ok(self.prepared()?.generic.clone())
    }

    /// As [`PlanCache::choose`].
    pub fn choose(&self, values: &[Value]) -> Result<ChosenPlan, PrepareError> {
        let prepared = self.prepared()?;
        let values = Value::for_parameters(values, prepared.generic.parameters())?;
        let own = match self.fits(&prepared, &values)? {
            true => None,
            false => self.own_plan(&prepared, &values),
        };
        Ok(ChosenPlan {
            is_generic: own.is_none(),
            plan: own.unwrap_or_else(|| prepared.generic.clone()),
            values,
        })
    }

    fn prepared(&self) -> Result<Arc<Prepared>, PrepareError> {
        let (statements, version) = (&self.cache.statements, self.catalog.version());
        let key = version.map(|version| (self.sql.to_owned(), self.types.to_vec(), version));
        let known = key.as_ref().and_then(|key| statements.get(key));
        if let Some(known) = known.filter(|known| is_fresh(&known.generic)) {
            return Ok(known);
        }
        let generic = self.plan(Parameters {
            types: self.types.to_vec(),
            values: None,
        })?;
        let prepared = Arc::new(Prepared {
            guesses: self.guesses(&generic)?,
            generic,
            own_plans: Mutex::default(),
        });
        if let Some(key) = key {
            statements.insert(key, prepared.clone());
        }
        Ok(prepared)
    }

    fn plan(&self, parameters: Parameters<'_>) -> Result<KeptPlan, PrepareError> {
        let planner = &self.cache.planner;
        let mut cx = planner.context();
        let query = bind_with(&cx, self.catalog, self.sql, parameters, true)?;
        let mut options = RunOptions::new();
        if let Some(flag) = &self.cancellation {
            options = options.budget(planner.budget().clone().cancellation(flag.clone()));
        }
        let outcome = rules::optimize_with(planner, &mut cx, &query, options);
        // A plan that was made in a hurry must not be kept.
        if self.cancellation.iter().any(Cancellation::is_cancelled) {
            return Err(PrepareError::Cancelled);
        }
        Ok(KeptPlan::new(&cx, &query.with_plan(outcome?.plan()))?)
    }

    /// A scan's range is that of the filter above it, and no value changes that a key finds one row.
    fn guesses(&self, generic: &KeptPlan) -> Result<Vec<(usize, f64)>, PrepareError> {
        if generic.parameters().is_empty() {
            return Ok(Vec::new());
        }
        let cx = self.cache.planner.context();
        let nodes = cx.post_order(generic.open(&cx)?.plan);
        let guesses = nodes.iter().enumerate().filter(|(_, node)| {
            let mut has_parameter = false;
            node.visit_scalars(|expr: &Expr| has_parameter |= expr.as_parameter().is_some());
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
        let cx = self.cache.planner.context();
        let plans = with_values(&cx, &prepared.generic.open(&cx)?, values);
        Ok(prepared.guesses.iter().all(|&(at, guess)| {
            let ratio = cx.ask(plans[at], RowCount).max(FEW_ROWS) / guess.max(FEW_ROWS);
            (1.0 / MISFIT..=MISFIT).contains(&ratio)
        }))
    }

    /// `None` if the values make planning fail. The generic plan reports that if it comes to it.
    fn own_plan(&self, prepared: &Prepared, values: &[Value]) -> Option<KeptPlan> {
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
        let plan = self.plan(parameters).ok()?;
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
