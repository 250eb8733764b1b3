package history

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/warmtop/warmtop/model"
)

var (
	errChecksum        = errors.New("history record: checksum mismatch")
	errInvalidEncoding = errors.New("history record: invalid encoding")
)

// AppendChecksum appends the CRC-32 of data to it.
func AppendChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

// VerifyChecksum is the inverse of AppendChecksum.
func VerifyChecksum(data []byte) ([]byte, error) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errChecksum
	}
	return data[:end], nil
}

// codec appends values to data, or consumes them from it. One function can thus define a layout for both
// directions. It writes through a value's pointer only when it decodes.
type codec struct {
	data       []byte
	isDecoding bool
	isInvalid  bool
	// lastTime is the base of the next timestamp, which is stored as a difference.
	lastTime model.Millis
}

// codeInt codes a zigzag varint.
func codeInt[T ~int64 | ~int32 | ~uint32 | ~uint8](c *codec, value *T) {
	if !c.isDecoding {
		c.data = binary.AppendVarint(c.data, int64(*value))
		return
	}
	if len(c.data) > 0 && c.data[0] == 0 { // Most values are zero.
		*value, c.data = 0, c.data[1:]
		return
	}
	number, size := binary.Varint(c.data)
	*value, c.data, c.isInvalid = T(number), c.data[max(size, 0):], c.isInvalid || size <= 0
}

func (c *codec) codeTime(value *model.Millis) {
	difference := *value - c.lastTime
	codeInt(c, &difference)
	if c.lastTime += difference; c.isDecoding {
		*value = c.lastTime
	}
}

// consume returns the next count bytes, or nil if there are fewer.
func (c *codec) consume(count int64) (consumed []byte) {
	if count < 0 || count > int64(len(c.data)) {
		c.isInvalid = true
		return nil
	}
	consumed, c.data = c.data[:count], c.data[count:]
	return consumed
}

// codeHash codes eight little-endian bytes.
func (c *codec) codeHash(value *uint64) {
	if !c.isDecoding {
		c.data = binary.LittleEndian.AppendUint64(c.data, *value)
	} else if data := c.consume(8); data != nil {
		*value = binary.LittleEndian.Uint64(data)
	}
}

func (c *codec) codeFloat(value *float64) {
	bits := math.Float64bits(*value)
	if c.codeHash(&bits); c.isDecoding {
		*value = math.Float64frombits(bits)
	}
}

func (c *codec) codeBool(value *bool) {
	var number uint8
	if *value {
		number = 1
	}
	if codeInt(c, &number); c.isDecoding {
		*value = number != 0
	}
}

// codeString codes a length and the bytes.
func (c *codec) codeString(value *string) {
	length := int64(len(*value))
	if codeInt(c, &length); c.isDecoding {
		*value = string(c.consume(length))
	} else {
		c.data = append(c.data, *value...)
	}
}

// codeList codes a count and the items of list in the index range [first, end). It appends decoded items to list.
func codeList[T any](c *codec, list *[]T, first, end int, codeItem func(*codec, *T)) {
	items := (*list)[min(first, len(*list)):min(end, len(*list))]
	count := int64(len(items))
	if codeInt(c, &count); c.isDecoding {
		if count < 0 || count > int64(len(c.data)) {
			c.isInvalid = true
			return
		}
		start := len(*list)
		*list = slices.Grow(*list, int(count))[:start+int(count)]
		items = (*list)[start:]
	}
	for i := range items {
		codeItem(c, &items[i])
	}
}
