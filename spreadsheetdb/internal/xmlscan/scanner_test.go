package xmlscan

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func scan(text string, size int64) (string, error) {
	var out strings.Builder
	s := New(strings.NewReader(text), size)
	for s.Next() {
		switch s.Kind {
		case Start:
			fmt.Fprintf(&out, "<%s", s.Name)
			for _, a := range s.Attributes {
				fmt.Fprintf(&out, " %s=%q", a.Name, s.Decode(nil, a.Value))
			}
			out.WriteByte('>')
		case End:
			out.WriteString("</>")
		case Text:
			out.Write(s.AppendText(nil))
		}
	}
	return out.String(), s.Err()
}

// scanByLibrary fails for what the scanner is not meant to read, too.
func scanByLibrary(text string) (string, error) {
	var out strings.Builder
	unsupported := errors.New("unsupported")
	for decoder, depth := xml.NewDecoder(strings.NewReader(text)), 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return out.String(), nil
		} else if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			fmt.Fprintf(&out, "<%s", token.Name.Local)
			names := token.Name.Local
			for _, a := range token.Attr {
				fmt.Fprintf(&out, " %s=%q", a.Name.Local, a.Value)
				names += a.Name.Local
			}
			out.WriteByte('>')
			if strings.Contains(names, ":") {
				return "", unsupported
			}
		case xml.EndElement:
			depth--
			out.WriteString("</>")
		case xml.CharData:
			if depth > 0 {
				out.Write(token)
			} else if strings.TrimSpace(string(token)) != "" {
				return "", unsupported
			}
		case xml.Directive:
			return "", unsupported
		}
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		`<?xml version="1.0"?><x:a x:b = 'c>"' d="&lt;&#x41;&#66;"><e/>f&amp;<!-- <g> --><![CDATA[<h>&]]></x:a >`,
		"<a>x\r\ny\r&#13;</a>", "<a><b", "<a>&b;</a>",
		"<!--><<-->",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := scan(text, int64(len(text)))
		if small, smallErr := scan(text, 0); (err == nil) != (smallErr == nil) || err == nil && small != got {
			t.Fatalf("with a small buffer: %q (%v)\nwith a large one: %q (%v)", small, smallErr, got, err)
		}
		// The library takes a lone surrogate for U+FFFD.
		if want, invalid := scanByLibrary(text); invalid == nil && !strings.Contains(want, "\ufffd") && (err != nil || got != want) {
			t.Fatalf("got %q (%v), encoding/xml has %q", got, err, want)
		}
	})
}

func TestTruncatedDocumentIsAnError(t *testing.T) {
	const document = `<a><b c="d">e</b><!-- f --></a>`
	for size := 1; size < len(document); size++ {
		if got, err := scan(document[:size], 0); err == nil {
			t.Errorf("%s gave %s", document[:size], got)
		}
	}
}
