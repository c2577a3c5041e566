//! Every schema and relation, with a number. It is made of names alone, and a definition is read when
//! it is first needed.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};

use ruleplan_engine::{Database, Source};
use rules::catalog::Relation;
use rules::scalar::DataType;

use super::constraints::{Part, parts_of};
use super::{INFORMATION_SCHEMA, PG_CATALOG, SearchPath, Served, quoted};
use crate::context::Context;
use crate::fault::{Fault, state};

/// The position of `pg_catalog` among the namespaces.
pub(super) const SYSTEM: usize = 0;
const PUBLIC: usize = 2;
const FIRST_SYSTEM_OID: i64 = 12_000;
/// Clients take smaller numbers for the system's.
const FIRST_USER_OID: i64 = 16_384;
/// A relation's indexes and constraints have the numbers after its own.
pub(super) const OIDS_PER_RELATION: i64 = 1024;

pub(super) struct Directory {
    pub namespaces: Vec<Namespace>,
    /// In the order of their numbers.
    pub entries: Vec<Entry>,
    pub default_path: Vec<usize>,
    /// By name in lower case, and then by namespace.
    by_name: HashMap<String, BTreeMap<usize, Vec<usize>>>,
    namespaces_by_name: HashMap<String, usize>,
}

pub(super) struct Namespace {
    pub oid: i64,
    pub name: String,
}

pub(super) struct Entry {
    pub oid: i64,
    pub namespace: usize,
    pub name: String,
    pub origin: Origin,
    definition: OnceLock<Definition>,
    columns: OnceLock<Vec<Column>>,
}

/// Positions are among a database's sources, or its views.
pub(super) enum Origin {
    System(usize),
    View(usize),
    Source { at: usize, name: String },
}

pub(super) struct Definition {
    pub relation: Relation,
    pub parts: Vec<Part>,
}

pub(super) struct Column {
    pub name: Arc<str>,
    pub data_type: DataType,
    pub is_nullable: bool,
    pub default: Option<Arc<str>>,
}

/// Where a name of the source that is mounted as `outer` is listed. PostgreSQL's schemas do not nest.
pub(super) fn schema_and_name(
    outer: Option<&str>,
    source: &dyn Source,
    name: &str,
) -> (String, String) {
    let mut parts = source.name_parts(name);
    let bare = parts.pop().unwrap_or_default();
    let schemas = Vec::from_iter(outer.into_iter().chain(parts.iter().map(String::as_str)));
    match schemas.is_empty() {
        true => ("public".to_owned(), bare),
        false => (schemas.join("."), bare),
    }
}

impl Directory {
    pub fn new(system: &Database, database: &Database) -> Self {
        let mut directory = Self {
            namespaces: Vec::new(),
            entries: Vec::new(),
            default_path: Vec::new(),
            by_name: HashMap::new(),
            namespaces_by_name: HashMap::new(),
        };
        for (name, oid) in [
            (PG_CATALOG, 11),
            (INFORMATION_SCHEMA, 13_000),
            ("public", 2200),
        ] {
            let at = directory.namespace(name);
            directory.namespaces[at].oid = oid;
        }
        for (at, (_, source)) in system.sources().enumerate() {
            for name in source.names() {
                directory.add(at, &name, Origin::System(at));
            }
        }
        for (at, view) in database.views().iter().enumerate() {
            directory.add(PUBLIC, &view.name, Origin::View(at));
        }
        for (at, (outer, source)) in database.sources().enumerate() {
            let mut names = source.names();
            // A name is first looked for among those without a schema.
            names.sort_by_cached_key(|name| source.name_parts(name).len() > 1);
            for name in names {
                let (schema, bare) = schema_and_name(outer, source, &name);
                let namespace = directory.namespace(&schema);
                directory.add(namespace, &bare, Origin::Source { at, name });
            }
        }
        let mut is_listed = vec![false; directory.namespaces.len()];
        let used = directory
            .entries
            .iter()
            .map(|entry| entry.namespace)
            .filter(|at| *at >= PUBLIC);
        directory.default_path = used
            .filter(|&at| !std::mem::replace(&mut is_listed[at], true))
            .collect();
        if directory.default_path.is_empty() {
            directory.default_path.push(PUBLIC);
        }
        directory
    }

    fn namespace(&mut self, name: &str) -> usize {
        let next = self.namespaces.len();
        let at = *self
            .namespaces_by_name
            .entry(name.to_owned())
            .or_insert(next);
        if at == next {
            self.namespaces.push(Namespace {
                oid: FIRST_USER_OID + at as i64,
                name: name.to_owned(),
            });
        }
        at
    }

    fn add(&mut self, namespace: usize, name: &str, origin: Origin) {
        if self
            .find(namespace, name)
            .is_some_and(|known| known.name == name)
        {
            return;
        }
        let oid = match (&origin, self.entries.last()) {
            (Origin::System(_), _) => FIRST_SYSTEM_OID + self.entries.len() as i64,
            (_, last) => last
                .map_or(0, |last| last.oid + OIDS_PER_RELATION)
                .max(FIRST_USER_OID),
        };
        let alike = self.by_name.entry(name.to_lowercase()).or_default();
        alike.entry(namespace).or_default().push(self.entries.len());
        let (definition, columns) = Default::default();
        self.entries.push(Entry {
            oid,
            namespace,
            name: name.to_owned(),
            origin,
            definition,
            columns,
        });
    }

