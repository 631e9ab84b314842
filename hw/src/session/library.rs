//! The compiled kernels and the memory that they read, kept from one scenario to the next.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rand::Rng;
use smsched_kernels::{Arguments, BLOCK_ENTRY, Body, Mix, REGISTER_STEP};
use smsched_sim::{Device, Kernel};

use crate::driver::{Context, DeviceMemory, Function, Shape};
use crate::error::{Error, Result};
use crate::plan::BlockProgram;

/// Far larger than any cache, so that reads come from memory.
const BUFFER_BYTES: u64 = 4 << 30;
const MOST_FUNCTIONS: usize = 1024;

/// All that is set on a function. Kernels that differ in any of it need one each.
#[derive(PartialEq, Eq, Hash)]
struct Variant {
    body: Body,
    mix: Mix,
    register_steps: u32,
    shared_memory: u32,
    carveout: Option<u32>,
    cluster: u32,
}

/// A scenario's kernel, ready to launch.
pub(crate) struct LoadedKernel {
    pub(crate) function: Arc<Function>,
    pub(crate) shape: Shape,
    pub(super) arguments: Arguments,
    /// The share of its stated demands that it has.
    pub(crate) scale: f64,
    _table: DeviceMemory,
    _tile_counter: DeviceMemory,
}

pub(crate) struct Library {
    pub(super) compute_capability: (u32, u32),
    /// Whether a block's stated time leaves out the turns of other processes.
    pub(super) takes_turns: bool,
    functions: HashMap<Variant, Arc<Function>>,
    buffer: Option<DeviceMemory>,
}

impl Library {
    pub(crate) fn new(compute_capability: (u32, u32)) -> Self {
        Self {
            compute_capability,
            takes_turns: false,
            functions: HashMap::new(),
            buffer: None,
        }
    }

    pub(super) fn load(
        &mut self,
        context: &Context,
        kernel: &Kernel,
        scale: f64,
        device: &Device,
        rng: &mut impl Rng,
    ) -> Result<LoadedKernel> {
        let program = BlockProgram::of(kernel, scale, device, rng)?;
        let table = DeviceMemory::holding(&program.table)?;
        let mut arguments = program.arguments;
        arguments.table = table.address(0);
        let tile_counter = DeviceMemory::zeroed(8 * u64::from(arguments.tiles > 0))?;
        arguments.tile_counter = tile_counter.address(0);
        if arguments.vectors > 0 || program.mix != Mix::default() {
            let buffer = self.buffer(context)?;
            arguments.buffer = buffer.address(0);
            arguments.buffer_mask = (buffer.bytes() / Arguments::VECTOR_BYTES - 1) as u32;
        }
        let shape = Shape {
            grid: kernel.grid,
            block: kernel.block,
            shared_memory: kernel.shared_memory,
            cluster: kernel.cluster,
        };
        let function = self.function(kernel, &program, shape).map_err(|error| {
            Error::Unsupported(format!(
                "this GPU cannot run kernel `{}`: {error}",
                kernel.name
            ))
        })?;
        Ok(LoadedKernel {
            function,
            shape,
            arguments,
            scale,
            _table: table,
            _tile_counter: tile_counter,
        })
    }

    fn function(
        &mut self,
        kernel: &Kernel,
        program: &BlockProgram,
        shape: Shape,
    ) -> Result<Arc<Function>> {
        let (body, mix) = match program.body {
            Body::Wait if self.takes_turns => (Body::WaitInTurns, program.mix),
            body => (body, program.mix),
        };
        if self.functions.len() >= MOST_FUNCTIONS {
            self.functions.clear();
        }
        let variant = Variant {
            body,
            mix,
            register_steps: kernel.registers.div_ceil(REGISTER_STEP),
            shared_memory: kernel.shared_memory,
            carveout: kernel.carveout,
            cluster: kernel.cluster,
        };
        Ok(Arc::clone(match self.functions.entry(variant) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let ptx = smsched_kernels::ptx_with_mix(
                    self.compute_capability,
                    body,
                    kernel.registers,
                    &mix,
                );
                let function = Function::compile(ptx, BLOCK_ENTRY)?;
                function.configure(shape, kernel.carveout)?;
                place.insert(Arc::new(function))
            }
        }))
    }

    /// On a small GPU it is the largest power of two that leaves half of the free memory.
    fn buffer(&mut self, context: &Context) -> Result<&DeviceMemory> {
        let buffer = match self.buffer.take() {
            Some(buffer) => buffer,
            None => {
                let (free, _) = context.memory()?;
                let room = (free / 2).clamp(1 << 20, BUFFER_BYTES);
                DeviceMemory::zeroed(1 << room.ilog2())?
            }
        };
        Ok(self.buffer.insert(buffer))
    }
}
