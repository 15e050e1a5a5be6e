package apptest

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/celerity-go/celerity/internal/test/outputtest"
)

// FrameFlags returns the flags that write the result, and frames for ParaView and xarray, into a folder.
func FrameFlags(dir string) []string {
	return []string{"-out", filepath.Join(dir, "u.npy"), "-vtk", filepath.Join(dir, "vtk"), "-netcdf", filepath.Join(dir, "u.nc")}
}

// Frames checks that 1 and 5 ranks write the same files under [FrameFlags], that the frames have the
// given times, and that the last has the numbers of the result. It returns the folder of the five.
func Frames[T float32 | float64](t *testing.T, times []float64, args ...string) string {
	t.Helper()
	one, five := t.TempDir(), t.TempDir()
	Job{}.Run(t, append(FrameFlags(one), args...)...)
	Cluster(5).Run(t, append(FrameFlags(five), args...)...)
	files := outputtest.Files(t, five)
	if !maps.Equal(files, outputtest.Files(t, one)) {
		t.Error("five ranks wrote other bytes than one")
	}
	result, _ := Array[T](t, []byte(files["u.npy"]))
	var all, listed []float64
	for _, frame := range outputtest.VTK(t, filepath.Join(five, "vtk")) {
		all, listed = append(all, frame.Arrays["PointData.u"].Values...), append(listed, frame.Time)
	}
	variables := outputtest.NetCDF(t, filepath.Join(five, "u.nc")).Variables
	if !slices.Equal(listed, times) || !slices.Equal(variables["time"].Values, times) {
		t.Fatalf("the frames have the times %v and %v, and should have %v", listed, variables["time"].Values, times)
	}
	same := func(a float64, b T) bool { return a == float64(b) }
	if !slices.Equal(all, variables["u"].Values) || !slices.EqualFunc(all[len(all)-len(result):], result, same) {
		t.Error("the two series differ, or their last frame is not the result")
	}
	return five
}

// RealReaders has VTK and xarray read all frames in a folder of [Frames], in a long test. They
// must agree on the times, the places and the numbers, and find the result in the last frame.
func RealReaders(t *testing.T, dir string) {
	const script = `
import sys, numpy, xarray
from xml.etree import ElementTree
from vtkmodules.vtkIOXML import vtkXMLImageDataReader
from vtkmodules.util.numpy_support import vtk_to_numpy
result = numpy.load(sys.argv[1] + "/u.npy")
listed = list(ElementTree.parse(sys.argv[1] + "/vtk/series.pvd").iter("DataSet"))
for engine in "netcdf4", "scipy":
    u = xarray.open_dataset(sys.argv[1] + "/u.nc", engine=engine).u
    assert u.dims == ("time", *"zyx"[-result.ndim:]) and len(u) == len(listed) and numpy.array_equal(u[-1], result)
    for entry in listed:
        reader = vtkXMLImageDataReader(file_name=sys.argv[1] + "/vtk/" + entry.get("file"))
        reader.Update()
        image = reader.GetOutput()
        values = vtk_to_numpy(image.GetPointData().GetArray("u")).reshape(image.GetDimensions()[:result.ndim][::-1])
        assert values.dtype == result.dtype and numpy.array_equal(values, u.sel(time=float(entry.get("timestep"))))
        assert numpy.allclose(image.GetBounds()[1::2][:result.ndim], [u[axis][-1] for axis in "xyz"[:result.ndim]])
print("read")
`
	if printed := outputtest.Python(t, script, dir); strings.TrimSpace(printed) != "read" {
		t.Errorf("the readers printed %q", printed)
	}
}
