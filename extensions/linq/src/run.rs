//! Plans a query, and runs it.

use std::cell::RefCell;
use std::sync::LazyLock;

use planner_runtime::{Cx, Planner};
use ruleplan_engine::Executor;
use rules::algebra::Scan;
use rules::catalog::{Schema, Table};
use rules::{PlanBuilder, PlanText};

use crate::record::Values;
use crate::{Columns, Error, Query};

/// Converts the field at a position of each record of a slice, for its table to read.
pub(crate) type Load<'a> = Box<dyn Fn(usize) + 'a>;

pub(crate) struct Building<'b, 'a> {
    pub cx: &'b Cx,
    pub plans: PlanBuilder<'b>,
    pub slices: RefCell<Vec<(Table, Load<'a>)>>,
}

struct Planned<'a> {
    cx: Cx,
    query: rules::Query,
    slices: Vec<(Table, Load<'a>)>,
}

fn standard_planner() -> &'static Planner {
    static PLANNER: LazyLock<Planner> = LazyLock::new(|| {
        rules::planner()
            .build()
            .expect("the standard program is valid")
    });
    &PLANNER
}

impl<'a, C: Columns> Query<'a, C> {
    /// Optimizes the query with the standard rules, and gives its rows.
    pub fn to_vec(&self) -> Result<Vec<C::Row>, Error> {
        self.to_vec_with(standard_planner(), &Executor::new())
    }

    /// Like [`to_vec`](Self::to_vec), with other rules and operators, such as those of a database.
    pub fn to_vec_with(
        &self,
        planner: &Planner,
        executor: &Executor,
    ) -> Result<Vec<C::Row>, Error> {
        let Planned { cx, query, slices } = self.plan(planner)?;
        // Only the fields that the optimized plan reads are converted.
        for scan in cx
            .post_order(query.plan)
            .iter()
            .filter_map(|own| own.get::<Scan>())
        {
            for (_, load) in slices.iter().filter(|slice| slice.0 == scan.table) {
                scan.columns.iter().for_each(|column| load(column.position));
            }
        }
        let rows = executor.start(&cx).query(&query)?;
        rows.map(|row| C::read(&mut Values(row?.iter()))).collect()
    }

    /// The plan that [`to_vec`](Self::to_vec) would run.
    pub fn explain(&self) -> Result<String, Error> {
        let planned = self.plan(standard_planner())?;
        Ok(PlanText::new(&planned.cx, planned.query.plan).to_string())
    }

    fn plan(&self, planner: &Planner) -> Result<Planned<'a>, Error> {
        let (mut cx, no_tables) = (planner.context(), Schema::default());
        let building = Building {
            cx: &cx,
            plans: PlanBuilder::new(&cx, &no_tables),
            slices: RefCell::default(),
        };
        (self.build)(&building)?;
        let (query, slices) = (building.plans.build()?, building.slices.take());
        drop(building);
        let query = query.with_plan(rules::optimize(planner, &mut cx, &query)?.plan());
        Ok(Planned { cx, query, slices })
    }
}
