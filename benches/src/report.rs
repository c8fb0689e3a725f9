//! Samples, and their medians and spread as a table or as JSON lines.

use serde_json::{Map, Value, json};

#[derive(Default)]
pub struct Report(Vec<Row>);

struct Row {
    workload: String,
    unit: &'static str,
    /// By subject, in the order of their first samples.
    samples: Vec<(&'static str, Vec<f64>)>,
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
