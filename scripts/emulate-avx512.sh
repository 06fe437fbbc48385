#!/usr/bin/env bash
# Runs test programs on a Skylake-X that Bochs emulates, since qemu has no AVX-512. One of them must be tests/avx512.rs,
# which shows that the instructions are really used. `.ci/deep avx512` installs what this needs.
set -euo pipefail

TARGET="$(cd "$(dirname "$0")/.." && pwd -P)/target"
KERNEL="$TARGET/deep/vmlinuz"
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

if [ ! -f "$KERNEL" ]; then
    kernel_package() { apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image.*\)/\1/p'; }
    apt-get update
    (cd "$WORK" && apt-get download "$(kernel_package)")
    dpkg-deb --fsys-tarfile "$WORK"/linux-image*.deb | tar -xO --wildcards './boot/vmlinuz-*' >"$WORK/vmlinuz"
    install -D "$WORK/vmlinuz" "$KERNEL"
fi

# The guest's only files: busybox, the programs with their libraries, and a script that runs them.
mkdir -p "$WORK"/root/{bin,proc,sys,tests,tmp} "$WORK/root$TARGET/tmp" "$WORK/disc"
cp /bin/busybox "$WORK/root/bin"
for program; do
    strip "$program" -o "$WORK/root/tests/$(basename "$program")"
    ldd "$program" | grep -o '/[^ ]*' | xargs cp --parents -t "$WORK/root"
done
cat >"$WORK/root/init" <<'GUEST'
#!/bin/busybox sh
busybox mount -t proc proc /proc
busybox mount -t sysfs sysfs /sys
# Otherwise the C library uses AVX-512 too, and tests/avx512.rs cannot tell who did.
export GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ
# Bochs 2.7 converts f32 to f16 with ties away from zero (2049 gives 2050), and these tests see that.
skipped="--skip casts_round_to_even_and_biases_widen --skip each_rounding --skip narrow_floats_are_rounded_once"
verdict=passed
for program in /tests/*; do
    echo "== $program"
    case $program in
        /tests/avx512-*) $program --ignored ;;
        *) $program $skipped ;;
    esac || verdict=failed
done
echo "== all programs ran and $verdict"
busybox sleep 1
busybox poweroff -f
GUEST
chmod +x "$WORK/root/init"

cd "$WORK"
(cd root && find . | cpio --quiet -o -H newc) >disc/initrd
cp "$KERNEL" /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
# Bochs reports a wrong size for the compact form of XSAVE, on which Linux would turn AVX off altogether.
echo "default /vmlinuz initrd=/initrd console=ttyS0,115200 quiet panic=-1 mitigations=off cryptomgr.notests" \
    "clearcpuid=xsaves,xsavec" >disc/isolinux.cfg
xorriso -as mkisofs -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc
cat >bochsrc <<'MACHINE'
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
memory: guest=1024, host=1024
romimage: file=/usr/share/bochs/BIOS-bochs-latest, options=fastboot
vgaromimage: file=/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.log
display_library: term
sound: driver=dummy
speaker: enabled=0
log: bochs.log
panic: action=fatal
MACHINE

# Debian's Bochs starts in its debugger. It exits with an error even after a clean power-off.
printf 'continue\nquit\n' >commands
touch serial.log
TERM=dumb timeout 1h bochs -q -f bochsrc -rc commands </dev/null >screen.log 2>&1 &
tail -n +1 -f --pid=$! serial.log

grep -q '^== all programs ran' serial.log || { tail bochs.log screen.log; exit 1; }
grep -q '^== all programs ran and passed' serial.log
grep -q '^test avx512_is_detected_and_used \.\.\. .*ok' serial.log
