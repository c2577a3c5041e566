pub(super) use super::vocabulary::*;
