# Shared by scripts/test and .ci/run, which source it from the repository's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/celerity
suite=bench/kernels # its tests are among the long ones

# tagged TAG lists the packages that have files for a build tag.
tagged() {
	grep -rlE "^//go:build(.*[ (]| )$1\b" --include='*.go' --exclude-dir=testdata --exclude-dir=build . |
		sed 's|/[^/]*$||' | sort -u
}

# use_ccache matters because Go compiles a package's C again for each set of build
# tags, and generated kernels take longer to compile than to test.
use_ccache() {
	[[ -d /usr/lib/ccache ]] || return 0
	export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=$cache/ccache CCACHE_SLOPPINESS=random_seed CCACHE_NOHASHDIR=1
}

# compile_without_cgo [FLAG...] compiles every package. Unlike `go build`, it links no program.
compile_without_cgo() { CGO_ENABLED=0 go list -export "$@" ./... >/dev/null; }
