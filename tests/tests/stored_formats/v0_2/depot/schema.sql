CREATE DOMAIN grams AS INTEGER;
CREATE TABLE bin (id INT PRIMARY KEY, aisle TEXT NOT NULL);
CREATE TABLE parcel (
    id INT PRIMARY KEY,
    bin INT NOT NULL REFERENCES bin (id),
    weight grams DEFAULT 100,
    code UUID UNIQUE,
    label BYTEA,
    sent TIMESTAMPTZ,
    notes JSONB,
    sizes INTEGER[]
);
CREATE TABLE audit.count (bin INT, parcels BIGINT);
CREATE INDEX parcel_by_bin ON parcel (bin, weight DESC);
CREATE VIEW heavy AS SELECT id FROM parcel WHERE weight > 900;
