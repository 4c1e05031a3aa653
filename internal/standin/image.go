package standin

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	_ "image/jpeg" // These register the formats.
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp"
)

// These are Anthropic's limits, which are the strictest.
const (
	manyImages     = 20
	maxSideOfMany  = 2000
	maxImageBase64 = 5 << 20
	imageTokens    = 1500
)

// addImage checks an image, given as a data URL.
func (r *Request) addImage(url string) error {
	mediaType, encoded, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";base64,")
	data, _ := base64.StdEncoding.DecodeString(encoded)
	header, format, err := image.DecodeConfig(bytes.NewReader(data))
	r.Images++
	r.longestSide = max(r.longestSide, header.Width, header.Height)
	r.addBlock(r.sign(encoded), false)
	r.blocks[len(r.blocks)-1].tokens = imageTokens
	switch {
	case err != nil || mediaType != "image/"+format:
		return errors.New("could not process image: it does not match its media type")
	case len(encoded) > maxImageBase64:
		return errors.New("image exceeds 5 MB maximum")
	case r.Images > manyImages && r.longestSide > maxSideOfMany:
		return errors.New("at least one of the image dimensions exceed max allowed size for many-image requests")
	}
	return nil
}
