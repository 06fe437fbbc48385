//! 404 of CuTe's reference cases, in types.
//!
//! Written by `scripts/typed-vectors.py`; do not edit.

use tile_algebra::{dynamic::DynTuple, layout::try_ordered, prelude::*};

use crate::expected::*;

#[test]
fn coalesce() {
    same_value(layout!(((2, 4), {3}):((1, 2), 8)).try_coalesce(), "(_8,3):(_1,_8)");
    same_value(layout!((({5}), {6}):((1), {5})).try_coalesce_by(ints!((1, 1))), "(5,6):(_1,5)");
    same_value(layout!((({2}, {4}, {9})):(({36}, {9}, 1))).try_coalesce(), "(2,4,9):(36,9,_1)");
    same_text(layout!((2, (3)):(1, (2))).try_coalesce(), "_6:_1");
    same_text(layout!((1, 3):(0, 1)).try_coalesce(), "_3:_1");
    same_text(layout!((6, 2, (2, 1)):(1, 6, (12, 24))).try_coalesce_by(ints!((1, 1))), "(_6,_2,(_2,_1)):(_1,_6,(_12,_24))");
    same_text(layout!((6, 7, 2):(31, 0, 23)).try_coalesce_by(ints!((1, 1))), "(_6,_7,_2):(_31,_0,_23)");
    same_text(layout!((5, 2):(2, 1)).try_coalesce(), "(_5,_2):(_2,_1)");
    same_text(layout!((4, 9, 3):(1, 4, 36)).try_coalesce_by(ints!((1, 1, 1))), "(_4,_9,_3):(_1,_4,_36)");
    same_text(layout!((5, 8):(0, 0)).try_coalesce(), "_40:_0");
    same_text(layout!((5, 16):(0, -1)).try_coalesce(), "(_5,_16):(_0,_-1)");
    same_text(layout!((8, 8):(1, 8)).try_coalesce_by(ints!((1, 1))), "(_8,_8):(_1,_8)");
    same_text(layout!((((1), 8, (5, 4)), (2, 1)):(((1), 10, (1, 320)), (5, 0))).try_coalesce(), "(_8,_5,_4,_2):(_10,_1,_320,_5)");
    same_text(layout!((4, 6):(1, 4)).try_coalesce(), "_24:_1");
}

#[test]
fn filter() {
    same_value(layout!((6, ({1}, 12)):(1, (0, 0))).try_filter(), "_6:_1");
    same_value(layout!(({4}, 3):(1, 0)).try_filter(), "4:_1");
    same_value(layout!(({2}, 9):(1, -4)).try_filter(), "(2,_9):(_1,_-4)");
    same_text(layout!((2, 3):(1, -2)).try_filter(), "(_2,_3):(_1,_-2)");
    same_text(layout!(((3), 3):((3), 1)).try_filter_by(ints!(((1), 1))), "((_3),_3):((_3),_1)");
    same_text(layout!((2, 8, 4):(1, 2, 16)).try_filter(), "_64:_1");
    same_text(layout!((7, 1):(0, 7)).try_filter(), "_1:_0");
    same_text(layout!(((9, 3, 8), 2):((3, 27, 243), 3888)).try_filter(), "(_27,_8,_2):(_3,_243,_3888)");
    same_text(layout!(2:0).try_filter(), "_1:_0");
    same_text(layout!(((6, 1)):((1, 7))).try_filter(), "_6:_1");
    same_text(layout!((4, 8):(0, 1)).try_filter(), "_8:_1");
    same_text(layout!((4, 4, 6, 4):(0, -7, 122, 1)).try_filter(), "(_4,_6,_4):(_-7,_122,_1)");
    same_value(layout!((3, ({3}, (4, 2)), 3):(1, ({3}, (9, {36})), {72})).try_filter(), "(_3,3,_4,_2,_3):(_1,3,_9,36,72)");
}

#[test]
fn flatten() {
    same_value(layout!(({1}, 2, 6):(1, 6, 1)).try_flatten(), "(1,_2,_6):(_1,_6,_1)");
    same_value(layout!((2, ((16), (2), 8)):(8192, (({2}), ({0}), 512))).try_flatten(), "(_2,_16,_2,_8):(_8192,2,0,_512)");
    same_value(layout!(((6, {4}), 10):(({40}, {10}), 1)).try_flatten(), "(_6,4,_10):(40,10,_1)");
    same_value(layout!(({2}, {2}, {5}, {12}):(1, 120, 2, 10)).try_flatten(), "(2,2,5,12):(_1,_120,_2,_10)");
    same_text(layout!((7, 2):(2, 1)).try_flatten(), "(_7,_2):(_2,_1)");
    same_text(layout!((3, 5):(9, 1)).try_flatten(), "(_3,_5):(_9,_1)");
    same_text(layout!((7, (4, 2)):(40, (33, 19))).try_flatten(), "(_7,_4,_2):(_40,_33,_19)");
    same_text(layout!((12, (2, 2)):(1, (0, 0))).try_flatten(), "(_12,_2,_2):(_1,_0,_0)");
    same_text(layout!((3, 10):(0, 3)).try_flatten(), "(_3,_10):(_0,_3)");
    same_text(layout!((5):(1)).try_flatten(), "(_5):(_1)");
    same_text(layout!((2, 5):(1, 2)).try_flatten(), "(_2,_5):(_1,_2)");
    same_text(layout!((2, 3, 3):(9, 3, 1)).try_flatten(), "(_2,_3,_3):(_9,_3,_1)");
    same_text(layout!(((3, (4, 2)), 12, 1):((24, (72, 1)), 2, 288)).try_flatten(), "(_3,_4,_2,_12,_1):(_24,_72,_1,_2,_288)");
}

#[test]
fn composition() {
    same_value(layout!((7, (2, 3)):(18, (7, 0))).try_compose(layout!(({3}):({14}))), "((1,1,3)):((252,14,_0))");
    same_value(layout!(((3, 2), 6):((12, 1), 2)).try_compose(ints!(({3}, {2}))), "((3,1),2):((_12,_1),_2)");
    same_value(layout!(({2}, {4}, {5}):({120}, {30}, {2})).try_compose(ints!({4})), "(2,2,1):(120,30,2)");
    same_text(layout!((16, 16, 1):(-1, -16, 1)).try_compose(ints!((16, 8))), "(_16,_8):(_-1,_-16)");
    same_text(layout!((2, 9):(9, 0)).try_compose((layout!((1, 2):(2, 1)), layout!(9:1))), "((_1,_2),_9):((_18,_9),_0)");
    same_text(layout!(((7, 10), 3):((20, 1), 420)).try_compose(layout!(((3), 7, 2):((70), 1, 35))), "((_3),_7,_2):((_420),_20,_5)");
    same_text(layout!(((2, 3), 5):((1, 3), 9)).try_compose(layout!((3, 2):(10, 1))), "(_3,_2):(_15,_1)");
    same_text(layout!((3, 4):(0, 1)).try_compose(ints!((3, 3))), "(_3,_3):(_0,_1)");
    same_text(layout!((3, 1, 2, 12):(2, 6, 1, 6)).try_compose(layout!((3, 4, 3):(1, 6, 24))), "(_3,_4,_3):(_2,_6,_24)");
    same_text(layout!((7, 2):(-1, 7)).try_compose(layout!(35:1)), "(_7,_5):(_-1,_7)");
    same_text(layout!((6, 2):(2, 1)).try_compose(ints!((2, 1))), "(_2,_1):(_2,_1)");
    same_text(layout!(((2, 1, 4)):((1, 5, 40))).try_compose(ints!((8))), "((_2,_4)):((_1,_40))");
    same_value(layout!(((({1}, {5}, {1}, {10}), {5})):((({0}, {5}, {7}, {25}), 1))).try_compose((..,)), "(((1,5,1,10),5)):(((0,5,7,25),_1))");
    assert!(layout!(({3}, (12, 5)):(20, ({13}, 13))).try_compose(layout!((3, 3):(4, 5))).is_err());
    assert!(layout!(({2}, ({8}, {8})):(1, (18, 2))).try_compose(layout!(({3}, {8}):(4, 7))).is_err());
    assert!(layout!((7, (({6}, 3))):(18, ((3, 1)))).try_compose(layout!(4:6)).is_err());
    assert!(layout!(((10, 7), 2):((7, 1), 70)).try_compose(layout!({7}:9)).is_err());
    same_value_or_refused(layout!(({2}, {3}):(1, {2})).try_compose(layout!(({2}, {3}):({3}, {1}))), "(2,3):(3,1)");
    same_value(layout!((192, {256}):(1, 192)).try_compose(layout!((256, 192):(1, 256))), "(_256,_192):(_1,_256)");
}

