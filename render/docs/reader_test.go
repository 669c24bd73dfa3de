package docs_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

// These tests do what a new reader of the site does.

func (b browser) resize(width, height int64) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetDeviceMetricsOverride,
		emulation.SetDeviceMetricsOverrideParams{Width: width, Height: height, DeviceScaleFactor: 1})
	must(b.t, err)
}

func (b browser) pointAt(x, y float64) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: x, Y: y})
	must(b.t, err)
}

// press types a character as a keyboard does, so that a page can keep it from being entered.
func (b browser) press(key string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key})
	must(b.t, err)
}

// holds fails unless a condition is true once the page has been drawn. In it, $ finds an element and box gives its place.
func (b browser) holds(what, condition string) {
	b.t.Helper()
	if !value[bool](b, `new Promise(done => requestAnimationFrame(() => setTimeout(done, 30))).then(() => {
		const $ = s => document.querySelector(s), all = s => [...document.querySelectorAll(s)];
		const box = e => (e.tagName ? e : $(e)).getBoundingClientRect();
		const inView = e => box(e).top >= 0 && box(e).bottom <= innerHeight && box(e).left >= 0 && box(e).right <= innerWidth;
		return !!(`+condition+`)})`) {
		b.t.Errorf("%s: not so that %s", value[string](b, "document.title + ' at ' + innerWidth"), what)
	}
}

func site(t *testing.T, s *schema.Schema, options docs.Options) func(page string) string {
	dir := t.TempDir()
	options.Format = docs.HTML
	_, err := docs.Write(t.Context(), dir, s, options)
	must(t, err)
	return func(page string) string { return filepath.Join(dir, page+".html") }
}

func TestSearchShowsTheRowAndCanBeUsedAgain(t *testing.T) {
	b := newBrowser(t)
	b.resize(1280, 800)
	for _, s := range []*schema.Schema{rendertest.Hub(40, 0), rendertest.Hub(9, 25)} {
		b.open(site(t, s, docs.Options{})("index"))
		b.search("field_02")
		b.follow(chromedp.KeyEvent("\r"))
		b.holds("the row is in view", `inView(".found") && $(".found td").textContent === "field_02"`)
		for _, column := range []string{"field_07", "field_03", "field_03"} {
			value[bool](b, "scrollTo(0, 0) === undefined")
			b.press("/")
			b.do(chromedp.KeyEvent(column + "\r"))
			b.holds("the next search finds "+column, `inView(".found") && $(".found td").textContent === "`+column+`"`)
		}
	}
}

func TestSearchPutsTheLikeliestFirst(t *testing.T) {
	s := &schema.Schema{
		Tables: []schema.Table{
			rendertest.Table("PlaylistTrack", "TrackId"), rendertest.Table("Track", "TrackId", "UnitPrice"),
			rendertest.Table("orders", "id"),
		},
		Objects: []schema.Object{
			{Kind: schema.Trigger, Name: "orders_audit", Table: "Track"}, {Kind: schema.View, Name: "sales"},
		},
	}
	s.Tables[2].Namespace = "shop"
	known := facts.New()
	known.Columns[schema.Name{Name: "sales"}] = []facts.Column{{Name: "revenue", Type: schema.Type{Kind: schema.Decimal}}}
	b := newBrowser(t)
	b.open(site(t, s, docs.Options{Facts: known})("index"))
	for query, want := range map[string]string{
		"orders": "shop.orders", "track.tr": "Track.TrackId", "track.price": "Track.UnitPrice", "revenue": "sales.revenue",
	} {
		b.search(query)
		b.expect("nav a:first-child span", want)
	}
	b.search("revenue")
	b.follow(chromedp.KeyEvent("\r"))
	b.expect("h1, .found td:first-child", "View sales", "revenue")
}

const textCanBeRead = `$("svg").getScreenCTM().a * 14 >= 11`

func TestDiagramsOpenAtASizeThatCanBeRead(t *testing.T) {
	b := newBrowser(t)
	pages := []string{
		site(t, rendertest.Library(), docs.Options{})("index"), site(t, rendertest.Tree(12), docs.Options{})("index"),
		site(t, rendertest.Hub(9, 25), docs.Options{})("tables/hub"), site(t, rendertest.Hub(80, 1), docs.Options{})("tables/hub"),
	}
	for _, page := range pages {
		b.resize(390, 800)
		b.open(page)
		b.holds("the text can be read", textCanBeRead)
		b.resize(1280, 800)
		b.open(page)
		b.holds("the text can be read", textCanBeRead)
		b.holds("every box is within the canvas, which the buttons are not", `box("menu").bottom <= box(".canvas").top &&
			all(".box").every(e => box(e).top >= box(".canvas").top && box(e).bottom <= box(".canvas").bottom &&
				box(e).left >= box(".canvas").left && box(e).right <= box(".canvas").right)`)
	}
	b.holds("a column is left out", `!$("svg").textContent.includes("field_79")`)
	b.do(chromedp.Click(`[title="Show more detail"]`))
	b.holds("every column is drawn", `$("svg").textContent.includes("field_79") && `+textCanBeRead)
}

func TestAnOverviewThatDoesNotFitOpensOnItsBusiestTable(t *testing.T) {
	b := newBrowser(t)
	page := site(t, rendertest.Hub(9, 25), docs.Options{})
	for _, width := range []int64{390, 1280} {
		b.resize(width, 800)
		b.open(page("index"))
		b.holds("the hub is in view", `inView('figure a[href$="hub.html"]') && box('figure a[href$="hub.html"]').top > box(".canvas").top`)
		b.holds("a hint says that there is more", `getComputedStyle($("output"), "::before").content.includes("Drag")`)
		b.do(chromedp.Click(`[title^="Show the whole"]`))
		b.holds("the hint goes when all is shown", `!$(".cropped")`)
	}
}

