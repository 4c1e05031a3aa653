package pipeline

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/skep/skep/internal/swarm/items"
	"github.com/skep/skep/internal/sys/text"
)

// line is one element of the JSON list that a gathering agent is given.
type line struct {
	json  string
	items int // how many it stands for
}

// lineOf gives an item that was selected several times a count.
func lineOf(it *item) line {
	if it.count == 1 {
		return line{string(it.value), 1}
	}
	object, name := items.ObjectOf(it.value), "count"
	if it.columns == nil {
		object = items.Object{{Name: "item", Value: it.value}}
	}
	for slices.Contains(it.columns, name) {
		name = "skep_" + name
	}
	return line{append(object, items.Member{Name: name, Value: []byte(strconv.Itoa(it.count))}).String(), 1}
}

func lineOfNotes(share []line, notes string) line {
	count := 0
	for _, each := range share {
		count += each.items
	}
	return line{fmt.Sprintf(`{"items":%d,"notes":%s}`, count, text.JSON(notes, "")), count}
}

const separator = ",\n"

func (l line) size() int { return len(l.json) + len(separator) }

func sizeOf(lines []line) (size int) {
	for _, each := range lines {
		size += each.size()
	}
	return size
}

func listOf(lines []line) string {
	written := make([]string, len(lines))
	for i, each := range lines {
		written[i] = each.json
	}
	return "[\n" + strings.Join(written, separator) + "\n]"
}

// divide makes shares that each fit some room. Where a share ends depends on the lines near there, and not on how far
// that is from the start. So a line that is added later changes only the shares around it, and the rest keep their notes.
func divide(whole []line, room int) (shares [][]line) {
	var lines []line
	for _, each := range whole {
		lines = append(lines, each.cut(room)...)
	}
	for len(lines) > 0 {
		end, size, lowest := 0, 0, ^uint32(0)
		for i, each := range lines {
			size += each.size()
			if size > room {
				break
			}
			// A share ends at the line of its second half that has the lowest checksum, unless the rest fits.
			if sum := crc32.ChecksumIEEE([]byte(each.json)); size < room/2 || i == len(lines)-1 {
				end = i + 1
			} else if sum <= lowest {
				end, lowest = i+1, sum
			}
		}
		shares, lines = append(shares, lines[:end]), lines[end:]
	}
	return shares
}

// cut makes pieces of a line that is too long for some room.
func (l line) cut(room int) (pieces []line) {
	if l.size() <= room {
		return []line{l}
	}
	const frame = 80 // for the words around a piece
	for rest := l.json; rest != ""; {
		length := min(len(rest), room-frame)
		for length < len(rest) && !utf8.RuneStart(rest[length]) {
			length--
		}
		// Quoting makes a piece longer.
		for len(text.JSON(rest[:length], "")) > room-frame {
			length = len(text.Head(rest, utf8.RuneCountInString(rest[:length])*3/4))
		}
		written := fmt.Sprintf(`{"piece_of_one_long_item":%d,"text":%s}`, len(pieces)+1, text.JSON(rest[:length], ""))
		pieces, rest = append(pieces, line{json: written}), rest[length:]
	}
	pieces[0].items = l.items
	return pieces
}
