//! Every operation on random chains of derived views, of every kind of layout. `iter` is the oracle, and all memory
//! around and between a view's elements holds guards, which spoil what reads them and show what writes them.

use tile_algebra::dynamic::{DynLayout, DynSwizzle};
use tile_algebra::prelude::*;

use crate::samples::*;

/// The addresses of a view's elements, or `None` if a step of its chain was refused.
type Used = Option<Vec<usize>>;

/// A NaN that tells its place.
fn guard(place: usize) -> f32 {
    f32::from_bits(0x7fc0_0000 | place as u32)
}

/// Runs `chain` on a buffer for `layout`, which half of the time ends with its allocation for the sanitizers' sake.
fn guarded<L: Mapping>(
    random: &mut Random,
    layout: L,
    chain: impl FnOnce(&mut Random, ViewMut<'_, f32, L>) -> Used,
) -> bool {
    let margin = 40 * random.below(2);
    let mut data: Vec<f32> = (0..layout.cosize() + 2 * margin).map(guard).collect();
    let Some(mut used) = chain(random, ViewMut::new(&mut data[margin..], layout.clone()).unwrap())
    else {
        return false;
    };
    used.sort_unstable();
    for (place, value) in data.iter().enumerate() {
        let is_used = used.binary_search(&std::ptr::from_ref(value).addr()).is_ok();
        assert!(
            is_used || value.to_bits() == guard(place).to_bits(),
            "{layout}: place {place}, after {margin}"
        );
    }
    true
}

/// Runs `case` until so many chains were accepted, with each SIMD level in turn.
fn for_chains(count: usize, case: impl Fn(&mut Random) -> bool) {
    let levels = SimdLevel::available().cycle().zip(1..40 * count as u64);
    let run = |&(level, seed): &(SimdLevel, u64)| {
        level.force(|| case(&mut Random(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15))))
    };
    assert_eq!(levels.filter(run).take(count).count(), count, "too many chains were refused");
}

/// A random start and length within `size`. Half start at a multiple of 8, as blocked modes ask.
fn part(random: &mut Random, size: usize) -> (usize, usize) {
    let start = random.below(size.div_ceil(2));
    let start = if random.one_in(2) { start / 8 * 8 } else { start };
    (start, if random.one_in(2) { size - start } else { 1 + random.below(size - start) })
}

fn sample(random: &mut Random, shape: &[usize], is_input: bool) -> Sample<f32> {
    Sample::new(random, shape, is_input, |seed| (1 + seed % 15) as f32)
}

fn elements(tensor: &Tensor<impl Engine<Element = f32>, impl Mapping>) -> Vec<f32> {
    tensor.iter().copied().collect()
}

/// What a view held when it was last looked at, by flat index.
struct Case<'a> {
    random: &'a mut Random,
    name: String,
    shape: Vec<usize>,
    values: Vec<f32>,
}

impl<'a> Case<'a> {
    fn new(random: &'a mut Random, view: &mut ViewMut<'_, f32, impl Mapping>) -> Self {
        let shape = (0..view.rank()).map(|mode| view.mode_size(mode)).collect();
        let mut case = Self { random, name: view.layout().to_string(), shape, values: Vec::new() };
        case.reset(view);
        case
    }

    fn reset(&mut self, view: &mut ViewMut<'_, f32, impl Mapping>) {
        view.iter_mut().for_each(|place| *place = (1 + self.random.below(15)) as f32);
        self.values = elements(view);
    }

    /// An input of any layout that broadcasts to the view, and what it shows at each of the view's indices.
    fn operand(&mut self) -> (Sample<f32>, Vec<f32>) {
        let shape = self.random.stretchable(&self.shape);
        let other = sample(self.random, &shape, true);
        let values =
            (0..self.values.len()).map(|index| other.stretched(&self.shape, index)).collect();
        (other, values)
    }

    #[track_caller]
    fn assert_close(&self, found: &[f32], expected: &[f32]) {
        let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-5 * b.abs();
        assert!(
            found.len() == expected.len() && found.iter().zip(expected).all(is_close),
            "{}: {found:?} for {expected:?}",
            self.name
        );
    }

