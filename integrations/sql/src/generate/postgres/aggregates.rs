//! The built-in aggregates in PostgreSQL.

use rules::algebra::Direction;
use rules::scalar::{AggregateCall, AggregateFunction, DataType, Expr, Functions, IsTest};

use super::{argument, picked};
use crate::generate::select::sort_keys;
use crate::generate::{Scope, Written};

/// A call of a built-in aggregate, in the parts that SQL has.
pub(in crate::generate) struct Call<'a> {
    pub name: &'a str,
    pub args: &'a [Expr],
    pub distinct: bool,
    pub order: Vec<(&'a Expr, Direction)>,
    pub filter: Option<Expr>,
}

impl<'a> Call<'a> {
    /// Undoes [`AggregateCall::in_order`], which names its function like `ordered_f[distinct, desc]`.
    pub fn of(call: &'a AggregateCall, scope: &Scope<'_>) -> Written<Self> {
        let mut own = Self {
            name: call.function.name(),
            args: &call.args,
            distinct: call.distinct,
            order: Vec::new(),
            filter: call.filter.clone(),
        };
        let unwrapped = |name: &'a str| {
            name.strip_prefix("ordered_")?
                .strip_suffix(']')?
                .rsplit_once('[')
        };
        while let Some((inner, words)) = unwrapped(own.name) {
            own.distinct |= words.starts_with("distinct");
            let direction = |word: &str| Direction {
                descending: word.starts_with("desc"),
                nulls_first: matches!(word, "desc" | "asc nulls first"),
            };
            let words = words.split(", ").filter(|word| *word != "distinct");
            let directions: Vec<_> = words.map(direction).collect();
            let (args, keys) = own
                .args
                .split_at(own.args.len().saturating_sub(directions.len()));
            // The inner sort comes last, so its keys come first.
            own.order.splice(..0, keys.iter().zip(directions));
            (own.name, own.args) = (inner, args);
        }
        if own.name == "count_rows"
            && !own.distinct
            && Functions::builtin().aggregate(own.name).as_ref() == Some(&call.function)
        {
            return Ok(Self {
                name: "count",
                args: &[],
                ..own
            });
        }
        if own.distinct {
            own.order.retain(|(key, _)| own.args.contains(key));
        }
        let is_builtin = match Functions::builtin().aggregate(own.name) {
            Some(AggregateFunction::Custom(_)) if own.name != call.function.name() => true,
            builtin => builtin.as_ref() == Some(&call.function),
        };
        match is_builtin {
            true => Ok(own),
            false => scope.refuse(format_args!("the aggregate {}", own.name)),
        }
    }

    /// Leaves out the rows in which an argument is NULL.
    pub fn skip_nulls(&mut self) {
        let tests = self.args.iter().map(|arg| arg.clone().is(IsTest::NotNull));
        self.filter = Some(Expr::and(self.filter.take().into_iter().chain(tests)));
    }

    /// `name(DISTINCT args ORDER BY keys) FILTER (WHERE filter)`.
    pub fn text(&self, name: &str, args: &str, scope: &Scope<'_>) -> Written {
        let distinct = if self.distinct { "DISTINCT " } else { "" };
        let key = |(key, direction): &(&Expr, Direction)| Ok((self.key(key, scope)?, *direction));
        let order = match &self.order.iter().map(key).collect::<Written<Vec<_>>>()?[..] {
            [] => String::new(),
            keys => format!(" ORDER BY {}", sort_keys(keys)),
        };
        Ok(format!(
            "{name}({distinct}{args}{order}){}",
            self.filter(scope)?
        ))
    }

    fn key(&self, key: &Expr, scope: &Scope<'_>) -> Written {
        match self.distinct && key.data_type().is_text() {
            // A `VARCHAR` would be converted as an argument, but not as a key.
            true => {
                let sql = scope.dialect().typed(&scope.sql(key)?, DataType::TEXT)?;
                Ok(scope.dialect().ordered(sql, DataType::TEXT))
            }
            false => sorted(key, scope),
        }
    }

    fn filter(&self, scope: &Scope<'_>) -> Written {
        let clause = |filter| Ok(format!(" FILTER (WHERE {})", scope.sql(filter)?));
        self.filter.as_ref().map_or(Ok(String::new()), clause)
    }

    /// With `DISTINCT`, an argument must be spelt as its sort key is.
    pub fn arguments(&self, scope: &Scope<'_>) -> Written {
        let arg = |arg| match self.distinct && self.order.iter().any(|key| key.0 == arg) {
            true => self.key(arg, scope),
            false => argument(arg, scope),
        };
        Ok(self
            .args
            .iter()
            .map(arg)
            .collect::<Written<Vec<_>>>()?
            .join(", "))
    }
}

