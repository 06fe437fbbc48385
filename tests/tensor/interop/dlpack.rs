//! DLPack tensors, from a producer and for a consumer that use only the C structures.
#![allow(unsafe_code)]

use super::{ORIGIN, numbered, seeded, shape_and_strides};
use proptest::prelude::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::{collections::HashSet, ffi::c_void, fmt::Debug, ptr, slice, thread};
use tile_algebra::dlpark::{DlpackFlags, Managed, ffi::*, versioned::Dlpack};
use tile_algebra::tensor::{DlpackElement, DlpackError, StridedLayout};
use tile_algebra::{dynamic::DynLayout, prelude::*};

type Matrix = Layout!((?, ?):(?, ?));

/// Another library, which has one tensor of `numbered` elements, and counts the calls of its deleter.
struct Producer {
    data: Vec<i32>,
    shape: Vec<i64>,
    strides: Option<Vec<i64>>,
    deletions: AtomicUsize,
}

unsafe extern "C" fn count_deletion(managed: *mut DLManagedTensorVersioned) {
    // SAFETY: `Producer::lend` made both pointers, and outlives the tensor.
    unsafe { &*(*managed).manager_ctx.cast::<AtomicUsize>() }.fetch_add(1, SeqCst);
}

impl Producer {
    fn new(shape: &[i64], strides: Option<&[i64]>) -> Self {
        let (shape, strides) = (shape.to_vec(), strides.map(<[_]>::to_vec));
        Self { data: numbered(), shape, strides, deletions: AtomicUsize::new(0) }
    }

    fn descriptor(&mut self) -> DLTensor {
        DLTensor {
            data: self.data.as_mut_ptr().cast(),
            device: DLDevice { device_type: DLDeviceType(1), device_id: 0 },
            ndim: self.shape.len() as i32,
            dtype: dtype(0, 32, 1),
            shape: self.shape.as_mut_ptr(),
            strides: self.strides.as_mut().map_or(ptr::null_mut(), Vec::as_mut_ptr),
            byte_offset: 4 * ORIGIN as u64,
        }
    }

    /// Runs `consume` on the tensor as `change` leaves it, and checks that dropping it, and only that, deletes it.
    fn lend<R>(
        &mut self,
        change: impl FnOnce(&mut DLManagedTensorVersioned),
        consume: impl FnOnce(&mut Dlpack) -> R,
    ) -> R {
        let mut managed = DLManagedTensorVersioned {
            version: DLPackVersion { major: 1, minor: 3 },
            dl_tensor: self.descriptor(),
            manager_ctx: (&raw const self.deletions).cast_mut().cast(),
            deleter: Some(count_deletion),
            flags: DlpackFlags::empty(),
        };
        change(&mut managed);
        // SAFETY: all that it points to outlives it.
        let mut tensor = unsafe { Dlpack::from_raw(&raw mut managed) }.unwrap();
        let result = consume(&mut tensor);
        assert_eq!(self.deletions.load(SeqCst), 0);
        drop(tensor);
        assert_eq!(self.deletions.swap(0, SeqCst), 1);
        result
    }
}

fn dtype(code: u8, bits: u8, lanes: u16) -> DLDataType {
    DLDataType { code: DLDataTypeCode(code), bits, lanes }
}

fn view<T: DlpackElement, L: StridedLayout>(
    tensor: &Dlpack,
) -> Result<View<'_, T, L>, DlpackError> {
    // SAFETY: each tensor here is refused, or describes elements that nothing else uses meanwhile.
    unsafe { View::from_dlpack(tensor) }
}

fn view_mut<T: DlpackElement, L: StridedLayout>(
    tensor: &mut Dlpack,
) -> Result<ViewMut<'_, T, L>, DlpackError> {
    // SAFETY: as above.
    unsafe { ViewMut::from_dlpack(tensor) }
}

