package picture

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/disintegration/imaging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skep/skep/internal/wire"
)

func encode(t *testing.T, whole image.Image, format imaging.Format) []byte {
	var encoded bytes.Buffer
	require.NoError(t, imaging.Encode(&encoded, whole, format))
	return encoded.Bytes()
}

func blank(width, height int) image.Image { return image.NewGray(image.Rect(0, 0, width, height)) }

func TestEachFormatComesOutSmallEnough(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 1100, 1000))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	webp, _ := base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
	const turnedRight = "\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01" +
		"\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	for want, data := range map[string][]byte{
		"image/png an image of 30×20 pixels":                      encode(t, blank(30, 20), imaging.PNG),
		"image/png an image of 4000×100 pixels, shown at 2000×50": encode(t, blank(4000, 100), imaging.PNG),
		"image/png an image of 9000×1 pixels, shown at 2000×1":    encode(t, blank(9000, 1), imaging.PNG),
		"image/jpeg an image of 1100×1000 pixels":                 encode(t, noise, imaging.PNG),
		"image/png an image of 3×2 pixels":                        encode(t, blank(3, 2), imaging.GIF),
		"image/webp an image of 1×1 pixels":                       webp,
		"image/jpeg an image of 20×30 pixels": slices.Insert(encode(t, blank(30, 20), imaging.JPEG), 2,
			[]byte(turnedRight)...),
	} {
		fitted, err := Fit(data)
		require.NoError(t, err, want)
		assert.Equal(t, want, fitted.MediaType+" "+fitted.String())
		assert.LessOrEqual(t, len(fitted.Data), maxBytes)
		header, format, err := image.DecodeConfig(bytes.NewReader(fitted.Data))
		require.NoError(t, err)
		assert.Equal(t, fitted.MediaType, "image/"+format)
		assert.Equal(t, fitted.Size, image.Pt(header.Width, header.Height))
	}
}

func TestWhatCannotBeSentIsRefusedWithTheWayOut(t *testing.T) {
	whole := encode(t, blank(30, 20), imaging.PNG)
	huge := slices.Clone(whole)
	binary.BigEndian.PutUint64(huge[16:], 50_000<<32|50_000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	for want, data := range map[string][]byte{
		"convert it": []byte("<svg/>"), "damaged": whole[:len(whole)-20], "million pixels": huge,
		"over 32 MB": make([]byte, 33<<20),
	} {
		_, err := Fit(data)
		assert.ErrorIs(t, err, wire.ErrInvalid)
		assert.ErrorContains(t, err, want)
	}
}
