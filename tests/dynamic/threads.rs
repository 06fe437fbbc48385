//! Tiled copies, atoms and tiled MMAs, against their definitions.

use std::collections::BTreeSet;

use proptest::sample::select;
use tile_algebra::dynamic::{
    DynCopyAtom, DynLayout, DynMmaAtom, DynTiledCopy, DynTiledMma, Value, atoms, evaluate,
};

use crate::random::{bijections, check, flat_layouts};
use crate::reference::{image, layout, moved_values, position};

/// The offset of a row and a column of a flat layout, past its edges too.
fn at(matrix: &DynLayout, [row, column]: [usize; 2]) -> isize {
    row as isize * matrix.leaves()[0].1 + column as isize * matrix.leaves()[1].1
}

/// The offsets of `(value, i, j)`, for as many tiles as cover `matrix`.
fn expected(
    matrix: &DynLayout,
    tile: [usize; 2],
    places: impl Iterator<Item = [usize; 2]> + Clone,
) -> Vec<isize> {
    let [down, across] = [0, 1].map(|mode| matrix.mode_sizes_vec()[mode].div_ceil(tile[mode]));
    let tiles = (0..across).flat_map(|j| (0..down).map(move |i| [i * tile[0], j * tile[1]]));
    tiles.flat_map(|[i, j]| places.clone().map(move |[r, c]| at(matrix, [i + r, j + c]))).collect()
}

#[test]
fn a_tiled_copy_gives_each_thread_its_block_of_every_tile() {
    let inputs = (flat_layouts(2), bijections(1..=2), bijections(2..=2), 0..4_usize, 1..=2_usize);
    check(inputs, |(matrix, threads, values, thread, vector)| {
        let Ok(copy) = DynTiledCopy::try_from_blocks(&threads, &values, vector) else {
            assert!(vector > 1);
            return false;
        };
        let Ok(share) = matrix.try_partition(&copy, thread) else {
            assert!(matrix.rank() < 2 || thread >= threads.size() || vector > 1);
            return false;
        };
        let padded = |mut entries: Vec<usize>, with| {
            entries.push(with);
            entries
        };
        let (block, grid) = (values.mode_sizes_vec(), padded(threads.mode_sizes_vec(), 1));
        let owner = padded(position(&threads, thread), 0);
        let places = (0..values.size())
            .map(|value| [0, 1].map(|k| position(&values, value)[k] + block[k] * owner[k]));
        let tile = [0, 1].map(|k| block[k] * grid[k]);
        assert_eq!(moved_values(&share), expected(&matrix, tile, places));
        assert_eq!(share.0.mode(0).mode_sizes_vec(), [vector, values.size() / vector]);
        true
    });
}

#[test]
fn a_tiled_mma_follows_its_law_past_the_edges_too() {
    let names = select(&["universal_fma", "sm80_m8n8k4_f64", "sm80_m16n8k8_f16"][..]);
    let inputs = (names, bijections(3..=3), (1..40_usize, 1..20_usize), 0..3_usize, 0..1000_usize);
    check(inputs, |(name, copies, shape, operand, thread)| {
        let (atom, matrix): (DynMmaAtom, _) =
            (name.parse().unwrap(), DynLayout::new(shape, (100, 1)));
        let (mma, lanes) = (DynTiledMma::new(&atom, &copies), atom.threads());
        let copy = [mma.a(), mma.b(), mma.c()][operand];
        assert!(matrix.try_partition(copy, lanes * copies.size()).is_err());

        let (thread, axes) = (thread % (lanes * copies.size()), [[0, 2], [1, 2], [0, 1]][operand]);
        let [rows, columns] = axes.map(|axis| atom.shape()[axis]);
        let [i, j] = axes.map(|axis| position(&copies, thread / lanes)[axis]);
        let thread_values = [atom.layout_a(), atom.layout_b(), atom.layout_c()][operand];
        let places = (0..thread_values.size() / lanes).map(|value| {
            let index = thread_values.offset((thread % lanes, value)) as usize;
            [index % rows + rows * i, index / rows + columns * j]
        });
        let tile = axes.map(|axis| atom.shape()[axis] * copies.mode_sizes_vec()[axis]);
        let share = matrix.partition(copy, thread);
        assert_eq!(moved_values(&share), expected(&matrix, tile, places));
        true
    });
}

#[test]
fn threads_that_differ_only_in_deleted_modes_share_their_elements() {
    check((bijections(3..=3), 0..27_usize), |(threads, thread)| {
        let (matrix, thread) = (DynLayout::row_major((6, 5)), thread % threads.size());
        let (sizes, owner) = (threads.mode_sizes_vec(), position(&threads, thread));
        let share = matrix.local_partition_projected(&threads, thread, (1, .., 1));
        let places = [[owner[0], owner[2]]].into_iter();
        assert_eq!(moved_values(&share), expected(&matrix, [sizes[0], sizes[2]], places));
        true
    });
}

#[test]
fn every_named_atom_reaches_all_its_elements_and_can_be_drawn() {
    assert_eq!(atoms().collect::<BTreeSet<_>>().len(), 7 + 32 + 6);
    for name in atoms() {
        let atom = evaluate(&name).unwrap();
        assert_eq!(atom.to_string(), name);
        if name.starts_with("sm90") && !name.contains("n24k") {
            continue;
        }
        if let Value::CopyAtom(atom) = &atom {
            assert_eq!(image(atom.source()), image(atom.destination()));
        }
        for picture in atom.pictures().unwrap() {
            let text = picture.to_string();
            let mut cells = text
                .lines()
                .filter_map(|line| line.strip_suffix('|'))
                .flat_map(|row| row.split('|').skip(1));
            assert!(cells.all(|cell| cell.contains('V')), "{text}");
        }
    }
    for name in
        ["sm90_m64n0k16_f16", "sm90_m64n12k16_f16", "sm90_m64n264k16_f16", "sm90_m64n08k16_f16"]
    {
        assert!(evaluate(name).is_err(), "{name}");
    }
}

#[test]
fn an_atom_of_ones_own_is_checked() {
    let refusal = |a| {
        let operands = [a, "(2,1):(0,0)", "(2,1):(1,0)"].map(layout);
        DynMmaAtom::try_new("pair", [2, 1, 1], operands).unwrap_err().to_string()
    };
    assert!(refusal("(2,1):(0,0)").contains("exactly the 2 elements"));
    assert!(refusal("(2,2):(1,2)").contains("exactly the 2 elements"));
    assert!(refusal("(2,1):(-1,0)").contains("exactly the 2 elements"));
    assert!(refusal("(1,2):(0,1)").contains("expected 1 elements, but found 2"));
    assert!(refusal("2:1").contains("tuple of 2"));
    assert!(DynCopyAtom::try_new("short", layout("(2,2):(1,2)"), layout("(2,1):(1,0)")).is_err());
}
