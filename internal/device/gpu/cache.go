package gpu

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// A digest names a compilation: the compiler, its options and the source.
type digest [sha256.Size]byte

// patience is how long a rank waits for another that is compiling the same
// source, before it does the work itself.
const patience = time.Minute

// cacheFolder returns where compiled modules are kept, or "" if nowhere.
func cacheFolder() string {
	root, err := os.UserCacheDir()
	folder := filepath.Join(root, "celerity", "modules")
	if err != nil || os.MkdirAll(folder, 0o700) != nil {
		return ""
	}
	return folder
}

// cached returns what compile gives, from a file if it has run before.
//
// The cache only saves time, so none of its failures is an error. Files appear
// by renaming and end with a checksum, which makes them safe without the lock.
// The lock spares ranks that start together from all compiling at once.
func cached(folder string, key digest, compile func() ([]byte, error)) ([]byte, error) {
	if folder == "" {
		return compile()
	}
	path := filepath.Join(folder, hex.EncodeToString(key[:]))
	if image := readImage(path); image != nil {
		return image, nil
	}
	if lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600); err == nil {
		defer lock.Close()
		defer os.Remove(lock.Name())
		// Thousands of ranks may wait on a shared file system, so they look ever more
		// rarely, and read the file without taking turns with the lock.
		for start := time.Now(); heldByAnother(lock) && time.Since(start) < patience; {
			time.Sleep(min(5*time.Millisecond+time.Since(start)/4, time.Second))
			if image := readImage(path); image != nil {
				return image, nil
			}
		}
		if image := readImage(path); image != nil {
			return image, nil
		}
	}
	image, err := compile()
	if err == nil {
		writeImage(path, image)
	}
	return image, err
}

func readImage(path string) []byte {
	data, err := os.ReadFile(path)
	size := len(data) - sha256.Size
	if err != nil || size <= 0 {
		return nil
	}
	if sum := sha256.Sum256(data[:size]); !bytes.Equal(sum[:], data[size:]) {
		return nil
	}
	return data[:size]
}

func writeImage(path string, image []byte) {
	f, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return
	}
	sum := sha256.Sum256(image)
	_, err = f.Write(slices.Concat(image, sum[:]))
	if errors.Join(err, f.Close()) != nil || os.Rename(f.Name(), path) != nil {
		os.Remove(f.Name())
	}
}
