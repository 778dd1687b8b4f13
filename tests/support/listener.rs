//! A port on loopback that belongs to a test for as long as it needs it.

use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;

pub struct Listener {
    pub port: u16,
    is_closing: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Listener {
    /// Hands each connection to `serve`, one after the other.
    pub fn start(serve: impl FnMut(TcpStream) + Send + 'static) -> Self {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let (port, is_closing) = (socket.local_addr().unwrap().port(), Arc::new(AtomicBool::new(false)));
        let flag = is_closing.clone();
        let accept = move || socket.incoming().take_while(|_| !flag.load(Ordering::SeqCst)).flatten().for_each(serve);
        Self { port, is_closing, thread: Some(std::thread::spawn(accept)) }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take().filter(|thread| !thread.is_finished()) {
            // The thread looks at the flag only when a connection comes.
            self.is_closing.store(true, Ordering::SeqCst);
            drop(TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)));
            drop(thread.join());
        }
    }
}
