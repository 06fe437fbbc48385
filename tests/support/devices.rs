//! For the suites `device` and `kernels`: seeded data with one layout type per rank, which keeps them quick to build.
#![allow(dead_code, unused_macros, reason = "each suite uses a part")]

use tile_algebra::prelude::*;

/// Sizes around a fractal, and around the 32-wide tiles that these tests arrange.
pub const SIZES: [usize; 8] = [0, 1, 15, 16, 17, 31, 32, 33];

/// Runs the block once with each device.
macro_rules! on_both {
    (|$device:ident| $body:expr) => {
        on_both!(Npu::default(), |$device| $body)
    };
    ($npu:expr, |$device:ident| $body:expr) => {
        [
            {
                let $device = &mut Cpu::new();
                $body
            },
            {
                let $device = &mut $npu;
                $body
            },
        ]
    };
}

/// Runs the block on the CPU and on both [`small_chip`]s, whose UBs have so many bytes.
macro_rules! on_all {
    ($ub:expr, |$device:ident| $body:expr) => {{
        let $device = &mut Cpu::new();
        $body;
        for chip in [Chip::ascend_3510(), Chip::ascend_2201()] {
            let $device = &mut Npu::new(small_chip(chip, $ub));
            $body;
        }
    }};
}

/// Two groups of cores, with tiles about 32 wide.
pub fn small_chip(chip: Chip, ub: usize) -> Chip {
    let builder = chip.builder().cores(2).vector_cores(4).capacity(Memory::Ub, ub);
    builder.capacity(Memory::L0C, 10 << 10).capacity(Memory::L0B, 16 << 10).build().unwrap()
}

/// Two cores whose memories make every kernel's tiles about 32 wide, so that each core goes round its rings.
pub fn small_npu() -> Npu {
    let sizes =
        [(Memory::L0A, 8), (Memory::L0B, 8), (Memory::L0C, 4), (Memory::L1, 64), (Memory::Ub, 4)];
    let builder = Chip::default().builder().cores(2).vector_cores(2);
    Npu::new(
        sizes
            .into_iter()
            .fold(builder, |chip, (memory, kib)| chip.capacity(memory, kib << 10))
            .build()
            .unwrap(),
    )
}

#[derive(Clone, Copy, Debug)]
pub enum Order {
    RowMajor,
    ColumnMajor,
    /// Every mode runs backwards, with a gap after each element.
    Scattered,
}

pub const ORDERS: [Order; 3] = [Order::RowMajor, Order::ColumnMajor, Order::Scattered];

#[derive(Clone, Debug, PartialEq)]
pub struct Data<T, const RANK: usize> {
    pub shape: [usize; RANK],
    strides: [isize; RANK],
    origin: usize,
    values: Vec<T>,
}

