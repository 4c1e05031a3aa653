package home_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/sys/home"
)

func TestAFolderWithOtherPeoplesFilesIsNoHome(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, disk.Write(filepath.Join(dir, "files/photos/one"), nil))
	_, err := home.Open(dir)
	assert.ErrorContains(t, err, "would take "+filepath.Join(dir, "files")+" for its own")
}

func TestAnOlderHomeIsStampedSoThatOlderBinariesKeepOut(t *testing.T) {
	stamp := filepath.Join(t.TempDir(), "format.json")
	require.NoError(t, disk.Write(stamp, []byte(`{"format":1}`)))
	_, err := home.Open(filepath.Dir(stamp))
	require.NoError(t, err)
	written, _ := os.ReadFile(stamp)
	assert.JSONEq(t, fmt.Sprintf(`{"format":%d}`, home.Format), string(written))
}
