package step

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

var jsonDecoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// atPath returns the part of a valid JSON text that names and list positions lead to. A null on the way is the result.
func atPath(document []byte, path []string) (_ []byte, found bool) {
	decoder := jsonDecoders.Get().(*jsontext.Decoder)
	defer jsonDecoders.Put(decoder)
	for _, part := range path {
		if document == nil || string(document) == "null" {
			break
		}
		document = member(decoder, document, part)
	}
	return document, document != nil
}

// member returns what an object has under a name, or a list at a position, or nil. Of a name that repeats, the last counts.
func member(decoder *jsontext.Decoder, document []byte, name string) (found []byte) {
	decoder.Reset(bytes.NewBuffer(document), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	start, _ := decoder.ReadToken() // the text is valid, so no read fails
	kind := start.Kind()
	if kind != '{' && kind != '[' {
		return nil
	}
	position := -1
	if number, err := strconv.Atoi(name); kind == '[' && err == nil {
		position = number
	}
	for at := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; at++ {
		wanted := at == position
		if kind == '{' {
			key, _ := decoder.ReadToken()
			wanted = key.String() == name
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return nil
		}
		if wanted {
			end := decoder.InputOffset()
			found = document[end-int64(len(value)) : end]
		}
	}
	return found
}
