//! The virtual camera as a device of a rig.

use futures_util::future::ready;

use super::{Config, Release, VirtualCamera, spawn};
use crate::device::driver::Work;
use crate::device::{Driver, Sink};
use crate::rig::{Board, Mode};

struct Hosted {
    config: Config,
    sink: Sink,
    camera: Option<VirtualCamera>,
}

/// The camera does not run until it is reset.
pub fn open(board: &Board, sink: Sink) -> Box<dyn Driver> {
    let release = (board.mode == Mode::Release).then(|| {
        let rig = board.release.clone().unwrap_or_default();
        let factory = Release::default();
        let port = rig.port();
        let client_id = rig.client_id.filter(|id| !id.contains(['*', '?'])).unwrap_or(factory.client_id);
        Release { port, client_id, ..factory }
    });
    Box::new(Hosted { config: Config { release, ..Config::default() }, sink, camera: None })
}

fn done() -> Work<'static> {
    Box::pin(ready(Ok(())))
}

impl Driver for Hosted {
    fn write<'a>(&'a mut self, bytes: &'a [u8]) -> Work<'a> {
        self.camera.iter().for_each(|camera| camera.write(bytes));
        done()
    }

    fn health(&mut self) -> Work<'_> {
        if self.camera.take_if(|camera| camera.has_crashed()).is_some() {
            self.sink.crashed("the virtual camera panicked");
        }
        done()
    }

    fn reset(&mut self) -> Work<'_> {
        self.camera = None;
        let sink = self.sink.clone();
        let booted = spawn(&self.config, move |line| sink.bytes(line));
        Box::pin(ready(booted.map(|camera| self.camera = Some(camera))))
    }

    fn halt(&mut self) -> Work<'_> {
        self.camera.iter().for_each(VirtualCamera::halt);
        done()
    }

    fn stop(&mut self) -> Work<'_> {
        self.camera = None;
        done()
    }
}
