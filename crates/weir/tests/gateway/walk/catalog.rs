//! What servers list, and what Weir remembers for routing.

use super::*;
use crate::lists::paged;
use crate::resources::{home_of_two, link, two_servers};

scenarios![list_wait_secs, catalog_bytes, list_pages, catalogs, projects, link_bytes, link_secs];

fn list_wait_secs(step: &Step) {
    let (server, installed) = (stdio_server(), Flag::default());
    let awaited = installed.clone();
    server.on_start(move |_| awaited.wait());
    let gateway = home_of(&server).limit("list_wait_secs", 1).serve();
    let client = gateway.client(MODERN);
    let _listening = client.listen(&[]);
    assert!(client.tools().is_empty());
    step.counted(&gateway);
    let evictions = gateway.usage("list_wait_secs")["evictions"].as_u64();
    assert!(client.tools().is_empty());
    assert!(gateway.usage("list_wait_secs")["evictions"].as_u64() > evictions);
    installed.raise();
    client.next(TOOLS_CHANGED);
    assert_eq!(client.tools().len(), 3);
}

/// Further entries are left out, with a warning.
fn catalog_bytes(step: &Step) {
    let server = stdio_server();
    server.offer(
        List::Tools,
        json!({"name": "wordy", "description": "x".repeat(8000), "inputSchema": {"type": "object"}}),
    );
    let gateway = home_of(&server).limit("catalog_bytes", 4096).serve();
    assert_eq!(gateway.client(LEGACY).tool_names(), ["a__count", "a__echo", "a__hold"]);
    assert_mentions(&gateway.status_of("a")["warnings"], "catalog_bytes");
    step.counted(&gateway);
    server.list_only(List::Tools, &[tool("wordy")]).notify(TOOLS_CHANGED, json!({}));
    wait_until("the shorter entry is listed", || gateway.client(MODERN).tool_names() == ["a__wordy"]);
    assert_eq!(gateway.status_of("a")["warnings"], json!([]));
}

/// Further pages are left out, with a warning.
fn list_pages(step: &Step) {
    let server = paged(&[(None, "x", Some("2")), (Some("2"), "y", Some("3")), (Some("3"), "z", None)]);
    let gateway = home_of(&server).limit("list_pages", 2).serve();
    assert_eq!(gateway.client(LEGACY).tool_names(), ["a__x", "a__y"]);
    assert_mentions(&gateway.status_of("a")["warnings"], "list_pages");
    step.counted(&gateway);
    server.list_only(List::Tools, &["x", "y", "z"].map(tool)).on("tools/list", Request::as_usual);
    server.notify(TOOLS_CHANGED, json!({}));
    wait_until("the larger page is listed", || gateway.client(MODERN).tools().len() == 3);
    assert_eq!(gateway.status_of("a")["warnings"], json!([]));
}

/// One that was dropped is made again, and is as narrow as it was.
fn catalogs(step: &Step) {
    let servers = two_servers();
    let profiles = json!({"a": {"servers": ["a"]}, "b": {"servers": ["b"]}});
    let gateway = home_of_two(&servers).setting("profiles", profiles).limit("catalogs", 1).serve();
    // While servers still list, a catalog is outdated before it can be evicted.
    assert_eq!(gateway.client(MODERN).tools().len(), 6);
    let [a, b] = ["/mcp/p/a", "/mcp/p/b"].map(|path| gateway.client_at(path, MODERN));
    for _ in 0..2 {
        assert_eq!(a.tool_names(), ["a__count", "a__echo", "a__hold"]);
        assert_eq!(b.tool_names(), ["b__count", "b__echo", "b__hold"]);
        step.counted(&gateway);
    }
}

/// One with a client is never closed.
fn projects(step: &Step) {
    let gateway = home_of(&stdio_server()).limit("projects", 1).serve();
    let [alpha, beta] = ["alpha", "beta"].map(|name| gateway.path(name).display().to_string());
    [&alpha, &beta].iter().for_each(|folder| std::fs::create_dir(folder).unwrap());
    let editor = Client::stdio(gateway.command(&["stdio", "--project", &alpha]), MODERN);
    gateway.run(&["tools", "--project", &beta]).exits(1).says("Limit projects");
    step.counted(&gateway);
    editor.close_stdin();
    wait_until("the other project opens", || gateway.run(&["tools", "--project", &beta]).code == Some(0));
}

/// The oldest links are forgotten.
fn link_bytes(step: &Step) {
    let servers = two_servers();
    let gateway = home_of_two(&servers).limit("link_bytes", 2048).serve();
    let client = gateway.client(MODERN);
    let uri = |number| format!("report://{number}/{}", "x".repeat(100));
    (0..30).for_each(|number| link(&client, &servers[0], &uri(number)));
    client.start("resources/read", json!({"uri": uri(0)})).error();
    client.request("resources/read", json!({"uri": uri(29)}));
    assert_ne!(gateway.usage("link_bytes")["evictions"], 0);
    step.counted(&gateway);
    link(&client, &servers[0], &uri(0));
    client.request("resources/read", json!({"uri": uri(0)}));
}

fn link_secs(step: &Step) {
    let servers = two_servers();
    let gateway = home_of_two(&servers).limit("link_secs", 1).serve();
    let client = gateway.client(MODERN);
    link(&client, &servers[0], "report://42");
    let read = || client.start("resources/read", json!({"uri": "report://42"})).reply();
    wait_until("the link is forgotten", || read().message["error"].is_object());
    step.counted(&gateway);
    wait_until("it is remembered anew", || {
        link(&client, &servers[0], "report://42");
        read().message["result"].is_object()
    });
}
