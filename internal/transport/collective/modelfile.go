package collective

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/celerity-go/celerity/internal/files/textfile"
)

const (
	modelFormat  = "celerity-collectives-model"
	modelVersion = 1
	mostModelMiB = 16 // a real one has some tens of kilobytes
)

type modelHeader struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// A modelFile carries the model's hash, since a damaged weight or a lost field
// would otherwise still read as a model.
type modelFile struct {
	modelHeader
	Hash string `json:"hash"`
	Model
}

// Hash identifies the choices of a model, for ranks to compare. It leaves out
// the origin, and is empty for a nil model.
func (m *Model) Hash() string {
	if m == nil {
		return ""
	}
	// %v prints the shortest digits that give a float back, and a nil slice like
	// an empty one. Names are quoted apart, as they may hold spaces.
	h := sha256.New()
	for _, c := range m.Classifiers {
		fmt.Fprintf(h, "%q %v %v %q %v %v %v\n", c.Kind, c.Min, c.Max, c.Classes, c.Gamma, c.Vectors, c.Boundaries)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// Encode returns the contents of the model's file, which is JSON.
func (m *Model) Encode() ([]byte, error) {
	if err := m.check(); err != nil {
		return nil, err
	}
	data, err := json.MarshalIndent(modelFile{modelHeader{modelFormat, modelVersion}, m.Hash(), *m}, "", " ")
	return append(data, '\n'), err
}

// ReadModel reads a file that [Model.Encode] has filled.
func ReadModel(path string) (*Model, error) {
	data, err := textfile.Read(path, mostModelMiB)
	if err != nil {
		return nil, fmt.Errorf("model of collectives: %w", err)
	}
	m, err := DecodeModel(data)
	if err != nil {
		return nil, fmt.Errorf("model of collectives %s: %w", path, err)
	}
	return m, nil
}

// DecodeModel is the inverse of [Model.Encode].
func DecodeModel(data []byte) (*Model, error) {
	// The header comes first, as another version may have other fields.
	var header modelHeader
	if err := json.Unmarshal(data, &header); err != nil {
		return nil, explain(data, err)
	}
	if header.Format != modelFormat {
		return nil, fmt.Errorf(`its "format" is %q, not %q; celerity tune writes a model`, header.Format, modelFormat)
	}
	if header.Version != modelVersion {
		return nil, fmt.Errorf("it has version %d, and this release reads version %d; run this release's celerity tune", header.Version, modelVersion)
	}
	var file modelFile
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&file); err != nil {
		return nil, explain(data, err)
	}
	if err := file.check(); err != nil {
		return nil, err
	}
	if file.Hash != file.Model.Hash() {
		return nil, errors.New(`its classifiers do not match its "hash", so it was edited or damaged; run celerity tune again`)
	}
	return &file.Model, nil
}

// explain puts a decoder's error in terms of the file.
func explain(data []byte, err error) error {
	line := func(offset int64) int { return 1 + bytes.Count(data[:min(int(offset), len(data))], []byte("\n")) }
	if e, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("line %d: not JSON in UTF-8: %w", line(e.Offset), err)
	}
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if e.Field == "" {
			return fmt.Errorf("it holds a JSON %s, not an object", e.Value)
		}
		return fmt.Errorf("line %d: %q cannot be a JSON %s", line(e.Offset), strings.TrimPrefix(e.Field, "Model."), e.Value)
	}
	return err
}

func (m *Model) check() error {
	if m.Origin.Machine == "" {
		return errors.New(`its "origin" names no "machine"`)
	}
	if len(m.Classifiers) == 0 {
		return errors.New(`it has no "classifiers"`)
	}
	seen := map[string]bool{}
	for _, c := range m.Classifiers {
		if !slices.Contains(kindNames[:], c.Kind) {
			return fmt.Errorf("a classifier has the kind %q, which is none of %q", c.Kind, kindNames)
		}
		if seen[c.Kind] {
			return fmt.Errorf("it has two classifiers for %s", c.Kind)
		}
		seen[c.Kind] = true
		if err := c.check(); err != nil {
			return fmt.Errorf("the classifier for %s: %w", c.Kind, err)
		}
	}
	return nil
}

func (c *Classifier) check() error {
	n := len(c.Classes)
	switch {
	case min(c.Min.Bytes, c.Min.Members, c.Min.Nodes) < 1:
		return fmt.Errorf(`"min" is %+v, and each figure must be at least 1`, c.Min)
	case c.Max.Bytes < c.Min.Bytes || c.Max.Members < c.Min.Members || c.Max.Nodes < c.Min.Nodes:
		return fmt.Errorf(`"max" %+v is below "min" %+v`, c.Max, c.Min)
	case n == 0 || slices.Contains(c.Classes, ""):
		return errors.New(`"classes" must list the names of candidates`)
	case !(c.Gamma > 0):
		return fmt.Errorf(`"gamma" is %v, and must be above 0`, c.Gamma)
	case len(c.Boundaries) != n*(n-1)/2:
		return fmt.Errorf("%d classes need %d boundaries, not %d", n, n*(n-1)/2, len(c.Boundaries))
	}
	for i, v := range c.Vectors {
		if len(v) != features {
			return fmt.Errorf("vector %d has %d numbers, not %d", i, len(v), features)
		}
	}
	for i, b := range c.Boundaries {
		if min(b.Above, b.Below) < 0 || max(b.Above, b.Below) >= n || b.Above == b.Below {
			return fmt.Errorf("boundary %d lies between classes %d and %d, which are not two of the %d", i, b.Above, b.Below, n)
		}
		if len(b.Weights) != len(b.Vectors) {
			return fmt.Errorf("boundary %d has %d weights for %d vectors", i, len(b.Weights), len(b.Vectors))
		}
		for _, v := range b.Vectors {
			if v < 0 || v >= len(c.Vectors) {
				return fmt.Errorf("boundary %d names vector %d, of %d", i, v, len(c.Vectors))
			}
		}
	}
	return nil
}