#[test]
fn complement() {
    same_value(layout!((1, 2, {7}):(0, 126, 6)).try_complement_in(ints!(252)), "(_6,3):(_1,42)");
    same_value(layout!({2}:{1}).try_complement_in(ints!(6)), "(1,3):(_1,2)");
    same_value(layout!(((2, (3, 1)), 8):((1, (2, {288})), 18)).try_complement(), "_3:_6");
    same_value(layout!((2, 3, {2}, 4):(8, 64, 32, 2)).try_complement_in(ints!(576)), "(_2,_2,1,_3):(_1,_16,64,_192)");
    same_text(layout!((5, 3, 2):(18, 1, 9)).try_complement_in(ints!((90, 2))), "(_3,_2):(_3,_90)");
    same_text(layout!((2, (2), 2):(4, (2), 1)).try_complement(), "_1:_0");
    same_text(layout!(3:1).try_complement_in(ints!(10)), "_4:_3");
    same_text(layout!((2, (2, 3), 2):(1, (2, 4), 12)).try_complement_in(ints!((24, 3))), "_3:_24");
    same_text(layout!((9, 3, (1), 2):(3, 0, (1), 0)).try_complement_in(ints!(81)), "(_3,_3):(_1,_27)");
    same_text(layout!((3, 3, 7):(42, 0, 6)).try_complement_in(ints!((252, 3))), "(_6,_6):(_1,_126)");
    same_text(layout!((1, 16, 2):(2, 6, 192)).try_complement_in(ints!(27)), "(_6,_2):(_1,_96)");
    same_text(layout!((4, 2, 4):(128, 64, 0)).try_complement(), "_64:_1");
    same_text(layout!((1, (3, 3), 2):(0, (1, 3), 9)).try_complement_in(ints!(36)), "_2:_18");
    assert!(layout!(({4}, {2}):(1, 2)).try_complement_in(ints!(48)).is_err());
    assert!(layout!(({2}, {2}):(3, 3)).try_complement_in(ints!(48)).is_err());
    same_value(layout!(({4}):({2})).try_complement_in(ints!({8})), "(2,1):(_1,8)");
}

#[test]
fn logical_divide() {
    same_value(layout!((8, (4, 4)):(10, (17, 13))).try_logical_divide((.., layout!((({2}), 2):((2), 1)))), "(_8,((((2,1)),_2),(1,4))):(_10,((((_34,_13)),_17),(68,13)))");
    same_value(layout!(({4}, 5):(5, 1)).try_logical_divide(layout!(5:4)), "((1,5),((4,1),(1,1))):((_20,1),((_5,1),(_100,5)))");
    same_value(layout!({4}:1).try_logical_divide(ints!(2)), "(_2,2):(_1,_2)");
    same_value(layout!(((4, 2), (3, 3), 9):((162, 9), (3, 648), 18)).try_logical_divide(ints!({216})), "((4,2,3,3,3),(1,1,1,1,3)):((_162,_9,_3,_648,_18),(34992,486,81,5832,54))");
    same_text(layout!((12, (4, 2)):(1, (12, 48))).try_logical_divide((layout!(12:1), (ints!(2), ints!(2)))), "((_12,_1),((_2,_2),(_2,_1))):((_1,_0),((_12,_24),(_48,_0)))");
    same_text(layout!((3, 2):(0, 0)).try_logical_divide(layout!((1, 3, 2):(1, 2, 1))), "((_1,_3,_2),_1):((_0,_0,_0),_0)");
    same_text(layout!((3, 3, 7):(21, 7, 1)).try_logical_divide((layout!(3:1), layout!(7:0), layout!(10:1))), "((_3,_1),(_7,_3),(_10,_1)):((_21,_0),(_0,_7),(_1,_0))");
    same_text(layout!(((4, 2), 20):((40, 20), 1)).try_logical_divide((layout!(8:1), layout!(20:1))), "(((_4,_2),_1),(_20,_1)):(((_40,_20),_0),(_1,_0))");
    same_text(layout!((10, 4):(1, 10)).try_logical_divide(ints!(20)), "(_20,_2):(_1,_20)");
    same_text(layout!((12, 16):(1, 12)).try_logical_divide(ints!((12, 9))), "((_12,_1),(_9,_2)):((_1,_0),(_12,_108))");
    same_text(layout!((9, 8):(1, 10)).try_logical_divide(ints!((9, 2))), "((_9,_1),(_2,_4)):((_1,_0),(_10,_20))");
    same_text(layout!((10, 5):(1, 10)).try_logical_divide((ints!(8), ints!(5))), "((_8,_2),(_5,_1)):((_1,_8),(_10,_0))");
    same_value(layout!((1, (2, (4, 3), (5, 2))):(0, (1280, (40, 5120), (4, 160)))).try_logical_divide(ints!(({2}))), "((2,1),(_2,(_4,_3),(_5,_2))):((_0,_0),(_1280,(_40,_5120),(_4,_160)))");
}

#[test]
fn zipped_divide() {
    same_value(layout!(({3}, {5}):({60}, {4})).try_zipped_divide(ints!((2, 5))), "((_2,_5),(2,1)):((60,4),(120,20))");
    same_value(layout!(({9}, {18}):({18}, 1)).try_zipped_divide((layout!((3):(1)),)), "(((_3)),(3,18)):(((18)),(54,_1))");
    same_value(layout!((10, 9, 16):(144, 16, 1)).try_zipped_divide(layout!({5}:1)), "((5,1,1),(2,9,16)):((_144,_16,_1),(720,16,1))");
    same_text(layout!((10, 8):(8, 1)).try_zipped_divide((layout!((5, 2):(1, 5)), layout!((2):(1)))), "(((_5,_2),(_2)),(_1,_4)):(((_8,_40),(_1)),(_0,_2))");
    same_text(layout!((5, 7, 4):(28, 0, 7)).try_zipped_divide(ints!((5, 7))), "((_5,_7),(_1,_1,_4)):((_28,_0),(_0,_0,_7))");
    same_text(layout!((16, (4, 3)):(3, (48, 1))).try_zipped_divide((ints!(8), (ints!(3), layout!((5):(3))))), "((_8,(_3,(_5))),(_2,(_2,_3))):((_3,(_48,(_3))),(_24,(_144,_1)))");
    same_text(layout!((2):(2)).try_zipped_divide((ints!(2),)), "((_2),(_1)):((_2),(_0))");
    same_text(layout!((9, 3, 12):(216, 72, 3)).try_zipped_divide((layout!(9:1), layout!(3:1), layout!(12:1))), "((_9,_3,_12),(_1,_1,_1)):((_216,_72,_3),(_0,_0,_0))");
    same_text(layout!((8, (4, 3)):(0, (3, 1))).try_zipped_divide(ints!(4)), "(_4,(_2,_4,_3)):(_0,(_0,_3,_1))");
    same_text(layout!((2, 6):(1, 3)).try_zipped_divide(ints!((3))), "((_3),(_1,_6)):((_1),(_0,_3))");
    same_text(layout!((9, 10, 3):(1, 27, 9)).try_zipped_divide(ints!((3, 10, 5))), "((_3,_10,_5),(_3,_1,_1)):((_1,_27,_9),(_3,_0,_0))");
    same_value(layout!(((6, (3, {2}), 3), 5):((648, (36, 324), 3), 11664)).try_zipped_divide(layout!((6):(1))), "((_6),(_3,(2,3,5))):((_648),(_36,(_324,3,11664)))");
    same_text(layout!((4, (4, (3, 6))):(4, (1, (96, 16)))).try_zipped_divide(layout!(8:2)), "((_2,_4),(_2,(_3,_6))):((_8,_1),(_4,(_96,_16)))");
    assert!(layout!((10, 3, 1):(3, 1, 0)).try_zipped_divide(ints!({28})).is_err());
    assert!(layout!((12, (4, 8)):(7, (1, 30))).try_zipped_divide(ints!({128})).is_err());
}

