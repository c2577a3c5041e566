//! Where the time of a run went, apart from the calls of rules.

use std::time::{Duration, Instant};

use planner_runtime::{Event, RuleStatistics, StepKind};

#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub name: &'static str,
    pub kind: &'static str,
    pub time: Duration,
}

#[derive(Default)]
pub(crate) struct Times {
    steps: Vec<Part>,
    recording: Duration,
    /// The part of the step that is running, when that began, and what was accounted for by then.
    running: Option<(usize, Instant, Duration)>,
    /// From the start of the first step to the end of the last.
    span: Option<(Instant, Instant)>,
    /// The recording up to that end.
    recorded: Duration,
}

impl Times {
    /// Call it as the recording of `event` begins.
    pub fn before(&mut self, event: &Event<'_>, now: Instant, statistics: &RuleStatistics) {
        let kind = match *event {
            Event::StepStarted { kind, .. } => Some(kind),
            Event::StepEnded { .. } | Event::SearchEnded { .. } => None,
            _ => return,
        };
        let in_rules: Duration = statistics.rules().iter().map(|counts| counts.time).sum();
        let accounted = in_rules + self.recording;
        if let Some((part, start, earlier)) = self.running {
            self.steps[part].time += (now - start).saturating_sub(accounted - earlier);
        }
        let part = kind.map(|kind| self.part_of(kind));
        self.running = part
            .or(self.running.map(|running| running.0))
            .map(|part| (part, now, accounted));
        self.span = Some((self.span.map_or(now, |span| span.0), now));
        self.recorded = self.recording;
    }

    pub fn add_recording(&mut self, time: Duration) {
        self.recording += time;
    }

    fn part_of(&mut self, step: StepKind) -> usize {
        let (name, kind) = match step {
            StepKind::Pass(name) => (name, "pass"),
            StepKind::Volcano => ("the search: memo and costs", "planner"),
            _ => ("Hep: walking and matching", "planner"),
        };
        self.steps
            .iter()
            .position(|part| part.name == name)
            .unwrap_or_else(|| {
                let time = Duration::ZERO;
                self.steps.push(Part { name, kind, time });
                self.steps.len() - 1
            })
    }

    pub fn parts(&self) -> impl Iterator<Item = Part> {
        let recording = Part {
            name: "recording this trace",
            kind: "trace",
            time: self.recorded,
        };
        self.steps.iter().copied().chain([recording])
    }

    pub fn total(&self) -> Duration {
        self.span
            .map(|(start, end)| end - start)
            .unwrap_or_default()
    }
}
