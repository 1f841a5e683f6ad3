use super::*;

const CHANGED: &str = "notifications/tools/list_changed";

fn editor(id: &'static str) -> Person {
    Person::modern(OWNER).declaring(json!({})).connected(id)
}

fn own_tools(rig: &Rig) -> Vec<(String, Vec<String>)> {
    rig.upstream.own_listings().into_iter().map(|(id, own)| (id.client.unwrap(), tool_names(&own))).collect()
}

#[tokio::test(start_paused = true)]
async fn the_first_call_starts_one_process_whose_lists_are_saved_before_the_call_is_judged() {
    let mut rig = Rig::saved(Isolation::PerClient, &[]).await;
    assert!(rig.starts_nothing().await);
    assert_eq!(tool_names(&rig.upstream.listing().unwrap()), ["work"]);

    for person in [Person::modern(OWNER).connected("with roots"), editor("without")] {
        let (upstream, tool) = (rig.upstream.clone(), person.line.as_ref().unwrap().id);
        let is_listed =
            || if tool_names(&upstream.listing().unwrap()) == [tool] { Ok(()) } else { Err(Error::internal("stale")) };
        let call = upstream.call_if(Some(&is_listed), "tools/call", Object::new(), None, Arc::new(person));
        let serving = async {
            let mut peer = rig.accept().await;
            peer.serve("initialize", initialized(json!({ "tools": {} }))).await;
            peer.expect("notifications/initialized").await;
            sleep(Duration::from_secs(30)).await;
            peer.serve("tools/list", tools(&[tool])).await;
            peer.serve("tools/call", json!({})).await;
            peer
        };
        let (outcome, _peer) = tokio::join!(call, serving);
        outcome.unwrap();
        assert_eq!(tool_names(rig.observer.saved.lock().as_ref().unwrap()), [tool]);
        assert!(rig.starts_nothing().await);
    }
}

#[tokio::test(start_paused = true)]
async fn a_process_that_only_lists_goes_soon_or_when_a_client_calls() {
    let mut rig = Rig::new(Isolation::PerClient, &[]);
    let mut lister = rig.legacy().await;
    assert_eq!(timeout(Duration::from_secs(3), lister.next()).await.unwrap(), None);

    rig.upstream.restart();
    let mut lister = rig.legacy().await;
    editor("a").calls(&rig.upstream, "work");
    let _own = rig.accept().await;
    assert_eq!(timeout(Duration::ZERO, lister.next()).await.unwrap(), None);
}

#[tokio::test(start_paused = true)]
async fn clients_are_told_apart_by_connection_or_else_by_caller_and_folder() {
    let mut rig = Rig::saved(Isolation::PerClient, &[]).await;
    let within = |folder| Person { folder: Some(Path::new(folder)), line: None, ..editor("") };
    let people =
        [editor("a"), editor("b"), within("/alpha"), within("/beta"), Person { caller: "ann", ..within("/beta") }];
    let mut peers = Vec::new();
    for person in &people {
        peers.push(rig.first_call(person).await);
    }
    for (person, peer) in people.iter().zip(&mut peers) {
        person.calls(&rig.upstream, "work");
        peer.serve("tools/call", json!({})).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_connected_clients_process_is_neither_stopped_as_idle_nor_evicted() {
    let mut rig = Rig::saved(Isolation::PerClient, &[(Limit::InstancesPerServer, 1)]).await;
    let (first, second) = (editor("a"), editor("b"));
    let mut own = rig.first_call(&first).await;
    sleep(Duration::from_secs(5000)).await;
    let refused = second.calls(&rig.upstream, "work").await.unwrap().unwrap_err();
    assert_eq!(refused.limit().as_deref(), Some("instances_per_server"));
    assert!(own.is_silent().await);

    first.line.unwrap().is_open.store(false, Relaxed);
    let mut next = rig.first_call(&second).await;
    rig.upstream.session_ended("b");
    assert_eq!((own.next().await, next.next().await), (None, None));
}

#[tokio::test(start_paused = true)]
async fn what_a_clients_process_lists_later_is_that_clients_alone() {
    let mut rig = Rig::saved(Isolation::PerClient, &[]).await;
    let (mut own, _other) = (rig.first_call(&editor("a")).await, rig.first_call(&editor("b")).await);
    let common = rig.upstream.listing().unwrap();
    assert_eq!((own_tools(&rig), rig.bounds[Limit::CatalogBytes].used()), (vec![], 0));

    own.notify(CHANGED, json!({})).await;
    settle().await;
    timeout(Duration::from_millis(1), rig.upstream.settled_for(OWNER, "b")).await.unwrap();
    let listed = async {
        rig.upstream.settled_for(OWNER, "a").await;
        own_tools(&rig)
    };
    let (listed, _) = tokio::join!(listed, own.serve("tools/list", tools(&["work", "more"])));
    assert_eq!(listed, [("a".to_owned(), vec!["work".to_owned(), "more".to_owned()])]);
    assert!(Arc::ptr_eq(&common, &rig.upstream.listing().unwrap()));
    assert_eq!(tool_names(rig.observer.saved.lock().as_ref().unwrap()), ["work"]);

    rig.upstream.session_ended("a");
    settle().await;
    assert_eq!(own_tools(&rig), []);
}

#[tokio::test(start_paused = true)]
async fn the_files_of_one_clients_folder_are_not_listed_to_others() {
    let mut rig = Rig::saved(Isolation::PerClient, &[]).await;
    Person { folder: Some(Path::new("/alpha")), ..editor("a") }.calls(&rig.upstream, "work");
    let mut own = rig.accept().await;
    own.greet_legacy(json!({ "tools": {}, "resources": {} })).await;
    own.serve("tools/list", tools(&["new"])).await;
    own.serve("resources/list", json!({ "resources": [{ "uri": "file:///alpha/plan" }] })).await;
    own.serve("resources/templates/list", json!({})).await;
    own.expect("tools/call").await;
    let common = rig.upstream.listing().unwrap();
    assert_eq!((tool_names(&common), common.resources.entries.len()), (vec!["new".to_owned()], 0));
    assert_eq!(rig.upstream.own_listings()[0].1.resources.entries.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_token_holders_process_does_not_speak_for_the_server_which_is_asked_afterwards() {
    let mut rig = Rig::saved(Isolation::PerClient, &[]).await;
    Person { caller: "ann", ..editor("a") }.calls(&rig.upstream, "work");
    let (mut own, _) = rig.listing(&["anns"]).await;
    own.serve("tools/call", json!({})).await;
    assert!(rig.starts_nothing().await);
    assert_eq!(tool_names(&rig.upstream.listing().unwrap()), ["work"]);

    rig.upstream.session_ended("a");
    let _lister = rig.listing(&["new"]).await;
    settle().await;
    assert_eq!(tool_names(&rig.upstream.listing().unwrap()), ["new"]);
}