#[test]
fn tiled_divide() {
    same_value(layout!((9, 16):(1, 9)).try_tiled_divide(ints!({36})), "(36,4):(_1,36)");
    same_value(layout!(2:26).try_tiled_divide(ints!({2})), "(2,1):(_26,52)");
    same_value(layout!(({4}, {2}):(1, {4})).try_tiled_divide(ints!(4)), "((4,1),1,2):((_1,4),_4,4)");
    same_value(layout!(({1}, 2, {3}):(1, 3, 1)).try_tiled_divide(ints!((1, 2, 3))), "((_1,_2,_3),1,_1,1):((_0,_3,_1),_1,_0,_3)");
    same_text(layout!((2, 1, (5, 3)):(120, 120, (2, 10))).try_tiled_divide((ints!(3), ints!(3), layout!((12):(1)))), "((_3,_3,(_12)),_1,_1,_2):((_120,_120,(_2)),_0,_0,_24)");
    same_text(layout!((1, 6):(1, 1)).try_tiled_divide((layout!(4:1), layout!((6, 1):(1, 2)))), "((_4,(_6,_1)),_1,_1):((_1,(_1,_2)),_0,_0)");
    same_text(layout!((2, 2, 8):(1, 2, 4)).try_tiled_divide(layout!((8, 2, 2):(8, 2, 1))), "((_8,_2,_2),_2):((_8,_2,_1),_4)");
    same_text(layout!((10, 20):(1, 10)).try_tiled_divide(layout!(200:1)), "(_200,_1):(_1,_0)");
    same_text(layout!((16, 24):(24, 0)).try_tiled_divide(ints!((16, 24))), "((_16,_24),_1,_1):((_24,_0),_0,_0)");
    same_text(layout!((6, 4, 1):(2, 12, 2)).try_tiled_divide(layout!((2, (3, 8)):(24, (8, 1)))), "((_2,(_3,_8)),_1):((_2,(_16,_2)),_0)");
    same_text(layout!((2):(1)).try_tiled_divide(ints!((2))), "((_2),(_1)):((_1),(_0))");
    same_text(layout!((3, 10):(1, 3)).try_tiled_divide(layout!(30:1)), "(_30,_1):(_1,_0)");
    same_value(layout!(((2, {2}, {8}), ({3}, (2))):((140, 0, {17}), (1, (280)))).try_tiled_divide((layout!((2):(2)), layout!(2:3))), "((((2,1)),(1,2)),(_2,(1,8)),((3,1),(1,1))):((((_0,17)),(_3,280)),(_140,(_0,17)),((_1,280),(_6,560)))");
}

#[test]
fn flat_divide() {
    same_value(layout!((5, 24, 2):(6, 30, 1)).try_flat_divide(ints!(({5}, 24, 2))), "(5,_24,_2,1,_1,_1):(_6,_30,_1,30,_0,_0)");
    same_value(layout!((2, (6, {2}), 4):(35, (31, 25), 26)).try_flat_divide((layout!(4:1), layout!(3:6), ints!(4))), "(_4,_3,_4,_1,(_6,1),_1):(_35,_25,_26,_0,(_31,_75),_0)");
    same_value(layout!(({6}, {4}):(1, 24)).try_flat_divide((layout!({3}:3), ints!({2}))), "(3,2,(_3,1),2):(_3,_24,(_1,9),48)");
    same_text(layout!((6):(1)).try_flat_divide(layout!(((2, 2, 7)):((14, 7, 1)))), "(((_2,_2,_7)),_1):(((_14,_7,_1)),_0)");
    same_text(layout!((16, (4, 4)):(1, (64, 16))).try_flat_divide(layout!((4, 8, 2, 2):(16, 1, 64, 128))), "(_4,_8,_2,_2,_2):(_64,_1,_16,_32,_8)");
    same_text(layout!(12:-1).try_flat_divide(layout!(6:1)), "(_6,_2):(_-1,_-6)");
    same_text(layout!((9, 24):(24, 1)).try_flat_divide(ints!((3, 6))), "(_3,_6,_3,_4):(_24,_1,_72,_6)");
    same_text(layout!((5):(1)).try_flat_divide(ints!(5)), "(_5,_1):(_1,_0)");
    same_text(layout!(((2, 4), 6, 24):((28, 6), 1, 60)).try_flat_divide(layout!((6, 5, 2):(16, 192, 8))), "((_3,_2),_5,_2,(_2,_4),_2,_2):((_2,_60),_240,_1,(_28,_6),_120,_1200)");
    same_text(layout!(((4, 4), 16, 2):((1, 128), 4, 64)).try_flat_divide(ints!((8, 8, 2))), "((_4,_2),_8,_2,_2,_2,_1):((_1,_128),_4,_64,_256,_32,_0)");
    same_text(layout!((16):(1)).try_flat_divide(layout!((1, 16):(0, 1))), "(_1,_16,_1):(_0,_1,_0)");
    same_text(layout!(((3, 1)):((1, 1))).try_flat_divide((layout!(3:1),)), "((_3),(_1)):((_1),(_0))");
    same_text(layout!(((2, 2, (10, 2)), 3):((1, 2, (0, 40)), 80)).try_flat_divide(ints!((2))), "((_2),(_2,_10,_2),_3):((_1),(_2,_0,_40),_80)");
    assert!(layout!((4, 8, 4):(8, 32, 2)).try_flat_divide(ints!({35})).is_err());
}

#[test]
fn logical_product() {
    same_value(layout!({16}:1).try_logical_product(layout!((1, (3, 2)):(0, (1, 3)))), "(16,(_1,(_3,_2))):(_1,(_0,(16,48)))");
    same_value(layout!((2, {6}):({6}, 1)).try_logical_product((layout!(3:1),)), "((_2,(3,1)),6):((6,(_1,12)),_1)");
    same_value(layout!((2, {2}, 2):(4, 0, 0)).try_logical_product(layout!({2}:1)), "((_2,2,_2),(2,1)):((_4,_0,_0),(_1,_8))");
    same_value(layout!((2, {3}, {6}):(18, {6}, 1)).try_logical_product(ints!((2, 5, 5))), "((_2,_2),(3,(5,1)),(6,_5)):((_18,_1),(6,(_1,18)),(_1,6))");
    same_text(layout!((10, 3):(1, 10)).try_logical_product(ints!((1))), "((_10,_1),_3):((_1,_0),_10)");
    same_text(layout!((16, 2):(2, 1)).try_logical_product(layout!((2, (2, 3)):(6, (3, 1)))), "((_16,_2),(_2,(_2,_3))):((_2,_1),(_192,(_96,_32)))");
    same_text(layout!((2):(1)).try_logical_product(layout!((1, 10):(0, 1))), "((_2),(_1,_10)):((_1),(_0,_2))");
    same_text(layout!(7:1).try_logical_product(layout!((2, 9):(1, 2))), "(_7,(_2,_9)):(_1,(_7,_14))");
    same_text(layout!(((6, 3), (1, 2)):((24, 4), (1, 144))).try_logical_product(layout!((2, 8):(1, 2))), "(((_6,_3),(_1,_2)),(_2,(_2,_2,_2))):(((_24,_4),(_1,_144)),(_1,(_2,_12,_288)))");
    same_text(layout!(((4, 3), 4):((1, 4), 12)).try_logical_product(ints!((6, 3))), "(((_4,_3),_6),(_4,_3)):(((_1,_4),_12),(_12,_1))");
    same_text(layout!((5, 2, 2, 2):(8, 4, 1, 2)).try_logical_product(layout!((2, 12):(12, 1))), "((_5,_2,_2,_2),(_2,_12)):((_8,_4,_1,_2),(_480,_40))");
    same_text(layout!((4):(1)).try_logical_product((layout!((4, 2):(2, 1)),)), "((_4,(_4,_2))):((_1,(_8,_4)))");
    same_text(layout!((12, 2):(1, 12)).try_logical_product((layout!(4:1), layout!((1, 6):(0, 2)))), "((_12,_4),(_2,(_1,_6))):((_1,_12),(_12,(_0,_2)))");
    same_text(layout!((2, 5):(5, 1)).try_logical_product(ints!(4)), "((_2,_5),_4):((_5,_1),_10)");
}

