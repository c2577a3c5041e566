//! Counts rows by place in a plan. Equal subplans are one `Plan`, but each place runs by itself.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashMap;

/// What the operator at one place in a plan has output. See [`Execution::analyze`](super::Execution::analyze).
#[derive(Clone)]
pub struct ActualRows {
    /// One list, since dropping a deep tree would overflow the stack.
    places: Rc<RefCell<Vec<Place>>>,
    /// `None` below a place that never ran.
    at: Option<usize>,
}

#[derive(Default)]
struct Place {
    rows: Option<Rc<Cell<u64>>>,
    /// In the order of the operator's inputs. They are added when it first opens one.
    inputs: Vec<usize>,
    by_plan: FxHashMap<Plan, Vec<usize>>,
}

impl ActualRows {
    /// The rows of all the times that it was opened. `None` if it never was, as when it runs inside
    /// a source, or when rows that were kept from another place served.
    pub fn rows(&self) -> Option<u64> {
        Some(self.places.borrow()[self.at?].rows.as_ref()?.get())
    }

    /// The same for one of the operator's inputs.
    #[must_use]
    pub fn input(&self, position: usize) -> Self {
        let input = |at: usize| self.places.borrow()[at].inputs.get(position).copied();
        self.moved_to(self.at.and_then(input))
    }

    /// For [`PlanText::annotated`](rules::PlanText::annotated) on the plan that was run: asked once for each line in turn,
    /// it gives that line's [rows](Self::rows).
    pub fn by_line(&self, cx: &Cx, root: Plan) -> impl Fn(Plan) -> Option<u64> + use<> {
        let mut counts = FxHashMap::<_, VecDeque<_>>::default();
        let mut pending = vec![(root, self.clone())];
        while let Some((plan, actual)) = pending.pop() {
            let lines = counts.entry(plan.bare()).or_default();
            lines.push_back(actual.rows());
            // A plan's inputs are shown below its first line alone.
            if lines.len() == 1 {
                let inputs = cx.original(plan).inputs().iter().enumerate();
                pending.extend(inputs.rev().map(|(at, &input)| (input, actual.input(at))));
            }
        }
        let counts = RefCell::new(counts);
        move |plan| counts.borrow_mut().get_mut(&plan.bare())?.pop_front()?
    }

    fn moved_to(&self, at: Option<usize>) -> Self {
        Self {
            places: self.places.clone(),
            at,
        }
    }
}

/// One time that the operator at a place was opened.
pub(super) struct Opening<'a> {
    pub place: ActualRows,
    inputs: Inputs<'a>,
    /// How often it has opened each plan.
    opened: RefCell<FxHashMap<Plan, usize>>,
}

enum Inputs<'a> {
    Root([Plan; 1]),
    Of(&'a [Plan]),
}

impl<'a> Opening<'a> {
    /// A place whose one input is `root`.
    pub fn above(root: Plan) -> Self {
        let place = ActualRows {
            places: Rc::new(RefCell::new(vec![Place::default()])),
            at: Some(0),
        };
        Self::new(place, Inputs::Root([root]))
    }

    fn new(place: ActualRows, inputs: Inputs<'a>) -> Self {
        Self {
            place,
            inputs,
            opened: RefCell::default(),
        }
    }

    /// The opening of `plan`, which this operator reads. If several inputs are that plan, they are
    /// taken in order. An operator may also read past inputs that have one input each.
    pub fn open(&self, cx: &'a Cx, plan: Plan) -> Option<Self> {
        if let Some(input) = self.open_input(cx, plan) {
            return Some(input);
        }
        self.inputs().iter().find_map(|input| {
            let passed = self.input(cx, input.bare(), 0)?;
            (passed.inputs().len() == 1).then(|| cx.descend(|| passed.open(cx, plan)))?
        })
    }

    /// The counter of this place.
    pub fn counter(&self) -> Option<Rc<Cell<u64>>> {
        let place = &mut self.place.places.borrow_mut()[self.place.at?];
        Some(place.rows.get_or_insert_default().clone())
    }

    fn open_input(&self, cx: &'a Cx, plan: Plan) -> Option<Self> {
        let mut opened = self.opened.borrow_mut();
        let times = opened.entry(plan).or_default();
        *times += 1;
        self.input(cx, plan, *times - 1)
    }

    /// The input that is `plan` after `earlier` others, or else the last that is.
    fn input(&self, cx: &'a Cx, plan: Plan, earlier: usize) -> Option<Self> {
        let (mut places, at) = (self.place.places.borrow_mut(), self.place.at?);
        if places[at].inputs.is_empty() {
            for input in self.inputs() {
                let new = places.len();
                places.push(Place::default());
                places[at].inputs.push(new);
                places[at]
                    .by_plan
                    .entry(input.bare())
                    .or_default()
                    .push(new);
            }
        }
        let equal = places[at].by_plan.get(&plan)?;
        let place = self
            .place
            .moved_to(equal.get(earlier).or(equal.last()).copied());
        Some(Self::new(place, Inputs::Of(cx.original(plan).inputs())))
    }

    fn inputs(&self) -> &[Plan] {
        match &self.inputs {
            Inputs::Root(root) => root,
            Inputs::Of(inputs) => inputs,
        }
    }
}
