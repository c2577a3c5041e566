//! Plans and conditions so deep that recursion on a small stack would overflow it.

use planner_runtime::Stop;
use rules::scalar::CompareOp;
use rules::{PlanBuilder, PlanText};

use crate::fixtures::{plan, shop};

fn on_a_small_stack(work: impl FnOnce() + Send + 'static) {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(work).unwrap().join().unwrap();
}

#[test]
fn the_standard_program_plans_prints_and_drops_10_000_operators() {
    on_a_small_stack(|| {
        let (planner, schema) = (rules::planner().build().unwrap(), shop());
        let mut cx = planner.context();
        let b = PlanBuilder::new(&cx, &schema);
        b.scan("emp").unwrap();
        // No filter may pass an offset, so nothing merges.
        for n in 0..5_000 {
            let above = b.compare(CompareOp::Gt, b.field("mgr").unwrap(), b.literal(n));
            b.filter(above.unwrap()).unwrap().limit(1, None).unwrap();
        }
        let query = b.build().unwrap();
        let outcome = rules::optimize(&planner, &mut cx, &query).unwrap();
        assert_eq!(outcome.stop(), Stop::Complete);
        let text = PlanText::new(&cx, outcome.plan()).with_estimates();
        assert_eq!(text.to_string().lines().count(), 10_001);
    });
}

#[test]
fn a_condition_of_10_000_ors_is_planned_printed_and_dropped() {
    on_a_small_stack(|| {
        let branches: Vec<_> = (0..10_000).map(|n| format!("mgr + id > {n}")).collect();
        let sql = format!("select * from emp where {}", branches.join(" or "));
        let planned = plan(rules::planner(), &shop(), &sql);
        assert_eq!(planned.outcome.stop(), Stop::Complete);
        assert_eq!(planned.shape(), "RowFilter(emp)");
        assert!(planned.text().contains("emp.mgr + emp.id > 0"));
    });
}
