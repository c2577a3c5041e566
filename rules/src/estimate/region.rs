//! The rows of any set of relations in a region of joins.
//!
//! The estimate is a product: the rows of each relation, and a factor for each condition or class
//! of equal columns. Every factor depends on the set and on the relations alone, never on an
//! estimate of another join, so all orders of one set agree. Samples and common values add one last
//! factor for the set as a whole.

mod factors;

use std::cell::RefCell;
use std::rc::Rc;

use planner_runtime::{Cx, Metadata, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::heard::Corrections;
use super::matching::KeyColumn;
use super::observed::Observed;
use super::profile::{Profile, ProfileOf};
use super::selection::ENOUGH_HITS;
use super::{Evidence, Magnitude, RowCount, share};
use crate::ColumnId;
use crate::region::{Positions, Region};

enum Factor {
    /// Applies once all of `needs` are joined.
    Fixed { needs: Positions, value: f64 },
    /// The columns of one class, each with its relation.
    Equal(SmallVec<[(usize, KeyColumn); 2]>),
    /// What a provider knows better about the columns of one class.
    Heard(Corrections),
    /// Corrects for several classes that `relation` shares with another. The first partner that
    /// is present counts.
    Composite {
        relation: usize,
        partners: Vec<(usize, f64)>,
    },
}

struct Relation {
    rows: f64,
    /// The share of the rows in which an outer join pads it with NULL.
    padded: f64,
    factors: SmallVec<[u32; 4]>,
}

pub(crate) struct RegionEstimate {
    pub region: Region,
    relations: Vec<Relation>,
    factors: Vec<Factor>,
    observed: Option<Observed>,
    /// Of the join of the last relation, if that is attached.
    last_evidence: Option<Evidence>,
}

impl RegionEstimate {
    pub fn new(cx: &Cx, region: Region) -> Self {
        let relations = region.relations.iter().map(|relation| Relation {
            rows: cx.ask(relation.plan, RowCount),
            padded: 0.0,
            factors: SmallVec::new(),
        });
        let plans = region.relations.iter().map(|relation| relation.plan);
        let mut estimate = Self {
            relations: relations.collect(),
            observed: Observed::new(cx, plans, &region.classes, ENOUGH_HITS),
            region,
            factors: Vec::new(),
            last_evidence: None,
        };
        estimate.add_attachments(cx);
        estimate.add_classes(cx);
        estimate.add_composite_keys(cx);
        estimate.add_conditions(cx);
        for (id, factor) in (0..).zip(&estimate.factors) {
            let mut enlist = |relation: usize| estimate.relations[relation].factors.push(id);
            match factor {
                Factor::Fixed { needs, .. } => needs.iter().copied().for_each(enlist),
                Factor::Equal(members) => members.iter().for_each(|member| enlist(member.0)),
                Factor::Heard(corrections) => corrections.relations().for_each(enlist),
                Factor::Composite { relation, partners } => {
                    enlist(*relation);
                    partners.iter().for_each(|partner| enlist(partner.0));
                }
            }
        }
        estimate
    }

    /// The rows of the whole region.
    fn whole(&self) -> f64 {
        let grow = |rows, next| self.grow(rows, |other| other < next, next);
        self.rows((0..self.relations.len()).fold(Magnitude::ONE, grow), |_| {
            true
        })
    }

    /// The rows of a set, given the [product](Self::grow) of its factors.
    #[inline]
    pub fn rows(&self, product: Magnitude, has: impl Fn(usize) -> bool) -> f64 {
        match &self.observed {
            None => product.rows(),
            Some(observed) => {
                (product * observed.correction(has, &|set| self.by_classes(set))).rows()
            }
        }
    }

    /// The product for a set of relations, with the factors for equal columns alone.
    fn by_classes(&self, set: &[usize]) -> f64 {
        let is_of_class =
            |factor: &Factor| matches!(factor, Factor::Equal(_) | Factor::Composite { .. });
        let grow = |rows, at| {
            self.grow_by(
                is_of_class,
                rows,
                |other| set[..at].contains(&other),
                set[at],
            )
        };
        (0..set.len()).fold(Magnitude::ONE, grow).rows()
    }

    /// What the rows of the whole region rest on, if that is more than counts.
    pub(super) fn evidence(&self) -> Option<Evidence> {
        if self
            .factors
            .iter()
            .any(|factor| matches!(factor, Factor::Heard(_)))
        {
            return Some(Evidence::Provider);
        }
        self.last_evidence.or_else(|| {
            let observed = self.observed.as_ref()?;
            Evidence::of_join(observed, observed.hits(&|set| self.by_classes(set)))
        })
    }

    pub(super) fn has_samples(&self) -> bool {
        self.observed.as_ref().is_some_and(Observed::has_samples)
    }

    /// The product for a set with the relation `added`, given that without it.
    #[inline]
    pub fn grow(&self, product: Magnitude, has: impl Fn(usize) -> bool, added: usize) -> Magnitude {
        self.grow_by(|_| true, product, has, added)
    }

    #[inline]
    fn grow_by(
        &self,
        counts: impl Fn(&Factor) -> bool,
        mut rows: Magnitude,
        has: impl Fn(usize) -> bool,
        added: usize,
    ) -> Magnitude {
        rows *= self.relations[added].rows;
        for &factor in &self.relations[added].factors {
            match &self.factors[factor as usize] {
                factor if !counts(factor) => {}
                Factor::Fixed { needs, value } => {
                    if needs.iter().all(|&needed| needed == added || has(needed)) {
                        rows *= *value;
                    }
                }
                Factor::Equal(members) => rows = with_equal_column(rows, members, &has, added),
                Factor::Heard(corrections) => {
                    rows *= corrections.within(&|other| other == added || has(other))
                        / corrections.within(&has);
                }
                Factor::Composite { relation, partners } => {
                    let value = |has: &dyn Fn(usize) -> bool| {
                        let first =
                            has(*relation).then(|| partners.iter().find(|partner| has(partner.0)));
                        first.flatten().map_or(1.0, |partner| partner.1)
                    };
                    rows *= value(&|other| other == added || has(other)) / value(&has);
                }
            }
        }
        rows
    }

    /// The rows that leave `rows` once the condition at this position is tested.
    pub fn before_condition(&self, rows: f64, condition: usize) -> f64 {
        let first = self.factors.len() - self.region.conditions.len();
        match self.factors[first + condition] {
            Factor::Fixed { value, .. } if value > 0.0 => {
                (rows / value).min(super::magnitude::MAX_ROWS)
            }
            _ => rows,
        }
    }

    /// The profile of a column in its own relation.
    fn unjoined(&self, cx: &Cx, column: ColumnId) -> Option<(usize, Profile)> {
        let relation = self.region.relation_of(column)?;
        let mut profile = cx.ask(self.region.relations[relation].plan, ProfileOf(column));
        profile.nulls += (1.0 - profile.nulls) * self.relations[relation].padded;
        Some((relation, profile))
    }

    /// The profile of a column in the whole region, which has `all_rows`.
    pub(super) fn profile(&self, cx: &Cx, column: ColumnId, all_rows: f64) -> Option<Profile> {
        let joined = |column| {
            let (relation, profile) = self.unjoined(cx, column)?;
            let rows = self.relations[relation].rows;
            Some(profile.thinned(rows, share(all_rows, rows)))
        };
        let equal = self
            .region
            .class_of(column)
            .into_iter()
            .flat_map(|class| &self.region.classes[class]);
        Some(
            equal
                .filter_map(|member| joined(member.1))
                .fold(joined(column)?, |own, other| Profile {
                    distinct: own.distinct.min(other.distinct),
                    domain: own.domain.min(other.domain),
                    measured: own.measured || other.measured,
                    nulls: 0.0,
                    range: own
                        .range
                        .zip(other.range)
                        .map(|(a, b)| (a.0.max(b.0), a.1.min(b.1)))
                        .filter(|range| range.0 <= range.1)
                        .or(own.range),
                    ..own
                }),
        )
    }
}

/// The factor of a class is the least domain over the spread of each column.
#[inline]
fn with_equal_column(
    mut rows: Magnitude,
    members: &[(usize, KeyColumn)],
    has: impl Fn(usize) -> bool,
    added: usize,
) -> Magnitude {
    let (mut least, mut count, mut present, mut new) = (f64::INFINITY, 0, 1.0, &members[0].1);
    for (relation, column) in members {
        if *relation == added {
            new = column;
        } else if has(*relation) {
            (least, count, present) = (least.min(column.domain), count + 1, column.present);
        }
    }
    if count == 0 {
        return rows;
    }
    if new.domain < least {
        rows *= new.domain / least;
        for (_, column) in members.iter().filter(|member| has(member.0)) {
            rows *= column.spread(least) / column.spread(new.domain);
        }
    }
    let present = if count == 1 {
        present * new.present
    } else {
        new.present
    };
    rows * (present / new.spread(least.min(new.domain)))
}

/// What is already known of the joins that were built in place of others.
#[derive(Default)]
pub(crate) struct Remembered {
    rows: RefCell<FxHashMap<Plan, f64>>,
    regions: RefCell<FxHashMap<Plan, Rc<RegionEstimate>>>,
}

impl Remembered {
    pub fn keep_rows(&self, plan: Plan, rows: f64) {
        self.rows.borrow_mut().insert(plan, rows);
    }

    pub fn keep_region(&self, plan: Plan, estimate: &Rc<RegionEstimate>) {
        self.regions.borrow_mut().insert(plan, Rc::clone(estimate));
    }
}

/// The rows of the region whose top is `plan`, if it is one.
pub(super) fn rows(cx: &Cx, plan: Plan) -> Option<f64> {
    let remembered = cx
        .context::<Remembered>()
        .and_then(|known| known.rows.borrow().get(&plan).copied());
    remembered.or_else(|| Some(RegionEstimate::new(cx, Region::at(cx, plan)?).whole()))
}

/// The estimate of the region whose top is the plan, if it is one.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct EstimatedRegion;

impl Metadata for EstimatedRegion {
    type Answer = Option<Rc<RegionEstimate>>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Self::Answer {
        let remembered = cx
            .context::<Remembered>()
            .and_then(|known| known.regions.borrow().get(&plan).cloned());
        remembered.or_else(|| Some(Rc::new(RegionEstimate::new(cx, Region::at(cx, plan)?))))
    }
}
