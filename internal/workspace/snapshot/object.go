package snapshot

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/skep/skep/internal/sys/disk"
)

// Objects are written here, and not by git, since starting it would cost an edit more than the edit does.

// objectID is git's name for some content.
type objectID string

func header(content []byte) []byte { return fmt.Appendf(nil, "blob %d\x00", len(content)) }

func idOf(content []byte) objectID {
	digest := sha1.New()
	digest.Write(header(content))
	digest.Write(content)
	return objectID(hex.EncodeToString(digest.Sum(nil)))
}

func (r Repository) objectFolder() string { return filepath.Join(r.dir, "objects") }

func (r Repository) objectFile(id objectID) string {
	return filepath.Join(r.objectFolder(), string(id[:2]), string(id[2:]))
}

// has takes an empty file, as a power cut leaves them, for a missing one.
func (r Repository) has(id objectID) bool {
	info, err := os.Stat(r.objectFile(id))
	return err == nil && info.Size() > 0
}

var compressors = sync.Pool{New: func() any {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return compressor
}}

func compress(content []byte) []byte {
	var packed bytes.Buffer
	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	_, _ = compressor.Write(header(content)) // A buffer takes everything.
	_, _ = compressor.Write(content)
	_ = compressor.Close()
	return packed.Bytes()
}

// put stores content with no flush. What a power cut then damages, get refuses.
func (r Repository) put(id objectID, content []byte) error {
	if r.has(id) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(r.objectFile(id)), 0o700); err != nil {
		return err
	}
	return disk.WriteUnsynced(r.objectFile(id), compress(content))
}

// putDurably is for content that is about to be the only copy.
func (r Repository) putDurably(content []byte) error {
	return disk.Write(r.objectFile(idOf(content)), compress(content))
}

var errNotKept = errors.New("its other content is no longer kept")

func (r Repository) get(id objectID) ([]byte, error) {
	packed, err := os.ReadFile(r.objectFile(id))
	if err != nil {
		return nil, errNotKept
	}
	unpacker, err := zlib.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, errNotKept
	}
	whole, _ := io.ReadAll(unpacker) // The hash tells of any damage.
	_, content, _ := bytes.Cut(whole, []byte{0})
	if idOf(content) != id {
		return nil, errNotKept
	}
	return content, nil
}
