package text

import (
	"encoding/json"
	"strings"
)

// JSON keeps <, > and & as they are: escapes would cost a model tokens, and are hard for a person to read.
func JSON[T any](value T, indent string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value)
	return strings.TrimSpace(out.String())
}
