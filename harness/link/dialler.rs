//! The way to a broker, whether it leads over the network or stays in memory.

use std::io;
use std::sync::Arc;

use futures_util::future::BoxFuture;

use super::endpoint::{Endpoint, Transport};

pub trait Dialler: Send + Sync {
    fn dial(&self) -> BoxFuture<'_, io::Result<Transport>>;

    /// `tcp`, `tls`, `ws` or `wss`.
    fn transport(&self) -> &'static str;

    /// Without credentials.
    fn url(&self) -> &str;

    fn is_websocket(&self) -> bool {
        self.transport().starts_with("ws")
    }
}

impl Dialler for Endpoint {
    fn dial(&self) -> BoxFuture<'_, io::Result<Transport>> {
        Box::pin(Endpoint::dial(self))
    }

    fn transport(&self) -> &'static str {
        Endpoint::transport(self)
    }

    fn url(&self) -> &str {
        Endpoint::url(self)
    }
}

impl Dialler for Arc<dyn Dialler> {
    fn dial(&self) -> BoxFuture<'_, io::Result<Transport>> {
        (**self).dial()
    }

    fn transport(&self) -> &'static str {
        (**self).transport()
    }

    fn url(&self) -> &str {
        (**self).url()
    }
}
