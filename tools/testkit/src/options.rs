//! The `key: value` lines of a file or a case.

use planner_runtime::{Driver, MatchOrder};

const KEYS: [&str; 12] = [
    "rules",
    "program",
    "search",
    "order",
    "limit",
    "disable",
    "driver",
    "cost-model",
    "must-fire",
    "must-not-fire",
    "show",
    "fails",
];

const DRIVERS: [(&str, Driver); 4] = [
    ("top-down", Driver::TopDown),
    ("top-down-unbounded", Driver::TopDownUnbounded),
    ("iterative", Driver::Iterative),
    ("importance", Driver::Importance),
];

const ORDERS: [(&str, MatchOrder); 4] = [
    ("depth-first", MatchOrder::DepthFirst),
    ("top-down", MatchOrder::TopDown),
    ("bottom-up", MatchOrder::BottomUp),
    ("arbitrary", MatchOrder::Arbitrary),
];

/// What a case runs.
#[derive(Clone, Default)]
pub(crate) enum Steps {
    /// The suite's own program.
    #[default]
    Default,
    Program(String),
    /// The names in each step.
    Rules(Vec<Vec<String>>),
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub steps: Steps,
    pub search: Vec<String>,
    pub order: MatchOrder,
    pub limit: Option<usize>,
    pub disable: Vec<String>,
    pub driver: Option<Driver>,
    pub cost_model: Option<String>,
    pub must_fire: Vec<String>,
    pub must_not_fire: Vec<String>,
    pub show: Vec<String>,
    pub fails: bool,
}

impl Options {
    /// Takes `line` if it has the form of an option. The lists of what to disable and what must or
    /// must not fire grow; any other option replaces its earlier value.
    pub fn read(&mut self, line: &str) -> Result<bool, String> {
        let is_key = |key: &str| {
            !key.is_empty()
                && key
                    .bytes()
                    .all(|b| b.is_ascii_alphabetic() || b"-_".contains(&b))
        };
        let Some((key, value)) = line.trim().split_once(':').filter(|(key, _)| is_key(key)) else {
            return Ok(false);
        };
        let value = value.trim();
        let words = || {
            value
                .split([',', ' ', '\t'])
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
        };
        match key {
            "rules" => {
                let words: Vec<_> = words().collect();
                self.steps = Steps::Rules(
                    words
                        .split(|word| word == "then")
                        .map(<[_]>::to_vec)
                        .collect(),
                );
            }
            "program" => self.steps = Steps::Program(value.to_owned()),
            "search" => self.search = words().collect(),
            "order" => self.order = *pick("order", value, &ORDERS)?,
            "limit" => {
                self.limit = Some(
                    value
                        .parse()
                        .map_err(|_| format!("the limit `{value}` is not a count"))?,
                )
            }
            "disable" => self.disable.extend(words()),
            "driver" => self.driver = Some(*pick("driver", value, &DRIVERS)?),
            "cost-model" => self.cost_model = Some(value.to_owned()),
            "must-fire" => self.must_fire.extend(words()),
            "must-not-fire" => self.must_not_fire.extend(words()),
            "show" => self.show = words().collect(),
            "fails" => self.fails = *pick("answer", value, &[("yes", true), ("no", false)])?,
            _ => return Err(unknown("option", key, KEYS)),
        }
        Ok(true)
    }
}

pub(crate) fn pick<'a, T>(
    what: &str,
    name: &str,
    known: &'a [(impl AsRef<str>, T)],
) -> Result<&'a T, String> {
    let found = known
        .iter()
        .rfind(|(known, _)| known.as_ref() == name)
        .map(|(_, value)| value);
    found.ok_or_else(|| unknown(what, name, known.iter().map(|(known, _)| known.as_ref())))
}

/// Says that there is no such name, and suggests the nearest or, of a few, all.
pub(crate) fn unknown<'a>(
    what: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    const MAX_LISTED: usize = 12;
    let known: Vec<_> = known.into_iter().collect();
    let distances = known.iter().map(|known| {
        (
            strsim::damerau_levenshtein(&name.to_lowercase(), known),
            known,
        )
    });
    let hint = match distances
        .min()
        .filter(|(distance, _)| 3 * distance <= name.len())
    {
        Some((_, nearest)) => format!("; did you mean `{nearest}`?"),
        None if (1..=MAX_LISTED).contains(&known.len()) => {
            format!("; the choices are {}", known.join(", "))
        }
        None => String::new(),
    };
    format!("there is no {what} `{name}`{hint}")
}
