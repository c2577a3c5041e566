//! Divides a plan into regions that can be converted, and has each of them planned.
//!
//! The walk goes up from the leaves. A relation that can be converted joins the regions of its
//! inputs. Any other ends them, stays as it is, and is a leaf to the region above.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use planner_runtime::{Budget, Cx, Plan, RunOptions, Stop};
use rules::Query;
use rules::catalog::Catalog;
use rules::estimate::RowCount;

use crate::Optimizer;
use crate::error::{Error, Inexpressible, MAX_FIELDS, Refusal, Result, invalid};
use crate::export::Exporter;
use crate::host::Host;
use crate::import::{Imported, Importer, is_convertible};
use crate::message::{Message, Value};
use crate::references::SUBQUERY_INPUTS;
use crate::shape::{self, INPUTS};
use crate::statistics::{Statistics, kept_rows};
use crate::types::Type;

/// A relation whose kept parts have been optimized below.
#[derive(Clone)]
struct Part {
    rel: Message,
    columns: Option<Vec<Type>>,
    /// Whether a relation above may rely on the order of its rows.
    is_ordered: bool,
    /// The region that it is the top of, until that has been planned.
    region: Option<Imported>,
    /// Its estimated rows, once it has no region.
    rows: Option<f64>,
    /// It is above the relations with lower numbers, or to their right.
    number: usize,
}

impl Part {
    fn unknown(rel: &Message) -> Self {
        Self {
            rel: rel.clone(),
            columns: None,
            is_ordered: true,
            region: None,
            rows: None,
            number: 0,
        }
    }
}

/// The optimization of one plan.
pub(crate) struct Walk<'a> {
    optimizer: &'a Optimizer,
    narrows_joins: bool,
    started: Instant,
    cx: Cx,
    host: Host,
    statistics: Statistics<'a>,
    /// The plan's trees so far, which a reference may read.
    trees: Vec<Part>,
    relations: usize,
    /// Those of all relations so far.
    fields: usize,
    /// How many subqueries the walk is in.
    subqueries: usize,
    has_panicked: bool,
    notes: Vec<String>,
}

/// The optimized plan, and what was left undone.
pub(crate) fn optimize(
    optimizer: &Optimizer,
    plan: &Message,
    catalog: Option<&dyn Catalog>,
    started: Instant,
    narrows_joins: bool,
) -> Result<(Message, Vec<String>)> {
    let mut walk = Walk {
        optimizer,
        narrows_joins,
        started,
        cx: optimizer.planner.context(),
        host: Host::of(plan)?,
        statistics: Statistics::new(catalog),
        trees: Vec::new(),
        relations: 0,
        fields: 0,
        subqueries: 0,
        has_panicked: false,
        notes: Vec::new(),
    };
    let trees = plan
        .messages("relations")
        .map(|tree| walk.tree(tree))
        .collect::<Result<Vec<_>>>()?;
    for name in std::mem::take(&mut walk.statistics.missing) {
        walk.note(format!("the catalog has no table {name}"));
    }
    Ok((
        walk.host
            .functions
            .plan
            .with("relations", Value::list(trees)),
        walk.notes,
    ))
}

impl<'a> Walk<'a> {
    fn tree(&mut self, tree: &Message) -> Result<Message> {
        let root = tree.message("root");
        let part = match root.map_or(tree.message("rel"), |root| root.message("input")) {
            Some(rel) => self.finished(rel)?,
            None if root.unwrap_or(tree).has_unknown() => {
                self.trees.push(Part::unknown(tree));
                return Ok(tree.clone());
            }
            None => return invalid("an entry of `relations` has no relation"),
        };
        if let (Some(root), Some(columns)) = (root, &part.columns) {
            shape::check_names(root, columns)?;
        }
        let rel = part.rel.clone();
        self.trees.push(part);
        Ok(match root {
            Some(root) => tree.clone().with("root", root.clone().with("input", rel)),
            None => tree.clone().with("rel", rel),
        })
    }

    fn finished(&mut self, rel: &Message) -> Result<Part> {
        let part = self.visit(rel)?;
        Ok(self.finish(part))
    }

