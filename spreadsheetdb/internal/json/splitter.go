package json

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// A splitter reads JSON, and gives back every byte of it as it is written.
type splitter struct {
	*jsontext.Decoder
	// held is what the decoder has read after the offset given.
	held  bytes.Buffer
	given int64
}

func newSplitter(text io.Reader) *splitter {
	s := new(splitter)
	s.Decoder = jsontext.NewDecoder(io.TeeReader(text, &s.held), jsontext.AllowDuplicateNames(true))
	return s
}

// take returns the text that has been decoded since the last call. It lasts until more is.
func (s *splitter) take() []byte {
	size := s.InputOffset() - s.given
	s.given += size
	return s.held.Next(int(size))
}

// hasMore reports whether an item comes next. At a fault it does not, and whatever is read next reports that.
func (s *splitter) hasMore() bool {
	kind := s.PeekKind()
	return kind != '}' && kind != ']' && kind != 0
}

// token returns the next one, with all that comes before it.
func (s *splitter) token() (string, error) {
	_, err := s.ReadToken()
	return string(s.take()), err
}

// value returns the next one, and all that comes before it.
func (s *splitter) value() (before, value string, _ error) {
	raw, err := s.ReadValue()
	if err != nil {
		return "", "", err
	}
	text := string(s.take())
	return text[:len(text)-len(raw)], text[len(text)-len(raw):], nil
}

// key returns a member as far as its key.
func (s *splitter) key() (it item, err error) {
	it.lead, it.key, err = s.value()
	name, _ := jsontext.AppendUnquote(nil, []byte(it.key)) // the decoder has checked it
	it.name = string(name)
	return it, err
}

// copyValue copies one token, and more until they are back at a depth.
func (s *splitter) copyValue(to io.Writer, depth int) error {
	for {
		if _, err := s.ReadToken(); err != nil {
			return err
		}
		if _, err := to.Write(s.take()); err != nil || s.StackDepth() == depth {
			return err
		}
	}
}

// rest returns all that follows the last item.
func (s *splitter) rest() (string, error) {
	for {
		if _, err := s.ReadToken(); errors.Is(err, io.EOF) {
			return s.held.String(), nil
		} else if err != nil {
			return "", err
		}
	}
}
