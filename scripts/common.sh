# Shared by scripts/test and .ci/run, which source it from the repository's root.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/celerity
suite=bench/kernels # its tests are among the long ones

# tagged_files TAG PATH... lists the Go files for a build tag.
tagged_files() { grep -rlE "^//go:build(.*[ (]| )$1\b" --include='*.go' --exclude-dir=testdata --exclude-dir=build "${@:2}"; }

# tagged TAG lists the packages that have such files.
tagged() { tagged_files "$1" . | sed 's|/[^/]*$||' | sort -u; }

# use_ccache matters because Go compiles a package's C again for each set of build
# tags, and generated kernels take longer to compile than to test.
use_ccache() {
	[[ -d /usr/lib/ccache ]] || return 0
	export PATH=/usr/lib/ccache:$PATH CCACHE_DIR=$cache/ccache CCACHE_SLOPPINESS=random_seed CCACHE_NOHASHDIR=1
}

# build_quickly sets up the go commands of a run, also those that tests start. They then
# share their compiled packages. Compiling is most of a run's time, and a third of that goes
# into debugging information, collecting garbage, and threads that compete with other commands.
build_quickly() {
	[[ ${GOFLAGS:-} == *-toolexec=* ]] && return
	export GOFLAGS="$(go env GOFLAGS) -gcflags=$(go list -m)/...=-dwarf=false -ldflags=-w '-toolexec=env GOGC=off GOMEMLIMIT=1GiB GOMAXPROCS=1'"
}

# omit_unused_c has Go compile a stub in the place of generated C that the short tests cannot
# run: that of the kernel suite, and that for AVX-512 if this processor has none. Together they are half
# of all C. The kernel subset keeps its AVX-512, so that the compiler still sees every construct.
omit_unused_c() {
	[[ ${GOFLAGS:-} == *-overlay=* ]] && return
	local stubs=$cache/stubs$PWD file level entry
	local -A levels=([celerity_gen.c]=0 [celerity_gen_avx2.c]=1 [celerity_gen_avx512.c]=2)
	local files=("$suite"/celerity_gen{,_avx2,_avx512}.c) replacements=()
	if [[ -r /proc/cpuinfo ]] && ! grep -qw avx512f /proc/cpuinfo; then
		mapfile -t -O 3 files < <(find * -name celerity_gen_avx512.c ! -path 'build/*' ! -path "$suite/*" ! -path 'internal/test/subset/*')
	fi
	mkdir -p "$stubs"
	for file in "${files[@]}"; do
		entry=$(grep -om 1 "celerity_[0-9a-f]*_${levels[${file##*/}]}" "${file%/*}/celerity_gen_cgo.go")
		echo "int $entry(int kernel, char *block, const void *items) { __builtin_trap(); }" >"$stubs/$entry.c"
		replacements+=("\"$PWD/$file\": \"$stubs/$entry.c\"")
	done
	(IFS=, && echo "{\"Replace\": {${replacements[*]}}}") >"$stubs/overlay.json"
	export GOFLAGS="$(go env GOFLAGS) '-overlay=$stubs/overlay.json'"
}

# compile ARGUMENT... compiles packages and their tests, and links nothing.
compile() { go list -export -test "$@" >/dev/null; }
