//! CUDA graphs.

use cudarc::driver::sys::{self, CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL};

use super::{Handle, Stream};
use crate::error::Result;

/// A graph that is ready to launch.
pub(crate) struct Graph(Handle<sys::CUgraphExec_st>);

impl Graph {
    /// The graph of the work that `issue` gives to `origin`, and to streams that fork from it.
    pub(crate) fn capture(
        origin: &Stream,
        node_priority: bool,
        issue: impl FnOnce() -> Result,
    ) -> Result<Self> {
        let (stream, mode) = (origin.0.0, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
        let flags = u64::from(node_priority)
            * u64::from(
                sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY.0,
            );
        // SAFETY: the stream is alive, and the captured graph is destroyed once, after its last use.
        unsafe {
            call!(cuStreamBeginCapture_v2(stream, mode))?;
            let issued = issue();
            let captured = match Handle::created(|out| call!(cuStreamEndCapture(stream, out))) {
                Ok(captured) => captured,
                Err(error) => return issued.and(Err(error)),
            };
            let instance = issued.and_then(|()| {
                Handle::created(|out| call!(cuGraphInstantiateWithFlags(out, captured.0, flags)))
            });
            sys::cuGraphDestroy(captured.0);
            instance.map(Self)
        }
    }

    /// Its nodes take the priority of `stream`, unless it was captured with theirs.
    pub(crate) fn launch(&self, stream: &Stream) -> Result {
        // SAFETY: both handles are alive.
        unsafe { call!(cuGraphLaunch(self.0.0, stream.0.0)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is ours, and the driver lets a launch in flight end.
        unsafe { sys::cuGraphExecDestroy(self.0.0) };
    }
}