#[test]
fn zipped_product() {
    same_value(layout!(((1, {4}), 2):(({0}, 1), {4})).try_zipped_product((layout!((5):(1)),)), "(((_1,4)),((_5),_2)):(((0,_1)),((4),4))");
    same_value(layout!(2:1).try_zipped_product(layout!(6:{2})), "(_2,_6):(_1,4)");
    same_value(layout!((2, 12, 2):(1, 6, 72)).try_zipped_product(ints!(({6}, {5}))), "((_2,_12),(6,(5,1),_2)):((_1,_6),(_2,(_1,_72),_72))");
    same_value(layout!(10:1).try_zipped_product(layout!(({2}, 4):(4, 1))), "(_10,(2,_4)):(_1,(_40,_10))");
    same_text(layout!(4:1).try_zipped_product(layout!(4:1)), "(_4,_4):(_1,_4)");
    same_text(layout!((12, 2):(2, 1)).try_zipped_product(ints!((2, 2))), "((_12,_2),(_2,_2)):((_2,_1),(_1,_2))");
    same_text(layout!(2:1).try_zipped_product(layout!((8, 2):(3, 0))), "(_2,(_8,_2)):(_1,(_6,_0))");
    same_text(layout!((8, 2):(1, 16)).try_zipped_product((layout!((1, 3):(1, 1)), layout!((2, 4):(0, 4)))), "((_8,_2),((_1,_3),(_2,_4))):((_1,_16),((_8,_8),(_0,_4)))");
    same_text(layout!((3, (16, 1)):(16, (1, 1))).try_zipped_product(layout!((4, 3):(12, 1))), "((_3,(_16,_1)),(_4,_3)):((_16,(_1,_1)),(_576,_48))");
    same_text(layout!((1, 3, 1):(1, 1, 1)).try_zipped_product((layout!(1:0), layout!((3, 2):(2, 1)), layout!(4:1))), "((_1,_3,_1),(_1,(_3,_2),_4)):((_1,_1,_1),(_0,(_6,_3),_1))");
    same_text(layout!((5, (1, 6)):(6, (6, 1))).try_zipped_product(layout!((5, 3):(1, 5))), "((_5,(_1,_6)),(_5,_3)):((_6,(_6,_1)),(_30,_150))");
    same_text(layout!((5, 3):(1, 5)).try_zipped_product(layout!(8:1)), "((_5,_3),_8):((_1,_5),_15)");
    same_text(layout!(10:1).try_zipped_product(layout!((1, 2):(0, 1))), "(_10,(_1,_2)):(_1,(_0,_10))");
}

#[test]
fn tiled_product() {
    same_value(layout!((3, {4}, 1, {2}):(8, 2, 2, 1)).try_tiled_product(ints!((1, 1, 5))), "((_3,4,_1),_1,_1,_5,2):((_8,_2,_2),_0,_0,_1,_1)");
    same_value(layout!({4}:1).try_tiled_product(layout!(((3), 1):((1), 1))), "(4,(_3),_1):(_1,(4),4)");
    same_value(layout!({10}:1).try_tiled_product(layout!((2, 4):(4, 1))), "(10,_2,_4):(_1,40,10)");
    same_text(layout!((12, 2):(1, 12)).try_tiled_product(ints!((2, 3))), "((_12,_2),_2,_3):((_1,_12),_12,_1)");
    same_text(layout!(((4, 10, 1), 1):((10, 1, 1), 0)).try_tiled_product(layout!((4, 2):(0, 4))), "(((_4,_10,_1),_1),_4,_2):(((_10,_1,_1),_0),_0,_160)");
    same_text(layout!((6, 2):(1, 6)).try_tiled_product(layout!((3, 2, 3):(2, 1, 6))), "((_6,_2),_3,_2,_3):((_1,_6),_24,_12,_72)");
    same_text(layout!((2, 6, 3):(18, 3, 1)).try_tiled_product(layout!((2, 6, 2):(18, 1, 7))), "((_2,_6,_3),_2,_6,_2):((_18,_3,_1),_648,_36,_252)");
    same_text(layout!((2, (4, 5)):(2, (4, 48))).try_tiled_product(ints!((4, 3))), "((_2,(_4,_5)),(_2,_2),_3):((_2,(_4,_48)),(_1,_4),_1)");
    same_text(layout!((1, 4, 8):(1, 32, 4)).try_tiled_product(layout!((4, 3):(1, 4))), "((_1,_4,_8),_4,_3):((_1,_32,_4),_1,_128)");
    same_text(layout!((3, 8):(1, 3)).try_tiled_product(ints!((1, 1))), "((_3,_8),_1,_1):((_1,_3),_0,_0)");
    same_text(layout!((16, 1):(1, 7)).try_tiled_product(layout!((5, 3):(1, 5))), "((_16,_1),_5,_3):((_1,_7),_16,_80)");
    same_text(layout!((16, 3):(3, 1)).try_tiled_product(ints!(2)), "((_16,_3),_2):((_3,_1),_48)");
    same_text(layout!((6, 4):(0, 0)).try_tiled_product(layout!(4:0)), "((_6,_4),_4):((_0,_0),_0)");
}

#[test]
fn flat_product() {
    same_value(layout!({4}:0).try_flat_product(layout!((({2}, {1}), 4):(({4}, 0), 1))), "(4,(2,1),_4):(_0,(4,_0),_1)");
    same_value(layout!({4}:1).try_flat_product(layout!(8:1)), "(4,_8):(_1,4)");
    same_value(layout!((1, {9}):(9, 1)).try_flat_product(ints!((5, 3))), "(_1,9,_5,_3):(_9,_1,_1,9)");
    same_value(layout!(((16), 2):((1), 0)).try_flat_product(layout!(({1}, {4}):(0, 1))), "((_16),_2,1,4):((_1),_0,_0,_16)");
    same_text(layout!((2, 3, 8):(8, 16, 1)).try_flat_product((layout!((8):(1)), layout!(2:1), layout!(1:1))), "(_2,_3,_8,(_8),_2,_1):(_8,_16,_1,(_1),_1,_0)");
    same_text(layout!((3, (4, 4)):(1, (12, 3))).try_flat_product(layout!((2, 9):(1, 2))), "(_3,(_4,_4),_2,_9):(_1,(_12,_3),_48,_96)");
    same_text(layout!((5, 2):(1, 5)).try_flat_product(layout!((2, 1):(1, 0))), "(_5,_2,_2,_1):(_1,_5,_10,_0)");
    same_text(layout!((2, 2, 9):(1, 18, 2)).try_flat_product(layout!((8, 3):(27, 3))), "(_2,_2,_9,_8,_3):(_1,_18,_2,_972,_108)");
    same_text(layout!((3, 2, 8):(16, 8, 1)).try_flat_product(layout!((2, 4):(4, 1))), "(_3,_2,_8,_2,_4):(_16,_8,_1,_192,_48)");
    same_text(layout!((4, (2, 5)):(1, (4, 8))).try_flat_product(ints!((3, 4))), "(_4,(_2,_5),_3,_4):(_1,(_4,_8),_4,_1)");
    same_text(layout!(2:1).try_flat_product(layout!(6:1)), "(_2,_6):(_1,_2)");
    same_text(layout!((8, 6):(6, 1)).try_flat_product(layout!((3, 3):(3, 1))), "(_8,_6,_3,_3):(_6,_1,_144,_48)");
    same_text(layout!((4, 2, 4, 1):(1, 20, 4, 4)).try_flat_product(layout!((8, 1):(2, 0))), "(_4,_2,_4,_1,_8,_1):(_1,_20,_4,_4,_80,_0)");
}

#[test]
fn blocked_product() {
    same_value(layout!(({3}, 3):(3, 1)).try_blocked_product(layout!((3, 2):(1, 3))), "((3,_3),(_3,_2)):((_3,9),(_1,27))");
    same_value(layout!(({5}, {3}):(3, 1)).try_blocked_product(layout!(({5}, {4}):(32, 2))), "((5,(1,5)),(3,(1,4))):((_3,(96,480)),(_1,(6,30)))");
    same_value(layout!((3, {4}):(1, 3)).try_blocked_product(layout!(1:0)), "((_3,_1),(4,_1)):((_1,_0),(_3,_0))");
    same_value(layout!((2, {7}):(1, 2)).try_blocked_product(layout!((8, 3):(1, 11))), "((_2,_8),(7,_3)):((_1,14),(_2,154))");
    same_text(layout!((2, 2):(2, 1)).try_blocked_product(layout!(2:1)), "((_2,_2),(_2,_1)):((_2,_4),(_1,_0))");
    same_text(layout!(3:1).try_blocked_product(layout!(6:1)), "((_3,_6)):((_1,_3))");
    same_text(layout!((3, 2):(2, 1)).try_blocked_product(layout!((8, 3):(1, 12))), "((_3,_8),(_2,_3)):((_2,_6),(_1,_72))");
    same_text(layout!((6, (3)):(1, (6))).try_blocked_product(layout!((2, 10):(20, 2))), "((_6,_2),((_3),_10)):((_1,_360),((_6),_36))");
    same_text(layout!((4, 2):(2, 1)).try_blocked_product(layout!((4, 4):(8, 2))), "((_4,_4),(_2,_4)):((_2,_64),(_1,_16))");
    same_text(layout!(2:1).try_blocked_product(layout!((4):(1))), "((_2,(_4))):((_1,(_2)))");
    same_text(layout!((10, 1, 3):(1, 7, 10)).try_blocked_product(layout!((2, 6):(1, 6))), "((_10,_2),(_1,_6),(_3,_1)):((_1,_30),(_7,_180),(_10,_0))");
    same_text(layout!((3, 8):(1, 3)).try_blocked_product(layout!((3, 8):(1, 3))), "((_3,_3),(_8,_8)):((_1,_24),(_3,_72))");
    same_text(layout!(6:0).try_blocked_product(layout!((3, 4, 2):(1, 3, 12))), "((_6,_3),(_1,_4),(_1,_2)):((_0,_1),(_0,_3),(_0,_12))");
}

