package svg

import (
	"bytes"
	"encoding/xml"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/rendertest"
)

func newPainter(t *testing.T) *Painter {
	t.Helper()
	p, err := NewPainter()
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPictureIsXMLThatShowsEveryRow(t *testing.T) {
	p := newPainter(t)
	for _, s := range rendertest.Troublesome(200) {
		d := newDiagram(t, s, diagram.Options{})
		picture, err := p.File(d)
		if err != nil {
			t.Fatal(err)
		}
		var parsed struct {
			Groups []struct {
				Class string   `xml:"class,attr"`
				Texts []string `xml:"g>text"`
			} `xml:"g"`
		}
		if err := xml.Unmarshal(picture, &parsed); err != nil {
			t.Fatalf("%v in %s", err, picture)
		}
		var want, got []string
		for _, box := range d.Boxes {
			want = append(want, names.Printable(box.Title))
			for _, row := range box.Rows {
				want = append(want, names.Printable(row.Name), names.Printable(row.Type), strings.Join(row.Keys, ", "))
			}
		}
		edges := 0
		for _, group := range parsed.Groups {
			got = append(got, group.Texts...)
			edges += strings.Count(group.Class, " edge")
		}
		if diff := cmp.Diff(want, got); diff != "" || edges != len(d.Edges) {
			t.Fatalf("%d of %d edges: %s", edges, len(d.Edges), diff)
		}
	}
}

func TestPictureDoesNotDependOnWhatWasDrawnBefore(t *testing.T) {
	used := newPainter(t)
	for _, s := range append(rendertest.Troublesome(3), rendertest.Library(), rendertest.Tangle(1), rendertest.Tree(60)) {
		for _, group := range []diagram.Grouping{"", diagram.ByPrefix} {
			d := newDiagram(t, s, diagram.Options{Group: group})
			var fresh bytes.Buffer
			if err := Write(&fresh, d); err != nil {
				t.Fatal(err)
			}
			if again, err := used.File(d); err != nil || !bytes.Equal(again, fresh.Bytes()) {
				t.Fatalf("two pictures of %s differ (%v)", s.Tables[0].Name, err)
			}
		}
	}
}
