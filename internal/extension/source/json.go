package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// ReadJSON is Read for a file of JSON. An empty file is the zero value, and an error names its line.
func ReadJSON[T any](bound, path string) (value T, _ error) {
	content, err := Read(bound, path)
	if err != nil || strings.TrimSpace(content) == "" {
		return value, err
	}
	lineAt := func(offset int64) int { return 1 + strings.Count(content[:max(offset-1, 0)], "\n") }
	err = json.Unmarshal([]byte(content), &value)
	if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		return value, fmt.Errorf("line %d is not JSON (%w)", lineAt(malformed.Offset), err)
	}
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return value, fmt.Errorf("line %d: %q cannot be a JSON %s", lineAt(misfit.Offset), misfit.Field, misfit.Value)
	}
	return value, err
}
