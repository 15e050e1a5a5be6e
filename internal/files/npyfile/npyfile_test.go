package npyfile

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"codeberg.org/sbinet/npyio"
	"codeberg.org/sbinet/npyio/npy/float16"

	"github.com/celerity-go/celerity/grid"
)

// fileOf puts a version 1 header with the given text before the data.
func fileOf(text string, data []byte) []byte {
	start := binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text)))
	return slices.Concat(start, []byte(text), data)
}

func arrayFile(descr string, fortran bool, shape []int, data []byte) []byte {
	order := map[bool]string{false: "False", true: "True"}[fortran]
	return fileOf(fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s}\n", descr, order, Tuple(shape)), data)
}

// partOf locates a box in the row-major elements of a whole buffer.
func partOf[T any](all []T, lengths []int, box grid.Box) Part {
	p := Part{Elem: reflect.TypeFor[T](), Box: box}
	first, stride := 0, 1
	for d := len(lengths) - 1; d >= 0; d-- {
		p.Strides[d] = stride
		first += box.Lo(d) * stride
		stride *= lengths[d]
	}
	p.First = unsafe.Pointer(unsafe.SliceData(all[first:]))
	return p
}

func readAll[T any](file []byte, dims int) ([]T, error) {
	h, err := ReadHeader(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	r, err := h.NewReader(reflect.TypeFor[T](), dims)
	if err != nil {
		return nil, err
	}
	box := grid.Size(r.Lengths...)
	all := make([]T, box.Count())
	return all, r.Read(context.Background(), bytes.NewReader(file), partOf(all, r.Lengths, box))
}

// tiles cuts a box in two at a random place on every axis.
func tiles(random *rand.Rand, box grid.Box) []grid.Box {
	boxes := []grid.Box{box}
	for d := range box.Dims() {
		cut := random.IntN(box.Len(d))
		for i, b := range boxes {
			boxes[i] = b.With(d, 0, cut)
			boxes = append(boxes, b.With(d, cut, b.Hi(d)))
		}
	}
	return boxes
}

type memoryFile []byte

func (f memoryFile) WriteAt(p []byte, offset int64) (int, error) { return copy(f[offset:], p), nil }

func randomLengths(random *rand.Rand, round int) []int {
	if round == 0 {
		return []int{700, 600} // several pieces
	}
	lengths := make([]int, 1+random.IntN(3))
	for d := range lengths {
		lengths[d] = 1 + random.IntN(5)
	}
	return lengths
}

func TestPartsWrittenSeparatelyMakeAFileThatNpyioReads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		lengths := randomLengths(random, round)
		all := make([][2]int32, grid.Size(lengths...).Count())
		var want []int32
		for i := range all {
			all[i] = [2]int32{random.Int32(), -int32(i)}
			want = append(want, all[i][:]...)
		}
		h := NewHeader(reflect.TypeOf(all[0]), lengths)
		file := make(memoryFile, h.FileSize())
		copy(file, h.Bytes)
		for _, box := range tiles(random, grid.Size(lengths...)) {
			if err := h.Write(t.Context(), file, partOf(all, lengths, box)); err != nil {
				t.Fatal(err)
			}
		}
		r, err := npyio.NewReader(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		var got []int32
		if err := r.Read(&got); err != nil || !slices.Equal(got, want) || !slices.Equal(r.Header.Descr.Shape, append(lengths, 2)) {
			t.Fatalf("lengths %v: npyio reads the shape %v, other values or the error %v", lengths, r.Header.Descr.Shape, err)
		}
	}
}

func TestPartsOfAFortranFileLandInRowMajorOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for round := range 200 {
		lengths := randomLengths(random, round)
		bounds := grid.Size(lengths...)
		var data []byte
		for c := range 3 {
			for k := range bounds.Len(2) {
				for j := range bounds.Len(1) {
					for i := range bounds.Len(0) {
						data = binary.BigEndian.AppendUint32(data, uint32(((i*bounds.Len(1)+j)*bounds.Len(2)+k)*3+c))
					}
				}
			}
		}
		file := bytes.NewReader(arrayFile(">u4", true, append(lengths, 3), data))
		h, err := ReadHeader(file, file.Size())
		if err != nil {
			t.Fatal(err)
		}
		r, err := h.NewReader(reflect.TypeFor[[3]int](), len(lengths))
		if err != nil {
			t.Fatal(err)
		}
		all := make([][3]int, bounds.Count())
		for _, box := range tiles(random, bounds) {
			if err := r.Read(t.Context(), file, partOf(all, lengths, box)); err != nil {
				t.Fatal(err)
			}
		}
		for i, got := range all {
			if got != [3]int{3 * i, 3*i + 1, 3*i + 2} {
				t.Fatalf("lengths %v: element %d is %v", lengths, i, got)
			}
		}
	}
}

