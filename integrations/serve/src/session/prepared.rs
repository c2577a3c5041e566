//! Statements whose parameters and columns are known.

use std::collections::HashMap;
use std::rc::Rc;

use bytes::Bytes;
use pgwire::messages::data::{FieldDescription, RowDescription};
use planner_runtime::Cancellation;
use ruleplan_sql::{ChosenPlan, PlanRequest, PrepareError};
use rules::catalog::{Catalog, CatalogVersion};
use rules::kept::KeptPlan;
use rules::scalar::{DataType, Value};
use rules::writes::{Delete, Insert, Merge, Update, Write};

use super::{Session, no_portal};
use crate::Limits;
use crate::command::{Command, Statement};
use crate::fault::{Fault, Result, state};
use crate::limits::{MAX_STATEMENT_MESSAGES, MAX_STATEMENTS};
use crate::settings::spelling;
use crate::types::{Format, WireType, modifier};

pub(super) struct Prepared {
    pub statement: Statement,
    /// Each as the client sends it, and as the plan takes it.
    pub parameters: Vec<(WireType, DataType)>,
    /// `None` if it gives no rows.
    pub columns: Option<Vec<(String, DataType)>>,
    pub planned: Option<Planned>,
}

#[derive(Clone)]
pub(super) struct Planned {
    /// The types that the client gave, which are part of the key in the plan cache.
    declared: Vec<DataType>,
    generic: KeptPlan,
    version: Option<CatalogVersion>,
    /// How its command tag starts, if it is a write.
    pub write: Option<&'static str>,
}

impl Session<'_> {
    pub(super) fn prepare(
        &self,
        statement: Statement,
        oids: &[u32],
        flag: &Cancellation,
    ) -> Result<Prepared> {
        self.transaction.admit(&statement.command)?;
        let given: Vec<_> = oids
            .iter()
            .map(|oid| WireType::declared(*oid))
            .collect::<Result<_>>()?;
        let declared = given
            .iter()
            .map(|wire| wire.map_or(DataType::Null, WireType::data_type));
        let planned =
            (!statement.sql.is_empty()).then(|| self.plan(&statement, declared.collect(), flag));
        let planned = planned.transpose()?;
        let texts = |names: &[&str]| {
            names
                .iter()
                .map(|name| (name.to_string(), DataType::TEXT))
                .collect()
        };
        let columns = match (&statement.command, &planned) {
            (Command::Run, Some(planned)) => planned.columns(),
            (Command::Explain { .. }, _) => Some(texts(&["QUERY PLAN"])),
            (Command::Show(Some(name)), _) => Some(texts(&[spelling(name)])),
            (Command::Show(None), _) => Some(texts(&["name", "setting"])),
            (
                Command::Fetch {
                    name,
                    is_move: false,
                    ..
                },
                _,
            ) => {
                let cursor = self.portals.get(name).ok_or_else(|| no_portal(name))?;
                cursor.prepared.columns.clone()
            }
            _ => None,
        };
        let types = planned
            .as_ref()
            .map_or(&[][..], |planned| planned.generic.parameters());
        let parameter = |(at, &data_type): (usize, &DataType)| {
            let given = given.get(at).copied().flatten();
            (given.unwrap_or_else(|| WireType::of(data_type)), data_type)
        };
        Ok(Prepared {
            parameters: types.iter().enumerate().map(parameter).collect(),
            statement,
            columns,
            planned,
        })
    }

    fn plan(
        &self,
        statement: &Statement,
        declared: Vec<DataType>,
        flag: &Cancellation,
    ) -> Result<Planned> {
        let generic = self.ask(statement, &declared, flag, |request| request.prepare())?;
        let cx = self.shared.plans.planner().context();
        let nodes = cx.post_order(generic.open(&cx)?.plan);
        let write = nodes.iter().find_map(|node| match node.get::<Write>() {
            None => None,
            _ if node.get::<Insert>().is_some() => Some("INSERT 0"),
            _ if node.get::<Update>().is_some() => Some("UPDATE"),
            _ if node.get::<Delete>().is_some() => Some("DELETE"),
            _ => node.get::<Merge>().map(|_| "MERGE"),
        });
        Ok(Planned {
            declared,
            generic,
            version: self.catalog_version(),
            write,
        })
    }

    /// The plan to run with these values.
    pub(super) fn choose(
        &self,
        prepared: &Prepared,
        values: &[Value],
        flag: &Cancellation,
    ) -> Result<KeptPlan> {
        let planned = prepared.planned.as_ref();
        let planned =
            planned.ok_or_else(|| Fault::new(state::INTERNAL, "the statement has no plan"))?;
        if values.is_empty() && planned.version == self.catalog_version() {
            return Ok(planned.generic.clone());
        }
        let ChosenPlan { plan, .. } =
            self.ask(&prepared.statement, &planned.declared, flag, |request| {
                request.choose(values)
            })?;
        // The client will read the rows by the description that it has.
        let types = |plan: &KeptPlan| {
            plan.columns()
                .map(|(_, own)| WireType::of(own).oid())
                .collect::<Vec<_>>()
        };
        if planned.version != self.catalog_version() && types(&plan) != types(&planned.generic) {
            let message =
                "cached plan must not change result type, as the new search_path makes it";
            return Err(Fault::new(state::UNSUPPORTED, message));
        }
        Ok(plan)
    }

    fn ask<T>(
        &self,
        statement: &Statement,
        types: &[DataType],
        flag: &Cancellation,
        question: impl FnOnce(PlanRequest<'_>) -> Result<T, PrepareError>,
    ) -> Result<T> {
        let path = self.context.settings.borrow().search_path().clone();
        let catalog = self.shared.served.along(&path);
        let request = self.shared.plans.request(&catalog, &statement.sql);
        let answer = question(request.with_types(types).with_cancellation(flag.clone()));
        for warning in self.shared.served.take_warnings() {
            (self.shared.log)(&warning);
        }
        answer.map_err(|error| Fault::of_planning(error, &statement.sql, statement.offset))
    }

    fn catalog_version(&self) -> Option<CatalogVersion> {
        let settings = self.context.settings.borrow();
        self.shared.served.along(settings.search_path()).version()
    }
}

