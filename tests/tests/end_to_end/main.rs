//! From SQL and a user's rules to plans and rows, through the public crates alone.

mod csv_queries;
mod equal_values;
mod one_line;
mod own_projects;
mod work;