/// The offset of each element, with the first index running fastest.
fn offsets(shape: &[i64], strides: &[i64]) -> Vec<i32> {
    shape.iter().zip(strides).fold(vec![0], |inner, (&extent, &stride)| {
        let step = |index| inner.iter().map(move |offset| offset + (index * stride) as i32);
        (0..extent).flat_map(step).collect()
    })
}

fn elements(view: View<i32, impl Mapping>) -> Vec<i32> {
    (0..view.size()).map(|index| view[index]).collect()
}

/// What a C consumer finds: the shape, the elements in the order of `offsets`, and the flags. It then calls the deleter.
fn consume(tensor: Dlpack) -> (Vec<i64>, Vec<i32>, u64) {
    let pointer = tensor.into_raw();
    // SAFETY: the tensor is ours, and DLPack's rules say that all of this can be read until it is deleted.
    unsafe {
        let DLManagedTensorVersioned { version, deleter, flags, dl_tensor: tensor, .. } = *pointer;
        assert_eq!((version.major, tensor.device.device_type.0), (1, 1));
        assert_eq!(tensor.dtype, dtype(0, 32, 1));
        let list = |start: *mut i64| match tensor.ndim {
            0 => Vec::new(),
            rank => slice::from_raw_parts(start, rank as usize).to_vec(),
        };
        let shape = list(tensor.shape);
        assert_eq!(tensor.data.is_null(), shape.contains(&0));
        let first = tensor.data.wrapping_byte_add(tensor.byte_offset as usize).cast::<i32>();
        let offsets = offsets(&shape, &list(tensor.strides));
        let elements = offsets.iter().map(|&offset| *first.offset(offset as isize)).collect();
        deleter.unwrap()(pointer);
        (shape, elements, flags.bits())
    }
}

fn wide(shape: &[usize], strides: &[isize]) -> (Vec<i64>, Vec<i64>) {
    (shape.iter().map(|&x| x as i64).collect(), strides.iter().map(|&x| x as i64).collect())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_strides_come_in_and_go_out_in_place((shape, strides) in shape_and_strides()) {
        let (shape, strides) = wide(&shape, &strides);
        let (mut producer, expected) = (Producer::new(&shape, Some(&strides)), offsets(&shape, &strides));
        let first = producer.data.as_ptr().wrapping_add(ORIGIN);
        producer.lend(|_| {}, |tensor| {
            let view = view::<i32, DynLayout>(tensor).unwrap();
            assert!(expected.is_empty() || view.as_ptr() == first);
            assert_eq!(elements(view.view()), expected);
            // SAFETY: it is consumed at once.
            let lent = unsafe { view.lend_dlpack(()) }.unwrap();
            assert!(expected.is_empty() || lent.validate().unwrap().data_ptr() == first.cast());
            assert_eq!(consume(lent), (shape.clone(), expected.clone(), 1));
        });
    }

    #[test]
    fn a_mutable_view_writes_each_element_once((sizes, steps) in shape_and_strides()) {
        let (shape, strides) = wide(&sizes, &steps);
        let mut producer = Producer::new(&shape, Some(&strides));
        let is_written = producer.lend(|_| {}, |tensor| {
            view_mut::<i32, DynLayout>(tensor).map(|view| view.into_iter().for_each(|x| *x += 1000)).is_ok()
        });
        let offsets = offsets(&shape, &strides);
        let reached: HashSet<_> = offsets.iter().collect();
        prop_assert!(!is_written || reached.len() == offsets.len());
        let layout = DynLayout::try_new(&sizes[..], steps).unwrap();
        prop_assert_eq!(is_written, ViewMut::with_origin(&mut numbered(), ORIGIN, layout).is_ok());
        let expected = numbered().into_iter().map(|x| if is_written && reached.contains(&x) { x + 1000 } else { x });
        prop_assert!(expected.eq(producer.data));
    }
}

