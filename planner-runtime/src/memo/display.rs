//! The memo as text and as a Graphviz graph.

use std::fmt::{self, Write};

use super::{MemberView, Memo, SubsetView};
use crate::Cx;

impl Memo {
    /// Each set with its subsets, their winners, and its members.
    pub fn to_text(&self, cx: &Cx) -> String {
        fmt::from_fn(|out| self.write_text(cx, out)).to_string()
    }

    /// A Graphviz graph with a box for each set, and the best plan in bold.
    pub fn to_dot(&self, cx: &Cx) -> String {
        fmt::from_fn(|out| self.write_dot(cx, out)).to_string()
    }

    fn write_text(&self, cx: &Cx, out: &mut impl Write) -> fmt::Result {
        for set in self.sets() {
            let root = if set.number() == self.root().set().number() {
                " (root)"
            } else {
                ""
            };
            writeln!(out, "set {}{root}", set.number())?;
            for member in set.members() {
                write!(out, "  #{} {}", member.number(), cx.describe(member.plan()))?;
                for (at, &input) in cx.original(member.plan()).inputs().iter().enumerate() {
                    write!(
                        out,
                        "{} set {}",
                        if at == 0 { " <-" } else { "," },
                        self.set_of(input).index()
                    )?;
                    if member.inputs().next().is_some() {
                        write!(out, " as {}", input.request().describe(cx))?;
                    }
                }
                writeln!(out, "{}", remarks(member, "  "))?;
            }
            for subset in set.subsets() {
                let best = subset.best().map_or("no plan".to_owned(), |best| {
                    format!("best #{}", best.number())
                });
                writeln!(out, "  as {}: {best}", subset_label(cx, subset))?;
            }
        }
        Ok(())
    }

    fn write_dot(&self, cx: &Cx, out: &mut impl Write) -> fmt::Result {
        let mut chosen = vec![false; self.at.subsets.len()];
        let mut stack = vec![self.root()];
        while let Some(subset) = stack.pop() {
            if !std::mem::replace(&mut chosen[subset.number()], true) {
                stack.extend(subset.best().into_iter().flat_map(MemberView::inputs));
            }
        }
        let wins = |subset: SubsetView<'_>, member: MemberView<'_>| {
            chosen[subset.number()]
                && subset
                    .best()
                    .is_some_and(|best| best.number() == member.number())
        };
        let style = |bold: bool| {
            if bold {
                "color=blue, penwidth=2"
            } else {
                "color=gray50"
            }
        };

        writeln!(
            out,
            "digraph memo {{\n  node [shape=box, fontname=Helvetica];"
        )?;
        let mut edges = String::new();
        for set in self.sets() {
            let number = set.number();
            writeln!(
                out,
                "  subgraph cluster_{number} {{\n    set{number} [label=\"set {number}\", shape=plain];"
            )?;
            for member in set.members() {
                let (id, look) = (
                    member.number(),
                    style(set.subsets().any(|subset| wins(subset, member))),
                );
                let label = quoted(&format!(
                    "#{id} {}{}",
                    cx.describe(member.plan()),
                    remarks(member, "\n")
                ));
                writeln!(out, "    node{id} [label={label}, {look}];")?;
                for input in member.inputs() {
                    writeln!(edges, "  node{id} -> subset{} [{look}];", input.number())?;
                }
                if member.inputs().next().is_none() {
                    for &input in cx.original(member.plan()).inputs() {
                        writeln!(
                            edges,
                            "  node{id} -> set{} [{look}, style=dashed];",
                            self.set_of(input).index()
                        )?;
                    }
                }
            }
            for subset in set.subsets() {
                let (id, label) = (subset.number(), quoted(&subset_label(cx, subset)));
                writeln!(
                    out,
                    "    subset{id} [label={label}, shape=ellipse, {}];",
                    style(chosen[id])
                )?;
                for member in subset.members() {
                    writeln!(
                        edges,
                        "  subset{id} -> node{} [{}];",
                        member.number(),
                        style(wins(subset, member))
                    )?;
                }
            }
            writeln!(out, "  }}")?;
        }
        writeln!(out, "{edges}}}")
    }
}

fn subset_label(cx: &Cx, subset: SubsetView<'_>) -> String {
    let traits = subset.traits().describe(cx);
    let derived = if subset.is_derived() {
        " (unasked)"
    } else {
        ""
    };
    format!(
        "{}{derived}",
        if traits.is_empty() {
            "anything"
        } else {
            &traits
        }
    )
}

fn remarks(member: MemberView<'_>, separator: &str) -> String {
    let cost = member
        .cost()
        .map(|cost| format!("{separator}cost {cost:.1}"));
    cost.into_iter()
        .chain(member.is_pruned().then(|| format!("{separator}pruned")))
        .collect()
}

/// Graphviz reads backslash escapes and HTML entities inside a quoted label.
fn quoted(text: &str) -> String {
    let text = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
        .replace('\n', "\\n");
    format!("\"{}\"", text.replace(char::is_control, " "))
}
