package checkpoint

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path/filepath"
	"regexp"

	"github.com/celerity-go/celerity/internal/files/bufferio"
)

// A manifest file is a line with the format's version, a body, and a line with
// the checksum of both. The two lines keep this form in every version, so any
// release can tell a damaged checkpoint from one that is too new for it.
const (
	manifestName    = "manifest"
	formatVersion   = 1
	versionLine     = "celerity checkpoint %d\n"
	checksumLine    = "crc32 %08x\n"
	maxManifestSize = 64 << 20
)

// A manifest is the body of version 1, which is JSON.
type manifest struct {
	State   json.RawMessage `json:"state"`
	Layout  layout          `json:"layout,omitempty"` // of the state, if it is known
	Buffers []entry         `json:"buffers"`
}

// An entry describes the file of one buffer.
type entry struct {
	Name  string `json:"name"`
	Descr string `json:"descr"`
	Shape []int  `json:"shape"`
	Bytes int64  `json:"bytes"`
	CRC32 uint32 `json:"crc32"`
}

func fileName(buffer string) string { return buffer + ".npy" }

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$`)

var errTooNew = errors.New("a later release of Celerity wrote it")

func (m manifest) encode() ([]byte, error) {
	signed := bytes.NewBuffer(fmt.Appendf(nil, versionLine, formatVersion))
	encoder := json.NewEncoder(signed)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "\t")
	if err := encoder.Encode(m); err != nil {
		return nil, err
	}
	text := fmt.Appendf(signed.Bytes(), checksumLine, crc32.ChecksumIEEE(signed.Bytes()))
	if len(text) > maxManifestSize {
		return nil, fmt.Errorf("the state takes more than %d MiB; keep large data in buffers", maxManifestSize>>20)
	}
	return text, nil
}

func decodeManifest(text []byte) (m manifest, err error) {
	signed := text[:max(len(text)-len(fmt.Sprintf(checksumLine, 0)), 0)]
	if string(text[len(signed):]) != fmt.Sprintf(checksumLine, crc32.ChecksumIEEE(signed)) {
		return m, errors.New("it is cut or altered: its checksum does not match")
	}
	var version int
	if _, err := fmt.Sscanf(string(signed), versionLine, &version); err != nil || version < 1 {
		return m, errors.New("it does not start with a format version")
	}
	if version > formatVersion {
		return m, fmt.Errorf("%w: it has format version %d, and this release reads up to %d", errTooNew, version, formatVersion)
	}
	_, body, _ := bytes.Cut(signed, []byte("\n"))
	if err := json.Unmarshal(body, &m); err != nil {
		return manifest{}, err
	}
	for _, e := range m.Buffers {
		if !validName.MatchString(e.Name) {
			return manifest{}, fmt.Errorf("%q is not the name of a buffer", e.Name)
		}
	}
	return m, nil
}

func readManifest(checkpoint string) (manifest, error) {
	f, size, err := bufferio.Open(filepath.Join(checkpoint, manifestName))
	if err != nil {
		return manifest{}, err
	}
	defer f.Close()
	if size > maxManifestSize {
		return manifest{}, fmt.Errorf("it is larger than the limit of %d MiB", maxManifestSize>>20)
	}
	text, err := io.ReadAll(io.LimitReader(f, size))
	if err != nil {
		return manifest{}, bufferio.Cause(err)
	}
	return decodeManifest(text)
}
