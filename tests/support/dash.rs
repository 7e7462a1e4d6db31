//! A running `squad-oc dash`, and plain HTTP requests to it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use super::World;

pub struct Dash {
    pub process: Child,
    pub link: String,
    /// `127.0.0.1:PORT`
    pub host: String,
    pub token: String,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: String,
}

impl World {
    pub fn start_dash(&self, flags: &[&str]) -> Dash {
        let mut process = self.spawn(&[&["dash", "--json"], flags].concat());
        let mut line = String::new();
        let mut stdout = BufReader::new(process.stdout.as_mut().unwrap());
        stdout.read_line(&mut line).unwrap();
        let printed: serde_json::Value = serde_json::from_str(&line).expect("dash prints its link");
        let link = printed["url"].as_str().unwrap().to_owned();
        let (host, token) = link["http://".len()..].split_once("/#token=").unwrap();
        Dash {
            process,
            host: host.into(),
            token: token.into(),
            link,
        }
    }
}

impl Dash {
    /// `request` is a method and a path. No header is added but those of the body.
    pub fn send(&self, request: &str, headers: &[&str], json: &str) -> Reply {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        let headers: String = headers.iter().map(|line| format!("{line}\r\n")).collect();
        let body = format!(
            "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{json}",
            json.len()
        );
        let whole = format!("{request} HTTP/1.1\r\nConnection: close\r\n{headers}{body}");
        stream.write_all(whole.as_bytes()).unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let (head, body) = reply.split_once("\r\n\r\n").unwrap();
        Reply {
            status: head.split(' ').nth(1).unwrap().parse().unwrap(),
            head: head.into(),
            body: body.into(),
        }
    }

    /// The headers with which the page itself is let in.
    pub fn credentials(&self) -> [String; 2] {
        [
            format!("Host: {}", self.host),
            format!("Authorization: Bearer {}", self.token),
        ]
    }

    /// The HTML of a page, which must load.
    #[track_caller]
    pub fn view(&self, page: &str) -> String {
        let [host, token] = self.credentials();
        let reply = self.send(&format!("GET /view/{page}"), &[&host, &token], "");
        assert_eq!(reply.status, 200, "{page}: {}", reply.body);
        reply.body
    }
}

impl Drop for Dash {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