#[test]
fn raked_product() {
    same_value(layout!((2, 1, 3):(1, 0, 2)).try_raked_product(layout!((3, 3):(1, {3}))), "((_3,_2),(_3,_1),(_1,_3)):((_6,_1),(18,_0),(_0,_2))");
    same_value(layout!(({2}, 2):(1, 2)).try_raked_product(layout!(4:1)), "(((1,4),2),(_1,_2)):(((2,4),_1),(_0,_2))");
    same_value(layout!(({1}, {6}):(6, 1)).try_raked_product(layout!(((12), {2}):((1), 0))), "((((1,12)),1),(2,6)):((((6,6)),_6),(_0,_1))");
    same_value(layout!((2, {2}):(1, 5)).try_raked_product(layout!((2, 6):(1, 2))), "((_2,_2),(_6,2)):((_2,_1),(10,_5))");
    same_text(layout!((4, 7):(1, 4)).try_raked_product(layout!((10):(2))), "((_10,_4),(_1,_7)):((_56,_1),(_0,_4))");
    same_text(layout!((1, 3):(0, 1)).try_raked_product(layout!((7, 1):(1, 1))), "((_7,_1),(_1,_3)):((_3,_0),(_3,_1))");
    same_text(layout!((2, 3):(0, 2)).try_raked_product(layout!((12, 2):(2, 1))), "((_12,_2),(_2,_3)):((_6,_0),(_1,_2))");
    same_text(layout!((2, 2, 5):(2, 1, 4)).try_raked_product(layout!(16:1)), "((_16,_2),(_1,_2),(_1,_5)):((_20,_2),(_0,_1),(_0,_4))");
    same_text(layout!(((4), 3):((1), 4)).try_raked_product(layout!((2, 3):(1, 4))), "((_2,(_4)),(_3,_3)):((_12,(_1)),(_48,_4))");
    same_text(layout!((2, (2, 8)):(2, (1, 4))).try_raked_product(layout!((2, (4, 2)):(8, (2, 1)))), "((_2,_2),((_4,_2),(_2,_8))):((_256,_2),((_64,_32),(_1,_4)))");
    same_text(layout!((9, (2, 1), 2):(4, (1, 4), 2)).try_raked_product(layout!(8:1)), "((_8,_9),(_1,(_2,_1)),(_1,_2)):((_36,_4),(_0,(_1,_4)),(_0,_2))");
    same_text(layout!((4, (2, 3, 1)):(1, (12, 4, 0))).try_raked_product(layout!((5, 2):(3, 15))), "((_5,_4),(_2,(_2,_3,_1))):((_72,_1),(_360,(_12,_4,_0)))");
    same_text(layout!((3, (1, 1)):(1, (3, 3))).try_raked_product(layout!((2, 8):(8, 1))), "((_2,_3),(_8,(_1,_1))):((_24,_1),(_3,(_3,_3)))");
}

#[test]
fn right_inverse() {
    same_value(layout!(((3, {12}, {7}, {1}, {2})):((1, 126, 3, {21}, 63))).try_right_inverse(), "(_3,7):(_1,36)");
    same_value(layout!((8, 2, {2}, 3):(1, -8, 16, 32)).try_right_inverse(), "_8:_1");
    same_text(layout!(((2, 9), 4):((72, 1), 9)).try_right_inverse(), "_36:_2");
    same_text(layout!((2, 1, 8):(1, 2, 2)).try_right_inverse(), "_16:_1");
    same_text(layout!((6, 3):(3, 1)).try_right_inverse(), "(_3,_6):(_6,_1)");
    same_text(layout!((1, 6):(1, 1)).try_right_inverse(), "_6:_1");
    same_text(layout!(((3), 4, 5, 2):((4), 1, 12, 60)).try_right_inverse(), "(_4,_3,_10):(_3,_1,_12)");
    same_text(layout!(((9, 2), (2, 2)):((2, 18), (1, 36))).try_right_inverse(), "(_2,_18,_2):(_18,_1,_36)");
    same_text(layout!((3, 3, 4):(1, 3, 9)).try_right_inverse(), "_36:_1");
    same_text(layout!((4, 9, 2, 2):(1, 4, 39, 82)).try_right_inverse(), "_36:_1");
    same_text(layout!(4:1).try_right_inverse(), "_4:_1");
    same_text(layout!(7:1).try_right_inverse(), "_7:_1");
    same_text(layout!((6, (3, 1)):(3, (1, 3))).try_right_inverse(), "(_3,_6):(_6,_1)");
}

#[test]
fn left_inverse() {
    same_value(layout!((3, {4}, {12}):(384, 24, 1)).try_left_inverse(), "(_24,_16,_3):(12,_3,_1)");
    same_value(layout!(({2}, 2):(1, 6)).try_left_inverse(), "(_6,_2):(_1,2)");
    same_value(layout!(({9}, {3}):(0, 1)).try_left_inverse(), "3:9");
    same_text(layout!((16, (5, 6)):(1, (16, 320))).try_left_inverse(), "(_320,_6):(_1,_80)");
    same_text(layout!((6, 2):(2, 1)).try_left_inverse(), "(_2,_6):(_6,_1)");
    same_text(layout!((7, (7, 9)):(63, (9, 1))).try_left_inverse(), "(_9,_7,_7):(_49,_7,_1)");
    same_text(layout!(((3, 3, 8), 4):((1, 6, 18), 144)).try_left_inverse(), "(_6,_96):(_1,_3)");
    same_text(layout!((6, 3):(3, 18)).try_left_inverse(), "(_3,_18):(_0,_1)");
    same_text(layout!((12, 16):(0, 0)).try_left_inverse(), "_192:_0");
    same_text(layout!((6, 8):(8, 1)).try_left_inverse(), "(_8,_6):(_6,_1)");
    same_text(layout!(8:2).try_left_inverse(), "(_2,_8):(_0,_1)");
    same_text(layout!((2, 3):(3, 24)).try_left_inverse(), "(_3,_8,_3):(_0,_1,_2)");
    same_text(layout!((6, 4, 4, 4):(64, 16, 4, 1)).try_left_inverse(), "(_4,_4,_4,_6):(_96,_24,_6,_1)");
}

#[test]
fn size() {
    same_value(Ok(layout!(({6}, 8, 4):(1, 6, -48)).size()), "192");
    same_value(Ok(layout!(((1, 1), 2):((-1, {-7}), 1)).size()), "_2");
    same_value(Ok(layout!(({8}, {4}, (2, {9})):(72, 18, (9, 1))).size()), "576");
    same_value(Ok(layout!((7, 8):(1, 7)).size()), "_56");
    same_value(Ok(layout!(8:1).size()), "_8");
    same_value(Ok(layout!((10, (8, 6)):(8, (1, 80))).size()), "_480");
    same_value(Ok(layout!((2, 2, 2):(8, 2, 1)).size()), "_8");
    same_value(Ok(layout!((2, 4, 2):(12, 3, 24)).size()), "_16");
    same_value(Ok(layout!((8, 2, 4):(1, 8, 16)).size()), "_64");
    same_value(Ok(layout!((3, (8, 2)):(96, (6, 3))).size()), "_48");
    same_value(Ok(layout!((2, (3, 2)):(72, (12, 2))).size()), "_12");
    same_value(Ok(layout!((12, 4, 7):(20, 4, 13)).size()), "_336");
}

