//! What a rule's generated function receives and returns.

use smallvec::SmallVec;

use crate::matcher::Bound;
use crate::mutant::Edit;
use crate::{AnyNode, Cx, Node, Operator, Plan, RuleError, Traits};

pub(crate) type Results = SmallVec<[Plan; 2]>;

/// One application of a rule.
#[doc(hidden)]
pub struct Call<'a> {
    cx: &'a Cx,
    bound: &'a [Bound],
    needed: Traits,
    watched: bool,
    pub(crate) edit: Edit,
    pub(crate) results: Results,
    /// The last clause that refused, with its arguments.
    pub(crate) refusal: Option<(usize, String)>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn new(
        cx: &'a Cx,
        bound: &'a [Bound],
        needed: Traits,
        watched: bool,
        edit: Edit,
    ) -> Self {
        Self {
            cx,
            bound,
            needed,
            watched,
            edit,
            results: Results::new(),
            refusal: None,
        }
    }

    #[inline]
    pub fn cx(&self) -> &'a Cx {
        self.cx
    }

    /// What an operand is bound to: a node, or for a subset operand an input with its traits.
    #[inline]
    pub fn plan(&self, operand: usize) -> Plan {
        self.bound[operand].plan
    }

    /// The node of an operand with several classes.
    #[inline]
    pub fn any(&self, operand: usize) -> AnyNode<'a> {
        self.cx.original(self.plan(operand))
    }

    /// The node of an operand that names `T`.
    #[inline]
    pub fn node<T: Operator>(&self, operand: usize) -> Node<'a, T> {
        self.any(operand)
            .as_member_of()
            .expect("the matcher checked the operand's class")
    }

    /// The node of an operand with several classes, if naming `T` binds it.
    #[inline]
    pub fn try_node<T: Operator>(&self, operand: usize, rebuilt: bool) -> Option<Node<'a, T>> {
        let node = self.any(operand);
        node.get()
            .filter(|_| node.class().is_bound_by(T::class(), rebuilt))
    }

    /// How many results so far are not the matched node itself.
    #[inline]
    pub fn changes(&self) -> usize {
        self.results
            .iter()
            .filter(|result| result.bare() != self.plan(0))
            .count()
    }

    /// The check that is changed, if the rule is a mutant.
    #[inline]
    pub fn edit(&self) -> Edit {
        self.edit
    }

    /// Which input of its parent an operand is bound to.
    #[inline]
    pub fn position(&self, operand: usize) -> usize {
        self.bound[operand].position as usize
    }

    /// For an `enforce` rule, all the traits that are wanted.
    pub fn needed(&self) -> Traits {
        self.needed
    }

    /// Whether anybody listens for refusals.
    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watched
    }

    /// Records that a clause refused, and the values of the names in it.
    #[cold]
    pub fn refuse(&mut self, clause: usize, arguments: &[(&str, &dyn std::fmt::Debug)]) {
        let shown: Vec<String> = arguments
            .iter()
            .map(|(name, value)| format!("{name} = {value:?}"))
            .collect();
        self.refusal = Some((clause, shown.join(", ")));
    }

    /// Adds a result.
    #[inline]
    pub fn push(&mut self, result: Plan) {
        self.results.push(result);
    }

    /// Adds what a Rust function returned.
    pub fn emit(&mut self, results: impl IntoPlans) -> Result<(), RuleError> {
        results.into_plans(&mut |plan| self.results.push(plan))
    }
}

/// What a rule's Rust function may return: a [`Plan`], an `Option` or `Vec` of plans, or a `Result`
/// of any of these.
pub trait IntoPlans {
    /// Hands each plan to `sink`.
    fn into_plans(self, sink: &mut dyn FnMut(Plan)) -> Result<(), RuleError>;
}

impl IntoPlans for Plan {
    fn into_plans(self, sink: &mut dyn FnMut(Plan)) -> Result<(), RuleError> {
        sink(self);
        Ok(())
    }
}

impl<T: IntoPlans> IntoPlans for Option<T> {
    fn into_plans(self, sink: &mut dyn FnMut(Plan)) -> Result<(), RuleError> {
        self.map_or(Ok(()), |plans| plans.into_plans(sink))
    }
}

impl IntoPlans for Vec<Plan> {
    fn into_plans(self, sink: &mut dyn FnMut(Plan)) -> Result<(), RuleError> {
        self.into_iter().for_each(sink);
        Ok(())
    }
}

impl<T: IntoPlans, E: Into<RuleError>> IntoPlans for Result<T, E> {
    fn into_plans(self, sink: &mut dyn FnMut(Plan)) -> Result<(), RuleError> {
        self.map_err(Into::into)?.into_plans(sink)
    }
}
