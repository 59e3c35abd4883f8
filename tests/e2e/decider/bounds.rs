//! The connections and the memory that clients can make the decider hold are bounded.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;

use crate::support::decider::{Decider, decision_request, reply};
use crate::support::jev::{Answer, choose};
use crate::support::signal::Signal;
use crate::support::world::World;
use crate::support::{PATIENCE, RUNTIME};

const PATIENT: (&str, &str) = ("JEV_REQUEST_TIMEOUT_SECONDS", "600");
const HEALTH: &str = "GET /health HTTP/1.1\r\nHost: decider\r\n\r\n";

fn connect(decider: &Decider, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(decider.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn until_closed(mut stream: TcpStream) -> String {
    let mut received = String::new();
    stream.read_to_string(&mut received).expect("the connection was not closed");
    received
}

fn is_open_and_silent(stream: &TcpStream) -> bool {
    stream.set_nonblocking(true).unwrap();
    let is_silent = stream.peek(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
    stream.set_nonblocking(false).unwrap();
    is_silent
}

#[test]
fn an_idle_connection_is_closed_but_not_one_that_waits_for_jev() {
    let (world, release) = (World::new(), Signal::default());
    world.jev.always(Answer::When(release.clone(), Box::new(choose("simple"))));
    let decider = world.decider(&[PATIENT, ("DECIDER_IDLE_TIMEOUT_SECONDS", "2")]);
    let decision = RUNTIME.spawn(reply(decider.request(decision_request(&[], None))));
    world.jev.was_asked.wait_for(1);

    let streams = ["", "POST /v1/decis", HEALTH].map(|sent| connect(&decider, sent));
    assert_eq!(streams.map(|stream| until_closed(stream).contains("200 OK")), [false, false, true]);
    release.raise();
    assert_eq!(RUNTIME.block_on(decision).unwrap().0, 200);
}

#[test]
fn the_oldest_connection_makes_way_for_a_new_one_and_no_decision_is_lost() {
    let (world, release) = (World::new(), Signal::default());
    world.jev.always(Answer::When(release.clone(), Box::new(choose("simple"))));
    let decider = world.decider(&[PATIENT, ("DECIDER_MAX_CONNECTIONS", "3"), ("DECIDER_IDLE_TIMEOUT_SECONDS", "600")]);
    let decide = || RUNTIME.spawn(reply(decider.request(decision_request(&[], None))));
    let first = decide();
    world.jev.was_asked.wait_for(1);

    let [older, _newer] = [""; 2].map(|sent| connect(&decider, sent));
    let second = decide();
    world.jev.was_asked.wait_for(2);
    assert!(!is_open_and_silent(&older));
    release.raise();
    assert_eq!([first, second].map(|decision| RUNTIME.block_on(decision).unwrap().0), [200; 2]);
}

#[test]
fn large_bodies_are_read_a_few_at_a_time_and_hold_up_no_small_one() {
    let world = World::new();
    let decider = world.decider(&[PATIENT]);
    let body = decision_request(&[&"x".repeat(4_000_000)], None).to_string();
    // The service asks for the body when it is ready to hold it.
    let announce = |framing: &str| {
        let headers = format!("Host: decider\r\nConnection: close\r\nExpect: 100-continue\r\n{framing}");
        connect(&decider, &format!("POST /v1/decisions HTTP/1.1\r\n{headers}\r\n\r\n"))
    };
    let length = format!("Content-Length: {}", body.len());
    let admitted = [(); 8].map(|()| announce(&length));
    for stream in &admitted {
        stream.peek(&mut [0]).unwrap();
    }
    let (waiting, of_unknown_length) = (announce(&length), announce("Transfer-Encoding: chunked"));
    assert_eq!(decider.decide(decision_request(&[], None)).0, 200);
    assert!(is_open_and_silent(&waiting));
    assert!(is_open_and_silent(&of_unknown_length));

    for mut stream in admitted.into_iter().chain([waiting]) {
        stream.write_all(body.as_bytes()).unwrap();
        assert_contains!(until_closed(stream), "200 OK");
    }
}