#[test]
fn absent_strides_are_row_major_in_every_version() {
    for minor in [0, 3] {
        Producer::new(&[2, 1, 3], None).lend(
            |managed| managed.version.minor = minor,
            |tensor| {
                assert_eq!(elements(view::<_, DynLayout>(tensor).unwrap()), [0, 3, 1, 4, 2, 5])
            },
        );
    }
}

#[test]
fn a_tensor_from_before_version_1_converts() {
    let mut producer = Producer::new(&[2, 3], None);
    let (dl_tensor, manager_ctx) = (producer.descriptor(), ptr::null_mut());
    let mut legacy = DLManagedTensor { dl_tensor, manager_ctx, deleter: None };
    // SAFETY: the producer outlives the tensor, and is not used while the view lives.
    unsafe {
        let mut tensor = Managed::from_raw(&raw mut legacy).unwrap();
        ViewMut::<i32, Layout!((?, 3):(?, 1))>::from_dlpack(&mut tensor).unwrap()[(1, 1)] = -7;
    }
    assert_eq!(producer.data[ORIGIN + 3..][..3], [3, -7, 5]);
}

#[test]
fn what_no_index_uses_is_ignored() {
    let nowhere = |managed: &mut DLManagedTensorVersioned| {
        (managed.dl_tensor.data, managed.dl_tensor.byte_offset) = (ptr::null_mut(), u64::MAX);
    };
    Producer::new(&[0, 3], Some(&[i64::MIN, 0])).lend(nowhere, |tensor| {
        assert_eq!(view_mut::<i32, Matrix>(tensor).unwrap().mode_sizes(), [0, 3]);
    });
    Producer::new(&[1, 2], Some(&[i64::MAX, -5])).lend(
        |_| {},
        |tensor| assert_eq!(elements(view_mut::<_, Matrix>(tensor).unwrap().view()), [0, -5]),
    );
    Producer::new(&[], None).lend(
        |managed| managed.dl_tensor.shape = ptr::null_mut(),
        |tensor| assert_eq!(elements(view::<_, DynLayout>(tensor).unwrap()), [0]),
    );
}

#[test]
fn pinned_memory_is_the_cpus() {
    for pinned in [3, 11] {
        Producer::new(&[2], None).lend(
            |managed| managed.dl_tensor.device.device_type.0 = pinned,
            |tensor| assert_eq!(elements(view::<_, DynLayout>(tensor).unwrap()), [0, 1]),
        );
    }
}

/// The message with which both kinds of view refuse a tensor.
#[track_caller]
fn refused(shape: &[i64], strides: Option<&[i64]>, change: impl FnOnce(&mut DLTensor)) -> String {
    let both = |tensor: &mut Dlpack| {
        let shared = view::<i32, Matrix>(tensor).unwrap_err().to_string();
        let mutable = view_mut::<i32, Matrix>(tensor).unwrap_err().to_string();
        assert_eq!(mutable.replace("ViewMut::", "View::"), shared);
        shared.trim_start_matches("View::from_dlpack: ").to_owned()
    };
    Producer::new(shape, strides).lend(|managed| change(&mut managed.dl_tensor), both)
}

#[test]
fn other_devices_and_types_are_refused_with_their_values() {
    let on = |code, device_id| {
        let device = DLDevice { device_type: DLDeviceType(code), device_id };
        refused(&[2, 3], None, |tensor| tensor.device = device)
    };
    assert_eq!(on(2, 1), "the DLPack tensor is on cuda:1, not on the CPU");
    assert_eq!(on(99, 4), "the DLPack tensor is on device 4 of type 99, not on the CPU");

    for (found, name) in [
        (dtype(1, 32, 1), "uint32"),
        (dtype(0, 64, 1), "int64"),
        (dtype(0, 32, 4), "int32_x4"),
        (dtype(5, 64, 1), "complex64"),
        (dtype(6, 8, 1), "bool"),
        (dtype(17, 4, 2), "float4_e2m1fn_x2"),
        (dtype(200, 0, 0), "type (code 200, bits 0, lanes 0)"),
    ] {
        let text = refused(&[2, 3], None, |tensor| tensor.dtype = found);
        assert_eq!(text, format!("expected a DLPack tensor of int32, but found one of {name}"));
    }
    let error = Producer::new(&[2, 3], None).lend(|_| {}, |t| view::<f32, Matrix>(t).unwrap_err());
    let DlpackError::ElementType { expected, found, .. } = error else { panic!("{error}") };
    assert_eq!((expected, found), (dtype(2, 32, 1), dtype(0, 32, 1)));
}