func TestEveryColumnOfAGridCanBeSeen(t *testing.T) {
	s := rendertest.Library()
	column := &s.Table(schema.Name{Name: "books"}).Columns[1]
	values := strings.Fields("awaiting_payment awaiting_shipment partially_shipped shipped delivered returned_to_sender cancelled")
	column.Type = schema.Type{Kind: schema.Enum, Values: values, Native: "enum('" + strings.Join(values, "','") + "')"}
	column.Comment = "Where the order is"
	page := site(t, s, docs.Options{})("tables/books")
	b := newBrowser(t)
	b.open(page)
	for _, width := range []int64{390, 850, 1280} {
		b.resize(width, 800)
		b.holds("no cell is off the screen", `all("td").every(e => box(e).right <= innerWidth) &&
			all("html, table").every(e => e.scrollWidth <= e.clientWidth)`)
	}
	b.holds("a long type may break after each comma", `all("td.long code wbr").length === 6`)
	b.holds("a wide window has a grid with its header", `box("th").height > 0`)
}

func TestKeyboardPhoneAndPrinter(t *testing.T) {
	page := site(t, rendertest.Library(), docs.Options{Title: "Café"})
	b := newBrowser(t)
	b.open(page("index"))
	b.holds("the title has one font, the system's", `getComputedStyle($("h1")).fontFamily.startsWith("system-ui")`)
	b.do(chromedp.KeyEvent("\t"))
	b.holds("the first stop is a link that skips the list", `document.activeElement === $("#skip") && inView("#skip")`)
	b.do(chromedp.KeyEvent("\r\t"))
	b.holds("the next stop is on the page", `$("main").contains(document.activeElement)`)

	b.do(chromedp.Click(`[title="Zoom in"]`))
	zoomed := value[float64](b, `document.querySelector("svg").getScreenCTM().a`)
	b.resize(390, 700)
	b.holds("the zoom stays", fmt.Sprintf(`Math.abs($("svg").getScreenCTM().a - %f) < 0.01`, zoomed))
	b.do(chromedp.Click(`[title="Fill the window"]`))
	b.holds("there is a way out", `inView("menu button:last-child") && $("menu button:last-child").textContent === "Close"`)
	b.do(chromedp.Click(`menu button:last-child`))
	b.holds("the page is back", `!$(".expanded")`)

	b.resize(1280, 500)
	b.open(page("tables/cards"))
	b.follow(chromedp.Click(`td a[href*="#"]`))
	b.holds("a link to a trigger leads to it", `inView(".found") && $(".found").textContent === "Trigger issue_card"`)

	b.do(chromedp.Click("#theme"))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	must(t, err)
	b.holds("a dark page prints dark on white", `document.documentElement.dataset.theme === "dark" &&
		getComputedStyle(document.body).color.match(/\d+/)[0] < 128 && getComputedStyle($(".box rect")).fill.match(/\d+/)[0] > 128`)
}

func TestThemeFollowsToAPageThatWasKeptAsItWas(t *testing.T) {
	b := newBrowser(t)
	b.open(site(t, rendertest.Library(), docs.Options{})("index"))
	// This is all that a page in the back/forward cache learns of a choice on another.
	b.holds("it turns dark", `(localStorage.setItem("schemactl-theme", "dark"),
		dispatchEvent(new PageTransitionEvent("pageshow", {persisted: true})), document.documentElement.dataset.theme === "dark")`)
}

func TestPointingLightsUpRelationsAndShowsComments(t *testing.T) {
	s := rendertest.Hub(3, 3)
	s.Tables[1].Comment = "The first child"
	s.Tables[1].Columns[2].Comment = "Free text"
	b := newBrowser(t)
	b.open(site(t, s, docs.Options{})("index"))
	const lit = ".box.lit .class_header + text, output"
	x, y, _ := b.place(`a[href$="child_00.html"] .class_header`)
	b.pointAt(x, y)
	b.expect(lit, "child_00: The first child", "child_00", "hub")
	b.holds("one edge is lit", `all(".edge.lit").length === 1`)
	const rowHeight = 28
	b.pointAt(x, y+3*rowHeight)
	b.expect("output", "child_00.note: Free text")

	at := value[[2]float64](b, `(() => {
		const path = document.querySelectorAll(".edge > path")[2];
		const {x, y} = path.getPointAtLength(18).matrixTransform(path.getScreenCTM());
		return [x, y + 3];
	})()`)
	b.pointAt(at[0], at[1])
	b.expect(lit, "child_02 (hub_id) → hub (id)", "child_02", "hub")
	b.pointAt(1, 1)
	b.expect(lit, "")
}

func TestPathBetweenTwoTables(t *testing.T) {
	s := rendertest.Hub(1, 2)
	s.Tables = append(s.Tables, rendertest.Table("island", "id"))
	b := newBrowser(t)
	b.open(site(t, s, docs.Options{})("tables/child_00"))
	b.do(chromedp.SendKeys("#to", "Child_01"))
	b.expect("#path a, #path pre", "child_00", "hub", "child_01", `SELECT *
FROM "child_00"
JOIN "hub" ON "child_00"."hub_id" = "hub"."id"
JOIN "child_01" ON "child_01"."hub_id" = "hub"."id"`)
	value[string](b, `document.getElementById("to").value = ""`)
	b.do(chromedp.SendKeys("#to", "island"))
	b.expect("#path", "No chain of relations leads there.")
}
