//! An [`AggregateCall`], as a class that scalar rewrites can match and build.

use planner_runtime::{Class, Operator, Scalar, ScalarField, ScalarOperator, ScalarRewriter};

use super::{AggregateCall, AggregateFunction, DataType, Expr};
use crate::List;

rule_macros::include_rules!("calls.rules");

/// A call is a leaf among calls: its arguments are expressions of another type.
impl Scalar for AggCall {
    fn class(&self) -> Option<&'static Class> {
        Some(<Self as Operator>::class())
    }

    fn inputs(&self) -> &[Self] {
        &[]
    }

    fn with_inputs(&self, _: Vec<Self>) -> Self {
        self.clone()
    }
}

impl ScalarOperator<Self> for AggCall {
    fn view(call: &Self) -> Option<Self> {
        Some(call.clone())
    }

    fn build(self, _: Vec<Self>) -> Self {
        self
    }
}

/// Rewrites the arguments and the filter, and then the whole call.
impl ScalarField for AggregateCall {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        let args = rewriter.rewrite_all(&self.args);
        let filter = self.filter.rewrite_scalars(rewriter);
        let has_changed = args.is_some() || filter.is_some();
        let call = AggCall::new(
            self.function.clone(),
            args.map_or_else(|| self.args.clone(), List::from),
            self.distinct,
            filter.unwrap_or_else(|| self.filter.clone()),
            self.data_type,
        );
        let call = rewriter.rewrite(&call).or(has_changed.then_some(call))?;
        let new = Self {
            function: call.function,
            args: call.args,
            distinct: call.distinct,
            filter: call.filter,
            data_type: call.data_type,
        };
        (new != *self).then_some(new)
    }
}
