package cli

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/sys/text"
	"github.com/skep/skep/skeptype"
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

// amountFlag is a flag for an amount of money. Like countFlag, it refuses zero.
type amountFlag float64

func (a *amountFlag) Set(written string) error {
	if written == "none" {
		*a = amountFlag(math.Inf(1))
		return nil
	}
	parsed, isValid := text.ParseMoney(written)
	*a = amountFlag(parsed)
	if !isValid {
		return errors.New("it must be a number above zero with no sign of currency, such as 2.50, or none")
	}
	return nil
}

func (a *amountFlag) Type() string   { return "amount" }
func (a *amountFlag) String() string { return strconv.FormatFloat(float64(*a), 'f', -1, 64) }

// flexFlag is a switch that tells "off" from "not given", which keeps what a session has.
type flexFlag skeptype.Tier

func (f *flexFlag) Set(written string) error {
	on, err := strconv.ParseBool(written)
	*f = flexFlag(skeptype.TierStandard)
	if on {
		*f = flexFlag(skeptype.TierFlex)
	}
	return err
}

func (f *flexFlag) Type() string     { return "bool" }
func (f *flexFlag) IsBoolFlag() bool { return true }
func (f *flexFlag) String() string   { return strconv.FormatBool(skeptype.Tier(*f) == skeptype.TierFlex) }
