package edit

import (
	"bytes"
	"cmp"
	"fmt"
	"io"

	"github.com/aymanbagabas/go-udiff"

	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/internal/wire"
)

const maxDiffBytes = 1 << 20

// Preview is the diff that a change would make, under a name. It changes nothing.
func Preview(path, name string, change Transform) (string, error) {
	old, info, err := read(path)
	if err != nil {
		return "", wire.Invalidf("%w", err)
	}
	content, _, err := change(old, info != nil)
	if err != nil {
		return "", wire.Invalidf("%w", err)
	}
	if max(len(old), len(content)) > maxDiffBytes {
		return fmt.Sprintf("%s: %d bytes become %d. That is too long for a diff: see the call's arguments.", name,
			len(old), len(content)), nil
	}
	decode := func(content []byte) string {
		decoded, _ := io.ReadAll(text.Reader(bytes.NewReader(content)))
		return string(decoded)
	}
	return cmp.Or(udiff.Unified(name, name, decode(old), decode(content)), name+": no text changes."), nil
}
