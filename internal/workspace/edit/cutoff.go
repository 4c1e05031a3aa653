package edit

import (
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/home"
	"github.com/skep/skep/internal/wire"
	"github.com/skep/skep/skeptype"
)

// cutOff keeps an attempt that still runs from making a change that the model has been told was not made.
//
// An attempt writes its temporary files and then checks the mark. Conclude records the mark and then looks for those
// files. So either the attempt gives up, or Conclude waits for it.
type cutOff struct{ mark store.File[bool] }

var errCutOff = wire.Invalidf("this call was interrupted, and no file was changed")

func cutOffOf(h home.Home, agent skeptype.ID, key wire.EffectKey) cutOff {
	return cutOff{store.FileAt[bool](store.Work(h, agent).At("cut-off-" + string(key)))}
}

func (c cutOff) record() error { return c.mark.Write(true) }

func (c cutOff) check() error {
	marked, err := c.mark.Exists()
	if marked {
		return errCutOff
	}
	return err
}
