CREATE TABLE shop (
  id INTEGER PRIMARY KEY,
  name VARCHAR NOT NULL,
  city VARCHAR,
  licence INTEGER UNIQUE
);

CREATE TABLE item (
  id INTEGER PRIMARY KEY,
  shop_id INTEGER REFERENCES shop (id),
  kind VARCHAR,
  price INTEGER
);

CREATE INDEX item_by_price ON item (price);

CREATE TABLE sale (
  item_id INTEGER,
  week INTEGER NOT NULL,
  amount INTEGER,
  coupon INTEGER
);