#[test]
fn cosize() {
    same_value(Ok(layout!((({3}), 2, 5):(({-1}), 3, -6)).cosize()), "30");
    same_value(Ok(layout!(({4}, {2}):(2, 8)).cosize()), "15");
    same_value(Ok(layout!((6, {3}):(6, 1)).cosize()), "33");
    same_value(Ok(layout!((12, 2, 2):(3, 72, 36)).cosize()), "_142");
    same_value(Ok(layout!(4:1).cosize()), "_4");
    same_value(Ok(layout!(8:1).cosize()), "_8");
    same_value(Ok(layout!((8, 2, 6, 6):(144, 2, 12, 1152)).cosize()), "_6831");
    same_value(Ok(layout!((5, (2, 3)):(1, (5, 10))).cosize()), "_30");
    same_value(Ok(layout!((2, (3)):(3, (1))).cosize()), "_6");
    same_value(Ok(layout!((12, 4, 3):(4, 1, 48)).cosize()), "_144");
    same_value(Ok(layout!((4, 2, 3, (6)):(36, 0, 12, (1))).cosize()), "_138");
    same_value(Ok(layout!((2, 6, 3):(6, 12, 1)).cosize()), "_69");
    same_value(Ok(layout!((3, 1, ((2, 5), 4)):(40, 0, ((-20, 4), 1))).cosize()), "_120");
    same_value(Ok(layout!((2, 4):(2, 4)).cosize()), "_15");
}

#[test]
fn crd2idx() {
    same_value(layout!((({4}, 3), 4):((192, 4), 24)).try_offset(ints!(21)), "224");
    same_value(layout!((4, 10):(10, {1})).try_offset(ints!(({2}, {1}))), "21");
    same_value(layout!(({4}, ({8}, {5})):(40, (5, 1))).try_offset(ints!(({3}, 36))), "144");
    same_value(layout!((4, 4):(8, 1)).try_offset(ints!(({2}, {1}))), "17");
    same_value(layout!((2, 6):(6, 1)).try_offset(ints!(({0}, 5))), "5");
    same_value(layout!((4, 6):(1, 0)).try_offset(ints!(({2}, {1}))), "2");
    same_value(layout!((3, 6):(10, 23)).try_offset(ints!((2, 0))), "_20");
    same_value(layout!(((2), (6)):((1), (2))).try_offset(ints!((({1}), 5))), "11");
    same_value(layout!((3, 3):(0, 2)).try_offset(ints!({5})), "2");
    same_value(layout!((16, 4):(8, 1)).try_offset(ints!(29)), "_105");
    same_value(layout!((4, 2, 12):(0, 1, 8)).try_offset(ints!(({1}, {0}, {1}))), "8");
    same_value(layout!((10, 12):(1, 12)).try_offset(ints!(({7}, {7}))), "91");
    same_value(layout!((3, ((2, 4, 2), 2), 2):(64, ((32, 192, 4), 768), 8)).try_offset(ints!(({1}, (({0}, {0}, {0}), 0), 1))), "72");
}

#[test]
fn idx2crd() {
    same_value(Ok(DynTuple::from(col_major(ints!((3, {16}))).coordinate(13))), "(1,4)");
    same_value(Ok(DynTuple::from(col_major(ints!((8, {12}))).coordinate(63))), "(7,7)");
    same_value(Ok(DynTuple::from(col_major(ints!(({2}, {4}))).coordinate(5))), "(1,2)");
    same_value(Ok(DynTuple::from(col_major(ints!(6)).coordinate(3))), "_3");
    same_value(Ok(DynTuple::from((col_major(ints!(16)).coordinate(12), col_major(ints!(8)).coordinate(1), col_major(ints!(1)).coordinate(0), ))), "(_12,1,0)");
    same_value(Ok(DynTuple::from(col_major(ints!((2, 4))).coordinate(3))), "(_1,_1)");
    same_value(Ok(DynTuple::from((col_major(ints!(1)).coordinate(0), col_major(ints!(2)).coordinate(0), ))), "(0,_0)");
    same_value(Ok(DynTuple::from(col_major(ints!(((6, 12), 5))).coordinate(6))), "((_0,_1),_0)");
    same_value(Ok(DynTuple::from((col_major(ints!(2)).coordinate(1), col_major(ints!(1)).coordinate(0), col_major(ints!(4)).coordinate(1), col_major(ints!(4)).coordinate(3), ))), "(1,0,_1,_3)");
    same_value(Ok(DynTuple::from(col_major(ints!((3, 2, (6, 6)))).coordinate(84))), "(0,0,(2,2))");
    same_value(Ok(DynTuple::from(col_major(ints!((3, 3))).coordinate(7))), "(1,2)");
    same_value(Ok(DynTuple::from(col_major(ints!((8, 6))).coordinate(47))), "(_7,_5)");
    same_value(Ok(DynTuple::from(col_major(ints!(((({2}, {2}, {2}), {3}), ({2}, {2})))).coordinate(38))), "(((0,1,1),1),(1,0))");
}

#[test]
fn slice() {
    same_value(layout!((3, 1):(0, {0})).try_fix(ints!((.., ..))).map(moved), "0 + (_3,_1):(_0,0)");
    same_value(layout!((1, 2, 10, 2, 1, {5}):(1, {41}, 4, 84, 0, 168)).try_fix(ints!(({0}, .., {7}, .., .., ..))).map(moved), "28 + (_2,_2,_1,5):(41,_84,_0,_168)");
    same_value(layout!(({3}, 2, ({2}, 2), {6}):(1, 3, (6, 12), 24)).try_fix(ints!((.., .., {3}, {0}))).map(moved), "18 + (3,_2):(_1,_3)");
    same_value(layout!((({2}, {2}, {2}), ({6}, {3}, {2})):(({144}, {72}, {36}), ({6}, {2}, {1}))).try_fix(ints!(((.., .., {1}), (.., {1}, ..)))).map(moved), "38 + (2,2,6,2):(144,72,6,1)");
    same_value(layout!(((1, 8), 8):((1, 8), 1)).try_fix(ints!((.., {3}))).map(moved), "3 + ((_1,_8)):((_1,_8))");
    same_value(layout!((5, 4, 1, (5, 3, 2)):(36, 2700, 21600, (540, 2, 18))).try_fix(ints!((.., .., 0, (.., {0}, ..)))).map(moved), "0 + (_5,_4,_5,_2):(_36,_2700,_540,_18)");
    same_value(layout!((4, 5, 2, 3):(17, 2, 4, 4)).try_fix(ints!(({1}, {1}, 1, ..))).map(moved), "23 + (_3):(_4)");
    same_value(layout!(((3, 3), 7, (1, 2)):((42, 0), 6, (2, 0))).try_fix(ints!(({0}, {4}, (.., ..)))).map(moved), "24 + (_1,_2):(_2,_0)");
    same_value(layout!(((6, 4), (3), 3):((26, 1), (158), 8)).try_fix(ints!(((.., ..), {1}, {1}))).map(moved), "166 + (_6,_4):(_26,_1)");
    same_value(layout!((((2, 2), (3, 8)), 6, 1):(((1296, 216), (72, 3)), 20736, 0)).try_fix(ints!((.., {3}, ..))).map(moved), "62208 + (((_2,_2),(_3,_8)),_1):(((_1296,_216),(_72,_3)),_0)");
    same_value(layout!((4, (3, 3)):(0, (4, -12))).try_fix(ints!((.., (.., {0})))).map(moved), "0 + (_4,_3):(_0,_4)");
    same_value(layout!((3, 3, 2, 4, 2):(576, 24, 288, 6, 0)).try_fix(ints!((2, .., {1}, 2, {0}))).map(moved), "1452 + (_3):(_24)");
    same_text(layout!((((6, 2), 2), (2, (2, 4))):(((11, 13), 14), (34, (21, 31)))).try_fix(ints!(((.., ..), ..))).map(moved), "0 + ((_6,_2),_2,(_2,(_2,_4))):((_11,_13),_14,(_34,(_21,_31)))");
}