func TestChecksumOfShuffledPiecesIsThatOfTheWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 50 {
		data := make([]byte, 1+random.IntN(100_000))
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		size := 1 + random.IntN(len(data))
		var halves [2]Checksum
		for _, n := range random.Perm((len(data) + size - 1) / size) {
			end := min((n+1)*size, len(data))
			halves[n%2].Add(data[n*size:end], int64(len(data)-end))
		}
		halves[0].Merge(halves[1])
		if want := (Checksum{crc32.ChecksumIEEE(data), int64(len(data))}); halves[0] != want {
			t.Fatalf("got %x, want %x", halves[0], want)
		}
	}
}

func TestEveryFloat16IsWidenedExactly(t *testing.T) {
	for bits := range 1 << 16 {
		got, want := floatFromBits(uint64(bits), 2), float64(float16.Float16Frombits(uint16(bits)).Float32())
		if subnormal := bits&0x7c00 == 0; subnormal { // which npyio does not widen
			want = math.Copysign(float64(bits&0x3ff)/(1<<24), want)
		}
		if math.Float64bits(got) != math.Float64bits(want) && !(math.IsNaN(got) && math.IsNaN(want)) {
			t.Fatalf("%#04x is %v, want %v", bits, got, want)
		}
	}
}

func checkIntegers[T int8 | uint8 | int32 | uint32 | int64 | uint64](t *testing.T, least, greatest T) {
	exact := func(v any) *big.Float {
		f, _, _ := big.ParseFloat(fmt.Sprintf("%d", v), 10, 100, big.ToZero)
		return f
	}
	check := func(descr string, bits uint64, value *big.Float) {
		got, err := readAll[T](arrayFile(descr, false, []int{1}, binary.LittleEndian.AppendUint64(nil, bits)), 1)
		fits := value.IsInt() && value.Cmp(exact(least)) >= 0 && value.Cmp(exact(greatest)) <= 0
		if fits != (err == nil) || fits && exact(got[0]).Cmp(value) != 0 {
			t.Errorf("%s %v as %T gives %v, %v", descr, value, least, got, err)
		}
	}
	for shift := range 65 {
		for _, bits := range []uint64{1<<shift - 1, 1 << shift, -(1 << shift), -(1 << shift) - 1} {
			check("<u8", bits, exact(bits))
			check("<i8", bits, exact(int64(bits)))
			for _, x := range []float64{float64(bits), float64(int64(bits)), float64(int64(bits)) + 0.5, math.Inf(1)} {
				check("<f8", math.Float64bits(x), big.NewFloat(x))
			}
		}
	}
}

func TestANumberLoadsAsAnIntegerExactlyWhenItIsOne(t *testing.T) {
	checkIntegers[int8](t, math.MinInt8, math.MaxInt8)
	checkIntegers[uint8](t, 0, math.MaxUint8)
	checkIntegers[int32](t, math.MinInt32, math.MaxInt32)
	checkIntegers[uint32](t, 0, math.MaxUint32)
	checkIntegers[int64](t, math.MinInt64, math.MaxInt64)
	checkIntegers[uint64](t, 0, math.MaxUint64)
}

func TestAFloatThatWouldOverflowIsRefusedWithItsPlace(t *testing.T) {
	data, _ := binary.Append(nil, binary.LittleEndian, []float64{1, math.Inf(1), 1e-300, 1e300})
	_, err := readAll[float32](arrayFile("<f8", false, []int{2, 2}, data), 2)
	if _, ok := errors.AsType[*ValueError](err); !ok || !strings.Contains(err.Error(), "element [1 1]") || !strings.Contains(err.Error(), "1e+300") {
		t.Errorf("got %v", err)
	}
}

func TestFiniteFindsTheFirstBadItemWhicheverPartOfItIsBad(t *testing.T) {
	type sample struct {
		X float32
		Z complex128
	}
	inf := math.Inf(1)
	samples := []sample{{math.MaxFloat32, 1}, {1, complex(2, -inf)}, {1, complex(inf, 0)}, {float32(math.NaN()), 0}}
	h := NewHeader(reflect.TypeFor[sample](), []int{4})
	file, _ := binary.Append(h.Bytes, binary.LittleEndian, samples)
	r, _ := h.NewReader(reflect.TypeFor[sample](), 1)
	r.Finite = true
	for first, want := range []string{"[1], at byte 148, has a field Z that is (2-Infi)", "[1]", "[2]", "[3], at byte 188, has a field X that is NaN"} {
		err := r.Read(t.Context(), bytes.NewReader(file), partOf(make([]sample, 4), r.Lengths, grid.Span(first, 4)))
		if !strings.HasPrefix(fmt.Sprint(err), "element "+want) {
			t.Errorf("from %d on: got %v, want element %s", first, err, want)
		}
	}
}

