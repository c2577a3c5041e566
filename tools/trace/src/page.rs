//! A trace as one web page. `viewer/data.js` describes the data that it reads.

use std::collections::hash_map::Entry;

use planner_runtime::{Cost, CumulativeCost, Cx, Derivation, Plan, Rule, StepKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::Trace;
use crate::memo::{Member, Set, Snapshot};
use crate::step::{Application, Change, label};
use crate::text::{cost, operator, place, step_name};

/// The page's modules, each after those whose constants it reads.
const SCRIPTS: [&str; 9] = [
    include_str!("../viewer/data.js"),
    include_str!("../viewer/elements.js"),
    include_str!("../viewer/place.js"),
    include_str!("../viewer/words.js"),
    include_str!("../viewer/plans.js"),
    include_str!("../viewer/memo.js"),
    include_str!("../viewer/rules.js"),
    include_str!("../viewer/why.js"),
    include_str!("../viewer/viewer.js"),
];

/// The modules as one, since a page from a file cannot import.
fn script() -> String {
    let lines = SCRIPTS.iter().flat_map(|module| module.lines());
    let code = lines.filter(|line| !line.starts_with("import "));
    code.flat_map(|line| [line.strip_prefix("export ").unwrap_or(line), "\n"])
        .collect()
}

impl Trace {
    /// A self-contained page that works offline: each application with the plan before and after
    /// and its rule's source, the memo, the final plan, and counts and times by rule. `title` says
    /// what was planned, such as the query's text.
    pub fn to_html(&self, cx: &Cx, title: &str) -> String {
        self.page(cx, title, Value::Null)
    }

    pub(crate) fn page(&self, cx: &Cx, title: &str, why: Value) -> String {
        let mut data = self.to_json(cx, title);
        data["why"] = why;
        // Nothing in the data can end its element once it has no `<`.
        let data = data.to_string().replace('<', "\\u003c");
        format!(
            "{}<style>\n{}</style>\n<script type=\"application/json\" id=\"data\">{data}</script>\n\
             <script type=\"module\">\n{}</script>\n",
            include_str!("../viewer/viewer.html"),
            include_str!("../viewer/viewer.css"),
            script(),
        )
    }

    /// The position of the application that made a derivation, if it was recorded.
    fn application_of(applications: &[&Application], derivation: &Derivation) -> Option<usize> {
        let at = applications.partition_point(|own| own.derivations <= derivation.number());
        let is_by = |own: &&Application| own.name.split(", ").any(|name| name == derivation.name());
        match applications.get(at).filter(|own| is_by(own)) {
            Some(_) => Some(at),
            // What a pass proposes to a search belongs to the pass.
            None if derivation.rule().is_none() => applications[..at].iter().rposition(is_by),
            None => None,
        }
    }

    fn rule_json(&self, cx: &Cx, rule: &Rule) -> Value {
        let counts = self
            .statistics
            .rules()
            .iter()
            .find(|counts| counts.rule == rule);
        let (calls, firings) = counts.map_or((0, 0), |counts| (counts.calls, counts.firings));
        let refusals = self.refusals(rule).zip(self.phases.first());
        let refusals =
            refusals.map(|(own, first)| own.describe(cx, rule, first.input, !own.matched()));
        json!({
            "name": rule.name(),
            "kind": rule.kind().to_string(),
            "place": place(rule, rule.line()),
            "doc": rule.doc(),
            "source": rule.source(),
            "calls": calls,
            "firings": firings,
            "ms": counts.map_or(0.0, |counts| counts.time.as_secs_f64() * 1e3),
            "refusals": refusals.unwrap_or_default(),
        })
    }

    fn to_json(&self, cx: &Cx, title: &str) -> Value {
        let mut seen = FxHashSet::default();
        let rules = self.phases.iter().flat_map(|phase| &phase.rules).copied();
        let rules: Vec<_> = rules
            .filter(|&rule| seen.insert(std::ptr::from_ref(rule)))
            .collect();
        let mut page = Page {
            cx,
            rules: &rules,
            labels: FxHashMap::default(),
            ids: FxHashMap::default(),
            nodes: Vec::new(),
        };
        let (mut phases, mut steps) = (Vec::new(), Vec::new());
        for (at, phase) in self.phases.iter().enumerate() {
            let memo = phase.memo.as_ref();
            steps.extend(
                phase
                    .applications
                    .iter()
                    .map(|application| page.step(at, memo, application)),
            );
            phases.push(
                json!({ "name": step_name(phase.kind), "memo": memo.map(|memo| page.memo(memo)) }),
            );
        }
        let plan = self.plan.map(|plan| page.node(None, plan));
        let nodes = self.plan.iter().flat_map(|&plan| cx.post_order(plan));
        let applications: Vec<_> = self
            .phases
            .iter()
            .flat_map(|phase| &phase.applications)
            .collect();
        let link = |step| {
            json!([
                Derivation::name(step),
                Self::application_of(&applications, step)
            ])
        };
        let others = self.times().parts().map(|part| {
            let is_own = |phase: &&crate::trace::Phase| phase.kind == StepKind::Pass(part.name);
            let runs: Vec<_> = self.phases.iter().filter(is_own).collect();
            json!({
                "name": part.name,
                "kind": part.kind,
                "calls": runs.len(),
                "firings": runs.iter().filter(|phase| !phase.applications.is_empty()).count(),
                "ms": part.time.as_secs_f64() * 1e3,
            })
        });
        let origins: Vec<_> = nodes
            .map(|node| {
                let total = node
                    .class()
                    .is_physical()
                    .then(|| cost(cx.ask(node.plan(), CumulativeCost)));
                let chain: Vec<_> = self.chain(node.plan()).into_iter().map(link).collect();
                json!({ "node": page.node(None, node.plan()), "chain": chain, "cost": total })
            })
            .collect();
        let mut labels: Vec<_> = page.labels.into_iter().collect();
        labels.sort_unstable_by_key(|&(_, id)| id);
        json!({
            "title": title,
            "stop": self.stop.map(|stop| stop.to_string()),
            "omitted": self.omitted,
            "labels": labels.into_iter().map(|(label, _)| label).collect::<Vec<_>>(),
            "nodes": page.nodes,
            "rules": rules.iter().map(|rule| self.rule_json(cx, rule)).collect::<Vec<_>>(),
            "others": others.collect::<Vec<_>>(),
            "ms": self.times().total().as_secs_f64() * 1e3,
            "phases": phases,
            "steps": steps,
            "plan": plan,
            "origins": origins,
        })
    }
}

/// Stores each label and node once, so that an application adds only what it changed.
struct Page<'a> {
    cx: &'a Cx,
    rules: &'a [&'static Rule],
    labels: FxHashMap<String, usize>,
    ids: FxHashMap<Plan, usize>,
    nodes: Vec<(usize, Vec<usize>)>,
}

