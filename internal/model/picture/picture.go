// Package picture makes an image fit to be sent to any model.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"slices"
	"sync"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // It registers the format.

	"github.com/skep/skep/internal/config"
	"github.com/skep/skep/internal/store"
	"github.com/skep/skep/internal/wire"
)

// These are the limits of what is read. A phone's photograph is well within them.
const (
	maxPixels = 64_000_000
	// MaxInMessage is how many images a prompt or a result may have.
	MaxInMessage = 20
)

// These are the most that the strictest provider takes of each of many images.
const (
	maxSide  = 2000
	maxBytes = 3_750_000
)

// Is reports whether a file that starts with these bytes is in a format that can be sent.
func Is(start []byte) bool {
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, http.DetectContentType(start))
}

// Picture is an image that every provider takes.
type Picture struct {
	Data           []byte
	MediaType      string
	Size, Original image.Point
}

// String tells a model the size, since the positions that it sees are those of the smaller image.
func (p Picture) String() string {
	said := fmt.Sprintf("an image of %d×%d pixels", p.Original.X, p.Original.Y)
	if p.Size != p.Original {
		said += fmt.Sprintf(", shown at %d×%d", p.Size.X, p.Size.Y)
	}
	return said
}

// Save stores the picture under its hash, so that a session has it once however often it is read.
func (p Picture) Save(texts store.Store) (wire.Image, error) {
	hash, err := texts.Put(string(p.Data))
	return wire.Image{Hash: hash, MediaType: p.MediaType}, err
}

// decoding lets one image be unpacked at a time, since each may take hundreds of megabytes.
var decoding sync.Mutex

// Fit checks an image, and shrinks it if it is too large. What is wrong with it is wire.ErrInvalid.
func Fit(data []byte) (Picture, error) {
	if len(data) > config.MaxImageBytes {
		return Picture{}, wire.Invalidf("the image is over %d MB: make a smaller copy", config.MaxImageBytes>>20)
	}
	if !Is(data) {
		return Picture{}, wire.Invalidf("it is no PNG, JPEG, GIF or WebP image: convert it to one")
	}
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err == nil && header.Width*header.Height > maxPixels {
		return Picture{}, wire.Invalidf("the image has over %d million pixels: make a smaller copy", maxPixels/1_000_000)
	}
	decoding.Lock()
	defer decoding.Unlock()
	var whole image.Image
	if err == nil {
		whole, err = imaging.Decode(bytes.NewReader(data), imaging.AutoOrientation(true))
	}
	size := image.Pt(header.Width, header.Height)
	// A JPEG may have to be turned upright, and a GIF may have more frames than the first.
	fits := (format == "png" || format == "webp") && len(data) <= maxBytes && max(size.X, size.Y) <= maxSide
	// Most viewers ignore a PNG's checksums, so files with wrong ones are in use.
	if fits && (err == nil || errors.Is(err, png.FormatError("invalid checksum"))) {
		return Picture{Data: data, MediaType: "image/" + format, Size: size, Original: size}, nil
	}
	if err != nil || whole.Bounds().Empty() {
		return Picture{}, wire.Invalidf("the image is damaged or cannot be read (%v): save it again as a PNG", err)
	}
	return shrink(whole, format != "jpeg")
}

// shrink keeps an image lossless if that fits, since screenshots have small print.
func shrink(whole image.Image, lossless bool) (Picture, error) {
	for side := maxSide; ; lossless = false {
		small := imaging.Fit(whole, side, side, imaging.Linear)
		fitted := Picture{MediaType: "image/png", Size: small.Bounds().Size(), Original: whole.Bounds().Size()}
		format := imaging.PNG
		if !lossless {
			fitted.MediaType, format = "image/jpeg", imaging.JPEG
			small = imaging.Overlay(imaging.New(fitted.Size.X, fitted.Size.Y, color.White), small, image.Point{}, 1)
			side = side * 3 / 4
		}
		var encoded bytes.Buffer
		err := imaging.Encode(&encoded, small, format, imaging.JPEGQuality(85))
		fitted.Data = encoded.Bytes()
		if err != nil || len(fitted.Data) <= maxBytes {
			return fitted, err
		}
	}
}
