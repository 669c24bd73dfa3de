package xmltree

import (
	"regexp"
	"testing"
)

const sample = `<?xml version="1.0"?>` + "\n" +
	`<x:a xmlns:r='u' r = '1'> <!-- <c/> --><x:b k="&lt;"/><x:c>one<d>&amp;</d></x:c><e></e> </x:a>`

func TestOnlyWhatIsChangedChanges(t *testing.T) {
	document, err := Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	root := document.Root()
	read := root.Attribute("r") + root.Child("b").Attribute("k") + root.Child("c").Text() + root.Prefix()
	if read != "1<one&x:" {
		t.Errorf("read %s", read)
	}
	root.SetNumber("r", 2)
	root.Child("b").Unset("k")
	root.Child("b").SetText("<")
	root.Keep(func(child *Element) bool { return !child.Is("c") })
	root.Add(New("<f/>"))
	want := `<?xml version="1.0"?>` + "\n" + `<x:a xmlns:r='u' r = "2"> <!-- <c/> --><x:b>&lt;</x:b><e></e><f/> </x:a>`
	if got := string(document.AppendTo(nil)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

// An end tag is written from the start tag, so only its spelling may differ.
func FuzzWalkChangesNothing(f *testing.F) {
	f.Add(sample)
	endTag := regexp.MustCompile(`</[^>]*>`)
	f.Fuzz(func(t *testing.T, xml string) {
		document, err := Parse([]byte(xml))
		if err != nil {
			return
		}
		document.Walk(func(e *Element) { _ = e.Attribute("r") + e.Text() })
		got := string(document.AppendTo(nil))
		if endTag.ReplaceAllString(got, "") != endTag.ReplaceAllString(xml, "") {
			t.Errorf("got %q", got)
		}
	})
}
