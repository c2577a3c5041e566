CREATE TABLE summary_1_parcel (
    "bin" INTEGER,
    "count" BIGINT,
    "sum_weight" BIGINT
);
