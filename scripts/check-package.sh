#!/usr/bin/env bash
# Uses the crate as a stranger would, from the package of this checkout and from a git URL of its last commit:
# a new project runs the matmul kernel on both devices, and `cargo install` gives a working program.
set -euo pipefail
cd "$(dirname "$0")/.."

MOST_BYTES=$((1024 * 1024))
export CARGO_TARGET_DIR="$PWD/target/stranger"
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

fail() { echo "error: $*" >&2; exit 1; }

rm -f "$CARGO_TARGET_DIR"/package/*.crate
cargo package --quiet --locked --allow-dirty --no-verify
bytes=$(cat "$CARGO_TARGET_DIR"/package/*.crate | wc -c)
echo "the package has $bytes bytes"
[ "$bytes" -le "$MOST_BYTES" ] || fail "that is more than $MOST_BYTES"
mkdir "$WORK/package"
tar -xzf "$CARGO_TARGET_DIR"/package/*.crate -C "$WORK/package" --strip-components=1
# Only rustdoc reads the manual, so no build below would miss it.
for file in README.md CHANGELOG.md LICENSE-MIT LICENSE-APACHE $(git ls-files docs src); do
    [ -f "$WORK/package/$file" ] || fail "$file is missing"
done
git clone --quiet --bare . "$WORK/repository.git"

cd "$WORK"
mkdir -p stranger/src
cat >stranger/src/main.rs <<'PROGRAM'
use tile_algebra::{kernels, prelude::*};

fn multiply(device: &mut impl Device) -> Result<(), Box<dyn std::error::Error>> {
    let (m, k, n) = (70, 50, 90);
    let a = Owned::from_fn(row_major((m, k)), |(i, p)| ((i + 2 * p) % 7) as f32)?;
    let b = Owned::from_fn(col_major((k, n)), |(p, j)| ((3 * p + j) % 5) as f32)?;
    let mut c = Owned::<f32, _>::zeros(row_major((m, n)))?;
    kernels::matmul(device, a.view(), b.view(), c.view_mut())?;
    for ((i, j), &found) in c.indexed_iter() {
        assert_eq!(found, (0..k).map(|p| a[(i, p)] * b[(p, j)]).sum::<f32>());
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    multiply(&mut Cpu::new())?;
    multiply(&mut Npu::default())?;
    println!("the product is right on both devices");
    Ok(())
}
PROGRAM

# Takes the kind of source, `path` or `git`, and its place.
use_from() {
    echo "== from $1 $2"
    printf '[package]\nname = "stranger"\nedition = "2024"\n[dependencies]\ntile-algebra = { %s = "%s" }\n' "$1" "$2" \
        >stranger/Cargo.toml
    (cd stranger && cargo run --quiet)
    cargo install --quiet --debug --root "installed-from-$1" --features cli "--$1" "$2" tile-algebra
    answer=$("installed-from-$1/bin/tile-algebra" eval 'coalesce((2,3):(1,2))')
    [ "$answer" = 6:1 ] || fail "the installed program answered '$answer'"
    echo "the installed program works"
}

export CARGO_PROFILE_DEV_DEBUG=false
use_from path "$WORK/package"
use_from git "file://$WORK/repository.git"