fn sorted(key: &Expr, scope: &Scope<'_>) -> Written {
    Ok(scope
        .dialect()
        .ordered(argument(key, scope)?, key.data_type()))
}

pub(in crate::generate) fn aggregate(
    call: &AggregateCall,
    over: &str,
    scope: &Scope<'_>,
) -> Written {
    let (mut own, result) = (Call::of(call, scope)?, call.data_type);
    if !over.is_empty() && !own.order.is_empty() {
        return scope.refuse(format_args!("an ordered {} over a window", own.name));
    }
    let has_extremes = !matches!(result, DataType::Custom(_)) || result == super::ZONED;
    let sql = match (own.name, own.args) {
        ("count" | "count_rows", []) => own.text("count", "*", scope)?,
        ("count", [_, _, ..]) | ("count_rows", _) => {
            if own.name == "count" {
                own.skip_nulls();
            }
            own.text("count", &format!("ROW({})", own.arguments(scope)?), scope)?
        }
        (_, [arg])
            if arg.data_type() == DataType::Null
                && call.function.skips_nulls()
                && own.name != "count" =>
        {
            return scope.dialect().typed(
                &(own.text("min", "CAST(NULL AS INTEGER)", scope)? + over),
                result,
            );
        }
        ("min" | "max" | "any_value", [arg]) if result == DataType::Boolean => {
            let name = if own.name == "max" {
                "bool_or"
            } else {
                "bool_and"
            };
            own.text(name, &scope.sql(arg)?, scope)?
        }
        ("any_value", [arg]) if has_extremes => own.text("min", &argument(arg, scope)?, scope)?,
        ("min" | "max", [arg]) if has_extremes => {
            let sql = own.text(own.name, &sorted(arg, scope)?, scope)? + over;
            return Ok(picked(sql, result, scope));
        }
        ("min" | "max" | "any_value", [arg]) => {
            let all = match own.name {
                "any_value" => None,
                _ if !over.is_empty() => {
                    return scope.refuse(format_args!("{} of {result} over a window", own.name));
                }
                "min" => Some((arg, Direction::ASCENDING)),
                _ => Some((arg, Direction::DESCENDING)),
            };
            own.order.extend(all);
            own.skip_nulls();
            let sql = own.text("array_agg", &own.arguments(scope)?, scope)?;
            return Ok(format!("(({sql}{over})[1])"));
        }
        ("mode" | "percentile_cont" | "percentile_disc", [key, descending, direct @ ..]) => {
            let way = if descending.as_bool() == Some(true) {
                " DESC"
            } else {
                ""
            };
            let (name, direct, key) = (own.name, scope.list(direct)?, sorted(key, scope)?);
            let sql = format!(
                "{name}({direct}) WITHIN GROUP (ORDER BY {key}{way}){}",
                own.filter(scope)?
            );
            return Ok(picked(sql, result, scope));
        }
        _ if own.distinct && !own.order.is_empty() => {
            let sql = own.text(own.name, &own.arguments(scope)?, scope)?;
            return Ok(picked(sql, result, scope));
        }
        _ => own.text(own.name, &own.arguments(scope)?, scope)?,
    };
    Ok(sql + over)
}
