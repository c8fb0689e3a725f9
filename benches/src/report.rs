//! Samples, and their medians and spread as a table or as JSON lines.

use serde_json::{Map, Value, json};

use crate::aims::AIMS;

#[derive(Default)]
pub struct Report(Vec<Row>);

struct Row {
    workload: String,
    unit: &'static str,
    /// By subject, in the order of their first samples.
    samples: Vec<(&'static str, Vec<f64>)>,
}

impl Row {
    fn median(&self, subject: &str) -> Option<f64> {
        let [_, median, _] = spread(&self.samples.iter().find(|(known, _)| *known == subject)?.1);
        Some(median)
    }

    /// For each aim that was measured: the system that counts, Interlog's ratio to it, and the aim.
    fn ratios(&self) -> impl Iterator<Item = (&'static str, f64, f64)> {
        let merit = |median: f64| if self.unit == "ms" { -median } else { median };
        AIMS.into_iter().filter(|(workload, ..)| *workload == self.workload).filter_map(
            move |(_, others, aim)| {
                let measured = others.iter().filter_map(|&other| Some((other, self.median(other)?)));
                let (best, theirs) = measured.max_by(|a, b| merit(a.1).total_cmp(&merit(b.1)))?;
                Some((best, (100.0 * self.median("interlog")? / theirs).round() / 100.0, aim))
            },
        )
    }
}

impl Report {
    pub fn add(&mut self, workload: &str, unit: &'static str, subject: &'static str, sample: f64) {
        let Some(row) = self.0.iter_mut().find(|row| row.workload == workload) else {
            let samples = vec![(subject, vec![sample])];
            return self.0.push(Row { workload: workload.to_owned(), unit, samples });
        };
        match row.samples.iter_mut().find(|(known, _)| *known == subject) {
            Some((_, samples)) => samples.push(sample),
            None => row.samples.push((subject, vec![sample])),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each object has all of `subjects`; one that was not measured is null.
    pub fn print_json(&self, subjects: &[&str]) {
        for row in &self.0 {
            let mut line = Map::from_iter([("workload".to_owned(), json!(row.workload))]);
            line.extend(subjects.iter().map(|subject| ((*subject).to_owned(), Value::Null)));
            let mut ranges = Map::new();
            for (subject, samples) in &row.samples {
                let [lowest, median, highest] = spread(samples);
                line.insert((*subject).to_owned(), json!(median));
                ranges.insert((*subject).to_owned(), json!([lowest, highest]));
            }
            line.extend([("unit".to_owned(), json!(row.unit)), ("range".to_owned(), ranges.into())]);
            let aims = row.ratios().map(|(of, ratio, aim)| json!({"of": of, "ratio": ratio, "aim": aim}));
            line.extend(
                Some(Vec::from_iter(aims)).filter(|it| !it.is_empty()).map(|it| ("aims".into(), it.into())),
            );
            println!("{}", Value::Object(line));
        }
    }

    pub fn print_table(&self) {
        for row in &self.0 {
            let cells = row.samples.iter().map(|(subject, samples)| {
                let [lowest, median, highest] = spread(samples);
                let range = if samples.len() > 1 { format!("({lowest}–{highest})") } else { String::new() };
                format!("{:<36}", format!("{subject} {median} {range}"))
            });
            println!("{:<30}{:<10}{}", row.workload, row.unit, cells.collect::<String>().trim_end());
            for (other, ratio, aim) in row.ratios() {
                println!("{:<40}{ratio:.2} of {other}; the aim is {aim}", "");
            }
        }
    }
}

/// The lowest, the median and the highest, to three digits.
fn spread(samples: &[f64]) -> [f64; 3] {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    [sorted.first(), sorted.get(sorted.len() / 2), sorted.last()]
        .map(|sample| sample.and_then(|sample| format!("{sample:.2e}").parse().ok()).unwrap_or(f64::NAN))
}
