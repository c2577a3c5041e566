//! Looks at the expressions of an operator of any class.

use crate::{AnyNode, Scalar};

impl AnyNode<'_> {
    /// Calls `visit` with each part of each expression in the operator's fields, from the leaves up.
    pub fn visit_scalars<E: Scalar>(&self, mut visit: impl FnMut(&E)) {
        let _unchanged = self.with_scalars(self.inputs().iter().copied(), |part| {
            visit(part);
            None
        });
    }
}
