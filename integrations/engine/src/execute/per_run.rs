//! State that an operator keeps for the length of one run.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use super::Execution;

#[derive(Default)]
pub(super) struct PerRun(RefCell<Vec<Rc<dyn Any>>>);

impl Execution<'_> {
    /// This run's one `T`, which is made on first use. An operator that is opened again for each
    /// outer row can keep an index there, and any operator can leave counts for the caller.
    pub fn per_run<T: Any + Default>(&self) -> Rc<T> {
        let mut values = self.state.per_run.0.borrow_mut();
        let known = values.iter().find_map(|own| own.clone().downcast().ok());
        known.unwrap_or_else(|| {
            let new = Rc::new(T::default());
            values.push(new.clone());
            new
        })
    }
}
