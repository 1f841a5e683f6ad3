//! Each client gets its own project's servers, in its own project's folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::access::{EVERYTHING, bearing, token};
use crate::support::*;

/// Makes a repository in the home folder, with a folder `src` in it.
fn repository(home: &Home, name: &str) -> PathBuf {
    [".git", "src"].iter().for_each(|folder| fs::create_dir_all(home.path(name).join(folder)).unwrap());
    home.path(name)
}

fn entry(server: &Server, argument: &str, keys: Value) -> Value {
    let mut entry = server.entry();
    entry["args"].as_array_mut().unwrap().push(argument.into());
    entry.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    entry
}

fn as_imported() -> Value {
    json!({"isolation": "per_client", "start": "on_demand"})
}

fn editor_in(home: &Home, folder: &Path, revision: Revision) -> Client {
    let mut command = home.command(&["stdio"]);
    command.current_dir(folder);
    Client::stdio(command, Persona::new(revision).capable_of(json!({})))
}

/// The process that answers this client's call.
#[track_caller]
fn process_of(client: &Client, server: &Server) -> Arc<Peer> {
    let (call, held) = hold(client, server);
    finish(&call, &held);
    Arc::clone(&held.peer)
}

/// Runs `test` once with no gateway running, and once beside a `weir serve` that was started in the first project.
fn with_and_without_serve(arrange: impl Fn(Home, &[PathBuf; 2]) -> Home, test: impl Fn(&Home, &[PathBuf; 2])) {
    for is_served in [false, true] {
        let home = home();
        let projects = ["alpha", "be ta"].map(|name| repository(&home, name));
        let home = arrange(home, &projects);
        if is_served {
            let mut command = home.command(&["serve"]);
            command.current_dir(&projects[0]);
            test(&Gateway::start(home, command), &projects);
        } else {
            test(&home, &projects);
        }
    }
}

#[test]
fn a_projects_server_is_its_clients_alone_and_shadows_a_general_one() {
    let (general, own) = (stdio_server(), stdio_server());
    with_and_without_serve(
        |home, [alpha, _]| {
            let servers = json!({"mcpServers": {"a": own.entry(), "only": own.entry()}});
            home.server("a", &general).setting("projects", json!({alpha.to_str().unwrap(): servers}))
        },
        |home, [alpha, beta]| {
            let (inside, outside) = (editor_in(home, &alpha.join("src"), LEGACY), editor_in(home, beta, MODERN));
            assert_eq!((inside.tools().len(), outside.tools().len()), (6, 3));
            assert_eq!(process_of(&inside, &own).folder(), *alpha);
            process_of(&outside, &general);
            outside.start_call("only__echo", json!({})).error().says("Unknown tool");
        },
    );
}

#[test]
fn an_entry_that_depends_on_its_folder_runs_once_for_each_project() {
    for argument in [".", "${workspaceFolder}"] {
        let server = stdio_server();
        with_and_without_serve(
            |home, _| home.entry("a", entry(&server, argument, json!({}))),
            |home, projects| {
                for project in projects {
                    let process = process_of(&editor_in(home, project, LEGACY), &server).args();
                    let client = editor_in(home, &project.join("src"), MODERN);
                    assert_eq!(process_of(&client, &server).folder().join(&process[0]), *project);
                }
            },
        );
    }
}

#[test]
fn an_imported_server_starts_at_each_clients_first_call_in_its_folder() {
    let server = stdio_server();
    with_and_without_serve(
        |home, _| home.entry("a", entry(&server, ".", as_imported())),
        |home, [_, beta]| {
            let first = editor_in(home, beta, MODERN);
            assert_eq!(first.tools().len(), 3);
            wait_until("the process that listed has gone", || server.live_peers().is_empty());
            let started = server.peers().len();
            let second = editor_in(home, &beta.join("src"), MODERN);
            assert_eq!((second.tools().len(), server.peers().len()), (3, started));

            let processes = [&first, &second].map(|client| process_of(client, &server));
            assert_eq!(processes.each_ref().map(|process| process.folder()), [beta.clone(), beta.join("src")]);
            assert_eq!(server.peers().len(), started + 2);
            second.close_stdin();
            wait_until("the process of the client that left has gone", || !processes[1].is_alive());
            assert_eq!(process_of(&first, &server).pid(), processes[0].pid());
            first.close_stdin();
            wait_until("all have gone", || server.live_peers().is_empty());
        },
    );
}

#[test]
fn what_a_clients_own_process_lists_is_that_clients_alone() {
    let server = stdio_server();
    let gateway = home().entry("a", entry(&server, "x", as_imported())).serve();
    let [changing, other] =
        [LEGACY, MODERN].map(|revision| gateway.stdio(Persona::new(revision).capable_of(json!({}))));
    assert_eq!(other.tools().len(), 3);
    let own = process_of(&changing, &server);
    let (pid, heard) = (own.pid(), changing.received(TOOLS_CHANGED).len());
    server.on("tools/list", move |request| match request.peer.pid() == pid {
        true => request.reply(json!({"tools": [tool("unlocked")]})),
        false => request.as_usual(),
    });
    own.send(&json!({"jsonrpc": "2.0", "method": TOOLS_CHANGED}));
    wait_until("the client hears of it", || changing.received(TOOLS_CHANGED).len() > heard);
    assert_eq!(changing.tool_names(), ["a__unlocked"]);
    changing.assert_echoes("a__unlocked");
    assert_eq!(other.tools().len(), 3);
}

