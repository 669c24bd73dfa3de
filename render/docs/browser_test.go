package docs_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser fails the test, when it ends, if a page wrote to the console.
func newBrowser(t *testing.T) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testdb.Program(t, "chromium", "chromium-browser", "google-chrome")), chromedp.WindowSize(1300, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopTimer := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	b := browser{t, ctx}
	console := chromedp.Console(ctx)
	t.Cleanup(func() {
		defer stopTimer()
		defer stopProcess()
		defer stopTab()
		const last = "the last message"
		value[bool](b, `console.log("`+last+`") === undefined`)
		for message, err := range console {
			must(t, err)
			if message.Text == last {
				break
			}
			t.Errorf("in the console: %s", message)
		}
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) open(file string) {
	b.t.Helper()
	b.do(chromedp.Navigate((&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(file), "/")}).String()))
}

// follow does what loads another page, and waits for it.
func (b browser) follow(step chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.ctx, step)
	must(b.t, err)
}

func value[T any](b browser, script string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	must(b.t, err)
	return result
}

func (b browser) expect(selector string, want ...string) {
	b.t.Helper()
	got := value[[]string](b, "[...document.querySelectorAll(`"+selector+"`)].map(e => e.textContent)")
	if diff := cmp.Diff(want, got); diff != "" {
		b.t.Errorf("%s: %s", selector, diff)
	}
}

func (b browser) search(query string) {
	b.t.Helper()
	value[string](b, `document.getElementById("search").value = ""`)
	b.do(chromedp.SendKeys("#search", query))
}

// place gives the centre and the width of an element, once it is drawn.
func (b browser) place(selector string) (x, y, width float64) {
	b.t.Helper()
	r := value[[3]float64](b, "new Promise(done => requestAnimationFrame(() => setTimeout(done))).then(() => {"+
		"const r = document.querySelector(`"+selector+"`).getBoundingClientRect(); return [r.x + r.width/2, r.y + r.height/2, r.width]})")
	return r[0], r[1], r[2]
}

func TestSiteSearch(t *testing.T) {
	b := newBrowser(t)
	b.open(filepath.Join(generated(t, rendertest.Library(), docs.HTML), "index.html"))
	b.expect("nav span", "authors", "books", "branches", "cards", "copies", "loans", "members", "settings", "overdue")
	for query, want := range map[string][]string{
		"BRANCH":     {"branches", "copies.branch_id", "members.branch_id"},
		"loans due":  {"loans.due", "overdue"},
		"authors.bo": {"authors.born"},
		"hyphens":    {"books.isbn"},
		"issue":      {"members.issue_card"},
	} {
		b.search(query)
		b.expect("nav span", want...)
	}
	b.search("zebra")
	b.expect("nav *", "Nothing matches.")

	b.search("isbn")
	b.follow(chromedp.KeyEvent("\r"))
	b.expect("h1, .found td:first-child", "books", "isbn")
	b.expect("nav [aria-current] span", "books")
}

func TestSiteDiagramsPanZoomAndOpenTables(t *testing.T) {
	b := newBrowser(t)
	b.open(filepath.Join(generated(t, rendertest.Library(), docs.HTML), "index.html"))
	const copies = `figure a[href$="copies.html"]`
	_, _, fitted := b.place(copies)
	b.do(chromedp.Click(`[title="Zoom in"]`))
	x, y, zoomed := b.place(copies)
	if zoomed < 1.3*fitted {
		t.Errorf("zooming in made %.0f pixels %.0f", fitted, zoomed)
	}
	b.do(chromedp.DragAndDropXY(x, y, x+60, y-30))
	b.expect("h1", "Database schema")
	if toX, toY, _ := b.place(copies); toX < x+55 || toY > y-25 {
		t.Errorf("dragging moved the table from %.0f,%.0f to %.0f,%.0f", x, y, toX, toY)
	}
	b.do(chromedp.Click(`[title^="Show the whole"]`))
	x, y, again := b.place(copies)
	if again != fitted {
		t.Errorf("fitted again, %.0f pixels are %.0f", fitted, again)
	}
	b.follow(chromedp.MouseClickXY(x, y))
	b.expect("h1", "copies")
	x, y, _ = b.place(`figure a[href="loans.html"]`)
	b.follow(chromedp.MouseClickXY(x, y))
	b.follow(chromedp.Click(`td a[href$="overdue.html"]`))
	b.expect("h1", "View overdue")

	b.open(filepath.Join(generated(t, rendertest.Tree(100), docs.HTML), "index.html"))
	group := value[string](b, `document.querySelector("figure a text").textContent`)
	x, y, _ = b.place("figure a")
	b.follow(chromedp.MouseClickXY(x, y))
	b.expect("h1", "Around "+group)
}

func TestSiteFollowsTheSystemThemeUntilOneIsChosen(t *testing.T) {
	b := newBrowser(t)
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	must(t, err)
	dir := generated(t, rendertest.Library(), docs.HTML)
	expectLight := func(want bool) {
		t.Helper()
		got := value[[]bool](b, `[getComputedStyle(document.body).backgroundColor,
			getComputedStyle(document.querySelector(".box rect")).fill]
			.map(colour => colour.match(/\d+/)[0] > 128)`)
		if diff := cmp.Diff([]bool{want, want}, got); diff != "" {
			t.Errorf("the page and its picture are light: %s", diff)
		}
	}
	b.open(filepath.Join(dir, "index.html"))
	expectLight(false)
	b.do(chromedp.Click("#theme"))
	expectLight(true)
	b.open(filepath.Join(dir, "tables", "books.html"))
	expectLight(true)
}

// The layout works with estimated widths; this measures the text as drawn.
func TestDrawnTextStaysInItsPlace(t *testing.T) {
	const misplaced = `document.fonts.ready.then(() => {
		const texts = [...document.querySelectorAll("text")].filter(t => t.textContent.trim());
		const box = e => e.getBoundingClientRect();
		const meet = (a, b) => Math.min(a.right, b.right) > Math.max(a.left, b.left) &&
				Math.min(a.bottom, b.bottom) > Math.max(a.top, b.top) + 3;
		return texts.filter(t => {
			const own = box(t), frame = box(t.closest(".box")?.querySelector("rect") ?? document.querySelector(".paper"));
			return own.left < frame.left || own.right > frame.right || texts.some(other => other !== t && meet(own, box(other)));
		}).map(t => t.textContent)
			.concat([...document.fonts].filter(f => f.status === "loaded").length === 2 ? [] : ["the fonts are not in use"]);
	})`
	b := newBrowser(t)
	for _, s := range append([]*schema.Schema{rendertest.Library(), rendertest.Tree(100)}, rendertest.Troublesome(5)...) {
		b.open(filepath.Join(generated(t, s, docs.Markdown), "README.svg"))
		if texts := value[[]string](b, misplaced); len(texts) > 0 {
			t.Errorf("%q", texts)
		}
	}
}

func TestSiteFindsAnyName(t *testing.T) {
	b := newBrowser(t)
	s := rendertest.Awkward()
	s.Tables[1].Columns[1].Name = `</script><img src=x> 100%`
	b.open(filepath.Join(generated(t, s, docs.HTML), "index.html"))
	b.search("<img")
	b.follow(chromedp.Click("nav a"))
	b.expect("h1, .found td:first-child", "style", s.Tables[1].Columns[1].Name)
}
