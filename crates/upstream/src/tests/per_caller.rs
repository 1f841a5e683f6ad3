use super::*;

#[tokio::test(start_paused = true)]
async fn the_owner_has_the_primary_instance_and_each_other_caller_one_for_all_its_clients() {
    let mut rig = Rig::new(Isolation::PerCaller, &[]);
    let (mut primary, shared_offer) = rig.listing(&["work"]).await;
    for owner in [Person::legacy(OWNER, "s1").connected("s1"), Person::modern(OWNER)] {
        owner.calls(&rig.upstream, "work");
        primary.serve("tools/call", json!({})).await;
    }
    assert!(rig.starts_nothing().await);

    Person::legacy("ann", "s2").connected("s2").calls(&rig.upstream, "work");
    let (mut anns, offer) = rig.listing(&["work", "hers"]).await;
    assert_eq!(offer, shared_offer);
    anns.serve("tools/call", json!({})).await;
    let _bobs = rig.first_call(&Person::modern("bob")).await;
    rig.upstream.session_ended("s2");
    Person::modern("ann").calls(&rig.upstream, "work");
    anns.serve("tools/call", json!({})).await;
    assert!(primary.is_silent().await);
    assert_eq!(tool_names(&rig.upstream.listing().unwrap()), ["work"]);
    let own = Vec::from_iter(rig.upstream.own_listings().into_iter().map(|(id, _)| id));
    assert_eq!(own, [TenantId { caller: "ann".into(), client: None }]);

    Person::modern("ann").calls(&rig.upstream, "work");
    anns.expect("tools/call").await;
    rig.upstream.callers_left(&|caller| caller == "ann");
    anns.expect("notifications/cancelled").await;
    assert_eq!(anns.next().await, None);
}

#[tokio::test(start_paused = true)]
async fn on_demand_a_callers_first_call_starts_only_its_own() {
    let mut rig = Rig::saved(Isolation::PerCaller, &[]).await;
    let _anns = rig.first_call(&Person::modern("ann")).await;
    assert!(rig.starts_nothing().await);
}

#[tokio::test(start_paused = true)]
async fn a_log_between_calls_is_for_the_caller_whose_instance_it_is() {
    let mut rig = Rig::new(Isolation::PerCaller, &[]);
    let peers = [rig.legacy().await, rig.first_call(&Person::modern("ann")).await];
    for (mut peer, whose) in peers.into_iter().zip(["the owner", "ann"]) {
        peer.notify("notifications/message", json!({})).await;
        settle().await;
        assert_eq!(rig.observer.take(), [json!({ "for": whose })]);
    }
}