    /// The one with exactly this name, or else one that differs only in letter case.
    pub fn namespace_named(&self, name: &str) -> Option<usize> {
        let mut all = self.namespaces.iter();
        let in_other_case = || all.position(|own| own.name.eq_ignore_ascii_case(name));
        self.namespaces_by_name
            .get(name)
            .copied()
            .or_else(in_other_case)
    }

    /// Finds a relation as [`namespace_named`](Self::namespace_named) does.
    pub fn find(&self, namespace: usize, name: &str) -> Option<&Entry> {
        let alike = self.by_name.get(&name.to_lowercase())?.get(&namespace)?;
        let mut alike = alike.iter().map(|&at| &self.entries[at]);
        alike
            .clone()
            .find(|entry| entry.name == name)
            .or_else(|| alike.next())
    }

    /// The relations of exactly this name, in any schema. If there is one, no index has the name.
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Entry> {
        let alike = self.by_name.get(&name.to_lowercase()).into_iter();
        let alike = alike.flat_map(BTreeMap::values).flatten();
        alike
            .map(|&at| &self.entries[at])
            .filter(move |entry| entry.name == name)
    }

    /// The relation that has this number, or whose part may have it.
    pub fn owner(&self, oid: i64) -> Option<&Entry> {
        self.entries[..self.entries.partition_point(|entry| entry.oid <= oid)].last()
    }

    pub fn schema_of(&self, entry: &Entry) -> &Namespace {
        &self.namespaces[entry.namespace]
    }
}

impl Served {
    /// The definition, without the statistics that a query would have measured.
    pub(super) fn definition<'e>(&self, entry: &'e Entry) -> Option<&'e Definition> {
        let in_source = |database: &Database, at: usize, name: &str| {
            let (_, source) = database.sources().nth(at).ok_or("its source is gone")?;
            source.relation(name).map_err(|cause| cause.to_string())
        };
        self.once(entry, &entry.definition, || {
            let relation = match &entry.origin {
                Origin::System(at) => in_source(&self.system, *at, &entry.name)?,
                Origin::View(at) => Relation::View(self.database.views()[*at].clone()),
                Origin::Source { at, name } => in_source(&self.database, *at, name)?,
            };
            let parts = match (&relation, &entry.origin) {
                (Relation::Table(table), Origin::Source { .. }) => {
                    parts_of(table, entry, &self.directory)
                }
                _ => Vec::new(),
            };
            Ok(Definition { relation, parts })
        })
    }

    /// Whether it is a view, if that is known without its definition.
    pub(super) fn is_view(&self, entry: &Entry) -> Option<bool> {
        let Origin::Source { at, name } = &entry.origin else {
            return None;
        };
        self.database.sources().nth(*at)?.1.is_view(name)
    }

    pub(super) fn columns<'e>(&self, entry: &'e Entry) -> &'e [Column] {
        let Some(definition) = self.definition(entry) else {
            return &[];
        };
        let columns = self.once(entry, &entry.columns, || {
            let Relation::Table(table) = &definition.relation else {
                return self.columns_of_view(entry);
            };
            let columns = table.columns().iter().map(|column| Column {
                name: column.name.clone(),
                data_type: column.data_type,
                is_nullable: column.nullable,
                default: column.default.clone(),
            });
            Ok(columns.collect())
        });
        columns.map_or(&[], Vec::as_slice)
    }

    fn columns_of_view(&self, entry: &Entry) -> Result<Vec<Column>, String> {
        let (cx, path) = (rules::new_cx(), SearchPath::default());
        let sql = format!("SELECT * FROM {}", self.qualified(entry, &entry.name));
        let query = ruleplan_sql::bind(&cx, &self.along(&path), &sql)
            .map_err(|error| error.message().to_owned())?;
        let columns = query.columns.iter().map(|(id, name)| Column {
            name: name.clone(),
            data_type: rules::columns(&cx).data_type(*id),
            is_nullable: true,
            default: None,
        });
        Ok(columns.collect())
    }

    /// `name` in the schema of `entry`, as SQL spells it.
    pub(super) fn qualified(&self, entry: &Entry, name: &str) -> String {
        format!(
            "{}.{}",
            quoted(&self.directory.schema_of(entry).name),
            quoted(name)
        )
    }

    /// One broken relation must not hide the others, so its fault is a warning. It is tried again later.
    fn once<'e, T>(
        &self,
        entry: &Entry,
        known: &'e OnceLock<T>,
        read: impl FnOnce() -> Result<T, String>,
    ) -> Option<&'e T> {
        known.get().or_else(|| match read() {
            Ok(value) => Some(known.get_or_init(|| value)),
            Err(cause) => {
                let message = format!(
                    "{} is listed without columns: {cause}",
                    self.qualified(entry, &entry.name)
                );
                Context::current()
                    .ok()?
                    .warn(Fault::new(state::WARNING, message));
                None
            }
        })
    }
}