#[test]
fn bad_shapes_are_refused_with_their_values() {
    let malformed = |change: fn(&mut DLTensor), ending: &str| {
        let text = refused(&[2, 3], None, change);
        assert!(text.contains("is malformed") && text.ends_with(ending), "{text}");
    };
    malformed(|tensor| tensor.ndim = -4, "-4");
    malformed(|tensor| tensor.shape = ptr::null_mut(), "2");

    assert_eq!(refused(&[2, -3], None, |_| {}), "extent -3 is negative");
    assert_eq!(refused(&[6], None, |_| {}), "expected 2 entries, one per mode, but found 1");
    for strides in [None, Some(&[0, 0][..]), Some(&[1, i64::MIN])] {
        let text = refused(&[1 << 40, 1 << 40], strides, |_| {});
        assert!(text.contains("1099511627776") && text.contains("overflows"), "{text}");
    }
    let columns = |tensor: &mut Dlpack| view::<i32, Layout!((?, ?):(?, 1))>(tensor).unwrap_err();
    assert_eq!(
        Producer::new(&[2, 3], Some(&[1, 2])).lend(|_| {}, columns).to_string(),
        "View::from_dlpack: the type fixes a value at 1, but it is 2"
    );
}

#[test]
fn bad_addresses_are_refused_with_their_values() {
    let at = |address, byte_offset, strides: [i64; 2]| {
        let data = ptr::without_provenance_mut::<c_void>(address);
        refused(&[2, 3], Some(&strides), |t| (t.data, t.byte_offset) = (data, byte_offset))
    };
    assert_eq!(at(0, 64, [3, 1]), "the pointer is null, but the shape has 6 elements");
    assert_eq!(at(64, 2, [3, 1]), "address 66 is no multiple of 4, the alignment of the elements");
    assert_eq!(at(64, 0, [-20, 1]), "no allocation can hold bytes -80..12 from address 64");
    assert_eq!(
        at(64, u64::MAX - 3, [3, 1]),
        "no allocation can hold bytes 18446744073709551612..18446744073709551616 from address 64"
    );
}

#[test]
fn read_only_and_overlapping_tensors_have_only_shared_views() {
    let mutable_refusal = |strides: [i64; 2], flags| {
        let refusal = |tensor: &mut Dlpack| {
            assert_eq!(elements(view::<_, Matrix>(tensor).unwrap()), offsets(&[2, 3], &strides));
            view_mut::<i32, Matrix>(tensor).err().map(|error| error.to_string())
        };
        let flags = DlpackFlags::from_bits_retain(flags);
        Producer::new(&[2, 3], Some(&strides)).lend(|managed| managed.flags = flags, refusal)
    };
    assert_eq!(mutable_refusal([3, 1], 0b110), None);
    assert_eq!(
        mutable_refusal([3, 1], 0b11).unwrap(),
        "the DLPack tensor is read-only, so it has no mutable view"
    );
    assert_eq!(
        mutable_refusal([0, 1], 0).unwrap(),
        "ViewMut::from_dlpack: a mutable view must not overlap itself, but mode 2:0 revisits elements"
    );
    assert!(mutable_refusal([-2, 1], 0).unwrap().contains("must not overlap itself"));
}

