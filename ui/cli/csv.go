package cli

import (
	"encoding/csv"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/jszwec/csvutil"
)

// formulaSafeWriter prefixes text cells that a spreadsheet would evaluate as formulas.
type formulaSafeWriter struct{ *csv.Writer }

func (s formulaSafeWriter) Write(cells []string) error {
	for i, cell := range cells {
		if text := strings.TrimSpace(cell); text != "" && strings.ContainsRune("=+-@", rune(text[0])) {
			if _, err := strconv.ParseFloat(cell, 64); err != nil {
				cells[i] = "'" + cell
			}
		}
	}
	return s.Writer.Write(cells)
}

// writeCSV writes rows, after a header of their JSON field names if withHeader is true.
func writeCSV[Row any](out io.Writer, rows []Row, withHeader bool) error {
	writer := csv.NewWriter(out)
	encoder := csvutil.NewEncoder(formulaSafeWriter{writer})
	encoder.Tag = "json"
	encoder.AutoHeader = false
	var err error
	if withHeader {
		err = encoder.EncodeHeader(new(Row))
	}
	err = errors.Join(err, encoder.Encode(rows))
	writer.Flush()
	return errors.Join(err, writer.Error())
}
