// Package outputtest reads what the packages vtk and netcdf write. Its own readers share
// no code with theirs, and in long tests it also runs the real VTK and xarray.
package outputtest

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/celerity-go/celerity/internal/test/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Files returns the contents of the files in a folder and below it, by their names within it.
func Files(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(dir, name))
		files[name] = string(content)
		return err
	}))
	return files
}

var decoders = map[string]func([]byte, binary.ByteOrder) []float64{
	"Int8": decode[int8], "Int16": decode[int16], "Int32": decode[int32], "Int64": decode[int64],
	"UInt8": decode[uint8], "UInt16": decode[uint16], "UInt32": decode[uint32], "UInt64": decode[uint64],
	"Float32": decode[float32], "Float64": decode[float64],
}

// decode reads numbers of type T.
func decode[T int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64](data []byte, order binary.ByteOrder) []float64 {
	numbers := make([]T, len(data)/binary.Size(T(0)))
	_, _ = binary.Decode(data, order, numbers) // there are enough bytes
	values := make([]float64, len(numbers))
	for i, n := range numbers {
		values[i] = float64(n)
	}
	return values
}

// Python runs a script that may import VTK, xarray with both of its readers of NetCDF,
// NumPy and Pillow, and returns what it prints. It skips the test unless that is a long one.
// The first call installs those from conda-forge into the user's cache.
func Python(t *testing.T, script string, args ...string) string {
	t.Helper()
	if !testenv.Long {
		t.Skip("the real readers run only in long tests")
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(readers(t), "bin", "python"), append([]string{"-I", "-c", script}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	printed, err := cmd.Output()
	if err != nil || bytes.Contains(stderr.Bytes(), []byte("ERR|")) { // VTK logs an error and goes on
		t.Fatalf("Python: %v\n%s%s", err, printed, &stderr)
	}
	return string(printed)
}

// readers returns the environment that has the real readers. The tests of several packages
// may install one at the same time, so each takes a folder of its own, and the first
// to finish links to it.
func readers(t *testing.T) string {
	cache, err := os.UserCacheDir()
	must(t, err)
	link := filepath.Join(cache, "celerity", "readers")
	if _, err := os.Stat(link); err == nil {
		return link
	}
	for _, tool := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		must(t, os.MkdirAll(filepath.Dir(link), 0o777))
		own, err := os.MkdirTemp(filepath.Dir(link), "readers-")
		must(t, err)
		prefix := filepath.Join(own, "env")
		printed, err := exec.CommandContext(t.Context(), tool, "create", "--quiet", "--yes", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge", "vtk-base", "xarray", "netcdf4", "scipy", "pillow").CombinedOutput()
		if err != nil || os.Symlink(prefix, link) != nil {
			os.RemoveAll(own)
		}
		if err != nil {
			t.Fatalf("installing VTK and xarray: %v\n%s", err, printed)
		}
		return link
	}
	testenv.Missing(t, "installing VTK and xarray from conda-forge needs micromamba")
	return ""
}
