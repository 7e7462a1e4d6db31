//! No output of a vendor's program may cause a panic or a nonsensical cost.

use super::record::Record;
use super::vendor::Vendor;
use super::{Claude, Codex, Gemini};
use crate::engine::Prompt;

fn fuzz<V: Vendor>(seeds: &[&str]) {
    let prompt = Prompt::default();
    crate::sys::fuzz::run(seeds, |output| {
        let mut watch = drop;
        let mut record = Record::new(V::REPORTER, &prompt, &mut watch);
        let mut events = output
            .lines()
            .flat_map(serde_json::from_str::<serde_json::Value>);
        let outcome = events.try_for_each(|event| V::read(&event, &mut record));
        for call in record.into_turn(Some(outcome)).calls {
            assert!(call.cost.is_none_or(|cost| cost.is_finite() && cost >= 0.0));
        }
    });
}

#[test]
fn fuzz_claude() {
    fuzz::<Claude>(&[
        r#"{"type":"system","subtype":"init","session_id":"s","mcp_servers":[]}
{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":18446744073709551615}}}}
{"type":"assistant","message":{"content":[{"type":"tool_use","id":"t","name":"mcp__a","input":{"command":"é"}}]}}
{"type":"result","is_error":false,"result":"r","total_cost_usd":0.1,"usage":{"output_tokens":2}}"#,
        r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1}}
{"type":"system","subtype":"api_retry","retry_delay_ms":-1e300,"error":"e","error_status":429}
{"type":"result","is_error":true,"errors":["HTTP 500"]}"#,
    ]);
}

#[test]
fn fuzz_codex() {
    fuzz::<Codex>(&[
        r#"{"type":"item.completed","item":{"type":"agent_message","text":"t"}}
{"type":"error","message":"unexpected status 401"}
{"type":"turn.completed","usage":{"input_tokens":5,"cached_input_tokens":2,"output_tokens":1}}"#,
        r#"{"type":"turn.failed","error":{"message":"usage limit; try again at Mar 1st, 9999 11:05 PM"}}"#,
        r#"{"type":"turn.failed","error":{"message":"rate limit; retry after 3h2.5s"}}"#,
    ]);
}

#[test]
fn fuzz_gemini() {
    fuzz::<Gemini>(&[
        r#"{"type":"tool_use","tool_id":"t","tool_name":"mcp_a","parameters":{"pattern":"p"}}
{"type":"tool_result","tool_id":"t","status":"success"}
{"type":"message","role":"assistant","content":"c"}
{"type":"result","status":"success","stats":{"models":{"m":{"total_tokens":9,"input_tokens":5,"cached":1}}}}"#,
    ]);
}
