//! The choices behind a generated plan. Replaying them gives the same plan, changing a few gives a
//! similar one, and smaller ones give a simpler one, whatever the generator does with them.

use fastrand::Rng;

/// How often a new part repeats an earlier one. Many rules look for two equal parts, which
/// independent choices would hardly ever give.
const ECHO_CHANCE: f32 = 0.15;

/// What some choices describe. Only parts of one kind can stand in for each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Part {
    #[default]
    Plan,
    Conjunct,
    Condition,
    Value,
    Call,
    Keys,
    Surroundings,
}

/// The choices of one part, and those of the parts inside it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Choices {
    part: Part,
    /// `None` is to be drawn again.
    picks: Vec<Option<usize>>,
    inner: Vec<Choices>,
}

impl Choices {
    /// Shrinking only ever lowers this.
    pub fn complexity(&self) -> (usize, usize) {
        let parts = self.parts();
        let picks = parts.iter().flat_map(|part| &part.picks).flatten();
        (parts.len(), picks.sum())
    }

    /// A copy with a few choices left open, or with one part in place of another.
    pub fn mutated(&self, rng: &mut Rng) -> Self {
        let mut copy = self.clone();
        for _ in 0..rng.usize(1..=3) {
            let parts = copy.parts();
            let at = rng.usize(..parts.len());
            let alike = parts.iter().filter(|other| other.part == parts[at].part);
            let donor = rng
                .choice(alike.collect::<Vec<_>>())
                .map(|&donor| donor.clone());
            let target = copy.part_mut(at);
            match (rng.u8(..8), donor) {
                (0, Some(donor)) => *target = donor,
                (1 | 2, _) if at > 0 => (target.picks, target.inner) = Default::default(),
                _ => target.reopen_a_pick(rng),
            }
        }
        copy
    }

    /// The number of parts, this one included.
    pub fn part_count(&self) -> usize {
        self.parts().len()
    }

    /// Copies in which the part at `at`, in pre-order, is simpler. The boldest come first.
    pub fn simplified_at(&self, at: usize) -> Vec<Self> {
        let old = self.parts()[at];
        let mut simpler = vec![Self::open(old.part)];
        let alike = old.parts().into_iter().skip(1);
        simpler.extend(alike.filter(|inner| inner.part == old.part).cloned());
        for (position, pick) in old.picks.iter().enumerate() {
            for lower in 0..pick.unwrap_or(0).min(6) {
                let mut new = old.clone();
                new.picks[position] = Some(lower);
                // A lower count drops the last of some parts; the first may be the needless one.
                let rotated = (lower + 1 == pick.unwrap_or(0)).then(|| new.without_each_part());
                simpler.push(new);
                simpler.extend(rotated.into_iter().flatten());
            }
        }
        let put = |new| {
            let mut copy = self.clone();
            *copy.part_mut(at) = new;
            copy
        };
        simpler.into_iter().map(put).collect()
    }

    fn open(part: Part) -> Self {
        Self {
            part,
            ..Self::default()
        }
    }

    fn without_each_part(&self) -> Vec<Self> {
        let without = |at| {
            let mut copy = self.clone();
            copy.inner.remove(at);
            copy
        };
        (0..self.inner.len().saturating_sub(1))
            .map(without)
            .collect()
    }

    fn reopen_a_pick(&mut self, rng: &mut Rng) {
        if let Some(pick) = rng.choice(&mut self.picks) {
            *pick = None;
        }
    }

    fn parts(&self) -> Vec<&Self> {
        let (mut parts, mut pending) = (Vec::new(), vec![self]);
        while let Some(part) = pending.pop() {
            parts.push(part);
            pending.extend(part.inner.iter().rev());
        }
        parts
    }

    fn part_mut(&mut self, mut at: usize) -> &mut Self {
        let mut part = self;
        while at > 0 {
            at -= 1;
            let mut position = 0;
            while at >= part.inner[position].part_count() {
                at -= part.inner[position].part_count();
                position += 1;
            }
            part = &mut part.inner[position];
        }
        part
    }
}

struct Frame {
    given: Choices,
    made: Choices,
}

/// Replays choices, fills in those that are missing, and records them all.
pub(crate) struct Chooser {
    current: Frame,
    enclosing: Vec<Frame>,
    finished: Vec<Choices>,
    /// Without one, each missing choice is the simplest.
    rng: Option<Rng>,
}

impl Chooser {
    pub fn new(given: Choices, rng: Option<Rng>) -> Self {
        let made = Choices::open(given.part);
        Self {
            current: Frame { given, made },
            enclosing: Vec::new(),
            finished: Vec::new(),
            rng,
        }
    }

    pub fn into_choices(mut self) -> Choices {
        // A panic leaves parts unfinished.
        while !self.enclosing.is_empty() {
            self.leave();
        }
        self.current.made
    }

    /// A number below `count`, which `draw` gives if the choice is open.
    pub fn pick(&mut self, count: usize, draw: impl FnOnce(&mut Rng) -> usize) -> usize {
        let Frame { given, made } = &mut self.current;
        let given = given.picks.get(made.picks.len()).copied().flatten();
        let pick = given.or_else(|| self.rng.as_mut().map(draw)).unwrap_or(0) % count.max(1);
        made.picks.push(Some(pick));
        pick
    }

    pub fn enter(&mut self, part: Part) {
        let waiting = &mut self.current.given.inner;
        let given = match waiting.iter().position(|inner| inner.part == part) {
            Some(at) => waiting.remove(at),
            None => self.echo(part).unwrap_or_else(|| Choices::open(part)),
        };
        let frame = Frame {
            given,
            made: Choices::open(part),
        };
        self.enclosing
            .push(std::mem::replace(&mut self.current, frame));
    }

    pub fn leave(&mut self) {
        if let Some(enclosing) = self.enclosing.pop() {
            let made = std::mem::replace(&mut self.current, enclosing).made;
            if self.rng.is_some() {
                self.finished.push(made.clone());
            }
            self.current.made.inner.push(made);
        }
    }

    /// Starts the current part again with open choices, if there is a source of others.
    pub fn retry(&mut self, keep_inputs: bool) -> bool {
        let open = Choices::open(self.current.made.part);
        let mut given = std::mem::replace(&mut self.current.made, open);
        given.picks.clear();
        given
            .inner
            .retain(|inner| keep_inputs && inner.part == Part::Plan);
        self.current.given = given;
        self.rng.is_some()
    }

    fn echo(&mut self, part: Part) -> Option<Choices> {
        let rng = self.rng.as_mut()?;
        if rng.f32() >= ECHO_CHANCE {
            return None;
        }
        let alike = self.finished.iter().rev().filter(|done| done.part == part);
        let recent: Vec<_> = alike.take(rng.usize(1..=4)).collect();
        let original = rng.choice(recent)?;
        Some(if rng.bool() {
            original.mutated(rng)
        } else {
            original.clone()
        })
    }
}
