package disk

import (
	"errors"
	"fmt"
	"io/fs"
)

// Damage is a file of skep's own that is missing, or no longer holds what was written. No retry can cure it.
type Damage struct {
	Path   string
	Cause  error  // fs.ErrNotExist if the file is missing
	Remedy string // a way out other than a backup, if there is one
}

func (d *Damage) Error() string {
	said := fmt.Sprintf("%s is damaged (%v): restore it from a backup", d.Path, d.Cause)
	if errors.Is(d.Cause, fs.ErrNotExist) {
		said = d.Path + " is missing: restore it from a backup"
	}
	if d.Remedy != "" {
		said += ", or " + d.Remedy
	}
	return said
}

func (d *Damage) Unwrap() error { return d.Cause }

// IsDamage reports whether an error is, or holds, a Damage.
func IsDamage(err error) bool {
	_, damaged := errors.AsType[*Damage](err)
	return damaged
}

// IgnoreDamage drops a Damage. It is for work that has been done, though a file that tells of it cannot be read.
func IgnoreDamage(err error) error {
	if IsDamage(err) {
		return nil
	}
	return err
}
