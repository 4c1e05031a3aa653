package store

import (
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// CutOff marks a call that the model has been told had no effect. A stop does not wait for the attempt that runs,
// so that attempt checks the mark before it makes the effect.
type CutOff struct{ mark File[bool] }

// ErrCutOff is what an attempt gets from the mark.
var ErrCutOff = wire.Invalidf("this call was interrupted, and changed nothing")

// CutOffOf is the mark of the call that an agent makes under a key.
func CutOffOf(h home.Home, agent skeptype.ID, key wire.EffectKey) CutOff {
	return CutOff{FileAt[bool](Work(h, agent).At("cut-off-" + string(key)))}
}

// Record sets the mark.
func (c CutOff) Record() error { return c.mark.Write(true) }

// Check returns ErrCutOff if the mark is set.
func (c CutOff) Check() error {
	marked, err := c.mark.Exists()
	if marked {
		return ErrCutOff
	}
	return err
}
