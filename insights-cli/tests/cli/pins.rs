//! Tests of `breakdown`, `pin` and the session-start hook.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, wait_until};
use crate::serve::Server;
use crate::transcript_lines::{merge_json, to_jsonl};

fn create_sample_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run("config set folders FIXTURES/sample").assert_exit_code(0);
    sandbox
}

/// Creates a sandbox with `records.jsonl`. 16 of 20 sessions in `shop` have a cache miss, 1 of 40
/// in `<blog>` has one, and the 3 in `wiki` have no waste data.
fn create_records_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let template = sandbox.load_records("--from FIXTURES/sample --engine claude").remove(0);
    let build_record = |(project, number, has_cache_miss): (&str, usize, Option<bool>)| {
        let waste = has_cache_miss.map(|has_cache_miss| {
            if has_cache_miss {
                json!([{"kind": "cache-miss", "agentId": "root"}])
            } else {
                json!([])
            }
        });
        let agents = json!([merge_json(
            template["agents"][0].clone(),
            json!({"model": "claude-haiku-4-5-20251001"})
        )]);
        merge_json(
            template.clone(),
            json!({"sessionId": format!("{project}{number}"), "project": sandbox.path(project), "waste": waste, "agents": agents}),
        )
    };
    let sessions = (0..20)
        .map(|index| ("shop", index, Some(index < 16)))
        .chain((0..40).map(|index| ("<blog>", index, Some(index < 1))))
        .chain((0..3).map(|index| ("wiki", index, None)));
    sandbox.write_file("records.jsonl", to_jsonl(sessions.map(build_record)));
    sandbox
}

fn run_hook(sandbox: &Sandbox, project: &str, model: Option<&str>) -> String {
    let output = sandbox
        .run_with_stdin(
            &json!({"cwd": sandbox.path(project), "model": model, "source": "startup"}).to_string(),
            "pin hook",
        )
        .assert_exit_code(0);
    assert_eq!(output.stderr, "");
    output
        .parse_json_lines()
        .pop()
        .map_or(String::new(), |message| message["systemMessage"].as_str().unwrap().to_owned())
}

