#!/usr/bin/env bash
# Runs the tests of the vector paths on an emulated Skylake-X, for machines without AVX-512.
#
#   scripts/check-avx512.sh KERNEL [TEST...]
#
# KERNEL is a Linux image for x86-64, such as /boot/vmlinuz-* of Debian's linux-image-cloud-amd64.
# Needs Debian's bochs, bochs-term, bochsbios, vgabios, isolinux, syslinux-common, genisoimage,
# busybox-static and cpio.
set -euo pipefail
kernel=$(realpath "${1:?name a Linux kernel image}")
shift
tests=${*:-simd:: kernel:: records:: verify::digest many_shard}
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

programs=$(cargo test --locked --lib -p uniqpos-base -p uniqpos-tiles -p uniqpos-plies --no-run 2>&1 |
  sed -n 's/.*Executable .*(\(.*\))$/\1/p')
mkdir -p "$work"/{root/{dev,proc,tests,tmp},disc}
echo "$programs" | xargs cp --target-directory "$work/root/tests"
cp /bin/busybox "$work/root"
ldd "${programs##*$'\n'}" | grep -o '/[^ ]*' | xargs cp --parents --target-directory "$work/root"
cd "$work"

cat >root/init <<END
#!/busybox sh
/busybox mount -t proc proc /proc
/busybox mount -t devtmpfs dev /dev
/busybox grep -q avx512bw /proc/cpuinfo && for program in /tests/*; do \$program $tests; done >/dev/ttyS0 2>&1
/busybox sleep 1
/busybox poweroff -f
END
chmod +x root/init
(cd root && find . | cpio --quiet --create --format newc) >disc/initrd
cp "$kernel" disc/linux
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
echo "default linux initrd=initrd console=ttyS0 quiet noxsaves clearcpuid=321,323 mitigations=off cryptomgr.notests" \
  >disc/isolinux.cfg
genisoimage -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<END
megs: 1024
cpu: model=corei7_skylake_x, ips=200000000
display_library: term
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=output
log: bochs.log
sound: driver=dummy
panic: action=fatal
END
# Debian's Bochs starts in its debugger, wants a terminal, and counts powering off as a failure.
# It names a second terminal as its screen, and stalls unless that is read.
echo continue >commands
TERM=xterm script --quiet --flush --command "bochs -f bochsrc -rc commands" /dev/null </dev/null |
  grep --line-buffered --text --only-matching '/dev/pts/[0-9]*' |
  xargs -I SCREEN cat SCREEN >/dev/null 2>&1 || true
cat output
[ "$(grep -c "test result: ok" output)" = 3 ]
echo "AVX-512 agrees"
