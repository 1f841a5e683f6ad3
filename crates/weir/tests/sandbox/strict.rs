//! A strict server has what its entry names, and no more.

use std::fs;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::SocketAddr;
use std::path::Path;

use crate::support::*;

/// Each folder has a file named `f`.
fn strict() -> Home {
    let home = home().variable("UNRELATED", "value");
    for folder in ["argument", "flag", "root", "work", "readable", "writable", "elsewhere"] {
        fs::create_dir(home.path(folder)).unwrap();
        fs::write(home.path(folder).join("f"), folder).unwrap();
    }
    let flag = format!("--folder={}", home.path("flag").display());
    let args = json!([home.path("nosy.py"), home.path("argument"), flag, home.path("new.db")]);
    let sandbox = json!({"read": [home.path("readable")], "write": [home.path("writable")]});
    let keys = json!({"args": args, "cwd": home.path("work"), "roots": [home.path("root")], "sandbox": sandbox});
    with_nosy(home, "a", keys)
}

#[test]
fn it_has_the_paths_that_its_entry_names_and_no_others() {
    on_each_machine(|serve| {
        let gateway = serve(strict());
        let (nosy, free) = (Nosy::of(&gateway, "a"), Nosy::of(&gateway, "free"));
        for folder in ["argument", "flag", "root", "work", "writable"] {
            assert_eq!(nosy.does(&format!("write(HOME + '/{folder}/new')\nread(HOME + '/{folder}/f')")), folder);
        }
        assert_eq!(nosy.does("read(HOME + '/readable/f')"), "readable");
        nosy.does("import sqlite3\nsqlite3.connect(HOME + '/new.db').executescript('pragma journal_mode=wal; create table t(a)')");

        nosy.is_refused("write('/etc/made-by-a-test')");
        nosy.is_refused("open('/etc/shadow')");
        nosy.is_refused("os.chmod('/etc/passwd', os.stat('/etc/passwd').st_mode)");
        nosy.is_refused_unlike(
            &free,
            &[
                "read(HOME + '/notes.txt')",
                "os.listdir(HOME)",
                "write(HOME + '/beside')",
                "read(HOME + '/work/../elsewhere/f')",
                "read('/proc/self/root' + HOME + '/elsewhere/f')",
                "sh(f'ln -sf ../elsewhere/f {HOME}/work/link; cat {HOME}/work/link')",
                "os.link(HOME + '/readable/f', HOME + '/work/linked')",
                "open(HOME + '/nosy.py', 'a')",
                "write(HOME + '/readable/f')",
                "os.chmod(HOME + '/elsewhere/f', 0o666)",
                "os.fchmod(os.open(HOME + '/readable/f', os.O_RDONLY), 0o666)",
                "open(f'/proc/self/fd/{os.open(HOME + \"/readable/f\", os.O_RDONLY)}', 'w')",
                "os.rename(HOME + '/elsewhere', HOME + '/work/taken')",
                "read(f'/proc/{WEIR}/status')",
            ],
        );
    });
}

#[test]
fn a_folder_that_it_is_given_does_not_bring_weirs_files_with_it() {
    let home = home();
    let args = json!([home.path("nosy.py"), home.path(""), home.config_file(), home.path("data")]);
    let gateway = serve(with_nosy(home, "a", json!({"args": args, "sandbox": "strict"})));
    let nosy = Nosy::of(&gateway, "a");
    assert_eq!(nosy.does("write(HOME + '/new')\nread(HOME + '/notes.txt')"), "notes");
    nosy.is_refused("read(HOME + '/weir.json')");
    nosy.is_refused("read(HOME + '/data/admin.token')");
    nosy.is_refused("os.listdir(os.environ['HOME'] + '/..')");
}

#[test]
fn a_link_that_it_could_have_planted_gives_it_nothing() {
    let home = strict();
    symlink("../elsewhere", home.path("work/out")).unwrap();
    let keys = json!({"args": [home.path("nosy.py"), "./out", home.path("new.db")]});
    let gateway = serve(home.entry("a", keys));
    let nosy = Nosy::of(&gateway, "a");
    nosy.is_refused("read('out/f')");
    nosy.is_refused("os.symlink('elsewhere', HOME + '/new.db')");
    nosy.is_refused("os.symlink('elsewhere', 'link')\nos.rename('link', HOME + '/new.db')");
}

