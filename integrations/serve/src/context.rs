//! The session that the current thread serves.
//!
//! All sessions share their plans, so `current_user` or a scan of `pg_settings` cannot hold a session.
//! It finds the one that runs it here.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use rules::scalar::EvalError;

use crate::fault::Fault;
use crate::links::Link;
use crate::settings::Settings;
use crate::system::Served;

/// More warnings of one statement are dropped.
const MAX_WARNINGS: usize = 20;

thread_local! {
    static CURRENT: RefCell<Option<Rc<Context>>> = const { RefCell::new(None) };
}

pub(crate) struct Context {
    pub served: Arc<Served>,
    pub link: Arc<Link>,
    pub user: String,
    pub database: String,
    pub settings: RefCell<Settings>,
    pub warnings: RefCell<Vec<Fault>>,
}

impl Context {
    /// Makes this the context of the thread, until that ends.
    pub fn enter(self) -> Rc<Self> {
        let context = Rc::new(self);
        CURRENT.set(Some(context.clone()));
        context
    }

    pub fn current() -> Result<Rc<Self>, EvalError> {
        let current = CURRENT.with_borrow(Clone::clone);
        current.ok_or_else(|| EvalError::other("only a session's own thread can read its state"))
    }

    pub fn warn(&self, warning: Fault) {
        let mut warnings = self.warnings.borrow_mut();
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// For work that is long and outputs no rows.
    pub fn check_interruption(&self) -> Result<(), EvalError> {
        let interruption = self.link.interruption();
        interruption.map_or(Ok(()), |cause| Err(EvalError::other(cause.message)))
    }
}
