#!/usr/bin/env bash
# Packs a build that was configured for /usr as a Debian package, and prints the package's path.
# Its argument is the build folder.
set -euo pipefail
umask 022

packaging=$(dirname "$(readlink -f "$0")")
build=$(readlink -f "$1")
version=$("$build/skidless" --version)
version=${version#skidless }
package=$build/skidless_${version}_amd64.deb
root=debian/skidless

# dpkg's tools want to run in a folder that has a debian/.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
DESTDIR=$work/$root cmake --install "$build" >/dev/null
mkdir "$root/DEBIAN"
cp "$packaging/control" debian/
cat >debian/changelog <<EOT
skidless ($version) unstable; urgency=medium

  * CHANGELOG.md lists the changes.

 -- $(sed -n 's/^Maintainer: //p' debian/control)  $(date -Rur "$packaging/../CHANGELOG.md")
EOT

library=$(find "$root" -type f -name 'libskidless.so.*')
strip --strip-unneeded --remove-section=.comment "$root/usr/bin/skidless" "$library"
strip --strip-debug --remove-section=.comment "${library%/*}/libskidless.a"
cp debian/changelog "$root/usr/share/doc/skidless/"
gzip -9n "$root"/usr/share/man/*/* "$root/usr/share/doc/skidless/changelog"
install -Dm644 "$packaging/lintian-overrides" "$root/usr/share/lintian/overrides/skidless"

soname=$(objdump -p "$library" | awk '$1 == "SONAME" { print $2 }')
echo "libskidless ${soname##*.so.} skidless (>= $version)" >"$root/DEBIAN/shlibs"
echo "activate-noawait ldconfig" >"$root/DEBIAN/triggers"
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)
dpkg-shlibdeps "$root/usr/bin/skidless" "$library"
dpkg-gencontrol -P"$root"
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"