    fn visit(&mut self, rel: &Message) -> Result<Part> {
        let part = self.part(rel)?;
        self.fields += part.columns.as_ref().map_or(0, Vec::len);
        match self.fields <= MAX_FIELDS {
            true => Ok(part),
            false => Err(Error::TooWide),
        }
    }

    fn part(&mut self, rel: &Message) -> Result<Part> {
        let Some((kind, body)) = rel.choice() else {
            return match rel.has_only(&[]) {
                true => invalid("a relation is empty"),
                false => Ok(Part::unknown(rel)),
            };
        };
        if kind == "reference" && !body.has_unknown() {
            let tree = usize::try_from(body.int("subtree_ordinal"))
                .ok()
                .and_then(|at| self.trees.get(at));
            let tree = tree.cloned().unwrap_or_else(|| Part::unknown(rel));
            return Ok(Part {
                rel: rel.clone(),
                number: self.next_number(),
                ..tree
            });
        }
        shape::check_required(kind, body)?;
        let mut inputs = Vec::new();
        let body = body.map_children(|name, child| -> Result<_> {
            if !INPUTS.contains(&name) {
                return self.in_subqueries(child);
            }
            inputs.push(self.visit(child)?);
            Ok(child.clone())
        })?;
        let number = self.next_number();

        let rows: Option<Vec<_>> = inputs
            .iter()
            .map(|input| input.columns.as_deref())
            .collect();
        let direct =
            rows.map(|rows| shape::direct_columns(&self.host.functions, (kind, &body), &rows));
        let direct = direct.transpose()?.flatten();
        let columns = match (direct.clone(), body.at(&["common", "emit"])) {
            (Some(direct), _) => Some(shape::emitted(&body, direct)?),
            (None, emit) => emit.map(|emit| vec![Type::UNKNOWN; emit.list("output_mapping").len()]),
        };
        let has_ordered_input = inputs.iter().any(|input| input.is_ordered);
        let is_ordered = match kind {
            "filter" | "project" | "fetch" => has_ordered_input,
            "read" | "join" | "cross" | "aggregate" | "set" => shape::is_altered(&body),
            _ => true,
        };
        // A measure may collect its rows in order, and rules may put a join below an aggregate.
        let needs_order = kind == "aggregate" && has_ordered_input;
        let region = match direct.filter(|_| is_convertible(kind, &body) && !needs_order) {
            Some(direct) => self.import((kind, &body), &inputs, &direct)?,
            None => None,
        };
        let mut rows = None;
        if region.is_none() {
            inputs = inputs.into_iter().map(|input| self.finish(input)).collect();
            rows = kept_rows(
                kind,
                &body,
                &Vec::from_iter(inputs.iter().map(|input| input.rows)),
            );
            if kind == "read" && rows.is_none() {
                rows = self.importer().stored_rows(&body)?;
            }
        }
        let mut inputs = inputs.into_iter();
        let body = body.map_children(|name, child| -> Result<_> {
            let input = INPUTS.contains(&name).then(|| inputs.next()).flatten();
            Ok(input.map_or_else(|| child.clone(), |input| input.rel))
        })?;
        Ok(Part {
            rel: Message::of(kind, body),
            columns,
            is_ordered,
            region,
            rows,
            number,
        })
    }

    /// Optimizes the relation of each subquery by itself.
    fn in_subqueries(&mut self, message: &Message) -> Result<Message> {
        message.map_children(|name, child| match name {
            "literal" | "type" | "output_type" => Ok(child.clone()),
            "subquery" => child.map_children(|_, subquery| {
                subquery.map_children(|name, part| match SUBQUERY_INPUTS.contains(&name) {
                    true => {
                        self.subqueries += 1;
                        let finished = self.finished(part);
                        self.subqueries -= 1;
                        Ok(finished?.rel)
                    }
                    false => self.in_subqueries(part),
                })
            }),
            _ => self.in_subqueries(child),
        })
    }

    fn next_number(&mut self) -> usize {
        self.relations += 1;
        self.relations
    }

    fn importer(&mut self) -> Importer<'_, 'a> {
        Importer {
            cx: &self.cx,
            host: &mut self.host,
            statistics: &mut self.statistics,
            number: self.relations,
        }
    }

