package keeper

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
)

// folder is a command's files, held open so that its keeper finds them again if the home is moved while it runs.
type folder struct {
	root *os.Root // nil if it could not be opened, and then the path must do
	Command
}

func (c Command) openFolder() folder {
	root, _ := os.OpenRoot(c.Home.Commands(c.Owner))
	return folder{root: root, Command: c}
}

func (f folder) close() {
	if f.root != nil {
		_ = f.root.Close()
	}
}

func (f folder) use(do func(root *os.Root, key string) error) error {
	root := f.root
	if root == nil {
		opened, err := os.OpenRoot(f.Home.Commands(f.Owner))
		if err != nil {
			return err
		}
		defer opened.Close()
		root = opened
	}
	return do(root, string(f.Key))
}

func (f folder) has(suffix string) bool {
	return !errors.Is(f.use(func(root *os.Root, key string) error {
		_, err := root.Lstat(key + suffix)
		return err
	}), fs.ErrNotExist)
}

func (f folder) create(suffix string) (file *os.File, err error) {
	err = f.use(func(root *os.Root, key string) (err error) {
		file, err = root.OpenFile(key+suffix, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
		return err
	})
	return file, err
}

func (f folder) stopOrder() (order stopOrder, ordered bool) {
	err := f.use(func(root *os.Root, key string) error {
		written, err := root.ReadFile(key + ".stop")
		return cmp.Or(err, json.Unmarshal(written, &order))
	})
	return order, err == nil
}

// writeExit stores the exit durably, and whole or not at all.
func (f folder) writeExit(exit Exit) error {
	temp := ".exit-" + rand.Text()
	file, err := f.create(temp)
	if err != nil {
		return err
	}
	return f.use(func(root *os.Root, key string) error {
		if err := errors.Join(json.NewEncoder(file).Encode(exit), file.Sync(), file.Close()); err != nil {
			return errors.Join(err, root.Remove(key+temp))
		}
		if err := root.Rename(key+temp, key+".exit"); err != nil {
			return err
		}
		dir, err := root.Open(".")
		if err != nil {
			return err
		}
		return errors.Join(dir.Sync(), dir.Close())
	})
}
