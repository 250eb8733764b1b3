package model

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// HashValues returns a hash of numbers and texts that is the same in every process.
func HashValues(numbers []int64, texts ...string) uint64 {
	data := make([]byte, 0, 256)
	for _, number := range numbers {
		data = binary.LittleEndian.AppendUint64(data, uint64(number))
	}
	for _, text := range texts {
		data = append(append(data, text...), 0)
	}
	return xxhash.Sum64(data)
}
