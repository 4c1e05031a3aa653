package tools

import (
	"fmt"
	"os"

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/model/picture"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/sys/disk"
	"github.com/skep/skep/internal/wire"
)

// isImage goes by a file's first bytes, and not by its name.
func isImage(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	start, _ := disk.ReadAtMost(path, 16)
	return picture.Is(start) && !isText(path)
}

// isText tells an image from a text that only starts like one.
func isText(path string) bool {
	_, file, err := openText(path)
	if err == nil {
		_ = file.Close()
	}
	return err == nil
}

func (in *Invocation) readImage(path string) (Result, error) {
	data, err := disk.ReadAtMost(path, config.MaxImageBytes+1)
	if err != nil {
		return Result{}, wire.Invalidf("%w", err)
	}
	fitted, err := picture.Fit(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", in.displayPath(path), err)
	}
	saved, err := fitted.Save(store.Of(in.Home, in.Agent))
	return Result{Text: fmt.Sprintf("%s is %v.", in.displayPath(path), fitted), Images: []wire.Image{saved}}, err
}

// keepImage stores an image of a result that already has some.
func (in *Invocation) keepImage(data []byte, earlier int) (wire.Image, error) {
	if earlier == picture.MaxInMessage {
		return wire.Image{}, fmt.Errorf("a result may show %d images", picture.MaxInMessage)
	}
	fitted, err := picture.Fit(data)
	if err != nil {
		return wire.Image{}, err
	}
	return fitted.Save(store.Of(in.Home, in.Agent))
}
