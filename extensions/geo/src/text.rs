//! WKT and GeoJSON.

use std::fmt::{self, Display};

use rules::scalar::EvalError;
use wkt::{ToWkt, Wkt};

use crate::geometry::{Geometry, Shape, guarded};

/// The readers and the algorithms recurse into collections.
const MAX_NESTING: usize = 32;
/// How much of a wrong text a message shows.
const EXCERPT: usize = 60;

impl Geometry {
    /// Reads well-known text in any letter case, which may start with `SRID=4326;`.
    pub fn from_wkt(text: &str) -> Result<Self, EvalError> {
        let invalid = |cause: &dyn Display| invalid(text, "WKT", cause);
        let upper = text.trim().to_ascii_uppercase();
        let (srid, body) = match upper
            .strip_prefix("SRID=")
            .and_then(|it| it.split_once(';'))
        {
            Some((srid, body)) => (srid.trim().parse().map_err(|it| invalid(&it))?, body.trim()),
            None => (0, &upper[..]),
        };
        check_outline(body).map_err(|cause| invalid(&cause))?;
        let read: Wkt<f64> = body.parse().map_err(|cause| invalid(&cause))?;
        let is_point = matches!(read, Wkt::Point(_));
        let shape = Shape::try_from(read).map_err(|cause| invalid(&cause))?;
        let geometry = Self::new(shape).map_err(|cause| invalid(&cause))?;
        Ok(match is_point && geometry.bounds.is_none() {
            true => Self::empty_point().with_srid(srid),
            false => geometry.with_srid(srid),
        })
    }

    /// Reads a GeoJSON geometry, or that of a feature. Altitudes are dropped.
    pub fn from_geojson(text: &str) -> Result<Self, EvalError> {
        let invalid = |cause: &dyn Display| invalid(text, "GeoJSON", cause);
        let json: serde_json::Value = serde_json::from_str(text).map_err(|it| invalid(&it))?;
        if json["type"] == "Point" && json["coordinates"] == serde_json::json!([]) {
            return Ok(Self::empty_point());
        }
        if has_short_position(&json, false) {
            return Err(invalid(&"a position needs two numbers"));
        }
        let read: geojson::GeoJson = text.parse().map_err(|cause| invalid(&cause))?;
        let shape = guarded(|| Shape::try_from(read).map_err(|cause| invalid(&cause)))?;
        Self::new(shape).map_err(|cause| invalid(&cause))
    }

    /// Its well-known text, without the SRID.
    pub fn to_wkt(&self) -> String {
        match self.is_empty_point {
            true => "POINT EMPTY".to_owned(),
            false => self.shape.wkt_string(),
        }
    }

    /// Its GeoJSON.
    pub fn to_geojson(&self) -> String {
        match &self.shape {
            _ if self.is_empty_point => r#"{"type":"Point","coordinates":[]}"#.to_owned(),
            Shape::Polygon(_) if self.bounds.is_none() => {
                r#"{"type":"Polygon","coordinates":[]}"#.to_owned()
            }
            shape => geojson::GeometryValue::from(shape).to_string(),
        }
    }
}

/// Well-known text, after `SRID=4326;` if it has one.
impl Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.srid != 0 {
            write!(f, "SRID={};", self.srid)?;
        }
        f.write_str(&self.to_wkt())
    }
}

fn invalid(text: &str, format: &str, cause: &dyn Display) -> EvalError {
    let start: String = text.chars().take(EXCERPT).collect();
    let rest = if start.len() < text.len() { "..." } else { "" };
    EvalError::other(format!("{start:?}{rest} is not valid {format}: {cause}"))
}

/// What the `wkt` crate would pass over in silence, or overflow the stack on.
fn check_outline(text: &str) -> Result<(), &'static str> {
    let mut words = text.split(|letter: char| !letter.is_ascii_alphabetic());
    if words.any(|word| word.ends_with(['Z', 'M'])) {
        return Err("Z and M coordinates are not supported");
    }
    let (mut depth, mut end) = (0, None);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' if depth == MAX_NESTING => return Err("it is nested more than 32 deep"),
            b'(' => depth += 1,
            b')' if depth <= 1 => end = end.or(Some(at + 1)),
            b')' => depth -= 1,
            _ => {}
        }
    }
    let head = text.split('(').next().unwrap_or_default();
    let end = head.find("EMPTY").map(|at| at + "EMPTY".len()).or(end);
    match end.is_some_and(|end| end < text.len()) {
        true => Err("there is more text after its end"),
        false => Ok(()),
    }
}

fn has_short_position(json: &serde_json::Value, in_coordinates: bool) -> bool {
    use serde_json::Value::{Array, Number, Object};
    match json {
        Array(items) if in_coordinates && matches!(items[..], [Number(_)]) => true,
        Array(items) => items
            .iter()
            .any(|it| has_short_position(it, in_coordinates)),
        Object(fields) => fields.iter().any(|(name, value)| {
            name != "properties" && has_short_position(value, name == "coordinates")
        }),
        _ => false,
    }
}
