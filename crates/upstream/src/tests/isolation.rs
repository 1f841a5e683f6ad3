use super::questions::{retry, round};
use super::*;

/// Accepts a tenant's connection as a legacy server, and returns it with the call that it was started for.
async fn tenant(rig: &mut Rig) -> (Peer, Value) {
    let mut peer = rig.accept().await;
    peer.greet_legacy(json!({ "tools": {} })).await;
    let request = peer.expect("tools/call").await;
    (peer, request)
}

#[tokio::test(start_paused = true)]
async fn idle_instances_are_reaped_before_a_refusal_and_stopped_in_time() {
    let mut rig = Rig::new(Isolation::Exclusive, &[(Limit::InstancesPerServer, 1)]);
    let mut lister = rig.legacy().await;
    let call = Person::modern("ann").calls(&rig.upstream, "work");
    let (mut anns, request) = tenant(&mut rig).await;
    let refused = Person::modern("bob").calls(&rig.upstream, "work").await.unwrap().unwrap_err();
    assert_eq!(refused.limit().as_deref(), Some("instances_per_server"));

    anns.reply(&request, json!({})).await;
    complete(call.await.unwrap());
    Person::modern("bob").calls(&rig.upstream, "work");
    let (mut bobs, request) = tenant(&mut rig).await;
    assert_eq!(anns.next().await, None);
    bobs.reply(&request, json!({})).await;
    assert_eq!((lister.next().await, bobs.next().await), (None, None));
    settle().await;
    assert_eq!((rig.upstream.status().state, rig.bounds[Limit::InstancesPerServer].used()), (State::Idle, 0));
    assert_eq!(rig.upstream.ready().await.unwrap().tools.entries.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_exclusive_instance_runs_one_call_of_one_caller_and_is_recycled_after_a_cancel() {
    let mut rig = Rig::new(Isolation::Exclusive, &[]);
    let _lister = rig.legacy().await;
    let ann = Person::modern("ann");
    // In turn, since instances that start together connect in any order.
    let (first, (mut kept, request)) = (ann.calls(&rig.upstream, "work"), tenant(&mut rig).await);
    let (second, (mut recycled, _)) = (ann.calls(&rig.upstream, "work"), tenant(&mut rig).await);
    second.abort();
    recycled.expect("notifications/cancelled").await;
    assert_eq!(recycled.next().await, None);
    kept.reply(&request, json!({})).await;
    complete(first.await.unwrap());

    Person::modern("bob").calls(&rig.upstream, "work");
    let _bobs = tenant(&mut rig).await;
    ann.calls(&rig.upstream, "work");
    kept.expect("tools/call").await;
    assert_eq!(rig.upstream.status().last_error, None);
}

#[tokio::test(start_paused = true)]
async fn an_exclusive_modern_instance_is_kept_between_rounds_and_offered_no_tasks() {
    let mut rig = Rig::new(Isolation::Exclusive, &[]);
    let _lister = rig.modern().await;
    let ann = Person::modern("ann").declaring(json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } }));
    let call = ann.calls(&rig.upstream, "work");
    let mut reserved = rig.accept().await;
    reserved.serve("server/discover", discovered(json!({}))).await;
    let request = reserved.serve("tools/call", json!({ "resultType": "input_required", "requestState": "mine" })).await;
    assert_eq!(request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"], json!({}));
    let asked = round(call.await.unwrap());

    ann.calls(&rig.upstream, "other");
    let mut other = rig.accept().await;
    other.serve("server/discover", discovered(json!({}))).await;
    other.serve("tools/call", json!({})).await;
    settle().await;
    ann.call(&rig.upstream, retry("work", &asked, 0, json!({})));
    assert_eq!(reserved.expect("tools/call").await["params"]["requestState"], "mine");
}

#[tokio::test(start_paused = true)]
async fn a_reservation_ends_with_its_session() {
    let mut rig = Rig::new(Isolation::Exclusive, &[]);
    let _lister = rig.modern().await;
    let call = Person::legacy("ann", "s1").calls(&rig.upstream, "work");
    let mut reserved = rig.accept().await;
    reserved.serve("server/discover", discovered(json!({}))).await;
    reserved.serve("tools/call", json!({ "resultType": "input_required", "requestState": "mine" })).await;
    round(call.await.unwrap());
    rig.upstream.session_ended("s1");
    assert_eq!(rig.bounds[Limit::InstancesPerServer].used(), 0);
}
