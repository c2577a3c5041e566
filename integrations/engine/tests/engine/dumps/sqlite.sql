CREATE TABLE [Order Details] ([Id] integer primary key autoincrement, `unit price` real not null on conflict replace default (0.5), qty unsigned big int default -1, note, name nvarchar(3) collate nocase, code varying character(255) unique on conflict ignore,
  owner int references gone(id) deferrable initially deferred, twice as (qty * 2) stored, b blob default x'00', at datetime default current_timestamp -- a comment; here
);
CREATE TABLE sqlite_sequence(name,seq);
CREATE TABLE IF NOT EXISTS "pair" (a int, b text, primary key (a desc, b) check (a > 0) unique (b collate nocase)) strict, without rowid;
CREATE VIRTUAL TABLE docs using fts5(title, body unindexed, tokenize = 'porter')
/* docs(title,body) */;
CREATE TABLE IF NOT EXISTS 'docs_data'(id INTEGER PRIMARY KEY, block BLOB);
CREATE TABLE IF NOT EXISTS 'docs_idx'(segid, term, pgno, PRIMARY KEY(segid, term)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS 'docs_content'(id INTEGER PRIMARY KEY, c0, c1);
CREATE TABLE IF NOT EXISTS 'docs_docsize'(id INTEGER PRIMARY KEY, sz BLOB);
CREATE TABLE IF NOT EXISTS 'docs_config'(k PRIMARY KEY, v) WITHOUT ROWID;
CREATE VIRTUAL TABLE box using rtree(id, x0, x1)
/* box(id,x0,x1) */;
CREATE TABLE IF NOT EXISTS "box_rowid"(rowid INTEGER PRIMARY KEY,nodeno);
CREATE TABLE IF NOT EXISTS "box_node"(nodeno INTEGER PRIMARY KEY,data);
CREATE TABLE IF NOT EXISTS "box_parent"(nodeno INTEGER PRIMARY KEY,parentnode);
CREATE INDEX i on [Order Details] (qty desc);
CREATE INDEX j on pair (lower(b));
CREATE VIEW big as select [Id], `unit price` from [Order Details] where qty > 1
/* big(Id,"unit price") */;
CREATE TRIGGER t after insert on pair begin update pair set a = case when a > 1 then 1 end; delete from pair; end;
