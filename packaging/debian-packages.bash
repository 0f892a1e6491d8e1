# Downloads Debian's packages for any architecture, and leaves this machine's apt and dpkg alone.
# apt checks them against Debian's signature. DEBIAN_MIRROR is by default the one that apt uses here.

# Only the release is pinned. It keeps each package's upstream version for life, while a point release
# replaces Debian's revision and removes the old file. Debian 13's archives would need glibc 2.38.
debian_suite=bookworm

# debian_open DIRECTORY ARCHITECTURE: fetches the lists, and sets the array apt_options.
debian_open() {
    local state mirror=${DEBIAN_MIRROR:-} keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    state=$(realpath -m "$1")
    # shellcheck disable=SC2016 # apt expands it
    [[ $mirror ]] || mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    if [[ -z $mirror ]]; then
        echo "apt knows no mirror of Debian here: run 'apt-get update', or set DEBIAN_MIRROR" >&2
        return 1
    fi
    mkdir -p "$state"/{lists,cache/archives}/partial
    : >"$state/status"
    echo "deb [signed-by=$keyring] $mirror $debian_suite main" >"$state/sources.list"
    apt_options=(-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::State=$state"
        -o "Dir::State::status=$state/status" -o "Dir::Cache=$state/cache"
        -o Dir::Cache::pkgcache=pkgcache.bin -o "Dir::Etc::SourceList=$state/sources.list"
        -o Dir::Etc::SourceParts=- -o Dir::Etc::PreferencesParts=/dev/null -o APT::Default-Release=
        -o Acquire::Languages=none -o Acquire::GzipIndexes=false -o Acquire::Retries=3
        -o "APT::Sandbox::User=$(id -un)" -o Debug::NoLocking=1)
    # This machine's hooks would work on this machine's caches.
    printf '#clear APT::Update::%s;\n' Pre-Invoke Post-Invoke Post-Invoke-Success >"$state/apt.conf"
    apt_options+=(-c "$state/apt.conf")
    apt-get -qq "${apt_options[@]}" update
}

# debian_unpack DIRECTORY PACKAGE...: prints each one's name and version.
debian_unpack() (
    mkdir -p "$1" && cd "$1" && apt-get -qq "${apt_options[@]}" download "${@:2}" || exit
    for archive in ./*.deb; do
        dpkg-deb --extract "$archive" . && dpkg-deb --show "$archive" && rm "$archive" || exit
    done
)
