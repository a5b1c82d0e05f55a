//! The records that expire by age or by number. `docs/data.md` promises how long each is kept.

use anyhow::Result;

use crate::db::Db;

impl Db {
    pub fn expire_records(&self) -> Result<()> {
        self.expire_seen_messages()?;
        self.expire_chat_context()?;
        self.expire_tool_calls()?;
        self.expire_traces()?;
        self.expire_usage()?;
        self.expire_skill_uses()?;
        self.expire_editor_folders()?;
        self.expire_sent_messages()?;
        self.expire_holds()?;
        self.expire_outbox()
    }
}

#[cfg(test)]
mod tests {
    use hermes_adapter::UserId;

    use super::*;
    use crate::{columns::days_ago, testing::with_db, traces::TraceOutcome};
    use hermes_types::Person;

    fn number(db: &Db, sql: &str) -> i64 {
        db.one(sql, [], |row| row.get(0)).unwrap()
    }

    #[test]
    fn each_record_is_kept_for_as_long_as_the_manual_says() {
        let outgoing = |state| {
            format!(
                "(terminal, bot, chat, message, send_key, enqueued_at, state) VALUES ('', '', '', '', '', {{at}}, '{state}')"
            )
        };
        for (table, days, row) in [
            ("seen", Some(7), "VALUES ('', '', '', '{at}', {at})".into()),
            ("chat_context", Some(7), "VALUES ({at}, '', '', '', '', '', '', {at}, '{}')".into()),
            ("tool_calls", Some(180), "VALUES ({at}, 1, '', '', '', '', '', NULL, {at}, {at}, '')".into()),
            ("traces", Some(30), "(received_at, sender, chat, outcome) VALUES ({at}, '', '', '')".into()),
            ("usage", Some(400), "VALUES ('{day}', '', '', '', '', '', 1, 1, 1, 1, 1.0, 0, 0.0)".into()),
            ("budget_usage", Some(2), "VALUES ('{day}', '', 1, 1.0, 0, 0.0)".into()),
            ("skill_uses", Some(365), "VALUES ('', 1, '', {at}, NULL, NULL)".into()),
            ("bot_state", Some(30), "VALUES ('cli', '', 'opened cli:dm:{at}', '{at}')".into()),
            ("sent_messages", Some(30), "(bot, chat, thread, message, sent_at) VALUES ('', '', '', '', {at})".into()),
            ("outbox", Some(30), outgoing("failed")),
            ("outbox", None, outgoing("waiting")),
        ] {
            with_db(|db| {
                let left_after = |age| {
                    let at = jiff::Timestamp::from_millisecond(days_ago(age)).unwrap();
                    let row = row.replace("{at}", &at.as_millisecond().to_string());
                    let row = row.replace("{day}", &at.strftime("%F").to_string());
                    db.run(&format!("INSERT INTO {table} {row}"), []).unwrap();
                    db.expire_records().unwrap();
                    number(db, &format!("SELECT count(*) FROM {table}"))
                };
                assert_eq!(left_after(days.map_or(1000, |days| days + 1)), i64::from(days.is_none()), "{table}");
                days.inspect(|days| assert_eq!(left_after(days - 1), 1, "{table}"));
            });
        }
    }

    #[test]
    fn only_the_newest_traces_are_kept_and_that_of_a_turn_which_has_not_ended() {
        with_db(|db| {
            let sql = "WITH RECURSIVE ids (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM ids WHERE id < 20010)
                       INSERT INTO traces (id, received_at, sender, chat, outcome, entry, ended_at)
                       SELECT id, ?1, '', '', '', id, nullif(id, 3) FROM ids";
            db.run(sql, [days_ago(0)]).unwrap();
            db.expire_records().unwrap();
            assert_eq!(number(db, "SELECT count(*) FROM traces WHERE id > 10"), 20_000);
            assert_eq!(number(db, "SELECT CAST(sum(id) AS BIGINT) FROM traces WHERE id <= 10"), 3);
        });
    }

    #[test]
    fn a_flood_of_strangers_pushes_out_no_trace_of_another_rejection() {
        with_db(|db| {
            let reject = |id: usize, reason| {
                let person = Person { bot: hermes_types::BotId::of_platform("test"), id: UserId::new(id) };
                db.trace_rejection((&person, None), None, reason).unwrap();
            };
            reject(0, TraceOutcome::TooFast);
            (1..=600).for_each(|id| reject(id, TraceOutcome::Stranger));
            assert_eq!(number(db, "SELECT count(*) FROM traces"), 501);
            assert_eq!(number(db, "SELECT count(*) FROM traces WHERE sender = 'test:0'"), 1);
        });
    }
}
