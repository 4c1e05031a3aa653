package skeptype

// Check is one finding of "skep doctor".
type Check struct {
	// Name says what was checked, such as "engine" or "model".
	Name string `json:"name"`
	// OK reports whether it works.
	OK bool `json:"ok"`
	// Detail says what was found, or what is wrong and how to put it right.
	Detail string `json:"detail"`
}
