//! A small algebra for the other tests.

use planner_runtime::{Cx, Operator, Plan, TraitValue};

rule_macros::include_rules!("algebra.rules");

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Side {
    First,
    Second,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Database(pub u8);

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Key(pub u8);

impl TraitValue for Key {}

pub fn scan(cx: &Cx, table: &str) -> Plan {
    cx.add(Scan::new(table.to_owned()), [])
}

pub fn empty(cx: &Cx) -> Plan {
    cx.add(Values::new(Vec::new()), [])
}

pub fn filter(cx: &Cx, predicate: &[i32], input: Plan) -> Plan {
    cx.add(Filter::new(predicate.to_vec()), [input])
}

pub fn join(cx: &Cx, kind: JoinKind) -> Plan {
    cx.add(Join::new(kind), [scan(cx, "a"), scan(cx, "b")])
}

/// A union of tables, where `-` is an empty input.
pub fn union(cx: &Cx, tables: &str) -> Plan {
    let input = |table| {
        if table == "-" {
            empty(cx)
        } else {
            scan(cx, table)
        }
    };
    cx.add(Union::new(true), tables.split(' ').map(input))
}

#[test]
fn a_subclass_derefs_to_its_parent() {
    let union = Union::new(true);
    assert!(union.all && Union::class().is_a(SetOp::class()));
    assert_eq!(format!("{union:?}"), "Union { all: true }");
}

#[test]
fn the_view_tells_classes_apart() {
    let cx = Cx::new();
    let view = |plan| OperatorView::of(&cx, plan);
    assert!(
        matches!(view(union(&cx, "a b")), Some(OperatorView::Union(u)) if u.inputs().len() == 2)
    );
    assert!(matches!(view(scan(&cx, "t")), Some(OperatorView::Scan(s)) if s.table == "t"));
    assert!(view(cx.add(crate::physical::LocalScan::new("t".into()), [])).is_none());
}
