package recording

import "testing"

// The file must never change: every later release has to read it.
func TestARecordingOfVersion1IsRead(t *testing.T) {
	if err := readAll(t, "testdata/version1.fences"); err != nil {
		t.Error(err)
	}
}