    /// Checks what `write` puts into an output of any layout, and that it leaves the gaps there.
    #[track_caller]
    fn gives(
        &mut self,
        shape: &[usize],
        write: &dyn Fn(&mut ViewMut<'_, f32, DynLayout>),
        expected: &[f32],
    ) {
        let mut out = sample(self.random, shape, false);
        let before = out.clone();
        write(&mut out.view_mut());
        self.assert_close(&elements(&out.view()), expected);
        assert!(
            out.data == before.overwritten(|index| out.at(index)),
            "{} into {}",
            self.name,
            out.layout
        );
    }

    /// As [`gives`](Self::gives), for a function of each element and its index.
    #[track_caller]
    fn maps(
        &mut self,
        write: &dyn Fn(&mut ViewMut<'_, f32, DynLayout>),
        each: &dyn Fn(f32, usize) -> f32,
    ) {
        let expected: Vec<f32> =
            self.values.iter().enumerate().map(|(index, &x)| each(x, index)).collect();
        self.gives(&self.shape.clone(), write, &expected);
    }

    /// Checks that each element of the view has become a function of what it was and its index.
    #[track_caller]
    fn became(&mut self, found: Vec<f32>, each: &dyn Fn(f32, usize) -> f32) {
        let expected: Vec<f32> =
            self.values.iter().enumerate().map(|(index, &x)| each(x, index)).collect();
        self.assert_close(&found, &expected);
        self.values = found;
    }
}

/// The flat indices of each lane along `axis`.
fn lanes(shape: &[usize], axis: usize) -> Vec<Vec<usize>> {
    let (step, size): (usize, usize) = (shape[..axis].iter().product(), shape.iter().product());
    let starts = (0..size).filter(|index| (index / step).is_multiple_of(shape[axis]));
    starts.map(|start| (0..shape[axis]).map(|k| start + k * step).collect()).collect()
}

fn reduced(values: &[f32], shape: &[usize], axis: usize, reduce: fn(&[f64]) -> f64) -> Vec<f32> {
    let lane = |indices: Vec<usize>| {
        indices.iter().map(|&index| f64::from(values[index])).collect::<Vec<_>>()
    };
    lanes(shape, axis).into_iter().map(|indices| reduce(&lane(indices)) as f32).collect()
}

fn sum(lane: &[f64]) -> f64 {
    lane.iter().sum()
}

fn max(lane: &[f64]) -> f64 {
    lane.iter().copied().fold(f64::MIN, f64::max)
}

fn variance(lane: &[f64]) -> f64 {
    let count = lane.len() as f64;
    lane.iter().map(|x| (x - sum(lane) / count).powi(2)).sum::<f64>() / count
}

fn softmax(values: &[f32], shape: &[usize], axis: usize) -> Vec<f32> {
    let mut results = values.to_vec();
    for lane in lanes(shape, axis) {
        let total: f64 = lane.iter().map(|&index| f64::from(values[index]).exp()).sum();
        lane.iter()
            .for_each(|&index| results[index] = (f64::from(values[index]).exp() / total) as f32);
    }
    results
}

/// The products of `batches` of `m` by `k` and `k` by `n` matrices, all in the order of their flat indices.
fn product(a: &[f32], b: &[f32], batches: usize, [m, k, n]: [usize; 3]) -> Vec<f32> {
    let element = |index: usize| {
        let (batch, i, j) = (index % batches, index / batches % m, index / batches / m);
        (0..k).map(|p| a[batch + batches * (i + m * p)] * b[batch + batches * (p + k * j)]).sum()
    };
    (0..batches * m * n).map(element).collect()
}

fn copies_and_maps(case: &mut Case<'_>, view: &mut ViewMut<'_, f32, impl Mapping>) {
    let ((a, in_a), (b, in_b)) = (case.operand(), case.operand());
    case.maps(&|out| cpu::copy(view, out), &|x, _| x);
    case.maps(&|out| cpu::cast_into(&view.cast::<f16>(), out), &|x, _| x);
    case.maps(&|out| cpu::add_into(view, &a.view(), out), &|x, at| x + in_a[at]);
    *view -= a.view();
    case.became(elements(view), &|x, at| x - in_a[at]);
    cpu::fill(view, 3.0);
    case.became(elements(view), &|_, _| 3.0);
    cpu::mul_into(&a.view(), &b.view(), view);
    case.became(elements(view), &|_, at| in_a[at] * in_b[at]);
    let source = sample(case.random, &case.shape, true);
    cpu::copy(&source.view(), view);
    case.became(elements(view), &|_, at| source.at(at));
}

/// The operations that differ from those of [`copies_and_maps`] only in their formulas.
fn formulas(case: &mut Case<'_>, view: &mut ViewMut<'_, f32, DynLayout>) {
    let ((a, in_a), (b, in_b)) = (case.operand(), case.operand());
    let (a, b) = (&a.view(), &b.view());
    case.maps(&|out| cpu::sub_into(a, view, out), &|x, at| in_a[at] - x);
    case.maps(&|out| cpu::div_into(view, a, out), &|x, at| x / in_a[at]);
    case.maps(&|out| cpu::neg_into(view, out), &|x, _| -x);
    case.maps(&|out| cpu::scale_into(view, 3.0, out), &|x, _| 3.0 * x);
    case.maps(&|out| cpu::square_into(view, out), &|x, _| x * x);
    case.maps(&|out| cpu::sqrt_into(view, out), &|x, _| x.sqrt());
    case.maps(&|out| cpu::pow_into(view, 3.0, out), &|x, _| x * x * x);
    case.maps(&|out| cpu::exp_into(view, out), &|x, _| x.exp());
    case.maps(&|out| cpu::blend_into(2.0, view, 3.0, a, out), &|x, at| 2.0 * x + 3.0 * in_a[at]);
    case.maps(&|out| cpu::mul_add_into(a, view, b, out), &|x, at| in_a[at] * x + in_b[at]);
    case.maps(&|out| cpu::map_into(&view.to_contiguous(), out, |x| x + 1.0), &|x, _| x + 1.0);
    cpu::zip3_in_place(view, a, b, |x, a, b| x + a.max(b));
    case.became(elements(view), &|x, at| x + in_a[at].max(in_b[at]));
    case.reset(view);
}

fn reductions(case: &mut Case<'_>, view: &mut ViewMut<'_, f32, impl Mapping>) {
    let (shape, values) = (case.shape.clone(), case.values.clone());
    case.assert_close(&[view.sum()], &[values.iter().sum()]);
    assert_eq!(
        Some(view.argmin()),
        values.iter().position(|x| values.iter().all(|y| x <= y)),
        "{}",
        case.name
    );
    let axis = case.random.below(shape.len());
    let (mut kept, over) = (shape.clone(), |reduce| reduced(&values, &shape, axis, reduce));
    kept.remove(axis);
    case.gives(&kept, &|out| cpu::sum_into(view, axis, out), &over(sum));
    case.gives(
        &kept,
        &|out| cpu::mean_into(view, axis, out),
        &over(|lane| sum(lane) / lane.len() as f64),
    );
    case.gives(&kept, &|out| cpu::max_into(view, axis, out), &over(max));
    case.gives(
        &kept,
        &|out| cpu::min_into(view, axis, out),
        &over(|lane| lane.iter().copied().fold(f64::MAX, f64::min)),
    );
    case.gives(&kept, &|out| cpu::variance_into(view, axis, 0, out), &over(variance));
    case.gives(
        &kept,
        &|out| cpu::std_into(view, axis, 0, out),
        &over(|lane| variance(lane).sqrt()),
    );
    let mut places = filled(usize::MAX, &kept);
    cpu::argmax_into(view, axis, &mut places);
    let places: Vec<f32> = places.iter().map(|&place| place as f32).collect();
    case.assert_close(
        &places,
        &over(|lane| lane.iter().position(|&x| x == max(lane)).unwrap() as f64),
    );
    case.gives(&shape, &|out| cpu::softmax_into(view, axis, out), &softmax(&values, &shape, axis));

    let larger = [&[3], &shape[..]].concat();
    let source = sample(case.random, &larger, true);
    let sums = reduced(&elements(&source.view()), &larger, 0, sum);
    cpu::sum_to_accumulate(&source.view(), view);
    case.became(elements(view), &|x, at| x + sums[at]);
    let source = sample(case.random, &shape, true);
    let expected = softmax(&elements(&source.view()), &shape, axis);
    cpu::softmax_into(&source.view(), axis, view);
    case.became(elements(view), &|_, at| expected[at]);
    case.reset(view);
}

fn products(case: &mut Case<'_>, view: &mut ViewMut<'_, f32, impl Mapping>) {
    let [lead @ .., rows, columns] = &case.shape.clone()[..] else { return };
    let (rows, columns, other) = (*rows, *columns, [1, 3, 13][case.random.below(3)]);
    let (batches, shape) = (lead.iter().product(), |a, b| [lead, &[a, b]].concat());
    let [left, right, tall, wide] =
        [(other, rows), (columns, other), (rows, other), (other, columns)]
            .map(|(a, b)| sample(case.random, &shape(a, b), true));
    let [left, right, tall, wide] = [left.view(), right.view(), tall.view(), wide.view()];
    let expected = product(&case.values, &elements(&right), batches, [rows, columns, other]);
    case.gives(&shape(rows, other), &|out| cpu::matmul_into(view, &right, out), &expected);
    let expected = product(&elements(&left), &case.values, batches, [other, rows, columns]);
    case.gives(&shape(other, columns), &|out| cpu::matmul_into(&left, view, out), &expected);
    let expected = product(&elements(&tall), &elements(&wide), batches, [rows, other, columns]);
    cpu::matmul_into(&tall, &wide, view);
    case.became(elements(view), &|_, at| expected[at]);
}

/// Copies a matrix from global memory to UB, or to L1 and on to UB, and then back.
fn through_chip(
    source: View<'_, f32, impl Mapping>,
    target: ViewMut<'_, f32, impl Mapping>,
    route: usize,
) {
    let room = (source.mode_size(0), source.mode_size(1));
    let copy = |core: Core<'_>, target| {
        let Pipes { load, feed, store, .. } = core.pipes();
        if route.is_multiple_of(2) {
            return store
                .copy(load.copy(source.clone(), core.ring(Ub, "ub", room, 1)?.next())?, target);
        }
        let (l1, ub) = (core.ring(L1, "l1", room, 1)?, core.ring(Ub.nz(), "ub", room, 1)?);
        store.copy(feed.copy(load.copy(source.clone(), l1.next())?, ub.next())?, target)
    };
    let kernel = |core: Core<'_>, mut targets: tile_algebra::device::Items<_>| {
        targets.try_for_each(|target| copy(core, target))
    };
    let outcome = match route {
        #[cfg(feature = "npu")]
        2.. => Npu::default().launch([target], kernel).map(drop),
        _ => Cpu::new().launch([target], kernel),
    };
    outcome.unwrap_or_else(|error| panic!("route {route} from {}: {error}", source.layout()));
}

