//! Carries TCP connections from one network namespace to another.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

pub struct Network(File);

impl Network {
    pub fn of(process: &str) -> Self {
        Self(File::open(format!("/proc/{process}/ns/net")).unwrap())
    }

    /// A socket stays in the network where it was made, whichever thread uses it.
    pub fn listen(&self, address: SocketAddr) -> TcpListener {
        let bind = || {
            self.enter();
            TcpListener::bind(address).unwrap()
        };
        thread::scope(|scope| scope.spawn(bind).join().unwrap())
    }

    fn enter(&self) {
        move_into_link_name_space(self.0.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
    }
}

#[derive(Default)]
struct Gate {
    is_shut: Mutex<bool>,
    moved: Condvar,
}

impl Gate {
    fn set(&self, is_shut: bool) {
        *self.is_shut.lock().unwrap() = is_shut;
        self.moved.notify_all();
    }

    fn pass(&self) {
        drop(self.moved.wait_while(self.is_shut.lock().unwrap(), |is_shut| *is_shut));
    }
}

/// Relays that are held up together. They stop listening when it is dropped.
#[derive(Default)]
pub struct Link {
    gate: Arc<Gate>,
    listeners: Vec<TcpListener>,
}

impl Link {
    pub fn relay(&mut self, listener: TcpListener, network: Network, target: SocketAddr) {
        self.listeners.push(listener.try_clone().unwrap());
        let gate = self.gate.clone();
        thread::spawn(move || {
            network.enter();
            for near in listener.incoming().map_while(Result::ok) {
                gate.pass();
                let Ok(far) = TcpStream::connect(target) else { continue };
                let (near, far) = (Arc::new(near), Arc::new(far));
                for (from, to, gate) in [(near.clone(), far.clone(), gate.clone()), (far, near, gate.clone())] {
                    thread::spawn(move || pump(&from, &to, &gate));
                }
            }
        });
    }

    /// As in a real partition, nothing arrives, not even the end of a connection.
    pub fn hold(&self) {
        self.gate.set(true);
    }

    pub fn release(&self) {
        self.gate.set(false);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.release();
        for listener in &self.listeners {
            // This makes a waiting `accept` fail.
            rustix::net::shutdown(listener, rustix::net::Shutdown::Both).unwrap();
        }
    }
}

fn pump(mut from: &TcpStream, mut to: &TcpStream, gate: &Gate) {
    let (mut buffer, _) = (vec![0; 64 << 10], to.set_nodelay(true));
    loop {
        let length = from.read(&mut buffer).unwrap_or(0);
        gate.pass();
        if length == 0 || to.write_all(&buffer[..length]).is_err() {
            let _ = to.shutdown(Shutdown::Write);
            return;
        }
    }
}
