package syntax

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// IsVector reports whether the type is VECTOR. The servers take and give its values as packed 32-bit
// floats. Everywhere else they are text such as [1,2.5], since the servers' own text has only six digits.
func IsVector(t schema.Type) bool { return t.Kind == schema.Other && BaseOf(t) == "vector" }

var errNoVector = errors.New("is not a list of numbers such as [1,2.5]")

// PackVector turns the text of a vector into the server's bytes.
func PackVector(text string) (packed []byte, err error) {
	var numbers []*float32
	if json.Unmarshal([]byte(text), &numbers) != nil || len(numbers) == 0 || slices.Contains(numbers, nil) {
		return nil, errNoVector
	}
	for _, number := range numbers {
		packed = binary.LittleEndian.AppendUint32(packed, math.Float32bits(*number))
	}
	return packed, nil
}

// VectorText is the shortest text that gives the server's bytes back.
func VectorText(packed []byte) string {
	var numbers []string
	for ; len(packed) >= 4; packed = packed[4:] {
		number := math.Float32frombits(binary.LittleEndian.Uint32(packed))
		numbers = append(numbers, strconv.FormatFloat(float64(number), 'g', -1, 32))
	}
	return "[" + strings.Join(numbers, ",") + "]"
}

// vectorMisfit is for a change of type that has a vector at either end. The server would take text for packed floats.
func vectorMisfit(from, to schema.Type, value string) string {
	dimensions, _ := SizesOf(to)
	switch {
	case from.Kind == schema.Other && from.Native == "": // a `using` expression
		return ""
	case IsVector(from) && to.Kind == schema.Blob:
		return fmt.Sprintf("LENGTH(%s) > %d", value, ByteLimit(to))
	case IsVector(to) && (IsVector(from) || from.Kind.IsBytes()):
		return fmt.Sprintf("LENGTH(%s) > %d OR LENGTH(%[1]s) %% 4 <> 0", value, 4*dimensions)
	default:
		return "1 = 1"
	}
}
