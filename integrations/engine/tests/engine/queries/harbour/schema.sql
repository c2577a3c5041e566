CREATE TABLE port (id INTEGER PRIMARY KEY, name VARCHAR(20) NOT NULL, country CHAR(2), depth DOUBLE PRECISION);
CREATE TABLE ship (
    id INTEGER PRIMARY KEY,
    name VARCHAR(20),
    home INTEGER REFERENCES port,
    tons INTEGER,
    built DATE,
    active BOOLEAN
);
CREATE TABLE visit (ship INTEGER, port INTEGER, arrived TIMESTAMP, fee DECIMAL(7, 2), crates INTEGER);
CREATE TABLE wreck (id INTEGER PRIMARY KEY, port INTEGER, tons INTEGER);
CREATE VIEW heavy (ship, weight) AS SELECT id, tons FROM ship WHERE tons >= 300;
CREATE VIEW takings AS SELECT port, sum(fee) AS total, count(*) AS visits FROM visit GROUP BY port;
