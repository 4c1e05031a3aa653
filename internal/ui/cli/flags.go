package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/skep/skep/internal/config"
)

// durationFlag is a flag for a length of time, which may be given in days.
type durationFlag time.Duration

func (l *durationFlag) Set(written string) error {
	parsed, err := config.ParseDuration(written)
	*l = durationFlag(parsed)
	return err
}

func (l *durationFlag) Type() string { return "duration" }

func (l *durationFlag) String() string {
	if *l == 0 {
		return "0"
	}
	return time.Duration(*l).String()
}

// countFlag is a flag for a number from 1 up. It refuses zero, which people would take for "no limit".
type countFlag int

func (c *countFlag) Set(written string) error {
	parsed, err := strconv.Atoi(written)
	*c = countFlag(parsed)
	if err != nil || parsed < 1 {
		return errors.New("it must be a whole number, 1 or more")
	}
	return nil
}

func (c *countFlag) Type() string   { return "int" }
func (c *countFlag) String() string { return strconv.Itoa(int(*c)) }
