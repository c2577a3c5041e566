//! Window functions. Calls over the same partition and order share an operator.

use planner_runtime::Plan;
use rules::ColumnId;
use rules::algebra::{Direction, Window};
use rules::scalar::{
    AggregateFunction, DataType, Expr, Frame, FrameBound, FrameExclusion, FrameUnits, Value,
    WindowCall, WindowFunction, check,
};
use sqlparser::ast::{self, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowType};

use super::call::arguments_of;
use super::grouping::Groups;
use super::order::sort_order;
use super::steps::{Extension, Step};
use super::{Binder, Clause};
use crate::error::{Error, Result};
use crate::name::Name;
use crate::syntax::EXCLUSIONS;

/// The windows of a level.
#[derive(Default)]
pub(super) struct Windows<'a> {
    named: Vec<(Name, Definition<'a>)>,
    /// What the keys and the arguments need.
    steps: Vec<Step>,
    used: Vec<(Keys, Vec<(ColumnId, WindowCall)>)>,
}

#[derive(Clone, Copy, Default)]
struct Definition<'a> {
    partition: &'a [ast::Expr],
    order: &'a [ast::OrderByExpr],
    frame: Option<&'a ast::WindowFrame>,
    exclusion: FrameExclusion,
}

#[derive(PartialEq)]
struct Keys {
    partition: Vec<Expr>,
    order: Vec<(Expr, Direction)>,
}

impl<'a> Windows<'a> {
    pub fn is_empty(&self) -> bool {
        self.used.is_empty()
    }

    /// Gives a sorted subquery's order to the calls that have none and can tell, as in PostgreSQL.
    pub fn fed_in(mut self, order: Vec<(Expr, Direction)>) -> Self {
        let mut ordered = Vec::new();
        let unordered = self
            .used
            .iter_mut()
            .filter(|(keys, _)| keys.order.is_empty());
        for (keys, calls) in unordered.filter(|_| !order.is_empty()) {
            let mut moved: Vec<_> = calls.extract_if(.., |(_, call)| sees_order(call)).collect();
            for (_, call) in &mut moved {
                // Without an order all rows tie, so a frame of ties is the whole partition.
                if call.frame.units != FrameUnits::Rows {
                    let (start, end) = (
                        FrameBound::UnboundedPreceding,
                        FrameBound::UnboundedFollowing,
                    );
                    call.frame =
                        Frame::new(FrameUnits::Rows, start, end).excluding(call.frame.exclusion);
                }
            }
            let (partition, order) = (keys.partition.clone(), order.clone());
            ordered.push((Keys { partition, order }, moved));
        }
        self.used.extend(ordered);
        self.used.retain(|(_, calls)| !calls.is_empty());
        self
    }

    /// Makes the windows read groups in place of rows.
    pub fn regroup(&mut self, groups: &mut Groups<'_>) -> Result<()> {
        groups.steps(&mut self.steps)?;
        for (keys, calls) in &mut self.used {
            for key in keys
                .partition
                .iter_mut()
                .chain(keys.order.iter_mut().map(|(key, _)| key))
            {
                *key = groups.expr(key)?;
            }
            for (_, call) in calls {
                call.args = call
                    .args
                    .iter()
                    .map(|arg| groups.expr(arg))
                    .collect::<Result<_>>()?;
                call.filter = call
                    .filter
                    .as_ref()
                    .map(|filter| groups.expr(filter))
                    .transpose()?;
            }
        }
        Ok(())
    }

    fn find(&self, name: &ast::Ident) -> Result<Definition<'a>> {
        let name = Name::new(name);
        match self
            .named
            .iter()
            .find(|(known, _)| name.matches(&known.text))
        {
            Some((_, definition)) => Ok(*definition),
            None => Err(name.unknown("window", self.named.iter().map(|(known, _)| &known.text))),
        }
    }

    fn define(&self, spec: &'a ast::WindowSpec) -> Result<Definition<'a>> {
        let ast::WindowSpec {
            window_name,
            partition_by,
            order_by,
            window_frame,
        } = spec;
        // An exclusion was respelt as the first key before parsing.
        let exclusion = partition_by.first().and_then(|key| {
            let mut exclusions = EXCLUSIONS.into_iter();
            exclusions.find_map(|(exclusion, name)| arguments_of(key, name).map(|_| exclusion))
        });
        let own = Definition {
            exclusion: exclusion.unwrap_or_default(),
            partition: &partition_by[usize::from(exclusion.is_some())..],
            order: order_by,
            frame: window_frame.as_ref(),
        };
        let Some(name) = window_name else {
            return Ok(own);
        };
        let base = self.find(name)?;
        if !own.partition.is_empty()
            || base.frame.is_some()
            || !(own.order.is_empty() || base.order.is_empty())
        {
            let name = Name::new(name);
            return Err(name.error(format!(
                "a window can add to {name} only an order that it lacks, and a frame if it has none"
            )));
        }
        Ok(Definition {
            partition: base.partition,
            order: if own.order.is_empty() {
                base.order
            } else {
                own.order
            },
            ..own
        })
    }
}

fn sees_order(call: &WindowCall) -> bool {
    use WindowFunction as F;
    match call.function {
        F::Rank | F::DenseRank | F::PercentRank | F::CumeDist => false,
        // Without an order all rows tie, so that at most the current one is left.
        _ if call.function.uses_frame()
            && matches!(
                call.frame.exclusion,
                FrameExclusion::Group | FrameExclusion::Ties
            ) =>
        {
            false
        }
        F::Aggregate(AggregateFunction::Custom(ref custom)) if !custom.ignores_order() => true,
        F::Aggregate(_) => call.frame.units == FrameUnits::Rows,
        _ => true,
    }
}

