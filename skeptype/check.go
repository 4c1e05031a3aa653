package skeptype

// Check is one finding of "skep doctor".
type Check struct {
	// Name says what was checked, such as "engine" or "model".
	Name string `json:"name"`
	// OK reports whether it works.
	OK bool `json:"ok"`
	// Skipped marks a file, a hook or a server that is passed over. That is no failure, so OK is true.
	Skipped bool `json:"skipped,omitempty"`
	// Detail says what was found, or what is wrong and how to put it right.
	Detail string `json:"detail"`
}
