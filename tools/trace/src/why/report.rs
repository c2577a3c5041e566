//! The reasons for a plan, as text and as the page's data.

use std::fmt::{self, Formatter};

use serde_json::{Value, json};

use super::lines::{Line, amount, margin};

/// Deeper lines are indented no further.
const MAX_INDENT: usize = 40;

pub(super) struct Report {
    pub plan: Vec<Line>,
    pub orders: Vec<JoinOrder>,
    pub choices: Vec<Choice>,
    pub views: Vec<String>,
}

pub(super) struct Alternative {
    pub title: String,
    pub cost: f64,
    /// What made it lose.
    pub reason: String,
    pub lines: Vec<Line>,
}

pub(super) struct JoinOrder {
    pub names: Vec<String>,
    /// What was asked of the joins beyond a convention, such as an order.
    pub traits: Option<String>,
    /// Whether the search left the order as it was.
    pub is_kept: bool,
    pub chosen: Alternative,
    pub losers: Vec<Alternative>,
    pub asked: Option<Alternative>,
    pub pairs: Option<Vec<Pair>>,
}

/// The join of two sets of relations, which have a bit for each.
pub(super) struct Pair {
    pub sets: [usize; 2],
    pub method: &'static str,
    pub rows: f64,
    pub cost: f64,
}

pub(super) struct Choice {
    pub title: String,
    pub chosen: Alternative,
    pub losers: Vec<Alternative>,
    pub not_offered: Vec<String>,
}

impl Line {
    /// How far off the estimate is, if it is the first bad one.
    fn alarm(&self) -> Option<String> {
        let ratio =
            (self.actual.filter(|_| self.is_first_bad)? as f64).max(1.0) / self.rows.max(1.0);
        let (factor, way) = if ratio > 1.0 {
            (ratio, "low")
        } else {
            (1.0 / ratio, "high")
        };
        Some(format!("first bad estimate: {factor:.0} times too {way}"))
    }

    fn to_json(&self) -> Value {
        json!({
            "depth": self.depth,
            "label": self.label,
            "rows": amount(self.rows),
            "source": self.source,
            "cost": self.cost.map(amount),
            "actual": self.actual.map(|rows| amount(rows as f64)),
            "alarm": self.alarm(),
        })
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let indent = 2 * (1 + self.depth.min(MAX_INDENT));
        write!(
            f,
            "{:indent$}{}  (rows={} from {}",
            "",
            self.label,
            amount(self.rows),
            self.source
        )?;
        let actual = self
            .actual
            .map(|rows| format!("actual rows={}", amount(rows as f64)));
        let cost = self.cost.map(|cost| format!("cost={}", amount(cost)));
        [actual, cost]
            .into_iter()
            .flatten()
            .try_for_each(|note| write!(f, "; {note}"))?;
        writeln!(
            f,
            "){}",
            self.alarm()
                .map(|alarm| format!("  <== {alarm}"))
                .unwrap_or_default()
        )
    }
}

impl Alternative {
    fn to_json(&self, best: &Self) -> Value {
        json!({
            "title": self.title,
            "cost": amount(self.cost),
            "margin": margin(self.cost, best.cost),
            "reason": self.reason,
            "lines": Value::from_iter(self.lines.iter().map(Line::to_json)),
        })
    }

    fn write(&self, f: &mut Formatter<'_>, role: &str, best: Option<&Self>) -> fmt::Result {
        write!(f, "{role}: {}  (cost {}", self.title, amount(self.cost))?;
        match best {
            Some(best) => writeln!(f, ", {})\n  {}", margin(self.cost, best.cost), self.reason),
            None => writeln!(f, ")"),
        }
    }

    fn write_lines(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.lines.iter().try_for_each(|line| write!(f, "{line}"))
    }
}

impl JoinOrder {
    fn note(&self) -> String {
        let traits = self
            .traits
            .iter()
            .map(|traits| format!("It was chosen for {traits}. "));
        let changed = (!self.is_kept).then(|| {
            "The search then changed some of these joins; see the choices below.".to_owned()
        });
        traits
            .chain(changed)
            .collect::<String>()
            .trim_end()
            .to_owned()
    }
}

impl Report {
    pub fn to_json(&self) -> Value {
        let all = |losers: &[Alternative], best| {
            Value::from_iter(losers.iter().map(|own| own.to_json(best)))
        };
        let orders = self.orders.iter().map(|own| {
            let pair = |pair: &Pair| {
                json!([
                    pair.sets[0],
                    pair.sets[1],
                    pair.method,
                    pair.rows,
                    pair.cost
                ])
            };
            json!({
                "names": own.names,
                "note": own.note(),
                "chosen": own.chosen.to_json(&own.chosen),
                "losers": all(&own.losers, &own.chosen),
                "asked": own.asked.as_ref().map(|asked| asked.to_json(&own.chosen)),
                "pairs": own.pairs.as_ref().map(|pairs| Value::from_iter(pairs.iter().map(pair))),
            })
        });
        let choices = self.choices.iter().map(|own| {
            json!({
                "title": own.title,
                "chosen": own.chosen.to_json(&own.chosen),
                "losers": all(&own.losers, &own.chosen),
                "notOffered": own.not_offered,
            })
        });
        json!({
            "plan": Value::from_iter(self.plan.iter().map(Line::to_json)),
            "orders": Value::from_iter(orders),
            "choices": Value::from_iter(choices),
            "views": self.views,
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "== Estimates\n")?;
        self.plan.iter().try_for_each(|line| write!(f, "{line}"))?;
        for order in &self.orders {
            writeln!(f, "\n== Join order\n")?;
            order.chosen.write(f, "Chosen", None)?;
            order.chosen.write_lines(f)?;
            Some(order.note())
                .iter()
                .filter(|note| !note.is_empty())
                .try_for_each(|note| writeln!(f, "{note}"))?;
            for loser in &order.losers {
                writeln!(f)?;
                loser.write(f, "Next best", Some(&order.chosen))?;
            }
            if let Some(asked) = &order.asked {
                writeln!(f)?;
                asked.write(f, "Yours", Some(&order.chosen))?;
                asked.write_lines(f)?;
            }
        }
        for choice in &self.choices {
            writeln!(f, "\n== {}\n", choice.title)?;
            choice.chosen.write(f, "Chosen", None)?;
            choice
                .chosen
                .lines
                .iter()
                .take(1)
                .try_for_each(|line| write!(f, "{line}"))?;
            for loser in &choice.losers {
                loser.write(f, "Lost", Some(&choice.chosen))?;
                loser.write_lines(f)?;
            }
            choice
                .not_offered
                .iter()
                .try_for_each(|text| writeln!(f, "{text}"))?;
        }
        if !self.views.is_empty() {
            writeln!(f, "\n== Materialized views\n\n{}", self.views.join("\n"))?;
        }
        Ok(())
    }
}