impl<'a> Binder<'a> {
    pub(super) fn name_windows(
        &mut self,
        definitions: &'a [ast::NamedWindowDefinition],
    ) -> Result<()> {
        let windows = &mut self.level().windows;
        for ast::NamedWindowDefinition(name, window) in definitions {
            let name = Name::new(name);
            if windows
                .named
                .iter()
                .any(|(known, _)| known.text == name.text)
            {
                return Err(name.error(format!("two windows are named {name}")));
            }
            let definition = match window {
                NamedWindowExpr::NamedWindow(other) => windows.find(other)?,
                NamedWindowExpr::WindowSpec(spec) => windows.define(spec)?,
            };
            windows.named.push((name, definition));
        }
        Ok(())
    }

    /// The column of a call over a window.
    pub(super) fn window_call(
        &mut self,
        over: &'a WindowType,
        bind: impl FnOnce(&mut Self) -> Result<WindowCall>,
    ) -> Result<Expr> {
        let level = self.level();
        if level.clause != Clause::Select {
            return Err(level.clause.forbids("a window function"));
        }
        let definition = match over {
            WindowType::NamedWindow(name) => level.windows.find(name)?,
            WindowType::WindowSpec(spec) => level.windows.define(spec)?,
        };
        let ((mut call, keys), steps) = self.in_clause(Clause::WindowArgument, |binder| {
            let keys = Keys {
                order: binder.sort_keys(definition.order)?,
                partition: binder.exprs(definition.partition)?,
            };
            Ok((bind(binder)?, keys))
        })?;
        if let Some(frame) = definition.frame {
            let types: Vec<_> = keys.order.iter().map(|(key, _)| key.data_type()).collect();
            call.frame = self.frame(frame, &types)?.excluding(definition.exclusion);
        }

        let columns = self.columns;
        let windows = &mut self.level().windows;
        windows.steps.extend(steps);
        let position = windows
            .used
            .iter()
            .position(|(known, _)| *known == keys)
            .unwrap_or_else(|| {
                windows.used.push((keys, Vec::new()));
                windows.used.len() - 1
            });
        let calls = &mut windows.used[position].1;
        let known = calls
            .iter()
            .find(|(_, known)| *known == call)
            .map(|(id, _)| *id);
        Ok(columns.expr(known.unwrap_or_else(|| {
            let id = columns.fresh(call.function.name(), call.data_type);
            calls.push((id, call));
            id
        })))
    }

    fn frame(&mut self, frame: &'a ast::WindowFrame, order: &[DataType]) -> Result<Frame> {
        let ast::WindowFrame {
            units,
            start_bound,
            end_bound,
        } = frame;
        let units = match units {
            WindowFrameUnits::Rows => FrameUnits::Rows,
            WindowFrameUnits::Range => FrameUnits::Range,
            WindowFrameUnits::Groups => FrameUnits::Groups,
        };
        let mut computed = [None, None];
        let mut bound = |bound: Option<&'a WindowFrameBound>, at: usize| -> Result<_> {
            Ok(match bound {
                None | Some(WindowFrameBound::CurrentRow) => FrameBound::CurrentRow,
                Some(WindowFrameBound::Preceding(None)) => FrameBound::UnboundedPreceding,
                Some(WindowFrameBound::Following(None)) => FrameBound::UnboundedFollowing,
                Some(WindowFrameBound::Preceding(Some(by))) => {
                    FrameBound::Preceding(self.frame_offset(by, &mut computed[at])?)
                }
                Some(WindowFrameBound::Following(Some(by))) => {
                    FrameBound::Following(self.frame_offset(by, &mut computed[at])?)
                }
            })
        };
        let (start, end) = (bound(Some(start_bound), 0)?, bound(end_bound.as_ref(), 1)?);
        let mut frame = check::frame(Frame::new(units, start, end), order)?;
        for (bound, computed) in [&frame.start, &frame.end].into_iter().zip(&mut computed) {
            if let FrameBound::Preceding(zero) | FrameBound::Following(zero) = bound {
                let data_type = zero.as_int().map_or(zero.data_type(), |_| DataType::BigInt);
                let typed = computed
                    .take()
                    .map(|offset| check::coerce(offset, data_type));
                *computed = typed.transpose()?;
            }
        }
        frame.computed = computed;
        Ok(frame)
    }

    /// The value of a constant offset. Any other is `computed`, and gets a zero that fits every type.
    fn frame_offset(
        &mut self,
        written: &'a ast::Expr,
        computed: &mut Option<Expr>,
    ) -> Result<Value> {
        let offset = self.in_level(Clause::Constant, |binder| binder.expr(written))?;
        let value = if offset.is_constant() {
            offset.eval_constant().map_err(Error::from)
        } else if offset.columns().is_empty() && !offset.is_volatile() {
            *computed = Some(offset);
            Ok("0".into())
        } else {
            Err(Error::unsupported(
                "a frame's offset that is volatile, or reads a column or a subquery",
            ))
        };
        value.map_err(|error| error.at(crate::syntax::place_of(written)))
    }

    pub(super) fn run_windows(&self, input: Plan, windows: Windows<'a>) -> Result<Plan> {
        let input = self.run_steps(input, windows.steps)?;
        let mut extension = Extension::new(self.outputs(input));
        let mut column = |key: &Expr| extension.column(self.columns, "key", key);
        let mut operators = Vec::new();
        for (keys, calls) in windows.used {
            let partition = keys.partition.iter().map(&mut column).collect();
            let order = sort_order(
                keys.order
                    .iter()
                    .map(|(key, direction)| (column(key), *direction)),
            );
            operators.push(Window::new(partition, order, calls.into()));
        }
        let input = self.extend(input, extension.computed());
        Ok(operators
            .into_iter()
            .fold(input, |plan, window| self.cx.add(window, [plan])))
    }
}
