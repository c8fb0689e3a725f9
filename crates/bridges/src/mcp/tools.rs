//! The ledger's built-in tools, as MCP tools.

use std::sync::Arc;

use interlog_core::model::{
    Data, Elicitation, ElicitationKind, EventType, Json, NewEvent, TextMap, Tool, ToolStarted,
};
use interlog_core::tools::{AGENT_FEEDBACK, ASK_USER_QUESTION, DISPLAY, REQUEST_INPUT, REQUEST_TOOL};
use rmcp::model::{ErrorData, ToolAnnotations};
use uuid::Uuid;

use super::bridge::Bridge;
use super::job::{Halt, Job, Repeats};
use super::ledger::{Ask, META_TOOLS};
use super::wire::{Message, Object, arguments, json};
use super::{SERVER_ATTRIBUTE, SERVER_NAME, results};

/// An entry of `tools/list`.
pub fn definition(tool: &Tool) -> Json {
    // A question changes nothing, and a report only adds to the ledger. Unmarked, both would count as destructive.
    let is_question = !META_TOOLS.contains(&tool.name.as_str());
    let annotations =
        ToolAnnotations::new().read_only(is_question).destructive(false).idempotent(false).open_world(false);
    let named = Object::new().with("name", &tool.name).with("description", &tool.description);
    json(&named.with("inputSchema", &tool.input_schema).with("annotations", &annotations))
}

/// Takes on a `tools/call` of a built-in tool.
pub async fn call(bridge: &Arc<Bridge>, request: Message) {
    let (name, shared) = (request.params.text("name").unwrap_or_default(), bridge.clone());
    let arguments = arguments(request.params.get("arguments"));
    match name.as_str() {
        REQUEST_INPUT | ASK_USER_QUESTION => {
            let question = Ask::question(Elicitation {
                kind: if name == REQUEST_INPUT { ElicitationKind::Form } else { ElicitationKind::Questions },
                payload: Some(arguments),
                tool: Some(name),
                attributes: TextMap::from([(SERVER_ATTRIBUTE.into(), SERVER_NAME.into())]),
                ..Elicitation::default()
            });
            bridge.start(request, Repeats::Always, |job| ask(shared, job, question));
        }
        REQUEST_TOOL | AGENT_FEEDBACK if bridge.ledger.has_meta_tools => {
            let kind = if name == REQUEST_TOOL { EventType::ToolRequested } else { EventType::Feedback };
            bridge.start(request, Repeats::WhileStalled, |job| report(shared, job, kind, arguments));
        }
        DISPLAY => bridge.start(request, Repeats::WhileStalled, |job| display(shared, job, arguments)),
        _ => bridge.host.send(&no_such_tool(&request, &name)).await,
    }
}

fn no_such_tool(request: &Message, name: &str) -> Message {
    let message = format!("there is no tool {name:?}; tools/list names the tools");
    request.refuse(&ErrorData::invalid_params(message, None))
}

async fn display(bridge: Arc<Bridge>, job: Arc<Job>, arguments: Json) -> Result<Message, Halt> {
    if bridge.ledger.tools().await?.iter().all(|tool| tool.name != DISPLAY) {
        return Ok(no_such_tool(&job.request(), DISPLAY));
    }
    let (call_id, via) = (Uuid::now_v7().to_string(), Some("mcp".into()));
    let call =
        ToolStarted { call_id, tool: DISPLAY.into(), args: Some(arguments), via, ..ToolStarted::default() };
    let part = bridge.ledger.part(bridge.ledger.append(NewEvent::new(call)).await?.seq).await?;
    Ok(match &part.output {
        Some(output) => results::success(&job.request(), output),
        None => results::of_part(&job.request(), &part),
    })
}

async fn ask(bridge: Arc<Bridge>, job: Arc<Job>, question: Ask) -> Result<Message, Halt> {
    let jobs = [job.clone()];
    let part = bridge.settled(&jobs, bridge.ledger.find_or_open(&question).await?).await?;
    job.keep()?;
    let part = bridge.collect(&jobs, &question, part).await?;
    Ok(results::of_part(&job.request(), &part))
}

async fn report(
    bridge: Arc<Bridge>,
    job: Arc<Job>,
    kind: EventType,
    arguments: Json,
) -> Result<Message, Halt> {
    bridge.ledger.append(NewEvent::new(Data::from_json(kind, arguments.as_str())?)).await?;
    Ok(results::success(&job.request(), &json(&Object::new().with("recorded", &true))))
}
