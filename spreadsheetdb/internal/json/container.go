package json

import "strings"

// A container is a JSON object or list, or the values of JSON Lines, cut so that joining it gives the same text.
type container struct {
	// opening is all up to and with the bracket, and closing all that follows the last item.
	opening, closing string
	items            []item
	// lines is set for JSON Lines, which have no brackets and no commas.
	lines bool
}

type item struct {
	// lead is the comma and the space before the item.
	lead string
	// name is what key spells, and colon includes the space around it. All three are empty in a list.
	name, key, colon string
	value            string
}

func (c *container) isObject() bool { return strings.HasSuffix(c.opening, "{") }

// cut takes an object or a list.
func cut(text string) (_ *container, err error) {
	c := new(container)
	s := newSplitter(strings.NewReader(text))
	if c.opening, err = s.token(); err != nil {
		return nil, err
	}
	for err == nil && s.hasMore() {
		var it item
		if !c.isObject() {
			it.lead, it.value, err = s.value()
		} else if it, err = s.key(); err == nil {
			it.colon, it.value, err = s.value()
		}
		c.items = append(c.items, it)
	}
	if err == nil {
		c.closing, err = s.rest()
	}
	return c, err
}

func (c *container) String() string {
	var text strings.Builder
	text.WriteString(c.opening)
	for _, it := range c.items {
		for _, part := range [...]string{it.lead, it.key, it.colon, it.value} {
			text.WriteString(part)
		}
	}
	text.WriteString(c.closing)
	return text.String()
}

func (c *container) add(name, value string) { c.items = append(c.items, c.newItem(name, value)) }

// newItem returns one that is spaced like the last.
func (c *container) newItem(name, value string) item {
	it := item{value: value}
	if c.isObject() {
		it.rename(name)
		it.colon = ": "
	}
	if count := len(c.items); count > 0 {
		last := c.items[count-1]
		it.colon = last.colon
		switch {
		case count > 1:
			it.lead = last.lead
		case c.lines && strings.HasPrefix(c.closing, "\r"):
			it.lead = "\r\n"
		case c.lines:
			it.lead = "\n"
		case last.lead == "" && last.colon != ":":
			it.lead = ", "
		default:
			it.lead = "," + last.lead
		}
	}
	return it
}

func (it *item) rename(name string) {
	it.name = name
	it.key = string(appendString(nil, name))
}

// keep removes the items for which stays returns false.
func (c *container) keep(stays func(position int, it item) bool) {
	var kept []item
	for i, it := range c.items {
		if stays(i, it) {
			if kept == nil {
				it.lead = c.items[0].lead
			}
			kept = append(kept, it)
		}
	}
	c.items = kept
}

// find returns the member with a name, or nil.
func (c *container) find(name string) *item {
	for i := range c.items {
		if c.items[i].name == name {
			return &c.items[i]
		}
	}
	return nil
}