func TestHeadersAsOtherProgramsWriteThemAreRead(t *testing.T) {
	for _, text := range []string{
		`{"shape":(2,),"fortran_order":False,"descr":"|u1"}`,
		"{'descr': '<u1', 'fortran_order': False, 'shape': (2L,), }   \n",
		"{u'descr': u'u1',\r\n\t'fortran_order' : True , 'shape': [ 2 ]}",
		"{'descr': '=u1', 'fortran_order': False, 'shape': (2)}\n",
	} {
		if got, err := readAll[int](fileOf(text, []byte{7, 9}), 1); err != nil || !slices.Equal(got, []int{7, 9}) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestABadHeaderIsRefusedWithTheCause(t *testing.T) {
	for cause, file := range map[string][]byte{
		"is empty":                        {},
		`starts with "1,2,3\n"`:           []byte("1,2,3\n"),
		"gzip":                            []byte("\x1f\x8b\x08\x00"),
		"version 4.0":                     []byte(magic + "\x04\x00\x00\x00\x00\x00"),
		"inside its header of 4294967307": []byte(magic + "\x02\x00\xff\xff\xff\xff{"),
		"at character 10":                 fileOf("{'descr' '<f4'}", nil),
		`no "shape"`:                      fileOf("{'descr': '<f4', 'fortran_order': False}", nil),
		"not negative":                    arrayFile("<f4", false, []int{-1}, nil),
		"nests more":                      fileOf(strings.Repeat("[", 1000), nil),
		"impossible shape":                arrayFile("<f4", false, []int{1 << 31, 1 << 31}, nil),
		"before element [0 2]":            arrayFile("<f4", false, []int{1 << 20, 1 << 20}, make([]byte, 9)),
		"3 bytes more":                    arrayFile("<f4", false, []int{1, 1}, make([]byte, 7)),
		`"<x4" is not a NumPy type`:       arrayFile("<x4", false, []int{1, 1}, make([]byte, 4)),
		"holds float128":                  arrayFile("<f16", false, []int{1, 1}, make([]byte, 16)),
		"holds complex64":                 arrayFile("<c8", false, []int{1, 1}, make([]byte, 8)),
		"shape (1,), but a 2D buffer":     arrayFile("<f4", false, []int{1}, make([]byte, 4)),
	} {
		if _, err := readAll[float32](file, 2); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}

func FuzzAnyFileIsLoadedOrRefused(f *testing.F) {
	seeds, _ := filepath.Glob("../../../npy/testdata/*.np?")
	for _, seed := range seeds {
		file, err := os.ReadFile(seed)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	type particle struct {
		Live bool
		Pos  [3]float32
		Tag  struct{ ID int16 }
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		floats, _ := readAll[float32](file, 2)
		rows, _ := readAll[[5]complex64](file, 2)
		integers, _ := readAll[uint16](file, 3)
		particles, _ := readAll[particle](file, 1)
		if n := max(len(floats), len(rows), len(integers), len(particles)); n > len(file) {
			t.Errorf("%d bytes gave %d elements", len(file), n)
		}
	})
}

func BenchmarkReadAsFloat32(b *testing.B) {
	const side = 2048
	for _, c := range []struct {
		descr           string
		size            int
		fortran, finite bool
	}{{"<f4", 4, false, false}, {"<f4", 4, false, true}, {">f4", 4, false, false}, {"<f8", 8, false, false}, {"<i8", 8, false, false}, {"<f4", 4, true, false}} {
		b.Run(fmt.Sprintf("%+v", c), func(b *testing.B) {
			file := bytes.NewReader(arrayFile(c.descr, c.fortran, []int{side, side}, make([]byte, side*side*c.size)))
			h, _ := ReadHeader(file, file.Size())
			r, _ := h.NewReader(reflect.TypeFor[float32](), 2)
			r.Finite = c.finite
			part := partOf(make([]float32, side*side), r.Lengths, grid.Size(side, side))
			b.SetBytes(file.Size())
			for b.Loop() {
				if err := r.Read(b.Context(), file, part); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
