//! Many threads through one wrapper, one after another. What it knew of a thread has to go with the thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};

use crate::relay::{assert_routed, connect, events, tool_call, world_answering};
use crate::support::RUNTIME;
use crate::support::bare_proxy::{history, tool_result, turn_request_in};
use crate::support::openai::message;
use crate::{megabytes, verdict};

const FEW: usize = 50;
const MANY: usize = 500;
const CALLS_IN_A_THREAD: usize = 20;
const HISTORY_BYTES: usize = 100_000;

pub fn memory() {
    let answered = Arc::new(AtomicUsize::new(0));
    let (world, _) = world_answering(move || answer(answered.fetch_add(1, Ordering::Relaxed) + 1));
    let proxy = world.bare_proxy(&["--no-verify"]);
    let [after_few, after_many] = [0..FEW, FEW..MANY].map(|threads| {
        for thread in threads {
            RUNTIME.block_on(play_thread(&proxy.url, thread));
            world.jev.forget();
        }
        megabytes(proxy.memory("VmRSS"))
    });
    verdict(
        &format!("memory after {MANY} threads, against {FEW}"),
        after_many / after_few,
        1.5,
        &format!("{after_many:.1} MB and {after_few:.1} MB"),
    );
    assert_routed(&world, proxy, MANY * CALLS_IN_A_THREAD);
}

/// The upstream's answer to the call of this number, from 1: a tool call, but for each thread's last.
fn answer(call: usize) -> [String; 3] {
    let is_last = call.is_multiple_of(CALLS_IN_A_THREAD);
    let item = if is_last { message("Done.") } else { tool_call(&format!("step_{call}")) };
    events(&format!("resp_{call}"), item)
}

/// One turn on a socket of its own, as Codex plays it: each tool call gets its result, until a message ends the turn.
async fn play_thread(url: &str, thread: usize) {
    let mut socket = connect(url).await;
    let mut input = history_of(thread);
    let mut previous_response = Value::Null;
    loop {
        let mut frame = turn_request_in(&format!("thread_{thread}"), &format!("turn_{thread}"), &input);
        frame["type"] = json!("response.create");
        frame["previous_response_id"] = previous_response;
        socket.send(frame.to_string().into()).await.unwrap();

        let mut next_event = async |kind: &str| {
            let event: Value = serde_json::from_slice(&socket.next().await.unwrap().unwrap().into_data()).unwrap();
            assert_eq!(event["type"], kind, "{event}");
            event
        };
        next_event("response.created").await;
        let done = next_event("response.output_item.done").await;
        previous_response = next_event("response.completed").await["response"]["id"].take();
        let Some(call_id) = done["item"]["call_id"].as_str() else { break };
        input = vec![tool_result(call_id, "")];
    }
    socket.close(None).await.unwrap();
    while let Some(Ok(_)) = socket.next().await {}
}

/// A history with call ids that no other thread has, so that whatever is kept by id adds up.
fn history_of(thread: usize) -> Vec<Value> {
    let mut items = history(HISTORY_BYTES);
    for id in items.iter_mut().filter_map(|item| item.get_mut("call_id")) {
        *id = json!(format!("{}_of_{thread}", id.as_str().unwrap()));
    }
    items
}