#[test]
fn breakdown_has_one_cell_per_combination_and_cells_sum_to_the_total() {
    let sandbox = create_sample_sandbox();
    let records = sandbox.load_records("");
    let list_cells = |arguments: &str| {
        sandbox.run(&format!("breakdown {arguments} --json")).assert_exit_code(0).parse_json()["cells"]
            .as_array()
            .unwrap()
            .clone()
    };
    let cost_cells = list_cells("cost --by engine,model,project");
    for cell in &cost_cells {
        let get_dimensions = |record: &&Value| json!({"engine": record["engine"], "model": record["agents"][0]["model"], "project": record["project"]});
        let costs: Vec<_> = records
            .iter()
            .filter(|record| get_dimensions(record) == cell["dims"])
            .map(|record| record["totals"]["costUsd"].as_f64().unwrap())
            .collect();
        assert_eq!(cell["n"], costs.len());
        assert!(
            (cell["blocks"][1]["value"].as_f64().unwrap() * costs.len() as f64
                - costs.iter().sum::<f64>())
            .abs()
                < 1e-9
        );
    }
    assert_eq!(cost_cells.iter().map(|cell| cell["n"].as_u64().unwrap()).sum::<u64>(), 7);
    assert!(
        matches!(&list_cells("tokens")[..], [all] if all["n"] == 7 && all["dims"] == json!({}))
    );

    let rate_cells = list_cells("failure-rate --by length,engine,engine");
    assert_eq!(
        (rate_cells.len(), &rate_cells[0]["dims"], &rate_cells[0]["blocks"][0]["scale"]),
        (2, &json!({"engine": "cc"}), &json!("fraction_0_1"))
    );
    let shares = rate_cells[0]["blocks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|block| block["type"] == "probability")
        .unwrap()["outcomes"]
        .as_array()
        .unwrap();
    assert_eq!(
        (shares.len(), shares.iter().map(|share| share["n"].as_u64().unwrap()).sum::<u64>()),
        (3, 5)
    );

    sandbox.run("breakdown joy").assert_exit_code(2);
    sandbox.run("breakdown cost --by mood").assert_exit_code(2);
}

#[test]
fn weekday_and_time_of_day_use_the_requested_time_zone() {
    let sandbox = Sandbox::with_rules(&[]);
    sandbox.write_conversation("monday-at-ten", 0, &["> hello", "Hello"]);
    let get_dimensions = |zone: &str| {
        sandbox
            .run(&format!("breakdown cost --by weekday,time-of-day --json --timezone {zone}"))
            .parse_json()["cells"][0]["dims"]
            .take()
    };
    assert_eq!(get_dimensions("UTC"), json!({"weekday": "monday", "time-of-day": "morning"}));
    assert_eq!(
        get_dimensions("Pacific/Pago_Pago"),
        json!({"weekday": "sunday", "time-of-day": "evening"})
    );
}

#[test]
fn signal_depends_on_the_confidence_interval_and_missing_values_are_not_zero() {
    let breakdown = create_records_sandbox()
        .run("breakdown cache-miss --by project --stats records.jsonl --json")
        .assert_exit_code(0)
        .parse_json();
    let select_cell_values = |index: usize| {
        json!(
            ["n", "unknown", "value", "signal", "smallSample"]
                .map(|key| &breakdown["cells"][index][key])
        )
    };
    assert_eq!(
        [0, 1, 2].map(select_cell_values),
        [
            json!([40, 0, 0.025, "below", false]),
            json!([20, 0, 0.8, "above", false]),
            json!([3, 3, null, null, true])
        ]
    );
    assert_eq!(breakdown["baseline"], 17.0 / 60.0);
}

#[test]
fn pin_retains_its_versions_and_hook_prints_only_a_matching_card() {
    let sandbox = create_records_sandbox();
    assert_eq!(run_hook(&sandbox, "shop", None), "");
    sandbox.run("pin add --name cache --stats records.jsonl").assert_exit_code(3);
    sandbox.run("pin add --name cache --metric cost --stats records.jsonl").assert_exit_code(0);
    sandbox
        .run("pin add --name cache --metric cache-miss --by project,model --stats records.jsonl")
        .assert_exit_code(0);
    assert_eq!(sandbox.run("pin show cache --version 1 --json").parse_json()["metric"], "cost");
    assert_eq!(sandbox.run("pin list --json").parse_json()["pins"].as_array().unwrap().len(), 1);

    let model = Some("claude-haiku-4-5[1m]");
    let card = run_hook(&sandbox, "shop", model);
    assert!(
        card.contains("16 of 20 sessions rebuilt their cache") && card.contains("Above baseline"),
        "{card}"
    );
    for (project, model) in
        [("wiki", model), ("elsewhere", model), ("shop", Some("claude-opus-5")), ("shop", None)]
    {
        assert_eq!(run_hook(&sandbox, project, model), "");
    }
    let server = Server::start(&sandbox, "");
    let (_, page) = server.get("/pins", &server.key);
    assert!(page.contains("16 of 20") && page.contains("blog") && !page.contains("<blog>"));

    // A corrupt card cache is rebuilt in the background.
    sandbox.write_file("own/cache/cards-v1.json", "{");
    assert_eq!(run_hook(&sandbox, "shop", model), "");
    wait_until("the card cache to be rebuilt", || {
        std::fs::read(sandbox.path("own/cache/cards-v1.json")).unwrap().len() > 1
    });
    assert_eq!(run_hook(&sandbox, "shop", model), card);
    assert_eq!(sandbox.run_with_stdin("not json", "pin hook").assert_exit_code(0).stderr, "");

    sandbox.run("pin remove cache").assert_exit_code(0);
    assert_eq!(run_hook(&sandbox, "shop", model), "");
    sandbox.run("pin show cache").assert_exit_code(1);
    sandbox.run("pin show cache --version 2").assert_exit_code(0);
}

#[test]
fn wizard_prompts_again_after_invalid_input() {
    let sandbox = create_sample_sandbox();
    let steps = [
        ("[1]:", "joy\n"),
        ("[1]:", "1\n"),
        ("none:", "1, length\n"),
        ("Pin name", "\n"),
        ("[y/N]", "y"),
    ];
    sandbox
        .run_in_terminal("pin add", &steps)
        .assert_exit_code(0)
        .assert_stdout_contains("no metric `joy`");
    let pin = sandbox.run("pin list --json").parse_json()["pins"][0].take();
    assert_eq!((&pin["metric"], &pin["by"]), (&json!("cost"), &json!(["engine", "length"])));
}

#[test]
fn proposal_has_up_to_three_attempts_and_its_prompt_contains_no_session_data() {
    let request_proposal = |responses: &[(&str, &str)]| {
        let steps: Value = responses.iter().map(|(metric, by)| json!({"reply": json!({"metric": metric, "by": [by], "name": "long"}).to_string()})).collect();
        let sandbox = Sandbox::with_agent("claude", steps);
        let output = sandbox.run("pin add --ask why? --yes");
        assert_eq!(sandbox.read_prompts().len(), responses.len(), "{output:#?}");
        assert!(!sandbox.read_prompts().concat().contains("/home/dev"));
        assert_eq!(sandbox.run("pin show long").exit_code, output.exit_code);
        (output, sandbox.read_prompts())
    };
    let (output, prompts) = request_proposal(&[
        ("joy", "model"),
        ("context-fill", "model"),
        ("failure-rate", "length"),
    ]);
    output
        .assert_exit_code(0)
        .assert_stderr_contains("Attempt 1: published-metric")
        .assert_stderr_contains("Attempt 2: has-values")
        .assert_stderr_contains("Attempt 3: passed");
    assert!(prompts[1].contains("`joy` is not a listed metric"));
    request_proposal(&[("cost", "mood"); 2])
        .0
        .assert_exit_code(1)
        .assert_stderr_contains("declared-dimension")
        .assert_stderr_contains("same response as the previous attempt");
    request_proposal(&[("a", "model"), ("b", "model"), ("c", "model")]).0.assert_exit_code(1);
    request_proposal(&[("", "")])
        .0
        .assert_exit_code(1)
        .assert_stderr_contains("no available metric matches");
}