fn device_copies(case: &mut Case<'_>, view: &mut ViewMut<'_, f32, impl Mapping>) {
    if !matches!(case.shape[..], [..=128, ..=128]) {
        return;
    }
    for route in 0..4 {
        case.maps(&|out| through_chip(view.view(), out.view_mut(), route), &|x, _| x);
        let source = sample(case.random, &case.shape, true);
        through_chip(source.view(), view.view_mut(), route);
        case.became(elements(view), &|_, at| source.at(at));
    }
}

fn exercise(random: &mut Random, mut view: ViewMut<'_, f32, impl Mapping>) -> Used {
    let case = &mut Case::new(random, &mut view);
    copies_and_maps(case, &mut view);
    reductions(case, &mut view);
    products(case, &mut view);
    Some(view.iter().map(|element| std::ptr::from_ref(element).addr()).collect())
}

/// As [`exercise`], for a view that devices take too: one whose modes are each a single axis.
fn exercise_with_devices(random: &mut Random, mut view: ViewMut<'_, f32, impl Mapping>) -> Used {
    device_copies(&mut Case::new(random, &mut view), &mut view);
    exercise(random, view)
}

/// One random step from a view of run-time rank.
fn derived<'a>(
    random: &mut Random,
    view: ViewMut<'a, f32, DynLayout>,
) -> Option<ViewMut<'a, f32, DynLayout>> {
    let (rank, mode) = (view.rank(), random.below(view.rank()));
    let shape: Vec<usize> = (0..rank).map(|mode| view.mode_size(mode)).collect();
    let (starts, lengths): (Vec<_>, Vec<_>) = shape.iter().map(|&size| part(random, size)).unzip();
    let order: Vec<usize> = (0..rank).map(|place| (place + mode) % rank).rev().collect();
    match random.below(10) {
        0 | 1 => view.try_slice(&starts[..], &lengths[..]),
        2 => view.try_flip(mode),
        3 => view.try_step_slice(mode, starts[mode].., [-2, -1, 2, 3][random.below(4)]),
        4 => view.try_permute(&order[..]),
        5 => view.try_group(mode..rank.min(mode + 2)),
        6 => view.try_unsqueeze(mode),
        7 => view.try_reshape((shape[mode], shape.iter().product::<usize>() / shape[mode])),
        8 => view.try_zipped_divide(DynLayout::new(2, 1 + random.below(2) as isize)),
        _ => {
            return view
                .try_tiles_mut(&lengths[..])
                .ok()?
                .into_iter()
                .next_back()
                .map(|(_, tile)| tile);
        }
    }
    .ok()
}

