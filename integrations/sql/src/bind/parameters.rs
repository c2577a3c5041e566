//! Parameters, and their types.
//!
//! A parameter of unknown type is bound as a NULL would be. The casts that the checks then put around
//! it show its type, with which the statement is bound again.

use planner_runtime::{Cx, Plan};
use rules::algebra::Project;
use rules::scalar::{DataType, Expr, ExprKind, Value};
use rustc_hash::FxHashMap;

use super::Binder;
use crate::error::{Error, Result, state};
use crate::syntax::{MAX_PARAMETERS, parameter_number};

#[derive(Default)]
pub(crate) struct Parameters<'a> {
    /// `Null` where it is unknown.
    pub types: Vec<DataType>,
    /// If they are given, the plan is for these values alone.
    pub values: Option<&'a [Value]>,
}

impl Binder<'_> {
    /// What `$1` and the like stand for.
    pub(super) fn parameter(&self, name: &str) -> Result<Expr> {
        let (Some(parameters), Some(number)) = (self.parameters, parameter_number(name)) else {
            let help = format!("a statement may have ? or $1 to ${MAX_PARAMETERS}");
            return Err(Error::new(format!("there is no parameter {name}"))
                .with_state(state::UNDEFINED_PARAMETER)
                .with_help(help));
        };
        let data_type = parameters.types[number - 1];
        let Some(value) = parameters.values.and_then(|all| all.get(number - 1)) else {
            return Ok(Expr::parameter(number - 1, data_type));
        };
        let literal = Expr::typed_literal(value.clone(), data_type);
        // A bare string would take its type from its surroundings.
        Ok(match data_type.is_text() {
            true => Expr::new(ExprKind::Cast, [literal], data_type),
            false => literal,
        })
    }
}

impl Parameters<'_> {
    pub(super) fn are_typed(&self) -> bool {
        !self.types.contains(&DataType::Null)
    }

    /// Takes the types that `plan` shows. If it shows no more, the others are strings.
    pub(super) fn infer(&mut self, cx: &Cx, plan: Plan, is_last_try: bool) {
        let (mut copies, mut has_learnt) = (FxHashMap::default(), false);
        for node in cx.post_order(plan) {
            let parameter = |expr: &Expr| {
                let copy = || copies.get(&expr.as_column()?).copied();
                expr.as_parameter().or_else(copy)
            };
            node.visit_scalars(|expr: &Expr| {
                if let (ExprKind::Cast, [input]) = (expr.kind(), expr.inputs())
                    && let Some(at) = parameter(input)
                    && let Some(unknown @ DataType::Null) = self.types.get_mut(at)
                {
                    (*unknown, has_learnt) = (expr.data_type().base(), true);
                }
            });
            let items = node.get::<Project>().into_iter();
            let items = items.flat_map(|project| project.fields().items.iter());
            let new = items.filter_map(|(id, expr)| Some((*id, parameter(expr)?)));
            copies.extend(new.collect::<Vec<_>>());
        }
        if is_last_try || !has_learnt {
            let unknown = self.types.iter_mut().filter(|own| **own == DataType::Null);
            unknown.for_each(|unknown| *unknown = DataType::TEXT);
        }
    }
}
