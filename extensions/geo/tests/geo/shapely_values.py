"""Writes shapely_values.tsv: SQL expressions, and the values that Shapely gives them.

Run it as `python shapely_values.py > shapely_values.tsv`, after `pip install shapely`.
"""

import itertools
import json
from collections.abc import Callable
from typing import Any

import shapely
from shapely.geometry.base import BaseGeometry

SHAPES = [
    "POINT(1 1)",
    "POINT(0 2)",
    "POINT(3 3)",
    "MULTIPOINT((1 1),(9 9.5))",
    "LINESTRING(0 0,4 0,4 4)",
    "LINESTRING(-1 1,7 2.5)",
    "MULTILINESTRING((0 0,1 1),(5 5,8 9))",
    "POLYGON((0 0,4 0,4 4,0 4,0 0))",
    "POLYGON((0 0,6 0,6 6,0 6,0 0),(2 2,2 4,4 4,4 2,2 2))",
    "POLYGON((4 0,8 0,8 3,4 0))",
    "MULTIPOLYGON(((1 1,2 1,2 2,1 1)),((7 7,9 7,9 9,7 9,7 7)))",
    "GEOMETRYCOLLECTION(POINT(9 0),LINESTRING(0 8,2 8),POLYGON((2.5 2.5,3.5 2.5,3 3.5,2.5 2.5)))",
    "POINT EMPTY",
    "POLYGON EMPTY",
]

UNARY: dict[str, Callable[[Any], Any]] = {
    "st_area({})": lambda a: a.area,
    "st_length({0}) + st_perimeter({0})": lambda a: a.length,
    "st_npoints({})": shapely.get_num_coordinates,
    "st_dimension({})": shapely.get_dimensions,
    "st_isempty({})": lambda a: a.is_empty,
    "st_isvalid({})": lambda a: a.is_valid,
    "st_geometrytype({})": lambda a: "ST_" + a.geom_type,
    "st_xmin({})": lambda a: a.bounds[0],
    "st_ymax({})": lambda a: a.bounds[3],
    "st_x(st_centroid({}))": lambda a: a.centroid.bounds[0],
    "st_y(st_centroid({}))": lambda a: a.centroid.bounds[1],
    "st_area(st_envelope({}))": lambda a: a.envelope.area,
    "st_area(st_convexhull({}))": lambda a: a.convex_hull.area,
    "round(st_area(st_buffer({}, 0.5))::numeric, 1)": lambda a: round(
        a.buffer(0.5, quad_segs=8).area, 1
    ),
}

PREDICATES = "intersects disjoint contains within covers covered_by touches crosses overlaps equals"


def spelled(value: Any) -> str:
    """The value as SQL prints it. Shapely's NaN is NULL."""
    text = str(value)
    return {"True": "true", "False": "false", "nan": "NULL"}.get(text, text)


def main() -> None:
    """Prints each function of each shape, and of each pair."""
    print(f"# Shapely {shapely.__version__}, GEOS {shapely.geos_version_string}")
    read: dict[str, BaseGeometry] = {text: shapely.from_wkt(text) for text in SHAPES}
    print(
        "select",
        *(sql.format("a") for sql in UNARY),
        "st_astext(st_geomfromgeojson(b))",
        sep="\t",
    )
    for text, a in read.items():
        geojson = json.dumps(json.loads(shapely.to_geojson(a)))
        print(text, geojson, *(spelled(of(a)) for of in UNARY.values()), text, sep="\t")

    names = PREDICATES.split()
    calls = [f"st_{name.replace('_', '')}(a, b)" for name in names]
    print("select", *calls, "st_distance(a, b)", "st_dwithin(a, b, 1)", sep="\t")
    for (left, a), (right, b) in itertools.product(read.items(), repeat=2):
        values = [getattr(a, name)(b) for name in names] + [
            a.distance(b),
            a.dwithin(b, 1),
        ]
        print(left, right, *map(spelled, values), sep="\t")

    names = ["intersection", "union", "difference"]
    print("select", *(f"st_area(st_{name}(a, b))" for name in names), sep="\t")
    polygons = [text for text in SHAPES if text.startswith(("POLYGON", "MULTIPOLYGON"))]
    for left, right in itertools.product(polygons, repeat=2):
        print(
            left,
            right,
            *(getattr(read[left], name)(read[right]).area for name in names),
            sep="\t",
        )


if __name__ == "__main__":
    main()
