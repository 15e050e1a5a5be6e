package subset

import "github.com/celerity-go/celerity/internal/test/subset/shapes"

// A package that spelt out these instances would get its own copy of their code.
type (
	IntegersInt8      = Integers[int8]
	IntegersUint16    = Integers[uint16]
	IntegersInt32     = Integers[int32]
	IntegersUint32    = Integers[uint32]
	IntegersInt       = Integers[int]
	IntegersUint64    = Integers[uint64]
	FloatsFloat32     = Floats[float32]
	FloatsFloat64     = Floats[float64]
	ElementaryFloat32 = Elementary[float32]
	ElementaryFloat64 = Elementary[float64]
	HelpersRamp       = Helpers[shapes.Ramp]
	PairsFloat32      = Pairs[float32]
	PairsFloat64      = Pairs[float64]
	FastPairsFloat32  = FastPairs[float32]
	FastPairsFloat64  = FastPairs[float64]
	SumFloat32        = Sum[float32]
	SumFloat64        = Sum[float64]
	SumComplex128     = Sum[complex128]
	ComplexComplex64  = Complex[complex64]
	ComplexComplex128 = Complex[complex128]
)
