//! Sets of rules: those that are declared, and those that files stand for.

use std::collections::{BTreeSet, HashSet};

use super::Checker;
use crate::Span;
use crate::ast::{self, Item, ItemKind, Name};
use crate::diagnostic::Code;
use crate::model::*;

impl Checker<'_> {
    pub(super) fn declare_sets(&mut self) {
        self.declare_file_sets();
        let sets = self.items().iter().filter_map(|item| match &item.kind {
            ItemKind::Set(set) => Some((item, set)),
            _ => None,
        });
        let sets: Vec<_> = sets.collect();
        let names: Vec<&Name> = sets.iter().map(|(_, set)| &set.name).collect();
        // A set may share its name with an import, which it then cannot mean itself by.
        let uses = sets.iter().map(|(_, set)| {
            let is_import = |name: &&Name| {
                name.text == set.name.text && self.scope.files.contains_key(&name.text)
            };
            set.members
                .iter()
                .filter_map(member_name)
                .filter(|name| !is_import(name))
                .collect()
        });
        let uses: Vec<Vec<&Name>> = uses.collect();
        for index in self.in_dependency_order("set", &names, &uses) {
            self.declare_set(sets[index].0, sets[index].1);
        }
    }

    /// `self`, and then the set of the whole Rust module if that has an earlier macro call.
    fn declare_file_sets(&mut self) {
        let is_own = |&rule: &RuleId| self.model[rule].module == self.module;
        let rules = (0..self.model.rules.len())
            .map(RuleId)
            .filter(is_own)
            .collect();
        let own = self.unnamed_set(Set {
            rules,
            ..Set::default()
        });
        self.scope.files.insert("self".to_owned(), own);
        let whole = self.scope.whole.map(|earlier| {
            let selection = Selection {
                members: vec![Member::Set(earlier), Member::Set(own)],
                without: Vec::new(),
            };
            self.unnamed_set(Set {
                rules: self.rules_of(&selection),
                selection,
            })
        });
        self.scope.whole = whole.or(Some(own));
    }

    fn unnamed_set(&mut self, item: Set) -> SetId {
        self.model.sets.push(Declared {
            name: Name {
                text: "rules".to_owned(),
                span: Span::default(),
            },
            doc: "All rules of the module, in order.".to_owned(),
            module: self.module,
            allowed: Vec::new(),
            item,
        });
        SetId(self.model.sets.len() - 1)
    }

    fn declare_set(&mut self, item: &Item, source: &ast::Set) {
        let selection = self.selection(&source.members);
        let set = Set {
            rules: self.rules_of(&selection),
            selection,
        };
        let set = self.declared(item, &source.name, set);
        if self.define(&source.name, Symbol::Set(SetId(self.model.sets.len()))) {
            self.model.sets.push(set);
        }
    }

    pub(super) fn member(&mut self, name: &Name) -> Option<Member> {
        self.lookup(
            name,
            Code::UnknownRule,
            "rule or set",
            |symbol| match *symbol {
                Symbol::Rule(id) => Some(Member::Rule(id)),
                Symbol::Set(id) => Some(Member::Set(id)),
                _ => None,
            },
        )
    }

    pub(super) fn selection<'m>(
        &mut self,
        members: impl IntoIterator<Item = &'m ast::Member>,
    ) -> Selection {
        let mut selection = Selection::default();
        for member in members {
            match member {
                ast::Member::Name(name) => selection.members.extend(self.member(name)),
                ast::Member::Without(name) => selection.without.extend(self.member(name)),
                ast::Member::Block { keyword, .. } => {
                    let message = format!(
                        "`{}` stands only in a `hep` step, and not inside a `group`",
                        keyword.text
                    );
                    self.error(Code::Misplaced, keyword.span, message);
                }
            }
        }
        selection
    }

    pub(super) fn expand_members(&self, members: &[Member]) -> Vec<RuleId> {
        let rules = members.iter().flat_map(|member| match member {
            Member::Rule(rule) => std::slice::from_ref(rule),
            Member::Set(set) => &self.model[*set].item.rules,
        });
        rules.copied().collect()
    }

    fn rules_of(&self, selection: &Selection) -> Vec<RuleId> {
        let mut skipped: HashSet<RuleId> = self
            .expand_members(&selection.without)
            .into_iter()
            .collect();
        self.expand_members(&selection.members)
            .into_iter()
            .filter(|&rule| skipped.insert(rule))
            .collect()
    }

    pub(super) fn pool(&self, selection: &Selection, span: Span) -> Pool {
        let (mut sets, mut pending) = (BTreeSet::new(), selection.members.clone());
        while let Some(member) = pending.pop() {
            if let Member::Set(set) = member
                && sets.insert(set)
            {
                pending.extend(&self.model[set].selection.members);
            }
        }
        Pool {
            rules: self.rules_of(selection),
            sets: sets.into_iter().collect(),
            module: self.module,
            span,
        }
    }
}

fn member_name(member: &ast::Member) -> Option<&Name> {
    match member {
        ast::Member::Name(name) | ast::Member::Without(name) => Some(name),
        ast::Member::Block { .. } => None,
    }
}
