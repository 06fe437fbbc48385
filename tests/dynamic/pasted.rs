//! Texts as C++ CuTe and its Python DSL print them.

use proptest::sample::select;
use tile_algebra::dynamic::{
    DynComposed, DynLayout, DynPattern, DynSwizzle, DynSwizzled, DynTiler, EvalError,
    ParseErrorKind, evaluate,
};

use crate::random::check;
use crate::reference::{layout, printed};

#[test]
fn each_form_has_a_plain_equal() {
    for (pasted, plain) in [
        ("ptr[32b](0x7ffd5c1e0a40) o (_4,_8):(_1,_4):\r\n", "(4,8):(1,4)"),
        ("gmem_ptr[16b]((nil)) o 8:_1", "8:1"),
        ("rmem_ptr[32b](000001F2A4C0) o 8:_1", "8:1"),
        ("counting_iter(_-3) o _8:_1", "-3 + 8:1"),
        ("Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)", "Sw<3,3,3> o 0 o (8,64):(64,1)"),
        ("Sw<3,4,3> o smem_ptr[16b](0x400) o 8:1", "Sw<3,4,3> o 0 o 8:1"),
        ("Sw<3,4,3>_smem_ptr[4b](0xffff800000000400) o 8:1", "Sw<3,5,3> o 0 o 8:1"),
        ("Sw<3,4,3>_smem_ptr[32b](0x7f00) o 8:1", "-192 o Sw<3,2,3> o 192 o 8:1"),
        ("Sw<3,0,3> o M_0|(20&52)=20 o 8:1", "Sw<3,0,3> o 20 o 8:1"),
        ("ArithTuple(4,_0) o (_8,_6):(_1@0,_1@1)", "(4,0) + (8,6):(1@0,1@1)"),
        (
            "tensor<ptr<f32, smem, align<1024>, S<3,4,3>> o (32,8):(1,32)>",
            "Sw<3,2,3> o 0 o (32,8):(1,32)",
        ),
        ("tensor<ptr<f8E4M3FN, smem, S<2,4,3>> o 8:1>", "Sw<2,4,3> o 0 o 8:1"),
        ("tensor<ptr<bf16, gmem> o (4,8):(8,1)>", "(4,8):(8,1)"),
        ("tensor<ptr<f16, smem, align<16>> o S<3,3,3> o 0 o 8:1>", "Sw<3,3,3> o 0 o 8:1"),
        ("tensor<(0,0) o (8,6):(1@0,1@1)>", "(0,0) + (8,6):(1@0,1@1)"),
        ("raw_ptr(0x00007f5e3c000000: f32, gmem, align<4>) o (8,5):(5,1)", "(8,5):(5,1)"),
        ("S<3,3,3> ∘ 0 ∘ 8:1", "Sw<3,3,3> o 0 o 8:1"),
        ("(6,6):(10,1)∘4:2", "(6,6):(10,1) o 4:2"),
        ("cute.slice_(cute.make_layout((4, 8), stride=(8, 1)), (None, 2))", "2 + (4):(8)"),
        ("cutlass.cute.make_layout((4, 1, 8))", "(4,1,8):(1,0,4)"),
        ("cute.local_tile((8,6):(6,1), tiler=(4, 2), coord=(1, None))", "24 + (4,2,3):(6,1,2)"),
        ("cute::make_layout(make_shape(4, 8), make_stride(8, 1))", "(4,8):(8,1)"),
    ] {
        assert_eq!(printed(pasted), plain, "{pasted}");
        assert_eq!(evaluate(pasted), evaluate(plain), "{pasted}");
    }
}