    fn import(
        &mut self,
        relation: (&str, &Message),
        inputs: &[Part],
        direct: &[Type],
    ) -> Result<Option<Imported>> {
        let mut importer = self.importer();
        let imported = inputs.iter().map(|input| {
            let columns = input.columns.as_deref().unwrap_or_default();
            input
                .region
                .clone()
                .unwrap_or_else(|| importer.opaque(&input.rel, input.number, columns, input.rows))
        });
        let imported = Vec::from_iter(imported);
        match importer.relation(relation, &imported, direct) {
            Ok(region) => Ok(Some(region)),
            Err(Refusal::MustStay) => Ok(None),
            Err(Refusal::Failed(error)) => Err(error),
        }
    }

    /// Plans the part's region. If that fails, it stays as it was written.
    fn finish(&mut self, mut part: Part) -> Part {
        let Some(region) = part.region.take().filter(|_| !self.has_panicked) else {
            return part;
        };
        match catch_unwind(AssertUnwindSafe(|| self.plan(&region))) {
            Ok(Ok((rel, rows))) => {
                part.rows = rows;
                part.rel = rel.map_or_else(|| part.rel.clone(), |rel| with_hint_of(&part.rel, rel));
            }
            Ok(Err(reason)) => self.note(format!("a part is left as it was: {reason}")),
            Err(_) => {
                self.has_panicked = true;
                self.note("the rest is left as it was: the planner panicked".into());
            }
        }
        part
    }

    /// The better relation, if there is one, and its rows, if they are known.
    fn plan(
        &mut self,
        region: &Imported,
    ) -> Result<(Option<Message>, Option<f64>), Box<dyn std::error::Error>> {
        let written = self.importer().exactly(region);
        let named = region
            .columns
            .iter()
            .map(|(id, _)| (*id, rules::columns(&self.cx).name(*id)));
        let query = Query::new(written, named.collect(), Default::default());
        let time = self
            .optimizer
            .time_limit
            .saturating_sub(self.started.elapsed());
        if time == Duration::ZERO {
            return Err("the time limit was reached".into());
        }
        let options = RunOptions::new().budget(Budget::default().time(time));
        let outcome = rules::optimize_with(&self.optimizer.planner, &mut self.cx, &query, options)?;
        if outcome.stop() != Stop::Complete {
            self.note(format!("a search was cut short: {}", outcome.stop()));
        }
        // Functions stay declared only for a relation that is used.
        let declared = self.host.functions.plan.clone();
        let before = self.export(written, region, true).ok();
        self.host.functions.plan = declared.clone();
        let after = self.export(outcome.plan(), region, false);
        let is_changed = after
            .as_ref()
            .is_ok_and(|after| before.is_none_or(|before| before != *after));
        if !is_changed {
            self.host.functions.plan = declared;
        }
        let rel = after?;
        Ok((
            is_changed.then_some(rel),
            region
                .is_sized
                .then(|| self.cx.ask(outcome.plan(), RowCount)),
        ))
    }

    fn export(
        &mut self,
        plan: Plan,
        region: &Imported,
        is_as_written: bool,
    ) -> Result<Message, Inexpressible> {
        let (build_side, narrows_joins) = (self.optimizer.build_side, self.narrows_joins);
        let mut exporter = Exporter {
            cx: &self.cx,
            host: &mut self.host,
            build_side,
            narrows_joins,
            is_as_written,
            is_in_subquery: self.subqueries > 0,
        };
        exporter.export(plan, &region.columns)
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// The top of a region gives the same rows as before, so its hint still holds.
fn with_hint_of(old: &Message, new: Message) -> Message {
    let hint = old
        .choice()
        .and_then(|(_, body)| body.at(&["common", "hint"]));
    match (hint, new.choice()) {
        (Some(hint), Some((kind, body))) if is_convertible(kind, body) => {
            let common = body.message("common").cloned();
            let common = common.unwrap_or_else(|| Message::of("direct", Message::default()));
            Message::of(
                kind,
                body.clone()
                    .with("common", common.with("hint", hint.clone())),
            )
        }
        _ => new,
    }
}
