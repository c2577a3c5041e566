//! Set operations, recursion and shared subplans.

use planner_runtime::Plan;
use rules::algebra::{OutputColumns, RecursiveUnion, SetOp, WorkingTable};
use rules::scalar::DataType;

use super::select::{BREAK, Column, Select, Stage, subquery};
use super::{Feature, Scope, Written};

/// SQLite takes 500 in one compound, and PostgreSQL recurses on them.
const MAX_BRANCHES: usize = 200;

impl Scope<'_> {
    /// The branches, which have the same columns and no limit, with `word` between them.
    pub(super) fn combined(&self, word: &str, branches: &[Select]) -> Select {
        if branches.len() > MAX_BRANCHES && word.starts_with("UNION") {
            let groups = branches
                .chunks(MAX_BRANCHES)
                .map(|group| self.combined(word, group));
            return self.combined(word, &groups.collect::<Vec<_>>());
        }
        let texts: Vec<_> = branches.iter().map(|branch| self.named(branch)).collect();
        let ids = branches
            .iter()
            .take(1)
            .flat_map(|first| first.columns.keys().copied());
        self.reading(
            &subquery(&texts.join(&format!("{BREAK}{word}{BREAK}"))),
            ids,
        )
    }

    fn branch(&self, plan: Plan, operation: &SetOp) -> Written<Select> {
        let select = self.select(plan, &operation.columns.to_set())?;
        Ok(self.nested_unless(select.stage != Stage::Limited, select))
    }

    pub(super) fn set_operation(
        &self,
        word: &str,
        operation: &SetOp,
        inputs: &[Plan],
    ) -> Written<Select> {
        let compares = !operation.all || word != "UNION";
        if compares && operation.all && !self.dialect().supports(Feature::BagOperations) {
            return self.refuse(format_args!("{word} ALL"));
        }
        let branches = inputs.iter().map(|input| self.branch(*input, operation));
        let mut branches = branches.collect::<Written<Vec<_>>>()?;
        match &branches[..] {
            [] => return self.refuse(format_args!("{word} without inputs")),
            // The keyword is what removes duplicates.
            [only] if !operation.all => branches.push(only.clone()),
            _ => {}
        }
        let word = if inputs.len() == 1 { "UNION" } else { word };
        for (id, column) in branches[0].columns.iter_mut().filter(|_| compares) {
            column.sql = self
                .dialect()
                .equated(std::mem::take(&mut column.sql), self.type_of(*id));
        }
        let all = if operation.all { " ALL" } else { "" };
        let mut select = self.combined(&format!("{word}{all}"), &branches);
        if compares && operation.columns.iter().any(|id| self.has_spellings(*id)) {
            (select.stage, select.needs_fence) = (Stage::Sealed, true);
        }
        Ok(select)
    }

    pub(super) fn recursion(
        &self,
        [seed, step]: [Plan; 2],
        union: &RecursiveUnion,
    ) -> Written<Select> {
        let part = |plan| {
            let select = self.select(plan, &union.columns.to_set())?;
            let mut select = self.nested_unless(select.stage != Stage::Limited, select);
            // An engine takes the types from the seed, sizes and all.
            for (id, column) in &mut select.columns {
                let own = Some(self.type_of(*id)).filter(|own| *own != DataType::Null);
                column.sql = self
                    .dialect()
                    .typed(&column.sql, own.unwrap_or(DataType::TEXT))?;
            }
            Ok(select)
        };
        let (seed, working) = (part(seed)?, self.state.name('w'));
        let around = self
            .state
            .rounds
            .borrow_mut()
            .insert(union.round, (working.clone(), 0));
        let step = part(step)?;
        let own = self.state.rounds.borrow_mut().remove(&union.round);
        self.state
            .rounds
            .borrow_mut()
            .extend(around.map(|around| (union.round, around)));

        let is_direct = own.is_some_and(|own| own.1 == 1) && step.rounds.contains(&union.round);
        let (name, step) = if is_direct {
            (working, self.named(&step))
        } else if self.dialect().supports(Feature::WithInRecursion) {
            // A copy may be read in any way, as the working table itself may not.
            let name = self.state.name('w');
            let copy = format!(
                "WITH {working} AS (SELECT * FROM {name}){BREAK}{}",
                self.named(&step)
            );
            (name, subquery(&copy))
        } else {
            return self
                .refuse("a recursion whose step reads its rows in a subquery or an outer join");
        };
        let all = if union.all { " ALL" } else { "" };
        let body = subquery(&format!(
            "{}{BREAK}UNION{all}{BREAK}{step}",
            self.named(&seed)
        ));
        let whole = format!("WITH RECURSIVE {name} AS {body}{BREAK}SELECT * FROM {name}");
        Ok(self.reading(&subquery(&whole), union.columns.iter().copied()))
    }

    pub(super) fn working_table(&self, working: &WorkingTable) -> Written<Select> {
        let mut rounds = self.state.rounds.borrow_mut();
        let Some((name, reads)) = rounds.get_mut(&working.round) else {
            return self.refuse("a working table outside its recursion");
        };
        *reads += 1;
        let mut select = self.reading(name, working.columns.iter().map(|copy| copy.1));
        let copies = working.columns.iter();
        let copies = copies.map(|(id, of)| {
            Ok((
                *id,
                Column::repeatable(self.with(&select.columns).column(*of)?),
            ))
        });
        select.columns = copies.collect::<Written<_>>()?;
        select.rounds.push(working.round);
        Ok(select)
    }

    /// Reads a plan without outer references from a `WITH` query, which is written once.
    pub(super) fn shared(&self, plan: Plan) -> Written<Select> {
        let (plan, columns) = (plan.bare(), self.cx().ask(plan, OutputColumns));
        let known = self.state.shared.borrow().get(&plan).cloned();
        let name = match known {
            Some(name) => name,
            None => self.define(&self.select(plan, &columns)?),
        };
        let select = self.reading(&name, columns.iter());
        self.state.shared.borrow_mut().insert(plan, name);
        Ok(select)
    }

    /// Adds a `WITH` query to the statement, and returns its name.
    pub(super) fn define(&self, select: &Select) -> String {
        let name = self.state.name('w');
        let once = match self.dialect().supports(Feature::Materialized) {
            true => "MATERIALIZED ",
            false => "",
        };
        let definition = format!("{name} AS {once}{}", subquery(&self.named(select)));
        self.state.definitions.borrow_mut().push(definition);
        name
    }
}