#[test]
fn what_a_process_lists_for_a_modern_http_client_stays_in_its_project() {
    let (server, home) = (stdio_server(), home());
    let projects = ["alpha", "beta"].map(|name| repository(&home, name));
    let gateway = home.server("a", &server).entry("a", as_imported()).serve();
    let [changing, other] = projects.map(|it| gateway.client_at(&format!("/mcp?project={}", it.display()), MODERN));
    let own = process_of(&changing, &server);
    let pid = own.pid();
    server.on("tools/list", move |request| match request.peer.pid() == pid {
        true => request.reply(json!({"tools": [tool("unlocked")]})),
        false => request.as_usual(),
    });
    own.send(&json!({"jsonrpc": "2.0", "method": TOOLS_CHANGED}));
    wait_until("its project has the new list", || changing.tool_names() == ["a__unlocked"]);
    assert_eq!([other.tools().len(), gateway.client(MODERN).tools().len()], [3, 3]);
}

#[test]
fn over_http_the_owners_client_gives_its_project_by_its_roots() {
    let (server, home) = (stdio_server(), home());
    let [alpha, beta] = ["alpha", "be ta"].map(|name| repository(&home, name));
    let gateway = home.entry("a", entry(&server, "${workspaceFolder}", json!({}))).serve();
    let client = gateway.client(LEGACY);
    let _listening = client.listen(&[]);
    let works_in = |folder: &Path| {
        let mut call = client.start_call("a__hold", json!({}));
        let question = call.question();
        assert_eq!(question.method, "roots/list");
        let uri = url::Url::from_file_path(folder).unwrap().to_string();
        call.answer(&question, &json!({"roots": [{"uri": "file:///nowhere/at/all"}, {"uri": uri}]}));
        let held = server.held();
        finish(&call, &held);
        PathBuf::from(&held.peer.args()[0])
    };
    assert_eq!(works_in(&alpha.join("src")), alpha);
    assert_eq!(process_of(&client, &server).folder(), alpha, "it is asked only once");
    client.next(TOOLS_CHANGED);

    let heard = client.received(TOOLS_CHANGED).len();
    client.notify("notifications/roots/list_changed", json!({}));
    wait_until("the client is told to list again", || client.received(TOOLS_CHANGED).len() > heard);
    assert_eq!(works_in(&beta), beta);
    assert_eq!(server.peers().len(), 2, "none was started for no project");
}

#[test]
fn with_no_project_a_server_that_needs_one_says_so_and_does_not_run() {
    let server = stdio_server();
    let home = home().entry("a", entry(&server, "${workspaceFolder}", json!({})));
    let gateway = home.entry("b", entry(&server, ".", as_imported())).serve();
    let client = gateway.client(MODERN);
    assert!(client.tools().is_empty());
    client.start_call("a__echo", json!({})).error().says("${workspaceFolder}").says("no project").says("--project");
    client.start_call("b__echo", json!({})).error().says("no project");
    assert!(server.peers().is_empty());
}

#[test]
fn a_tokens_holder_never_chooses_a_folder() {
    let (server, home) = (stdio_server(), home());
    let alpha = repository(&home, "alpha");
    let projects = json!({alpha.to_str().unwrap(): {"mcpServers": {"own": server.entry()}}});
    let home = home.entry("a", entry(&server, "${workspaceFolder}", json!({}))).setting("projects", projects);
    let token = token(&home, "ada", EVERYTHING);
    let gateway = home.serve();
    let client = gateway.client(bearing(LEGACY, &token));
    assert!(client.tools().is_empty());
    client.start_call("a__echo", json!({})).error().says("Only the owner's clients");
    assert!(client.received("roots/list").is_empty() && server.peers().is_empty());
}

#[test]
fn a_project_is_closed_once_it_has_had_no_client_for_a_while() {
    let (server, home) = (stdio_server(), home().limit("instance_idle_secs", 1));
    let [alpha, beta] = ["alpha", "beta"].map(|name| repository(&home, name));
    let gateway = home.entry("a", entry(&server, ".", json!({}))).serve();
    let [staying, leaving] = [&alpha, &beta].map(|project| editor_in(&gateway, project, MODERN));
    let [kept, closed] = [&staying, &leaving].map(|client| process_of(client, &server));
    leaving.close_stdin();
    wait_until("the project's server has stopped", || !closed.is_alive());
    assert_eq!(process_of(&staying, &server).pid(), kept.pid());
    assert_eq!(process_of(&editor_in(&gateway, &beta, MODERN), &server).folder(), beta);
}
