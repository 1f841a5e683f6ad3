//! The tasks extension, between modern peers.

use crate::support::*;

const TASKS: &str = "io.modelcontextprotocol/tasks";

fn task(status: &str) -> Value {
    let time = "2026-01-01T00:00:00Z";
    json!({"taskId": "t1", "status": status, "createdAt": time, "lastUpdatedAt": time, "ttlMs": 60_000})
}

fn task_server(wire: Wire) -> Server {
    let server = Server::start(MODERN, wire);
    server.ignore("tasks/get").ignore("tasks/update").ignore("tasks/cancel");
    server
}

fn task_client(gateway: &Gateway) -> Client {
    gateway.client(Persona::new(MODERN).capable_of(json!({"extensions": {TASKS: {}}})))
}

/// Starts a task, and gives the id that the client was told.
fn create(client: &Client, tool: &str, server: &Server) -> Value {
    let (call, held) = (client.start_call(tool, json!({})), server.held());
    assert!(held.params()["_meta"][meta::CAPABILITIES]["extensions"][TASKS].is_object());
    let mut created = task("working");
    created["resultType"] = "task".into();
    held.reply(created);
    let result = call.result();
    assert_eq!((&result["resultType"], &result["ttlMs"]), (&json!("task"), &json!(60_000)));
    result["taskId"].clone()
}

#[test]
fn a_task_is_created_polled_updated_and_cancelled() {
    for wire in [Wire::Stdio, Wire::Http] {
        let server = task_server(wire);
        let gateway = home_of(&server).serve();
        let client = task_client(&gateway);
        assert!(client.hello["capabilities"]["extensions"][TASKS].is_object());
        let id = create(&client, "a__hold", &server);

        let (poll, polled) = (client.start("tasks/get", json!({"taskId": id})), server.next("tasks/get"));
        assert_eq!(polled.params()["taskId"], "t1");
        polled.reply(task("input_required"));
        let result = poll.result();
        assert_eq!((&result["taskId"], &result["status"]), (&id, &json!("input_required")));

        for (method, answers) in [("tasks/update", json!({"q": accept("Ada")})), ("tasks/cancel", json!({}))] {
            let call = client.start(method, json!({"taskId": id, "inputResponses": answers}));
            let seen = server.next(method);
            assert_eq!((&seen.params()["taskId"], &seen.params()["inputResponses"]), (&json!("t1"), &answers));
            seen.reply(json!({}));
            call.result();
        }
    }
}

#[test]
fn a_task_is_unknown_to_another_projects_server_of_that_name() {
    let (server, home) = (task_server(Wire::Stdio), home());
    let projects = ["alpha", "beta"].map(|name| home.path(name));
    projects.iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    let gateway = home.server("a", &server).entry("a", json!({"cwd": "${workspaceFolder}"})).serve();
    let persona = Persona::new(MODERN).capable_of(json!({"extensions": {TASKS: {}}}));
    let [alpha, beta] =
        projects.map(|it| gateway.client_at(&format!("/mcp?project={}", it.display()), persona.clone()));
    let id = create(&alpha, "a__hold", &server);
    server.on("tasks/get", |request| request.reply(task("completed")));
    beta.start("tasks/get", json!({"taskId": id})).error().says("Unknown task");
    assert_eq!(alpha.start("tasks/get", json!({"taskId": id})).result()["status"], "completed");
}

#[test]
fn tasks_of_two_servers_with_one_id_stay_apart() {
    let servers = [Wire::Stdio, Wire::Http].map(task_server);
    let gateway = home().server("a", &servers[0]).server("b", &servers[1]).serve();
    let client = task_client(&gateway);
    let ids = [create(&client, "a__hold", &servers[0]), create(&client, "b__hold", &servers[1])];
    for (server, id) in servers.iter().zip(&ids) {
        let poll = client.start("tasks/get", json!({"taskId": id}));
        server.next("tasks/get").reply(task("completed"));
        assert_eq!(poll.result()["taskId"], *id);
    }
}

#[test]
fn a_task_id_that_weir_did_not_give_out_goes_nowhere() {
    let server = task_server(Wire::Stdio);
    let gateway = home_of(&server).serve();
    let client = task_client(&gateway);
    let id = create(&client, "a__hold", &server);
    for wrong in ["t2".to_owned(), format!("{}2", id.as_str().unwrap())] {
        client.start("tasks/get", json!({"taskId": wrong})).error().has_code(INVALID_PARAMS);
    }
    assert!(server.received("tasks/get").is_empty());
}

#[test]
fn a_listener_hears_of_its_task() {
    let server = task_server(Wire::Http);
    let gateway = home_of(&server).serve();
    let client = task_client(&gateway);
    let id = create(&client, "a__hold", &server);
    let listen = client.start("subscriptions/listen", json!({"notifications": {"taskIds": [id]}}));
    assert_eq!(client.next("notifications/subscriptions/acknowledged")["notifications"]["taskIds"], json!([id]));
    server.notify("notifications/tasks", task("completed"));
    let update = client.next("notifications/tasks");
    assert_eq!((&update["taskId"], &update["_meta"][meta::SUBSCRIPTION]), (&id, listen.id()));
}

#[test]
fn tasks_are_not_offered_on_behalf_of_a_client_that_lacks_them() {
    let server = task_server(Wire::Stdio);
    let gateway = home_of(&server).serve();
    let claims_them = Persona::new(LEGACY).capable_of(json!({"extensions": {TASKS: {}}}));
    for client in [gateway.client(MODERN), gateway.client(claims_them)] {
        client.assert_echoes("a__echo");
        assert!(server.next("tools/call").params()["_meta"][meta::CAPABILITIES]["extensions"][TASKS].is_null());
    }
}
