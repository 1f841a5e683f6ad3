//! What a caller gives a server is text, and never a grant.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use crate::support::*;

#[test]
fn a_path_in_a_callers_value_gives_a_strict_server_nothing() {
    let home = home();
    for folder in ["owners", "callers"] {
        fs::create_dir(home.path(folder)).unwrap();
        fs::write(home.path(folder).join("f"), folder).unwrap();
    }
    let args = json!([home.path("nosy.py"), "--folder=${caller:DIR}", home.path("owners"), "${caller:DIR}"]);
    let home = with_nosy(home, "a", json!({"args": args, "sandbox": "strict"}));
    let mut set = home.command(&["secret", "set", "DIR", "--caller", "owner"]).stdin(Stdio::piped()).spawn().unwrap();
    write!(set.stdin.take().unwrap(), "{}", home.path("callers").display()).unwrap();
    assert!(set.wait().unwrap().success());
    let gateway = home.serve();
    let nosy = Nosy::of(&gateway, "a");
    assert_eq!(nosy.does("read(HOME + '/owners/f')"), "owners");
    assert_eq!(nosy.does("import sys\nsys.argv[3] == HOME + '/callers'"), "True");
    nosy.is_refused("read(HOME + '/callers/f')");
}

#[test]
fn a_guarded_server_with_a_callers_key_saves_it_in_a_home_of_that_callers_own() {
    let home = with_nosy(home(), "a", json!({"env": {"KEY": "${caller:KEY}"}}));
    fs::write(home.path(".npmrc"), "").unwrap();
    let callers = ["ann", "bob"].map(|name| {
        let token = home.run(&["token", "create", name, "--permissions", "destructive", "--json"]).exits(0).json();
        let mut set = home.command(&["secret", "set", "KEY", "--caller", name]).stdin(Stdio::piped()).spawn().unwrap();
        write!(set.stdin.take().unwrap(), "secret of {name}").unwrap();
        assert!(set.wait().unwrap().success());
        Persona::new(LEGACY).bearing(token["token"].as_str().unwrap())
    });
    let gateway = home.serve();
    let [ann, bob] = callers.map(|caller| Nosy::called_by(caller, &gateway, "a"));
    let anns = ann.does("os.makedirs(os.path.expanduser('~/.config'))\nos.path.expanduser('~/.config/login')");
    assert_eq!(ann.does(&format!("write({anns:?}, os.environ['KEY'])\nread({anns:?})[-3:]")), "ann");

    bob.fails("read(os.path.expanduser('~/.config/login'))", &["ENOENT"]);
    bob.is_refused(&format!("read({anns:?})"));
    bob.is_refused("os.rmdir(os.environ['HOME'])");
    assert_eq!(bob.does("read(HOME + '/notes.txt')"), "notes");
    assert_eq!(bob.does("os.environ['NPM_CONFIG_USERCONFIG'] == HOME + '/.npmrc'"), "True");
}

#[test]
fn a_caller_is_listed_the_resources_of_their_own_home_at_a_strict_server() {
    let home = with_nosy(home(), "a", json!({"sandbox": "strict"}));
    let token = home.run(&["token", "create", "ann", "--permissions", "destructive", "--json"]).exits(0).json();
    let callers = [("owner", LEGACY.into()), ("ann", Persona::new(MODERN).bearing(token["token"].as_str().unwrap()))];
    let gateway = home.serve();
    for (name, caller) in &callers {
        Nosy::called_by(caller.clone(), &gateway, "a").does(&format!("write(os.path.expanduser('~/{name}.note'))"));
    }

    let gateway = gateway.stop("TERM").serve();
    for (name, caller) in callers {
        let own = format!("{name}.note");
        let client = gateway.client(caller);
        let names = || Vec::from_iter(client.list("resources/list", "resources").iter().map(|it| it["name"].clone()));
        wait_until("the server has listed", || !names().is_empty());
        assert_eq!(names(), [own]);
    }
}
