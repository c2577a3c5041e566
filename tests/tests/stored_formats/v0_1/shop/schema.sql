CREATE TABLE sale (id INT PRIMARY KEY, shop TEXT, total DECIMAL(8, 2), day DATE, at TIMESTAMP, paid BOOLEAN);
CREATE TABLE totals (shop TEXT, total DECIMAL);