/// The codes are those of `dlpack.h`.
#[test]
fn every_element_type_has_its_code() {
    fn check<T: DlpackElement + Copy + PartialEq + Debug>(value: T, code: u8, bits: u8) {
        let tensor = Owned::from_vec(vec![value], row_major(1)).unwrap().into_dlpack().unwrap();
        assert_eq!(tensor.validate().unwrap().dtype(), dtype(code, bits, 1));
        assert_eq!(view::<T, Layout!((?,):(?,))>(&tensor).unwrap()[0], value);
    }
    check(f16::PI, 2, 16);
    check(bf16::PI, 4, 16);
    check(0.1_f64, 2, 64);
    check(true, 6, 8);
    let codes = [i8::DTYPE, i16::DTYPE, i32::DTYPE, i64::DTYPE];
    assert_eq!(codes, [8, 16, 32, 64].map(|bits| dtype(0, bits, 1)));
    let codes = [u8::DTYPE, u16::DTYPE, u32::DTYPE, u64::DTYPE];
    assert_eq!(codes, [8, 16, 32, 64].map(|bits| dtype(1, bits, 1)));
    #[cfg(feature = "fp8")]
    {
        use tile_algebra::microfloat::{f8e4m3fn, f8e5m2, f8e8m0fnu};
        let codes = [f8e4m3fn::DTYPE, f8e5m2::DTYPE, f8e8m0fnu::DTYPE];
        assert_eq!(codes, [10, 12, 14].map(|code| dtype(code, 8, 1)));
    }
}

#[test]
fn an_owned_tensor_hands_over_its_buffer() {
    let layout = layout!((2, 3):(-4, 1));
    for owned in [Owned::from_iter(0..7, layout), Owned::from_vec((0..7).collect(), layout)] {
        let owned = owned.unwrap();
        let first = owned.as_ptr();
        let tensor = owned.into_dlpack().unwrap();
        assert_eq!(tensor.validate().unwrap().data_ptr(), first.cast());
        assert_eq!(consume(tensor), (vec![2, 3], vec![4, 0, 5, 1, 6, 2], 0));
    }
    let empty = Owned::<i32, _>::zeros(row_major((0, 3))).unwrap();
    assert_eq!(consume(empty.into_dlpack().unwrap()), (vec![0, 3], vec![], 0));
}

#[test]
fn a_consumer_writes_through_a_lent_tile() {
    let mut data = [0; 6];
    let matrix = ViewMut::new(&mut data, row_major((2, 3))).unwrap();
    // SAFETY: the tensor is dropped before `data` is used again.
    let mut tensor = unsafe { matrix.slice((0, 1), (2, 2)).lend_dlpack(()) }.unwrap();
    view_mut::<i32, Matrix>(&mut tensor).unwrap()[(1, 0)] = 9;
    assert_eq!(consume(tensor), (vec![2, 2], vec![0, 9, 0, 0], 0));
    assert_eq!(data, [0, 0, 0, 0, 9, 0]);
}

#[test]
fn the_owner_is_dropped_once_on_every_path() {
    let data = Arc::new(numbered());
    // A second drop must show in the count, and not free the data.
    let _spare = Arc::clone(&data);
    let holders = || Arc::strong_count(&data) - 2;
    let lend = |layout: &str| {
        let view = View::new(&data[ORIGIN..], layout.parse::<DynLayout>().unwrap()).unwrap();
        // SAFETY: the clone keeps the elements alive and unchanged.
        unsafe { view.lend_dlpack(Arc::clone(&data)) }
    };
    let (unused, consumed) = (lend("4:1").unwrap(), lend("((2,2),1):((3,6),0)").unwrap());
    assert_eq!(holders(), 2);
    drop(unused);
    assert_eq!(holders(), 1);
    let found = thread::spawn(move || consume(consumed)).join().unwrap();
    assert_eq!((found, holders()), ((vec![4, 1], vec![0, 3, 6, 9], 1), 0));

    assert_eq!(
        lend("((2,2),1):((1,4),0)").err().unwrap().to_string(),
        "View::lend_dlpack: mode 0 has no single stride: it starts with steps of 1, but index 2 is at offset 4"
    );
    assert_eq!(holders(), 0);
}
