//! The bulky parts of a `stats.json`: strings of Base64, each of which holds a zlib stream.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::catalog::sample::{Odds, SampleColumn, by_values};
use crate::catalog::{CommonValues, Histogram, Sample, Table};
use crate::scalar::{DataType, Value};

/// A damaged stream must not take all memory.
const MOST_BYTES: usize = 1 << 28;

/// What is wrong with a part.
pub(super) type Damage = &'static str;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Packed(String);

impl Packed {
    fn of_bytes(bytes: &[u8]) -> Self {
        Self(STANDARD_NO_PAD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6)))
    }

    fn bytes(&self) -> Result<Vec<u8>, Damage> {
        let stream = STANDARD_NO_PAD
            .decode(&self.0)
            .map_err(|_| "it is not Base64")?;
        miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&stream, MOST_BYTES)
            .map_err(|_| "it does not decompress")
    }

    fn of_json(content: &impl Serialize) -> Self {
        Self::of_bytes(&serde_json::to_vec(content).expect("lists of strings and numbers are JSON"))
    }

    fn json<T: DeserializeOwned>(&self) -> Result<T, Damage> {
        serde_json::from_slice(&self.bytes()?).map_err(|_| "it holds something else")
    }

    fn of_values<'a>(values: impl Iterator<Item = &'a Value>) -> Self {
        let texts = values.map(|value| (!value.is_null()).then(|| value.to_string()));
        Self::of_json(&texts.collect::<Vec<_>>())
    }

    /// `None` if they are not of the type, as when the column has changed.
    fn values(&self, data_type: DataType) -> Result<Option<Vec<Value>>, Damage> {
        let value = |text: Option<String>| {
            text.map_or(Some(Value::Null), |text| {
                Value::parse(&text, data_type).ok()
            })
        };
        Ok(self.json::<Vec<_>>()?.into_iter().map(value).collect())
    }

    pub fn of_common_values(common: &CommonValues) -> Self {
        let entries = common
            .shares()
            .iter()
            .map(|(value, share)| (value.to_string(), format!("{share:.3e}")));
        Self::of_json(&entries.collect::<(Vec<_>, Vec<_>)>())
    }

    pub fn common_values(&self, data_type: DataType) -> Result<Option<CommonValues>, Damage> {
        let (values, shares): (Vec<String>, Vec<String>) = self.json()?;
        let entry = |(value, share): (&String, &String)| {
            Value::parse(value, data_type).ok().zip(share.parse().ok())
        };
        let entries: Option<Vec<_>> = values.iter().zip(&shares).map(entry).collect();
        Ok(entries.map(CommonValues::new))
    }

    pub fn of_histogram(histogram: &Histogram) -> Self {
        Self::of_values(histogram.bounds().iter())
    }

    pub fn histogram(&self, data_type: DataType) -> Result<Option<Histogram>, Damage> {
        Ok(self.values(data_type)?.and_then(Histogram::new))
    }
}

/// A sample, with its rows in the order of their values.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredSample {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    /// The bits of a 32-bit float, as no digit may be lost.
    threshold: u32,
    /// A byte for each row, as is `thinning`.
    favour: Packed,
    thinning: Packed,
    columns: Vec<StoredCells>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct StoredCells {
    name: String,
    values: Packed,
    /// Whether each code is given as its difference from the one before.
    delta: bool,
    /// The low and the high bytes of the codes.
    low: Packed,
    high: Packed,
}

impl StoredCells {
    fn new(name: &str, column: &SampleColumn, order: &[usize]) -> Self {
        let planes = |delta: bool| {
            let mut last = 0;
            let codes = order.iter().map(|&row| {
                let before = std::mem::replace(&mut last, column.codes[row]);
                last.wrapping_sub(if delta { before } else { 0 })
                    .to_le_bytes()
            });
            // Differences wrap around, so that a short list of values needs no high bytes.
            let mask = if column.values.len() > 256 {
                u8::MAX
            } else {
                0
            };
            let (low, high): (Vec<_>, Vec<_>) = codes.map(|[low, high]| (low, high & mask)).unzip();
            (delta, Packed::of_bytes(&low), Packed::of_bytes(&high))
        };
        let (delta, low, high) =
            std::cmp::min_by_key(planes(false), planes(true), |(_, low, high)| {
                low.0.len() + high.0.len()
            });
        Self {
            name: name.to_owned(),
            values: Packed::of_values(column.values.iter()),
            delta,
            low,
            high,
        }
    }