#[test]
fn views_of_run_time_rank() {
    for_chains(120, |random| {
        let shape = random.shape(1500);
        let layout = if random.one_in(2) {
            DynLayout::row_major(&shape[..])
        } else {
            DynLayout::col_major(&shape[..])
        };
        guarded(random, layout, |random, mut view| {
            for _ in 0..=random.below(4) {
                view = Some(view)
                    .filter(|view| view.rank() > 0)
                    .and_then(|view| derived(random, view))?;
            }
            formulas(&mut Case::new(random, &mut view), &mut view);
            exercise_with_devices(random, view)
        })
    });
}

/// A random slice of a matrix.
fn sliced<L: FixedRank>(random: &mut Random, view: ViewMut<'_, f32, L>) -> Used {
    let [(top, rows), (left, columns)] = view.mode_sizes().map(|size| part(random, size));
    exercise_with_devices(random, view.try_slice((top, left), (rows, columns)).ok()?)
}

fn sides(random: &mut Random) -> (usize, usize) {
    (1 + random.below(50), 1 + random.below(50))
}

#[test]
fn stepped_views_of_fixed_rank() {
    for_chains(20, |random| {
        let (layout, step) = (row_major(sides(random)), [-2_isize, -1, 1, 3][random.below(4)]);
        guarded(random, layout, |random, view| {
            sliced(random, view.try_step_slice(ints!(1), .., step).ok()?.flip(ints!(0)))
        })
    });
}

