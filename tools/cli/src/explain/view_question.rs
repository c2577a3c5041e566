//! What `--why-not` says of materialized views.

use planner_runtime::{Cx, Plan};
use rules::catalog::Table;
use rules::views::{MaterializedViews, USE_MATERIALIZED_VIEW, Verdict, verdicts};

/// With more views than this, those over other tables are only counted.
const MAX_LISTED: usize = 20;

pub(crate) enum ViewQuestion {
    All,
    Only(Vec<Table>),
}

impl ViewQuestion {
    /// `None` unless there are views, and `name` is that of their rule or of one of them.
    pub fn new(cx: &Cx, name: &str) -> Option<Self> {
        let tables = cx
            .context::<MaterializedViews>()?
            .iter()
            .map(|view| view.table());
        if name == USE_MATERIALIZED_VIEW.name() {
            return Some(Self::All);
        }
        let is_named = |table: &&Table| {
            table.name().eq_ignore_ascii_case(name) || table.to_string().eq_ignore_ascii_case(name)
        };
        let named: Vec<_> = tables.filter(is_named).cloned().collect();
        (!named.is_empty()).then_some(Self::Only(named))
    }

    pub fn answer(&self, cx: &Cx, best: Plan) -> String {
        let mut verdicts = verdicts(cx, best);
        let count = verdicts.len();
        match self {
            _ if count == 0 => {
                return "No view is used: this run did not look for any.\n".to_owned();
            }
            Self::Only(tables) => verdicts.retain(|own| tables.contains(own.view().table())),
            Self::All if count > MAX_LISTED => verdicts.retain(Verdict::is_near),
            Self::All => {}
        }
        let mut text: String = verdicts.iter().map(|own| format!("{own}\n")).collect();
        if matches!(self, Self::All) && verdicts.len() < count {
            text += &format!(
                "{} views join other tables than the query.\n",
                count - verdicts.len()
            );
        }
        text
    }
}