impl Planned {
    /// A write without `RETURNING` has no rows for the client.
    pub fn columns(&self) -> Option<Vec<(String, DataType)>> {
        let columns = self
            .generic
            .columns()
            .map(|(name, own)| (name.to_owned(), own));
        Some(columns.collect::<Vec<_>>())
            .filter(|columns| !columns.is_empty() || self.write.is_none())
    }
}

/// A format for each of `count` values, from no code, one code for all, or one for each.
pub(super) fn formats(codes: &[i16], count: usize) -> Result<Vec<Format>> {
    let format = |code: &i16| match code {
        0 => Ok(Format::Text),
        1 => Ok(Format::Binary),
        _ => Err(Fault::protocol(format!("there is no format {code}"))),
    };
    match codes {
        [] => Ok(vec![Format::Text; count]),
        [all] => Ok(vec![format(all)?; count]),
        _ if codes.len() == count => codes.iter().map(format).collect(),
        _ => Err(Fault::protocol(format!(
            "{} formats were given for {count} values",
            codes.len()
        ))),
    }
}

impl Prepared {
    pub fn read_values(&self, values: &[Option<Bytes>], codes: &[i16]) -> Result<Vec<Value>> {
        let (needed, given) = (self.parameters.len(), values.len());
        if needed != given {
            let message =
                format!("the statement has {needed} parameters, but {given} values were given");
            return Err(Fault::protocol(message));
        }
        let formats = formats(codes, given)?;
        let read = |at: usize| {
            let (Some(bytes), (wire, target)) = (&values[at], self.parameters[at]) else {
                return Ok(Value::Null);
            };
            wire.read(bytes, formats[at], target)
                .map_err(|fault| Fault {
                    message: format!("parameter ${}: {}", at + 1, fault.message),
                    ..fault
                })
        };
        (0..given).map(read).collect()
    }

    /// A column without a format is text.
    pub fn description(&self, formats: &[Format]) -> Option<RowDescription> {
        let field = |(at, (name, data_type)): (usize, &(String, DataType))| {
            let (wire, format) = (
                WireType::of(*data_type),
                formats.get(at) == Some(&Format::Binary),
            );
            // A header of a file may have a zero byte, which would end the name.
            let name = name.replace('\0', "");
            FieldDescription::new(
                name,
                0,
                0,
                wire.oid(),
                wire.length(),
                modifier(*data_type),
                format.into(),
            )
        };
        let fields = self.columns.as_ref()?.iter().enumerate().map(field);
        Some(RowDescription::new(fields.collect()))
    }
}

/// A session's statements, each with its size. The unnamed one has the empty name.
pub(super) struct Statements {
    by_name: HashMap<String, (Rc<Prepared>, usize)>,
    bytes: usize,
    max_bytes: usize,
}

impl Statements {
    pub fn new(limits: &Limits) -> Self {
        Self {
            by_name: HashMap::new(),
            bytes: 0,
            max_bytes: limits.message_bytes.saturating_mul(MAX_STATEMENT_MESSAGES),
        }
    }

    pub fn get(&self, name: &str) -> Result<Rc<Prepared>> {
        let found = self.by_name.get(name).map(|(prepared, _)| prepared.clone());
        let message = || format!("there is no prepared statement \"{name}\"");
        found.ok_or_else(|| Fault::new(state::UNDEFINED_STATEMENT, message()))
    }

    pub fn add(&mut self, name: String, prepared: Prepared, bytes: usize) -> Result<()> {
        if self.by_name.contains_key(&name) {
            let message = format!("the prepared statement {name} exists already");
            return Err(Fault::new(state::DUPLICATE_STATEMENT, message));
        }
        let is_full = self.by_name.len() >= MAX_STATEMENTS || self.bytes + bytes > self.max_bytes;
        if is_full && !name.is_empty() {
            let limit = format!(
                "{MAX_STATEMENTS} prepared statements, or {} bytes of them",
                self.max_bytes
            );
            return Err(Fault::new(
                state::LIMIT_EXCEEDED,
                format!("the session is at its limit of {limit}"),
            ));
        }
        self.bytes += bytes;
        self.by_name.insert(name, (Rc::new(prepared), bytes));
        Ok(())
    }

    pub fn remove(&mut self, name: &str) {
        self.bytes -= self.by_name.remove(name).map_or(0, |(_, bytes)| bytes);
    }

    pub fn clear(&mut self) {
        self.by_name.clear();
        self.bytes = 0;
    }
}
