//! Runs `hermes doctor`, and looks through its findings.

use serde_json::Value;

use crate::world::World;

/// What `doctor --json` found.
pub struct Report(pub Vec<Value>);

impl Report {
    pub async fn of(world: &World, options: &[&str]) -> Self {
        let output = world.run(&[&["doctor", "--json"], options].concat()).await;
        let rows: Vec<Value> = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{}", output.stderr));
        assert_eq!(output.code, i32::from(rows.iter().any(|row| row["status"] == "failure")));
        assert!(rows.iter().all(|row| (row["status"] == "ok") == row["remedy"].is_null()), "{rows:#?}");
        Self(rows)
    }

    #[track_caller]
    pub fn has(&self, check: &str, status: &str, words: &[&str]) {
        let fits = |row: &Value| {
            row["check"] == check && row["status"] == status && words.iter().all(|it| row.to_string().contains(it))
        };
        assert!(self.0.iter().any(fits), "no {status} of {check} with {words:?} in {:#?}", self.0);
    }

    #[track_caller]
    pub fn passes(&self, check: &str) {
        let rows: Vec<_> = self.0.iter().filter(|row| row["check"] == check).collect();
        assert!(!rows.is_empty() && rows.iter().all(|row| row["status"] == "ok"), "{check}: {rows:#?}");
    }
}