    fn read(&self, data_type: DataType, rows: usize) -> Result<Option<SampleColumn>, Damage> {
        let values = self.values.values(data_type)?;
        let Some(values) = values.filter(|values| values.is_sorted_by(|a, b| a < b)) else {
            return Ok(None);
        };
        let (low, high) = (self.low.bytes()?, self.high.bytes()?);
        if low.len() != rows || high.len() != rows {
            return Err("its columns differ in length");
        }
        let (mut last, mask) = (0_u16, if values.len() > 256 { u16::MAX } else { 0xff });
        let codes = low.into_iter().zip(high).map(|(low, high)| {
            last = u16::from_le_bytes([low, high]).wrapping_add(if self.delta { last } else { 0 })
                & mask;
            last
        });
        let codes: Vec<_> = codes.collect();
        if values.len() > rows || codes.iter().any(|&code| usize::from(code) >= values.len()) {
            return Err("its rows do not fit its values");
        }
        Ok(Some(SampleColumn::new(values, codes)))
    }
}

impl StoredSample {
    pub fn new(table: &Table, sample: &Sample) -> Self {
        let rows = &*sample.0;
        let order = by_values(&rows.columns, rows.key, sample.len());
        let odds = order.iter().map(|&row| rows.odds[row]);
        let (favour, thinning): (Vec<_>, Vec<_>) =
            odds.map(|odds| (odds.favour as u8, odds.thinning)).unzip();
        let columns = table.columns().iter().zip(&rows.columns);
        let columns = columns.filter_map(|(column, cells)| {
            Some(StoredCells::new(&column.name, cells.as_ref()?, &order))
        });
        Self {
            key: rows
                .key
                .and_then(|key| Some(table.columns().get(key)?.name.to_string())),
            threshold: rows.threshold.to_bits(),
            favour: Packed::of_bytes(&favour),
            thinning: Packed::of_bytes(&thinning),
            columns: columns.collect(),
        }
    }

    /// Columns that the table has lost or changed are left out, and so is a sample drawn by one.
    pub fn read(&self, table: &Table) -> Result<Option<Sample>, Damage> {
        let (favour, thinning) = (self.favour.bytes()?, self.thinning.bytes()?);
        let odds = favour
            .iter()
            .zip(&thinning)
            .map(|(&favour, &thinning)| Odds {
                favour: favour as i8,
                thinning,
            });
        let (odds, threshold): (Vec<_>, _) = (odds.collect(), f32::from_bits(self.threshold));
        let is_valid = |odds: &Odds| odds.favour.unsigned_abs().max(odds.thinning) <= Odds::LIMIT;
        if favour.len() != thinning.len()
            || odds.len() > Sample::MAX_ROWS
            || !odds.iter().all(is_valid)
        {
            return Err("its weights are not valid");
        }
        let mut columns: Vec<_> = table.columns().iter().map(|_| None).collect();
        for stored in &self.columns {
            if let Some(position) = table.position(&stored.name) {
                columns[position] = stored.read(table.columns()[position].data_type, odds.len())?;
            }
        }
        while columns.pop_if(|last| last.is_none()).is_some() {}
        let key = self.key.as_ref().map(|name| {
            table
                .position(name)
                .filter(|&key| columns.get(key).is_some_and(Option::is_some))
        });
        if threshold.is_nan() || threshold <= 0.0 {
            return Err("its threshold is not valid");
        }
        let sample =
            (key != Some(None)).then(|| Sample::ranked(columns, odds, key.flatten(), threshold));
        // The key of a row that could not have been drawn hashes differently now, as another type.
        Ok(sample.filter(|sample| sample.0.ranks.last().is_none_or(|&rank| rank <= threshold)))
    }
}