#[test]
fn from_str_reads_them_too() {
    assert_eq!("gmem_ptr[16b](0x7f00) o (4,8):(8,_1)".parse(), Ok(layout("(4,8):(8,1)")));
    let swizzled = DynSwizzle::new(3, 3, 3).over(layout("64:1"));
    assert_eq!("tensor<ptr<f16, smem, S<3,4,3>> o 64:1>".parse(), Ok(swizzled));
    assert_eq!("(None, 2)".parse(), Ok(DynPattern::from((.., 2))));
    assert_eq!("(4:2, None)".parse(), Ok(DynTiler::from((layout("4:2"), ..))));

    // None of them may drop a part of the function, or run a call.
    for text in
        ["3 o 4:1", "Sw<1,0,1> o 4:1", "Sw<3,4,3>_smem_ptr[16b](0x400) o 4:1", "0 o row_major(4)"]
    {
        assert!(text.parse::<DynLayout>().is_err(), "{text}");
    }
    assert!("Sw<3,4,3>_smem_ptr[16b](0x480) o 4:1".parse::<DynSwizzled>().is_err());
}

#[test]
fn a_pointers_swizzle_acts_on_its_address_in_bytes() {
    let inputs = (0..4_usize, select(&[1, 2, 4, 8][..]), 0..5000_isize, 0..2000_isize);
    check(inputs, |(bits, bytes, start, index)| {
        let (swizzle, address) = (DynSwizzle::new(bits, 4, 3), 0x7f00_0000 + start * bytes);
        let text = format!("{swizzle}_smem_ptr[{}b]({address:#x}) o 2000:1", 8 * bytes);
        let tensor: DynComposed = text.parse().unwrap();
        let expected = (swizzle.apply(address + index * bytes) - address) / bytes;
        assert_eq!(tensor.offset(index), expected.into());
        assert_eq!(tensor.to_string().parse(), Ok(tensor));
        true
    });
}

#[test]
fn a_run_time_value_is_named_wherever_it_stands() {
    for text in [
        "(?,8):(8,1)",
        "(4,8):(?{div=8},1)",
        "?{i64 div=8}:1",
        "tensor<ptr<f16, gmem, align<16>> o (?,?):(?{div=8},1)>",
        "tensor<(?{div=128},0) o (8,6):(1@0,1@1)>",
        "(8,6):(?@0,1@1)",
        "S<3,4,3> o ? o 8:1",
        "counting_iter(?) o 8:1",
        "cute.size(?:1)",
    ] {
        let Err(EvalError::Parse(error)) = evaluate(text) else { panic!("{text}") };
        assert_eq!(
            (error.kind(), error.column()),
            (&ParseErrorKind::RunTimeValue, text.find('?').unwrap() + 1)
        );
    }
}

#[test]
fn a_refusal_says_what_is_wrong() {
    for (text, message) in [
        ("(M,8):(8,1)", "column 2: `M` is no known atom and has no value"),
        ("n:1", "column 1: `n` is no known atom and has no value"),
        ("cute.size", "the operation needs its arguments: size(LAYOUT)"),
        ("size(ldmatrix_x1)", "expected a layout, but found a copy atom"),
        (
            "make_layout((4,8), order=(1,0))",
            "`order=` does not name this argument of make_layout(SHAPE, STRIDE)",
        ),
        ("smem_ptr[16b](0x7f00)", "expected a value, but found a pointer"),
        ("smem_ptr[16b](0xg) o 4:1", "expected a hexadecimal address"),
        ("Sw<3,4,3> o 3", "expected a layout, but found an integer"),
        ("Sw<3,0,3>_smem_ptr[16b](0x0) o 4:1", "reorders the parts of an element"),
        ("Sw<3,4,3>_smem_ptr[6b](0x0) o 4:1", "6 is no power of two"),
        ("Sw<3,4,3>_smem_ptr[16b](0x1) o 4:1", "not divisible"),
        ("tensor<ptr<index, smem, S<3,4,3>> o 4:1>", "the width of this element type is not known"),
        ("tensor<ptr<f16, smem> o 4:1", "expected ` o ` or `>`, but the text ends"),
    ] {
        assert!(printed(text).contains(message), "{text}: {}", printed(text));
    }
}
