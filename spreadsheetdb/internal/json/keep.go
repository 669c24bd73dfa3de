package json

import (
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// Keep copies the members of an older file that are not gone, as they are written
// there. If that file is only a list, bare is the name of its sheet.
func (w *Writer) Keep(old io.Reader, bare string, gone func(sheet string) bool) error {
	decoder := jsontext.NewDecoder(old, jsontext.AllowDuplicateNames(true))
	keep := func(name string) error {
		value, err := decoder.ReadValue()
		if err == nil && !gone(name) {
			_, err = io.WriteString(w.To, w.member(name)+string(value))
		}
		return err
	}
	if bare != "" {
		return keep(bare)
	}
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() == '"' {
		var name jsontext.Token
		if name, err = decoder.ReadToken(); err == nil {
			err = keep(name.String())
		}
	}
	return err
}