#[test]
fn static_tiles() {
    for_chains(12, |random| {
        let layout = col_major(sides(random));
        guarded(random, layout, |random, view| {
            let tiles = view.tiles_mut(ints!((4, 8)));
            let index = random.below(tiles.len());
            exercise_with_devices(random, tiles.into_iter().nth(index)?.1.into_full().ok()?)
        })
    });
}

#[test]
fn slices_of_fractal_formats() {
    for_chains(25, |random| {
        let (rows, columns) = sides(random);
        guarded(random, Nz::<f32>::layout(rows, columns), sliced)
    });
    for_chains(25, |random| {
        let (rows, columns) = sides(random);
        guarded(random, Zz::<f32>::batched(2, rows, columns), |random, view| {
            let index = random.below(2);
            sliced(random, view.batch(index).transpose())
        })
    });
}

#[test]
fn batches_of_fractal_formats_whole_and_grouped() {
    for_chains(40, |random| {
        let (rows, columns) = (1 + random.below(35), 1 + random.below(20));
        guarded(random, Zn::<f32>::batched(3, rows, columns), |random, view| {
            let start = (random.below(3), (part(random, rows).0, part(random, columns).0));
            let view = view.try_tail(start).ok()?;
            if random.one_in(2) {
                exercise(random, view)
            } else {
                exercise(random, view.group(ints!((0, 2))))
            }
        })
    });
}

#[test]
fn images_whole_and_grouped() {
    for_chains(40, |random| {
        let shape = [3, 20, 5, 5].map(|most| 1 + random.below(most));
        guarded(random, Nc1hwc0::<f32>::layout(<(_, _, _, _)>::from(shape)), |random, view| {
            let [n, c, h, w] = shape.map(|size| part(random, size));
            let view = view.try_slice((n.0, c.0, h.0, w.0), (n.1, c.1, h.1, w.1)).ok()?;
            match random.one_in(2) {
                true => exercise(random, view.permute(ints!((2, 0, 3, 1)))),
                false => exercise(random, view.group(ints!((1, 4)))),
            }
        })
    });
}

#[test]
fn slices_of_swizzled_layouts() {
    for_chains(20, |random| {
        let layout = row_major((1 + random.below(30), 32));
        guarded(random, Swizzle::<3, 1, 4>.over(layout), |random, view| {
            sliced(random, view.transpose())
        })
    });
    for_chains(20, |random| {
        let swizzle =
            DynSwizzle::new(1 + random.below(2), random.below(3), [-2, 3][random.below(2)]);
        let (rows, columns) = sides(random);
        guarded(random, swizzle.over(DynLayout::row_major((rows, columns))), |random, view| {
            let ((top, rows), (left, columns)) = (part(random, rows), part(random, columns));
            exercise_with_devices(random, view.try_slice((top, left), (rows, columns)).ok()?)
        })
    });
}