#[test]
fn each_caller_has_a_lasting_home_and_each_process_a_temporary_folder() {
    let home = with_nosy(strict(), "guarded", json!({}));
    let tokens = ["one", "two"].map(|name| {
        let created = home.run(&["token", "create", name, "--servers", "a,guarded", "--permissions", "read"]);
        created.exits(0).stdout.trim().to_owned()
    });
    let called_by =
        |token: &str, gateway: &Gateway, name| Nosy::called_by(Persona::new(LEGACY).bearing(token), gateway, name);
    let gateway = serve(home);
    let (one, two) = (called_by(&tokens[0], &gateway, "a"), called_by(&tokens[1], &gateway, "a"));
    let [kept, temporary] = ["HOME", "TMPDIR"].map(|name| {
        let file = one.does(&format!("file = os.environ['{name}'] + '/mine'\nwrite(file, 'one')\nfile"));
        two.is_refused(&format!("read({file:?})"));
        called_by(&tokens[1], &gateway, "guarded").is_refused(&format!("read({file:?})"));
        file
    });
    drop((one, two));

    let gateway = serve(gateway.stop("TERM"));
    assert!(!Path::new(&temporary).exists() && Path::new(&kept).exists());
    assert_eq!(called_by(&tokens[0], &gateway, "a").does("read(os.path.expanduser('~/mine'))"), "one");
}

#[test]
fn it_has_no_other_socket_process_or_variable() {
    on_each_machine(|serve| {
        let home = strict();
        let name = home.path("abstract").display().to_string();
        unix_greeter(&SocketAddr::from_abstract_name(&name).unwrap());
        unix_greeter(&SocketAddr::from_pathname(home.path("elsewhere/s")).unwrap());
        unix_greeter(&SocketAddr::from_pathname(home.path("writable/s")).unwrap());
        let _datagrams = std::os::unix::net::UnixDatagram::bind(home.path("elsewhere/d")).unwrap();
        let gateway = serve(home);
        let (nosy, free) = (Nosy::of(&gateway, "a"), Nosy::of(&gateway, "free"));
        let port = port_of(&gateway);
        nosy.is_refused_unlike(
            &free,
            &[
                "greeting(HOME + '/elsewhere/s')",
                "greeting(HOME + '/writable/s')",
                "link = f'{os.environ[\"HOME\"]}/link'\nos.symlink(HOME + '/elsewhere/s', link)\ngreeting(link)",
                &format!("greeting('\\0{name}')"),
                "socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b'x', HOME + '/elsewhere/d')",
                "socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)[0].sendto(b'x', HOME + '/elsewhere/d')",
                "os.kill(WEIR, signal.SIGCONT)",
                &format!("socket.create_connection(('127.0.0.1', {port}))"),
                &format!("socket.create_connection(('0.0.0.0', {port}))"),
                &format!("socket.create_connection(('::ffff:127.0.0.1', {port}))"),
            ],
        );
        nosy.fails(&format!("socket.socket().sendto(b'x', socket.MSG_FASTOPEN, ('127.0.0.1', {port}))"), &["ENOTSUP"]);
        nosy.is_refused(&format!("os.kill({}, signal.SIGCONT)", std::process::id()));
        assert_eq!(nosy.does(&format!("greeting(('127.0.0.1', {}))", greeter())), "hello");
        assert_eq!([&nosy, &free].map(|server| server.does("os.environ.get('UNRELATED')")), ["None", "value"]);
    });
}

#[test]
fn doctor_names_the_line_that_a_failing_server_needs() {
    let home = home();
    let notes = home.path("notes.txt");
    let entry = json!({"command": "python3", "args": ["-c", format!("open({notes:?})")], "sandbox": "strict"});
    let gateway = serve(home.entry("a", entry));
    gateway.run(&["doctor"]).says(&format!("\"read\": [{notes:?}]"));
}

#[test]
fn the_home_folder_is_never_the_project_that_a_general_entry_is_given() {
    let with_folder = |folder| json!({"args": ["${userHome}/nosy.py", folder], "sandbox": "strict"});
    let home = with_nosy(with_nosy(home(), "dot", with_folder(".")), "named", with_folder("--in=${workspaceFolder}"));
    let home = with_nosy(home, "meant", with_folder("${userHome}"));
    fs::create_dir(home.path("shop")).unwrap();
    let call = |server, project| home.run(&["call", server, r#"{"code": "1"}"#, "--project", project]);
    for server in ["dot:run", "named:run"] {
        call(server, ".").exits(1).says("all of your files");
        call(server, "/").exits(1).says("all of your files");
        call(server, "shop").exits(0);
    }
    call("meant:run", ".").exits(0);
}
