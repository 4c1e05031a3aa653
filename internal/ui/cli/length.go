package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/skep/skep/internal/config"
)

// length is a flag for a length of time, which may be given in days.
type length time.Duration

func (l *length) Set(written string) error {
	parsed, err := config.ParseDuration(written)
	*l = length(parsed)
	return err
}

func (l *length) Type() string { return "duration" }

func (l *length) String() string {
	if *l == 0 {
		return "0"
	}
	return time.Duration(*l).String()
}

// count is a flag for a number that means nothing at zero, which must not pass for "no limit".
type count int

func (c *count) Set(written string) error {
	parsed, err := strconv.Atoi(written)
	if *c = count(parsed); err != nil || parsed < 1 {
		return errors.New("it must be a whole number, 1 or more")
	}
	return nil
}

func (c *count) Type() string   { return "int" }
func (c *count) String() string { return strconv.Itoa(int(*c)) }
