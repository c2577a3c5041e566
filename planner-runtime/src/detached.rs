//! Plans that outlive their context.

use std::any::Any;
use std::fmt;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::class::Payload;
use crate::traits::DetachedItem;
use crate::{Cx, Error, Plan, Traits};

/// A copy of a plan that belongs to no [`Cx`], and is `Send + Sync`.
///
/// ```
/// use planner_runtime::{Cx, DetachedPlan};
///
/// rule_macros::rules! {
///     logical Number() { value: i64 }
/// }
///
/// fn main() -> Result<(), planner_runtime::Error> {
///     let cx = Cx::new();
///     let plan = DetachedPlan::new(&cx, cx.add(Number::new(7), []))?;
///     let read = std::thread::spawn(move || {
///         let cx = Cx::new();
///         cx.get::<Number>(plan.attach(&cx)).map(|number| number.value)
///     });
///     assert_eq!(read.join().unwrap(), Some(7));
///     Ok(())
/// }
/// ```
pub struct DetachedPlan {
    /// Each after its inputs, and so the root last.
    nodes: Box<[DetachedNode]>,
}

struct DetachedNode {
    payload: Box<dyn Payload + Send + Sync>,
    /// The position of each input, and what is asked of it unless that is only the node's convention.
    inputs: Box<[(usize, Box<[DetachedItem]>)]>,
}

impl DetachedPlan {
    /// Copies `plan` out of `cx`.
    ///
    /// # Errors
    /// If a field or a requested trait is not `Send + Sync`, or the plan is part of a running search.
    pub fn new(cx: &Cx, plan: Plan) -> Result<Self, Error> {
        let in_search = || Error::Undetachable { name: "a set" };
        cx.contains(plan).then_some(()).ok_or(Error::OtherContext)?;
        cx.node(plan).ok_or_else(in_search)?;
        let (mut nodes, mut positions) = (Vec::new(), FxHashMap::default());
        for node in cx.post_order(plan) {
            let convention = cx.arena.payload_data(node.data.payload).convention;
            let inputs = node.inputs().iter().map(|input| {
                let request = match input.request() {
                    request if request == convention => Traits::NONE,
                    request => request,
                };
                let position = positions.get(&input.bare()).ok_or_else(in_search)?;
                Ok((*position, request.detach(cx)?))
            });
            let inputs = inputs.collect::<Result<_, Error>>()?;
            let (payload, name) = (cx.arena.payload(node.data.payload), node.class().name());
            let payload = payload.dyn_shared().ok_or(Error::Undetachable { name })?;
            positions.insert(node.plan(), nodes.len());
            nodes.push(DetachedNode { payload, inputs });
        }
        Ok(Self {
            nodes: nodes.into(),
        })
    }

    /// Copies the plan into `cx`.
    pub fn attach(&self, cx: &Cx) -> Plan {
        let mut plans = SmallVec::<[Plan; 8]>::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let inputs = node.inputs.iter();
            let inputs = inputs.map(|(at, asked)| plans[*at].requiring(Traits::attach(cx, asked)));
            let payload = cx.arena.intern_boxed(cx, node.payload.dyn_clone());
            let plan = cx.add_interned(payload, inputs.collect());
            plans.push(plan);
        }
        *plans.last().expect("a plan has a root")
    }
}

impl fmt::Debug for DetachedPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let payloads = self.nodes.iter().map(|node| &node.payload);
        f.debug_list().entries(payloads).finish()
    }
}

/// Lets generated code copy a value if its type may cross threads: with the three traits below in
/// scope, call `(&SendProbe(&value)).payload()` or `.value()`.
#[doc(hidden)]
pub struct SendProbe<'a, T>(pub &'a T);

#[doc(hidden)]
pub trait IsSendPayload {
    fn payload(&self) -> Option<Box<dyn Payload + Send + Sync>>;
}

impl<T: Payload + Clone + Send + Sync> IsSendPayload for SendProbe<'_, T> {
    fn payload(&self) -> Option<Box<dyn Payload + Send + Sync>> {
        Some(Box::new(self.0.clone()))
    }
}

#[doc(hidden)]
pub trait IsSendValue {
    fn value(&self) -> Option<Box<dyn Any + Send + Sync>>;
}

impl<T: Any + Clone + Send + Sync> IsSendValue for SendProbe<'_, T> {
    fn value(&self) -> Option<Box<dyn Any + Send + Sync>> {
        Some(Box::new(self.0.clone()))
    }
}

#[doc(hidden)]
pub trait IsNotSend {
    fn payload(&self) -> Option<Box<dyn Payload + Send + Sync>> {
        None
    }

    fn value(&self) -> Option<Box<dyn Any + Send + Sync>> {
        None
    }
}

impl<T> IsNotSend for &SendProbe<'_, T> {}
