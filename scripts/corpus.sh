#!/usr/bin/env bash
# Usage: corpus.sh
# Installs the reference tools and unpacks real Debian debug packages (about 4 GB) into
# $DWARF_CORPUS, by default ~/.cache/dwarf-corpus. Does nothing where that is done already.
set -euo pipefail
dir=${DWARF_CORPUS:-$HOME/.cache/dwarf-corpus}
tools=(clang-19 lld-19 llvm-19 elfutils dwarves dwz debuginfod gdb libc6-dbg libdeflate-dev linux-perf python3-drgn time xz-utils zstd)
if ! dpkg -s "${tools[@]}" >/dev/null 2>&1; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${tools[@]}" >/dev/null
fi
[[ -e $dir/done && -e $dir/ceph-osd.debug ]] && exit

mkdir -p "$dir/root"; cd "$dir"
apt-get update -qq
lib=root/usr/lib/x86_64-linux-gnu
debug_file() { readelf -n "$1" | sed -n 's|.*Build ID: \(..\)\(.*\)|root/usr/lib/debug/.build-id/\1/\2.debug|p'; }
unpack() { # PACKAGE [MEMBER...]
  apt-get download -qq -o APT::Sandbox::User=root "$1"
  dpkg-deb --fsys-tarfile "$1"_*.deb | tar -x -C root "${@:2}"; rm "$1"_*.deb
}

if [[ ! -e done ]]; then
  kernel=$(apt-cache depends linux-image-cloud-amd64-dbg | awk '/Depends/ && !seen++ {print $2}')
  for p in "$kernel" librados2 librados2-dbg liblua5.4-0 liblua5.4-0-dbg python3.11-dbg libstdc++6-12-dbg; do
    unpack "$p"
  done
  ln -sfn root/usr/lib/debug debug-root                                   # for --debug-dir
  ln -sf root/usr/lib/debug/boot/vmlinux-* vmlinux                        # C, 163 MB of entries
  ln -sf root/usr/lib/debug/lib/modules/*/kernel/fs/xfs/xfs.ko xfs.ko     # relocatable
  ln -sf root/usr/bin/python3.11d python                                  # C, 10 MB
  ln -sf $lib/debug/libstdc++.so.6.0.*[0-9] libstdc++.so                  # C++
  ln -sf $lib/debug/libstdc++.a libstdc++.a                               # archive
  ln -sf $lib/librados.so.2.* librados.so                                 # stripped
  ln -sf "$(debug_file librados.so)" librados.debug                       # C++, zlib, 23 MB
  ln -sf "$(debug_file $lib/ceph/libceph-common.so.2)" ceph-common.debug  # C++, zlib, 154 MB
  ln -sf $lib/liblua5.4.so.0.* liblua.so                                  # stripped; its debug file uses dwz
  touch done
fi

# The package holds several large debug files; only that of ceph-osd is kept.
if [[ ! -e ceph-osd.debug ]]; then
  unpack ceph-osd ./usr/bin/ceph-osd
  osd=$(debug_file root/usr/bin/ceph-osd)
  unpack ceph-osd-dbg ".${osd#root}"
  ln -sf "$osd" ceph-osd.debug                                            # C++, zlib, 380 MB
fi
