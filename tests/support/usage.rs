//! Reading the report of `usage`.

use serde_json::Value;

use super::World;

impl World {
    #[track_caller]
    pub fn usage(&self, flags: &[&str]) -> Value {
        self.run(&[&["usage", "--json"], flags].concat())
            .ok()
            .json()
    }

    /// Each row of `usage --by BY` as `LABEL CALLS TOKENS PRICE`, sorted.
    #[track_caller]
    pub fn usage_by(&self, by: &str, flags: &[&str]) -> Vec<String> {
        let report = self.usage(&[&["--by", by], flags].concat());
        let describe = |row: &Value| {
            let figures = [&row["calls"], &row["tokens"]["total"], &row["price"]];
            let cells = by.split(',').map(|key| &row[key]).chain(figures);
            let word = |cell: &Value| cell.as_str().map_or(cell.to_string(), String::from);
            cells.map(word).collect::<Vec<_>>().join(" ")
        };
        let mut rows: Vec<_> = report["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect();
        rows.sort();
        rows
    }
}
