//! The decider service answers as its OpenAPI file says, and route-codex can route through it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::assertions::non_empty;
use crate::support::corporate::CorporateProxy;
use crate::support::decider::{decision_request, reply};
use crate::support::jev::{Answer, JEV_KEY, choose, hang};
use crate::support::openai::run;
use crate::support::records::{Assessment, Call};
use crate::support::signal::Signal;
use crate::support::world::{World, send};
use crate::support::{PATIENCE, RUNTIME, array};
use crate::verification::corrections::{CHECK, attempts};
use crate::{HOST, LUNA, SOL};

const SIMPLE: &str = "smart_saving_simple";
const COMPLEX: &str = "smart_saving_complex";

/// The ids of the questions in the last request to Jev.
fn questions(world: &World) -> Vec<String> {
    world.jev.asked().last().unwrap().body["questions"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn auto_asks_once_for_the_branch_and_any_competence() {
    let world = World::new();
    world.jev.always(choose("complex"));
    let decider = world.decider(&[]);
    assert_eq!(decider.decide(decision_request(&[], None)), (200, json!({"branch_id": COMPLEX})));
    assert_eq!(questions(&world), ["branch"]);
    let request = decision_request(&["Fix it."], Some(0));
    assert_eq!(
        decider.decide(&request),
        (200, json!({"branch_id": COMPLEX, "assessment": {"score": 0.73, "partial": false}}))
    );
    let asked = world.jev.asked();
    assert_eq!(asked.len(), 2);
    assert_eq!(*asked[1].state(), request);
    assert_eq!(asked[1].model(), "typesafe/jev-1.13");
    assert_eq!(questions(&world), ["branch", "competence"]);
    assert_eq!(asked[0].peer, asked[1].peer, "the connection is kept alive");

    for score in [json!(2.1), json!(-1), json!("1"), json!(null)] {
        world.jev.always(Answer::Overlaid(
            json!({"answers": {"branch": {"choice": SIMPLE}, "competence": {"score": score}}}),
        ));
        assert_eq!(decider.decide(&request), (200, json!({"branch_id": SIMPLE})));
    }
    world.jev.always(choose("complex"));
    assert_eq!(world.decider(&[("OPENROUTER_API_KEY_FILE", "")]).decide(&request).0, 200);
    assert_eq!(world.jev.asked().last().unwrap().model(), "jev-1.13.0", "with only TypeSafe's key, TypeSafe is asked");
}

#[test]
fn rules_follows_its_formula_to_the_boundary() {
    let world = World::new();
    let decider = world.decider(&[("JEV_MODE", "rules")]);
    let decide = |probabilities: Value, score: Value| {
        let complexity = json!({"type": "choice", "choice": SIMPLE, "probabilities": probabilities});
        world
            .jev
            .always(Answer::Overlaid(json!({"answers": {"complexity": complexity, "competence": {"score": score}}})));
        decider.decide(decision_request(&["Fix it."], Some(0)))
    };
    for (simple, complex, score, branch) in [
        (0.8, 0.2, json!(1), SIMPLE),
        (0.79, 0.21, json!(2), COMPLEX),
        (0.8, 0.19, json!(0.98), COMPLEX),
        (1.0, 0.0, json!(0), COMPLEX),
        (0.9, 0.1, json!("invalid"), SIMPLE),
    ] {
        assert_eq!(decide(json!({SIMPLE: simple, COMPLEX: complex}), score).1["branch_id"], branch, "{simple}");
    }
    assert_eq!(world.jev.asked().len(), 5);
    assert_eq!(questions(&world), ["competence", "complexity"]);
    for invalid in
        [json!(null), json!({SIMPLE: 1}), json!({SIMPLE: 0.9, COMPLEX: 0.9}), json!({SIMPLE: 0.9, "other": 0.1})]
    {
        assert_eq!(decide(invalid, json!(1)), (502, json!({"error": "upstream_invalid"})));
    }
    let mut other_branches = decision_request(&[], None);
    other_branches["branches"]["third"] = json!("Anything");
    assert_eq!(decider.decide(other_branches).0, 400);
}

#[test]
fn whole_oldest_rounds_are_dropped_and_the_fixed_parts_never_cut() {
    let world = World::new();
    let decider = world.decider(&[("JEV_MAX_STATE_TOKENS", "1000")]);
    world.jev.always(choose("complex"));
    let long = "é".repeat(400);
    for (from, partial) in [(0, true), (1, false)] {
        assert_eq!(
            decider.decide(decision_request(&[&long, "second", "third"], Some(from))).1["assessment"]["partial"],
            partial
        );
        let mut kept = decision_request(&["second", "third"], Some(0));
        kept["history_partial"] = json!(true);
        assert_eq!(*world.jev.asked().last().unwrap().state(), kept);
    }
    assert_eq!(decider.decide(decision_request(&[&long], Some(0))), (200, json!({"branch_id": COMPLEX})));
    assert_eq!(questions(&world), ["branch"]);

    let mut too_long = decision_request(&[], None);
    too_long["latest_user"][0]["text"] = json!(long.repeat(2));
    assert_eq!(decider.decide(too_long).0, 413);
    assert_eq!(decider.decide(" ".repeat((4 << 20) + 1)).0, 413);
    assert_eq!(world.jev.asked().len(), 3);
}

/// Whether a value fits a schema of the OpenAPI file, in the few keywords that the file uses.
fn fits(value: &Value, schema: &Value, file: &Value) -> bool {
    let length = value
        .as_str()
        .map(str::len)
        .or(value.as_array().map(Vec::len))
        .or(value.as_object().map(|fields| fields.len()));
    let is = |kind: &Value| match kind.as_str().unwrap() {
        "object" => value.is_object(),
        "array" => value.is_array(),
        "string" => value.is_string(),
        "boolean" => value.is_boolean(),
        "integer" => value.is_i64(),
        "number" => value.is_number(),
        _ => value.is_null(),
    };
    let field_fits = |(name, field)| {
        schema["properties"]
            .get(name)
            .or(schema.get("additionalProperties"))
            .is_some_and(|rule| *rule != false && fits(field, rule, file))
    };
    schema.as_object().unwrap().iter().all(|(keyword, rule)| match keyword.as_str() {
        "$ref" => fits(value, file.pointer(&rule.as_str().unwrap()[1..]).unwrap(), file),
        "type" => {
            if rule.is_array() {
                array(rule).iter().any(is)
            } else {
                is(rule)
            }
        }
        "enum" => array(rule).iter().any(|allowed| allowed == value),
        "oneOf" => array(rule).iter().filter(|option| fits(value, option, file)).count() == 1,
        "required" => array(rule).iter().all(|name| value.get(name.as_str().unwrap()).is_some()),
        "properties" | "additionalProperties" => value.as_object().into_iter().flatten().all(field_fits),
        "items" => value.as_array().into_iter().flatten().all(|item| fits(item, rule, file)),
        "minLength" | "minItems" | "minProperties" => {
            length.is_none_or(|length| length as u64 >= rule.as_u64().unwrap())
        }
        "minimum" => value.as_f64().is_none_or(|number| Some(number) >= rule.as_f64()),
        "maximum" => value.as_f64().is_none_or(|number| Some(number) <= rule.as_f64()),
        "description" => true,
        other => panic!("{other} is not checked"),
    })
}

/// Every way to spoil one part of a value: by removing it, replacing it, or giving it an unknown field.
fn spoilings(value: &Value) -> Vec<Value> {
    let mut all = vec![
        json!(null),
        json!(""),
        json!([]),
        json!({}),
        json!(-1),
        json!({"kind": "tool_activity", "tool": "a", "status": "failed"}),
    ];
    for (name, field) in value.as_object().into_iter().flatten() {
        let with = |change: &dyn Fn(&mut serde_json::Map<String, Value>) -> Option<Value>| {
            let mut copy = value.clone();
            change(copy.as_object_mut().unwrap());
            copy
        };
        all.extend([with(&|fields| fields.remove(name)), with(&|fields| fields.insert("extra".into(), json!(1)))]);
        all.extend(spoilings(field).iter().map(|spoilt| with(&|fields| fields.insert(name.clone(), spoilt.clone()))));
    }
    all.extend(value.as_array().into_iter().flatten().take(1).flat_map(spoilings).map(|spoilt| json!([spoilt])));
    all
}

#[test]
fn the_handler_takes_and_gives_exactly_what_the_openapi_file_says() {
    let file: Value = serde_json::from_str(include_str!("../../../docs/decider/openapi.json")).unwrap();
    let operation = &file["paths"]["/v1/decisions"]["post"];
    let schema = |part: &Value| part["content"]["application/json"]["schema"].clone();
    let mut world = World::new();
    world.set("ROUTE_CODEX_LOG", world.path("log"));
    let decider = world.decider(&[
        ("DECIDER_AUTH_HEADER_NAME", "X-Key"),
        ("DECIDER_AUTH_HEADER_VALUE", "Bearer open"),
        ("JEV_REQUEST_TIMEOUT_SECONDS", "2"),
    ]);
    let mut statuses = BTreeSet::new();
    let mut decide = |body: &str, key: &str| {
        let (status, body) = RUNTIME.block_on(reply(decider.request(body).header("x-key", key)));
        assert!(fits(&body, &schema(&operation["responses"][status.to_string()]), &file), "{status} {body}");
        statuses.insert(status.to_string());
        (status, body)
    };

    let mut sound = decision_request(&["Fix it."], None);
    sound["visible_conversation"][0]["executed_branch_id"] = json!(COMPLEX);
    sound["visible_conversation"][0]["user"] = json!([{"kind": "unavailable", "source_kind": "image"}]);
    for request in spoilings(&sound) {
        let expected = if fits(&request, &schema(&operation["requestBody"]), &file) { 200 } else { 400 };
        assert_eq!(decide(&request.to_string(), "Bearer open").0, expected, "{request}");
    }
    let (text, rated) = (sound.to_string(), decision_request(&["Fix it."], Some(0)).to_string());
    let repeats = [
        ("\"history_partial\"", "\"history_partial\":true,\"history_partial\""),
        ("\"smart_saving_complex\":", "\"smart_saving_simple\":"),
    ];
    for request in repeats
        .map(|(once, twice)| text.replace(once, twice))
        .into_iter()
        .chain([decision_request(&["a"], Some(1)).to_string(), "{".into()])
    {
        assert_eq!(decide(&request, "Bearer open").0, 400, "{request}");
    }
    assert_eq!(decide(&rated, "Bearer open").0, 200);
    assert_eq!(decide(&text.replace("It still", &"x".repeat(30_000)), "Bearer open").0, 413);

    let asked = world.jev.asked().len();
    for wrong_key in ["open", ""] {
        assert_eq!(decide(&text, wrong_key), (401, json!({"error": "unauthorized"})), "{wrong_key:?}");
    }
    let health = RUNTIME.block_on(reply(decider.client.get(format!("{}/health", decider.url))));
    assert_eq!(health, (200, json!({"status": "ok"})));
    assert!(fits(&health.1, &schema(&file["paths"]["/health"]["get"]["responses"]["200"]), &file));
    for old in ["/classify", "/v1/classify", "/decisions"] {
        assert_eq!(RUNTIME.block_on(reply(decider.client.post(format!("{}{old}", decider.url)))).0, 404);
    }
    let rejected = [401, 402, 429].map(|status| {
        (Answer::Raw(status, "{}".into()), 502, json!({"error": "upstream_rejected", "upstream_status": status}))
    });
    let invalid = [json!({"padding": "x".repeat(70_000)}), json!({"answers": {"branch": {"choice": "other"}}})];
    let invalid = invalid.map(|overlay| (Answer::Overlaid(overlay), 502, json!({"error": "upstream_invalid"})));
    for (answer, status, body) in
        rejected.into_iter().chain(invalid).chain([(Answer::Trickle, 504, json!({"error": "upstream_timeout"}))])
    {
        world.jev.always(answer);
        assert_eq!(decide(&text, "Bearer open"), (status, body));
    }
    assert_eq!(world.jev.asked().len(), asked + 6, "one call for each decision, and none for the rest");
    let from_a_page = RUNTIME.block_on(reply(decider.request(&text).header("origin", "http://page.test")));
    for (status, body) in [from_a_page, refusal_behind_a_slow_call(&world)] {
        assert!(fits(&body, &schema(&operation["responses"][status.to_string()]), &file), "{status} {body}");
        statuses.insert(status.to_string());
    }
    let documented: BTreeSet<_> = operation["responses"].as_object().unwrap().keys().cloned().collect();
    assert_eq!(statuses, documented, "the statuses that were seen, against those in the file");
    assert_contains!(world.read("log"), "status=504");
    for secret in ["It still", JEV_KEY, "Bearer"] {
        assert_lacks!(world.read("log"), secret);
    }
}

/// What a request gets when Jev has outlasted the time limit once, and is being tried again.
fn refusal_behind_a_slow_call(world: &World) -> (u16, Value) {
    world.jev.always(hang());
    let asked = world.jev.was_asked.count();
    let decider = world.decider(&[("JEV_MAX_CONCURRENCY", "1"), ("JEV_REQUEST_TIMEOUT_SECONDS", "2")]);
    assert_eq!(decider.decide(decision_request(&[], None)).0, 504);
    let slow = RUNTIME.spawn(reply(decider.request(decision_request(&[], None))));
    world.jev.was_asked.wait_for(asked + 2);
    let refusal = decider.decide(decision_request(&[], None));
    assert_eq!(RUNTIME.block_on(slow).unwrap().0, 504);
    assert_eq!(world.jev.was_asked.count(), asked + 2);
    refusal
}

#[test]
fn what_cannot_be_answered_in_time_is_refused_and_not_paid_for() {
    assert_eq!(refusal_behind_a_slow_call(&World::new()), (503, json!({"error": "overloaded"})));
}

#[test]
fn a_client_can_shorten_the_time_limit() {
    let world = World::new();
    world.jev.always(hang());
    let decider = world.decider(&[("JEV_REQUEST_TIMEOUT_SECONDS", "3600")]);
    let request = decider.request(decision_request(&[], None)).header("x-deadline-ms", "100").timeout(PATIENCE);
    assert_eq!(RUNTIME.block_on(reply(request)).0, 504);
}

#[test]
fn a_web_page_cannot_spend_the_key_and_a_deployment_keeps_its_name() {
    let world = World::new();
    world.jev.always(choose("simple"));
    let status = |variables: &[(&str, &str)], header: &str, value: &str| {
        let decider = world.decider(variables);
        RUNTIME.block_on(reply(decider.request(decision_request(&[], None)).header(header, value))).0
    };
    let in_a_container = [("HOST", "0.0.0.0")];
    assert_eq!(status(&[], "origin", "http://page.test"), 403);
    assert_eq!(status(&[], "host", "page.test:8080"), 403);
    assert_eq!(status(&in_a_container, "origin", "http://page.test"), 403);
    assert!(world.jev.asked().is_empty());

    assert_eq!(status(&in_a_container, "host", "decider.team.svc:8080"), 200);
    assert_eq!(status(&[("DECIDER_ALLOWED_HOSTS", "a.test, Decider.test")], "host", "decider.test"), 200);
}

#[test]
fn concurrency_is_bounded_and_shutdown_lets_decisions_finish() {
    let (world, release) = (World::new(), Signal::default());
    world.jev.always(Answer::When(release.clone(), Box::new(choose("simple"))));
    let mut decider = world.decider(&[("JEV_MAX_CONCURRENCY", "2"), ("JEV_REQUEST_TIMEOUT_SECONDS", "60")]);
    let decisions = [(); 2].map(|()| RUNTIME.spawn(reply(decider.request(decision_request(&[], None)))));
    world.jev.was_asked.wait_for(2);
    let queued = decider.request(decision_request(&[], None)).timeout(std::time::Duration::from_millis(300));
    assert!(RUNTIME.block_on(async { queued.send().await }).is_err(), "a third decision did not wait");
    assert_eq!(world.jev.was_asked.count(), 2);
    assert_eq!(RUNTIME.block_on(reply(decider.client.get(format!("{}/health", decider.url)))).0, 200);

    send(decider.process.id(), rustix::process::Signal::TERM);
    crate::support::programs::eventually("it stops listening", || {
        std::net::TcpStream::connect(&decider.url[7..]).is_err()
    });
    release.raise();
    assert_eq!(decisions.map(|decision| RUNTIME.block_on(decision).unwrap().0), [200; 2]);
    assert!(decider.process.wait().unwrap().success());
}

#[test]
fn its_settings_are_checked_and_the_standard_proxy_variables_apply() {
    let mut world = World::new();
    for (variables, complaint) in [
        ("TYPESAFE_API_KEY=", "set OPENROUTER_API_KEY_FILE"),
        ("OPENROUTER_API_KEY_FILE=key", "has to be an absolute path"),
        ("JEV_MODE=smart", "auto or rules"),
        ("JEV_SIMPLE_THRESHOLD=0.9", "has no effect in auto mode"),
        ("JEV_REQUEST_TIMEOUT_SECONDS=0", "JEV_REQUEST_TIMEOUT_SECONDS has to be a number"),
        ("DECIDER_ALLOWED_HOSTS=https://a.test/", "has to be host names"),
        ("DECIDER_AUTH_HEADER_NAME=a", "or neither"),
    ] {
        world.try_shell(&format!("{variables} route-codex decider serve")).exited(1).says(complaint);
    }
    assert_contains!(world.decider(&[("HOST", "0.0.0.0")]).greeting, "warning: anyone");

    let proxy = CorporateProxy::start(&[("jev.test", world.jev.address)]);
    world.write("authority.pem", &proxy.authority_pem);
    world.set("SSL_CERT_FILE", world.path("authority.pem"));
    let decider = world
        .decider(&[("https_proxy", &proxy.url), ("OPENROUTER_DECISIONS_URL", "https://jev.test/api/alpha/decisions")]);
    assert_contains!(decider.greeting, "127.0.0.1");
    assert_lacks!(decider.greeting, "warning");
    assert_eq!([(); 2].map(|()| decider.decide(decision_request(&[], None)).0), [200; 2]);
    assert_eq!(proxy.requests.lock().len(), 1);
    let direct = world.decider(&[("HTTP_PROXY", &proxy.url), ("NO_PROXY", "127.0.0.1")]);
    assert_eq!(direct.decide(decision_request(&[], None)).0, 200);
    assert_eq!(proxy.requests.lock().len(), 1);
}

#[test]
fn the_router_decides_through_it_with_no_key_of_its_own() {
    let mut world = World::new();
    let decider = world.decider(&[
        ("DECIDER_AUTH_HEADER_NAME", "X-Team"),
        ("DECIDER_AUTH_HEADER_VALUE", "open sesame"),
        ("JEV_REQUEST_TIMEOUT_SECONDS", "60"),
    ]);
    world.environment.remove("TYPESAFE_API_KEY");
    world.write("home/auth", "open sesame\r\n");
    let settings =
        format!("jev.decider_url = '{}'\njev.decider_auth_header = 'X-Team'\nverify.judge = 'off'", decider.url);
    world.configure(&format!("{settings}\njev.decider_auth_file = '~/auth'"));
    world.jev.route(&["luna", "luna", "sol/high"]);
    world.openai.script(attempts(&["41", "42"]));
    world.run(&["--verify", CHECK, "exec", "write"]).succeeded().says("Jev UNKNOWN");
    assert_eq!(world.openai.pairs(), [LUNA, LUNA, SOL, SOL]);

    let calls = world.calls();
    for jev in non_empty(calls.iter().map(Call::jev)) {
        assert_eq!(jev.confidence, None);
        assert_eq!(jev.resolved_version, None);
        assert_eq!(jev.input_tokens, None);
        assert_eq!(jev.cost_usd, None);
    }
    let assessments: Vec<_> = calls.iter().map(|call| call.jev().assessment.clone()).collect();
    let of_luna = Assessment { score: 0.73, partial: false, pairs: vec![LUNA.into()] };
    assert_eq!(assessments, [None, None, Some(of_luna), None]);
    world.run(&["report", "last"]).says("the work before, on gpt-6-luna/high, was rated 0.73");
    world
        .run(&["report", "summary", "--verbose"])
        .says("gpt-6-luna/high 1 0 0.73")
        .says("the decider service's own question");
    let summary = world.summary(&[]);
    assert_eq!(summary.groups[0].question_version, None);

    world.configure(&format!("{settings}\njev.decider_auth_env = 'TEAM_KEY'"));
    world.set("TEAM_KEY", "wrong-team-key");
    world.openai.script([run("env")]);
    world.run(&["exec", "hi"]).succeeded();
    assert_eq!(world.decisions(), ["bypass:key_refused"; 2]);
    assert_eq!(world.openai.pairs()[4..], [HOST; 2]);
    let shown_the_environment = &world.openai.turns()[5];
    assert!(shown_the_environment.mentions("CODEX_HOME="));
    assert!(!shown_the_environment.mentions("wrong-team-key"));
}

/// Two paid requests, never retried. Start `route-codex decider serve` with a real key first.
#[test]
#[ignore = "spends money; set LIVE_DECIDER_URL and run with --ignored"]
fn live_smoke() {
    let url = std::env::var("LIVE_DECIDER_URL").expect("LIVE_DECIDER_URL is the service's /v1/decisions");
    for (request, is_rated) in
        [(decision_request(&[], None), false), (decision_request(&["Fix the date test."], Some(0)), true)]
    {
        let (status, decision) =
            RUNTIME.block_on(reply(crate::support::bare_proxy::client().post(&url).json(&request)));
        assert_eq!(status, 200, "{decision}");
        assert_eq!(decision["assessment"]["score"].is_number(), is_rated, "{decision}");
    }
}
