//! The operators that group or order rows by keys.

use super::{BuildError, Built, Entry, Field, PlanBuilder};
use crate::algebra::{
    Aggregate, AggregateCalls, Direction, GroupingKey, GroupingSets, Limit, OutputColumns, Project,
    SortKey, SortOrder, Window,
};
use crate::columns;
use crate::scalar::{AggregateCall, DataType, Expr, WindowCall, check};

impl PlanBuilder<'_> {
    /// Outputs the keys of each group, then the named calls.
    pub fn aggregate<'n>(
        &self,
        keys: impl Into<Vec<Expr>>,
        calls: impl IntoIterator<Item = (&'n str, AggregateCall)>,
    ) -> Built<&Self> {
        let [mut top] = self.pop()?;
        let mut fields = self.as_columns(&mut top, keys.into());
        let keys = fields.iter().map(|key| key.id).collect();
        let aggregate = Aggregate::new(keys, self.name_calls(calls, &mut fields));
        Ok(self.push_unordered(self.cx.add(aggregate, [top.plan]), fields))
    }

    /// Removes duplicate rows.
    pub fn distinct(&self) -> Built<&Self> {
        self.aggregate(self.fields()?, [])
    }

    /// Aggregates once for each of `sets`, which list positions in `keys`. Outputs the keys, the
    /// calls and `set_index`.
    pub fn grouping_sets<'n>(
        &self,
        keys: impl Into<Vec<Expr>>,
        sets: &[&[usize]],
        calls: impl IntoIterator<Item = (&'n str, AggregateCall)>,
    ) -> Built<&Self> {
        let [mut top] = self.pop()?;
        let mut fields = self.as_columns(&mut top, keys.into());
        let keys = fields.iter_mut().map(|field| {
            let output = columns(self.cx).fresh_copy(field.id);
            GroupingKey {
                output,
                input: std::mem::replace(&mut field.id, output),
            }
        });
        let keys: Vec<_> = keys.collect();
        let key = |&at: &usize| {
            let missing = || BuildError::Invalid(format!("there is no key at position {at}"));
            keys.get(at).map(|key| key.output).ok_or_else(missing)
        };
        let sets = sets
            .iter()
            .map(|set| set.iter().map(key).collect())
            .collect::<Built<_>>()?;
        let calls = self.name_calls(calls, &mut fields);
        let index = self.new_field("set_index", DataType::Integer);
        let plan = self.cx.add(
            GroupingSets::new(keys.into(), sets, calls, index.id),
            [top.plan],
        );
        fields.push(index);
        Ok(self.push_unordered(plan, fields))
    }

    /// Adds the named calls, over a partition and an order, to the top plan's columns.
    pub fn window<'n>(
        &self,
        partition: impl Into<Vec<Expr>>,
        order: impl Into<Vec<(Expr, Direction)>>,
        calls: impl IntoIterator<Item = (&'n str, WindowCall)>,
    ) -> Built<&Self> {
        let [mut top] = self.pop()?;
        let partition = self
            .as_columns(&mut top, partition.into())
            .iter()
            .map(|key| key.id)
            .collect();
        let order = self.as_order(&mut top, order.into());
        let key_types: Vec<_> = order
            .iter()
            .map(|key| columns(self.cx).data_type(key.column))
            .collect();
        let mut named = Vec::new();
        for (name, mut call) in calls {
            call.frame = check::frame(call.frame, &key_types)?;
            let field = self.new_field(name, call.data_type);
            named.push((field.id, call));
            top.fields.push(field);
        }
        let plan = self
            .cx
            .add(Window::new(partition, order, named.into()), [top.plan]);
        Ok(self.push_unordered(plan, top.fields))
    }

    /// Sets the order that the next [`limit`](Self::limit) or [`build`](Self::build) takes. It
    /// lasts through filters and projections.
    pub fn sort(&self, keys: impl Into<Vec<(Expr, Direction)>>) -> Built<&Self> {
        let [mut top] = self.pop()?;
        let order = self.as_order(&mut top, keys.into());
        Ok(self.push_entry(top.plan, top.fields, order))
    }

    /// Skips `offset` rows, and keeps the next `fetch`, or all.
    pub fn limit(&self, offset: u64, fetch: Option<u64>) -> Built<&Self> {
        let [top] = self.pop()?;
        let plan = self
            .cx
            .add(Limit::new(top.order.clone(), offset, fetch), [top.plan]);
        Ok(self.push_entry(plan, top.fields, top.order))
    }

    /// Makes each expression a column of `input`, under a projection if some are not yet.
    fn as_columns(&self, input: &mut Entry, exprs: Vec<Expr>) -> Vec<Field> {
        let (mut fields, mut computed) = (Vec::new(), Vec::new());
        for (at, expr) in exprs.into_iter().enumerate() {
            let field = self.output_field(input, None, at, &expr);
            if expr.as_column() != Some(field.id) {
                computed.push((field.id, expr));
            }
            fields.push(field);
        }
        if !computed.is_empty() {
            let kept = self.cx.ask(input.plan, OutputColumns);
            let items = kept
                .iter()
                .map(|id| columns(self.cx).kept(id))
                .chain(computed);
            input.plan = self.cx.add(Project::new(items.collect()), [input.plan]);
        }
        fields
    }

    fn as_order(&self, input: &mut Entry, keys: Vec<(Expr, Direction)>) -> SortOrder {
        let (exprs, directions): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let keys = self.as_columns(input, exprs).into_iter().zip(directions);
        keys.map(|(field, direction)| SortKey::new(field.id, direction))
            .collect()
    }

    fn name_calls<'n>(
        &self,
        calls: impl IntoIterator<Item = (&'n str, AggregateCall)>,
        fields: &mut Vec<Field>,
    ) -> AggregateCalls {
        let named = calls.into_iter().map(|(name, call)| {
            fields.push(self.new_field(name, call.data_type));
            (fields[fields.len() - 1].id, call)
        });
        named.collect()
    }
}