impl Page<'_> {
    fn label(&mut self, text: String) -> usize {
        let next = self.labels.len();
        *self.labels.entry(text).or_insert(next)
    }

    fn node(&mut self, memo: Option<&Snapshot>, plan: Plan) -> usize {
        let (cx, plan) = (self.cx, if plan.is_set() { plan } else { plan.bare() });
        if let Entry::Occupied(known) = self.ids.entry(plan) {
            return *known.get();
        }
        let inputs = cx.node(plan).map_or(&[][..], |node| node.inputs());
        let inputs = inputs
            .iter()
            .map(|&input| cx.descend(|| self.node(memo, input)))
            .collect();
        let label = self.label(label(cx, memo, plan));
        self.nodes.push((label, inputs));
        self.ids.insert(plan, self.nodes.len() - 1);
        self.nodes.len() - 1
    }

    fn rule(&self, rule: &Rule) -> Option<usize> {
        self.rules.iter().position(|own| *own == rule)
    }

    fn step(&mut self, phase: usize, memo: Option<&Snapshot>, application: &Application) -> Value {
        let (before, results) = application.plans(self.cx, memo);
        let subject = match &application.change {
            Change::Replacement { before, .. } => Some(*before),
            Change::Alternatives { bound, .. } => Some(bound[0]),
            Change::Whole { .. } => None,
        };
        let path = match &application.change {
            Change::Replacement { path, .. } => Some(
                path.iter()
                    .map(|&(_, position)| position)
                    .collect::<Vec<_>>(),
            ),
            _ => None,
        };
        let expressions = application.expressions(self.cx).into_iter();
        let expressions =
            expressions.map(|(rule, before, after)| json!([self.rule(rule), before, after]));
        let expressions: Vec<_> = expressions.collect();
        json!({
            "phase": phase,
            "name": application.name,
            "rule": application.rule.and_then(|rule| self.rule(rule)),
            "subject": subject.map(|subject| self.label(operator(self.cx, subject))),
            "before": self.node(memo, before),
            "after": results.into_iter().map(|result| self.node(memo, result)).collect::<Vec<_>>(),
            "path": path,
            "set": application.set(memo),
            "expressions": expressions,
        })
    }

    fn memo(&mut self, memo: &Snapshot) -> Value {
        let sets: Vec<_> = memo.sets.iter().map(|set| self.set(memo, set)).collect();
        json!({ "root": memo.root, "sets": sets })
    }

    fn set(&mut self, memo: &Snapshot, set: &Set) -> Value {
        let cx = self.cx;
        let subsets = set.subsets.iter().map(|subset| {
            json!({ "traits": subset.traits.describe(cx), "best": subset.best, "chosen": subset.is_chosen })
        });
        let mut members: Vec<_> = set.members.iter().collect();
        members.sort_by_key(|member| {
            (
                cx.original(member.node).class().is_physical(),
                member.cost.unwrap_or(Cost::INFINITE),
            )
        });
        json!({
            "number": set.number,
            "label": self.label(operator(cx, set.plan)),
            "subsets": subsets.collect::<Vec<_>>(),
            "members": members.into_iter().map(|member| self.member(memo, member)).collect::<Vec<_>>(),
        })
    }

    fn member(&mut self, memo: &Snapshot, member: &Member) -> Value {
        let (cx, node) = (self.cx, self.cx.original(member.node));
        let inputs = node
            .inputs()
            .iter()
            .map(|&input| json!([memo.set_of(input), input.request().describe(cx)]));
        json!({
            "number": member.number,
            "operator": node.class().name(),
            "label": self.label(cx.describe(member.node)),
            "physical": node.class().is_physical(),
            "pruned": member.is_pruned,
            "cost": member.cost.map(cost),
            "added": member.added,
            "inputs": inputs.collect::<Vec<_>>(),
        })
    }
}
