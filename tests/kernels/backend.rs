//! Devices that are written outside the crate.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tile_algebra::backend::*;
use tile_algebra::device::ElementType;
use tile_algebra::kernels::{self, Mask};
use tile_algebra::prelude::*;

use crate::support::*;

type Execute = fn(&mut ReferenceCore, &Instruction<'_>, Call) -> Result<(), KernelError>;

/// Runs the cores that it is told to, each on a thread of its own.
#[derive(Clone, Debug)]
struct Outside {
    claimed_cores: usize,
    order: fn(usize) -> Vec<usize>,
    execute: Execute,
}

struct OutsideCore(ReferenceCore, Execute);

impl CoreBackend for OutsideCore {
    fn allocate(
        &mut self,
        id: BufferId,
        buffer: &BufferSpec,
        call: Call,
    ) -> Result<(), KernelError> {
        self.0.allocate(id, buffer, call)
    }

    fn execute(&mut self, instruction: &Instruction<'_>, call: Call) -> Result<(), KernelError> {
        self.1(&mut self.0, instruction, call)
    }

    fn peek(&mut self, region: &Region, bytes: &mut [u8]) -> bool {
        self.0.peek(region, bytes)
    }
}

impl Backend for Outside {
    type Outcome = usize;

    fn cores_for(&self, _: &Launch<'_>) -> usize {
        self.claimed_cores
    }

    fn memory_bytes(&self, _: Memory) -> usize {
        16 << 10
    }

    fn default_tiling(&self, _: ElementType, _: Option<[usize; 4]>) -> Tiling {
        Tiling::new(16, 16, 16)
    }

    fn run(
        &mut self,
        cores: usize,
        _: &Launch<'_>,
        program: &Program<'_>,
    ) -> Result<usize, KernelError> {
        let run = |core| program(core, &mut OutsideCore(ReferenceCore::default(), self.execute));
        std::thread::scope(|scope| {
            let threads: Vec<_> = (self.order)(cores)
                .into_iter()
                .map(|core| scope.spawn(move || run(core)))
                .collect();
            threads.into_iter().try_for_each(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;
        Ok(cores)
    }
}

/// Does products of `f32` by itself, and leaves the rest to the reference.
fn own_products(
    core: &mut ReferenceCore,
    instruction: &Instruction<'_>,
    call: Call,
) -> Result<(), KernelError> {
    let &Instruction::Mma { product: Some(product), init, target, .. } = instruction else {
        return core.execute(instruction, call);
    };
    let mut values = |region: Region| {
        let mut values = vec![0.0_f32; region.extent.iter().product()];
        core.peek(&region, bytemuck::cast_slice_mut(&mut values));
        values
    };
    let ([_, m, n], k) = (target.extent, product.lhs.extent[2]);
    let (a, b) = (values(product.lhs), values(product.rhs));
    let mut sums = match init {
        Init::Accumulate => values(target),
        Init::Bias(bias) => values(bias).repeat(m),
        _ => vec![0.0; m * n],
    };
    indices([m, n, k]).for_each(|[i, j, p]| sums[i * n + j] += a[i * k + p] * b[p * n + j]);
    core.poke(&target, bytemuck::cast_slice(&sums));
    Ok(())
}

fn backwards() -> Outside {
    Outside { claimed_cores: 3, order: |cores| (0..cores).rev().collect(), execute: own_products }
}

type Results = (Vec<Data<f32, 2>>, Data<f32, 3>, Data<f32, 4>);

/// What some of the library's kernels make of the same data.
fn results<D: Device>(device: &mut D) -> Result<Results, KernelError> {
    let (x, row) = (Data::<f32, 2>::random([35, 35], Order::RowMajor, 1, 1.0), [0.5; 35]);
    let mut matrices = vec![Data::<f32, 2>::output(x.shape, Order::ColumnMajor); 3];
    kernels::matmul_bias(device, x.view(), x.view(), &row, matrices[0].view_mut())?;
    kernels::softmax(device, x.view(), matrices[1].view_mut())?;
    kernels::layer_norm(device, x.view(), &row, &row, 1e-5, matrices[2].view_mut())?;
    let heads = Data::<f32, 3>::random([2, 20, 8], Order::RowMajor, 2, 1.0);
    let mut attended = Data::<f32, 3>::output(heads.shape, Order::RowMajor);
    kernels::flash_attention(
        device,
        heads.view(),
        heads.view(),
        heads.view(),
        Mask::Causal,
        attended.view_mut(),
    )?;
    let (images, filters) = (
        Data::<f32, 4>::random([2, 3, 5, 5], Order::RowMajor, 3, 1.0),
        Data::<f32, 4>::random([4, 3, 2, 2], Order::RowMajor, 4, 1.0),
    );
    let mut maps = Data::<f32, 4>::output([2, 4, 4, 4], Order::RowMajor);
    kernels::conv2d(
        device,
        images.view(),
        filters.view(),
        None,
        Img2Col::new((2, 2)),
        maps.view_mut(),
    )?;
    Ok((matrices, attended, maps))
}

#[test]
fn an_outside_device_runs_the_librarys_kernels() {
    let (expected, found) = (results(&mut Cpu::new()).unwrap(), results(&mut backwards()).unwrap());
    found
        .0
        .iter()
        .zip(&expected.0)
        .for_each(|(found, expected)| found.assert_close(1e-5, |at| expected.at(at)));
    found.1.assert_close(1e-5, |at| expected.1.at(at));
    found.2.assert_close(1e-5, |at| expected.2.at(at));
}

fn total(device: &mut Outside) -> Result<(usize, i32), KernelError> {
    let mut total = Owned::<i32, _>::zeros(row_major((1, 1)))?;
    let cores =
        device.launch_vector_shared(1..=100, total.view_mut(), |core, mut numbers, total| {
            let (Pipes { load, store, .. }, staging) =
                (core.pipes(), core.ring(Ub, "staging", (1, 1), 1)?);
            numbers.try_for_each(|number| {
                store.copy(load.copy(&[number], staging.next())?, total.adding())
            })
        })?;
    Ok((cores, total[(0, 0)]))
}

#[test]
fn a_false_claim_changes_no_result() {
    for (claimed_cores, cores) in [(0, 1), (7, 7), (usize::MAX, 100)] {
        assert_eq!(total(&mut Outside { claimed_cores, ..backwards() }), Ok((cores, 5050)));
    }
    type CoreOrder = fn(usize) -> Vec<usize>;
    let orders: [(CoreOrder, &str); 3] = [
        (|_| vec![0, 2], "did not run core 1 of 3"),
        (|_| vec![0, 1, 2, 1], "ran core 1 of 3, which is no core that is still to run"),
        (|_| vec![0, 1, 2, 3], "ran core 3 of 3, which is no core that is still to run"),
    ];
    for (order, expected) in orders {
        let error = total(&mut Outside { order, ..backwards() }).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
    let barrier = backwards().launch([()], |core, _| core.all_core_barrier());
    assert!(barrier.unwrap_err().to_string().contains("cannot wait for all its cores"));
}

/// The sanitizers run this too. A garbled instruction may panic, but must leave the core fit for use.
#[test]
fn a_garbled_instruction_is_no_more_than_a_panic() {
    fn garble(region: &mut Region, way: usize) {
        match way {
            0 => region.extent[2] += 1 << 12,
            1 => region.extent[1] = region.extent[1].div_ceil(2),
            2 => region.origin[1] = usize::MAX / 2,
            3 => region.element = ElementType::U64,
            _ => region.element = ElementType::I8,
        }
    }
    let execute: Execute = |core, instruction, call| {
        for way in 0..5 {
            let mut garbled = *instruction;
            match &mut garbled {
                Instruction::Vector { work, .. } if way == 1 => {
                    work.inputs = &work.inputs[..work.inputs.len() / 2]
                }
                Instruction::Mma { product: Some(product), .. } if way % 2 == 1 => {
                    garble(&mut product.rhs, way)
                }
                Instruction::Copy { target: Endpoint::Local(region), .. }
                | Instruction::Copy { source: Endpoint::Local(region), .. }
                | Instruction::Fixpipe { source: region, .. }
                | Instruction::Mma { target: region, .. }
                | Instruction::Vector { target: region, .. } => garble(region, way),
                _ => break,
            }
            _ = catch_unwind(AssertUnwindSafe(|| core.execute(&garbled, call)));
        }
        catch_unwind(AssertUnwindSafe(|| core.execute(instruction, call))).unwrap_or(Ok(()))
    };
    let x = Data::<f32, 2>::random([3, 9], Order::RowMajor, 1, 1.0);
    let mut fenced = Owned::from_vec(vec![7.0_f32; 5 * 11], row_major((5, 11))).unwrap();
    let device = &mut Outside { execute, ..backwards() };
    kernels::softmax(device, x.view(), fenced.view_mut().slice((1, 1), (3, 9))).unwrap();
    kernels::matmul(
        device,
        x.view(),
        x.view().transpose(),
        fenced.view_mut().slice((1, 1), (3, 3)),
    )
    .unwrap();
    assert!(
        indices([5, 11])
            .all(|[i, j]| fenced[(i, j)] == 7.0 || ((1..4).contains(&i) && (1..10).contains(&j)))
    );
}
