# The guests' kernel and the siw module for it: unpacked from Debian's packages, never installed.

cache=${LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/uetdiag-lab}
kernel=$cache/kernel
siw_module=$kernel/siw.ko

kernel_release() {
    local modules=("$kernel"/lib/modules/*)
    echo "${modules[0]##*/}"
}

# Unpacks packages into the current directory.
unpack_packages() {
    local archive
    apt-get -qq -o "APT::Sandbox::User=$(id -un)" download "$@" ||
        die "cannot download $*; run 'apt-get update', and remove $cache if it is old"
    for archive in ./*.deb; do
        dpkg-deb --extract "$archive" .
        rm "$archive"
    done
}

# fill_cache TARGET FUNCTION: unless TARGET exists, runs FUNCTION in a scratch directory to make it.
fill_cache() (
    [[ ! -e $1 ]] || exit 0
    mkdir -p "$cache"
    exec {lock}>"$cache/lock"
    flock "$lock"
    [[ ! -e $1 ]] || exit 0
    scratch=$(mktemp -d /tmp/uetdiag-lab-build.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch" || exit
    "$2"
    rm -rf "$1.part"
    mv result "$1.part"
    mv "$1.part" "$1"
)

unpack_kernel() {
    local package
    [[ $(dpkg --print-architecture) == amd64 ]] || die "the lab needs Debian on amd64"
    package=$(LC_ALL=C apt-cache depends linux-image-amd64 |
        awk '$1 == "Depends:" && $2 ~ /^linux-image/ { print $2 }')
    [[ -n $package ]] || die "apt knows no linux-image-amd64; run 'apt-get update'"
    echo "lab: fetching $package into $cache" >&2
    mkdir result
    (cd result && unpack_packages "$package")
    depmod -b result "${package#linux-image-}"
}

# Debian's kernel leaves siw out.
compile_siw() {
    local release series common headers driver=drivers/infiniband/sw/siw
    release=$(kernel_release)
    series=$(cut -d. -f1,2 <<<"$release")
    common=linux-headers-${release%-amd64}-common
    headers=$PWD/usr/src/linux-headers-$release
    echo "lab: building siw for $release" >&2
    unpack_packages "linux-source-$series" "linux-kbuild-$series" "linux-headers-$release" "$common"
    xz -dc -T0 "usr/src/linux-source-$series.tar.xz" |
        tar -x --strip-components=1 "linux-source-$series/$driver"
    # The packaged file includes the common one by its installed path.
    echo "include $PWD/usr/src/$common/Makefile" >"$headers/Makefile"
    env -i PATH="$PATH" make -s -j"$(nproc)" -C "$headers" M="$PWD/$driver" CONFIG_RDMA_SIW=m \
        CONFIG_DEBUG_INFO_BTF_MODULES= modules >&2
    strip --strip-debug -o result "$driver/siw.ko"
}

fetch_kernel() {
    fill_cache "$kernel" unpack_kernel
}

build_siw() {
    fetch_kernel
    fill_cache "$siw_module" compile_siw
}