/// A number in -1..1 that depends on nothing but its arguments.
pub fn noise(seed: usize, index: &[usize]) -> f64 {
    let mix = |hash: u64, &entry: &usize| {
        (hash ^ (hash >> 29) ^ entry as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    (mix(index.iter().fold(mix(1, &seed), mix), &0) >> 40) as f64 / f64::from(1 << 23) - 1.0
}

pub fn indices<const RANK: usize>(shape: [usize; RANK]) -> impl Iterator<Item = [usize; RANK]> {
    (0..shape.iter().product()).map(move |mut flat: usize| {
        shape.map(|extent| {
            let index = flat % extent;
            flat /= extent;
            index
        })
    })
}

impl<T: Copy, const RANK: usize> Data<T, RANK> {
    /// Every element, and every gap between them, is `value`.
    pub fn filled(shape: [usize; RANK], order: Order, value: T) -> Self {
        let scattered = matches!(order, Order::Scattered);
        let (mut strides, mut length, mut origin) = ([0; RANK], if scattered { 2 } else { 1 }, 0);
        for step in 0..RANK {
            let mode = if matches!(order, Order::ColumnMajor) { step } else { RANK - 1 - step };
            strides[mode] = if scattered { -(length as isize) } else { length as isize };
            origin += if scattered { length * shape[mode].saturating_sub(1) } else { 0 };
            length *= shape[mode].max(1);
        }
        Self { shape, strides, origin, values: vec![value; length] }
    }

    pub fn new(shape: [usize; RANK], order: Order, value: impl Fn([usize; RANK]) -> T) -> Self {
        let mut data = Self::filled(shape, order, value([0; RANK]));
        for index in indices(shape) {
            let place = data.place(index);
            data.values[place] = value(index);
        }
        data
    }

    pub fn get(&self, index: [usize; RANK]) -> T {
        self.values[self.place(index)]
    }

    fn place(&self, index: [usize; RANK]) -> usize {
        let (mut place, mut mode) = (self.origin as isize, 0);
        while mode < RANK {
            place += index[mode] as isize * self.strides[mode];
            mode += 1;
        }
        place as usize
    }
}

impl<T: Number, const RANK: usize> Data<T, RANK> {
    pub fn random(shape: [usize; RANK], order: Order, seed: usize, amplitude: f64) -> Self {
        Self::new(shape, order, |index| (amplitude * noise(seed, &index)).cast())
    }

    /// An output whose elements are all wrong to begin with.
    pub fn output(shape: [usize; RANK], order: Order) -> Self {
        Self::filled(shape, order, 113.cast())
    }

    pub fn at(&self, index: [usize; RANK]) -> f64 {
        self.get(index).cast()
    }

    /// Also checks that the gaps of an output were left alone.
    #[track_caller]
    pub fn assert_close(&self, tolerance: f64, expected: impl Fn([usize; RANK]) -> f64) {
        let mut rest = self.values.clone();
        for index in indices(self.shape) {
            let (found, expected) = (self.at(index), expected(index));
            let close = (found - expected).abs() <= tolerance * expected.abs().max(1.0);
            let same = found == expected || (found.is_nan() && expected.is_nan());
            assert!(
                same || (close && expected.is_finite()),
                "{found} for {expected} at {index:?} of {:?}",
                self.shape
            );
            rest[self.place(index)] = 113.cast();
        }
        assert!(rest.iter().all(|&gap| gap == 113.cast()), "a gap of {:?} was written", self.shape);
    }
}

macro_rules! views {
    ($($rank:literal: $shape:ty, $strides:ty;)*) => {$(
        impl<T> Data<T, $rank> {
            pub fn view(&self) -> View<'_, T, Layout<$shape, $strides>> {
                View::with_origin(&self.values, self.origin, Layout::new(self.shape.into(), self.strides.into())).unwrap()
            }

            pub fn view_mut(&mut self) -> ViewMut<'_, T, Layout<$shape, $strides>> {
                let layout = Layout::new(<$shape>::from(self.shape), <$strides>::from(self.strides));
                ViewMut::with_origin(&mut self.values, self.origin, layout).unwrap()
            }
        }
    )*};
}

views! {
    2: (usize, usize), (isize, isize);
    3: (usize, usize, usize), (isize, isize, isize);
    4: (usize, usize, usize, usize), (isize, isize, isize, isize);
}

/// Runs a kernel on one core of either device. The kernel is compiled once.
pub fn on_one_core<Out: Send>(
    npu: bool,
    output: Out,
    kernel: impl Fn(Core<'_>, Out) -> Result<(), KernelError> + Sync,
) -> Result<(), KernelError> {
    let kernel = |core: Core<'_>, mut outputs: tile_algebra::device::Items<Out>| {
        outputs.try_for_each(|output| kernel(core, output))
    };
    if npu {
        Npu::default().launch([output], kernel).map(drop)
    } else {
        Cpu::new().launch([output], kernel)
    }
}

/// Checks the matrix that a one-core kernel writes, on both devices.
#[track_caller]
pub fn assert_writes<T: Number>(
    shape: [usize; 2],
    tolerance: f64,
    expected: impl Fn([usize; 2]) -> f64,
    kernel: impl Fn(
        Core<'_>,
        ViewMut<'_, T, Layout<(usize, usize), (isize, isize)>>,
    ) -> Result<(), KernelError>
    + Sync,
) {
    for npu in [false, true] {
        let mut output = Data::<T, 2>::output(shape, Order::RowMajor);
        on_one_core(npu, output.view_mut(), &kernel).unwrap_or_else(|error| panic!("{error}"));
        output.assert_close(tolerance, &expected);
    }
}

pub fn dot<A: Number, B: Number>(a: &Data<A, 2>, b: &Data<B, 2>, [i, j]: [usize; 2]) -> f64 {
    (0..a.shape[1]).map(|k| a.at([i, k]) * b.at([k, j])).sum()
}

/// Runs `work` in a pool of so many threads, if the crate uses any.
pub fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    #[cfg(feature = "rayon")]
    return rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work);
    #[cfg(not(feature = "rayon"))]
    (threads, work()).1
}

#[track_caller]
pub fn misuse(error: &KernelError) -> tile_algebra::device::Misuse {
    let KernelError::Misuse { misuse, .. } = error else { panic!("not a misuse: {error}") };
    misuse.clone()
}