#[test]
fn tile_to_shape() {
    same_value(layout!((2, 12):(0, 1)).try_tile_to_shape(ints!(({8}, {36}, {2}))), "((_2,4),(_12,3),(_1,2)):((_0,_12),(_1,48),(_0,144))");
    same_value(layout!((1, (2, 10)):(1, (1, 2))).try_tile_to_shape(ints!(({2}, {60}, 1))), "((_1,2),((_2,_10),3),(_1,_1)):((_1,_20),((_1,_2),40),(_0,_0))");
    same_value(layout!((3, 7):(0, 0)).try_tile_to_shape(ints!(({6}, {7}, {2}))), "((_3,2),(_7,1),(_1,2)):((_0,_1),(_0,2),(_0,2))");
    same_value(layout!({8}:{1}).try_tile_to_shape_ordered(ints!(({24})), ints!((0))), "((8,((1,3)))):((1,((_1,8))))");
    same_text(layout!((2, 3):(3, 1)).try_tile_to_shape(ints!((8, 3, 2))), "((_2,_4),(_3,_1),(_1,_2)):((_3,_6),(_1,_0),(_0,_24))");
    same_text(layout!((10, 3):(3, 1)).try_tile_to_shape(ints!((10, 9))), "((_10,_1),(_3,_3)):((_3,_0),(_1,_30))");
    same_text(layout!((1, 4, 7):(1, 1, 0)).try_tile_to_shape(ints!((2, 8, 14))), "((_1,_2),(_4,_2),(_7,_2)):((_1,_4),(_1,_8),(_0,_16))");
    same_text(layout!((6, 4):(1, 6)).try_tile_to_shape(ints!((24, 8))), "((_6,_4),(_4,_2)):((_1,_24),(_6,_96))");
    same_text(layout!(((3), 9):((0), 1)).try_tile_to_shape(ints!((9, 18))), "(((_3),_3),(_9,_2)):(((_0),_9),(_1,_27))");
    same_text(layout!((2, 3):(0, 2)).try_tile_to_shape_ordered(ints!((8, 12, 4)), ints!((2, 0, 1))), "((_2,_4),(_3,(_2,_2)),(_1,_4)):((_0,_48),(_2,(_1,_6)),(_0,_12))");
    same_text(layout!((3, 6):(6, 1)).try_tile_to_shape(ints!((9, 24))), "((_3,_3),(_6,_4)):((_6,_18),(_1,_54))");
    same_text(layout!((5, 3):(48, 4)).try_tile_to_shape(ints!((10, 12))), "((_5,_2),(_3,(_2,_2))):((_48,_1),(_4,(_2,_12)))");
    same_text(layout!((2, 7):(7, 1)).try_tile_to_shape(ints!((6, 28, 4))), "((_2,_3),(_7,_4),(_1,_4)):((_7,_14),(_1,_42),(_0,_168))");
}

#[test]
fn make_ordered_layout() {
    same_value(try_ordered(ints!(((7, 3), (2, {8}))), ints!((0, (2, 1)))), "((_7,_3),(_2,8)):((_1,_7),(168,_21))");
    same_value(try_ordered(ints!((({12}), {2}, {3})), ints!((2, 1, 0))), "((12),2,3):((6),3,_1)");
    same_value(try_ordered(ints!(({3}, {4}, {4}, {8})), ints!((2, 1, 3, 0))), "(3,4,4,8):(32,8,96,_1)");
    same_value(try_ordered(ints!((({9}, 1), 8)), ints!(((1, 6), 3))), "((9,_1),_8):((_1,_0),9)");
    same_text(try_ordered(ints!((4, 4, 16)), ints!((0, 1, 2))), "(_4,_4,_16):(_1,_4,_16)");
    same_text(try_ordered(ints!((9, 4)), ints!((0, 1))), "(_9,_4):(_1,_9)");
    same_text(try_ordered(ints!(((4, 2), 5, 5)), ints!(((1, 0), 3, 2))), "((_4,_2),_5,_5):((_2,_1),_40,_8)");
    same_text(try_ordered(ints!((6, 2)), ints!((5, 4))), "(_6,_2):(_2,_1)");
    same_text(try_ordered(ints!((8, 9, 8)), ints!((1, 5, 3))), "(_8,_9,_8):(_1,_64,_8)");
    same_text(try_ordered(ints!((6, 12)), ints!((8, 2))), "(_6,_12):(_12,_1)");
    same_text(try_ordered(ints!(((2), 8, 3, 2)), ints!(((6), 3, 1, 5))), "((_2),_8,_3,_2):((_48),_3,_1,_24)");
    same_text(try_ordered(ints!((2, 4, 2, 2)), ints!((1, 2, 3, 0))), "(_2,_4,_2,_2):(_2,_4,_16,_1)");
    same_text(try_ordered(ints!(((6, 3), (2, 3, 4))), ints!(((2, 0), 1))), "((_6,_3),(_2,_3,_4)):((_72,_1),(_3,_6,_18))");
}

#[test]
fn upcast() {
    same_value(layout!((2, (3, 1), 8):(24, (8, {8}), 1)).try_upcast(ints!(4)), "(_2,(_3,_1),_2):(_6,(_2,2),_1)");
    same_value(layout!(({6}, {3}, {4}):(4, 24, 1)).try_upcast(ints!(8)), "(3,3,1):(_1,_3,_1)");
    same_value(layout!((4, ({2}, 3), {6}):(36, (18, 6), 1)).try_upcast(ints!(3)), "(_4,(2,_3),2):(_12,(_6,_2),_1)");
    same_text(layout!((8, 2):(1, 8)).try_upcast(ints!(4)), "(_2,_2):(_1,_2)");
    same_text(layout!((1, 4, 8):(0, 64, 1)).try_upcast(ints!(4)), "(_1,_4,_2):(_0,_16,_1)");
    same_text(layout!((72, 8):(1, 72)).try_upcast(ints!(8)), "(_9,_8):(_1,_9)");
    same_text(layout!((8, 1, 12):(12, 12, 1)).try_upcast(ints!(3)), "(_8,_1,_4):(_4,_4,_1)");
    same_text(layout!((4):(4)).try_upcast(ints!(4)), "(_4):(_1)");
    same_text(layout!((4, 8, 4):(4, 16, 1)).try_upcast(ints!(8)), "(_2,_8,_1):(_1,_2,_1)");
    same_text(layout!((2, 10, 20):(-200, -20, 1)).try_upcast(ints!(4)), "(_2,_10,_5):(_-50,_-5,_1)");
    same_text(layout!((12, 12, 3):(1, 36, 12)).try_upcast(ints!(3)), "(_4,_12,_3):(_1,_12,_4)");
    same_text(layout!((9, (3), 8):(24, (8), 1)).try_upcast(ints!(2)), "(_9,(_3),_4):(_12,(_4),_1)");
    same_text(layout!((16, 2, 2):(1, 16, 32)).try_upcast(ints!(4)), "(_4,_2,_2):(_1,_4,_8)");
}

#[test]
fn downcast() {
    same_value(layout!((2, 5):({5}, 1)).try_downcast(ints!(4)), "(_2,_20):(20,_1)");
    same_value(layout!((2, {3}, {8}):(24, 8, 1)).try_downcast(ints!(2)), "(_2,3,16):(_48,_16,_1)");
    same_value(layout!(((3, 4), 1, 3, {2}):((2, 6), 6, 24, 1)).try_downcast(ints!(3)), "((_3,_4),_1,_3,6):((_6,_18),_18,_72,_1)");
    same_value(layout!({6}:1).try_downcast(ints!(2)), "12:_1");
    same_text(layout!(2:1).try_downcast(ints!(2)), "_4:_1");
    same_text(layout!((6, 4):(4, 1)).try_downcast(ints!(4)), "(_6,_16):(_16,_1)");
    same_text(layout!((3, 2):(2, 1)).try_downcast(ints!(2)), "(_3,_4):(_4,_1)");
    same_text(layout!((3, 1, 3):(1, 3, 3)).try_downcast(ints!(2)), "(_6,_1,_3):(_1,_6,_6)");
    same_text(layout!((2, 2, 6, 4, 1):(1, 2, 4, 0, 0)).try_downcast(ints!(3)), "(_6,_2,_6,_4,_1):(_1,_6,_12,_0,_0)");
    same_text(layout!((2, 5, 16):(80, 16, 1)).try_downcast(ints!(2)), "(_2,_5,_32):(_160,_32,_1)");
    same_text(layout!(((2), 6, 4, 3):((1), 2, 12, 48)).try_downcast(ints!(3)), "((_6),_6,_4,_3):((_1),_6,_36,_144)");
    same_text(layout!((5, 3):(3, 1)).try_downcast(ints!(4)), "(_5,_12):(_12,_1)");
    same_text(layout!(((8), (3, 7)):((1), (8, 24))).try_downcast(ints!(4)), "((_32),(_3,_7)):((_1),(_32,_96))");
}

