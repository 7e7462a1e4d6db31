//! Stopping the binary at an exact write to its ledger, with a trigger that the test plants there.

use std::time::Duration;

use rusqlite::Connection;

use super::World;

pub struct Trap(Connection);

impl World {
    pub fn trap(&self) -> Trap {
        self.run(&["task", "list"]).ok();
        Trap(Connection::open(self.project.join(".git/squad-oc/ledger.db")).unwrap())
    }
}

impl Trap {
    /// The write whose history line starts with `line` never ends.
    pub fn hang_at(&self, line: &str) {
        let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";
        self.plant(line, &format!("({endless})"));
    }

    /// That write fails, as on a full disk.
    pub fn fail_at(&self, line: &str) {
        self.plant(line, "RAISE(ABORT, 'database or disk is full')");
    }

    fn plant(&self, line: &str, expression: &str) {
        self.remove();
        let line = line.replace('\'', "''");
        let trigger = format!(
            "CREATE TRIGGER trap BEFORE INSERT ON history WHEN instr(NEW.text, '{line}') = 1 BEGIN SELECT {expression}; END"
        );
        self.0.execute_batch(&trigger).unwrap();
    }

    pub fn remove(&self) {
        self.0.busy_timeout(Duration::from_secs(30)).unwrap();
        self.0.execute_batch("DROP TRIGGER IF EXISTS trap").unwrap();
    }

    /// Every task's history so far, without the details.
    pub fn lines(&self) -> Vec<String> {
        let sql = "SELECT text FROM history WHERE NOT detail ORDER BY id";
        let mut query = self.0.prepare(sql).unwrap();
        let lines = query.query_map([], |row| row.get(0)).unwrap();
        lines.map(Result::unwrap).collect()
    }

    /// Whether a writer is stuck. No real write holds the ledger for a second.
    pub fn is_sprung(&self) -> bool {
        self.0.busy_timeout(Duration::from_secs(1)).unwrap();
        self.0.execute_batch("BEGIN IMMEDIATE; ROLLBACK").is_err()
    }
}

/// `quick` in the everyday suite, `long` under `scripts/soak`.
pub fn sized<T>(quick: T, long: T) -> T {
    if std::env::var_os("SQUAD_SOAK").is_some() {
        long
    } else {
        quick
    }
}
