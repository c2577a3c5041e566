//! Array constructors and subscripts.

use rules::ColumnSet;
use rules::algebra::{Aggregate, Direction};
use rules::scalar::{DataType, Expr, Functions, Value, check};
use sqlparser::ast::{self, AccessExpr, FunctionArguments, Subscript};

use super::Binder;
use super::call::builtin;
use super::compare::single;
use crate::error::{Error, Result, excerpt, refuse, type_name};
use crate::name::Name;

const NESTED: &str = "an array of more than one dimension";

/// The query of `ARRAY(query)`.
pub(super) fn collected_query(function: &ast::Function) -> Option<&ast::Query> {
    let FunctionArguments::Subquery(query) = &function.args else {
        return None;
    };
    let (_, name) = Name::path(&function.name).ok()?;
    name.matches("array").then_some(query)
}

impl<'a> Binder<'a> {
    /// `ARRAY[items]`. A cast around it gives the type of each item.
    pub(super) fn array(
        &mut self,
        array: &'a ast::Array,
        element: Option<DataType>,
    ) -> Result<Expr> {
        refuse([(matches!(array.elem[..], [ast::Expr::Array(_), ..]), NESTED)])?;
        let mut items = self.exprs(&array.elem)?;
        let is_nested = |item: &Expr| item.data_type().element().is_some();
        refuse([
            (items.iter().any(is_nested), NESTED),
            (!array.named, "a list in brackets without ARRAY"),
        ])?;
        match element {
            Some(element) if items.is_empty() => return Ok(empty(element.array())),
            Some(element) => {
                let cast = items.into_iter().map(|item| check::cast(item, element));
                items = cast.collect::<Result<_, _>>()?;
            }
            None if items.is_empty() => {
                let error = Error::new("the type of an empty array is unknown");
                return Err(error.with_help("cast it, as in ARRAY[]::integer[]"));
            }
            None => drop(check::common_type(&items)?),
        }
        builtin("ARRAY[]", items)
    }

    /// `ARRAY(query)`.
    pub(super) fn collect_query(&mut self, query: &'a ast::Query) -> Result<Expr> {
        let (bound, volatile_cte) = self.subquery(query)?;
        let column = |id| self.columns.expr(id);
        let element = single(bound.columns.iter().map(|(id, _)| column(*id)).collect())?;
        refuse([(element.data_type().element().is_some(), NESTED)])?;
        let keys = bound
            .order
            .iter()
            .map(|key| (column(key.column), key.direction));
        let keys: Vec<(Expr, Direction)> = keys.collect();
        let collect = Functions::builtin().aggregate("array_agg");
        let call = check::aggregate(collect.expect("it is built in"), vec![element])?;
        let id = self.columns.fresh("array", call.data_type);
        let inputs = vec![column(id), empty(call.data_type)];
        let calls = vec![(id, call.in_order(keys))];
        let plan = self
            .cx
            .add(Aggregate::new(ColumnSet::new(), calls.into()), [bound.plan]);
        self.add_subquery(plan, None, volatile_cte)?;
        Ok(check::coalesce(inputs)?)
    }

    /// `root.name[subscript]`, with any number of names and subscripts.
    pub(super) fn subscripted(
        &mut self,
        root: &'a ast::Expr,
        mut chain: &'a [AccessExpr],
    ) -> Result<Expr> {
        let mut container = match root {
            ast::Expr::Identifier(first) => {
                let (mut qualifiers, mut name) = (Vec::new(), Name::new(first));
                while let [AccessExpr::Dot(ast::Expr::Identifier(next)), rest @ ..] = chain {
                    qualifiers.push(std::mem::replace(&mut name, Name::new(next)));
                    chain = rest;
                }
                self.column(&qualifiers, &name)?
            }
            other => self.expr(other)?,
        };
        self.totals.unsupported.refuse(container.columns())?;
        let is_array = container.data_type().element().is_some();
        refuse([(is_array && chain.len() > 1, NESTED)])?;
        for access in chain {
            let (name, mut args) = match access {
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    ("[]", vec![self.expr(index)?])
                }
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => {
                    let first = self.bound_or(lower_bound.as_ref(), 1)?;
                    (
                        "[:]",
                        vec![first, self.bound_or(upper_bound.as_ref(), i32::MAX)?],
                    )
                }
                AccessExpr::Dot(ast::Expr::Identifier(field)) => {
                    container = self.field_of(container, &Name::new(field))?;
                    continue;
                }
                other => return Err(Error::unsupported(format!("the access {}", excerpt(other)))),
            };
            if !container.data_type().is_extension() {
                let owner = type_name(container.data_type());
                return Err(Error::new(format!("{owner} has no subscripts")));
            }
            args.insert(0, container);
            container = self.overload(name, args)?;
        }
        Ok(container)
    }

    fn bound_or(&mut self, written: Option<&'a ast::Expr>, default: i32) -> Result<Expr> {
        written.map_or_else(|| Ok(Expr::literal(default)), |bound| self.expr(bound))
    }
}

fn empty(array: DataType) -> Expr {
    Expr::typed_literal(Value::array([]), array)
}