#[test]
fn max_common_vector() {
    at_least(layout!(({8}, {3}, {3}):({1}, {8}, {24})).try_max_common_vector(layout!(72:1)).map(DynTuple::from), "_1");
    same_value(layout!((9, 3, 2, (2)):(1, 9, 27, (-54))).try_max_common_vector(layout!(({9}, 3, 2, ({2})):(0, 11, 33, (0)))).map(DynTuple::from), "_1");
    same_value(layout!(((3, 2), 6, 4):((1, 6), {0}, 72)).try_max_common_vector(layout!(((3, 2), 6, 4):((1, 3), 0, 36))).map(DynTuple::from), "_3");
    same_value(layout!((3, 3, 12):(156, 1, 4)).try_max_common_vector(layout!((3, 3, 12):(52, 1, {4}))).map(DynTuple::from), "_3");
    same_value(layout!(((3, 2, 8), 4):((1, 3, 0), -48)).try_max_common_vector(layout!(((3, 2, 8), 4):((48, 2, 432), 4))).map(DynTuple::from), "_1");
    same_value(layout!((4, 1):(1, 12)).try_max_common_vector(layout!((4, 1):(1, 4))).map(DynTuple::from), "_4");
    same_value(layout!((4, 16, 3):(19, 1, 78)).try_max_common_vector(layout!((4, 16, 3):(12, 48, 2))).map(DynTuple::from), "_1");
    same_value(layout!(((3, 3), 1):((1, 3), 9)).try_max_common_vector(layout!(9:1)).map(DynTuple::from), "_9");
    same_value(layout!((3, 3, 3):(12, 4, 36)).try_max_common_vector(layout!(27:1)).map(DynTuple::from), "_1");
    same_value(layout!(((2, 12, 4), 2):((1, 6, -24), 288)).try_max_common_vector(layout!(((2, 12, 4), 2):((1, 2, -24), 96))).map(DynTuple::from), "_2");
    same_value(layout!((2, 16):(16, 1)).try_max_common_vector(layout!((2, 16):(16, 1))).map(DynTuple::from), "_32");
    same_value(layout!((7, 8, 2):(16, 2, 1)).try_max_common_vector(layout!((7, 8, 2):(32, 2, 1))).map(DynTuple::from), "_16");
    same_value(layout!((9, 8, 8):(1, 18, 144)).try_max_common_vector(layout!((9, 8, 8):(1, 9, 72))).map(DynTuple::from), "_9");
}

#[test]
fn local_tile() {
    same_value(layout!(({12}, (4, {2}), 12):(1, ({12}, 48), 96)).try_local_tile(ints!((12, 4, 3)), ints!((0, {0}, {3}))).map(moved), "864 + (_12,_4,_3):(_1,12,_96)");
    same_value(layout!((16, {4}, 2):(1, 0, 16)).try_local_tile((ints!(2), layout!(2:1), ints!(2)), ints!({15})).map(moved), "14 + (_2,_2,_2):(_1,_0,_16)");
    same_value(layout!(({12}):(1)).try_local_tile(ints!((9)), ints!(({0}))).map(moved), "0 + ((_9)):((_1))");
    same_value(layout!((9, 6):(-6, 1)).try_local_tile(ints!((3, 6)), ints!(({1}, ..))).map(moved), "-18 + (_3,_6,_1):(_-6,_1,_0)");
    same_value(layout!((9, 9):(9, 1)).try_local_tile(ints!((5, 3)), ints!(({1}, {0}))).map(moved), "45 + (_5,_3):(_9,_1)");
    same_value(layout!((12, 16, 18):(16, 1, 192)).try_local_tile(ints!((5, 6, 6)), ints!(({1}, {0}, ..))).map(moved), "80 + (_5,_6,_6,_3):(_16,_1,_192,_1152)");
    same_value(layout!((12, 5):(5, 1)).try_local_tile((layout!((1, 2):(2, 2)), layout!((2, 3):(1, 2))), ints!(({0}, ..))).map(moved), "0 + ((_1,_2),(_2,_3),_1):((_10,_10),(_1,_2),_0)");
    same_value(layout!((9, 20):(0, 9)).try_local_tile(ints!((7, 10)), ints!(({1}, {1}))).map(moved), "90 + (_7,_10):(_0,_9)");
    same_value(layout!((2, 24):(1, 2)).try_local_tile(ints!((2, 24)), ints!({0})).map(moved), "0 + (_2,_24):(_1,_2)");
    same_value(layout!((12, 4):(4, 1)).try_local_tile(ints!((6, 2)), ints!((.., {0}))).map(moved), "0 + (_6,_2,_2):(_4,_1,_24)");
    same_value(layout!((24, 12):(12, 1)).try_local_tile((layout!((4):(2)), layout!(16:0)), ints!({62})).map(moved), "106 + ((_4),_16):((_24),_0)");
    same_value(layout!((8, 18):(18, 1)).try_local_tile(ints!((8, 18)), ints!(({0}, 0))).map(moved), "0 + (_8,_18):(_18,_1)");
    same_text(layout!((6, 4):(4, 1)).try_local_tile(ints!((3)), ints!((..))).map(moved), "0 + ((_3),_2,_4):((_4),_12,_1)");
}

#[test]
fn local_partition() {
    same_value(layout!(({8}, {12}):({12}, {1})).try_local_partition(layout!(((2, 2, 2), 3):((1, 2, 12), 4)), ints!({7})).map(moved), "37 + (1,4):(96,3)");
    same_value(layout!((3, {2}):(1, 3)).try_local_partition(layout!((3, 2):(2, 1)), ints!({3})).map(moved), "4 + (_1,1):(_0,_6)");
    same_value(layout!((12, (4, {2})):(8, (2, 96))).try_local_partition(layout!((4, 8):(1, 4)), ints!({25})).map(moved), "108 + (_3,1):(_32,_192)");
    same_value(layout!((({4}, 3), {8}):(({24}, 8), {1})).try_local_partition(layout!((2, 8):(1, 2)), ints!({4})).map(moved), "2 + ((2,3),1):((48,8),8)");
    same_value(layout!((2, 4, 18):(2, 288, 4)).try_local_partition(layout!((1, 4, 3):(0, 1, 4)), ints!({1})).map(moved), "288 + (_2,_1,_6):(_2,_0,_12)");
    same_value(layout!(((3, 4), 12):((96, -2), 8)).try_local_partition(layout!((12, (6)):(1, (12))), ints!({1})).map(moved), "96 + (_1,_2):(_0,_48)");
    same_value(layout!((6, 12):(12, 1)).try_local_partition(layout!((2):(1)), ints!({0})).map(moved), "0 + (_3,_12):(_24,_1)");
    same_value(layout!((3):(1)).try_local_partition(layout!((3):(1)), ints!({0})).map(moved), "0 + ((_1)):((_0))");
    same_value(layout!((9, 8):(-8, -1)).try_local_partition(layout!((5):(1)), ints!({1})).map(moved), "-8 + (_2,_8):(_-40,_-1)");
    same_value(layout!((8, 8):(8, 1)).try_local_partition(layout!((8, 2):(1, 8)), ints!({13})).map(moved), "41 + (_1,_4):(_0,_2)");
    same_value(layout!((9, 8):(8, 1)).try_local_partition(layout!((9, 8):(1, 9)), ints!({24})).map(moved), "50 + (_1,_1):(_0,_0)");
    same_value(layout!((20, 16):(16, 1)).try_local_partition(layout!((20, (8)):(1, (20))), ints!({0})).map(moved), "0 + (_1,_2):(_0,_8)");
    same_value(layout!((10, (4, 6)):(1, (10, 40))).try_local_partition(layout!((1, 11):(7, 1)), ints!({1})).map(moved), "10 + (_10,_3):(_1,_110)");
}

#[test]
fn swizzle() {
    same_value(Ok(Swizzle::<2,4,2>.apply(220)), "236");
    same_value(Ok(Swizzle::<3,4,5>.apply(2866)), "2914");
    same_value(Ok(Swizzle::<2,3,3>.apply(231)), "255");
    same_value(Swizzle::<3,2,3>.over(layout!((16, 16):(1, 16))).try_offset(ints!(({6}, {13}))), "206");
    same_value(Swizzle::<2,2,3>.over(layout!((8, 8):(8, 1))).try_offset(ints!(({2}, {7}))), "23");
    same_value(Ok(Swizzle::<1,2,-2>.apply(44)), "60");
    same_value(Ok(Swizzle::<1,4,1>.apply(21)), "21");
    same_value(Ok(Swizzle::<0,3,1>.apply(27)), "27");
    same_value(Swizzle::<3,3,3>.over(layout!((8, 64):(64, 1))).try_offset(ints!(({1}, {20}))), "92");
    same_value(Swizzle::<2,0,-2>.over(layout!((16, 32):(1, 16))).try_offset(ints!(({12}, {24}))), "396");
    same_value(Ok(Swizzle::<2,1,4>.apply(20)), "20");
    same_value(Ok(Swizzle::<0,2,1>.apply(12)), "12");
    same_value(Swizzle::<3,3,4>.over(layout!((8, 64):(1, 8))).try_offset(ints!(({1}, {53}))), "433");
}
