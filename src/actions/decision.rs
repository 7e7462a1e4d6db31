//! Which decisions an agent may record by itself.

use crate::error::{Error, Result};
use crate::team::memory::Decision;

pub fn permit_agent_decision(decision: &Decision) -> Result<()> {
    if decision.quote.is_none() && (decision.standing || !decision.supersedes.is_empty()) {
        let error = Error::usage("only the user makes a standing rule or retires a decision");
        return Err(error.hint("give their exact words as `quote`"));
    }
    Ok(())
}
